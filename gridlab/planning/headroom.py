"""Headroom: the most MW that an hour can take with the criteria still met, or no worse.

Bisection tries only the few outages that are suspected of binding. Every outage is then solved at
its answer, and if one fails there, that one is bisected. So an hour costs little more than one
contingency analysis, and each answer has passed a whole one.
"""

import numpy as np
import pandas as pd

from gridlab.grid.model import Flags, Integers
from gridlab.planning.stressed import Stressed
from gridlab.year.securing.breaches import INTACT_CASE, Breaches, Kind

# The MW that are tried lie 0.25 MW and 0.5% apart.
STEPS_MW = np.round(50 * np.expm1(0.005 * np.arange(2000)), 2)
_PILOT_EVERY = 12  # hours; these show the others which outages to suspect
_MOST_SUSPECTS = 8
_RUNGS = (0.1, 0.25, 0.45, 0.65, 0.85)  # of an answer


def find_headroom(hours: Stressed) -> pd.DataFrame:
    """A row for each hour. One with no solution has no headroom."""
    search, rows = _Search(hours), np.flatnonzero(hours.solved)
    suspects = hours.nearby_outages()
    search.run(rows[::_PILOT_EVERY], suspects)
    binding = pd.Series(search.limits.case[search.limits.case >= 0]).value_counts().sort_index()
    suspects[binding.nlargest(_MOST_SUSPECTS).index] = True
    suspects[-1] = (search.limits.kind == Kind.MARGIN).any()
    search.run(np.setdiff1d(rows, rows[::_PILOT_EVERY]), suspects)

    limits = search.limits
    found = {
        "headroom_mw": STEPS_MW[search.low],
        "limit": pd.array([Kind(kind).name.lower() for kind in limits.kind], "string"),
        "element": pd.array(hours.judge.elements(limits), "string"),
        "outage": pd.array(hours.judge.outage_names(limits), "string"),
        "existing": hours.failed_before(limits) | ~hours.solved,
    }
    return pd.DataFrame(found)


class _Search:
    """An hour's headroom is at least step `low`, and under step `high`, where its limit fails."""

    def __init__(self, hours: Stressed) -> None:
        self._hours, most_mw = hours, np.minimum(hours.most_up_mw, hours.most_down_mw)
        self.low = np.zeros(len(most_mw), dtype=np.int64)
        self.high = np.searchsorted(STEPS_MW[:-1], most_mw, side="right")
        runs_out = np.where(hours.most_up_mw < hours.most_down_mw, Kind.CAPACITY, Kind.SURPLUS)
        kind = np.where(hours.solved, runs_out, Kind.NO_SOLUTION)
        self.limits = Breaches.of(np.arange(len(most_mw)), INTACT_CASE, kind)

    def run(self, rows: Integers, suspects: Flags) -> None:
        cases = np.tile(suspects, (len(self.low), 1))
        while len(rows):
            while len(at := rows[self.high[rows] - self.low[rows] > 1]):
                self._try(at, (self.low[at] + self.high[at]) // 2, cases, cases[at])
            rows = rows[self.low[rows] > 0]
            failing = self._try(rows, self.low[rows], cases, np.ones_like(cases[rows]))
            self.low[failing] = 0
            rows = np.union1d(failing, self._climb(np.setdiff1d(rows, failing), cases))

    def _climb(self, rows: Integers, suspects: Flags) -> Integers:
        """The rows that fail on the way up to their answers.

        A voltage can pass its limit and come back, as when more MW make a tap or a shunt step. The
        cases that might are tried on a few rungs, for as long as they stay close to a limit.
        """
        uneven, top = self._hours.close | self._hours.stepped, self.low.copy()
        rows = passing = rows[uneven[rows].any(axis=1)]
        self.low[rows] = 0
        for share in _RUNGS:
            step = np.searchsorted(STEPS_MW, share * STEPS_MW[top[passing]])
            at = (step > self.low[passing]) & (step < top[passing]) & uneven[passing].any(axis=1)
            failing = self._try(passing[at], step[at], suspects, uneven[passing[at]])
            uneven[passing[at]] = self._hours.close[passing[at]]
            passing = np.setdiff1d(passing, failing)
        self.low[passing] = top[passing]
        return np.setdiff1d(rows, passing)

    def _try(self, rows: Integers, step: Integers, suspects: Flags, cases: Flags) -> Integers:
        """Returns the rows that fail. Only the cases that fail most stay their suspects."""
        worse = self._hours.worsened(rows, STEPS_MW[step], cases)
        failing, first = np.unique(worse.hour, return_index=True)
        fails = np.isin(rows, failing)
        self.low[rows[~fails]], self.high[failing] = step[~fails], step[fails]
        for name, column in vars(self.limits).items():
            column[failing] = getattr(worse, name)[first]
        pairs = pd.DataFrame({"hour": worse.hour, "case": worse.case})[worse.case >= 0]
        pairs = pairs.drop_duplicates().groupby("hour").head(_MOST_SUSPECTS)
        collapsed = worse.hour[(worse.case == INTACT_CASE) & (worse.kind == Kind.NO_SOLUTION)]
        suspects[np.setdiff1d(failing, collapsed)] = False
        suspects[pairs["hour"], pairs["case"]] = True
        suspects[worse.hour[worse.kind == Kind.MARGIN], -1] = True
        return failing
