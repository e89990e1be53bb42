"""Checks that fly a run's flights again: on SciPy, or through the same tools."""

from collections.abc import Callable
from typing import Any

import numpy as np

from orbital_desktop.engine import crosscheck, solver
from orbital_desktop.engine.flight import Flight, Outcome
from orbital_desktop.episodes.planner import Refusal
from orbital_desktop.episodes.records import Observation, Saved, Turn
from orbital_desktop.episodes.standing import SURVIVAL_TOLERANCE
from orbital_desktop.episodes.tools import table
from orbital_desktop.episodes.tools.bench import Bench
from orbital_desktop.episodes.tree import Tree
from orbital_desktop.storage.run import Run
from orbital_desktop.storage.verification import differences

SAMPLE_SIZE = 6
Progress = Callable[[int, int], None]


def fly_on_scipy(run: Run, progress: Progress) -> list[dict[str, Any]]:
    """The best flight and a seeded sample of the others, each with its mismatches."""
    best = [run.best.flight] if run.best else []
    others = [seen for seen in run.observations if seen not in best and seen.score is not None]
    order = np.random.default_rng(run.settings.seed).permutation(len(others))
    chosen = best + [others[n] for n in sorted(order[:SAMPLE_SIZE])]
    findings: list[dict[str, Any]] = []
    for seen in chosen:
        progress(len(findings), len(chosen))
        conditions = crosscheck.reference_conditions(run.scenario, seen.conditions)
        again = solver.simulate(run.scenario, seen.vx, seen.vy, conditions, forcing=run.forcing)
        mismatches = _disagreements(seen, again)
        sensitive = bool(mismatches) and seen not in best and _explained_by_tolerance(run, seen)
        findings.append(
            {
                "observation": seen.id,
                "method": conditions.solver.method,
                "score": seen.score,
                "reference_score": again.score,
                "end_time": seen.end_time,
                "reference_end_time": again.end_time,
                "sensitive": sensitive,
                "mismatches": [] if sensitive else mismatches,
            }
        )
    progress(len(chosen), len(chosen))
    return findings


def _disagreements(seen: Observation, again: Flight) -> list[str]:
    found = []
    for field in "outcome", "end_time", "score":
        saved, reference = getattr(seen, field), getattr(again, field)
        if isinstance(saved, Outcome) or reference is None:
            agree = saved == reference
        else:
            agree = abs(saved - reference) <= SURVIVAL_TOLERANCE
        if not agree:
            found.append(f"observation {seen.id}: {field} is {saved}, but SciPy gives {reference}")
    return found


def _explained_by_tolerance(run: Run, seen: Observation) -> bool:
    """A chaotic flight that was never the headline may be recorded truly, yet not be converged:
    it flies as saved under its own settings, and otherwise under tighter ones."""
    tighter = seen.conditions.solver.tightened().model_dump(exclude_none=True)
    refined = seen.conditions.model_copy(
        update={"solver": seen.conditions.solver.model_copy(update=tighter)}
    )
    same, tight = (
        solver.simulate(run.scenario, seen.vx, seen.vy, conditions, forcing=run.forcing)
        for conditions in (seen.conditions, refined)
    )
    return not _disagreements(seen, same) and bool(_disagreements(seen, tight))


def replay_tools(run: Run, threads: int | None, progress: Progress) -> dict[str, Any]:
    """Repeat each tool call on the state that it first met. Nothing is written or credited.

    Lean's calls are left out: their source is a program, and a file must never get one run.
    """
    tree = Tree(run.scenario, run.observation)
    calls, found = 0, []
    for done, event in enumerate(run.events):
        progress(done, len(run.events))
        saved, replayed = {}, {}
        if isinstance(event, Saved):
            seen = event.observation
            flight = solver.simulate(
                run.scenario, seen.vx, seen.vy, seen.conditions, forcing=run.forcing
            )
            fields = "score", "outcome", "end_time", "checksum"
            saved, replayed = (
                {name: getattr(of, name) for name in fields} for of in (seen, flight)
            )
            where = {"episode": seen.episode, "turn": None, "tool": "sim.run"}
        elif isinstance(event, Turn) and event.request and event.request["tool"] != "math.lean":
            bench = Bench(
                run.scenario, run.forcing, tree.current, run, tree.catalogue, threads=threads
            )
            saved, replayed = _compared(event), _repeat(event, bench)
            where = {"episode": event.episode, "turn": event.number, "tool": event.request["tool"]}
        calls += bool(saved)
        for field, before, now in differences(saved, replayed):
            found.append(where | {"field": field, "saved": before, "replayed": now})
        if run.header.purpose != "bundle":
            tree.take(event)
    progress(len(run.events), len(run.events))
    skipped = sum(
        isinstance(event, Turn) and (event.request or {}).get("tool") == "math.lean"
        for event in run.events
    )
    return {"ok": not found, "calls": calls, "lean_calls_skipped": skipped, "differences": found}


def _compared(turn: Turn) -> dict[str, Any]:
    checksums = {"path": turn.observation, "survey": turn.survey}
    return {"result": turn.result} | {
        f"{n}_checksum": of.checksum for n, of in checksums.items() if of
    }


def _repeat(turn: Turn, bench: Bench) -> dict[str, Any]:
    try:
        name, arguments = table.check(turn.request, tuple(table.TOOLS), experiments=True)
        return _compared(table.call(name, arguments, bench).turn(name, arguments))
    except Refusal as refusal:
        return {"result": str(refusal)}
