"""Simulate a queue of faults from one operating point, by Shu and Osher's Runge-Kutta method.

It is of the third order, and has no negative weight, so a state that is driven hard into a limit
does not rebound from it. Angles are measured from the centre of inertia, which the network's frame
turns with.

Each lane keeps its own clock, so a case meets its events exactly whatever its neighbours do, and
takes the next case from the queue once its own has ended.
"""

from math import inf, isfinite, nan, pi
from typing import Any

from gridlab.compiled import inlined, kernel
from gridlab.dynamics.diagram.machine_code import Tables, run_pass
from gridlab.dynamics.diagram.wiring import ANGLE, EFD, FRAME, SIZE, SLIP, SOURCE, STEP
from gridlab.dynamics.kernels.data import (
    DIVERGED,
    FAULT_OFF,
    NOTHING,
    STABLE,
    UNDAMPED,
    UNSOLVED,
    UNSTABLE,
    Events,
    Limits,
    Program,
    Readings,
    Sources,
    Workspace,
)
from gridlab.dynamics.kernels.network import TOLERANCE_PU, solve_network
from gridlab.dynamics.kernels.watch import (
    IS_DEAD,
    LEVEL,
    REVIEW_EVERY_S,
    find_levels,
    review,
    sample,
)
from gridlab.lanes import LANES, LaneArray, Pack, larger, load, pack, smaller, store, where
from gridlab.quantities import Complexes

OUT_OF_STEP = 2 * pi
MOST_UNSOLVED_S = 0.5
_IMPLAUSIBLE = pi / 2  # no rotor turns this far in a step that resolves it
_KEPT = (0.0, 3 / 4, 1 / 3)  # of the state at the step's beginning, in each stage


@kernel
def run_cases(
    program: Program,
    sources: Sources,
    tables: Tables,
    events: Events,
    limits: Limits,
    work: Workspace,
    out: Readings,
) -> None:
    """Run each case until its outcome is decided and its measurements are taken."""
    for lane in range(LANES):
        _rest(lane, sources, work)
    begun = ended = steps = 0
    while ended < len(events.stops):
        # Cases begin in time with the samples, which all lanes take together.
        is_sample = steps % limits.steps_a_sample == 0
        for lane in range(LANES):
            clock = work.clocks[lane]
            if is_sample and clock.case == NOTHING and begun < len(events.stops):
                _rest(lane, sources, work)
                _begin(begun, clock, events)
                begun += 1
            if clock.case != NOTHING and clock.steps_left == 0:
                work.memory[STEP, lane] = events.stops[clock.case, clock.next_stop].step_s
        for stage in range(3):
            now, next_ = sources.states * (stage > 0), sources.states * (stage < 2)
            run_pass(tables, 0, work.memory, now, now, 0.0)
            store(work.memory, FRAME, _mean_slip(sources, work))
            unsolved = solve_network(program, sources, tables, work, now)
            run_pass(tables, 2, work.memory, now, next_, _KEPT[stage])
            if stage == 0:
                # Slip carries any NaN from the states into the spread.
                store(work.scratch, 0, _spread(sources, work) + 0.0 * load(work.memory, FRAME))
                store(work.scratch, 1, unsolved)
                for lane in range(LANES):
                    if work.clocks[lane].case != NOTHING:
                        _judge(lane, sources, limits, work, out)
                if is_sample:
                    find_levels(program, sources, work)
                    sample(sources, limits, work)
                for lane in range(LANES):
                    if work.clocks[lane].case != NOTHING:
                        _tick(lane, sources, events, limits, work, out)
        for lane in range(LANES):
            clock = work.clocks[lane]
            if clock.decided and clock.measured == out.measurements.shape[1]:
                clock.case, clock.decided = NOTHING, False
                if sources.follow_voltage:  # or it might keep the other lanes iterating
                    _rest(lane, sources, work)
                ended += 1
        steps += 1


