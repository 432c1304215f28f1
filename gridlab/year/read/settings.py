"""The `[year]` section of a study: which files hold the series, and how to take them."""

import zoneinfo
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from gridlab.errors import Problems

ROLES = ("load", "available", "dispatch", "reactive_load")  # the settings that name a series
SET_ENDS = 'give the file stamps = "end", as in { file = "...", stamps = "end" }'

time_zones = cache(zoneinfo.available_timezones)  # it opens every zone's file

Unit = Literal["mw", "percent", "per_unit"]  # the last two are of each unit's capacity


@dataclass(frozen=True, kw_only=True)
class Written:
    """How a table is written. A file that needs a setting left at None is refused, naming it."""

    timezone: str | None = None
    stamps: Literal["start", "end"] | None = None  # which end of its interval a time names
    date_order: Literal["day_first", "month_first"] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        problems, section = Problems(), "year." * isinstance(self, SeriesSettings)
        if self.timezone is not None and self.timezone not in time_zones():
            problems.add(
                f'{section}timezone must be a name such as "Europe/Berlin", "America/Chicago" or '
                f'"UTC", not {self.timezone!r}.'
            )
        try:
            "text".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            problems.add(
                f'{section}encoding must be a name such as "utf-8", "utf-16" or "cp1252", '
                f"not {self.encoding!r}."
            )
        problems.refuse()


@dataclass(frozen=True, kw_only=True)
class SeriesFile(Written):
    """One series, with the settings that are its own."""

    file: Path
    unit: Unit | None = None
    # The headings of columns, where the table itself does not show which is which.
    time: str | tuple[str, ...] | None = None
    name: str | None = None  # of a table with a row for each time and name
    value: str | None = None
    sum_over: str | None = None  # tells apart the rows that add up to one name's value

    def time_columns(self) -> tuple[str, ...]:
        """Those that are stated."""
        return (self.time,) if isinstance(self.time, str) else self.time or ()


@dataclass(frozen=True, kw_only=True)
class SeriesSettings(Written):
    """How to take the series. What it says of their writing holds where a file says nothing."""

    load_by: Literal["area", "zone", "bus", "system"] = "area"
    available_in: Unit | None = None
    zero_dispatch: Literal["offline", "online"] = "offline"  # a unit in an hour of 0 MW
    ignore_columns: tuple[str, ...] = ()
    unlisted_load: Literal["refuse", "constant"] = "refuse"  # where there is no column
    allow_gaps: bool = False
    check_scale: bool = True

    def for_file(self, own: Written) -> "SeriesSettings":
        """With a file's own settings in place of the section's."""
        stated = {name: getattr(own, name) for name in vars(Written())}
        return replace(self, **{name: value for name, value in stated.items() if value})


def _as_table(given: Any) -> Any:
    return given if isinstance(given, Mapping | SeriesFile) else {"file": given}


FileOrPath = Annotated[SeriesFile, BeforeValidator(_as_table)]


@dataclass(frozen=True, kw_only=True)
class YearSettings(SeriesSettings):
    """The whole section."""

    load: FileOrPath
    available: FileOrPath | None = None
    dispatch: FileOrPath | None = None
    reactive_load: FileOrPath | None = None  # Mvar by bus

    def series(self) -> dict[str, SeriesFile]:
        """The series that are given, by setting."""
        return {role: given for role in ROLES if (given := getattr(self, role)) is not None}

    def files(self) -> dict[str, Path]:
        """Their files."""
        return {role: given.file for role, given in self.series().items()}
