"""Makes the planner that a study's settings name."""

from orbital_desktop.engine.scenario import Scenario
from orbital_desktop.episodes.planner import Planner
from orbital_desktop.episodes.planners.builtin import BuiltinPlanner
from orbital_desktop.episodes.settings import Settings
from orbital_desktop.errors import wrong
from orbital_desktop.schema import nearest
from orbital_desktop.user_settings import UserSettings

PLANNERS = ("builtin",)


def settle(settings: Settings, scenario: Scenario, user: UserSettings) -> Settings:
    """The settings to freeze in a new run, with whatever was left open filled in."""
    return settings


def make_planner(settings: Settings, user: UserSettings) -> Planner:
    if settings.planner not in PLANNERS:
        raise wrong("planner", f"is unknown; {nearest(settings.planner, list(PLANNERS))}")
    return BuiltinPlanner()
