"""The smallest singular value of the Jacobian, by power iteration on its inverse."""

import numpy as np

from gridlab.compiled import inlined, kernel
from gridlab.lanes import LANES, LaneArray, Pack, load, pack, sqrt, store, where
from gridlab.pairs import Pair, load_pair, store_pair
from gridlab.quantities import Floats, Integers
from gridlab.steady.kernels.cases import assign, load_schedules, load_solutions
from gridlab.steady.kernels.data import (
    HOLDING,
    Inputs,
    Layout,
    Pattern,
    Solved,
    Workspace,
)
from gridlab.steady.kernels.equations import evaluate
from gridlab.steady.kernels.factors import factorise, solve_lower, solve_transposed, solve_upper

# If the two smallest values are close, convergence is slow, but either is then a good answer.
# After n iterations the relative error is about 1 / (10 n) at worst, whatever the gap.
TOLERANCE = 1e-11
MOST_ITERATIONS = 20_000


@kernel
def smallest_singular_values(
    inputs: Inputs,
    solved: Solved,
    reactive_only: bool,
    seed: Floats,
    rows: Integers,
    work: Workspace,
    values: Floats,
    participation: Floats,
) -> None:
    """For every case, σmin of J, or of the reduced Q-V Jacobian, whose inverse is a block of J⁻¹.

    J⁻¹ is in turn a block of the inverse of the matrix that Newton's method factorises, so all
    that differs is which entries `_restrict` keeps. Cases go through in groups of `LANES`.
    """
    pattern, layout = inputs.pattern, inputs.layout
    left, right, estimate = work.linear.step, work.linear.tangent, work.linear.mismatch
    for first in range(0, len(values), LANES):
        filled = min(LANES, len(values) - first)
        for lane in range(LANES):
            rows[lane] = first + min(lane, filled - 1)
            assign(inputs, rows[lane], work.schedule, lane)
        load_schedules(inputs, load(work.schedule.point, 0), work.schedule)
        load_solutions(layout, solved, load(rows, 0), pack(0.0) == 0, work)
        for lane in range(LANES):
            _pin_angles(pattern, layout, work, lane)
        evaluate(pattern, layout, work, False, True)
        factorise(pattern, layout, work, False, False)
        for i in range(len(layout.position)):
            store_pair(left, i, Pair(pack(seed[i, 0]), pack(seed[i, 1])))
        _restrict(work, reactive_only, False, left, left)

        unfinished, previous = (1 << filled) - 1, pack(0.0)
        for iteration in range(1, MOST_ITERATIONS + 1):
            solve_lower(pattern, work.linear.blocks, left)
            solve_upper(pattern, work.linear.blocks, work.linear.border, False, left)
            _restrict(work, reactive_only, True, left, right)
            for i in range(len(layout.position)):
                value = load_pair(right, i)
                store_pair(left, i, Pair(value.x, value.y * load(work.state.vm, i)))
            solve_transposed(pattern, work.linear.blocks, left)
            sigma = 1.0 / _restrict(work, reactive_only, False, left, left)
            tolerance = TOLERANCE if iteration < MOST_ITERATIONS else np.inf
            store(estimate, 0, where(abs(sigma - previous) > tolerance * sigma, 0.0, sigma))
            previous = sigma
            for lane in range(filled):
                if unfinished >> lane & 1 and estimate[lane] != 0:
                    unfinished ^= 1 << lane
                    values[first + lane] = estimate[lane]
                    for bus in range(participation.shape[1]):
                        i = layout.position[bus]
                        participation[first + lane, bus] = left[i, 1, lane] * right[i, 1, lane]
            if not unfinished:
                break


@inlined
def _pin_angles(pattern: Pattern, layout: Layout, work: Workspace, lane: int) -> None:
    """J leaves out each island's reference angle, or its anchor's if that bus is cut off."""
    if not layout.shared_slack:
        return
    for island in range(len(pattern.island_start) - 1):
        first, stop = pattern.island_start[island], pattern.island_start[island + 1]
        chosen = np.int64(stop) - 1
        for i in layout.references[::-1]:
            if first <= i < stop and not work.schedule.dead[i, lane]:
                chosen = np.int64(i)
        work.schedule.pinned[chosen, lane] = 1.0


@inlined
def _restrict(
    work: Workspace, reactive_only: bool, voltages: bool, vector: LaneArray, out: LaneArray
) -> Pack:
    """Keep the entries that belong to J, scaled to unit length. Returns the length they had.

    Voltages that are held are left out. Their Q equations need not be, as Mvar that are put in
    where the control makes them change no voltage.
    """
    squares = pack(0.0)
    for i in range(len(work.state.vm)):
        value = load_pair(vector, i)
        x = where(load(work.schedule.pinned, i) > 0, 0.0, pack(0.0) if reactive_only else value.x)
        y = pack(value.y)
        if voltages:  # from ln V
            y = where(load(work.state.control, i) == HOLDING, 0.0, y * load(work.state.vm, i))
        store_pair(out, i, Pair(x, y))
        squares = squares + x * x + y * y
    length = sqrt(squares)
    scale = where(length > 0, 1.0 / length, np.nan)
    for i in range(len(work.state.vm)):
        value = load_pair(out, i)
        store_pair(out, i, Pair(value.x * scale, value.y * scale))
    return length
