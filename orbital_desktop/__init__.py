"""Find orbits that keep repeating in a perturbed, noisy gravity field.

Each name is imported when it is first used, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from orbital_desktop.engine.flight import Flight as Flight
    from orbital_desktop.engine.flight import Outcome as Outcome
    from orbital_desktop.engine.flight import Survey as Survey
    from orbital_desktop.engine.scenario import Scenario as Scenario
    from orbital_desktop.engine.scenario_file import load_scenario as load_scenario
    from orbital_desktop.engine.solver import continue_flight as continue_flight
    from orbital_desktop.engine.solver import simulate as simulate
    from orbital_desktop.engine.solver import survey as survey
    from orbital_desktop.errors import Cancelled as Cancelled
    from orbital_desktop.errors import InputError as InputError
    from orbital_desktop.errors import OrbitalError as OrbitalError
    from orbital_desktop.storage.run import Run as Run
    from orbital_desktop.storage.run import open_run as open_run
    from orbital_desktop.study import resume_study as resume_study
    from orbital_desktop.study import run_study as run_study

_NAMES = {
    "engine.flight": ("Flight", "Outcome", "Survey"),
    "engine.scenario": ("Scenario",),
    "engine.scenario_file": ("load_scenario",),
    "engine.solver": ("continue_flight", "simulate", "survey"),
    "errors": ("Cancelled", "InputError", "OrbitalError"),
    "storage.run": ("Run", "open_run"),
    "study": ("resume_study", "run_study"),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return sorted(_HOMES)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(_HOMES)