@inlined
def _rest(lane: int, sources: Sources, work: Workspace) -> None:
    """Put a lane in the steady state that cases start from."""
    for row in range(len(sources.memory)):
        work.memory[row, lane] = sources.memory[row]
    _clear(work.node, lane)
    _clear(work.sense, lane)
    _clear(work.effect, lane)
    _clear(work.swings, lane)
    _clear(work.watched, lane)
    _clear(work.longest, lane)


@inlined
def _clear(array: LaneArray, lane: int) -> None:
    for at in range(lane, array.size, LANES):
        array.flat[at] = 0.0


@inlined
def _begin(case: int, clock: Any, events: Events) -> None:
    clock.review_s = events.stops[case, -1].time_s
    clock.case, clock.is_past_horizon, clock.cleared_s, clock.spread = case, False, inf, nan
    clock.time_s = clock.arrival_s = clock.unsolved_s = 0.0
    clock.next_stop = clock.steps_left = clock.measured = clock.traced = clock.sampled = 0


@inlined
def _mean_slip(sources: Sources, work: Workspace) -> Pack:
    moment = total = pack(0.0)
    for machine in range(len(sources.weight)):
        weight = sources.weight[machine] * load(work.memory, sources.row[machine] + SIZE)
        moment += weight * load(work.memory, sources.row[machine] + SLIP)
        total += weight
    return moment / total


@inlined
def _spread(sources: Sources, work: Workspace) -> Pack:
    """The largest difference between the rotor angles of two machines that have not tripped."""
    highest, lowest = pack(-inf), pack(inf)
    for machine in range(len(sources.weight)):
        first = sources.row[machine]
        angle = load(work.memory, first + ANGLE) - sources.offset[machine]
        runs = load(work.memory, first + SIZE) > 0.0
        highest = where(runs, larger(highest, angle), highest)
        lowest = where(runs, smaller(lowest, angle), lowest)
    return highest - lowest


@inlined
def _judge(lane: int, sources: Sources, limits: Limits, work: Workspace, out: Readings) -> None:
    clock, spread = work.clocks[lane], work.scratch[0, lane]
    if clock.decided:
        return
    result = out.results[clock.case]
    is_sound = isfinite(spread) and not abs(spread - clock.spread) > _IMPLAUSIBLE
    clock.spread, outcome = spread, NOTHING
    if not clock.is_past_horizon:
        result.peak_angle = max(result.peak_angle, spread)
    if work.scratch[1, lane] > TOLERANCE_PU and clock.time_s > clock.cleared_s:
        clock.unsolved_s += work.memory[STEP, lane]
    if not is_sound:
        outcome = DIVERGED
    elif spread > OUT_OF_STEP and clock.is_past_horizon and not limits.judges_swings:
        outcome = STABLE  # it went on only for the criteria
    elif spread > OUT_OF_STEP:
        outcome = UNDAMPED if clock.is_past_horizon else UNSTABLE
        result.damping_ratio = result.recovery_s = result.dip_s = result.deep_dip_s = nan
        result.lowest_slip, result.slip_per_s, result.slowest_bus = nan, nan, NOTHING
    elif clock.unsolved_s > MOST_UNSOLVED_S:
        outcome = UNSOLVED
    if outcome != NOTHING:
        _decide(outcome, lane, sources, work, out)


@inlined
def _decide(outcome: int, lane: int, sources: Sources, work: Workspace, out: Readings) -> None:
    clock = work.clocks[lane]
    result = out.results[clock.case]
    clock.decided, result.outcome, result.decided_s = True, outcome, clock.time_s
    for machine, first in enumerate(sources.row[: len(sources.offset)]):
        angle, runs = work.memory[first + ANGLE, lane], work.memory[first + SIZE, lane] > 0
        out.last_angle[clock.case, machine] = angle - sources.offset[machine] if runs else nan


