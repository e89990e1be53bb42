"""What an export shows: the flights of a run, or trials outside any run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from orbital_desktop import provenance
from orbital_desktop.engine.conditions import base_conditions
from orbital_desktop.engine.flight import Flight, Floats
from orbital_desktop.engine.scenario import Scenario
from orbital_desktop.episodes.records import Observation
from orbital_desktop.errors import InputError
from orbital_desktop.wording import counted

if TYPE_CHECKING:
    from orbital_desktop.storage.run import Run

MOST_DRAWN = 200
"""Paths in one figure or movie."""


@dataclass(frozen=True)
class Subject:
    """It is fixed when made, so a live run may grow while it is exported."""

    scenario: Scenario
    forcing: Floats
    observations: Sequence[Observation]
    chosen: Sequence[Observation]
    """Those that the user picked, if any."""
    best: Observation | None
    flight: Callable[[int], Flight]
    noun: str
    origin: str
    """Its provenance, one fact a line."""

    @property
    def listed(self) -> Sequence[Observation]:
        """For a table or a page."""
        return sorted(self.chosen, key=lambda seen: seen.id) or self.observations

    def drawn(self) -> Sequence[Observation]:
        """For a figure or a movie: the chosen, or the best, or failing that the latest."""
        if len(self.chosen) > MOST_DRAWN:
            raise InputError(
                f"observations: {len(self.chosen):,} are over the limit of {MOST_DRAWN} for one "
                "picture. Choose fewer, or export them as .html, .csv or .h5."
            )
        if not self.observations:
            raise InputError("There is no flight to draw yet. Export once one has been flown.")
        return self.chosen or [self.best or self.observations[-1]]

    def name(self, seen: Observation) -> str:
        return f"{self.noun} {seen.id}" + (" (best)" if seen is self.best else "")

    def scope(self, seen: Observation) -> str:
        return seen.conditions.describe(base_conditions(self.scenario))

    def caption(self, seen: Observation) -> str:
        return (
            f"{self.name(seen)}: v = ({seen.vx:.6g}, {seen.vy:.6g}), {score_words(seen)}\n"
            f"{seen.outcome.words} at t = {seen.end_time:.5g}; {self.scope(seen)}"
        )


def score_words(seen: Observation) -> str:
    cycles = len(seen.mismatches)
    return (
        "no score"
        if seen.score is None
        else f"S = {seen.score:.5g} over {counted(cycles, 'cycle')}"
    )


def origin(scenario: Scenario, made_by: provenance.Provenance | None = None) -> str:
    """The code and the scenario that a result came from."""
    return (
        f"{(made_by or provenance.current()).label} · forcing seed {scenario.forcing.seed} · "
        f"scenario {scenario.digest[:12]} ({scenario.id})"
    )


def run_kind(run: "Run") -> str:
    kinds = {"bundle": "bundle of chosen observations", "tools": "flights of tool calls"}
    return kinds.get(run.header.purpose, f"{run.status} study")


def of_run(run: "Run", numbers: Iterable[int] | None = None) -> Subject:
    chosen = [] if numbers is None else list(map(run.observation, dict.fromkeys(numbers)))
    if numbers is not None and not chosen:
        raise InputError("observations: none is chosen. Choose at least one.")
    best, settings = run.best, run.settings
    facts = [run_kind(run)]
    if run.header.purpose != "tools":
        facts.append(f"{settings.planner} planner, seed {settings.seed}")
    facts += [f"record {run.last_checksum[:12] or 'empty'}", run.path.name]
    return Subject(
        scenario=run.scenario,
        forcing=run.forcing,
        observations=list(run.observations),
        chosen=chosen,
        best=best.flight if best else None,
        flight=run.flight,
        noun="Observation",
        origin=f"{origin(run.scenario, run.header.provenance)}\n{' · '.join(facts)}",
    )


def of_trials(scenario: Scenario, forcing: Floats, flights: Sequence[Flight]) -> Subject:
    if not flights:
        raise InputError("flights: there is none to export. Fly one first.")
    base = base_conditions(scenario)
    trials = [Observation.of(flight, number, 0, base) for number, flight in enumerate(flights, 1)]
    return Subject(
        scenario=scenario,
        forcing=forcing,
        observations=trials,
        chosen=trials,
        best=None,
        flight=lambda number: flights[number - 1],
        noun="Trial",
        origin=f"{origin(scenario)}\ntrial flights, outside any study's record",
    )
