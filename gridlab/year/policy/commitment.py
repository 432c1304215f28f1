"""Unit commitment over a whole year, by giving one unit at a time its best runs.

With the others fixed, the merit order says exactly what a unit saves in each hour, and a dynamic
programme finds its best runs under its start cost and minimum times. Load and reserve that are not
covered have a price. It starts low and rises, so the units that are worth most are taken first.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gridlab.compiled import inlined, kernel
from gridlab.quantities import Flags, Floats, Integers

SURPLUS_PRICE = 3000.0


class Fleet(NamedTuple):
    """An island's dispatchable units, in the order of their average prices, and their blocks."""

    average_price: Floats
    floor_price: Floats
    start_price: Floats
    least_up: Integers
    least_down: Integers
    first_block: Integers  # by unit, in `own_block`
    own_block: Integers
    block_unit: Integers  # by block, cheapest first
    block_low_mw: Floats
    block_high_mw: Floats
    block_price: Floats


class Demand(NamedTuple):
    """By hour, or by hour and unit."""

    edges: Integers  # between unbroken runs of hours
    demand_mw: Floats  # less what the other units must make
    free_mw: Floats  # that they can make beyond that, at no cost
    reserve_mw: Floats
    lower_mw: Floats
    upper_mw: Floats
    capacity_mw: Floats
    must: Flags
    may: Flags


class _Stack(NamedTuple):
    """An hour's online units, with the blocks below `edge` fully loaded."""

    edge: float
    mw: float
    cost: float
    least_mw: float
    capacity_mw: float


class _Prices(NamedTuple):
    shortage: float
    reserve: float
    blocks: int  # that are cheaper than a shortage


class Commitment:
    """It can be improved again and again, under other demand."""

    def __init__(self, fleet: Fleet, hours: int) -> None:
        self._fleet, self.online = fleet, np.zeros((hours, len(fleet.floor_price)), dtype=bool)

    def improve(self, demand: Demand, prices: Iterable[tuple[float, float]]) -> None:
        """One pass over the units for each price of a shortage and of missing reserve."""
        hours, fleet = len(self.online), self._fleet
        wanted, stacks = (
            (self.online & demand.may) | demand.must,
            np.zeros((hours, len(_Stack._fields))),
        )
        self.online[:] = False
        _stack_up(fleet, demand, self.online, stacks, wanted)
        room = np.zeros((4, hours + 1)), np.zeros(hours, dtype=bool)
        for shortage, reserve in prices:
            blocks = int(np.searchsorted(fleet.block_price, shortage))
            _improve(fleet, demand, _Prices(shortage, reserve, blocks), self.online, stacks, *room)


@kernel
def _stack_up(fleet: Fleet, demand: Demand, online: Flags, stacks: Floats, wanted: Flags) -> None:
    for hour in range(len(online)):
        for unit in range(online.shape[1]):
            if wanted[hour, unit]:
                _write(stacks, hour, _switched(fleet, demand, online, stacks, hour, unit))


@kernel
def _improve(
    fleet: Fleet,
    demand: Demand,
    prices: _Prices,
    online: Flags,
    stacks: Floats,
    room: Floats,
    best: Flags,
) -> None:
    hours, cost, extra = len(online), room[0], room[1]
    for hour in range(hours):
        stack = _loaded(fleet, demand, prices, online, _read(stacks, hour), hour)
        _write(stacks, hour, stack)
        cost[hour] = _cost(fleet, demand, prices, stack, hour)
    for unit in range(online.shape[1]):
        if fleet.average_price[unit] > prices.shortage and not prices.reserve:
            break
        for hour in range(hours):  # what it adds to the cost by running
            if demand.must[hour, unit] or not demand.may[hour, unit]:
                change = -1e9 if demand.must[hour, unit] else 1e9
            else:
                stack = _switched(fleet, demand, online, stacks, hour, unit)
                stack = _loaded(fleet, demand, prices, online, stack, hour)
                change = _cost(fleet, demand, prices, stack, hour) - cost[hour]
                change *= 1 if online[hour, unit] else -1
                online[hour, unit] = not online[hour, unit]
            extra[hour + 1] = extra[hour] + np.rint(change) + 1  # whole, so that sums are exact
        for k in range(len(demand.edges) - 1):
            _best_runs(fleet, unit, demand.edges[k], demand.edges[k + 1], room, best)
        for hour in range(hours):
            wanted = demand.must[hour, unit] or (best[hour] and demand.may[hour, unit])
            if wanted != online[hour, unit]:
                stack = _switched(fleet, demand, online, stacks, hour, unit)
                stack = _loaded(fleet, demand, prices, online, stack, hour)
                _write(stacks, hour, stack)
                cost[hour] = _cost(fleet, demand, prices, stack, hour)


