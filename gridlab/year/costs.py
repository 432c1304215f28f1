"""What units cost to run, and the merit order that follows from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gridlab.grid.model import Flags, Floats, Grid, Integers, UnitKind, Units

# Prices are percentages of the median dispatchable unit's cost, so the currency does not matter.
MEDIAN_PRICE = 100.0
BASE_LOAD_PRICE = -1.0  # nuclear units give way after wind and sun, which are free
EXPORT_PRICE = 0.5  # a unit runs below zero to save free energy, but never to buy any
LEAST_DISPATCHABLE_PRICE = 1.0


def running_cost(units: Units, online: Flags, p_mw: Floats) -> Floats:
    """By hour and unit. NaN for a unit that burns fuel and has no stated cost."""
    burns = np.isin(units.kind, (UnitKind.THERMAL, UnitKind.NUCLEAR, UnitKind.EXTERNAL))
    cost = p_mw * np.where(burns, units.cost_per_mwh, np.nan_to_num(units.cost_per_mwh))
    for k in np.flatnonzero(units.cost_p_mw.astype(bool)):
        mw, per_h = np.array(units.cost_p_mw[k]), np.array(units.cost_per_h[k])
        at = np.searchsorted(mw[1:-1], p_mw[..., k])
        cost[..., k] = per_h[at] + (np.diff(per_h) / np.diff(mw))[at] * (p_mw[..., k] - mw[at])
    return np.where(online, cost, 0.0)


@dataclass(frozen=True, kw_only=True)
class MeritOrder:
    """Every unit's range, cut into blocks, cheapest first. Equal blocks go by size and name."""

    unit: Integers  # by block, as are the next three
    low_mw: Floats
    high_mw: Floats
    price: Floats
    average_price: Floats  # by unit, at full output
    floor_price: Floats  # by unit, of an hour at its least output
    start_price: Floats

    @classmethod
    def of(cls, grid: Grid, *, curves: bool = True, costs: bool = True) -> Self:
        """Without `curves` a unit has its average price, and without `costs` the median."""
        units = grid.units
        cost = np.maximum(units.cost_per_mwh, 0.0) if costs else np.full(len(units), np.nan)
        known = units.dispatchable & (cost > 0)
        scale = MEDIAN_PRICE / (np.median(cost[known]) if known.any() else 1.0)
        average = _average_prices(units, scale * cost)
        least_mw = np.maximum(units.p_min_mw, 0.0)
        curved = units.cost_p_mw.astype(bool) & known & curves
        floor = scale * running_cost(units, curved, least_mw) + LEAST_DISPATCHABLE_PRICE * least_mw

        blocks = []
        for k in range(len(units)):
            edges, prices = [0.0, np.inf], [average[k]]
            if curved[k]:
                edges[1:1] = units.cost_p_mw[k][1:-1]
                slopes = np.diff(units.cost_per_h[k]) / np.diff(units.cost_p_mw[k])
                rising = np.maximum.accumulate(np.maximum(slopes, 0.0))
                prices = list(LEAST_DISPATCHABLE_PRICE + scale * rising)
            blocks += [(k, *part) for part in zip(edges, edges[1:], prices, strict=False)]
            if min(units.p_min_mw[k], units.p_mw[k]) < 0:
                blocks.append((k, -np.inf, 0.0, min(EXPORT_PRICE, prices[0])))
        unit, low_mw, high_mw, price = map(np.array, zip(*blocks, strict=True))
        price = np.round(price, 9)
        order = np.lexsort((low_mw, units.name[unit], -units.p_max_mw[unit], price))
        return cls(
            unit=unit[order],
            low_mw=low_mw[order],
            high_mw=high_mw[order],
            price=price[order],
            average_price=average,
            floor_price=np.where(curved, floor, average * least_mw),
            start_price=scale * units.start_cost * known,
        )

    def widths_mw(self, lower_mw: Floats, upper_mw: Floats) -> Floats:
        """The size of each block when units may run between these limits."""
        top = np.minimum(upper_mw.take(self.unit, axis=-1), self.high_mw)
        return np.maximum(top - np.maximum(lower_mw.take(self.unit, axis=-1), self.low_mw), 0.0)

    def fill(self, lower_mw: Floats, upper_mw: Floats, demand_mw: Floats) -> Floats:
        """Each hour's cheapest outputs. Blocks of one price load up together."""
        widths = self.widths_mw(lower_mw, upper_mw)
        _, first, step = np.unique(self.price, return_index=True, return_inverse=True)
        steps_mw = np.add.reduceat(widths, first, axis=1)
        left_mw = (demand_mw - lower_mw.sum(axis=1))[:, None] - np.cumsum(steps_mw, axis=1)
        share = np.clip(1 + left_mw / np.maximum(steps_mw, 1e-9), 0.0, 1.0)
        by_unit = np.argsort(self.unit, kind="stable")
        taken_mw = (widths * share.take(step, axis=1)).take(by_unit, axis=1)
        starts = np.searchsorted(self.unit[by_unit], np.arange(lower_mw.shape[1]))
        return np.minimum(lower_mw + np.add.reduceat(taken_mw, starts, axis=1), upper_mw)


def _average_prices(units: Units, price: Floats) -> Floats:
    """Unknown costs count as the median, but imports and storage then come last."""
    known = units.dispatchable & (price > 0)
    imports = (units.kind == UnitKind.EXTERNAL) | np.isposinf(units.p_max_mw)
    last = (units.kind == UnitKind.STORAGE) | (imports & np.isnan(price))
    price = np.where(last, 1.1 * price[known].max(initial=MEDIAN_PRICE), price)
    price = LEAST_DISPATCHABLE_PRICE + np.nan_to_num(price, nan=MEDIAN_PRICE)
    free = np.where(units.kind == UnitKind.NUCLEAR, BASE_LOAD_PRICE, 0.0)
    return np.where(units.dispatchable, price, free)
