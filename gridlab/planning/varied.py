"""A year with a variant's changes: its grid, and its series on that grid."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gridlab.errors import InputError, found_in, listing
from gridlab.grid.model import Floats, Grid, Integers
from gridlab.grid.names import find_element
from gridlab.planning.edits import edited_grid
from gridlab.planning.variant import Change, NewUnit
from gridlab.year.series import Series, split_load


@dataclass(frozen=True, kw_only=True)
class ReadUnit(NewUnit):
    """A new unit whose file has been read. It holds no path, so it can key a stage."""

    available_mw: tuple[float, ...]

    def __post_init__(self) -> None:
        """It has been checked."""


def varied(grid: Grid, series: Series, change: Change) -> tuple[Grid, Series]:
    """Of a grid as it was read. One InputError lists all that does not fit it."""
    new = edited_grid(grid, change)
    first = len(new.units) - len(change.add_unit)
    shapes = {
        at: mw
        for at, unit in enumerate(change.add_unit, first)
        if (mw := _available_mw(grid, series, unit)) is not None
    }
    unit_at = positions(grid.units.name, new.units.name)
    available, dispatched = unit_at[series.available_units], unit_at[series.dispatched_units]
    if len(lost := series.dispatched_units[(dispatched < 0) & series.dispatch_mw.any(axis=0)]):
        raise InputError(
            f"It cuts off units that the dispatch runs: {listing(grid.units.name[lost])}."
        )
    return new, replace(
        _with_load(grid, new, series, 1 + change.load_growth),
        available_units=np.r_[available[available >= 0], list(shapes)].astype(np.int64),
        available_mw=np.column_stack([series.available_mw[:, available >= 0], *shapes.values()]),
        dispatched_units=dispatched[dispatched >= 0],
        dispatch_mw=series.dispatch_mw[:, dispatched >= 0],
    )


def positions(names: np.ndarray, among: np.ndarray) -> Integers:
    """Of each name among the others, or −1."""
    return pd.Index(among).get_indexer(names).astype(np.int64)


@found_in("add_unit")
def _available_mw(grid: Grid, series: Series, unit: NewUnit) -> Floats | None:
    if isinstance(unit, ReadUnit):
        return np.array(unit.available_mw)
    if unit.like is None:
        return None
    table, at = find_element(grid, unit.like)
    if table != "unit" or at not in series.available_units:
        shaped = listing(grid.units.name[series.available_units]) or "no unit has one"
        raise InputError(
            f"{unit.like!r} has no series to take the shape of. Choose from: {shaped}."
        )
    mw, capacity_mw = (
        series.available_mw[:, series.available_units == at][:, 0],
        grid.units.p_max_mw,
    )
    size_mw = capacity_mw[at] if 0 < capacity_mw[at] < np.inf else mw.max()
    return mw * (unit.p_max_mw / max(size_mw, 1e-9))


def _with_load(old: Grid, new: Grid, series: Series, growth: float) -> Series:
    """The other buses draw what they did, so load that is taken away is gone from the year."""
    kept = positions(new.buses.number, old.buses.number)
    drawing = (series.load_share != 0) & np.append(series.load_mw.any(axis=0), False)[
        series.load_column
    ]
    if len(cut := np.setdiff1d(np.flatnonzero(drawing), kept)):
        raise InputError(f"It cuts off the load at bus {listing(old.buses.number[cut])}.")
    (fixed_was, was), (fixed, scaling) = (part[kept] for part in split_load(old)), split_load(new)
    left = np.divide(scaling.real, was.real, out=np.ones(len(kept)), where=was.real != 0)
    left = np.round(left, 9)  # of each bus's load
    column, share, load_mw = (
        series.load_column[kept],
        series.load_share[kept] * left,
        series.load_mw,
    )
    if growth != 1 and (constant := (column < 0) & (scaling.real != 0)).any():
        column = np.where(constant, load_mw.shape[1], column)
        share = np.where(constant, scaling.real, share)
        load_mw = np.column_stack([load_mw, np.ones(len(series))])
    at = positions(old.buses.number[series.reactive_buses], new.buses.number)
    load_mvar, there = series.load_mvar, at[at >= 0]
    if load_mvar is not None:
        scaled = (load_mvar[:, at >= 0] - fixed_was.imag[there]) * (left[there] * growth)
        load_mvar = scaled + fixed.imag[there]
    return replace(
        series,
        load_mw=load_mw * growth,
        load_column=column,
        load_share=share,
        reactive_buses=there,
        load_mvar=load_mvar,
    )
