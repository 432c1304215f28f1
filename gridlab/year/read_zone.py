"""The time zone that the heading of a table's times states."""

import re

import pandas as pd

from gridlab.errors import InputError

# In a heading such as "Time (UTC)", "utc_timestamp" or "Time (GMT-5)".
_UTC = re.compile(r"(?<![a-z])(?:utc|gmt)(?![a-z])(?P<offset>\s*[-+\u2212]\s*\d)?")

# Hours east of UTC. Many people write "CET" or "EST" all year, so a name may include summer time.
_ZONES = {
    "wet west": (0, 1),
    "bst": (0, 1),
    "cet cest mez mesz": (1, 2),
    "eet eest": (2, 3),
    "est edt ept": (-5, -4),
    "cst cdt cpt": (-6, -5),
    "mst mdt mpt": (-7, -6),
    "pst pdt ppt": (-8, -7),
    "aest aedt": (10, 11),
}
_HOURS_EAST = {name: hours for names, hours in _ZONES.items() for name in names.split()}


def named_zone(headings: set[str]) -> str | None:
    words = re.findall("[a-z]+", " ".join(sorted(headings)))
    return next((word for word in words if word in _HOURS_EAST), None)


def zones_differ(one: str | None, other: str | None) -> bool:
    return bool(one and other and _HOURS_EAST[one] != _HOURS_EAST[other])


def on_headed_clock(
    time: pd.DatetimeIndex, headings: set[str], timezone: str | None
) -> pd.DatetimeIndex:
    """Times whose heading names a zone are not on the study's clock, unless that is the same."""
    if time.tz is not None:
        return time
    if stated := _UTC.search(" ".join(headings)):
        if stated["offset"]:
            raise InputError(
                "the heading of its times has an offset from UTC, which may or may not hold in "
                'summer. Head the column "time", and set year.timezone or give each time its '
                "offset."
            )
        return time.tz_localize("UTC")
    if timezone and (zone := named_zone(headings)):
        seasons = pd.date_range(str(time[0].year), periods=2, freq="6MS", tz=timezone)
        if not {day.utcoffset().total_seconds() / 3600 for day in seasons} <= {*_HOURS_EAST[zone]}:
            raise InputError(
                f"its times are headed {zone.upper()}, and year.timezone is {timezone}. Give each "
                'time its offset from UTC, or head the column "time" if it is on that clock.'
            )
    return time
