"""The outages of an hour, all solved with the factors of its intact Jacobian.

The mismatch is the true one, so a case that converges is as exact as with Newton's method. Only
the steps are approximate. They come from the intact Jacobian, compensated for what changes it
most: three terms for each branch that is opened, and one for each bus that starts or stops holding
its voltage. For the latter to be a term of rank one, every held voltage droops a little in these
factors. A case that does not converge is left to the full solver.

Such steps lead away from a solution whose determinant has another sign than theirs, and so they
cannot find a low-voltage one.
"""

from typing import NamedTuple

import numpy as np

from gridlab.compiled import inlined, kernel
from gridlab.lanes import (
    LANES,
    LaneArray,
    Mask,
    Rows,
    any_lane,
    gather,
    lane_array,
    load,
    pack,
    store,
    where,
)
from gridlab.quantities import Flags, Floats, Indices, Integers
from gridlab.steady.kernels.cases import assign, load_schedules, load_solutions, store_solutions
from gridlab.steady.kernels.compensation import (
    MOST_TERMS,
    Compensation,
    add_terms,
    clear,
    invert,
    new_compensation,
    put,
    solve,
)
from gridlab.steady.kernels.data import AT_LOWER, HOLDING, IDLE, Inputs, Layout, Solved, Workspace
from gridlab.steady.kernels.equations import evaluate
from gridlab.steady.kernels.factors import factorise
from gridlab.steady.kernels.newton import Queue, judge, take_cases, take_step

DROOP = 3e-3  # of the voltage that a bus's own branches would drop with the same Mvar
MOST_SWITCHES_AT_ONCE = 24
SLOW = 0.7  # the mismatch must shrink by this factor, once the buses have stopped switching


class Intact(NamedTuple):
    """The hours with no outage, and the one that is factorised."""

    inputs: Inputs  # a case for each hour, and every held voltage drooping
    solved: Solved
    hour: Integers  # one entry
    voltage: Floats  # by bus: the real and imaginary part
    is_free: Floats  # by bus: the factors on its two columns
    member_share: Floats
    holders: Indices  # the buses that something may hold
    terms: Compensation
    held: LaneArray  # by holder: 1 where the compensated Jacobian has it held
    term_bus: Integers  # by lane and term: the bus that it switches, or −1
    effort: Integers  # by outage: the steps that it last took, so that like can go with like
    unsolved: LaneArray  # room for the mismatch of dead buses


def new_intact(inputs: Inputs, solved: Solved, precision: type) -> Intact:
    pattern, layout = inputs.pattern, inputs.layout
    buses, controls = len(layout.position), layout.controls
    holders = np.union1d(layout.unit_regulated_bus[layout.unit_regulates], controls.group_bus)
    droop = np.zeros(buses)
    droop[holders] = DROOP / np.abs(layout.admittance[pattern.entry_start[holders]]).clip(1.0)
    return Intact(
        inputs=inputs._replace(layout=layout._replace(controls=controls._replace(droop=droop))),
        solved=solved,
        hour=np.full(1, -1),
        voltage=np.zeros((buses, 2)),
        is_free=np.zeros((buses, 2)),
        member_share=np.zeros(len(controls.member_bus)),
        holders=holders,
        terms=new_compensation(pattern, precision),
        held=lane_array(len(holders)),
        term_bus=np.zeros((LANES, MOST_TERMS), dtype=np.int64),
        effort=np.zeros(len(inputs.changes.entry_start), dtype=np.int64),
        unsolved=lane_array(buses),
    )


@kernel
def solve_near(
    inputs: Inputs, intact: Intact, kept_low: Flags, queue: Queue, work: Workspace, out: Solved
) -> None:
    """Solve the waiting cases, up to `LANES` of one hour at a time.

    If `kept_low` has rows, a case's start row marks the buses that stay at their lower limits.
    """
    pattern, layout, _, cases = inputs
    taken = 0
    while taken < len(queue.waiting):
        hour, stop = cases.point[queue.waiting[taken]], taken + 1
        while stop < min(taken + LANES, len(queue.waiting)):
            if cases.point[queue.waiting[stop]] != hour:
                break
            stop += 1
        starting = hour != intact.hour[0]
        if starting:
            for lane in range(LANES):
                assign(intact.inputs, hour, work.schedule, lane)
        else:
            taken = take_cases(inputs, queue, taken, stop, work)
        load_schedules(inputs, hour, work.schedule)
        load_solutions(layout, intact.solved, hour, pack(0.0) == 0, work)
        if len(kept_low) and not starting:
            _keep_low(layout, intact, kept_low, load(queue.start_row, 0), work)
        first = True
        while True:
            evaluate(pattern, layout, work, False, starting)
            if starting:
                _factorise(intact, hour, work)
            if not _judge(inputs, intact, queue, work):
                break
            if first:
                _open_branches(inputs, intact, queue)
            _switch_buses(inputs, intact, queue, first, work)
            _find_step(inputs, intact, queue, work)
            take_step(layout, queue, False, work)
            first = False
        store_solutions(inputs, work, queue.solved, out)


