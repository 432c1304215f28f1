"""Moving cases into lanes, and their results out."""

import numpy as np

from gridlab.compiled import inlined
from gridlab.lanes import (
    LANES,
    LaneArray,
    Mask,
    Pack,
    Rows,
    any_lane,
    gather,
    larger,
    load,
    pack,
    prefetch,
    scatter,
    store,
    where,
)
from gridlab.pairs import Pair, either, load_pair, magnitude, store_pair, times
from gridlab.quantities import BASE_MVA, Floats, Integers
from gridlab.steady.kernels.data import (
    AT_LOWER,
    AT_UPPER,
    HOLDING,
    IDLE,
    NONE,
    Cases,
    Changes,
    Inputs,
    Layout,
    Schedule,
    Solved,
    State,
    Workspace,
)
from gridlab.steady.kernels.pickup import load_room

PER_UNIT = 1 / BASE_MVA


@inlined
def assign(inputs: Inputs, case: int, schedule: Schedule, lane: int) -> None:
    """Give a lane its case: undo its last outage and steps, and put in the new ones."""
    _, layout, changes, cases = inputs
    last, outage = schedule.outage[lane], cases.outage[case]
    step_entry, step_change = layout.controls.step_entry, layout.controls.step_change
    schedule.point[lane], schedule.outage[lane] = cases.point[case], outage
    schedule.output[lane] = cases.output[case]
    if outage == last and not len(step_entry):
        return
    if last >= 0:
        for k in range(changes.entry_start[last], changes.entry_start[last + 1]):
            _restore(layout, changes.entry[k], schedule, lane)
        _mark(changes, last, 0.0, schedule, lane)
    for entries in step_entry:
        for entry in entries:
            _restore(layout, entry, schedule, lane)
    for k in range(changes.entry_start[outage], changes.entry_start[outage + 1]):
        _add(-changes.admittance[k], changes.entry[k], schedule, lane)
    for k in range(len(step_entry)):
        for corner in range(4):
            _add(step_change[cases.step[case, k], corner], step_entry[k, corner], schedule, lane)
    _mark(changes, outage, 1.0, schedule, lane)


@inlined
def _restore(layout: Layout, entry: int, schedule: Schedule, lane: int) -> None:
    schedule.admittance[entry, 0, lane] = layout.admittance[entry].real
    schedule.admittance[entry, 1, lane] = layout.admittance[entry].imag


@inlined
def _add(admittance: complex, entry: int, schedule: Schedule, lane: int) -> None:
    schedule.admittance[entry, 0, lane] += admittance.real
    schedule.admittance[entry, 1, lane] += admittance.imag


@inlined
def _mark(changes: Changes, outage: int, value: float, schedule: Schedule, lane: int) -> None:
    for k in range(changes.unit_start[outage], changes.unit_start[outage + 1]):
        schedule.lost[changes.unit[k], lane] = value
    for k in range(changes.dead_start[outage], changes.dead_start[outage + 1]):
        schedule.dead[changes.dead_bus[k], lane] = value


@inlined
def fetch_ahead(cases: Cases, soon: Integers) -> None:
    """Have the processor bring these cases into its cache while it works on others."""
    for case in soon:
        point = cases.point[case]
        prefetch(cases.unit_online[point])
        for table in (cases.load_mw, cases.load_mvar, cases.shunt_mvar, cases.vm_setpoint):
            prefetch(table[point])
        prefetch(cases.unit_p_mw[cases.output[case]])


@inlined
def load_schedules(inputs: Inputs, points: Rows, schedule: Schedule) -> None:
    """Work out every lane's schedule from its case. A busy lane gets the same one again."""
    pattern, layout, changes, cases = inputs
    for bus in range(len(layout.position)):
        i = layout.position[bus]
        p = layout.link_injection[i].real - gather(cases.load_mw, points, bus) * PER_UNIT
        q = layout.link_injection[i].imag - gather(cases.load_mvar, points, bus) * PER_UNIT
        store_pair(schedule.injection, i, Pair(p, q))
        store(schedule.shunt, i, gather(cases.shunt_mvar, points, bus) * PER_UNIT)
        store(schedule.vm_setpoint, i, gather(cases.vm_setpoint, points, bus))
        store(schedule.q_min, i, 0.0)
        store(schedule.q_max, i, 0.0)
        store(schedule.share, i, 0.0)
        store(schedule.can_hold, i, 0.0)
        schedule.altered[i] = False
    for entry in layout.controls.step_entry.flat:
        schedule.altered[pattern.entry_column[entry]] = True
    for k in range(2 * len(layout.controls.load_bus)):
        store(schedule.load_scale, k, gather(cases.load_scale, points, k))
    for lane in range(LANES):
        outage = schedule.outage[lane]
        if outage >= 0:
            for k in range(changes.entry_start[outage], changes.entry_start[outage + 1]):
                schedule.altered[pattern.entry_column[changes.entry[k]]] = True
            for k in range(changes.bus_start[outage], changes.bus_start[outage + 1]):
                _change_bus(inputs, k, schedule, lane)
    _add_compensators(layout, schedule)
    _add_units(layout, cases, points, schedule)
    load_room(layout, cases, schedule)
    store(schedule.has_source, 0, 1.0)
    for island in range(len(pattern.island_start) - 1):
        first, stop = pattern.island_start[island], pattern.island_start[island + 1]
        _set_bus_types(layout, first, stop, schedule)


