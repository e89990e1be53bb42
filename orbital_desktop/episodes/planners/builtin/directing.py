"""The root: mathematics first, then investigations that each start from the earlier reports."""

from typing import Any

import numpy as np

from orbital_desktop.episodes.kinds import Kind
from orbital_desktop.episodes.planner import Action, Situation
from orbital_desktop.episodes.planners.builtin import narrowing, requests, walking

_LOOK_BACK = 32
"""How many reports it draws on, so that a turn costs no more late in a study than early."""


def propose(situation: Situation) -> Action:
    turns = situation.episode.turns
    if not turns:
        return narrowing.COMMISSION
    physics, reports = turns[0].result, [turn.result for turn in turns[1:][-_LOOK_BACK:]]
    regions = [{"vx": box["along_x"], "vy": box["along_y"]} for box in physics["regions"]]
    assignment: dict[str, Any] = {"regions": regions, "launches": physics["circular"]}
    report = [requests.flights("best", "best_for_parent", "velocity", "score", "outcome")]
    random = situation.random()
    if situation.settings.surveys:
        report += [requests.launches("anchors"), requests.launches("leads")]
        if reports:
            # Half from the last investigation, and half from any, so that no basin is lost for good.
            earlier = np.array([anchor for each in reports for anchor in each["anchors"]])
            anchors = reports[-1]["anchors"][::2] + random.choice(earlier, 64).tolist()
            assignment |= {"launches": anchors, "leads": reports[-1]["leads"]}
    else:
        report.append(requests.FLOWN)
        if reports:
            asked = [each.assignment for each in situation.episode.commissions.values()]
            assignment |= walking.next_assignment(situation.scenario, reports, asked[1:], random)
    objective = "Follow long lives through the regions, and climb the peaks that they lead to."
    if not reports:
        objective = (
            "Scout the regions, in both directions of travel, for long lives and first scores."
        )
    return requests.commission(Kind.SIMULATION, objective, "parent", report, **assignment)
