"""Which code and libraries made a result."""

import hashlib
import platform
import subprocess
from functools import cache
from importlib import metadata

from orbital_desktop import paths
from orbital_desktop.schema import Record

NUMERICAL_LIBRARIES = ("llvmlite", "numba", "numpy", "scipy", "sympy")
"""A change in one of these can change a study's numbers."""
_NUMERICAL_CODE = ("engine", "episodes")


class Provenance(Record):
    version: str
    commit: str | None
    fingerprint: str
    """A hash of the code that decides a study's numbers."""
    libraries: dict[str, str]
    python: str
    system: str

    @property
    def label(self) -> str:
        return f"Orbital Desktop {self.version}" + (f" ({self.commit[:12]})" if self.commit else "")

    def differences(self, now: "Provenance") -> list[str]:
        """What would have to be installed for `now` to give this record's numbers."""
        found = [
            f"{name} is {now.libraries.get(name)}, not {then}: install {name}=={then}"
            for name in NUMERICAL_LIBRARIES
            if (then := self.libraries.get(name)) != now.libraries.get(name)
        ]
        if self.fingerprint != now.fingerprint:
            found.append(
                f"the code's fingerprint is {now.fingerprint[:12]}, not {self.fingerprint[:12]}: "
                f"install {self.label}"
            )
        return found


def _commit() -> str | None:
    """From the file that a build leaves in the package, or else from the checkout."""
    if (built := paths.PACKAGE / "COMMIT").exists():
        return built.read_text(encoding="ascii").strip() or None
    command = ["git", "--git-dir", str(paths.PACKAGE.parent / ".git"), "rev-parse", "HEAD"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


@cache
def current() -> Provenance:
    sources = sorted(
        path for name in _NUMERICAL_CODE for path in (paths.PACKAGE / name).rglob("*.py")
    )
    code = "".join(path.read_text(encoding="utf-8") for path in sources)
    names = (*NUMERICAL_LIBRARIES, "h5py", "pydantic")
    return Provenance(
        version=metadata.version(paths.APPLICATION),
        commit=_commit(),
        fingerprint=hashlib.sha256(code.encode()).hexdigest(),
        libraries={name: metadata.version(name) for name in names},
        python=platform.python_version(),
        system=f"{platform.system()} {platform.machine()}",
    )
