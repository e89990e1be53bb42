"""One investigation's search by surveys: scouts follow lifetime, and climbers take their finds."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orbital_desktop.engine.flight import Floats, Survey
from orbital_desktop.engine.scenario import Scenario
from orbital_desktop.engine.velocity_map import escape_speed
from orbital_desktop.episodes.commission import Assignment
from orbital_desktop.episodes.planners.builtin.climbing import FLOOR, Climbers, heights
from orbital_desktop.episodes.tools.clouds import RING

ANCHORS = 128
MOST_CLIMBERS = 200
FIRST_REACH = 1e-4
"""Of a climber's first ring. Like every length here, it is a fraction of the scenario's speed."""
_REMEMBERED = 12_000


def best_of_each_cell(
    launches: Floats, merit: Floats, cell: float, random: np.random.Generator
) -> NDArray[np.intp]:
    """One index for each occupied cell of a randomly placed grid, best first. This is what keeps
    many basins alive."""
    cells = np.floor(launches / cell + random.random(2)) @ [1.0, math.pi * 1e6]
    order = np.argsort(-merit, kind="stable")
    return order[np.sort(np.unique(cells[order], return_index=True)[1])]


class Prospect:
    """Its state follows from the recorded clouds and their results alone."""

    def __init__(self, scenario: Scenario, assignment: Assignment) -> None:
        self._speed, self._horizon = escape_speed(scenario), scenario.horizon
        self._regions, leads = assignment.regions, np.reshape(assignment.leads, (-1, 2))
        self.anchors = np.reshape(assignment.launches, (-1, 2))
        self.climbers = Climbers.at(leads, np.full(len(leads), FLOOR), FIRST_REACH * self._speed)
        self._launches, self._scores, self._lives = np.empty((0, 2)), np.empty(0), np.empty(0)
        self.surveys = 0

    def cloud(self, size: int, seed: int) -> dict[str, Any]:
        rings = self.climbers.take(slice(int(size * 0.45) // len(RING))).rings()
        scouts = size - len(RING) * len(rings)
        blind = len(self.anchors) < 8
        return {
            "centres": self._rounded_anchors(),
            "spread": [
                self._speed * (1e-2 if blind else 1e-4),
                self._speed * (0.5 if blind else 3e-2),
            ],
            "size": size,
            "seed": seed,
            "regions": [region.model_dump() for region in self._regions],
            "in_regions": int(scouts * (0.8 if blind else 0.2)),
            "rings": rings,
        }

    def _rounded_anchors(self) -> list[list[float]]:
        return [[float(f"{number:.7g}") for number in anchor] for anchor in self.anchors.tolist()]

    def findings(self) -> dict[str, Any]:
        """Where the next investigation should go on."""
        leads = self.climbers.top[self.climbers.age > 0][:32]
        return {"anchors": self._rounded_anchors(), "leads": leads.tolist()}

    def learn(self, cloud: dict[str, Any], table: Survey, best: float) -> None:
        """`best` is the score to beat."""
        random = np.random.default_rng([cloud["seed"], 1])
        self.surveys += 1
        flown = len(cloud["rings"])
        ringed, scores = len(RING) * flown, np.nan_to_num(table.score)
        height, summit = heights(scores), math.log(max(best, 1e-3 * self._horizon))
        climbers = self.climbers.take(slice(flown)).step(
            table.velocities[:ringed].reshape(flown, len(RING), 2),
            height[:ringed].reshape(flown, len(RING)),
            summit + 0.3,
        )
        promise = climbers.height + 3 * climbers.pace
        going = (climbers.stale < 4) & ((climbers.age < 2) | (promise > summit - 0.3))
        kept = np.flatnonzero(going)
        kept = kept[
            best_of_each_cell(climbers.top[kept], climbers.height[kept], 1e-3 * self._speed, random)
        ]

        # A find is new unless something better is already known beside it.
        known = len(self._scores) + ringed
        launches = np.vstack([self._launches, table.velocities])
        self._scores = np.append(self._scores, scores)
        self._lives = np.append(
            self._lives, np.where(np.isnan(table.score), 0.0, table.end_time / self._horizon)
        )
        cell = self._speed * 10 ** random.uniform(*(-3.5, -2.0))
        scored = np.flatnonzero(self._scores > 0)
        finds = scored[best_of_each_cell(launches[scored], self._scores[scored], cell, random)]
        finds = finds[finds >= known][: MOST_CLIMBERS - len(kept)]
        fresh = Climbers.at(
            launches[finds], heights(self._scores[finds]), FIRST_REACH * self._speed
        )
        self.climbers = climbers.take(kept).join(fresh)

        self._launches = launches
        self._choose_anchors(max(best, 1e-300), random)

    def _choose_anchors(self, best: float, random: np.random.Generator) -> None:
        """Long lives lead from afar. Good scores lead to their kin, which repeat the same early
        cycles and then go their own way."""
        lives = self._lives * random.uniform(0.9, 1.0, len(self._lives))
        if len(lives) > _REMEMBERED:
            keep = np.sort(
                np.argsort(-(lives + self._scores / best), kind="stable")[: _REMEMBERED // 2]
            )
            self._launches, self._scores, self._lives = (
                self._launches[keep],
                self._scores[keep],
                self._lives[keep],
            )
            lives = lives[keep]
        chosen = []
        for weight in (0.0, 1.0):
            cell = self._speed * 10 ** random.uniform(*(-2.7, -1.7))
            merit = lives + weight * self._scores / best
            chosen.append(best_of_each_cell(self._launches, merit, cell, random)[: ANCHORS // 2])
        self.anchors = self._launches[np.concatenate(chosen)]
