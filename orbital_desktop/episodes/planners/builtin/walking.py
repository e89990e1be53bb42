"""The search without surveys, for when every flight counts."""

import math
from typing import Any, NamedTuple

import numpy as np

from orbital_desktop.engine.flight import Floats
from orbital_desktop.engine.scenario import Scenario
from orbital_desktop.engine.velocity_map import escape_speed
from orbital_desktop.episodes.commission import Assignment
from orbital_desktop.episodes.planners.builtin.climbing import FLOOR, Climbers, heights
from orbital_desktop.episodes.planners.builtin.prospecting import best_of_each_cell
from orbital_desktop.episodes.tools.clouds import RING, Cloud

BATCH = 8
Facts = dict[str, Any]
"""One flight in a report."""


class Flown(NamedTuple):
    launches: Floats
    heights: Floats
    lives: Floats
    """As fractions of the horizon."""

    @classmethod
    def of(cls, flights: list[Facts], horizon: float) -> "Flown":
        return cls(
            np.reshape([flight["velocity"] for flight in flights], (-1, 2)),
            heights(np.array([flight["score"] or 0.0 for flight in flights])),
            np.array([flight["intervals"]["flown"][1] / horizon for flight in flights]),
        )

    def anchors(self, count: int, speed: float, random: np.random.Generator) -> Floats:
        merit = np.log(self.lives + 1e-9) + 0.03 * np.maximum(self.heights, -30.0)
        merit += random.normal(0, 0.1, len(merit))
        return self.launches[best_of_each_cell(self.launches, merit, 0.05 * speed, random)[:count]]


def next_assignment(
    scenario: Scenario,
    reports: list[dict[str, Any]],
    asked: list[Assignment],
    random: np.random.Generator,
) -> dict[str, Any]:
    """Scouting comes first, and then takes turns with climbing the best finds not yet climbed."""
    flights = [flight for report in reports for flight in report["flown"]]
    flown, speed = Flown.of(flights, scenario.horizon), escape_speed(scenario)
    assignment = {"launches": flown.anchors(BATCH, speed, random).tolist()}
    if len(asked) >= 2 and not (asked[-1].leads and (1 or asked[-2].leads)):
        climbed = {lead for each in asked for lead in each.leads}
        finds = best_of_each_cell(flown.launches, flown.heights, 0.01 * speed, random)
        leads = [tuple(flown.launches[n].tolist()) for n in finds if flown.heights[n] > FLOOR]
        assignment["leads"] = [lead for lead in leads if lead not in climbed][:3]
    return assignment


class Walk:
    """One investigation's state, which follows from the batches that were reported to it."""

    def __init__(self, scenario: Scenario, assignment: Assignment) -> None:
        self._assignment, self._horizon = assignment, scenario.horizon
        self._speed, leads = escape_speed(scenario), np.reshape(assignment.leads, (-1, 2))
        self._climbers = Climbers.at(leads, np.full(len(leads), FLOOR), 3e-4 * self._speed)
        self._flights: list[Facts] = []

    def batch(self, random: np.random.Generator) -> tuple[list[list[float]], str]:
        """The next launches, and what they are for."""
        if len(self._climbers.top):
            return self._ring().tolist(), "Measure the slope and curvature of S round this launch."
        starts = self._assignment.launches
        if not self._flights:
            return [list(start) for start in starts], "Fly the launches to start from."
        anchors = Flown.of(self._flights, self._horizon).anchors(4, self._speed, random)
        first = len(starts) < BATCH
        cloud = Cloud(
            centres=anchors.tolist(),
            spread=(0.01 * self._speed, (0.2 if first else 0.1) * self._speed),
            size=BATCH,
            seed=int(random.integers(2**31)),
            regions=self._assignment.regions,
            in_regions=4 if first else 0,
        )
        return cloud.launches().tolist(), "Scout near the longest lives."

    def _ring(self) -> Floats:
        return np.asarray(self._climbers.centre[0] + RING @ self._climbers.axes[0])

    def learn(self, flights: list[Facts], best: float) -> None:
        self._flights += flights
        if not len(self._climbers.top):
            return
        first, others = self._climbers.take(slice(1)), self._climbers.take(slice(1, None))
        summit = math.log(max(best, 0.03 * self._horizon))
        if len(flights) == len(RING):
            ring = Flown.of(flights, self._horizon)
            guide = _one_cycle(flights) if 1 else None
            others = others.join(
                first.step(ring.launches[None], ring.heights[None], summit + 0.3, guide)
            )
        promise = np.where(others.age < 1, math.inf, others.height + 3 * others.pace)
        going = (others.stale < 3) & ((others.age < 3) | (others.pace > 0.03))
        order = np.argsort(-promise, kind="stable")
        self._climbers = others.take(order[going[order]])


def _one_cycle(ring: list[Facts]) -> Floats | None:
    """Minus the mismatch of the centre's closest cycle, while that cycle is still far from
    repeating. It stays quadratic where log S bends from one cycle to another."""
    mismatches = ring[0]["mismatches"]
    if not mismatches or min(mismatches) < 2.0:
        return None
    cycle = int(np.argmin(mismatches))
    if any(len(flight["mismatches"]) <= cycle for flight in ring):
        return None
    return np.maximum([[-flight["mismatches"][cycle] for flight in ring]], FLOOR)
