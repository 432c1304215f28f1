"""The order in which buses are eliminated, and the pattern of the factors that follows from it."""

import heapq
from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import NDArray

from gridlab.quantities import Integers
from gridlab.steady.kernels.data import Pattern

STRETCH = 1024  # buses


def elimination_order(
    buses: int, ends: Integers, last: Collection[int], before: Integers
) -> list[list[int]]:
    """Each island's buses, by greedy minimum fill.

    Those in `last` are left to the end, and each pair in `before` keeps its order if it can.
    """
    graph: list[set[int]] = [set() for _ in range(buses)]
    for one, other in ends.tolist():
        graph[one].add(other)
        graph[other].add(one)
    awaited: dict[int, set[int]] = {}
    for one, other in before.tolist():
        awaited.setdefault(other, set()).add(one)

    def cost(bus: int) -> tuple[bool, int, int, int]:
        around = graph[bus]
        degree = len(around)
        joined = sum([len(around & graph[other]) for other in around])
        waits = bus in awaited and not awaited[bus].isdisjoint(around)
        return bus in last or waits, degree * (degree - 1) - joined, degree, bus

    current = {bus: cost(bus) for bus in range(buses)}
    heap = sorted(current.values())
    order = []
    while heap:
        entry = heapq.heappop(heap)
        bus = entry[-1]
        if current.get(bus) != entry:
            continue
        del current[bus]
        order.append(bus)
        for other in graph[bus]:
            graph[other] |= graph[bus]
            graph[other] -= {bus, other}
        for other in graph[bus]:
            current[other] = cost(other)
            heapq.heappush(heap, current[other])
    return [_by_height(island, graph) for island in _by_subtree(order, graph)]


def _by_subtree(order: list[int], later: list[set[int]]) -> list[list[int]]:
    """The same eliminations with each subtree kept together, so that its rows stay in cache."""
    position = {bus: k for k, bus in enumerate(order)}
    children: dict[int, list[int]] = {bus: [] for bus in order}
    roots: list[int] = []
    for bus in order:
        (children[min(later[bus], key=position.__getitem__)] if later[bus] else roots).append(bus)
    islands = []
    for root in roots:
        backwards, stack = [], [root]
        while stack:
            backwards.append(stack.pop())
            stack.extend(children[backwards[-1]])
        islands.append(backwards[::-1])
    return sorted(islands, key=min)


def _by_height(order: list[int], later: list[set[int]]) -> list[int]:
    """Each stretch from the leaves up, so that a row need not wait for the one just before it."""
    height, left = dict.fromkeys(order, 0), dict.fromkeys(order, 0)
    for bus in order:
        for other in later[bus]:
            height[other], left[other] = max(height[other], height[bus] + 1), left[other] + 1
    keys = ((k // STRETCH, height[b], left[b], len(later[b]), b) for k, b in enumerate(order))
    return [key[-1] for key in sorted(keys)]


def factor_pattern(buses: int, ends: Integers) -> Pattern:
    """Factorise symbolically. `ends` has each branch's buses, numbered in order of elimination.

    A block (i, j) is known by its key, i × buses + j, so that sorted keys are the slots in order.
    """
    above: list[set[int]] = [set() for _ in range(buses)]
    for one, other in np.sort(ends, axis=1).tolist():
        above[one].add(other)
    for later in above:
        if later:
            parent = min(later)
            above[parent] |= later - {parent}
    upper = [(i, j) for i, later in enumerate(above) for j in later]
    slots, given = _keys(buses, np.array(upper, dtype=np.int64)), _keys(buses, ends)

    row, column = np.divmod(slots, buses)
    row_start, diagonal = _starts(slots, buses), np.flatnonzero(row == column)
    # Each L(i, k) updates the block (i, j) for every U(k, j).
    i, k = row[column < row], column[column < row]
    updates = row_start[k + 1] - diagonal[k] - 1
    source = np.arange(updates.sum()) + np.repeat(row_start[k + 1] - np.cumsum(updates), updates)

    given_row, given_column = np.divmod(given, buses)
    entries = given[np.lexsort((given_row != given_column, given_row))]
    fill = np.setdiff1d(slots, given, assume_unique=True)
    indices = {
        "row_start": row_start,
        "column": column,
        "diagonal": diagonal,
        "target": np.searchsorted(slots, np.repeat(i, updates) * buses + column[source]),
        "entry_start": _starts(given, buses),
        "entry_column": entries % buses,
        "entry_slot": np.searchsorted(slots, entries),
        "fill_start": _starts(fill, buses),
        "fill_slot": np.searchsorted(slots, fill),
        "island_start": np.r_[0, np.flatnonzero(diagonal + 1 == row_start[1:]) + 1],
    }
    return Pattern(**{name: values.astype(np.uint32) for name, values in indices.items()})


def entry_finder(pattern: Pattern) -> Callable[[NDArray, NDArray], Integers]:
    """A function from rows and columns of the admittance matrix to its entries."""
    buses = len(pattern.diagonal)
    keys = np.repeat(np.arange(buses), np.diff(pattern.entry_start)) * buses + pattern.entry_column
    by_key = np.argsort(keys)
    return lambda i, j: by_key[np.searchsorted(keys, i.astype(np.int64) * buses + j, sorter=by_key)]


def _keys(buses: int, pairs: Integers) -> Integers:
    """Those of the symmetric matrix that has these pairs and the diagonal, in order."""
    i, j = pairs.reshape(-1, 2).T
    return np.unique(np.r_[i * buses + j, j * buses + i, np.arange(buses) * (buses + 1)])


def _starts(keys: Integers, buses: int) -> Integers:
    return np.searchsorted(keys, np.arange(buses + 1) * buses)
