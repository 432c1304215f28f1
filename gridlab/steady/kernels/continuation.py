"""Following the PV curve from the operating point to its first turning point.

From a foothold on the curve, a lane makes one of three moves.

- A *step* holds the fastest variable instead of λ, so it can round the nose. It is cut short at
  the first bus that reaches a reactive limit or regains its set-point, and lands on that event.
- A *switch* changes that bus. If the determinant changes sign, the curve turns back at this
  corner, and the end is limit-induced.
- A *leap* holds λ and lets many buses switch at once. Any doubt, such as a pivot that changes
  sign at any iterate, sends the lane back to its foothold, so only steps and switches ever find
  the end. A bus that regains control can bend the curve forward again after it has turned. So
  a leap must first settle with no bus regaining control, which it cannot do across such a fold.

A member of a group that meets its own limit is no event, since the group still holds its bus. It
can reverse the variable that a step holds, and a leap then crosses that corner.
"""

import numpy as np

from gridlab.compiled import inlined, kernel
from gridlab.lanes import LANES, LaneArray, load, store, where
from gridlab.steady.kernels.cases import assign, load_schedules, load_solutions
from gridlab.steady.kernels.controls import follow_voltages
from gridlab.steady.kernels.data import (
    HOLDING,
    IDLE,
    NONE,
    Inputs,
    Layout,
    Pattern,
    Solved,
    Workspace,
)
from gridlab.steady.kernels.equations import Excess, advance, evaluate, largest_excess
from gridlab.steady.kernels.factors import factorise, solve_upper
from gridlab.steady.kernels.walk import (
    ANGLE_WEIGHT,
    Ends,
    Growth,
    Walk,
    copy_points,
    load_growth,
    look_ahead,
    measure_from_foothold,
    switch_bus,
)

NOSE, LIMIT_INDUCED, STALLED, BEYOND, NO_DIRECTION, SINGULAR, GOING = range(7)
START, STEP, SWITCH, LEAP = 0, 1, 2, 3
CORRECT, KEEP, RETREAT = 0, 1, 2
NO_SWITCHES, LIMITS_ONLY, ALL_SWITCHES = 0, 1, 2

SETTLED_PU = 1e-3
LEAP_TOLERANCE = 10  # times a step's, since a leap never finds the end itself
DEADBAND_PU = 1e-6
MARGIN_TOLERANCE = 1e-5
LEAST_DISTANCE = 1e-7
STILL = 1e-7  # a speed below this is rounding
MOST_LOADING = 1000.0
LEAST_VOLTAGE_PU = 0.02  # load that falls with its voltage may give a curve no nose
MOST_ITERATIONS = 10


@kernel
def trace_curves(
    inputs: Inputs, solved: Solved, growth: Growth, work: Workspace, walk: Walk, out: Ends
) -> None:
    """Trace every case. A lane takes the next one as soon as its own has ended."""
    pattern, layout = inputs.pattern, inputs.layout
    state, linear, shared = work.state, work.linear, layout.shared_slack
    taken = 0
    while True:
        taken = _refill(inputs, solved, growth, taken, work, walk)
        busy = 0
        for lane in range(LANES):
            busy += walk.case[lane] != IDLE
        if not busy and taken == len(out.margin):
            return

        evaluate(pattern, layout, work, True, True)
        factorise(pattern, layout, work, shared, True)
        for vector in (linear.step, linear.tangent):
            solve_upper(pattern, work.linear.blocks, work.linear.border, shared, vector)
        measure_from_foothold(state, walk)
        for lane in range(LANES):
            if walk.case[lane] != IDLE:
                _judge(pattern, layout, growth, work, walk, lane, out)
            if walk.case[lane] == IDLE:
                walk.action[lane] = CORRECT
        action = load(walk.action, 0)
        copy_points(action == KEEP, state, linear.tangent, walk.foothold, walk.foothold_tangent)
        copy_points(action == RETREAT, walk.foothold, walk.foothold_tangent, state, linear.tangent)
        follow_voltages(layout.controls, work)  # for the lanes that have retreated
        look_ahead(layout, work, walk)
        for lane in range(LANES):
            if walk.case[lane] != IDLE:
                _steer(growth, work, walk, lane, out)

        switching = load(walk.switching, 0)
        limit = where(switching >= LIMITS_ONLY, DEADBAND_PU, np.inf)
        allowed = Excess(limit, limit, where(switching == ALL_SWITCHES, DEADBAND_PU, np.inf))
        excess = advance(layout, work, load(walk.length, 0), load(walk.loading, 0), allowed)
        store(walk.excess, 0, largest_excess(excess))