@inlined
def _change_bus(inputs: Inputs, k: int, schedule: Schedule, lane: int) -> None:
    """Take from a bus the links, load and shunts that an outage takes."""
    _, layout, changes, cases = inputs
    bus, kept, point = changes.bus[k], changes.load_kept[k], schedule.point[lane]
    i = layout.position[bus]
    p = cases.load_mw[point, bus] * PER_UNIT - layout.fixed_load[i].real
    q = cases.load_mvar[point, bus] * PER_UNIT - layout.fixed_load[i].imag
    schedule.injection[i, 0, lane] += (1 - kept.real) * p - changes.injection[k].real
    schedule.injection[i, 1, lane] += (1 - kept.imag) * q - changes.injection[k].imag
    schedule.shunt[i, lane] *= changes.shunt_kept[k]
    for at, load_bus in enumerate(layout.controls.load_bus):
        if load_bus == i:
            schedule.load_scale[at, 0, lane] *= kept.real
            schedule.load_scale[at, 1, lane] *= kept.imag


@inlined
def _add_compensators(layout: Layout, schedule: Schedule) -> None:
    controls = layout.controls
    for k in range(3 * len(controls.member_bus)):
        store(schedule.member, k, 0.0)
    for k, m in enumerate(controls.compensator_member):
        lost = load(schedule.lost, len(layout.unit_bus) + k) + load(
            schedule.dead, controls.member_bus[m]
        )
        q_min, q_max, weight = controls.compensators[k]
        _add_regulator(schedule, controls.member_group_bus[m], m, lost == 0, q_min, q_max, weight)


@inlined
def _add_regulator(
    schedule: Schedule, i: int, member: int, running: Mask, q_min: Pack, q_max: Pack, weight: float
) -> None:
    """Add its limits to those of the bus that it holds, and to those of its member, if any."""
    _accumulate(schedule.q_min, i, where(running, q_min, 0.0))
    _accumulate(schedule.q_max, i, where(running, q_max, 0.0))
    if member >= 0:
        _accumulate(schedule.member, 3 * member, where(running, q_min, 0.0))
        _accumulate(schedule.member, 3 * member + 1, where(running, q_max, 0.0))
        _accumulate(schedule.member, 3 * member + 2, where(running, weight, 0.0))


@inlined
def _add_units(layout: Layout, cases: Cases, points: Rows, schedule: Schedule) -> None:
    """Sum the running units by bus. For now, `can_hold` marks where those that regulate stand."""
    outputs = load(schedule.output, 0)
    for unit in range(len(layout.unit_bus)):
        i = layout.unit_bus[unit]
        running = gather(cases.unit_online, points, unit) > load(schedule.lost, unit)
        store(schedule.running, unit, where(running, 1.0, 0.0))
        p, q = load_pair(schedule.injection, i)
        p += where(running, gather(cases.unit_p_mw, outputs, unit) * PER_UNIT, 0.0)
        _accumulate(schedule.share, i, where(running, layout.unit_weight[unit], 0.0))
        if layout.unit_regulates[unit]:
            q_min = _column(cases.unit_q_min, points, unit)
            q_max = _column(cases.unit_q_max, points, unit)
            held, member = layout.unit_regulated_bus[unit], layout.unit_member[unit]
            _add_regulator(
                schedule, held, member, running, q_min, q_max, layout.unit_q_weight[unit]
            )
            store(schedule.can_hold, i, where(running, 1.0, load(schedule.can_hold, i)))
        else:
            q += where(running, _column(cases.unit_q_min, points, unit), 0.0)
        store_pair(schedule.injection, i, Pair(p, q))


