"""Minimum up and down times, and the days within which a unit may be started later on.

Days are secured apart from each other. A run that is added to one therefore stays within it, and
either reaches its edge or leaves a whole rest before it.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from gridlab.grid.model import Flags, Integers, Units

HOURS_A_DAY = 24


def stretches(time: pd.DatetimeIndex) -> list[slice]:
    """The rows of each unbroken run of hours. Nothing is remembered across a gap."""
    gaps = np.flatnonzero(time[1:] - time[:-1] != pd.Timedelta(hours=1)) + 1
    return [slice(*ends) for ends in pairwise([0, *gaps.tolist(), len(time)])]


def days_of(time: pd.DatetimeIndex) -> Integers:
    """For each hour, the first row of its day. Days are counted from the first hour."""
    rows = np.arange(len(time))
    begins = (rows % HOURS_A_DAY == 0) | np.isin(rows, [part.start for part in stretches(time)])
    return np.maximum.accumulate(rows * begins)


def least_hours(units: Units) -> tuple[Integers, Integers]:
    """Of a run and of a rest."""
    up, down = np.ceil(np.maximum([units.min_up_h, units.min_down_h], 1.0)).astype(np.int64)
    return up, down


def lengthened(units: Units, online: Flags, can_run: Flags) -> Flags:
    """An unbroken run of hours, with short runs kept on and short rests run through."""
    online = online.copy()
    for unit, (up, down) in enumerate(zip(*least_hours(units), strict=True)):
        column, last_end = online[:, unit], -down
        edges = np.flatnonzero(np.diff(column, prepend=False, append=False)).reshape(-1, 2)
        for begin, end in edges.tolist() if max(up, down) > 1 else ():
            joins = begin - last_end < down
            begin = min(begin, last_end) if joins else begin
            last_end = max(end, last_end if joins else begin + up)
            column[begin:last_end] = True
    return online & can_run


def barred(units: Units, time: pd.DatetimeIndex, online: Flags) -> Flags:
    """The hours in which a unit cannot be added, whatever is added in the days around."""
    (up, down), day = least_hours(units), days_of(time)
    found = np.zeros_like(online)
    for part in stretches(time) if max(up.max(), down.max()) > 1 else ():
        edges = [*np.unique(day[part]).tolist(), part.stop]
        for begin, end in pairwise(edges) if len(edges) > 2 else ():
            found[begin:end] = np.maximum(up, down) > end - begin
            near = np.arange(end - begin)[:, None] < down
            found[begin:end] |= near & _short_rest(online[part.start : begin][::-1], down)
            found[begin:end] |= near[::-1] & _short_rest(online[end : part.stop], down)
    return found


def _short_rest(beyond: Flags, down: Integers) -> Flags:
    """The units that are off just beyond an edge, but not for a whole rest."""
    rest = np.argmax(np.vstack([beyond[:HOURS_A_DAY], np.zeros(len(down), bool)]), axis=0)
    return (rest > 0) & (rest < down)


def run_around(online: list[bool], hour: int, up: int, down: int) -> slice:
    """The hours of a day that a unit must run in, to be online in this one."""
    before = next((h + 1 for h in range(hour - 1, -1, -1) if online[h]), None)
    after = next((h for h in range(hour + 1, len(online)) if online[h]), None)
    first, last = before or 0, after or len(online)
    begin, end = hour, hour + 1
    if not ((before and hour - before < down) or (after and after - end < down)):
        end = min(hour + up, last)
        begin = hour if end == after else max(end - up, first)
    return slice(first if begin - first < down else begin, last if last - end < down else end)
