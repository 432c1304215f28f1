"""The `[year]` section of a study: which files hold the series, and how to take them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from zoneinfo import available_timezones

from gridlab.problems import Problems

ROLES = ("load", "available", "dispatch", "reactive_load")  # the settings that name a series


@dataclass(frozen=True, kw_only=True)
class SeriesSettings:
    """How to take a series. A file that needs a setting left at None is refused, naming it."""

    load_by: Literal["area", "bus", "system"] = "area"
    available_in: Literal["mw", "percent", "per_unit"] | None = None  # of each unit's capacity
    zero_dispatch: Literal["offline", "online"] = "offline"  # a unit in an hour of 0 MW
    ignore_columns: tuple[str, ...] = ()
    unlisted_load: Literal["refuse", "constant"] = "refuse"  # areas or buses with no column
    allow_gaps: bool = False
    check_scale: bool = True

    timezone: str | None = None
    stamps: Literal["start", "end"] = "start"  # which end of its interval a time names
    date_order: Literal["day_first", "month_first"] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"
    sheet: str | None = None

    def __post_init__(self) -> None:
        problems = Problems()
        if self.timezone is not None and self.timezone not in available_timezones():
            problems.add(
                'year.timezone must be a name such as "Europe/Berlin", "America/Chicago" or '
                f'"UTC", not {self.timezone!r}.'
            )
        try:
            "text".encode(self.encoding)
        except (LookupError, ValueError):
            problems.add(
                'year.encoding must be a name such as "utf-8", "utf-16" or "cp1252", '
                f"not {self.encoding!r}."
            )
        problems.refuse()


@dataclass(frozen=True, kw_only=True)
class YearSettings(SeriesSettings):
    """The whole section."""

    load: Path
    available: Path | None = None
    dispatch: Path | None = None
    reactive_load: Path | None = None  # Mvar by bus

    def files(self) -> dict[str, Path]:
        """The files that are given, by setting."""
        return {role: path for role in ROLES if (path := getattr(self, role)) is not None}
