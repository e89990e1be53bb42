"""The solver's working memory. All its state is here, so that it can pause after any step."""

from __future__ import annotations

from orbital_desktop.engine.kernel.lanes import WIDTH, Lanes, Memory
from orbital_desktop.engine.kernel.structs import Struct, viewer


class Problem(Struct):
    """What every launch shares."""

    step: int
    """The address of the force law's compiled step."""
    parameters: Memory
    clock_slots: int
    """How many functions of time alone the force law has."""
    nodes: Memory
    """The stages' times, as fractions of a step."""
    readings: Memory
    table_knots: int
    """Those functions at each stage from one knot to the next, for this many knots from time 0."""
    start: float
    end: float
    asked_end: float
    """The end before it was moved on to a knot."""
    first_knot: int
    last_knot: int
    x: float
    y: float
    grid_step: float
    max_step: float
    rtol: float
    atol: float
    boundaries: Memory
    boundary_count: int
    binary_phase: float
    binary_speed: float
    sample_step: float
    sample_room: int
    """The length of each row of `Job.samples`."""
    phase_samples: int
    table_room: int
    """The length of a lane's table."""
    position_scale: float
    velocity_scale: float
    period_scale: float


DISC, RING, WALL = range(3)


class Boundary(Struct):
    """A DISC to stay out of, a RING about the origin to stay in, or a WALL to stay behind."""

    shape: int
    outcome: int
    reach: float
    """The radius, or the wall's distance along its normal."""
    offset: float
    """A disc's place on the binary's axis."""
    normal_x: float
    normal_y: float


class Job(Struct):
    """One thread's launches, results and scratch space."""

    problem: Memory
    launches: Memory
    launch_count: int
    forcing: Memory
    forcing_stride: int
    """From one launch's table to the next; 0 when they share one."""
    results: Memory
    tangent_step: int
    """The address of the compiled tangent step, or 0."""
    times: Memory
    states: Memory
    cycles: Memory
    stride: int
    """Keep every `stride`-th sample of the one launch; 0 keeps no path."""
    packs: Memory
    pack_count: int
    stages: Memory
    clocks: Memory
    orders: Memory
    """Three rows: the end and length of each step that needs a reading, and the place for it."""
    order_room: int
    readings: Memory
    """One for each lane."""
    table_place: int
    """Where `Problem.readings` begins, counted from these."""
    tallies: Memory
    arcs: Memory
    """Two for each lane: the earlier and the later of a cycle."""
    tables: Memory
    samples: Memory
    marks: Memory
    """Where an arc's phases are first passed, counted in samples."""
    blocks: Memory
    """Block 0 takes the writes of idle lanes."""
    block_room: int
    # The rest start at zero.
    launched: int
    finished: int
    in_step: int
    """Whether all lanes take the same step, and so share one clock."""
    leader: int
    """A lane that is flying."""
    blocks_made: int
    blocks_held: int
    free_block: int
    samples_seen: int
    samples_kept: int
    cycle_count: int


class Result(Struct):
    score: float
    end_time: float
    outcome: int
    turns: float
    megno: float
    log_growth: float


class Pack(Struct):
    """Eight ships. Names that end in 1 belong to the end of the step being tried."""

    alive: Lanes
    t: Lanes
    x: Lanes
    y: Lanes
    vx: Lanes
    vy: Lanes
    ax: Lanes
    ay: Lanes
    push_x: Lanes
    push_y: Lanes
    axis_x: Lanes
    axis_y: Lanes
    h: Lanes
    h2: Lanes
    """The length of the step, and its square."""
    drift_x: Lanes
    drift_y: Lanes
    """How far the ship would coast in it."""
    rise_x: Lanes
    rise_y: Lanes
    """How much the push changes over it."""
    t1: Lanes
    x1: Lanes
    y1: Lanes
    vx1: Lanes
    vy1: Lanes
    ax1: Lanes
    ay1: Lanes
    push_x1: Lanes
    push_y1: Lanes
    axis_x1: Lanes
    axis_y1: Lanes
    error: Lanes
    allowed: Lanes
    """A step is accepted where its error is below this. It is 0 in idle lanes."""
    wish: Lanes
    """The length of the next step."""
    attempts: Lanes
    swept: Lanes
    """At least the angle that a young flight's chords have spanned about the origin."""
    place: Lanes
    full: Lanes
    """Where in `Job.blocks` its next step goes, and the place at which its block is full."""
    table: Lanes
    """Where its forcing begins."""
    reading: Lanes
    """Its step's place in `Job.readings`."""
    # The knots on both sides, and the forcing there.
    knot: Lanes
    knot_time: Lanes
    next_time: Lanes
    eta_x: Lanes
    eta_y: Lanes
    next_x: Lanes
    next_y: Lanes
    # A tangent vector of unit length, and the integrals that give MEGNO.
    dx: Lanes
    dy: Lanes
    dvx: Lanes
    dvy: Lanes
    dax: Lanes
    day: Lanes
    log_growth: Lanes
    log_integral: Lanes
    rate: Lanes
    rate_integral: Lanes


class Tally(Struct):
    """One flight's score so far."""

    launch: int
    block: int
    """The block that its steps go into."""
    waiting: int
    """The first of its blocks that is not yet scored. The rest follow it."""
    oldest: int
    newest: int
    """The ends of its list of kept blocks; 0 is none."""
    direction: float
    record: float
    """The largest phase reached."""
    laps: int
    """How many whole revolutions have gone through its table."""
    score: float


class Arc(Struct):
    """The evenly spaced phases of one revolution, or of a part of one."""

    gaps: Lanes
    """Sums of squared distances from the arc before: four for position, then four for velocity."""
    passed: int
    """How many of its phases have been reached."""
    begin: float
    end: float


class Sample(Struct):
    t: float
    x: float
    y: float
    vx: float
    vy: float
    ax: float
    ay: float


class Block(Struct):
    """A stretch of one flight, from which its samples can be made again.

    In memory it is followed by Samples: the one before the stretch, the flight's end if it is
    here, and then the ends of the steps.
    """

    phase: float
    """At the sample before the stretch."""
    nodes: int
    last: int
    record: float
    following: int


BEFORE, END, FIRST_NODE = 1, 2, 3
BLOCK_NODES = 65
BLOCK_SIZE = (FIRST_NODE + BLOCK_NODES + 1) * WIDTH
"""One spare row makes the count odd, so that blocks do not share cache sets."""

STAGES = 8
"""New evaluations of the force in one step. Their times fill one vector."""
STAGE_SIZE = 4 * (STAGES + 1) * WIDTH
"""Doubles for one pack's accelerations at each stage, and its tangent's."""

# The rows of `Job.samples`. The last two are twice as long, with x and y side by side.
T, PHASE, TURN, POSITION, VELOCITY, SAMPLE_ROWS = 0, 1, 2, 3, 5, 7
CYCLE_SIZE = 6

problem_at = viewer(Problem)
boundary_at = viewer(Boundary)
job_at = viewer(Job)
result_at = viewer(Result)
pack_at = viewer(Pack)
ship_at = viewer(Pack, one_lane=True)
tally_at = viewer(Tally)
arc_at = viewer(Arc)
sample_at = viewer(Sample)
block_at = viewer(Block)