@inlined
def _keep_low(layout: Layout, intact: Intact, low: Flags, rows: Rows, work: Workspace) -> None:
    """No voltage falls to a set-point of zero."""
    schedule, state, _ = work
    for i in intact.holders:
        stays = gather(low, rows, layout.order[i]) > 0
        store(schedule.vm_setpoint, i, where(stays, 0.0, load(schedule.vm_setpoint, i)))
        store(state.control, i, where(stays, AT_LOWER, load(state.control, i)))
        store(state.q_control, i, where(stays, load(schedule.q_min, i), load(state.q_control, i)))


@inlined
def _factorise(intact: Intact, hour: int, work: Workspace) -> None:
    """Keep the first lane's factors, and what its terms are made from."""
    pattern, layout, _, _ = intact.inputs
    linear, terms = work.linear, intact.terms
    factorise(pattern, layout, work, layout.shared_slack, False)
    for slot in range(len(pattern.column)):
        for k in range(4):
            terms.blocks.values[4 * slot + k] = linear.blocks[slot, k >> 1, k & 1, 0]
    for i in range(len(layout.position)):
        for side in range(2):
            terms.border.values[2 * i + side] = linear.border[i, side, 0]
            intact.voltage[i, side] = work.state.voltage[i, side, 0]
            intact.is_free[i, side] = linear.is_free[i, side, 0]
        intact.is_free[i, 0] *= not layout.has_slack[i]
    for m in range(len(intact.member_share)):
        intact.member_share[m] = linear.member_share[m, 0]
    store(linear.negative_pivots, 0, 0.0)  # the intact hour was judged when it was solved
    store(linear.least_pivot, 0, 1.0)
    intact.hour[0] = hour


@inlined
def _judge(inputs: Inputs, intact: Intact, queue: Queue, work: Workspace) -> bool:
    """End the cases that have converged, or are slow to. Returns whether any are left."""
    left = False
    for lane in range(LANES):
        if queue.case[lane] != IDLE:
            intact.effort[work.schedule.outage[lane]] = queue.iterations[lane]
            judge(inputs, queue, work, lane)
        slow = work.linear.mismatch[lane] > SLOW**2 * queue.last_mismatch[lane]
        if slow and queue.since_switch[lane] > 2:
            queue.case[lane] = IDLE
        queue.reuse[lane] = 0.0
        left |= queue.case[lane] != IDLE
    return left


