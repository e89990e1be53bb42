"""A hatchling hook that leaves the commit in the package, for run files to name."""

import subprocess
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CommitHook(BuildHookInterface):
    def initialize(self, version, build_data):
        repository = Path(self.root, ".git")
        if version == "editable" or not repository.exists():
            return
        command = ["git", "--git-dir", repository, "rev-parse", "HEAD"]
        self._folder = tempfile.TemporaryDirectory()
        note = Path(self._folder.name, "COMMIT")
        note.write_bytes(subprocess.run(command, capture_output=True).stdout)
        build_data["force_include"][str(note)] = "orbital_desktop/COMMIT"