@inlined
def _refill(
    inputs: Inputs, solved: Solved, growth: Growth, taken: int, work: Workspace, walk: Walk
) -> int:
    """Give idle lanes the next cases. Returns how many have been taken in all."""
    layout, cases, before = inputs.layout, inputs.cases, taken
    for lane in range(LANES):
        walk.fresh[lane] = walk.case[lane] == IDLE and taken < len(cases.point)
        if walk.fresh[lane]:
            assign(inputs, taken, work.schedule, lane)
            walk.row[lane] = taken
            taken += 1
    if taken == before:
        return taken
    load_schedules(inputs, load(work.schedule.point, 0), work.schedule)
    load_solutions(layout, solved, load(walk.row, 0), load(walk.fresh, 0) > 0, work)
    moves = load_growth(inputs, growth, work, walk)
    store(walk.fresh, 0, where(moves, load(walk.fresh, 0), 0.0))
    for lane in range(LANES):
        if walk.fresh[lane]:
            walk.case[lane], walk.phase[lane] = walk.row[lane], START
            walk.steps[lane] = walk.points[lane] = walk.must_leap[lane] = 0
            walk.stride[lane], walk.ceiling[lane] = growth.most_distance, np.inf
    return taken


@inlined
def _judge(
    pattern: Pattern,
    layout: Layout,
    growth: Growth,
    work: Workspace,
    walk: Walk,
    lane: int,
    out: Ends,
) -> None:
    """Decide whether a lane corrects further, keeps its point, retreats, or has found the end."""
    case, phase, linear = walk.case[lane], walk.phase[lane], work.linear
    out.iterations[case] += 1
    walk.action[lane], walk.heading[lane] = KEEP, 1.0
    end = GOING
    if phase == START and not np.isfinite(linear.tangent[0, 0, lane]):
        out.end[case], walk.case[lane] = SINGULAR, IDLE
        return
    if phase == SWITCH and _has_turned(work, walk, lane):
        end = LIMIT_INDUCED
    elif phase == LEAP:
        _judge_leap(growth, work, walk, lane)
    elif phase == STEP:
        end = _judge_step(layout, growth, work, walk, lane)

    if walk.action[lane] == KEEP and end != LIMIT_INDUCED:
        _note_point(pattern, layout, growth, work, walk, lane, out)
        if end == GOING and work.state.loading[lane] >= growth.enough[case]:
            end = BEYOND
    exhausted = walk.stride[lane] < LEAST_DISTANCE or walk.steps[lane] > growth.most_steps
    if phase == STEP and walk.action[lane] == KEEP:
        exhausted |= work.state.vm[int(walk.key[lane]) >> 1, lane] < LEAST_VOLTAGE_PU
    if end == GOING and walk.action[lane] != CORRECT:
        end = STALLED if exhausted or out.margin[case] > MOST_LOADING else GOING
    if end != GOING:
        _finish(layout, end, work, walk, lane, out)
    walk.length[lane] = walk.action[lane] == CORRECT


@inlined
def _has_turned(work: Workspace, walk: Walk, lane: int) -> bool:
    return int(work.linear.negative_pivots[lane] - walk.pivots[lane]) & 1 == 1


@inlined
def _is_hopeless(work: Workspace, walk: Walk, lane: int) -> bool:
    return walk.iterations[lane] >= MOST_ITERATIONS or not work.linear.mismatch[lane] < 1e12


@inlined
def _has_strayed(growth: Growth, walk: Walk, lane: int) -> bool:
    """A point far from the foothold may be on another curve."""
    return walk.apart[lane] > 2 * growth.most_distance


@inlined
def _judge_leap(growth: Growth, work: Workspace, walk: Walk, lane: int) -> None:
    sound = work.linear.negative_pivots[lane] == walk.pivots[lane]
    tolerance = LEAP_TOLERANCE**2 * walk.tolerance[lane]
    converged = work.linear.mismatch[lane] < tolerance and walk.excess[lane] <= DEADBAND_PU
    if sound and converged and not _has_strayed(growth, walk, lane):
        return
    if sound and not converged and not _is_hopeless(work, walk, lane):
        walk.action[lane] = CORRECT
    else:
        walk.action[lane], walk.ceiling[lane] = RETREAT, work.state.loading[lane]


