"""The study's answer: its best launch, how converged that is, and what each term costs it."""

from dataclasses import dataclass, field
from typing import Any

from orbital_desktop.engine.conditions import Experiment
from orbital_desktop.engine.scenario import Scenario
from orbital_desktop.episodes.records import Observation

SURVIVAL_TOLERANCE = 1e-3
_KEPT = 64
"""Runners-up that are remembered, in case the leaders do not survive refinement."""


def survives(flight: Observation, refined: Observation) -> bool:
    if flight.score is None or refined.score is None:
        return False
    return (
        refined.outcome == flight.outcome
        and abs(refined.score - flight.score) <= SURVIVAL_TOLERANCE
    )


def checks(scenario: Scenario, flight: Observation) -> dict[str | None, Experiment]:
    """What a best launch is put through: refinement, under None, and dropping each term."""
    refinement = Experiment(refinement=flight.conditions.solver.tightened())
    return {None: refinement} | {n: Experiment(terms={n: False}) for n in scenario.term_names}


@dataclass
class Candidate:
    """A launch's first flight in the complete scenario, and what was learnt of it since."""

    flight: Observation
    score: float
    refined: Observation | None = None
    without: dict[str, Observation] = field(default_factory=dict)
    """The same launch with one term off."""

    def add(self, seen: Observation) -> None:
        """Take in another flight of the same launch."""
        first, solver = self.flight.conditions, seen.conditions.solver
        if seen.complete:
            needed = first.solver.tightened()
            assert needed.rtol and needed.atol
            tight = solver.rtol <= needed.rtol * 1.001 and solver.atol <= needed.atol * 1.001
            if tight and self.survives is not False:
                self.refined = seen
        elif len(off := seen.conditions.terms_off) == 1 and seen.conditions.comparable(
            first.model_copy(update={"terms_off": off})
        ):
            self.without[off[0]] = seen

    def has_been_through(self, check: str | None) -> bool:
        """By its key in `checks`."""
        return self.refined is not None if check is None else check in self.without

    @property
    def survives(self) -> bool | None:
        """None until it has been refined."""
        return survives(self.flight, self.refined) if self.refined else None

    @property
    def refinement_change(self) -> float | None:
        refined = self.refined.score if self.refined else None
        return None if refined is None else refined - self.score

    @property
    def term_effects(self) -> dict[str, float]:
        """The change in S when each term is dropped. A rise means that it costs recurrence."""
        scores = {name: flight.score for name, flight in self.without.items()}
        return {name: score - self.score for name, score in scores.items() if score is not None}

    @property
    def costliest_term(self) -> str | None:
        """None if dropping no term raises S."""
        effects = {name: rise for name, rise in self.term_effects.items() if rise > 0}
        return max(effects, key=effects.__getitem__, default=None)

    def summary(self) -> dict[str, Any]:
        return {
            **self.flight.model_dump(
                mode="json", include={"vx", "vy", "score", "outcome", "end_time"}
            ),
            "observation": self.flight.id,
            "survives_refinement": self.survives,
            "refinement_change": self.refinement_change,
            "term_effects": self.term_effects,
            "costliest_term": self.costliest_term,
        }


class Standing:
    def __init__(self) -> None:
        self._candidates: dict[tuple[float, float], Candidate] = {}

    def add(self, seen: Observation) -> None:
        candidate = self._candidates.get((seen.vx, seen.vy))
        if candidate is None:
            if seen.complete and seen.score is not None:
                self._candidates[seen.vx, seen.vy] = Candidate(seen, seen.score)
                if len(self._candidates) > 2 * _KEPT:
                    kept = self._ranked()[:_KEPT]
                    self._candidates = {(c.flight.vx, c.flight.vy): c for c in kept}
            return
        candidate.add(seen)

    def _ranked(self) -> list[Candidate]:
        return sorted(self._candidates.values(), key=lambda c: (-c.score, -c.flight.end_time))

    def leader(self, *, confirmed: bool = False) -> Candidate | None:
        """The best launch that has not failed refinement. With `confirmed`, one that has passed
        it comes first."""
        standing = [c for c in self._ranked() if c.survives is not False]
        passed = [c for c in standing if confirmed and c.survives]
        return next(iter(passed or standing), None)
