"""Flying one launch, or many."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from orbital_desktop.engine import limits
from orbital_desktop.engine.conditions import (
    COMPILED,
    Conditions,
    Experiment,
    base_conditions,
    derive,
)
from orbital_desktop.engine.flight import OUTCOMES, Flight, Floats, Outcome, Survey
from orbital_desktop.engine.forcing import forcing_table
from orbital_desktop.engine.machine import Records, machine_for
from orbital_desktop.engine.scenario import Scenario
from orbital_desktop.errors import Cancelled, InputError, wrong
from orbital_desktop.schema import LARGEST

Changes = Experiment | Conditions | Mapping[str, Any] | None
"""An experiment, as in docs/model.md, or the conditions of an earlier flight."""
Progress = Callable[[int], None]
"""Hears how many more launches are done."""

_Tile, _Result = TypeVar("_Tile"), TypeVar("_Result")


def conditions_for(scenario: Scenario, experiment: Changes) -> Conditions:
    if not isinstance(scenario, Scenario):
        raise InputError(f"scenario: should come from load_scenario, not be {scenario!r}")
    if experiment is None:
        return base_conditions(scenario)
    if isinstance(experiment, Conditions):
        return experiment
    checked = Experiment.parse(experiment, "experiment")
    if checked.continuation:
        raise InputError("experiment.continuation: needs a saved flight; use continue_flight")
    return derive(scenario, checked)


def checked_launches(velocities: ArrayLike) -> Floats:
    """The launches as (n, 2) doubles."""
    try:
        given = np.asarray(velocities)
    except ValueError:
        given = np.asarray(None)
    if given.shape == (0,):
        given = given.reshape(0, 2)
    if given.dtype.kind not in "fiu" or given.ndim != 2 or given.shape[1] != 2:
        raise InputError("vx, vy: should be numbers, two for each launch")
    if len(given) > limits.SURVEY_LAUNCHES:
        raise InputError(f"velocities: over the limit of {limits.SURVEY_LAUNCHES:,} launches")
    launches = given.astype(np.float64, order="C")
    if launches.size and not -LARGEST <= launches.min() <= launches.max() <= LARGEST:
        row, column = np.argwhere(~(np.abs(launches) <= LARGEST))[0]
        name = ("vx", "vy")[column] + (f" of launch {row + 1}" if len(launches) > 1 else "")
        raise InputError(
            f"{name}: should be a finite number within {LARGEST:g}, not {launches[row, column]}"
        )
    return launches


def watcher(*stops: threading.Event | None) -> Callable[..., None]:
    """A function that raises Cancelled once any of the events is set."""

    def watch(*_: object) -> None:
        if any(stop is not None and stop.is_set() for stop in stops):
            raise Cancelled

    return watch


def simulate(
    scenario: Scenario,
    vx: float,
    vy: float,
    experiment: Changes = None,
    *,
    forcing: Floats | None = None,
    megno: bool = False,
    stride: int = 1,
    stop: threading.Event | None = None,
) -> Flight:
    """Fly one launch, and keep its path. `forcing` replaces the scenario's own table."""
    conditions = conditions_for(scenario, experiment)
    if isinstance(vx, bool) or isinstance(vy, bool):
        raise InputError("vx, vy: should be numbers, not true or false")
    launch = checked_launches([[vx, vy]])
    (vx, vy), watch = launch[0].tolist(), watcher(stop)
    forcing = forcing_table(scenario) if forcing is None else forcing
    if conditions.solver.method != COMPILED:
        from orbital_desktop.engine import crosscheck

        if megno:
            raise InputError("megno: needs the compiled solver; leave out refinement.method")
        return crosscheck.fly(scenario, conditions, vx, vy, forcing, watch)
    machine = machine_for(scenario, conditions)
    result, (times, states, cycles) = machine.record(launch, forcing, megno, watch, max(stride, 1))
    score, end_time, code, turns, chaos, _ = result.item()
    outcome = OUTCOMES[code]
    # The solver moves a time that is within tolerance of a knot. The flight shows the one asked for.
    times[0] = conditions.interval[0]
    if outcome is Outcome.HORIZON_REACHED:
        times[-1] = end_time
    return Flight(
        vx=vx,
        vy=vy,
        conditions=conditions,
        outcome=outcome,
        end_time=end_time,
        score=None if math.isnan(score) else score,
        turns=turns,
        times=times,
        states=states,
        cycles=cycles,
        stride=stride,
        megno=chaos if megno and math.isfinite(chaos) else None,
    )


