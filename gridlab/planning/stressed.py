"""Operated hours with some MW added, and which of the criteria that breaks or makes worse."""

import numpy as np
import pandas as pd

from gridlab.grid.model import Flags, Floats, Grid, Integers
from gridlab.grid.points import OperatingPoints
from gridlab.planning.addition import Addition
from gridlab.planning.edits import real_bus
from gridlab.steady.n1.listing import Contingencies, members
from gridlab.year.cure import MarginCriterion
from gridlab.year.fleet import hourly_offers, policy_of
from gridlab.year.hours import Hours
from gridlab.year.securing.breaches import Breaches, Kind
from gridlab.year.securing.judge import Judge
from gridlab.year.series import Series
from gridlab.year.settings import OperationSettings

NO_WORSE_POINTS = 0.1  # of severity: 0.1% of a rating, or 0.0002 p.u.
CLOSE_POINTS = 5.0
MOST_MW = 1e5  # that a unit with no capacity makes


class Stressed:
    """A table of cases has a column for each outage, and a last one for the load margin.

    The intact grid's other criteria are always judged. How a case stood with nothing added is
    found when it first fails.
    """

    def __init__(
        self,
        grid: Grid,
        series: Series,
        settings: OperationSettings,
        lists: Contingencies,
        points: OperatingPoints,
        margin: MarginCriterion | None,
        addition: Addition,
    ) -> None:
        given = policy_of(grid.units, series, settings) == "given"
        grid, points = addition.connected(grid, points)
        self._grid, self._points, self._margin, self._addition = grid, points, margin, addition
        self.judge = Judge(grid, settings, lists.outages(grid), lists.monitored(grid), given=given)
        ample_mw = np.full((len(points), 1), MOST_MW / 2)
        offers = hourly_offers(grid, series.without_dispatch(), settings, ample_mw)
        self._offers = offers.allowing(grid.units, points)
        self._share, self.most_up_mw, self.most_down_mw = addition.shares(
            grid, points, self._offers
        )
        self.solved: Flags = points.unit_online @ grid.units.dispatchable
        self._known = np.zeros((len(points), len(self.judge.outages) + 1), dtype=bool)
        self._unsolved = self._known.copy()
        # When each hour was last judged: the cases near or past a voltage's limit, and those that
        # step.
        self.close, self.stepped = self._known.copy(), self._known.copy()
        self._before = pd.Series([], pd.Index([], dtype=np.int64), dtype=float)  # points, by key

    def nearby_outages(self) -> Flags:
        """One row of cases: the loss of each branch at the bus."""
        branches, near = self._grid.branches, np.zeros(len(self._grid.branches), dtype=bool)
        if self._addition.kind != "transfer":
            at = real_bus(self._grid, self._addition.bus)
            near = (branches.from_bus == at) | (branches.to_bus == at)
        return np.append(members(self.judge.outages, "branches", len(branches)) @ near > 0, False)

    def worsened(self, rows: Integers, mw: Floats, cases: Flags) -> Breaches:
        """By hour, the worst first. An outage that had no solution before cannot get worse."""
        found = self._breaches(rows, mw, cases)
        self._learn(found)
        allowed = (self._before.reindex(self._keys(found)) + NO_WORSE_POINTS).fillna(-np.inf)
        excess = found.points() - allowed.to_numpy().clip(0)
        worse = (found.points() > allowed.to_numpy()) & ~self._unsolved[found.hour, found.case]
        return found[worse][np.lexsort((-np.round(excess[worse], 6), found.hour[worse]))]

    def failed_before(self, breaches: Breaches) -> Flags:
        return np.isin(self._keys(breaches), self._before.index)

    def _learn(self, found: Breaches) -> None:
        cases = np.zeros_like(self._known)
        cases[found.hour, found.case] = True
        cases &= ~self._known
        if len(rows := np.flatnonzero(cases.any(axis=1))):
            cases[rows, -1] = True
            before = self._breaches(rows, np.zeros(len(rows)), cases[rows])
            self._known |= cases
            lost = before[before.kind == Kind.NO_SOLUTION]
            self._unsolved[lost.hour, lost.case] = lost.case >= 0
            points = pd.concat([self._before, pd.Series(before.points(), self._keys(before))])
            self._before = points.groupby(level=0).max()

    def _keys(self, breaches: Breaches) -> Integers:
        """A margin or a reserve is one criterion, whichever bus is weakest or unit is largest."""
        is_one = np.isin(breaches.kind, (Kind.MARGIN, Kind.CONTROLS_STOPPED, Kind.RESERVE))
        element = np.where(is_one, -1, breaches.element)
        elements = 1 + len(self._grid.branches) + len(self._grid.buses)
        indices = breaches.hour, breaches.case, breaches.kind, element
        return np.ravel_multi_index(indices, (*self._known.shape, len(Kind), elements), "wrap")

    def _breaches(self, rows: Integers, mw: Floats, cases: Flags) -> Breaches:
        if not len(rows):
            return Breaches.of_columns()
        points = self._addition.added(self._grid, self._points[rows], self._share[rows], mw)
        hours, solution = Hours.as_they_stand(self._grid, self._offers[rows], points)
        found = [self.judge.intact(hours, solution)]
        if len(at := np.flatnonzero(hours.solved)):
            after, close, stepped = self.judge.with_close_calls(
                solution[at], cases[at, :-1], CLOSE_POINTS
            )
            found.append(after.at(at))
            if mw.any():
                past = after[(after.case >= 0) & after.is_of_voltage()]
                close[past.hour, past.case] = True
                self.close[rows[at], :-1], self.stepped[rows[at], :-1] = close, stepped
        if self._margin and len(at := np.flatnonzero(hours.solved & cases[:, -1])):
            found.append(self._margin.breaches(self.judge, solution[at], cases[at, :-1]).at(at))
        return Breaches.concatenate(found).at(rows)
