"""Newton's method with reactive limits, over a queue of cases."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridlab.compiled import inlined, kernel
from gridlab.lanes import (
    LANES,
    LaneArray,
    Mask,
    lane_array,
    larger,
    load,
    pack,
    store,
    where,
)
from gridlab.quantities import Floats, Integers
from gridlab.steady.kernels.cases import (
    assign,
    fetch_ahead,
    load_schedules,
    load_starts,
    store_solutions,
)
from gridlab.steady.kernels.conflicts import reverse_released, stop_runaways
from gridlab.steady.kernels.data import (
    AT_LOWER,
    AT_UPPER,
    HOLDING,
    IDLE,
    Inputs,
    Layout,
    Solved,
    Workspace,
)
from gridlab.steady.kernels.equations import (
    Excess,
    advance,
    assemble_row,
    begin_assembly,
    evaluate,
    hold,
    largest_step,
)
from gridlab.steady.kernels.factors import factorise, solve_lower, solve_upper

SOLVED, DIVERGED, NO_SOURCE, NEEDS_PIVOTING = 0, 1, 2, 3

TOLERANCE_PU = 1e-8
DEADBAND_PU = 1e-9  # so that rounding cannot switch a bus back and forth
SMALL_PIVOT = 1e-9
SAME_SHARE = 1e-4  # within which two mismatches are those of one state
MOST_ANGLE_STEP_RAD = 1.5
REUSE_FACTORS_BELOW = 0.01  # the size of a step that leaves the Jacobian all but unchanged
REFILL_AT = LANES // 2  # idle lanes; loading one lane costs as much as loading all


class Strategy(NamedTuple):
    """One way to look for a solution.

    A quick one switches every bus that is past a limit as soon as the steps are short. A patient
    one waits for Newton to settle, and then limits only the worst buses, all on one side: units
    that pass reactive power to each other must not give up control together.
    """

    start: Floats  # voltages as real and imaginary parts: one row for all, or several
    start_row: Integers  # by case
    held_within_pu: float  # a bus further than this from its set-point starts at a limit
    patient: bool
    most_iterations: int
    most_without_switch: int


class Queue(NamedTuple):
    """The cases to solve with one strategy, and how the one in each lane is going."""

    strategy: Strategy
    waiting: Integers
    status: NDArray[np.int8]  # by case
    case: Integers
    solved: Integers  # a case that stays in its lane until it is written out
    iterations: Integers
    start_row: Integers
    since_switch: LaneArray
    first_negative_pivots: LaneArray
    first_least_pivot: LaneArray
    moving: LaneArray  # 1 in the lanes that the next pass is for
    reuse: LaneArray  # 1 where the factors will do for another step
    last_mismatch: LaneArray
    excess: LaneArray  # the three parts of the last step's Excess
    switched: LaneArray
    trail: LaneArray  # by patient iteration: a hash of the limits, and the mismatch after a switch


def new_queue(strategy: Strategy, waiting: Integers, status: NDArray[np.int8]) -> Queue:
    counts = [np.full(LANES, IDLE, dtype=np.int64) for _ in range(3)]
    trail = 1 + strategy.most_iterations * strategy.patient
    by_lane = {name: lane_array() for name in Queue._fields[7:]}
    by_lane |= {"excess": lane_array(3), "trail": lane_array(trail, 2)}
    counts.append(lane_array(dtype=np.int64))
    return Queue(strategy, waiting, status, *counts, **by_lane)


@kernel
def solve_queue(inputs: Inputs, queue: Queue, work: Workspace, out: Solved) -> None:
    """Solve every waiting case, refilling lanes as their cases end.

    Lanes that can reuse their factors go first while the others wait, so what happens to a case
    never depends on its neighbours.
    """
    pattern, layout, _, cases = inputs
    taken, ahead, idle = 0, 0, LANES
    while idle < LANES or taken < len(queue.waiting):
        if idle >= REFILL_AT and taken < len(queue.waiting):
            taken = _refill(inputs, queue, taken, len(queue.waiting), work)
        if ahead < min(taken + LANES, len(queue.waiting)):
            fetch_ahead(cases, queue.waiting[ahead : min(ahead + 2, len(queue.waiting))])
            ahead = max(ahead + 2, taken)
        evaluate(pattern, layout, work, False, True)
        idle, reusing = 0, False
        for lane in range(LANES):
            if queue.case[lane] != IDLE:
                judge(inputs, queue, work, lane)
            idle += queue.case[lane] == IDLE
            reusing |= queue.case[lane] != IDLE and queue.reuse[lane] > 0
        refills = idle >= REFILL_AT and taken < len(queue.waiting)
        if idle == LANES or refills:
            store_solutions(inputs, work, queue.solved, out)
        if idle == LANES or (refills and not reusing):
            continue
        if reusing:
            solve_lower(pattern, work.linear.blocks, work.linear.step)
        else:
            factorise(pattern, layout, work, layout.shared_slack, False)
        solve_upper(
            pattern, work.linear.blocks, work.linear.border, layout.shared_slack, work.linear.step
        )
        take_step(layout, queue, reusing, work)


@kernel
def linearise(inputs: Inputs, queue: Queue, turn: int, work: Workspace, out: Solved) -> None:
    """One iteration in the first lane, for a caller that brings its own linear solver.

    It begins a case, or takes the step found for it, and then assembles the Jacobian.
    """
    pattern, layout = inputs.pattern, inputs.layout
    if queue.case[0] == IDLE:
        _refill(inputs, queue, turn, turn + 1, work)
    else:
        queue.reuse[0] = 0.0
        take_step(layout, queue, False, work)
    evaluate(pattern, layout, work, False, True)
    judge(inputs, queue, work, 0)
    store_solutions(inputs, work, queue.solved, out)
    begin_assembly(layout.controls, work)
    for i in range(len(pattern.diagonal)):
        assemble_row(pattern, layout, work, i)


@inlined
def _refill(inputs: Inputs, queue: Queue, taken: int, stop: int, work: Workspace) -> int:
    """Give idle lanes the waiting cases from `taken` to `stop`. Returns the new `taken`."""
    taken = take_cases(inputs, queue, taken, stop, work)
    load_schedules(inputs, load(work.schedule.point, 0), work.schedule)
    fresh, rows = load(queue.moving, 0) > 0, load(queue.start_row, 0)
    load_starts(
        inputs.layout, queue.strategy.start, rows, queue.strategy.held_within_pu, fresh, work
    )
    return taken


@inlined
def take_cases(inputs: Inputs, queue: Queue, taken: int, stop: int, work: Workspace) -> int:
    for lane in range(LANES):
        queue.moving[lane] = queue.case[lane] == IDLE and taken < stop
        if queue.moving[lane]:
            queue.case[lane] = queue.waiting[taken]
            queue.iterations[lane] = queue.since_switch[lane] = 0
            queue.start_row[lane] = queue.strategy.start_row[queue.case[lane]]
            queue.reuse[lane] = 0.0
            assign(inputs, queue.case[lane], work.schedule, lane)
            taken += 1
    return taken


@inlined
def judge(inputs: Inputs, queue: Queue, work: Workspace, lane: int) -> None:
    """End a lane's case if it has converged or never will."""
    case, mismatch, excess = queue.case[lane], work.linear.mismatch[lane], queue.excess
    if queue.iterations[lane] == 0:
        if not work.schedule.has_source[lane] > 0:
            queue.status[case], queue.case[lane] = NO_SOURCE, IDLE
        return
    within_limits = max(excess[0, lane], excess[1, lane], excess[2, lane]) <= DEADBAND_PU
    converged = mismatch < TOLERANCE_PU**2 + inputs.layout.rounding and within_limits
    given_up = (
        not mismatch < 1e20
        or queue.iterations[lane] >= queue.strategy.most_iterations
        or queue.since_switch[lane] >= queue.strategy.most_without_switch
        or (queue.strategy.patient and _goes_in_circles(queue, work, lane))
    )
    if converged and _on_upper_branch(inputs.layout, queue, work, lane):
        queue.status[case], queue.case[lane], queue.solved[lane] = SOLVED, IDLE, case
    elif converged or given_up:
        small_pivot = queue.first_least_pivot[lane] < SMALL_PIVOT
        queue.status[case], queue.case[lane] = NEEDS_PIVOTING if small_pivot else DIVERGED, IDLE
    elif mismatch > queue.last_mismatch[lane] / 20**2:
        queue.reuse[lane] = 0.0


