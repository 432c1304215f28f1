"""A year's hourly inputs, matched to one grid."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from gridlab.grid.loads import load_parts
from gridlab.grid.model import Complexes, Floats, Grid, Integers
from gridlab.year.settings import OperationSettings


@dataclass(frozen=True, kw_only=True)
class Series:
    """Load, availability and any dispatch of the user's, with a row per hour.

    Load stays as compact as it was given: bus `i` draws `load_share[i]` of column
    `load_column[i]`, and keeps the case's load where that column is -1. This is the load that
    scales. The case's other load comes on top.
    """

    time: pd.DatetimeIndex
    load_mw: Floats
    load_column: Integers
    load_share: Floats
    available_units: Integers  # the unit behind each column of `available_mw`
    available_mw: Floats
    dispatched_units: Integers  # the same for `dispatch_mw`; empty if gridlab is to dispatch
    dispatch_mw: Floats
    online_at_zero: bool = False  # a unit dispatched at 0 MW stays as the case has it
    reactive_buses: Integers = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    load_mvar: Floats | None = None  # at those buses; the others follow a power factor
    synthetic: bool = False

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, hours: slice | Integers) -> Self:
        return replace(
            self,
            time=self.time[hours],
            load_mw=self.load_mw[hours],
            available_mw=self.available_mw[hours],
            dispatch_mw=self.dispatch_mw[hours],
            load_mvar=None if self.load_mvar is None else self.load_mvar[hours],
        )

    def without_dispatch(self) -> Self:
        """So that every unit may move."""
        none = self.dispatched_units[:0]
        return replace(self, dispatched_units=none, dispatch_mw=self.dispatch_mw[:, :0])


def bus_loads(grid: Grid, series: Series, settings: OperationSettings) -> tuple[Floats, Floats]:
    """The whole load in MW and Mvar, with a row per hour and a column per bus."""
    fixed_mva, scaling_mva = split_load(grid)
    follows = series.load_column >= 0
    load_mw = np.tile(scaling_mva.real, (len(series), 1))
    load_mw[:, follows] = (
        series.load_mw[:, series.load_column[follows]] * series.load_share[follows]
    )
    load_mvar = _by_power_factor(scaling_mva, load_mw, settings.load_power_factor)
    load_mw += fixed_mva.real
    load_mvar += fixed_mva.imag
    if series.load_mvar is not None:
        load_mvar[:, series.reactive_buses] = series.load_mvar
    return load_mw, load_mvar


def split_load(grid: Grid) -> tuple[Complexes, Complexes]:
    """By bus, the case's load that does not scale, and the load that does."""
    fixed, scaling = load_parts(grid)
    unrounded = grid.buses.load_mw + 1j * grid.buses.load_mvar
    return fixed.whole, np.where(fixed.whole == 0, unrounded, scaling.whole)


def _by_power_factor(case_mva: Complexes, load_mw: Floats, power_factor: float | None) -> Floats:
    """Unless a power factor is given, a bus keeps the case's.

    A bus with no MW in the case keeps its Mvar, and any MW that a series puts on it come at the
    whole case's power factor.
    """
    if power_factor is not None:
        return load_mw * mvar_per_mw(power_factor)
    mw, mvar = case_mva.real, case_mva.imag
    loaded = mw != 0
    overall = mvar[loaded].sum() / np.abs(mw).sum() if loaded.any() else 0.0
    ratio = np.divide(mvar, mw, out=np.full(len(mw), overall), where=loaded)
    return load_mw * ratio + np.where(loaded, 0.0, mvar)


def mvar_per_mw(power_factor: float) -> float:
    """The tangent of the power factor angle."""
    return float(np.tan(np.arccos(power_factor)))