@inlined
def _tick(
    lane: int, sources: Sources, events: Events, limits: Limits, work: Workspace, out: Readings
) -> None:
    """Do what is due in this lane, and move its clock on by the step that it is taking."""
    clock = work.clocks[lane]
    case, result = clock.case, out.results[clock.case]
    if clock.traced < out.trajectory.shape[1]:
        _read(lane, sources, work, out, out.trajectory[case, clock.traced])
        for bus in range(len(work.watched)):
            level = work.watched[bus, LEVEL, lane]
            out.watched_vm[case, clock.traced, bus] = sources.watched_vm[bus] * level**0.5
        out.trajectory_s[case, clock.traced] = clock.time_s
        clock.traced += 1
    if clock.steps_left == 0:
        stop = events.stops[case, clock.next_stop]
        if stop.instant != NOTHING and out.measurements.shape[1] > 0:
            _read(lane, sources, work, out, out.measurements[out.row[case], stop.instant])
            clock.measured += 1
        if stop.change != NOTHING:
            _change_network(lane, events.chosen[case, stop.change], events, work)
            clock.cleared_s = clock.time_s if stop.change == FAULT_OFF else inf
            clock.spread = nan  # it jumps if a machine has tripped
        clock.is_past_horizon |= stop.is_horizon
        is_review = clock.next_stop == events.stops.shape[1] - 1
        if not clock.decided and (is_review or (stop.is_horizon and not limits.may_go_on)):
            outcome = review(lane, limits, work, result)
            if outcome != NOTHING:
                _decide(outcome, lane, sources, work, out)
        if is_review:
            clock.arrival_s = clock.review_s = clock.arrival_s + REVIEW_EVERY_S
        else:
            clock.next_stop += 1
            clock.arrival_s = events.stops[case, clock.next_stop].time_s
        clock.steps_left = stop.steps
    clock.steps_left -= 1
    clock.time_s = clock.arrival_s - clock.steps_left * work.memory[STEP, lane]


@inlined
def _change_network(lane: int, chosen: Any, events: Events, work: Workspace) -> None:
    changes = events.changes
    for part in range(len(chosen)):
        _put(work.sense[part], lane, changes.sense[chosen[part]])
        _put(work.effect[part], lane, changes.effect[chosen[part]])
        for row in changes.zeroed[chosen[part]]:
            work.memory[row, lane] = 0.0
        for bus in range(len(work.watched)):
            if changes.is_dead[chosen[part], bus]:
                work.watched[bus, IS_DEAD, lane] = 1.0


@inlined
def _put(array: LaneArray, lane: int, values: Complexes) -> None:
    for bus in range(len(values)):
        for k in range(2):
            array[bus, k, 0, lane], array[bus, k, 1, lane] = (
                values[bus, k].real,
                values[bus, k].imag,
            )


@inlined
def _read(lane: int, sources: Sources, work: Workspace, out: Readings, readings: Any) -> None:
    """The first plants' readings. A machine that has tripped has only its voltage and no power."""
    memory = work.memory
    for plant in range(len(out.column)):
        first, row = sources.row[plant], 3 * sources.port[plant]
        voltage = complex(work.voltage[row, lane], work.voltage[row + 1, lane])
        source = complex(memory[first + SOURCE, lane], memory[first + SOURCE + 1, lane])
        size = memory[first + SIZE, lane]
        power = size * voltage * (source - sources.admittance[plant] * voltage).conjugate()
        is_machine = plant < len(sources.offset) and size > 0
        angle = memory[first + ANGLE, lane] - sources.offset[plant] if is_machine else nan
        slip = memory[first + SLIP, lane] if is_machine else nan
        efd = memory[first + EFD, lane] if is_machine else nan
        found = angle, work.voltage[row + 2, lane], slip, power.real, power.imag, efd
        for k in range(readings.shape[1]):
            readings[out.column[plant], k] = out.scale[k] * found[k]
