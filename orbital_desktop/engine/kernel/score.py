"""The recurrence score, tallied block by block while a flight goes on.

A lane's table holds its states at evenly spaced phases over two revolutions. When it is full, a
cycle is scored and the older half dropped. The last, partial cycle has phases of its own, known
only at the end, so the blocks of the last two revolutions are kept and sampled again.
"""

import math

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
    pick,
    running_sum,
    splat,
    where,
)
from orbital_desktop.engine.kernel.layout import (
    BEFORE,
    BLOCK_SIZE,
    CYCLE_SIZE,
    FIRST_NODE,
    PHASE,
    VX,
    VY,
    Job,
    T,
    Tally,
    X,
    block_at,
    problem_at,
    tally_at,
)
from orbital_desktop.engine.kernel.memory import load, shift, store, store_chosen
from orbital_desktop.engine.kernel.samples import keep_path, make_samples, wind


@inlined
def block_memory(job: Job, number: int) -> Memory:
    return shift(job.blocks, number * BLOCK_SIZE)


@inlined
def new_block(job: Job) -> int:
    job.blocks_held += 1
    number = job.free_block
    if number:
        job.free_block = block_at(block_memory(job, number), 0).following
    else:
        number = job.blocks_made = job.blocks_made + 1
    return number


@inlined
def _free_block(job: Job, number: int) -> None:
    block_at(block_memory(job, number), 0).following = job.free_block
    job.free_block = number
    job.blocks_held -= 1


@compiled
def _harvest(
    job: Job,
    index: int,
    count: int,
    origin: float,
    density: float,
    table: Memory,
    filled: int,
    wanted: int,
) -> tuple[int, int]:
    """Add to `table` the first passages of the phases origin + n / density, from n = `filled`.

    Stops when it has `wanted`, or the samples run out. Returns where to go on, and the new fill.
    """
    problem, rows = problem_at(job.problem, 0), job.samples
    room, table_room, middle = problem.sample_room, problem.table_room, problem.phase_samples - 1
    while index < count and filled < wanted:
        low = (load(rows, PHASE * room + index) - origin) * density
        high = (load(rows, PHASE * room + index + 1) - origin) * density
        mark, rise = floor(high), high - low
        gentle = bits((rise >= 0.0) & (rise < 1.0)) == ALL
        if gentle and filled > 0 and filled - 1 <= pick(low, 0) < filled:
            # Each interval passes one new phase at most.
            passes, part = bits(mark > low), (mark - low) / rise
            # Times matter only at a cycle's ends.
            timed = filled + WIDTH >= wanted or 0 <= middle - filled < WIDTH
            for row in range(VY + 1):
                if row == T and not timed:
                    continue
                a, b = load(rows, row * room + index), load(rows, row * room + index + 1)
                store_chosen(table, row * table_room + filled, passes, a + part * (b - a))
            filled += count_bits(passes)
        elif bits((high >= filled) | (low >= filled)):
            for sample in range(index, min(index + WIDTH, count)):
                before = shift(rows, sample)
                begin = (before[PHASE * room] - origin) * density
                end = (before[PHASE * room + 1] - origin) * density
                while filled <= max(begin, end) and filled < wanted:
                    share = 0.0 if filled <= begin else (filled - begin) / (end - begin)
                    for row in range(VY + 1):
                        early, late = before[row * room], before[row * room + 1]
                        table[row * table_room + filled] = early + share * (late - early)
                    filled += 1
        if filled < wanted:
            index += WIDTH
    return index, min(filled, wanted)


@compiled
def _add_cycle(job: Job, tally: Tally, earlier: Memory, later: Memory, fraction: float) -> None:
    problem = problem_at(job.problem, 0)
    points, room = problem.phase_samples, problem.table_room
    position, velocity = splat(0.0), splat(0.0)
    for index in range(0, points, WIDTH):
        real = lane_numbers(index) < points
        for row in range(X, VY + 1):
            gap = load(later, row * room + index) - load(earlier, row * room + index)
            if row < VX:
                position += where(real, gap * gap, 0.0)
            else:
                velocity += where(real, gap * gap, 0.0)
    apart = pick(running_sum(position), WIDTH - 1) / (2 * points * problem.position_scale**2)
    astray = pick(running_sum(velocity), WIDTH - 1) / (2 * points * problem.velocity_scale**2)
    duration = later[T * room + points - 1] - later[T * room]
    reference = earlier[T * room + points - 1] - earlier[T * room]
    if duration > 0.0 and reference > 0.0:
        late = ((duration / reference - 1.0) / problem.period_scale) ** 2
        tally.score += duration * math.exp(-(apart + astray + late))
        if job.stride:
            row = shift(job.cycles, job.cycle_count * CYCLE_SIZE)
            row[0], row[1], row[2] = later[T * room + points - 1], duration, fraction
            row[3], row[4], row[5] = apart, astray, late
            job.cycle_count += 1


