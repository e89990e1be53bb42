"""The user's own settings: the only source of a program to run, an address or a key."""

import os
from pathlib import Path

from pydantic import Field

from orbital_desktop import paths
from orbital_desktop.engine.scenario_file import read_toml
from orbital_desktop.episodes.lean import LeanSettings
from orbital_desktop.schema import Checked


class UserSettings(Checked):
    lean: LeanSettings = Field(default_factory=LeanSettings)


def settings_path() -> Path:
    return paths.config_folder() / "settings.toml"


def load_user_settings() -> UserSettings:
    path = settings_path()
    return UserSettings.parse(read_toml(path) if os.path.lexists(path) else {}, path)