@inlined
def _judge_step(layout: Layout, growth: Growth, work: Workspace, walk: Walk, lane: int) -> int:
    speed, travelled = _along_key(work.linear.tangent, walk, lane), walk.travelled[lane]
    heading = 1.0 if speed > 0 else -1.0
    if len(layout.controls.group_bus) and heading < 0 and not _has_turned(work, walk, lane):
        walk.action[lane], walk.must_leap[lane] = RETREAT, True
        return GOING
    converged = work.linear.mismatch[lane] < walk.tolerance[lane]
    if not converged and not _is_hopeless(work, walk, lane):
        walk.action[lane], walk.heading[lane] = CORRECT, heading
        return GOING
    missed_an_event = walk.excess[lane] > DEADBAND_PU and travelled > LEAST_DISTANCE
    turned = _has_turned(work, walk, lane)
    strayed = _has_strayed(growth, walk, lane)
    if not converged or missed_an_event or turned != (heading < 0) or strayed:
        walk.action[lane], walk.stride[lane] = RETREAT, 0.4 * walk.goal[lane]
        return GOING
    if not turned:
        walk.stride[lane] = min(2 * walk.stride[lane], growth.most_distance)
        return GOING

    # The nose is between the foothold and here, and λ is close to a parabola in the distance.
    rising, falling = 1 / abs(walk.speed[lane]), -1 / speed
    to_nose = travelled * rising / (rising + falling)
    if falling * (travelled - to_nose) < MARGIN_TOLERANCE:
        walk.heading[lane] = -1.0
        return NOSE
    walk.action[lane], walk.stride[lane] = RETREAT, min(1.02 * to_nose, 0.9 * travelled)
    return NOSE if rising * to_nose < MARGIN_TOLERANCE else GOING


@inlined
def _along_key(vector: LaneArray, walk: Walk, lane: int) -> float:
    """The distance forward that a change of the unknowns makes in the step under way."""
    key = int(walk.key[lane])
    weight = 1.0 if key & 1 else ANGLE_WEIGHT
    return (weight if walk.speed[lane] > 0 else -weight) * vector[key >> 1, key & 1, lane]


@inlined
def _steer(growth: Growth, work: Workspace, walk: Walk, lane: int, out: Ends) -> None:
    """Choose the lane's next change of λ."""
    walk.iterations[lane] += 1
    walk.loading[lane] = 0.0
    if walk.action[lane] == CORRECT and work.linear.mismatch[lane] < SETTLED_PU**2:
        walk.switching[lane] = ALL_SWITCHES
    if walk.action[lane] != CORRECT:
        nothing_moves = abs(walk.fastest_speed[lane]) < STILL and walk.first_event[lane] > 1 / STILL
        if walk.phase[lane] == START and nothing_moves:
            out.margin[walk.case[lane]], walk.case[lane] = np.nan, IDLE
            return
        _plan(growth, work, walk, lane)
    if walk.phase[lane] == STEP:
        _aim(work, walk, lane)


@inlined
def _plan(growth: Growth, work: Workspace, walk: Walk, lane: int) -> None:
    """Choose the next move from the foothold."""
    case, loading = walk.case[lane], work.state.loading[lane]
    speed = abs(walk.fastest_speed[lane])
    must_leap, walk.must_leap[lane] = walk.must_leap[lane] > 0, False
    if must_leap and walk.ceiling[lane] - loading < 1e-4:  # leaps are getting nowhere
        walk.stride[lane] *= 0.4
    walk.steps[lane] += 1
    walk.iterations[lane] = 1
    landed = walk.action[lane] == KEEP and walk.phase[lane] == STEP and walk.event_bus[lane] >= 0
    if landed or walk.first_event[lane] * max(speed, 0.1) < LEAST_DISTANCE:
        switch_bus(work, walk.event_bus[lane] if landed else int(walk.first_bus[lane]), lane)
        walk.phase[lane], walk.switching[lane] = SWITCH, NO_SWITCHES
        return

    reach = min(walk.stride[lane] / speed, 0.5 * (1 + loading))
    reach = min(reach, 1.1 * (growth.enough[case] - loading) + 1e-3)
    if walk.picked_up[lane] < growth.headroom[case]:  # close in, to interpolate over a short span
        to_go = (growth.headroom[case] - walk.picked_up[lane]) / abs(walk.load_growth[lane])
        reach = min(reach, max(0.6 * to_go, 0.005))
    if loading >= walk.ceiling[lane]:
        walk.ceiling[lane] = np.inf
    leap = min(reach, 0.5 * (walk.ceiling[lane] - loading))
    if speed < STILL:  # only reactive power moves, and in a straight line
        leap = min(leap, walk.first_event[lane])
    may_leap = must_leap or (growth.leaps and walk.second_event[lane] < leap)
    if speed < STILL or (may_leap and leap > 1e-5):
        walk.phase[lane], walk.loading[lane], walk.switching[lane] = LEAP, leap, LIMITS_ONLY
    else:
        walk.phase[lane], walk.key[lane] = STEP, walk.fastest[lane]
        walk.speed[lane] = walk.fastest_speed[lane]
        walk.goal[lane], walk.travelled[lane] = reach * speed, 0.0


