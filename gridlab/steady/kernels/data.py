"""What the kernels read and write. Powers are per unit unless a name says otherwise.

Inside the solver, buses are numbered in the order in which they are eliminated, island by island.
An island's last bus is its anchor: with a shared slack its angle stays put, and the island's slack
takes that unknown's place.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridlab.lanes import LANES, LaneArray, lane_array
from gridlab.quantities import Complexes, Flags, Floats, Indices, Integers

# What is being done about a bus's voltage.
NONE, HOLDING, AT_UPPER, AT_LOWER = 0, 1, 2, 3
IDLE = -1  # the case of a lane that has none


class Pattern(NamedTuple):
    """Where the blocks of the Jacobian and of its LU factors lie. It serves every case."""

    row_start: Indices  # row i has slots row_start[i] to row_start[i + 1], in column order
    column: Indices
    diagonal: Indices  # the slot of (i, i)
    target: Indices  # the slot that each update L(i, k) U(k, j) goes to, in the order made
    entry_start: Indices  # the same rows for the admittance matrix; the diagonal comes first
    entry_column: Indices
    entry_slot: Indices
    fill_start: Indices  # and for the slots that have no admittance
    fill_slot: Indices
    island_start: Indices  # island k has buses island_start[k] to island_start[k + 1]


class Controls(NamedTuple):
    """Whatever makes a bus's injection follow a voltage, and the stepped controls.

    A bus that is held from afar, or by a compensator, is held by a *group*. A *member* of it is
    all that stands on one bus and has one kind of limit.
    """

    varies: Flags  # by bus: it has a member or a voltage-dependent load, or a group holds it
    varying: Indices  # those buses
    group: Integers  # by bus: the one that holds it, or −1
    droop: Floats  # by bus: see `kernels.controls`
    group_bus: Indices
    group_start: Indices  # group g has members group_start[g] to group_start[g + 1]
    member_bus: Indices
    member_exponent: Floats  # its limits follow this power of its bus's voltage
    member_slot: Indices  # of the block (its bus, its group's bus)
    member_group_bus: Indices
    compensator_member: Integers
    compensators: Floats  # each one's lower limit, upper limit and weight
    on_bus_start: Indices  # bus i has the members on_bus[on_bus_start[i] : on_bus_start[i + 1]]
    on_bus: Indices
    load_bus: Indices  # of each voltage-dependent load
    load_parts: Complexes  # its current and impedance that do not scale, and those that do
    switch_ends: Indices  # a tree over each set of buses that switches join, from its root
    switch_entry: Indices  # in the admittance matrix, from the first end into the second
    switch_impedance: Complexes
    step_entry: Integers  # by stepped control: its four entries in the admittance matrix
    step_change: Complexes  # by step: what it adds to those; and then by control, when it is off


class Layout(NamedTuple):
    """The parts of the grid that are the same in every case."""

    position: Indices  # of each of the grid's buses in the solver
    order: Indices  # and the converse
    island: Indices
    admittance: Complexes  # by entry, without the susceptance of the shunts that are not stepped
    link_injection: Complexes
    fixed_load: Complexes  # the part that does not scale
    is_reference: Flags
    references: Indices  # those buses, in the grid's order
    island_reference: Indices  # each island's first
    reference_angle: Complexes  # its angle in the case, as a unit phasor
    has_slack: Flags  # the anchors, if the slack is shared
    can_switch: Flags  # reactive limits may bind on what holds the bus
    unit_bus: Indices
    unit_regulates: Flags
    unit_regulated_bus: Indices
    unit_member: Integers  # or −1
    unit_q_weight: Floats
    unit_weight: Floats  # in the shared slack
    pickup_start: Indices  # island k has the units pickup_unit[pickup_start[k] : ...[k + 1]]
    pickup_unit: Indices  # those that share the slack, if they do so within their limits
    pickup_limits: Floats  # theirs, in MW
    controls: Controls
    rounding: float  # the squared mismatch that rounding alone can leave
    shared_slack: bool
    q_limits: bool
    series_compensated: bool  # some reactance is negative
    remote_control: bool
    alterable: bool  # outages or steps can change the admittances


class Changes(NamedTuple):
    """What each outage changes. Outage k has items `*_start[k]` to `*_start[k + 1]`."""

    entry_start: Integers
    entry: Integers
    admittance: Complexes  # to take from each of those entries
    tap: Integers  # by opened branch, each of which has four entries: its stepped control, or −1
    live_start: Integers
    live: Integers  # the opened branches that cut nothing off
    bus_start: Integers
    bus: Integers  # in the grid's order
    injection: Complexes  # to take from each of those buses: of links and load that does not scale
    load_kept: Complexes  # the fraction of the P, and of the Q, of the load that scales
    shunt_kept: Floats
    unit_start: Integers
    unit: Integers  # or compensator, counted on from the units
    dead_start: Integers
    dead_bus: Integers


class Cases(NamedTuple):
    """A case is an operating point under an outage. Columns are in the grid's order."""

    point: Integers
    outage: Integers
    step: Integers  # by case and stepped control: a row of `step_change`
    output: Integers  # by case: its row of `unit_p_mw`, which is most often its point
    load_mw: Floats
    load_mvar: Floats
    shunt_mvar: Floats
    vm_setpoint: Floats
    unit_online: Flags
    unit_p_mw: Floats
    load_scale: Floats  # by voltage-dependent load: on the P, and on the Q, of what scales
    unit_q_min: Floats  # one row for all points, or one each; the output, if it does not regulate
    unit_q_max: Floats


