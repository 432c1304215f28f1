"""The power flow equations: their mismatch, their Jacobian, and a move of their unknowns.

Every bus has two equations, P and Q, and two unknowns, θ and ln V. Where V is held, −Q takes its
place as the unknown, and where θ is pinned, −P does. A limit switch therefore changes one column
of the Jacobian and never its pattern, and the determinant is positive on the upper part of the
PV curve whichever buses are at their limits.
"""

from typing import NamedTuple

from gridlab.compiled import inlined
from gridlab.lanes import Pack, fused, larger, load, pack, rounded, store, where
from gridlab.pairs import (
    Pair,
    either,
    load_pair,
    plus_product,
    rounded_pair,
    store_pair,
    times,
    times_conjugate,
)
from gridlab.steady.kernels.algebra import Block, store_block
from gridlab.steady.kernels.controls import follow_voltages, move_limits
from gridlab.steady.kernels.data import (
    AT_LOWER,
    AT_UPPER,
    HOLDING,
    Controls,
    Layout,
    Pattern,
    Workspace,
)
from gridlab.steady.kernels.pickup import share_slack


class Excess(NamedTuple):
    """How far buses are past the points at which they switch, per unit."""

    upper: Pack  # Q above its upper limit
    lower: Pack
    setpoint: Pack  # V past its set-point, at a bus that is at a limit


@inlined
def evaluate(
    pattern: Pattern, layout: Layout, work: Workspace, grows: bool, for_factors: bool
) -> None:
    """Find each bus's mismatch. A plain bus's power is kept only `for_factors`."""
    schedule, state, linear = work
    controls = layout.controls
    follow_voltages(controls, work)
    share_slack(layout, work)
    loading, squares, absorbed = load(state.loading, 0), pack(0.0), pack(0.0)
    for island in range(len(state.slack)):
        slack = load(state.slack, island)
        for i in range(pattern.island_start[island], pattern.island_start[island + 1]):
            row, altered = schedule.row[i], schedule.altered[i]
            voltage, shunt = load_pair(state.voltage, i), load(schedule.shunt, row)
            current = Pair(-shunt * voltage.y, shunt * voltage.x)
            for entry in range(pattern.entry_start[i], pattern.entry_start[i + 1]):
                v = load_pair(state.voltage, pattern.entry_column[entry])
                current = plus_product(current, _admittance(layout, work, altered, entry), v)
            power, injection = times_conjugate(voltage, current), load_pair(schedule.injection, i)
            if grows:
                growth = load_pair(schedule.growth, i)
                injection = Pair(injection.x + loading * growth.x, injection.y + loading * growth.y)
            p = injection.x + slack * load(schedule.share, row) - power.x
            q = injection.y + load(state.q_control, row) - power.y
            if controls.varies[i]:
                extra = load_pair(linear.extra, i)
                p, q = p + extra.x, q + extra.y
            pinned = load(schedule.pinned, row) > 0
            p, absorbed = where(pinned, 0.0, p), where(pinned, absorbed, absorbed + power.x)
            store_pair(linear.power, i if for_factors else int(row), power)
            store_pair(linear.step, i, Pair(p, q))
            squares = squares + fused(p, p, q * q)
    store(linear.mismatch, 0, squares)
    store(linear.absorbed, 0, absorbed)


@inlined
def _admittance(layout: Layout, work: Workspace, altered: bool, entry: int) -> Pair:
    if altered:
        return load_pair(work.schedule.admittance, entry)
    return Pair(pack(layout.admittance[entry].real), pack(layout.admittance[entry].imag))


@inlined
def begin_assembly(controls: Controls, work: Workspace) -> None:
    """Note each bus's voltage, and which of its columns are those of θ and of V."""
    schedule, state, linear = work
    for i in range(len(state.vm)):
        row = schedule.row[i]
        free_magnitude = where(load(state.control, row) == HOLDING, controls.droop[i], 1.0)
        store_pair(linear.is_free, i, Pair(1.0 - load(schedule.pinned, row), free_magnitude))
        store_pair(linear.voltage, i, load_pair(state.voltage, i))


