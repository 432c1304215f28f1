"""A study's series, read and matched to its grid. A fault in one hides none in another."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gridlab.errors import InputError
from gridlab.grid.model import Grid
from gridlab.problems import Problems
from gridlab.year.read_match import match_load, match_other, match_series
from gridlab.year.read_profile import PartlyReadError, Profile, read_profile
from gridlab.year.read_settings import SeriesSettings
from gridlab.year.series import Series

_AVAILABLE_IN = {None: "MW", "mw": "MW", "percent": "%", "per_unit": "p.u."}


def read_year(
    grid: Grid | None,
    tables: Mapping[str, Path | pd.DataFrame],
    settings: SeriesSettings,
    problems: Problems,
) -> tuple[Series, tuple[str, ...]] | None:
    """The year and what was assumed for it, from tables by role. Faults go to `problems`."""
    units = {"available": _AVAILABLE_IN[settings.available_in], "reactive_load": "Mvar"}
    profiles, outlines = {}, {}
    for role, table in tables.items():
        try:
            profiles[role] = read_profile(table, settings, name=role, unit=units.get(role, "MW"))
        except InputError as error:
            problems.add(error)
            if isinstance(error, PartlyReadError):
                outlines[role] = error.outline
    if grid is None:
        return None
    if len(profiles) == len(tables):
        return problems.attempt(match_series, grid, settings=settings, **profiles)

    load = (profiles | outlines).get("load")
    for role, profile in (profiles | outlines).items():
        judged = replace(settings, check_scale=settings.check_scale and role in profiles)
        if role == "load":
            problems.attempt(match_load, grid, profile, judged, [])
        else:
            problems.attempt(match_other, grid, role, profile, _clock(load, profile), judged, [])
    return None


def _clock(load: Profile | None, other: Profile) -> Profile:
    """Whose hours the other series must have: its own, unless both tables' times were read."""
    return load if load and len(load.mw) and len(other.mw) else other
