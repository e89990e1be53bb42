"""Turning a block of steps into samples, and winding their phase about the origin."""

import math

from orbital_desktop.engine.kernel.hermite import blend, weights
from orbital_desktop.engine.kernel.lanes import (
    ALL,
    WIDTH,
    Lanes,
    Memory,
    bits,
    compiled,
    inlined,
    lane_numbers,
    maximum,
    pick,
    running_sum,
    splat,
    where,
)
from orbital_desktop.engine.kernel.layout import (
    BEFORE,
    END,
    FIRST_NODE,
    PHASE,
    TURN,
    VX,
    VY,
    Job,
    Sample,
    T,
    Tally,
    X,
    Y,
    block_at,
    problem_at,
    sample_at,
)
from orbital_desktop.engine.kernel.memory import load, shift, store
from orbital_desktop.engine.kernel.series import polynomial
from orbital_desktop.engine.scenario import KNOT_TOLERANCE

_SMALL_TANGENT = 0.125
_ARCTANGENT = tuple((-1) ** n / (2 * n + 1) for n in reversed(range(8)))
"""Taylor's series, good to double precision within _SMALL_TANGENT."""


@inlined
def _slack(time: float) -> float:
    return KNOT_TOLERANCE + 1e-15 * time


@inlined
def _put(rows: Memory, room: int, index: int, sample: Sample) -> None:
    rows[T * room + index], rows[X * room + index] = sample.t, sample.x
    rows[Y * room + index], rows[VX * room + index] = sample.y, sample.vx
    rows[VY * room + index] = sample.vy


@inlined
def _put_many(rows: Memory, room: int, index: int, states: tuple[Lanes, ...]) -> None:
    store(rows, X * room + index, states[0])
    store(rows, Y * room + index, states[1])
    store(rows, VX * room + index, states[2])
    store(rows, VY * room + index, states[3])


@compiled
def make_samples(job: Job, memory: Memory) -> int:
    """Fill `job.samples` from a block. Row 0 is the sample before it; the last row is returned."""
    problem, block, rows = problem_at(job.problem, 0), block_at(memory, 0), job.samples
    room, step, rate = problem.sample_room, problem.sample_step, 1.0 / problem.sample_step
    before, end = sample_at(memory, BEFORE), sample_at(memory, END)
    _put(rows, room, 0, before)
    first = math.floor((before.t + _slack(before.t)) * rate) + 1
    slack = _slack(sample_at(memory, FIRST_NODE + max(block.nodes - 1, 0)).t)
    until = end.t if block.last else math.inf
    number, period, each = first, math.nan, 0
    shape = weights(splat(0.0), 1.0)
    for node in range(FIRST_NODE, FIRST_NODE + block.nodes - 1):
        a, b = sample_at(memory, node), sample_at(memory, node + 1)
        h = b.t - a.t
        if abs(h - period) < 1e-11 * step and b.t <= until:
            # Like the step before it, this one is a whole number of samples long.
            _put_many(rows, room, number - first + 1, blend(shape, a, b))
            number += each
            continue
        stop = math.ceil((min(b.t, until) - slack) * rate)
        each = stop - number
        period = h if 0 < each <= WIDTH and abs(h - each * step) < 1e-11 * step else math.nan
        while number < stop:
            shape = weights((lane_numbers(number) * step - a.t) * (1.0 / h), h)
            _put_many(rows, room, number - first + 1, blend(shape, a, b))
            number = min(number + WIDTH, stop)
    count = number - first
    for index in range(0, count, WIDTH):
        store(rows, T * room + index + 1, lane_numbers(first + index) * step)
    if block.last and end.t > rows[T * room + count]:
        count += 1
        _put(rows, room, count, end)
    # The ship stands still through the rest of the last vector.
    for row in range(VY + 1):
        store(rows, row * room + count + 1, splat(rows[row * room + count]))
    return count


@compiled
def _turn(xs: Memory, ys: Memory) -> float:
    """The change of polar angle from one sample to the next, of whatever size."""
    cross, dot = xs[0] * ys[1] - ys[0] * xs[1], xs[0] * xs[1] + ys[0] * ys[1]
    if cross == 0.0 and dot == 0.0:  # One of them is at the origin, where the angle counts as 0.
        return math.atan2(ys[1], xs[1]) - math.atan2(ys[0], xs[0])
    return math.atan2(cross, dot)


@compiled
def _wide_turns(xs: Memory, ys: Memory, turns: Lanes) -> Lanes:
    """Fill in the turns that are NaN, as they were too wide for the series."""
    for lane in range(WIDTH):
        if math.isnan(pick(turns, lane)):
            turn = _turn(shift(xs, lane), shift(ys, lane))
            turns = where(lane_numbers(0.0) == lane, turn, turns)
    return turns


@compiled
def wind(job: Job, tally: Tally, count: int, phase: float) -> float:
    """Fill in the samples' phases, from `phase` in row 0, and return the largest."""
    room = problem_at(job.problem, 0).sample_room
    xs, ys = shift(job.samples, X * room), shift(job.samples, Y * room)
    phases, turns = shift(job.samples, PHASE * room), shift(job.samples, TURN * room)
    index = 0
    while tally.direction == 0.0 and index < count:
        turn = _turn(shift(xs, index), shift(ys, index))
        tally.direction = 0.0 if turn == 0.0 else math.copysign(1.0, turn)
        index += 1
    # Three short loops: the processor overlaps their rounds better than those of a long one.
    wide, direction = 0, tally.direction
    for index in range(0, count, WIDTH):
        x, y, x1, y1 = load(xs, index), load(ys, index), load(xs, index + 1), load(ys, index + 1)
        cross, dot = x * y1 - y * x1, x * x1 + y * y1
        small = abs(cross) < _SMALL_TANGENT * dot
        store(turns, index, where(small, cross / dot, math.nan))
        wide |= bits(~small)
    for index in range(0, count, WIDTH):
        tangent = load(turns, index)
        turn = tangent * polynomial(_ARCTANGENT, tangent * tangent)
        if wide and bits(tangent == tangent) != ALL:
            turn = _wide_turns(shift(xs, index), shift(ys, index), turn)
        store(turns, index, direction * turn)
    store(turns, count, splat(0.0))
    phases[0], highest, reached = phase, splat(phase), splat(phase)
    for index in range(0, count, WIDTH):
        climb = running_sum(load(turns, index))
        store(phases, index + 1, reached + climb)
        highest = maximum(reached + climb, highest)
        reached += splat(pick(climb, WIDTH - 1))
    record: float = pick(highest, 0)
    for lane in range(1, WIDTH):
        record = max(record, pick(highest, lane))
    return record


@compiled
def keep_path(job: Job, count: int) -> None:
    """Copy the samples that the path keeps. Row 0 is new only at the flight's start."""
    room, rows, seen = problem_at(job.problem, 0).sample_room, job.samples, job.samples_seen
    times, states, kept = job.times, job.states, job.samples_kept
    index = kept * job.stride - seen
    while index <= count:
        times[kept] = rows[T * room + index]
        for column in range(4):
            states[4 * kept + column] = rows[(X + column) * room + index]
        kept, index = kept + 1, index + job.stride
    job.samples_seen, job.samples_kept = seen + count, kept