@inlined
def _table_of(job: Job, lane: int) -> Memory:
    return shift(job.tables, lane * (VY + 1) * problem_at(job.problem, 0).table_room)


@inlined
def _score_whole_cycles(job: Job, lane: int, count: int) -> None:
    problem, tally, table = (
        problem_at(job.problem, 0),
        tally_at(job.tallies, lane),
        _table_of(job, lane),
    )
    steps, room, index = problem.phase_samples - 1, problem.table_room, 0
    while True:
        origin, density = math.tau * tally.closed, steps / math.tau
        index, tally.filled = _harvest(
            job, index, count, origin, density, table, tally.filled, 2 * steps + 1
        )
        if tally.filled <= 2 * steps:
            return
        _add_cycle(job, tally, table, shift(table, steps), 1.0)
        for row in range(VY + 1):
            for place in range(row * room, row * room + steps + 1, WIDTH):
                store(table, place, load(table, place + steps))
        tally.closed, tally.filled = tally.closed + 1, steps + 1


@inlined
def _score_last_cycle(job: Job, lane: int, count: int) -> None:
    problem, tally, table = (
        problem_at(job.problem, 0),
        tally_at(job.tallies, lane),
        _table_of(job, lane),
    )
    points = problem.phase_samples
    origin, halfway = math.tau * tally.closed, math.tau * (tally.closed + 1)
    arc = tally.record - halfway
    if arc <= 0.0:
        return
    # A hair denser, so that rounding cannot put the last phase beyond the record.
    density = (points - 1) / arc * (1.0 + 1e-15)
    alone = tally.oldest == tally.block  # Its samples are still at hand.
    later, first, second, number = shift(table, points + WIDTH), 0, 0, tally.oldest
    while number:
        block = block_at(block_memory(job, number), 0)
        if first < points or block.record >= halfway:
            if not alone:
                count = make_samples(job, block_memory(job, number))
                wind(job, tally, count, block.phase)
            _, first = _harvest(job, 0, count, origin, density, table, first, points)
        if block.record >= halfway:
            _, second = _harvest(job, 0, count, halfway, density, later, second, points)
        number = block.following
    if first == points and second == points:
        _add_cycle(job, tally, table, later, min(1.0, arc / math.tau))


@compiled
def drop_block(job: Job, lane: int) -> None:
    """For a flight that ended in its first block, with no score."""
    _free_block(job, tally_at(job.tallies, lane).block)


@compiled
def score_block(job: Job, lane: int, nodes: int, last: bool) -> None:
    """Score the lane's open block. Unless the flight is over, open the one that follows it."""
    room, tally = problem_at(job.problem, 0).sample_room, tally_at(job.tallies, lane)
    number = tally.block
    memory = block_memory(job, number)
    block = block_at(memory, 0)
    block.nodes, block.last, block.following = nodes, last, 0
    count = make_samples(job, memory)
    block.record = wind(job, tally, count, block.phase)
    if job.stride:
        keep_path(job, count)
    useful = block.record > tally.record or tally.oldest == 0
    tally.record = max(tally.record, block.record)
    # A flight that ends within its second revolution has no whole cycle.
    if useful and (tally.record >= 2 * math.tau * (1 - 1e-9) or not last):
        _score_whole_cycles(job, lane, count)
    if not last:
        tally.block = new_block(job)
        following = block_memory(job, tally.block)
        for row in range(VY + 1):
            following[BEFORE * WIDTH + row] = job.samples[row * room + count]
        block_at(following, 0).phase = job.samples[PHASE * room + count]
        store(following, FIRST_NODE * WIDTH, load(memory, (FIRST_NODE + nodes - 1) * WIDTH))

    if not useful:
        _free_block(job, number)
    elif tally.oldest:
        block_at(block_memory(job, tally.newest), 0).following = tally.newest = number
    else:
        tally.oldest = tally.newest = number
    if last:
        _score_last_cycle(job, lane, count)
    while tally.oldest:
        oldest = block_at(block_memory(job, tally.oldest), 0)
        if not last and (oldest.record >= math.tau * tally.closed or not oldest.following):
            break
        number, tally.oldest = tally.oldest, oldest.following
        _free_block(job, number)
