"""The built-in planner, which needs no key and no network."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from orbital_desktop.engine.velocity_map import default_range
from orbital_desktop.episodes.commission import ReportField
from orbital_desktop.episodes.kinds import Kind
from orbital_desktop.episodes.planner import Action, Situation


class BuiltinPlanner:
    def propose(self, situation: Situation) -> Action | None:
        episode, random = situation.episode, situation.random()
        if episode.kind is Kind.ROOT:
            best = {
                "name": "best",
                "type": "flight",
                "select": "best",
                "facts": ["velocity", "score"],
            }
            return {
                "commission": {
                    "kind": Kind.SIMULATION,
                    "objective": "Search the map.",
                    "credit_target": "parent",
                    "report": [best],
                }
            }
        if episode.kind is Kind.SIMPARTS:
            first = episode.flights[0]
            launch = {"vx": first.vx, "vy": first.vy}
            steps = [{"refinement": first.conditions.solver.tightened().model_dump()}]
            steps += [{"terms": {name: False}} for name in ("modulation", "rotating", "forcing")]
            if len(episode.turns) < len(steps):
                return {
                    "tool": "sim.run",
                    "arguments": {**launch, "experiment": steps[len(episode.turns)]},
                }
            return (
                {"tool": "sim.compare", "arguments": {"left": 1, "right": 2}}
                if len(episode.turns) == len(steps)
                else None
            )
        size = min(1500, situation.remaining or 1500)
        if not episode.turns:
            reach = default_range(situation.scenario)[1]
            cloud = {"centres": [[0, 0]], "spread": [reach / 2, reach / 2]}
        elif episode.turns[-1].child:
            return None
        elif len(episode.turns) == 7:
            return {
                "commission": {
                    "kind": Kind.SIMPARTS,
                    "objective": "Explain the best flight.",
                    "credit_target": "parent",
                    "report": [],
                    "assignment": {"flight": len(episode.flights)},
                }
            }
        else:
            table = situation.survey(episode.turns[-1].surveyed or 0)
            top = np.argsort(-(table.score + 0.01 * table.end_time))[:20]
            cloud = {"centres": table.velocities[top].tolist(), "spread": [1e-4, 0.05]}
        return {
            "tool": "sim.survey",
            "arguments": {"cloud": {**cloud, "size": size, "seed": int(random.integers(2**31))}},
        }

    def interpret(self, situation: Situation, fields: tuple[ReportField, ...]) -> Mapping[str, Any]:
        return {}

    def release(self, episode: int) -> None:
        """It holds nothing."""