@inlined
def _accumulate(array: LaneArray, row: int, value: Pack) -> None:
    store(array, row, load(array, row) + value)


@inlined
def _column(table: Floats, rows: Rows, column: int) -> Pack:
    """From a table that has one row for all, or else those of the lanes."""
    return pack(table[0, column]) if len(table) == 1 else gather(table, rows, column)


@inlined
def _set_bus_types(layout: Layout, first: int, stop: int, schedule: Schedule) -> None:
    """Those of one island. A dead bus is frozen, with both its powers free, so it drops out."""
    sources, weight, live = pack(0.0), pack(0.0), pack(0.0)
    for i in range(first, stop):
        regulated, dead = load(schedule.can_hold, i) > 0, load(schedule.dead, i) > 0
        is_slack = layout.is_reference[i] and not layout.shared_slack
        if is_slack or layout.shared_slack:
            sources = larger(sources, load(schedule.can_hold, i))
        weight, live = weight + load(schedule.share, i), where(dead, live, 1.0)
        q_min = where(dead, -np.inf, load(schedule.q_min, i))
        q_max = where(dead, np.inf, load(schedule.q_max, i))
        store(schedule.q_min, i, q_min)
        store(schedule.q_max, i, q_max)
        store(schedule.can_hold, i, where(q_min < q_max, 1.0, 0.0))  # else a fixed injection
        store(schedule.pinned, i, where(dead | regulated if is_slack else dead, 1.0, 0.0))
        others = load(schedule.share, i) + abs(load(schedule.shunt, i))
        plain = not any_lane(regulated | ~(abs(q_min) + abs(q_max) + others == 0))
        plain &= not (layout.has_slack[i] or layout.is_reference[i])
        schedule.row[i] = len(layout.position) if plain else i
    scale = where(weight > 0, 1.0 / weight, 0.0) if layout.shared_slack else pack(0.0)
    for i in range(first, stop):
        store(schedule.share, i, load(schedule.share, i) * scale)
    unfed = live > (sources * where(weight > 0, 1.0, 0.0) if layout.shared_slack else sources)
    store(schedule.has_source, 0, where(unfed, 0.0, load(schedule.has_source, 0)))


@inlined
def load_starts(
    layout: Layout, start: Floats, rows: Rows, within: float, fresh: Mask, work: Workspace
) -> None:
    """Start the fresh lanes from their rows of the given voltages, or from its only row.

    In a solution nearby, a bus that is not `within` so much of its set-point is at a limit.
    """
    schedule = work.schedule
    for bus in range(len(layout.position)):
        i = layout.position[bus]
        voltage = Pair(_column(start, rows, 2 * bus), _column(start, rows, 2 * bus + 1))
        if within < np.inf:  # a bus that was cut off there has no voltage
            voltage = either(voltage.x == voltage.x, voltage, Pair(pack(1.0), pack(0.0)))
        vm = magnitude(voltage)
        q_min, q_max = load(schedule.q_min, i), load(schedule.q_max, i)
        setpoint = load(schedule.vm_setpoint, i)
        control = where(load(schedule.can_hold, i) > 0, HOLDING, NONE)
        if within < np.inf:
            low, high = vm < setpoint - within, vm > setpoint + within
            control = where((control == HOLDING) & low & (q_max < np.inf), AT_UPPER, control)
            control = where((control == HOLDING) & high & (q_min > -np.inf), AT_LOWER, control)
        holding = control == HOLDING
        q = where(holding, 0.0, where(control == AT_LOWER, q_min, q_max))
        scale = where(holding, setpoint / vm, 1.0)
        voltage = Pair(voltage.x * scale, voltage.y * scale)
        _set_bus(fresh, work.state, i, voltage, where(holding, setpoint, vm), q, control)
    for island in range(len(work.state.slack)):
        _set_slack(fresh, work.state, island, pack(0.0))


@inlined
def load_solutions(
    layout: Layout, solved: Solved, rows: Rows, fresh: Mask, work: Workspace
) -> None:
    """Put the fresh lanes at solved power flows: their own, or the intact grid's."""
    schedule = work.schedule
    for bus in range(len(layout.position)):
        i = layout.position[bus]
        dead = load(work.schedule.dead, i) > 0
        stored = Pair(
            gather(solved.voltage, rows, 2 * bus), gather(solved.voltage, rows, 2 * bus + 1)
        )
        voltage = either(dead, Pair(pack(1.0), pack(0.0)), stored)
        control = where(dead, HOLDING, gather(solved.control, rows, bus))
        control = where(load(schedule.can_hold, i) > 0, control, NONE)
        limit = where(control == AT_LOWER, load(schedule.q_min, i), load(schedule.q_max, i))
        q = where(control == HOLDING, gather(solved.q_control, rows, bus), limit)
        _set_bus(fresh, work.state, i, voltage, magnitude(voltage), q, control)
    for island in range(len(work.state.slack)):
        _set_slack(fresh, work.state, island, gather(solved.slack, rows, island))


