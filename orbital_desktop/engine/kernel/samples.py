"""Turning a block of steps into samples, and winding their phase about the origin."""

import math

from orbital_desktop.engine.kernel.hermite import Ends, mix, weights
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
    mixer,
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
    POSITION,
    TURN,
    VELOCITY,
    Job,
    Sample,
    T,
    Tally,
    block_at,
    problem_at,
    sample_at,
)
from orbital_desktop.engine.kernel.memory import load, load_pair, shift, store, store_pair
from orbital_desktop.engine.kernel.series import polynomial
from orbital_desktop.engine.scenario import KNOT_TOLERANCE

_SMALL_TANGENT = 0.125
_ARCTANGENT = tuple((-1) ** n / (2 * n + 1) for n in reversed(range(8)))
"""Taylor's series, good to double precision within _SMALL_TANGENT."""
_PAIRS = WIDTH // 2
"""Samples to a vector, with x and y side by side."""
_doubled = mixer(0, 0, 1, 1, 2, 2, 3, 3)
_xs, _ys = mixer(*range(0, 2 * WIDTH, 2)), mixer(*range(1, 2 * WIDTH, 2))
_one_on = mixer(*range(1, WIDTH + 1))


@inlined
def _slack(time: float) -> float:
    return KNOT_TOLERANCE + 1e-15 * time


@inlined
def row_of(job: Job, row: int) -> Memory:
    return shift(job.samples, row * problem_at(job.problem, 0).sample_room)


@inlined
def _pairs(memory: Memory, number: int) -> Ends:
    """The position, velocity and acceleration of one of a block's Samples."""
    first = number * WIDTH + 1
    return load_pair(memory, first), load_pair(memory, first + 2), load_pair(memory, first + 4)


@inlined
def _put(job: Job, index: int, memory: Memory, number: int) -> None:
    position, velocity, _ = _pairs(memory, number)
    row_of(job, T)[index] = sample_at(memory, number).t
    store_pair(row_of(job, POSITION), 2 * index, position)
    store_pair(row_of(job, VELOCITY), 2 * index, velocity)


@compiled
def make_samples(job: Job, memory: Memory) -> int:
    """Fill `job.samples` from a block. Row 0 is the sample before it; the last row is returned."""
    problem, block = problem_at(job.problem, 0), block_at(memory, 0)
    times, positions, velocities = row_of(job, T), row_of(job, POSITION), row_of(job, VELOCITY)
    step, rate = problem.sample_step, 1.0 / problem.sample_step
    before, end = sample_at(memory, BEFORE), sample_at(memory, END)
    _put(job, 0, memory, BEFORE)
    first = math.floor((before.t + _slack(before.t)) * rate) + 1
    slack = _slack(sample_at(memory, FIRST_NODE + max(block.nodes - 1, 0)).t)
    until = end.t if block.last else math.inf
    # Most steps are of full length, and run from one sample to another. They share their weights.
    each = min(int(problem.max_step * rate + 0.5), _PAIRS + 1)
    period, alike = each * step, 1e-11 * step
    usual = weights(_doubled(lane_numbers(1.0), 0.0) / each, period)
    number, node, stop = first, FIRST_NODE, FIRST_NODE + block.nodes - 1
    while node < stop:
        t, t1 = sample_at(memory, node).t, sample_at(memory, node + 1).t
        a, place = _pairs(memory, node), 2 * (number - first + 1)
        if each and abs(t - number * step) <= slack:
            while abs(t1 - t - period) < alike and t1 <= until and node < stop:
                b = _pairs(memory, node + 1)
                position, velocity = mix(usual, a, b)
                store_pair(positions, place, a[0])
                store_pair(velocities, place, a[1])
                store(positions, place + 2, position)
                store(velocities, place + 2, velocity)
                a, number, node, place = b, number + each, node + 1, place + 2 * each
                t, t1 = t1, sample_at(memory, node + 1).t
        if node < stop:
            h, beyond = t1 - t, math.ceil((min(t1, until) - slack) * rate)
            while number < beyond:
                parts = (_doubled(lane_numbers(number), 0.0) * step - t) * (1.0 / h)
                position, velocity = mix(weights(parts, h), a, _pairs(memory, node + 1))
                store(positions, place, position)
                store(velocities, place, velocity)
                number, place = min(number + _PAIRS, beyond), place + WIDTH
            node += 1
    count = number - first
    for index in range(0, count, WIDTH):
        store(times, index + 1, lane_numbers(first + index) * step)
    if block.last and end.t > times[count]:
        count += 1
        _put(job, count, memory, END)
    # The ship stands still through the rest of the last vector.
    times[count + 1] = times[count]
    for place in range(2 * count + 2, 2 * (count + WIDTH), WIDTH):
        store(positions, place, load_pair(positions, 2 * count))
        store(velocities, place, load_pair(velocities, 2 * count))
    return count