@inlined
def _open_branches(inputs: Inputs, intact: Intact, queue: Queue) -> None:
    """Take each lane's open branches out of its Jacobian.

    A branch to buses that are cut off stays in. They then follow the rest, and draw no more.
    """
    pattern, layout, changes, cases = inputs
    terms = intact.terms
    clear(terms)
    for k, i in enumerate(intact.holders):
        store(intact.held, k, 1.0 if intact.is_free[i, 1] < 1 else 0.0)
    for term in range(MOST_TERMS):
        adding = False
        for lane in range(LANES):
            if queue.case[lane] != IDLE:
                outage = cases.outage[queue.case[lane]]
                if term < 3 * (changes.live_start[outage + 1] - changes.live_start[outage]):
                    _put_branch(
                        inputs,
                        intact,
                        changes.live[changes.live_start[outage] + term // 3],
                        term % 3,
                        lane,
                    )
                    adding = True
        if not adding:
            break
        add_terms(pattern, layout, terms)


@inlined
def _put_branch(inputs: Inputs, intact: Intact, k: int, unknown: int, lane: int) -> None:
    """The term for the angle across opened branch k (0), or for the voltage at an end (1, 2).

    The derivatives are those of `assemble_row`, for this branch alone.
    """
    pattern, _, changes, _ = inputs
    terms, y, control = intact.terms, changes.admittance[4 * k :], changes.tap[k]
    step = inputs.layout.controls.step_change
    row = intact.inputs.cases.step[intact.hour[0], control] if control >= 0 else -1
    for end in range(2):
        i = pattern.entry_column[changes.entry[4 * k + 3 * end]]
        j = pattern.entry_column[changes.entry[4 * k + 3 * (1 - end)]]
        y_own, y_across = y[3 * end], y[1 + end]
        if row >= 0:
            y_own, y_across = y_own + step[row, 3 * end], y_across + step[row, 1 + end]
        here = complex(intact.voltage[i, 0], intact.voltage[i, 1])
        there = complex(intact.voltage[j, 0], intact.voltage[j, 1])
        own, across = here * np.conj(y_own * here), here * np.conj(y_across * there)
        if unknown == 0:
            side = 1.0 - 2 * end
            put(
                pattern, terms, i, lane, 1j * side * across, complex(side * intact.is_free[i, 0], 0)
            )
        elif unknown == 1 + end:
            put(pattern, terms, i, lane, 2 * own + across, complex(0, intact.is_free[i, 1]))
        else:
            put(pattern, terms, i, lane, across, 0j)
    terms.softness[lane, terms.used[lane]] = -1.0
    intact.term_bus[lane, terms.used[lane]] = -1


@inlined
def _switch_buses(
    inputs: Inputs, intact: Intact, queue: Queue, first: bool, work: Workspace
) -> None:
    """Bring the terms into line with the buses that each lane holds."""
    terms, schedule = intact.terms, work.schedule
    if first:
        store(queue.switched, 0, 1.0)
    adding = any_lane(load(queue.switched, 0) > 0)
    if adding:
        _give_up_on_many(intact, queue, work)
    while adding:
        adding = False
        for k, i in enumerate(intact.holders):
            if any_lane(_differs(intact, work, k) & (load(queue.moving, 0) > 0)):
                for lane in range(LANES):
                    wanted = work.state.control[i, lane] == HOLDING and not schedule.dead[i, lane]
                    may_add = queue.case[lane] != IDLE and not terms.adding[lane]
                    if wanted != intact.held[k, lane] and may_add:
                        intact.held[k, lane] = wanted
                        _put_switch(inputs, intact, queue, i, lane, work)
                        adding |= terms.adding[lane]
        if adding:
            add_terms(inputs.pattern, inputs.layout, terms)
    for lane in range(LANES):
        if queue.case[lane] != IDLE and queue.switched[lane] and not invert(terms, lane):
            queue.case[lane] = IDLE


@inlined
def _differs(intact: Intact, work: Workspace, k: int) -> Mask:
    i = intact.holders[k]
    held = where(load(work.state.control, i) == HOLDING, 1.0 - load(work.schedule.dead, i), 0.0)
    return ~(held == load(intact.held, k))


@inlined
def _give_up_on_many(intact: Intact, queue: Queue, work: Workspace) -> None:
    """New factors cost less than very many terms. Marks as moving the lanes that go on."""
    switches = pack(0.0)
    for k in range(len(intact.holders)):
        switches = switches + where(_differs(intact, work, k), 1.0, 0.0)
    store(queue.moving, 0, switches)
    for lane in range(LANES):
        if queue.moving[lane] > MOST_SWITCHES_AT_ONCE:
            queue.case[lane] = IDLE
        queue.moving[lane] = queue.case[lane] != IDLE


@inlined
def _put_switch(
    inputs: Inputs, intact: Intact, queue: Queue, i: int, lane: int, work: Workspace
) -> None:
    """The term that takes a bus's Mvar out of the unknowns, or puts them in; or else drop it."""
    pattern, controls, terms = inputs.pattern, inputs.layout.controls, intact.terms
    was_held = intact.is_free[i, 1] < 1
    softness = -1.0 if was_held else intact.inputs.layout.controls.droop[i]
    for term in range(terms.used[lane]):
        if intact.term_bus[lane, term] == i:
            terms.softness[lane, term] = (
                softness if np.isnan(terms.softness[lane, term]) else np.nan
            )
            return
    if terms.used[lane] == MOST_TERMS:
        queue.case[lane] = IDLE
        return
    group = controls.group[i]
    put(pattern, terms, i, lane, 1j if group < 0 else 0j, 1j)
    if group >= 0:
        for m in range(controls.group_start[group], controls.group_start[group + 1]):
            share = intact.member_share[m] if was_held else work.linear.member_share[m, lane]
            put(pattern, terms, controls.member_bus[m], lane, 1j * share, 0j)
    terms.softness[lane, terms.used[lane]] = softness
    intact.term_bus[lane, terms.used[lane]] = i


@inlined
def _find_step(inputs: Inputs, intact: Intact, queue: Queue, work: Workspace) -> None:
    """Turn the mismatch into the step, in the unknowns that each lane has now."""
    pattern, layout, changes, _ = inputs
    terms, step, droop = intact.terms, work.linear.step, intact.inputs.layout.controls.droop
    for lane in range(LANES):
        outage = work.schedule.outage[lane]
        for i in changes.dead_bus[changes.dead_start[outage] : changes.dead_start[outage + 1]]:
            intact.unsolved[i, lane], step[i, 1, lane] = step[i, 1, lane], 0.0
    solve(pattern, layout, terms, step)
    for lane in range(LANES):
        for term in range(terms.used[lane]):
            i, softness = intact.term_bus[lane, term], terms.softness[lane, term]
            if i >= 0 and not np.isnan(softness):
                step[i, 1, lane] = terms.weights[term, lane] * (-droop[i] if softness < 0 else 1.0)
        outage = work.schedule.outage[lane]
        for i in changes.dead_bus[changes.dead_start[outage] : changes.dead_start[outage + 1]]:
            step[i, 0, lane], step[i, 1, lane] = 0.0, intact.unsolved[i, lane]