@inlined
def assemble_row(pattern: Pattern, layout: Layout, work: Workspace, i: int) -> None:
    """Write row i of the Jacobian. With a + jb = V_i (Y_ij V_j)*, block (i, j) is

        ∂(P, Q)_i / ∂θ_j = (b, −a),    ∂(P, Q)_i / ∂ln V_j = (a, b),

    and the diagonal block has (−Q_i, P_i) and (P_i, Q_i) added.
    """
    schedule, linear, blocks = work.schedule, work.linear, work.linear.blocks
    zero, one = pack(0.0), pack(1.0)
    controls, own, altered = layout.controls, pattern.entry_start[i], layout.alterable

    y, vm = _admittance(layout, work, altered, own), load(work.state.vm, i)
    power = load_pair(linear.power, i)
    a, b = vm * vm * y.x, -vm * vm * (y.y + load(schedule.shunt, schedule.row[i]))
    free = load_pair(linear.is_free, i)
    angle = either(free.x > 0, Pair(b - power.y, power.x - a), Pair(one, zero))
    magnitude = Pair(power.x + a, power.y + b)
    if controls.varies[i]:
        magnitude = _with_controls(controls, work, i, magnitude)
    else:
        held = where(free.y < 1, one, zero)
        magnitude = Pair(free.y * magnitude.x, free.y * magnitude.y + held)
    store_block(blocks, pattern.diagonal[i], Block(angle, magnitude))

    voltage = load_pair(linear.voltage, i)
    for entry in range(own + 1, pattern.entry_start[i + 1]):
        j = pattern.entry_column[entry]
        admittance = rounded_pair(_admittance(layout, work, altered, entry), blocks)
        s = times_conjugate(voltage, times(admittance, load_pair(linear.voltage, j)))
        free = load_pair(linear.is_free, j)
        block = Block(Pair(free.x * s.y, -free.x * s.x), Pair(free.y * s.x, free.y * s.y))
        store_block(blocks, pattern.entry_slot[entry], block)
    nothing = Pair(rounded(0.0, blocks), rounded(0.0, blocks))
    for k in range(pattern.fill_start[i], pattern.fill_start[i + 1]):
        store_block(blocks, pattern.fill_slot[k], Block(nothing, nothing))
    if controls.varies[i]:
        for m in controls.on_bus[controls.on_bus_start[i] : controls.on_bus_start[i + 1]]:
            q_by_total = 4 * controls.member_slot[m] + 3
            store(blocks, q_by_total, load(blocks, q_by_total) + load(linear.member_share, m))


@inlined
def _with_controls(controls: Controls, work: Workspace, i: int, by_magnitude: Pair) -> Pair:
    """The second column of bus i's diagonal block. A group's total enters at its members."""
    free, slope = load_pair(work.linear.is_free, i).y, load_pair(work.linear.extra_by_voltage, i)
    own = where(load(work.state.control, i) == HOLDING, 1.0, 0.0)
    if controls.group[i] >= 0:
        own = load(work.schedule.dead, i)
    return Pair(free * (by_magnitude.x - slope.x), free * (by_magnitude.y - slope.y) + own)


@inlined
def voltage_part(work: Workspace, has_slack: bool, i: int, change: Pair) -> Pair:
    """The (Δθ, Δln V) in a change of bus i's unknowns, leaving out any that are powers."""
    row = work.schedule.row[i]
    angle = where(
        load(work.schedule.pinned, row) > 0, 0.0, pack(0.0) if has_slack else pack(change.x)
    )
    return Pair(angle, where(load(work.state.control, row) == HOLDING, 0.0, pack(change.y)))


@inlined
def largest_step(layout: Layout, work: Workspace) -> Pair:
    """The largest |Δθ| and the largest |Δln V| of the Newton step."""
    angle, magnitude = pack(0.0), pack(0.0)
    for i in range(len(work.state.vm)):
        change = voltage_part(work, layout.has_slack[i], i, load_pair(work.linear.step, i))
        angle, magnitude = larger(angle, abs(change.x)), larger(magnitude, abs(change.y))
    return Pair(angle, magnitude)


