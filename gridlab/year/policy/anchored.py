"""The case policy: the file's dispatch is the anchor, and each area follows its own load."""

from dataclasses import replace

import numpy as np

from gridlab.grid.model import Flags, Floats, Integers
from gridlab.year.fleet import TOLERANCE_MW, Offers
from gridlab.year.linear import other_demand_mw
from gridlab.year.policy.leaving import KEPT_POWER, needed_for_voltage, order_of_leaving
from gridlab.year.policy.outlook import Outlook
from gridlab.year.policy.runs import lengthened, stretches

JOIN_AT = 0.8  # of the headroom that the area has in the case


def anchored(outlook: Outlook) -> tuple[Flags, Floats]:
    """Each hour's commitment and outputs. The grid's units have the case's solved outputs."""
    grid, offers = outlook.grid, outlook.offers
    units, bus_area = grid.units, _areas(outlook)
    area = bus_area[units.bus]
    lowest = outlook.load_mw.sum(axis=1).min(initial=np.inf) / max(grid.buses.load_mw.sum(), 1e-9)
    needed = (
        needed_for_voltage(grid, area, offers.startable.sum(axis=0) > 0, lowest) & offers.startable
    )
    offers = replace(offers, online=offers.online | needed, startable=offers.startable & ~needed)
    anchor_mw = np.clip(units.p_mw * units.online, offers.lower_mw, offers.upper_mw)
    fixed_mw = np.where(units.dispatchable, 0.0, offers.upper_mw * offers.online)
    wanted_mw = _generation_mw(outlook, bus_area) - _by_area(fixed_mw, area, bus_area.max() + 1)

    floor_mw = np.minimum(np.maximum(offers.lower_mw, 0.0), anchor_mw) * units.dispatchable
    least_mw, most_mw = floor_mw * offers.online, offers.upper_mw * units.dispatchable
    for island in outlook.islands:
        own = np.unique(bus_area[island.buses])
        low, high = (_by_area(mw, area, wanted_mw.shape[1])[:, own] for mw in (least_mw, most_mw))
        wanted_mw[:, own] = _shared(wanted_mw[:, own], low, high, wanted_mw[:, own].sum(axis=1))

    online, order = offers.online.copy(), order_of_leaving(grid)
    areas = [order[units.dispatchable[order] & (area[order] == k)] for k in np.unique(bus_area)]
    for own, area_mw in zip(areas, wanted_mw.T, strict=True):
        part = Offers(**{name: table[:, own] for name, table in vars(offers).items()})
        spare_mw = outlook.settings.spinning_reserve * np.abs(area_mw)
        online[:, own] = _committed(part, units.online[own], anchor_mw[:, own], area_mw, spare_mw)
    for rows in stretches(outlook.series.time):
        online[rows] = lengthened(units, online[rows], (offers.online | offers.startable)[rows])

    p_mw = fixed_mw
    for own, area_mw in zip(areas, wanted_mw.T, strict=True):
        start, low, high = (
            mw[:, own] * online[:, own] for mw in (anchor_mw, floor_mw, offers.upper_mw)
        )
        p_mw[:, own] = _shared(start, low, high, area_mw)
    return online, p_mw


def _areas(outlook: Outlook) -> Integers:
    """A label for each bus. An area that spans islands is one in each."""
    area = np.unique(outlook.grid.buses.area, return_inverse=True)[1]
    island = np.argmax([one.buses for one in outlook.islands], axis=0)
    return np.unique(area + (area.max() + 1) * island, return_inverse=True)[1]


def _by_area(values: Floats, area: Integers, count: int) -> Floats:
    return np.stack([values.compress(area == k, axis=-1).sum(axis=-1) for k in range(count)], -1)


def _generation_mw(outlook: Outlook, bus_area: Integers) -> Floats:
    """By hour and area: its demand, and its export and losses scaled by the island's load."""
    grid, count = outlook.grid, bus_area.max() + 1
    other_mw = _by_area(other_demand_mw(grid), bus_area, count)
    made_mw = _by_area(grid.units.p_mw * grid.units.online, bus_area[grid.units.bus], count)
    surplus_mw = made_mw - other_mw - _by_area(grid.buses.load_mw, bus_area, count)
    wanted_mw = np.concatenate([_by_area(mw, bus_area, count) for _, mw in outlook.loads_mw()])
    for island, load_mw in zip(outlook.islands, outlook.load_mw.T, strict=True):
        own, case_mw = np.unique(bus_area[island.buses]), island.of_buses(grid.buses.load_mw)
        level = load_mw / case_mw if case_mw > 0 else np.ones(len(load_mw))
        wanted_mw[:, own] += level[:, None] * surplus_mw[own]
    return wanted_mw + other_mw


def _committed(
    offers: Offers, in_case: Flags, anchor_mw: Floats, wanted_mw: Floats, spare_mw: Floats
) -> Flags:
    """Of an area's units, in their order of leaving. They join in the opposite order."""
    online = offers.online | (offers.startable & in_case)
    made_mw, least_mw, most_mw = (
        mw * online for mw in (anchor_mw, offers.lower_mw, offers.upper_mw)
    )
    all_mw, wanted = made_mw.sum(axis=1, keepdims=True), wanted_mw[:, None]
    kept_mw = all_mw * (np.maximum(wanted, 0.0) / np.maximum(all_mw, 1e-9)) ** KEPT_POWER
    may_leave = online & offers.startable & (anchor_mw > 0)

    def left_mw(values: Floats) -> Floats:
        """Once each unit has left, with those before it."""
        return values.sum(axis=1, keepdims=True) - np.cumsum(values * may_leave, axis=1)

    crowded = left_mw(least_mw) + least_mw > wanted + TOLERANCE_MW
    leaves = may_leave & ((left_mw(made_mw) >= kept_mw + TOLERANCE_MW) | crowded)
    leaves &= (left_mw(most_mw) >= wanted + spare_mw[:, None]) & (left_mw(online.astype(float)) > 0)

    idle_mw = offers.upper_mw * (offers.startable & ~online)
    joined_mw = np.cumsum(idle_mw[:, ::-1], axis=1)[:, ::-1] - idle_mw
    room_mw = JOIN_AT * (most_mw.sum(axis=1, keepdims=True) - all_mw + joined_mw)
    joins = (idle_mw > 0) & (all_mw + room_mw < wanted + spare_mw[:, None] - 1e3 * TOLERANCE_MW)
    return (online & ~leaves) | joins


def _shared(start_mw: Floats, lower_mw: Floats, upper_mw: Floats, total_mw: Floats) -> Floats:
    """Move from the start towards the total, in proportion to the room that each has."""
    start_mw = np.clip(start_mw, lower_mw, upper_mw)
    change_mw = (total_mw - start_mw.sum(axis=1))[:, None]
    room_mw = np.where(change_mw > 0, upper_mw, lower_mw) - start_mw
    all_mw = np.maximum(np.abs(room_mw.sum(axis=1, keepdims=True)), 1e-9)
    return start_mw + room_mw * np.minimum(np.abs(change_mw) / all_mw, 1.0)
