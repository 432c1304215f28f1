"""A series, from a file or a DataFrame, as hourly values under the user's column names."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from gridlab.errors import InputError
from gridlab.problems import Problems, found_in
from gridlab.year.read_cells import TIME_NAMES, Cells, cells_of, read_cells
from gridlab.year.read_hours import to_hours
from gridlab.year.read_numbers import read_numbers
from gridlab.year.read_settings import SeriesSettings
from gridlab.year.read_stamps import from_serials, is_stamp, read_stamps
from gridlab.year.read_zone import named_zone, on_headed_clock

# What a series may be in, and how a header spells that in lower case.
UNITS = {"MW": "mw", "Mvar": "mvar", "%": "%", "p.u.": r"p\.?u\.?"}

# The columns that a time may be spread over, and how they make one stamp.
_SPLIT_TIMES = {
    ("year", "month", "day", "period"): "{}-{}-{} {}:00",
    ("year", "month", "day", "hour", "minute"): "{}-{}-{} {}:{:0>2}",
    ("year", "month", "day", "hour"): "{}-{}-{} {}",
    ("date", "time"): "{} {}",
    ("date", "hour"): "{} {}",
    ("date", "hour ending"): "{} {}",
}
# In a heading such as "Hour Ending", "HourEnding", "interval_end" or "End time".
_END = re.compile(r"(?<![a-z])(?:hour|interval|period)?end(?:ing|time)?(?![a-z])")


@dataclass(frozen=True)
class Profile:
    """Values with a row per hour, in time order. `source` is what messages call it."""

    source: str
    mw: pd.DataFrame  # or whatever `unit` says
    notes: tuple[str, ...] = ()
    unit: str = "MW"
    zone: str | None = None  # as the heading of its times abbreviates it


class PartlyReadError(InputError):
    """`outline` has the table's columns and, if its times could be read, its hours."""

    def __init__(self, message: str, outline: Profile) -> None:
        super().__init__(message)
        self.outline = outline


def read_profile(
    table: Path | pd.DataFrame, settings: SeriesSettings, *, name: str = "", unit: str = "MW"
) -> Profile:
    """Read a table that has a time and then columns of values. A file goes by its own name."""
    source = table.name if isinstance(table, Path) else name
    with found_in(source):
        cells = read_cells(table, settings) if isinstance(table, Path) else cells_of(table)
        unwanted = {name.strip().casefold() for name in settings.ignore_columns}
        ignored = [name for name in cells.names if name.casefold() in unwanted]
        cells = cells.select([i for i, name in enumerate(cells.names) if name not in ignored])
        timing, stamps = _stamps(cells)
        headings = {cells.names[i].casefold() for i in timing}
        settings = _as_headed(settings, headings, stamps)
        first = stamps.iloc[0]
        values, stamps = _without_units(_value_columns(cells, timing), stamps, unit)
        if stamps.iloc[0] != first:  # the row of units may say UTC under the time
            headings.add(first.casefold())
        values, stamps, footers = _without_footers(values, stamps)

        problems = Problems()
        numbers = problems.attempt(read_numbers, values, stamps.to_list(), settings.decimal)
        rows = np.zeros((len(stamps), len(values.names))) if numbers is None else numbers
        by_row = pd.DataFrame(rows, columns=values.names)
        timed = problems.attempt(_by_hour, by_row, stamps, headings, settings)
        hourly, notes = timed or (by_row[:0], [])
        if problems.lines:
            raise PartlyReadError("\n".join(problems.lines), Profile(source, 0 * hourly, (), unit))
    notes += [f"column {name!r} is ignored." for name in ignored]
    notes += [f"the closing row {text[:60]!r} is no hour, and is left out." for text in footers]
    stated = tuple(f"{source}: {note}" for note in notes)
    return Profile(source, hourly, stated, unit, named_zone(headings))


