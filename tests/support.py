"""What tests in several folders share."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from orbital_desktop.cli import main

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "orbital_desktop"]


def program(*names, optional=False):
    """The path of one of these programs. Without it the test skips, or in CI fails."""
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    end = pytest.fail if os.environ.get("CI") and not optional else pytest.skip
    return end(f"{names[0]} is not installed")


def obey_permissions():
    """For `preexec_fn`: root ignores a folder's permissions until it gives up CAP_DAC_OVERRIDE."""
    if os.geteuid() == 0:
        drop_capability, override = 24, 1
        ctypes.CDLL(None).prctl(drop_capability, override, 0, 0, 0)


class Reply(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def command(capsys, *arguments):
    """Run a command in this process."""
    capsys.readouterr()
    with pytest.raises(SystemExit) as end:
        main([str(argument) for argument in arguments])
    return Reply(end.value.code or 0, *capsys.readouterr())


def process(*arguments, **options):
    """Run a command in a process of its own."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    return Reply(done.returncode, done.stdout, done.stderr)
