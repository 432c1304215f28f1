"""The New England 39-bus system, with wind and solar plants added and a synthetic year."""

from dataclasses import replace
from itertools import accumulate

import numpy as np
import pandas as pd

from gridlab.grid.model import Floats, Grid, UnitKind
from gridlab.grid.read import read_grid
from gridlab.study.built_in import DATA
from gridlab.year.read.profile import Profile
from gridlab.year.read.series import match_series
from gridlab.year.series import Series

SEED = 39
YEAR = 2030

LATITUDE = np.radians(42.0)

# Demand over a day, from midnight, as a fraction of that day's peak.
WINTER_DAY = np.array(
    [72, 69, 68, 68, 70, 75, 85, 92, 93, 92, 91, 90,
     89, 88, 88, 89, 94, 100, 100, 98, 95, 90, 83, 76]
) / 100  # fmt: skip
SUMMER_DAY = np.array(
    [69, 65, 63, 62, 62, 64, 70, 77, 83, 87, 91, 94,
     96, 98, 99, 100, 100, 99, 97, 94, 92, 89, 82, 74]
) / 100  # fmt: skip

ASSUMPTIONS = (
    "The ieee39 year is synthetic: its load, wind and sun come from a seeded weather model, and "
    "each area peaks at its load in the case.",
    "1,500 MW of wind and 1,100 MW of solar are added to pandapower's case39. Its units' costs "
    "and minimum outputs are made up.",
    "G39 stands for a neighbouring system, and so it is never shut down.",
)


def build_grid() -> Grid:
    """pandapower's case39. The added plants are idle in the base case, which is left as it was."""
    return read_grid(DATA / "ieee39.m")


def build_year(grid: Grid) -> Series:
    """8,760 hours, the same on every call."""
    rng = np.random.default_rng(SEED)
    time = pd.date_range(str(YEAR), periods=8760, freq="h")
    peak_mw = pd.Series(grid.buses.load_mw).groupby(grid.buses.area).sum()
    load = pd.DataFrame(demand(time, len(peak_mw), rng), time, peak_mw.index) * peak_mw

    available: dict[str, Floats] = {}
    for kind, model in ((UnitKind.WIND, wind), (UnitKind.SOLAR, sun)):
        plants = grid.units.kind == kind
        output_mw = model(time, int(plants.sum()), rng) * grid.units.p_max_mw[plants]
        available.update(zip(grid.units.name[plants], output_mw.T, strict=True))

    # Rounding keeps the last bit of a platform's sine out of the cache keys.
    series, _ = match_series(
        grid,
        load=Profile("ieee39 load", load.round(2)),
        available=Profile("ieee39 wind and sun", pd.DataFrame(available, time).round(2)),
    )
    return replace(series, synthetic=True)


def demand(time: pd.DatetimeIndex, areas: int, rng: np.random.Generator) -> Floats:
    """Each area's load as a fraction of its own peak: hours x areas."""
    summer = (1 - _winter(time)) / 2
    temperature_c = (22 * summer - 1)[:, None] + 3.5 * _noise(len(time), areas, 72, 0.85, rng)
    heating = 0.006 * np.maximum(13 - temperature_c, 0)
    cooling = 0.022 * np.maximum(temperature_c - 17, 0)
    day = (1 - summer) * WINTER_DAY[time.hour] + summer * SUMMER_DAY[time.hour]
    week = np.where(time.dayofweek < 5, 1.0, 0.92)
    load = (0.72 + heating + cooling) * (day * week)[:, None]
    load *= 1 + 0.012 * _noise(len(time), areas, 4, 0.3, rng)
    return load / load.max(axis=0)


def wind(time: pd.DatetimeIndex, plants: int, rng: np.random.Generator) -> Floats:
    """Capacity factors, hours x plants: Rayleigh wind speeds through a farm's power curve."""
    quantile = _quantile(_noise(len(time), plants, 20, 0.6, rng))
    scale_m_s = 8.8 + 1.2 * _winter(time)
    speed_m_s = scale_m_s[:, None] * np.sqrt(-np.log1p(-quantile))
    cut_in, rated, cut_out = 3.0, 12.0, 25.0
    output = np.clip((speed_m_s**3 - cut_in**3) / (rated**3 - cut_in**3), 0, 1)
    return 0.95 * np.where(speed_m_s < cut_out, output, 0.0)  # wakes and outages take the rest


def sun(time: pd.DatetimeIndex, plants: int, rng: np.random.Generator) -> Floats:
    """Capacity factors, hours x plants: the sun's height at mid-hour, dimmed by passing cloud."""
    declination = np.radians(-23.44) * np.cos(2 * np.pi * (time.dayofyear.to_numpy() + 10) / 365)
    hour_angle = np.radians(15 * (time.hour.to_numpy() + 0.5 - 12))
    sine_of_height = np.sin(LATITUDE) * np.sin(declination) + (
        np.cos(LATITUDE) * np.cos(declination) * np.cos(hour_angle)
    )
    clear_sky = np.minimum(1.15 * np.maximum(sine_of_height, 0), 1)
    cloud = _quantile(1.5 * _noise(len(time), plants, 10, 0.7, rng))
    return clear_sky[:, None] * (1 - 0.8 * cloud**2)


def _winter(time: pd.DatetimeIndex) -> Floats:
    """+1 in late January, −1 in late July."""
    day = time.dayofyear.to_numpy() + time.hour.to_numpy() / 24
    return np.cos(2 * np.pi * (day - 22) / 365)


def _quantile(normal: Floats) -> Floats:
    from scipy.special import ndtr  # slow to import, and only this year needs it

    return ndtr(normal)


def _noise(
    hours: int, sites: int, memory_h: float, correlation: float, rng: np.random.Generator
) -> Floats:
    """Standard normal noise that fades over `memory_h` and is correlated between sites."""
    shocks = np.sqrt(correlation) * rng.standard_normal((hours, 1))
    shocks = shocks + np.sqrt(1 - correlation) * rng.standard_normal((hours, sites))
    kept = float(np.exp(-1 / memory_h))
    sites_shocks = (np.sqrt(1 - kept**2) * shocks).T.tolist()
    return np.array([list(accumulate(own, lambda y, x: kept * y + x)) for own in sites_shocks]).T
