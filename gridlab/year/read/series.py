"""A study's series: read, joined on time and matched to its grid, with every problem listed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from gridlab.errors import InputError, Problems, gather, listed, refuse
from gridlab.grid.model import Floats, Grid, Integers
from gridlab.grid.names import bus_names, unit_names
from gridlab.year.read.columns import match_columns, only_series
from gridlab.year.read.hours import check_gaps, name_times
from gridlab.year.read.load import Loads, load_names, place_reactive_load, spread_load
from gridlab.year.read.marks import Mark, refuse_marks
from gridlab.year.read.profile import PartlyReadError, Profile, read_profile
from gridlab.year.read.scale import check_output, in_mw, within_capacity
from gridlab.year.read.settings import SeriesFile, SeriesSettings, YearSettings
from gridlab.year.series import Series

_AT_ZERO = {
    "offline": "A generator dispatched at 0 MW is offline, and holds no voltage.",
    "online": "A unit dispatched at 0 MW stays online if the case has it so, and holds voltage.",
}


def read_year(
    grid: Grid | None,
    settings: YearSettings,
    frames: Mapping[str, pd.DataFrame],
    problems: Problems,
) -> tuple[Series, tuple[str, ...]] | None:
    """The year and what was assumed for it. `frames` stand in for files."""
    given, profiles, outlines = settings.series(), {}, {}
    for role, own in given.items():
        try:
            profiles[role] = read_profile(frames.get(role, own.file), settings, role=role, own=own)
        except InputError as error:
            problems.add(error)
            if isinstance(error, PartlyReadError):
                outlines[role] = error.outline
    if grid is None:
        return None
    clocks = problems.attempt(_on_one_clock, list(profiles.values()))
    if len(profiles) == len(given) and clocks is not None:
        year = problems.attempt(match_series, grid, settings=settings, **profiles)
        return year and (year[0], (*year[1], *clocks))

    load = None if clocks is None else (profiles | outlines).get("load")
    for role, profile in (profiles | outlines).items():
        judged = replace(settings, check_scale=settings.check_scale and role in profiles)
        if role == "load":
            problems.attempt(_match_load, grid, profile, judged, [])
        else:
            # It must have the load's hours only if both tables' times could be read.
            hours = load if load and len(load.mw) and len(profile.mw) else profile
            problems.attempt(_match_other, grid, role, profile, hours, judged, [])
    return None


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
        partial(_match_load, grid, load, settings, notes),
        *(partial(_match_other, grid, *other, load, settings, notes) for other in others.items()),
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


def read_availability(
    grid: Grid, unit: int, own: SeriesFile, settings: SeriesSettings, time: pd.DatetimeIndex
) -> Floats:
    """One unit's MW in these hours, from a file with one column of values under any heading."""
    profile = only_series(read_profile(own.file, settings, role="available", own=own), None, [])
    if len(columns := profile.mw.columns) != 1:
        raise InputError(
            f"{profile.source} has the columns {listed(columns)}. Name the unit's, as in "
            'series = { file = "...", value = "..." }.'
        )
    units = np.array([unit])
    refuse_marks(profile.source, _marks_beyond_ratings(grid, profile, units))
    rows = _rows_for(Profile("the study's load", pd.DataFrame(index=time)), profile, [])
    profile = in_mw(profile, units, grid)
    profile = replace(profile, mw=profile.mw.iloc[rows])
    if settings.check_scale:
        check_output(profile, units, grid, dispatched=False)
    return within_capacity(profile, units, grid, [])[:, 0]


def _match_load(grid: Grid, load: Profile, settings: SeriesSettings, notes: list[str]) -> Loads:
    by = settings.load_by
    load = only_series(load, None if by == "system" else load_names(grid, by), notes)
    judged = replace(settings, check_scale=False) if load.marks else settings
    _, gaps, loads = gather(
        lambda: refuse_marks(load.source, load.marks),
        lambda: check_gaps(
            pd.DatetimeIndex(load.mw.index), load.source, allowed=settings.allow_gaps
        ),
        lambda: spread_load(grid, load, judged),
    )
    notes += gaps
    return loads


