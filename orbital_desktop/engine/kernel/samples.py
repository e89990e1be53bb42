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
    load,
    maximum,
    pick,
    polynomial,
    running_sum,
    shift,
    splat,
    store,
    where,
)
from orbital_desktop.engine.kernel.layout import (
    BEFORE,
    END,
    FIRST_NODE,
    PHASE,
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
    number, lead, length = first, math.inf, math.inf
    shape = weights(splat(0.0), 1.0)
    for node in range(FIRST_NODE, FIRST_NODE + block.nodes - 1):
        a, b = sample_at(memory, node), sample_at(memory, node + 1)
        h, stop = b.t - a.t, math.ceil((min(b.t, until) - slack) * rate)
        while number < stop:
            wait = number * step - a.t
            # Steps from knot to knot meet their samples alike, and share the weights.
            if abs(wait - lead) + abs(h - length) > 1e-11 * h:
                lead, length = wait, h
                shape = weights((wait + step * lane_numbers(0.0)) * (1.0 / h), h)
            x, y, vx, vy = blend(shape, a, b)
            index = number - first + 1
            store(rows, X * room + index, x)
            store(rows, Y * room + index, y)
            store(rows, VX * room + index, vx)
            store(rows, VY * room + index, vy)
            number = min(number + WIDTH, stop)
    count = number - first
    for index in range(0, count, WIDTH):
        store(rows, T * room + index + 1, lane_numbers(first + index) * step)
    if block.last and end.t > rows[T * room + count]:
        count += 1
        _put(rows, room, count, end)
    # The ship stands still through the rest of the last vector.
    for row in range(X, Y + 1):
        store(rows, row * room + count + 1, splat(rows[row * room + count]))
    return count


@compiled
def _wide_turns(xs: Memory, ys: Memory) -> Lanes:
    """The change of polar angle over eight intervals, of whatever size."""
    turns, angle = splat(0.0), math.atan2(ys[0], xs[0])
    for lane in range(WIDTH):
        following = math.atan2(ys[lane + 1], xs[lane + 1])
        turn, angle = following - angle, following
        if abs(turn) > math.pi:
            turn -= math.copysign(math.tau, turn)
        turns = where(lane_numbers(0.0) == lane, turn, turns)
    return turns


@compiled
def wind(job: Job, tally: Tally, count: int, phase: float) -> float:
    """Fill in the samples' phases, from `phase` in row 0, and return the largest."""
    room = problem_at(job.problem, 0).sample_room
    xs, ys = shift(job.samples, X * room), shift(job.samples, Y * room)
    phases = shift(job.samples, PHASE * room)
    index = 0
    while tally.direction == 0.0 and index < count:
        turn = pick(_wide_turns(shift(xs, index), shift(ys, index)), 0)
        tally.direction = 0.0 if turn == 0.0 else math.copysign(1.0, turn)
        index += 1
    phases[0], highest, direction = phase, splat(phase), tally.direction
    for index in range(0, count, WIDTH):
        x, y, x1, y1 = load(xs, index), load(ys, index), load(xs, index + 1), load(ys, index + 1)
        cross, dot = x * y1 - y * x1, x * x1 + y * y1
        if bits(abs(cross) < _SMALL_TANGENT * dot) == ALL:
            tangent = cross / dot
            turns = tangent * polynomial(_ARCTANGENT, tangent * tangent)
        else:
            turns = _wide_turns(shift(xs, index), shift(ys, index))
        climb = running_sum(where(lane_numbers(index) < count, direction * turns, 0.0))
        store(phases, index + 1, phase + climb)
        highest = maximum(phase + climb, highest)
        phase += pick(climb, WIDTH - 1)
    record = pick(highest, 0)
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