@compiled
def _turn(positions: Memory) -> float:
    """The change of polar angle from one sample to the next, of whatever size."""
    x, y, x1, y1 = positions[0], positions[1], positions[2], positions[3]
    cross, dot = x * y1 - y * x1, x * x1 + y * y1
    if cross == 0.0 and dot == 0.0:  # One of them is at the origin, where the angle counts as 0.
        return math.atan2(y1, x1) - math.atan2(y, x)
    return math.atan2(cross, dot)


@compiled
def _wide_turns(positions: Memory, turns: Lanes) -> Lanes:
    """Fill in the turns that are NaN, as they were too wide for the series."""
    for lane in range(WIDTH):
        if math.isnan(pick(turns, lane)):
            turn = _turn(shift(positions, 2 * lane))
            turns = where(lane_numbers(0.0) == lane, turn, turns)
    return turns


@inlined
def _coordinates(positions: Memory, index: int) -> tuple[Lanes, Lanes]:
    low, high = load(positions, 2 * index), load(positions, 2 * index + WIDTH)
    return _xs(low, high), _ys(low, high)


@compiled
def wind(job: Job, tally: Tally, count: int, phase: float) -> float:
    """Fill in the samples' phases, from `phase` in row 0, and return the largest."""
    positions, phases, turns = row_of(job, POSITION), row_of(job, PHASE), row_of(job, TURN)
    index = 0
    while tally.direction == 0.0 and index < count:
        turn = _turn(shift(positions, 2 * index))
        tally.direction = 0.0 if turn == 0.0 else math.copysign(1.0, turn)
        index += 1
    # Three short loops: the processor overlaps their rounds better than those of a long one.
    wide, direction = 0, tally.direction
    next_x, next_y = _coordinates(positions, 0)
    for index in range(0, count, WIDTH):
        x, y = next_x, next_y
        next_x, next_y = _coordinates(positions, index + WIDTH)
        x1, y1 = _one_on(x, next_x), _one_on(y, next_y)
        cross, dot = x * y1 - y * x1, x * x1 + y * y1
        small = abs(cross) < _SMALL_TANGENT * dot
        store(turns, index, where(small, cross / dot, math.nan))
        wide |= bits(~small)
    for index in range(0, count, WIDTH):
        tangent = load(turns, index)
        turn = tangent * polynomial(_ARCTANGENT, tangent * tangent)
        if wide and bits(tangent == tangent) != ALL:
            turn = _wide_turns(shift(positions, 2 * index), turn)
        store(turns, index, direction * turn)
    phases[0] = phase
    highest = reached = latest = splat(phase)
    for index in range(0, count, WIDTH):
        # Each vector counts a round late, so that the last is cut off at the last sample.
        highest, climb = maximum(latest, highest), running_sum(load(turns, index))
        latest = reached + climb
        store(phases, index + 1, latest)
        reached += splat(pick(climb, WIDTH - 1))
    # Each lane rounds its sum in its own way, so one past the last sample could overtop that.
    highest = maximum(where(lane_numbers(0.0) <= (count - 1) % WIDTH, latest, phase), highest)
    store(phases, count + 1, splat(phases[count]))
    record: float = pick(highest, 0)
    for lane in range(1, WIDTH):
        record = max(record, pick(highest, lane))
    return record


@compiled
def keep_path(job: Job, count: int) -> None:
    """Copy the samples that the path keeps. Row 0 is new only at the flight's start."""
    times, positions, velocities = row_of(job, T), row_of(job, POSITION), row_of(job, VELOCITY)
    kept_times, states, kept, stride = job.times, job.states, job.samples_kept, job.stride
    index = kept * stride - job.samples_seen
    while index <= count:
        kept_times[kept] = times[index]
        store_pair(states, 4 * kept, load_pair(positions, 2 * index))
        store_pair(states, 4 * kept + 2, load_pair(velocities, 2 * index))
        kept, index = kept + 1, index + stride
    job.samples_seen, job.samples_kept = job.samples_seen + count, kept


@inlined
def note_sample(job: Job, index: int, sample: Sample) -> None:
    position = shift(row_of(job, POSITION), 2 * index)
    velocity = shift(row_of(job, VELOCITY), 2 * index)
    sample.t, sample.x, sample.y = row_of(job, T)[index], position[0], position[1]
    sample.vx, sample.vy = velocity[0], velocity[1]
