"""Block LU of the Jacobian in a fixed order, and solves with the factors.

A = L U is stored in place. L has a unit diagonal, and the diagonal slots hold U's inverses.
"""

from typing import Any, TypeAlias

import numpy as np

from gridlab.compiled import inlined
from gridlab.lanes import LaneArray, Twin, halves, load, load_twin, rounded, store, twin, where
from gridlab.pairs import Pair, either, load_pair, store_pair
from gridlab.steady.kernels.algebra import (
    Block,
    apply,
    as_twin,
    determinant,
    inverse,
    less_product,
    load_block,
    product,
    store_block,
    transposed,
)
from gridlab.steady.kernels.data import Layout, Pattern, Workspace
from gridlab.steady.kernels.equations import assemble_row, begin_assembly

Factors: TypeAlias = Any  # a lane array, or one that is `Shared`


@inlined
def factorise(
    pattern: Pattern, layout: Layout, work: Workspace, shared_slack: bool, with_tangent: bool
) -> None:
    """Assemble and factorise, and carry the right-hand sides through L.

    All of that is done to one row before the next, while the row is in the fastest cache. With a
    shared slack, its column is carried along too, and replaces each anchor's angle.
    """
    schedule, linear, blocks = work.schedule, work.linear, work.linear.blocks
    zero = rounded(0.0, blocks)
    negative, least = zero, zero + 1.0
    update = np.uint64(0)
    begin_assembly(layout.controls, work)
    for i in range(len(pattern.diagonal)):
        assemble_row(pattern, layout, work, i)
        step, tangent = load_twin(linear.step, i), as_twin(load_pair(schedule.growth, i), blocks)
        if with_tangent and layout.controls.varies[i]:
            tangent = tangent + as_twin(load_pair(linear.extra_by_loading, i), blocks)
        border = twin(rounded(load(schedule.next_share, schedule.row[i]), blocks), zero)
        for slot in range(pattern.row_start[i], pattern.diagonal[i]):
            k = pattern.column[slot]
            pivot = load_block(blocks, pattern.diagonal[k])
            lower = product(blocks, slot, pivot.angle), product(blocks, slot, pivot.magnitude)
            store(blocks, 2 * slot, lower[0])
            store(blocks, 2 * slot + 1, lower[1])
            for source in range(pattern.diagonal[k] + 1, pattern.row_start[k + 1]):
                for column in range(2):
                    target = 2 * pattern.target[update] + column
                    upper = load_pair(blocks, 2 * source + column)
                    store(blocks, target, _less(load_twin(blocks, target), lower, upper))
                update += np.uint64(1)
            step = _less(step, lower, load_pair(linear.step, k))
            if shared_slack:
                border = _less(border, lower, load_pair(linear.border, k))
            if with_tangent:
                tangent = _less(tangent, lower, load_pair(linear.tangent, k))
        store(linear.step, i, step)
        if shared_slack:
            store(linear.border, i, border)
        if with_tangent:
            store(linear.tangent, i, tangent)

        pivot = load_block(blocks, pattern.diagonal[i])
        if shared_slack and layout.has_slack[i]:  # unless its whole island is dead
            first = either(load(schedule.dead, i) > 0, pivot.angle, load_pair(linear.border, i))
            pivot = Block(first, pivot.magnitude)
        size = determinant(pivot)
        negative = where(size < 0, negative + 1.0, negative)
        least = where(abs(size) < least, abs(size), least)
        store_block(blocks, pattern.diagonal[i], inverse(pivot))
    store(linear.negative_pivots, 0, negative)
    store(linear.least_pivot, 0, least)


@inlined
def _less(u: Twin, columns: tuple[Twin, Twin], v: Pair) -> Twin:
    """u − A v."""
    return u - columns[0] * v.x - columns[1] * v.y


@inlined
def solve_lower(pattern: Pattern, blocks: Factors, vector: LaneArray) -> None:
    """Replace `vector` with L⁻¹ `vector`."""
    for i in range(len(pattern.diagonal)):
        value = load_twin(vector, i)
        for slot in range(pattern.row_start[i], pattern.diagonal[i]):
            value = value - product(blocks, slot, load_pair(vector, pattern.column[slot]))
        store(vector, i, value)


@inlined
def solve_upper(
    pattern: Pattern, blocks: Factors, border: Factors, shared_slack: bool, vector: LaneArray
) -> None:
    """Replace `vector` with U⁻¹ `vector`."""
    for island in range(len(pattern.island_start) - 1):
        first, anchor = pattern.island_start[island], pattern.island_start[island + 1] - 1
        last = product(blocks, pattern.diagonal[anchor], load_pair(vector, anchor))
        # The other rows see the anchor's angle as zero, and the slack through the border.
        slack, magnitude = halves(last)
        store(vector, anchor, twin(rounded(0.0, vector), magnitude) if shared_slack else last)
        for i in range(anchor - 1, first - 1, -1):
            value = load_twin(vector, i)
            if shared_slack:
                value = value - load_twin(border, i) * slack
            for slot in range(pattern.diagonal[i] + 1, pattern.row_start[i + 1]):
                value = value - product(blocks, slot, load_pair(vector, pattern.column[slot]))
            p, q = halves(value)
            store(vector, i, product(blocks, pattern.diagonal[i], Pair(p, q)))
        store(vector, anchor, last)


@inlined
def solve_transposed(pattern: Pattern, blocks: LaneArray, vector: LaneArray) -> None:
    """Replace `vector` with A⁻ᵀ `vector`, for factors made without a shared slack."""
    buses = len(pattern.diagonal)
    for i in range(buses):
        value = apply(transposed(load_block(blocks, pattern.diagonal[i])), load_pair(vector, i))
        store_pair(vector, i, value)
        spread(pattern, blocks, pattern.diagonal[i] + 1, pattern.row_start[i + 1], value, vector)
    for i in range(buses - 1, -1, -1):
        value = load_pair(vector, i)
        spread(pattern, blocks, pattern.row_start[i], pattern.diagonal[i], value, vector)


@inlined
def spread(
    pattern: Pattern, blocks: Factors, first: int, stop: int, value: Pair, vector: LaneArray
) -> None:
    for slot in range(first, stop):
        j = pattern.column[slot]
        block = transposed(load_block(blocks, slot))
        store_pair(vector, j, less_product(load_pair(vector, j), block, value))