class Inputs(NamedTuple):
    """What every kernel is given: the grid, its outages, and the cases to work through."""

    pattern: Pattern
    layout: Layout
    changes: Changes
    cases: Cases


class Solved(NamedTuple):
    """Power flow results, a row per case, in the grid's order of buses."""

    voltage: Floats  # real and imaginary parts in turn
    control: NDArray[np.int8]
    q_control: Floats
    q_member: Floats
    slack: Floats  # by island
    pickup: Floats  # by island: the two parts of `Linear.pickup`
    absorbed: Floats  # by branches and shunts: one column


class Schedule(NamedTuple):
    """The case in each lane. The bus balance is

    V (Y V + j shunt V)* = injection + λ growth + slack share + j q_control + extra.
    """

    admittance: LaneArray
    shunt: LaneArray  # susceptance
    injection: LaneArray
    growth: LaneArray
    share: LaneArray  # of the slack
    next_share: LaneArray  # of a change in it; the same array, unless units stop at their limits
    room: LaneArray  # by unit that stops so: its weight, and how far it can fall and rise
    q_min: LaneArray
    q_max: LaneArray
    vm_setpoint: LaneArray
    pinned: LaneArray  # 1 where the angle is fixed and P is free
    dead: LaneArray  # 1 where an outage has cut the bus off
    lost: LaneArray  # by unit and compensator: 1 where the outage has taken it
    running: LaneArray  # by unit
    can_hold: LaneArray  # 1 where something can control the voltage
    member: LaneArray  # each one's lower limit, upper limit and weight, at 1 p.u.
    load_scale: LaneArray
    load_grows: LaneArray  # by voltage-dependent load
    has_source: LaneArray
    # Most buses are plain, and the passes are quicker for not reading their own rows.
    row: Indices  # in `shunt`, `share`, `pinned`, `control` and `q_control`, whose last is zero
    altered: Flags  # by bus: some lane's admittances there are not the layout's
    point: Integers
    output: Integers
    outage: Integers  # whose changes `admittance`, `dead` and `lost` hold


class State(NamedTuple):
    """Where each lane has got to."""

    voltage: LaneArray
    vm: LaneArray
    q_control: LaneArray  # from all that hold the bus, wherever they stand
    control: LaneArray
    slack: LaneArray  # by island
    loading: LaneArray  # λ