@inlined
def advance(
    layout: Layout, work: Workspace, length: Pack, loading: Pack | None, allowed: Excess
) -> Excess:
    """Move by `length` Newton steps and by `loading` along the tangent, and switch buses.

    Returns the largest excesses, before switching.
    """
    state, linear = work.state, work.linear
    largest = Excess(pack(0.0), pack(0.0), pack(0.0))
    island, stepping = 0, length > 0
    move_limits(layout.controls, work, length, pack(0.0) if loading is None else loading)
    for i in range(len(state.vm)):
        step, row = load_pair(linear.step, i), work.schedule.row[i]
        change = Pair(where(stepping, length * step.x, 0.0), where(stepping, length * step.y, 0.0))
        if loading is not None:
            tangent = load_pair(linear.tangent, i)
            change = Pair(change.x + loading * tangent.x, change.y + loading * tangent.y)
        if layout.has_slack[i]:
            store(state.slack, island, load(state.slack, island) - change.x)
            island += 1
        move = voltage_part(work, layout.has_slack[i], i, change)
        old_vm = load(state.vm, i)
        store(state.vm, i, old_vm + old_vm * move.y)
        if row == i:  # or else it is plain
            store(state.q_control, i, load(state.q_control, i) - (change.y - move.y))
        if layout.can_switch[i]:
            largest = _switch(work, i, allowed, largest)
        turn = _turn(move.x, load(state.vm, i), old_vm)
        store_pair(state.voltage, i, times(load_pair(state.voltage, i), turn))
    if loading is not None:
        store(state.loading, 0, load(state.loading, 0) + loading)
    return largest


@inlined
def _switch(work: Workspace, i: int, allowed: Excess, largest: Excess) -> Excess:
    """Stop bus i at a limit that it has passed, or let it hold a set-point that it has passed."""
    schedule, state = work.schedule, work.state
    control, q, vm = load(state.control, i), load(state.q_control, i), load(state.vm, i)
    q_min, q_max = load(schedule.q_min, i), load(schedule.q_max, i)
    setpoint, holding = load(schedule.vm_setpoint, i), control == HOLDING
    over, under = where(holding, q - q_max, 0.0), where(holding, q_min - q, 0.0)
    past = where(control == AT_UPPER, vm - setpoint, where(control == AT_LOWER, setpoint - vm, 0.0))
    to_upper, to_lower, back = over > allowed.upper, under > allowed.lower, past > allowed.setpoint
    control = where(to_upper, AT_UPPER, where(to_lower, AT_LOWER, where(back, HOLDING, control)))
    store(state.control, i, control)
    store(state.q_control, i, where(to_upper, q_max, where(to_lower, q_min, q)))
    store(state.vm, i, where(back, setpoint, vm))
    return Excess(
        larger(largest.upper, over), larger(largest.lower, under), larger(largest.setpoint, past)
    )


@inlined
def hold(work: Workspace, i: int, lane: int) -> None:
    """Put bus i of one lane back in control, at its set-point."""
    state, setpoint = work.state, work.schedule.vm_setpoint[i, lane]
    for part in range(2):
        state.voltage[i, part, lane] *= setpoint / state.vm[i, lane]
    state.control[i, lane], state.vm[i, lane] = HOLDING, setpoint


@inlined
def largest_excess(excess: Excess) -> Pack:
    return larger(larger(excess.upper, excess.lower), excess.setpoint)


@inlined
def _turn(angle: Pack, vm: Pack, old_vm: Pack) -> Pair:
    """(vm / old_vm) exp(j angle), through a series for t = tan(angle / 2).

    The modulus is exact whatever t is, and Newton's method corrects what is left of the angle.
    """
    square = angle * angle
    t = angle * (1 / 2 + square * (1 / 24 + square * (1 / 240)))
    scale = vm / (old_vm * (1.0 + t * t))
    return Pair((1.0 - t * t) * scale, (t + t) * scale)