@inlined
def _best_runs(fleet: Fleet, unit: int, first: int, last: int, room: Floats, best: Flags) -> None:
    """`on[t]` is the least cost up to t of a unit that may then stop; `off[t]`, that may start."""
    extra, on, off = room[1], room[2], room[3]
    up, down = min(fleet.least_up[unit], last - first), fleet.least_down[unit]
    start = np.rint(fleet.start_price[unit])
    on[first], off[first] = np.inf, 0.0
    for t in range(first + 1, last + 1):
        on[t], off[t] = on[t - 1] + extra[t] - extra[t - 1], off[t - 1]
        if t - up >= first:
            on[t] = min(on[t], off[t - up] + start * (t - up > first) + extra[t] - extra[t - up])
        if t - down >= first:
            off[t] = min(off[t], on[t - down])
    t, running, least = last, False, off[last]
    for stop in range(max(first, last - down), last + 1):  # the last rest may be cut short
        if on[stop] < least:
            t, running, least = stop, True, on[stop]
    for hour in range(first, last):
        best[hour] = False
    while t > first:
        if not running:
            running = off[t] != off[t - 1]
            t -= down if running else 1
        else:
            running = on[t] == on[t - 1] + extra[t] - extra[t - 1]
            for _ in range(1 if running else up):
                t -= 1
                best[t] = True


@inlined
def _switched(
    fleet: Fleet, demand: Demand, online: Flags, stacks: Floats, hour: int, unit: int
) -> _Stack:
    """Start or stop a unit, with the edge left where it is."""
    edge, mw, cost, least_mw, capacity_mw = _read(stacks, hour)
    sign = -1.0 if online[hour, unit] else 1.0
    online[hour, unit] = not online[hour, unit]
    lower_mw = sign * demand.lower_mw[hour, unit]
    mw, cost = mw + lower_mw, cost + sign * fleet.floor_price[unit]
    for block in fleet.own_block[fleet.first_block[unit] : fleet.first_block[unit + 1]]:
        if block < edge:
            width_mw = sign * _width_mw(fleet, demand, hour, block)
            mw, cost = mw + width_mw, cost + width_mw * fleet.block_price[block]
    capacity_mw += sign * demand.capacity_mw[hour, unit]
    return _Stack(edge, mw, cost, least_mw + lower_mw, capacity_mw)


@inlined
def _loaded(
    fleet: Fleet, demand: Demand, prices: _Prices, online: Flags, stack: _Stack, hour: int
) -> _Stack:
    """Move the edge to the block that meets the demand."""
    edge, mw, cost = int(stack.edge), stack.mw, stack.cost
    demand_mw = demand.demand_mw[hour] - demand.free_mw[hour]
    while edge > 0 and (mw > demand_mw or edge > prices.blocks):
        edge -= 1
        if online[hour, fleet.block_unit[edge]]:
            width_mw = _width_mw(fleet, demand, hour, edge)
            mw, cost = mw - width_mw, cost - width_mw * fleet.block_price[edge]
    while edge < prices.blocks and mw < demand_mw:
        if online[hour, fleet.block_unit[edge]]:
            width_mw = _width_mw(fleet, demand, hour, edge)
            if mw + width_mw > demand_mw:
                break
            mw, cost = mw + width_mw, cost + width_mw * fleet.block_price[edge]
        edge += 1
    return _Stack(float(edge), mw, cost, stack.least_mw, stack.capacity_mw)


@inlined
def _cost(fleet: Fleet, demand: Demand, prices: _Prices, stack: _Stack, hour: int) -> float:
    edge, demand_mw = int(stack.edge), demand.demand_mw[hour] - demand.free_mw[hour]
    price = fleet.block_price[edge] if edge < prices.blocks else prices.shortage
    headroom_mw = stack.capacity_mw - max(stack.least_mw, demand_mw)
    return (
        stack.cost
        + price * max(demand_mw - stack.mw, 0.0)
        + SURPLUS_PRICE * max(stack.least_mw - demand.demand_mw[hour], 0.0)
        + prices.reserve * max(demand.reserve_mw[hour] - headroom_mw, 0.0)
    )


@inlined
def _width_mw(fleet: Fleet, demand: Demand, hour: int, block: int) -> float:
    unit = fleet.block_unit[block]
    top_mw = min(demand.upper_mw[hour, unit], fleet.block_high_mw[block])
    return max(top_mw - max(demand.lower_mw[hour, unit], fleet.block_low_mw[block]), 0.0)


@inlined
def _read(stacks: Floats, hour: int) -> _Stack:
    return _Stack(
        stacks[hour, 0], stacks[hour, 1], stacks[hour, 2], stacks[hour, 3], stacks[hour, 4]
    )


@inlined
def _write(stacks: Floats, hour: int, stack: _Stack) -> None:
    for k in range(len(stack)):
        stacks[hour, k] = stack[k]
