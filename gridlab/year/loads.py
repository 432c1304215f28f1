"""Each bus's load in each hour."""

import numpy as np

from gridlab.grid.model import Buses, Floats, Grid
from gridlab.year.series import Series
from gridlab.year.settings import OperationSettings


def mvar_per_mw(power_factor: float) -> float:
    """The tangent of the power factor angle."""
    return float(np.tan(np.arccos(power_factor)))


def bus_loads(grid: Grid, series: Series, settings: OperationSettings) -> tuple[Floats, Floats]:
    """Load in MW and Mvar, with a row per hour and a column per bus."""
    follows = series.load_column >= 0
    load_mw = np.tile(grid.buses.load_mw, (len(series), 1))
    load_mw[:, follows] = (
        series.load_mw[:, series.load_column[follows]] * series.load_share[follows]
    )
    load_mvar = _by_power_factor(grid.buses, load_mw, settings.load_power_factor)
    if series.load_mvar is not None:
        load_mvar[:, series.reactive_buses] = series.load_mvar
    return load_mw, load_mvar


def _by_power_factor(buses: Buses, load_mw: Floats, power_factor: float | None) -> Floats:
    """Unless a power factor is given, a bus keeps the case's.

    A bus with no MW in the case keeps its Mvar, and any MW that a series puts on it come at the
    whole case's power factor.
    """
    if power_factor is not None:
        return load_mw * mvar_per_mw(power_factor)
    loaded = buses.load_mw != 0
    overall = buses.load_mvar[loaded].sum() / np.abs(buses.load_mw).sum() if loaded.any() else 0.0
    ratio = np.divide(
        buses.load_mvar, buses.load_mw, out=np.full(len(buses), overall), where=loaded
    )
    return load_mw * ratio + np.where(loaded, 0.0, buses.load_mvar)
