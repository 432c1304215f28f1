"""What the continuation keeps for each lane, and its passes over all the buses."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridlab.compiled import inlined
from gridlab.lanes import (
    LANES,
    LaneArray,
    Mask,
    any_lane,
    gather,
    lane_array,
    larger,
    load,
    pack,
    store,
    where,
)
from gridlab.pairs import Pair, either, load_pair, store_pair
from gridlab.quantities import Flags, Floats, Integers
from gridlab.steady.kernels.cases import PER_UNIT
from gridlab.steady.kernels.controls import shifts
from gridlab.steady.kernels.data import (
    AT_LOWER,
    AT_UPPER,
    HOLDING,
    IDLE,
    Inputs,
    Layout,
    Pattern,
    Schedule,
    State,
    Workspace,
    new_state,
)
from gridlab.steady.kernels.equations import hold, voltage_part

# Distance along the curve is the change of its fastest variable, ln V or θ, with θ weighted so.
ANGLE_WEIGHT = 0.25


class Growth(NamedTuple):
    """The direction of stress, and how to follow it."""

    load_grows: Flags  # by bus, in the grid's order
    schedule_grows: bool  # every unit's output grows with the load
    pickup_weight: Floats  # or else these units pick the load up
    headroom: Floats  # by case: report the λ at which they have picked up this much
    headroom_island: Integers  # in this island
    enough: Floats  # by case: stop once λ is past this
    tolerance: float  # for the mismatch, as a fraction of the mean growth of a bus's load
    most_distance: float  # of one step
    most_steps: int
    leaps: bool


class Ends(NamedTuple):
    """Results, a row per case, in the grid's order of buses."""

    margin: Floats
    end: NDArray[np.int8]
    headroom_loading: Floats
    falling: Floats  # −dV along the curve at its end
    control: NDArray[np.int8]
    voltage: Floats  # there too, as real and imaginary parts; it may have room for none
    iterations: Integers
    curve: Floats  # λ and then every |V|, at each point reached; it may have room for none


class Walk(NamedTuple):
    """A lane's progress. The foothold is the last point known to be on the upper curve."""

    foothold: State
    foothold_tangent: LaneArray
    case: Integers
    row: Integers  # the last case that the lane has held
    phase: Integers
    iterations: Integers  # in this step
    steps: Integers
    points: Integers
    pivots: LaneArray  # how many are negative at the foothold
    stride: LaneArray  # the distance to try
    ceiling: LaneArray  # a λ that a leap has failed to reach
    must_leap: LaneArray
    tolerance: LaneArray  # for the mismatch, squared
    load_growth: LaneArray  # in the island whose headroom is watched
    island_growth: LaneArray
    absorbed: LaneArray  # at λ = 0, by the network and by loads beyond their power at 1 p.u.
    picked_up: LaneArray  # at the foothold
    # The step under way
    key: LaneArray  # the variable that measures it: twice its bus, plus one for ln V
    speed: LaneArray  # its weighted derivative by λ at the foothold
    goal: LaneArray
    travelled: LaneArray
    event_bus: Integers  # that the step has been cut short at, or −1
    excess: LaneArray  # how far any bus was past its switching point, after the last move
    apart: LaneArray  # the most that a voltage differs from the foothold's
    # What `look_ahead` sees
    heading: LaneArray  # the sign of dλ, going forward
    fastest: LaneArray
    fastest_speed: LaneArray
    first_bus: LaneArray
    first_event: LaneArray  # in |Δλ|
    second_event: LaneArray
    # What the next pass over the buses is to do
    fresh: LaneArray
    action: LaneArray
    length: LaneArray
    loading: LaneArray
    switching: LaneArray


def new_walk(pattern: Pattern, precision: type) -> Walk:
    whole = {"case", "row", "phase", "iterations", "steps", "points", "event_bus"}
    by_lane = {
        name: lane_array(dtype=np.int64 if name in whole else np.float64)
        for name in Walk._fields[2:]
    }
    by_lane["case"][:] = IDLE
    return Walk(
        new_state(pattern), lane_array(len(pattern.diagonal), 2, dtype=precision), **by_lane
    )


@inlined
def load_growth(inputs: Inputs, growth: Growth, work: Workspace, walk: Walk) -> Mask:
    """Set the change of each bus's injection with λ. False if no unit is there to pick it up."""
    pattern, layout, _, cases = inputs
    schedule, outputs = work.schedule, load(work.schedule.output, 0)
    _grow_loads(inputs, growth, schedule)
    size, moves = pack(0.0), pack(growth.schedule_grows) > 0
    for island in range(len(pattern.island_start) - 1):
        total, weight = pack(0.0), pack(0.0)
        for i in range(pattern.island_start[island], pattern.island_start[island + 1]):
            p, q = load_pair(schedule.growth, i)
            total, size = total - p, size + abs(p) + abs(q)
        store(walk.island_growth, 0, total)
        for lane in range(LANES):
            if island == growth.headroom_island[walk.row[lane]]:
                walk.load_growth[lane] = walk.island_growth[lane]
        for unit, i in enumerate(layout.unit_bus):
            if layout.island[i] == island and not growth.schedule_grows:
                weight += load(schedule.running, unit) * growth.pickup_weight[unit]
        moves, per_weight = moves | (weight > 0), where(weight > 0, total / weight, 0.0)
        for unit, i in enumerate(layout.unit_bus):
            if layout.island[i] == island:
                more = per_weight * growth.pickup_weight[unit]
                if growth.schedule_grows:
                    more = gather(cases.unit_p_mw, outputs, unit) * PER_UNIT
                more = where(load(schedule.running, unit) > 0, more, 0.0)
                store(schedule.growth, 2 * i, load(schedule.growth, 2 * i) + more)
    tolerance = larger(pack(1e-9), size * (growth.tolerance / len(layout.position)))
    store(walk.tolerance, 0, tolerance * tolerance + layout.rounding)
    return moves