def _match_other(
    grid: Grid, role: str, other: Profile, load: Profile, settings: SeriesSettings, notes: list[str]
) -> tuple[Integers, Floats]:
    """The units or buses that have a column, in the grid's order, and the load's hours of them."""
    elements = bus_names(grid) if role == "reactive_load" else unit_names(grid)
    other, problems = only_series(other, elements, notes), Problems()
    units = problems.attempt(match_columns, other, elements)
    rows = problems.attempt(_rows_for, load, other, notes)
    marks = _marks_beyond_ratings(grid, other, None if role == "reactive_load" else units)
    problems.attempt(refuse_marks, other.source, marks)
    problems.refuse()
    assert units is not None

    if role == "available":  # before it is cut, as any of its hours may show that it is in MW
        other = in_mw(other, units, grid)
    other = replace(other, mw=other.mw.iloc[rows])
    if role == "reactive_load":
        return place_reactive_load(grid, other, settings)
    if settings.check_scale:
        check_output(other, units, grid, dispatched=role == "dispatch")
    if role == "dispatch":
        mw = _dispatch_mw(grid, other, units)
    else:
        mw = within_capacity(other, units, grid, notes)
    order = np.argsort(units)
    return units[order], np.ascontiguousarray(mw[:, order])


def _dispatch_mw(grid: Grid, dispatch: Profile, units: Integers) -> Floats:
    mw = dispatch.mw.to_numpy(float)
    if (out := ~grid.units.available[units] & mw.any(axis=0)).any():
        raise InputError(
            f"{dispatch.source}: column {listed(dispatch.mw.columns[out])} schedules a unit that "
            "grid.out_of_service takes out. Remove the column, or list it in year.ignore_columns."
        )
    return mw


def _marks_beyond_ratings(grid: Grid, output: Profile, units: Integers | None) -> list[Mark]:
    """A unit may step to 999 MW, if it is that large. A rating of 9999 means that there is none."""
    if units is None:
        return list(output.marks)
    unit = dict(zip(output.mw.columns, units, strict=True))
    least, most = grid.units.p_min_mw, grid.units.p_max_mw
    return [
        mark
        for mark in output.marks
        if not -9999 < least[unit[mark.column]] <= mark.value <= most[unit[mark.column]] < 9999
    ]


def _rows_for(load: Profile, other: Profile, notes: list[str]) -> Integers:
    wanted, given = pd.DatetimeIndex(load.mw.index), pd.DatetimeIndex(other.mw.index)
    if (wanted.tz is None) != (given.tz is None):
        raise InputError(
            f"Of {load.source} and {other.source}, only one gives its offset from UTC. Set "
            "year.timezone, or the other file's own timezone, to the zone of the other."
        )
    rows = given.get_indexer(wanted)
    if (rows < 0).any():
        raise InputError(
            f"{other.source}: it has no rows for {name_times(wanted[rows < 0])}, which "
            f"{load.source} has. Files are joined on time, so add them, or cut the load to fit."
        )
    if spare := len(given) - len(wanted):
        notes.append(f"{other.source}: hours that {load.source} lacks are not used ({spare:,}).")
    return rows


def _on_one_clock(profiles: list[Profile]) -> list[str]:
    """Refuse files that might be joined an hour or more apart, and say what is assumed of them."""
    problems = []
    if not all(profile.mw.index.equals(profiles[0].mw.index) for profile in profiles):
        problems += [
            f'{profile.source}: year.stamps = "end" is for every file, and nothing in this one '
            'shows that its times are ends. Give it its own, as in { file = "...", stamps = "end" '
            '}, or "start".'
            for profile in profiles
            if profile.ends_in_doubt
        ]
    unzoned = [profile for profile in profiles if pd.DatetimeIndex(profile.mw.index).tz is None]
    headed = [(profile.source, profile.zone) for profile in unzoned if profile.zone]
    names = ", ".join(f"{source} ({zone.name})" for source, zone in headed)
    if len({(zone.standard, zone.offsets) for _, zone in headed}) > 1:
        problems.append(
            f"The times of {names} are headed with different time zones. Give each file its own, "
            'as in { file = "...", timezone = "Europe/Berlin" }. A clock that never changes has a '
            'name such as "Etc/GMT-1", which is UTC+1.'
        )
    refuse(problems)
    return [f"All times are taken to be on the clock of {names}."] if headed else []