@inlined
def _set_bus(
    lanes: Mask, state: State, i: int, voltage: Pair, vm: Pack, q: Pack, control: Pack
) -> None:
    store_pair(state.voltage, i, either(lanes, voltage, load_pair(state.voltage, i)))
    store(state.vm, i, where(lanes, vm, load(state.vm, i)))
    store(state.q_control, i, where(lanes, q, load(state.q_control, i)))
    store(state.control, i, where(lanes, control, load(state.control, i)))


@inlined
def _set_slack(lanes: Mask, state: State, island: int, slack: Pack) -> None:
    store(state.slack, island, where(lanes, slack, load(state.slack, island)))
    store(state.q_control, len(state.vm), 0.0)  # a case that diverged may have left NaN there
    store(state.loading, 0, where(lanes, 0.0, load(state.loading, 0)))


@inlined
def store_solutions(inputs: Inputs, work: Workspace, cases: Integers, out: Solved) -> None:
    """Write out each lane that has a case in `cases`."""
    layout, (schedule, state, linear) = inputs.layout, work
    rows, absorbed, some = load(cases, 0), load(linear.absorbed, 0), False
    for case in cases:
        some |= case != IDLE
    if not some:
        return
    for island in range(len(state.slack)):
        slack, sent = _slack(layout, work, island)
        absorbed = absorbed + sent
        scatter(out.slack, rows, island, slack)
        for k in range(2 * island, 2 * island + 2):
            scatter(out.pickup, rows, k, load(linear.pickup, k))
        store_pair(linear.turn, island, _to_reference_angle(layout, work, island))
    for m in range(len(linear.member_q)):
        scatter(out.q_member, rows, m, load(linear.member_q, m))
    for bus in range(len(layout.position)):
        i = layout.position[bus]
        voltage = times(load_pair(state.voltage, i), load_pair(linear.turn, layout.island[i]))
        control, q = pack(NONE), pack(0.0)
        if schedule.row[i] == i:
            dead = load(schedule.dead, i) > 0
            voltage = either(dead, Pair(pack(np.nan), pack(np.nan)), voltage)
            control = where(dead, NONE, load(state.control, i))
            q = where(dead, 0.0, load(state.q_control, i))
        scatter(out.voltage, rows, 2 * bus, voltage.x)
        scatter(out.voltage, rows, 2 * bus + 1, voltage.y)
        scatter(out.control, rows, bus, control)
        scatter(out.q_control, rows, bus, q)
    scatter(out.absorbed, rows, 0, absorbed)
    for lane in range(LANES):
        cases[lane] = IDLE


@inlined
def _slack(layout: Layout, work: Workspace, island: int) -> tuple[Pack, Pack]:
    """An island's slack, and what the reference buses that take it send into the network."""
    schedule, state, linear = work
    slack, sent = load(state.slack, island), pack(0.0)
    for i in layout.references:
        if layout.island[i] == island:
            takes = load(schedule.pinned, i) > load(schedule.dead, i)
            power, scheduled = load(linear.power, 2 * i), load(schedule.injection, 2 * i)
            slack = where(takes, slack + power - scheduled - extra_p(layout, work, i), slack)
            sent = where(takes, sent + power, sent)
    return slack, sent


@inlined
def _to_reference_angle(layout: Layout, work: Workspace, island: int) -> Pair:
    """What turns an island so that its reference bus has the angle that the grid gives it."""
    i, angle = layout.island_reference[island], layout.reference_angle[island]
    voltage, vm = load_pair(work.state.voltage, i), load(work.state.vm, i)
    turn = times(Pair(pack(angle.real), pack(angle.imag)), Pair(voltage.x / vm, -voltage.y / vm))
    return either(load(work.schedule.dead, i) > 0, Pair(pack(1.0), pack(0.0)), turn)


@inlined
def extra_p(layout: Layout, work: Workspace, i: int) -> Pack:
    """How much less bus i's load draws than at 1 p.u."""
    return load(work.linear.extra, 2 * i) if layout.controls.varies[i] else pack(0.0)