@inlined
def _goes_in_circles(queue: Queue, work: Workspace, lane: int) -> bool:
    """Whether a switch has led back to an earlier state, as it does for ever beyond a collapse."""
    now, control, limits = queue.iterations[lane], work.state.control, 0
    if queue.since_switch[lane] > 0:
        queue.trail[now, 1, lane] = np.nan
        return False
    for i in range(len(control)):
        limits = (31 * limits + int(control[i, lane])) & (2**48 - 1)
    mismatch = work.linear.mismatch[lane]
    queue.trail[now, 0, lane], queue.trail[now, 1, lane] = limits, mismatch
    for earlier in range(1, now):
        is_as_far = abs(queue.trail[earlier, 1, lane] - mismatch) < SAME_SHARE * mismatch
        if is_as_far and queue.trail[earlier, 0, lane] == limits:
            return True
    return False


@inlined
def _on_upper_branch(layout: Layout, queue: Queue, work: Workspace, lane: int) -> bool:
    """The equations have low-voltage solutions too, at which no grid can be run.

    They show as negative pivots. A series capacitor brings negative pivots of its own: a pair, or
    one that is already there at the flat start if the voltages at both its ends are held. Remote
    controls that reach across each other can bring a pair too.
    """
    negative = int(work.linear.negative_pivots[lane])
    if not layout.series_compensated:
        return negative == 0 or (layout.remote_control and queue.strategy.patient and negative == 2)
    odd_from_the_start = queue.strategy.patient and int(queue.first_negative_pivots[lane]) % 2 == 1
    return negative % 2 == 0 or odd_from_the_start


