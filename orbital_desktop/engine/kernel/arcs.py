"""Following an arc: finding where its phases are first passed, and how the ship differs there.

A lane's table holds one state for each phase. An arc is compared with what it finds there, which
is the arc before it, and leaves its own states in their place.
"""

from orbital_desktop.engine.kernel.lanes import (
    ALL,
    WIDTH,
    Memory,
    bits,
    compiled,
    count_bits,
    floor,
    inlined,
    lane_numbers,
    maximum,
    minimum,
    mixer,
    pick,
    splat,
    where,
)
from orbital_desktop.engine.kernel.layout import PHASE, POSITION, VELOCITY, Arc, Job, T, problem_at
from orbital_desktop.engine.kernel.memory import load, load_halves, load_pair, store, store_chosen
from orbital_desktop.engine.kernel.samples import row_of

# From two samples in a row at each of two marks, to x, y, vx and vy with the marks side by side.
_earlier, _later = mixer(0, 4, 1, 5, 8, 12, 9, 13), mixer(2, 6, 3, 7, 10, 14, 11, 15)
_NOWHERE = -0.5


@inlined
def _find_marks(
    job: Job, passed: int, index: int, count: int, origin: float, density: float
) -> tuple[int, int]:
    """Fill in `job.marks` from `passed` on. Returns the sample reached, and the marks now known."""
    phases, marks, points = row_of(job, PHASE), job.marks, problem_at(job.problem, 0).phase_samples
    while index < count:
        low = (load(phases, index) - origin) * density
        high = (load(phases, index + 1) - origin) * density
        mark, rise = floor(high), high - low
        if bits((rise >= 0.0) & (rise < 1.0)) == ALL and passed - 1 <= pick(low, 0) < passed:
            # Each interval passes one new phase at most.
            passes = bits(mark > low)
            store_chosen(marks, passed, passes, lane_numbers(index) + (mark - low) / rise)
            passed += count_bits(passes)
        elif bits(maximum(low, high) >= passed):
            reach = minimum(maximum(floor(maximum(low, high)) + 1.0, 0.0), points)
            slope = 1.0 / rise
            for lane in range(min(WIDTH, count - index)):
                beyond = max(int(pick(reach, lane)), passed)
                while True:
                    part = (lane_numbers(passed) - pick(low, lane)) * pick(slope, lane)
                    store(marks, passed, minimum(maximum(part, 0.0), 1.0) + (index + lane))
                    passed = min(passed + WIDTH, beyond)
                    if passed == beyond:
                        break
        if passed >= points:
            return index, points
        index += WIDTH
    return index, passed


@inlined
def _time_at(job: Job, mark: float) -> float:
    times, index = row_of(job, T), int(mark)
    time: float = times[index] + (mark - index) * (times[index + 1] - times[index])
    return time


@compiled
def follow(
    job: Job, arc: Arc, table: Memory, index: int, count: int, origin: float, density: float
) -> int:
    """Take an arc on through the samples from `index`. Its phases are origin + n / density.

    Stops when the arc is whole, or the samples run out. Returns where to go on.
    """
    first, marks = arc.passed, job.marks
    if first == problem_at(job.problem, 0).phase_samples:
        return index
    index, passed = _find_marks(job, first, index, count, origin, density)
    if passed == first:
        return index
    if first == 0:
        arc.begin, arc.gaps = _time_at(job, marks[0]), splat(0.0)
    arc.end, arc.passed = _time_at(job, marks[passed - 1]), passed
    marks[passed] = _NOWHERE
    if first & 1:
        marks[first - 1] = _NOWHERE
    positions, velocities, gaps = row_of(job, POSITION), row_of(job, VELOCITY), arc.gaps
    for number in range(first & ~1, passed, 2):
        one, other, both = int(marks[number]), int(marks[number + 1]), load_pair(marks, number)
        r = load_halves(positions, 2 * one, 2 * other)
        v = load_halves(velocities, 2 * one, 2 * other)
        a, b, before = _earlier(r, v), _later(r, v), load(table, 4 * number)
        real = both >= 0.0
        state = a + (both - floor(both)) * (b - a)
        gap = where(real, state - before, 0.0)
        gaps += gap * gap
        store(table, 4 * number, where(real, state, before))
    arc.gaps = gaps
    return index