class Linear(NamedTuple):
    """The equations linearised at the state, and their solutions.

    These may be in single precision. That changes the path to a solution but not its accuracy,
    since the mismatch is found in double.
    """

    power: LaneArray  # into the network
    absorbed: LaneArray  # the sum of its P, but for the buses that are pinned
    turn: LaneArray  # by island: room for the phasor that its results are turned by
    extra: LaneArray  # what the controls add to the injection at this state
    extra_by_voltage: LaneArray  # its derivative by ln V
    extra_by_loading: LaneArray
    member_limits: LaneArray  # at this state
    member_q: LaneArray
    member_share: LaneArray  # of a change in its group's total
    pickup: LaneArray  # by island: the slack for each unit of weight, and what is beyond all limits
    firm: LaneArray  # 1 where a bus's voltage must carry over a switch to the other end
    voltage: LaneArray
    is_free: LaneArray  # 1 where the bus's θ, and its V, is an unknown
    blocks: LaneArray
    step: LaneArray  # the mismatch; once solved, the Newton step
    tangent: LaneArray  # the growth; once solved, the change of the unknowns with λ
    border: LaneArray  # the slack's column
    mismatch: LaneArray  # its 2-norm, squared
    negative_pivots: LaneArray
    least_pivot: LaneArray


class Workspace(NamedTuple):
    """All the working memory for `LANES` cases."""

    schedule: Schedule
    state: State
    linear: Linear


def new_state(pattern: Pattern) -> State:
    buses = len(pattern.diagonal)
    return State(
        voltage=lane_array(buses, 2),
        vm=lane_array(buses),
        q_control=lane_array(buses + 1),
        control=lane_array(buses + 1),
        slack=lane_array(len(pattern.island_start) - 1),
        loading=lane_array(),
    )


def new_workspace(pattern: Pattern, layout: Layout, precision: type = np.float64) -> Workspace:
    buses = len(pattern.diagonal)
    members, loads = len(layout.controls.member_bus), len(layout.controls.load_bus)
    varying = buses if len(layout.controls.varying) else 0
    admittance = lane_array(len(layout.admittance), 2)
    admittance[:, 0] = layout.admittance.real[:, None]
    admittance[:, 1] = layout.admittance.imag[:, None]
    share = lane_array(buses + 1)
    schedule = Schedule(
        admittance=admittance,
        shunt=lane_array(buses + 1),
        injection=lane_array(buses, 2),
        growth=lane_array(buses, 2),
        share=share,
        next_share=lane_array(buses + 1) if len(layout.pickup_unit) else share,
        room=lane_array(len(layout.pickup_unit), 3),
        q_min=lane_array(buses),
        q_max=lane_array(buses),
        vm_setpoint=lane_array(buses),
        pinned=lane_array(buses + 1),
        dead=lane_array(buses),
        running=lane_array(len(layout.unit_bus)),
        lost=lane_array(len(layout.unit_bus) + len(layout.controls.compensators)),
        can_hold=lane_array(buses),
        member=lane_array(members, 3),
        load_scale=lane_array(loads, 2),
        load_grows=lane_array(loads),
        has_source=lane_array(),
        row=np.zeros(buses, dtype=np.uint32),
        altered=np.zeros(buses, dtype=bool),
        point=lane_array(dtype=np.int64),
        output=lane_array(dtype=np.int64),
        outage=np.full(LANES, -1, dtype=np.int64),
    )
    linear = Linear(
        power=lane_array(buses + 1, 2),
        absorbed=lane_array(),
        turn=lane_array(len(pattern.island_start) - 1, 2),
        extra=lane_array(varying, 2),
        extra_by_voltage=lane_array(varying, 2),
        extra_by_loading=lane_array(varying, 2),
        member_limits=lane_array(members, 2),
        member_q=lane_array(members),
        member_share=lane_array(members),
        pickup=lane_array(len(pattern.island_start) - 1, 2),
        firm=lane_array(buses if len(layout.controls.switch_entry) else 0),
        voltage=lane_array(buses, 2, dtype=precision),
        is_free=lane_array(buses, 2, dtype=precision),
        blocks=lane_array(len(pattern.column), 2, 2, dtype=precision),
        step=lane_array(buses, 2, dtype=precision),
        tangent=lane_array(buses, 2, dtype=precision),
        border=lane_array(buses, 2, dtype=precision),
        mismatch=lane_array(),
        negative_pivots=lane_array(),
        least_pivot=lane_array(),
    )
    return Workspace(schedule, new_state(pattern), linear)