def _as_headed(settings: SeriesSettings, headings: set[str], stamps: pd.Series) -> SeriesSettings:
    """The settings with what the headings of the time's columns say."""
    if any(map(is_stamp, headings)):
        raise InputError('it has no header. Add a first row with "time" and the column names.')
    if "period" in headings and stamps.str.endswith((" 0:00", " 00:00")).any():
        raise InputError('periods count hours from 1. To count from 0, call it "hour".')
    ends = "period" in headings or any(map(_END.search, headings))
    return replace(settings, stamps="end") if ends else settings


def _by_hour(
    rows: pd.DataFrame, stamps: pd.Series, headings: set[str], settings: SeriesSettings
) -> tuple[pd.DataFrame, list[str]]:
    dates = from_serials(stamps)
    time = read_stamps(stamps if dates is None else dates, settings)
    if time.has_duplicates and (time == time.normalize()).all():
        raise InputError('its dates have no time of day. Give it in a column headed "time".')
    time = on_headed_clock(time, headings, settings.timezone)
    hourly, notes = to_hours(rows.set_axis(time), settings)
    if dates is not None:
        notes.append(f"its times are spreadsheet day numbers: {stamps.iloc[0]} is {dates.iloc[0]}.")
    return hourly, notes


def _stamps(cells: Cells) -> tuple[list[int], pd.Series]:
    """The columns that tell the time, and each row's time as text."""
    names = [name.casefold() for name in cells.names]
    if not names or not len(cells.columns[0]):
        raise InputError("it has a header but no rows.")
    timing, form = [next((names.index(name) for name in TIME_NAMES if name in names), 0)], "{}"
    for parts, joined in _SPLIT_TIMES.items():
        if set(parts) <= set(names):
            timing, form = [names.index(part) for part in parts], joined
            break
    columns = [cells.columns[i].cast(pa.string()).fill_null("").to_pylist() for i in timing]
    if len(columns) == 2:  # a spreadsheet holds a date as its midnight
        columns[0] = [date.removesuffix(" 00:00:00") for date in columns[0]]
    return timing, pd.Series(list(map(form.format, *columns)))


def _without_units(values: Cells, stamps: pd.Series, wanted: str) -> tuple[Cells, pd.Series]:
    """Drop a row of units under the header, if they are all the right one."""
    units = {str(column[0].as_py() or "").strip("()[]") for column in values.columns} - {""}
    if len(stamps) < 2 or any(map(str.isdigit, stamps.iloc[0] + "".join(units))):
        return values, stamps
    if others := sorted(unit for unit in units if not re.fullmatch(UNITS[wanted], unit.lower())):
        raise InputError(
            f"the row under the header says {others[0]!r}, but the series must be in {wanted}."
        )
    columns = [column[1:] for column in values.columns]
    return replace(values, columns=columns), stamps.iloc[1:].reset_index(drop=True)


def _without_footers(values: Cells, stamps: pd.Series) -> tuple[Cells, pd.Series, list[str]]:
    """Drop closing rows that are plainly no hour: a "Total", or a remark with no values."""
    end = len(stamps)
    while end > 1 and any(map(str.isalpha, text := stamps.iloc[end - 1])):
        remark = not any(column[end - 1].is_valid for column in values.columns)
        if any(map(str.isdigit, text)) and (is_stamp(text) or not remark):
            break
        end -= 1
    columns = [column[:end] for column in values.columns]
    return replace(values, columns=columns), stamps.iloc[:end], stamps.iloc[end:].to_list()


def _value_columns(cells: Cells, timing: list[int]) -> Cells:
    kept = [i for i in range(len(cells.names)) if i not in timing]
    if not kept:
        raise InputError("it has no column of values beside the time.")
    if unnamed := [i + 1 for i in kept if not cells.names[i]]:
        raise InputError(
            f"column {unnamed[0]} has values but no name in the header. Name it or delete it, and "
            "see that no row has a delimiter too many."
        )
    return cells.select(kept)