def continued(scenario: Scenario, flight: Flight, end: float, experiment: Experiment) -> Conditions:
    """The conditions for going on from a flight's last state. Its last velocity is the launch."""
    if flight.outcome is not Outcome.HORIZON_REACHED:
        remedy = f"that flight {flight.outcome.words}; only one that reached its end can go on"
        raise wrong("experiment.continuation.run_index", remedy)
    start = {"position": tuple(flight.states[-1, :2].tolist()), "interval": (flight.end_time, end)}
    return derive(scenario, experiment, flight.conditions.model_copy(update=start))


def continue_flight(
    scenario: Scenario, flight: Flight, end: float, *, forcing: Floats | None = None
) -> Flight:
    """Go on from the last state of a flight that reached its end. Only the new part is scored."""
    experiment = Experiment.parse({"continuation": {"run_index": 1, "end": end}}, "experiment")
    vx, vy = flight.states[-1, 2:]
    return simulate(scenario, vx, vy, continued(scenario, flight, end, experiment), forcing=forcing)


def thread_count(threads: int | None) -> int:
    """The number asked for, or else one for each core that this process may use."""
    if threads is None:
        usable = getattr(os, "sched_getaffinity", None)
        return len(usable(0)) if usable else os.cpu_count() or 1
    if not isinstance(threads, int) or not 1 <= threads <= 1024:
        raise InputError(f"threads: should be a whole number from 1 to 1024, not {threads!r}")
    return threads


@cache
def _pool(threads: int, _process: int) -> Executor:
    """A forked process inherits no threads, so each process has pools of its own."""
    return ThreadPoolExecutor(threads, "orbital-survey")


def in_order(
    work: Callable[[_Tile], _Result], tiles: Iterable[_Tile], executor: Executor, ahead: int
) -> Iterator[_Result]:
    """`work` on each tile, with at most `ahead` tiles in hand, so that memory stays bounded."""
    pending: deque[Future[_Result]] = deque()
    try:
        for tile in tiles:
            pending.append(executor.submit(work, tile))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def survey(
    scenario: Scenario,
    velocities: ArrayLike,
    threads: int | None = None,
    experiment: Changes = None,
    *,
    forcing: Floats | None = None,
    megno: bool = False,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
) -> Survey:
    """Fly many launches, and keep no paths. Setting `stop` raises Cancelled within milliseconds."""
    conditions, launches = conditions_for(scenario, experiment), checked_launches(velocities)
    if conditions.solver.method != COMPILED:
        remedy = "a survey flies on the compiled solver; leave it out, or fly single launches"
        raise wrong("experiment.refinement.method", remedy)
    count, threads = len(launches), thread_count(threads)
    machine = machine_for(scenario, conditions)
    shared = forcing_table(scenario) if forcing is None else forcing
    abandoned = threading.Event()
    watch = watcher(stop, abandoned)
    size = min(max(-(-count // (threads * 2 - 1)), 48), 8192)
    places = [slice(first, first + size) for first in range(0, count, size)]

    def work(place: slice) -> Records:
        watch()
        return machine.fly(launches[place], shared, megno, watch)

    table = Survey(
        velocities=launches,
        score=np.empty(count),
        end_time=np.empty(count),
        outcome_code=np.empty(count, np.uint8),
        megno=np.empty(count) if megno else None,
    )
    alone = threads == 1 or len(places) == 1
    tiles = (
        map(work, places)
        if alone
        else in_order(work, places, _pool(threads, os.getpid()), 4 * threads)
    )
    try:
        for place, results in zip(places, tiles, strict=True):
            table.score[place], table.end_time[place] = results["score"], results["end_time"]
            table.outcome_code[place] = results["outcome"]
            if table.megno is not None:
                table.megno[place] = results["megno"]
            if progress:
                progress(len(results))
    finally:
        abandoned.set()
    return table
