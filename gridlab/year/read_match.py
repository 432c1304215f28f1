"""Join hourly tables on time, and match them to a grid."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from gridlab.errors import InputError
from gridlab.grid.model import Floats, Grid, Integers
from gridlab.problems import gather
from gridlab.year import read_columns
from gridlab.year.read_columns import listed, match_columns
from gridlab.year.read_hours import check_gaps, name_time, name_times
from gridlab.year.read_load import Loads, place_reactive_load, spread_load
from gridlab.year.read_profile import Profile
from gridlab.year.read_scale import MOST_AVAILABLE, check_not_percent, check_output
from gridlab.year.read_settings import SeriesSettings
from gridlab.year.read_zone import zones_differ
from gridlab.year.series import Series

_OWN_USE = 0.02  # of capacity: what an idle plant's meter may show as negative output
_AT_ZERO = {
    "offline": "A generator dispatched at 0 MW is offline, and holds no voltage.",
    "online": "A unit dispatched at 0 MW stays online if the case has it so, and holds voltage.",
}
_WHOLE = {"%": 100.0, "p.u.": 1.0}


def match_series(
    grid: Grid,
    *,
    load: Profile,
    settings: SeriesSettings = SeriesSettings(),  # noqa: B008 (frozen)
    **others: Profile,
) -> tuple[Series, tuple[str, ...]]:
    """The year over the load's hours, and sentences on what was assumed to get it.

    The others are any of `available`, `dispatch` and `reactive_load`.
    """
    notes = [note for profile in (load, *others.values()) for note in profile.notes]
    loads, *found = gather(
        partial(match_load, grid, load, settings, notes),
        *(partial(match_other, grid, *other, load, settings, notes) for other in others.items()),
    )
    matched = dict(zip(others, found, strict=True))
    none = np.zeros(0, dtype=np.int64)
    available_units, available_mw = matched.get("available", (none, np.zeros((len(load.mw), 0))))
    dispatched_units, dispatch_mw = matched.get("dispatch", (none, np.zeros((len(load.mw), 0))))
    reactive_buses, load_mvar = matched.get("reactive_load", (none, None))
    if len(dispatched_units):
        notes.append(_AT_ZERO[settings.zero_dispatch])
    series = Series(
        time=pd.DatetimeIndex(load.mw.index, freq=None).rename(None),
        load_mw=loads.mw,
        load_column=loads.column,
        load_share=loads.share,
        available_units=available_units,
        available_mw=available_mw,
        dispatched_units=dispatched_units,
        dispatch_mw=dispatch_mw,
        online_at_zero=settings.zero_dispatch == "online",
        reactive_buses=reactive_buses,
        load_mvar=load_mvar,
    )
    return series, (*loads.notes, *notes)


def match_load(grid: Grid, load: Profile, settings: SeriesSettings, notes: list[str]) -> Loads:
    gaps, loads = gather(
        lambda: check_gaps(
            pd.DatetimeIndex(load.mw.index), load.source, allowed=settings.allow_gaps
        ),
        lambda: spread_load(grid, load, settings),
    )
    notes += gaps
    return loads


def match_other(
    grid: Grid, role: str, other: Profile, load: Profile, settings: SeriesSettings, notes: list[str]
) -> tuple[Integers, Floats]:
    """The units or buses that have a column, in the grid's order, and the load's hours of them."""
    elements = read_columns.buses(grid) if role == "reactive_load" else read_columns.units(grid)
    units, other = gather(
        partial(match_columns, other, elements), partial(_in_hours_of, load, other, notes)
    )
    if role == "reactive_load":
        return place_reactive_load(grid, other, settings)
    if role == "dispatch":
        mw = _dispatch_mw(grid, other, units, settings)
    else:
        mw = _available_mw(grid, other, units, settings, notes)
    order = np.argsort(units)
    return units[order], np.ascontiguousarray(mw[:, order])


def _dispatch_mw(
    grid: Grid, dispatch: Profile, units: Integers, settings: SeriesSettings
) -> Floats:
    if settings.check_scale:
        check_output(dispatch, units, grid, dispatched=True)
    mw = dispatch.mw.to_numpy(float)
    if (out := ~grid.units.available[units] & mw.any(axis=0)).any():
        raise InputError(
            f"{dispatch.source}: column {listed(dispatch.mw.columns[out])} schedules a unit that "
            "grid.out_of_service takes out. Remove the column, or list it in year.ignore_columns."
        )
    return mw


def _available_mw(
    grid: Grid, available: Profile, units: Integers, settings: SeriesSettings, notes: list[str]
) -> Floats:
    capacity_mw = grid.units.p_max_mw[units].clip(min=0)
    if available.unit in _WHOLE:
        available = _in_mw(available, capacity_mw)
    if settings.check_scale:
        check_output(available, units, grid, dispatched=False)
    if settings.check_scale and settings.available_in is None:
        check_not_percent(available, capacity_mw)
    return _within_capacity(available, capacity_mw, notes)


def _in_mw(shares: Profile, capacity_mw: Floats) -> Profile:
    whole, columns = _WHOLE[shares.unit], shares.mw.columns
    if (unknown := np.isinf(capacity_mw)).any():
        raise InputError(
            f"{shares.source}: the case gives no capacity for column {listed(columns[unknown])} to "
            "be a share of. Add it there, or give the series in MW."
        )
    if (over := (shares.mw > MOST_AVAILABLE * whole).any().to_numpy()).any():
        raise InputError(
            f"{shares.source}: column {listed(columns[over])} is above {whole:g} {shares.unit} of "
            "capacity. Correct the values, or year.available_in."
        )
    return replace(shares, mw=shares.mw / whole * capacity_mw, unit="MW")


def _in_hours_of(load: Profile, other: Profile, notes: list[str]) -> Profile:
    wanted, given = pd.DatetimeIndex(load.mw.index), pd.DatetimeIndex(other.mw.index)
    if (wanted.tz is None) != (given.tz is None):
        raise InputError(
            f"Of {load.source} and {other.source}, only one gives its offset from UTC. Set "
            "year.timezone to the zone of the other."
        )
    if wanted.tz is None and zones_differ(load.zone, other.zone):
        raise InputError(
            f"The times of {load.source} and {other.source} are headed with different time zones. "
            "Give each time its offset from UTC, or put both files on one clock."
        )
    rows = given.get_indexer(wanted)
    if (rows < 0).any():
        raise InputError(
            f"{other.source}: it has no rows for {name_times(wanted[rows < 0])}, which "
            f"{load.source} has. Files are joined on time, so add them, or cut the load to fit."
        )
    if spare := len(given) - len(wanted):
        notes.append(f"{other.source}: hours that {load.source} lacks are not used ({spare:,}).")
    return replace(other, mw=other.mw.iloc[rows])


def _within_capacity(available: Profile, capacity_mw: Floats, notes: list[str]) -> Floats:
    mw = available.mw.to_numpy(float)
    size_mw = np.where(np.isfinite(capacity_mw), capacity_mw, mw.max(axis=0, initial=0))
    if (negative := mw < -_OWN_USE * size_mw).any():
        row, column = np.argwhere(negative)[0]
        raise InputError(
            f"{available.source}: column {available.mw.columns[column]!r} has {mw[row, column]:g} "
            f"at {name_time(available.mw.index[row])}, but availability cannot be negative."
        )
    held = mw.clip(0, capacity_mw)
    if (changed := (held != mw).any(axis=0)).any():
        notes.append(
            f"{available.source}: column {listed(available.mw.columns[changed])} is held between "
            f"zero and the unit's capacity, a change of up to {np.abs(held - mw).max():,.4g} MW."
        )
    return held