@inlined
def _aim(work: Workspace, walk: Walk, lane: int) -> None:
    """Choose Δλ so that the step ends at its goal, or at the first event on the way."""
    speed = _along_key(work.linear.tangent, walk, lane)
    drift = _along_key(work.linear.step, walk, lane) if walk.length[lane] else 0.0
    here = walk.travelled[lane] + drift
    at_event = here + walk.first_event[lane] * abs(speed)
    walk.event_bus[lane] = int(walk.first_bus[lane]) if at_event < walk.goal[lane] else -1
    walk.travelled[lane] = max(0.0, min(at_event, walk.goal[lane]))
    walk.loading[lane], walk.switching[lane] = (walk.travelled[lane] - here) / speed, NO_SWITCHES


@inlined
def _note_point(
    pattern: Pattern,
    layout: Layout,
    growth: Growth,
    work: Workspace,
    walk: Walk,
    lane: int,
    out: Ends,
) -> None:
    """Record a point that is on the curve."""
    case, loading = walk.case[lane], work.state.loading[lane]
    walk.pivots[lane], out.margin[case] = work.linear.negative_pivots[lane], loading
    if growth.headroom[case] < np.inf:
        absorbed, island = 0.0, growth.headroom_island[case]
        for i in range(pattern.island_start[island], pattern.island_start[island + 1]):
            if not work.schedule.dead[i, lane]:
                absorbed += work.linear.power[i, 0, lane]
                if layout.controls.varies[i]:
                    absorbed -= work.linear.extra[i, 0, lane]
        if walk.phase[lane] == START:
            walk.absorbed[lane] = absorbed
        picked_up = loading * walk.load_growth[lane] + absorbed - walk.absorbed[lane]
        if walk.phase[lane] == START and growth.headroom[case] <= 0:
            out.headroom_loading[case] = 0.0
        elif walk.phase[lane] != START and np.isnan(out.headroom_loading[case]):
            part = (picked_up - growth.headroom[case]) / (picked_up - walk.picked_up[lane])
            if picked_up >= growth.headroom[case]:
                since_foothold = loading - walk.foothold.loading[lane]
                out.headroom_loading[case] = loading - part * since_foothold
        walk.picked_up[lane] = picked_up
    else:
        walk.picked_up[lane] = np.inf
    if walk.phase[lane] != SWITCH and walk.points[lane] < out.curve.shape[1]:
        row = out.curve[case, walk.points[lane]]
        row[0] = loading
        for bus in range(len(layout.position)):
            row[1 + bus] = work.state.vm[layout.position[bus], lane]
        walk.points[lane] += 1


@inlined
def _finish(layout: Layout, end: int, work: Workspace, walk: Walk, lane: int, out: Ends) -> None:
    """Report the curve's last point, which is the foothold unless one was kept. Free the lane."""
    case = walk.case[lane]
    kept = walk.action[lane] == KEEP and end != LIMIT_INDUCED
    point = work.state if kept else walk.foothold
    tangent = work.linear.tangent if kept else walk.foothold_tangent
    out.margin[case], out.end[case] = max(point.loading[lane], 0.0), end
    for bus in range(len(layout.position)):
        i = layout.position[bus]
        slope = walk.heading[lane] * point.vm[i, lane] * tangent[i, 1, lane]
        out.falling[case, bus] = 0.0 if point.control[i, lane] == HOLDING else -slope
        control = work.state.control[i, lane] if end == LIMIT_INDUCED else point.control[i, lane]
        out.control[case, bus] = NONE if work.schedule.dead[i, lane] else control
        if out.voltage.shape[1]:
            for part in range(2):
                out.voltage[case, 2 * bus + part] = point.voltage[i, part, lane]
    walk.case[lane] = IDLE