@inlined
def _grow_loads(inputs: Inputs, growth: Growth, schedule: Schedule) -> None:
    _, layout, changes, cases = inputs
    points, nothing = load(schedule.point, 0), Pair(pack(0.0), pack(0.0))
    for bus in range(len(layout.position)):
        i, change = layout.position[bus], nothing
        if growth.load_grows[bus]:
            p = layout.fixed_load[i].real - gather(cases.load_mw, points, bus) * PER_UNIT
            q = layout.fixed_load[i].imag - gather(cases.load_mvar, points, bus) * PER_UNIT
            change = either(load(schedule.dead, i) > 0, nothing, Pair(p, q))
        store_pair(schedule.growth, i, change)
    for lane in range(LANES):
        outage = schedule.outage[lane]
        if outage >= 0:
            for k in range(changes.bus_start[outage], changes.bus_start[outage + 1]):
                i = layout.position[changes.bus[k]]
                schedule.growth[i, 0, lane] *= changes.load_kept[k].real
                schedule.growth[i, 1, lane] *= changes.load_kept[k].imag
    for k, i in enumerate(layout.controls.load_bus):
        store(schedule.load_grows, k, growth.load_grows[layout.order[i]])


@inlined
def copy_points(
    lanes: Mask, state: State, tangent: LaneArray, to_state: State, to_tangent: LaneArray
) -> None:
    """Copy these lanes' points of their curves, with their tangents."""
    if any_lane(lanes):
        buses = len(state.vm)
        _copy(lanes, state.loading, to_state.loading, 1)
        _copy(lanes, state.slack, to_state.slack, len(state.slack))
        _copy(lanes, state.vm, to_state.vm, buses)
        _copy(lanes, state.q_control, to_state.q_control, buses)
        _copy(lanes, state.control, to_state.control, buses)
        _copy(lanes, state.voltage, to_state.voltage, 2 * buses)
        _copy(lanes, tangent, to_tangent, 2 * buses)


@inlined
def _copy(lanes: Mask, source: LaneArray, target: LaneArray, rows: int) -> None:
    for row in range(rows):
        store(target, row, where(lanes, load(source, row), load(target, row)))


@inlined
def measure_from_foothold(state: State, walk: Walk) -> None:
    apart = pack(0.0)
    for i in range(len(state.vm)):
        apart = larger(apart, abs(load(state.vm, i) - load(walk.foothold.vm, i)))
    store(walk.apart, 0, apart)


@inlined
def look_ahead(layout: Layout, work: Workspace, walk: Walk) -> None:
    """Along the tangent, find the fastest variable and the first two buses that will switch."""
    schedule, state, linear = work
    heading, length = load(walk.heading, 0), load(walk.length, 0)
    fastest, fastest_speed = pack(0.0), pack(0.0)
    first_bus, first, second = pack(-1.0), pack(np.inf), pack(np.inf)
    for i in range(len(state.vm)):
        tangent = load_pair(linear.tangent, i)
        angle, magnitude = voltage_part(work, layout.has_slack[i], i, tangent)
        for key, speed in ((2 * i, ANGLE_WEIGHT * angle), (2 * i + 1, magnitude)):
            faster = abs(speed) > abs(fastest_speed)
            fastest = where(faster, key, fastest)
            fastest_speed = where(faster, speed, fastest_speed)
        if not layout.can_switch[i]:
            continue

        # The bus's second unknown is −Q or ln V. `gap` is how far that may move before it switches.
        control, q, rate = (
            load(state.control, i),
            load(state.q_control, i),
            heading * pack(tangent.y),
        )
        holding = control == HOLDING
        q_limit = where(rate < 0, load(schedule.q_max, i), load(schedule.q_min, i))
        gap = where(holding, q - q_limit, load(schedule.vm_setpoint, i) / load(state.vm, i) - 1.0)
        gap -= where(length > 0, load_pair(linear.step, i).y, 0.0)
        group = layout.controls.group[i]
        if group >= 0:  # the limit may move too
            lower, upper, total = shifts(layout.controls, work, group, length, pack(0.0))
            gap -= where(holding, where(rate < 0, upper, lower) - total, 0.0)
            lower, upper, total = shifts(layout.controls, work, group, pack(0.0), heading)
            rate += where(holding, where(rate < 0, upper, lower) - total, 0.0)
        nearing = ((control == AT_UPPER) & (rate > 0)) | ((control == AT_LOWER) & (rate < 0))
        event = where(nearing | (holding & (abs(rate) > 0)), gap / rate, np.inf)
        sooner = event < first
        second = where(sooner, first, where(event < second, event, second))
        first_bus, first = where(sooner, i, first_bus), where(sooner, event, first)
    store(walk.fastest, 0, fastest)
    store(walk.fastest_speed, 0, fastest_speed)
    store(walk.first_bus, 0, first_bus)
    store(walk.first_event, 0, first)
    store(walk.second_event, 0, second)


@inlined
def switch_bus(work: Workspace, i: int, lane: int) -> None:
    """Switch a bus that has reached a limit, or its set-point, with λ rising."""
    schedule, state = work.schedule, work.state
    if state.control[i, lane] != HOLDING:
        hold(work, i, lane)
    elif work.linear.tangent[i, 1, lane] < 0:
        state.control[i, lane], state.q_control[i, lane] = AT_UPPER, schedule.q_max[i, lane]
    else:
        state.control[i, lane], state.q_control[i, lane] = AT_LOWER, schedule.q_min[i, lane]