@inlined
def take_step(layout: Layout, queue: Queue, reusing: bool, work: Workspace) -> None:
    """Take the Newton step, shortened if it is too long to trust, and switch buses."""
    for lane in range(LANES):
        queue.moving[lane] = queue.case[lane] != IDLE and (queue.reuse[lane] > 0) == reusing
    moving, patient = load(queue.moving, 0) > 0, queue.strategy.patient
    angle, magnitude = largest_step(layout, work)
    most_magnitude = 0.1 if patient else 0.25
    too_long = larger(angle * (1 / MOST_ANGLE_STEP_RAD), magnitude * (1 / most_magnitude))
    stopped = pack(0.0) > 0
    if layout.remote_control:
        if patient:
            stopped = reverse_released(layout, work, moving & _is_odd(work))
        stopped = stopped | stop_runaways(layout, work, moving & ~stopped & (magnitude > 0.25))
    length = where(moving & ~stopped, 1.0 / larger(pack(1.0), too_long), 0.0)

    size = larger(0.25 * angle, magnitude)
    least = where(moving & (size < (1e-4 if patient else 0.05)), DEADBAND_PU, np.inf)
    limit = least
    if layout.remote_control:  # a small unit may have no solution beyond its limit to settle at
        limit = where(moving & (load(queue.since_switch, 0) > 3), DEADBAND_PU, least)
    allowed = Excess(limit, limit, least)
    if patient:
        upper, lower = load(queue.excess, 0), load(queue.excess, 1)
        lower_side = upper < lower
        worst = larger(least, 0.8 * where(lower_side, lower, upper))
        back = least
        if layout.remote_control:  # two that regain control together may be in conflict
            back = larger(least, 0.8 * load(queue.excess, 2))
            back = where(larger(upper, lower) > DEADBAND_PU, np.inf, back)
        allowed = Excess(where(lower_side, np.inf, worst), where(lower_side, worst, np.inf), back)
    excess = advance(layout, work, length, None, allowed)

    switched = stopped | (excess.upper > allowed.upper) | (excess.lower > allowed.lower)
    store(queue.switched, 0, where(switched | (excess.setpoint > allowed.setpoint), 1.0, 0.0))
    for part in range(3):
        store(queue.excess, part, where(moving, excess[part], load(queue.excess, part)))
    # With limits, the lanes fall out of step, and waiting for those that reuse costs too much.
    reuse_below = 0.0 if layout.q_limits else REUSE_FACTORS_BELOW
    store(queue.reuse, 0, where(moving & (size < reuse_below), 1.0, 0.0))
    for lane in range(LANES):
        if queue.moving[lane]:
            _count_step(queue, work, lane)
            if patient and queue.switched[lane]:
                _keep_a_bus_holding(queue, work, lane)


@inlined
def _is_odd(work: Workspace) -> Mask:
    """Whether the Jacobian's determinant is negative."""
    half = 0.5 * load(work.linear.negative_pivots, 0)
    return abs(half - ((half + 2.0**52) - 2.0**52)) > 0


@inlined
def _keep_a_bus_holding(queue: Queue, work: Workspace, lane: int) -> None:
    """If the last bus to hold voltage has met a limit, those at the opposite limit take over."""
    control = work.state.control
    for i in range(len(control)):
        if control[i, lane] == HOLDING and not work.schedule.dead[i, lane]:
            return
    opposite = AT_UPPER if queue.excess[0, lane] < queue.excess[1, lane] else AT_LOWER
    for i in range(len(control)):
        if control[i, lane] == opposite:
            hold(work, i, lane)


@inlined
def _count_step(queue: Queue, work: Workspace, lane: int) -> None:
    if queue.iterations[lane] == 0:
        queue.first_negative_pivots[lane] = work.linear.negative_pivots[lane]
        queue.first_least_pivot[lane] = work.linear.least_pivot[lane]
    queue.iterations[lane] += 1
    queue.since_switch[lane] = 0 if queue.switched[lane] else queue.since_switch[lane] + 1
    queue.last_mismatch[lane] = work.linear.mismatch[lane]
