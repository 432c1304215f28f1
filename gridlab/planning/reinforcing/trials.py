"""A sample of hours on the grid as a plan would leave it, and what they would still fail."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from gridlab.grid.model import Flags, Floats, Grid, Integers
from gridlab.grid.points import OperatingPoints
from gridlab.planning.held import carried_hours
from gridlab.planning.variant import Change
from gridlab.planning.varied import varied
from gridlab.steady.n1.listing import Contingencies
from gridlab.steady.power_flow import solve
from gridlab.year.cure import MarginCriterion
from gridlab.year.fleet import policy_of, security_of
from gridlab.year.hours import Hours, settle
from gridlab.year.linear import sum_by
from gridlab.year.operate import lack_of_supply
from gridlab.year.prepare import as_operated
from gridlab.year.securing.breaches import INTACT_CASE, Breaches, Kind
from gridlab.year.securing.chase import Chase, made_solvable
from gridlab.year.securing.orders import Orders
from gridlab.year.securing.system import System
from gridlab.year.series import Series
from gridlab.year.settings import OperationSettings

POINTS_A_UNIT, MOST_UNITS = 10.0, 10.0  # of trouble, which any violation has one of to begin with
UNSOLVED_UNITS = 30.0


@dataclass(frozen=True, kw_only=True)
class Year:
    """A study as it was read, and what its hours are judged by."""

    grid: Grid
    series: Series
    settings: OperationSettings
    lists: Contingencies
    margin: MarginCriterion | None
    unwatched: frozenset[str]  # the outages that need not be solved


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Some hours of a year, as they were operated on a `grid`."""

    rows: Integers
    weight: Floats  # the hours, or the cost of securing, that each stands for
    grid: Grid
    points: OperatingPoints

    def __getitem__(self, at: Integers | Flags) -> "Sample":
        return replace(self, rows=self.rows[at], weight=self.weight[at], points=self.points[at])


@dataclass(frozen=True)
class Trial:
    system: System
    hours: Hours
    breaches: Breaches

    @cached_property
    def units(self) -> pd.DataFrame:
        """Of trouble: a row for each hour and violated element, with its worst `breach`."""
        found = self.breaches
        worst = np.argsort(-np.round(found.points(), 6), kind="stable")
        worst = worst[found[worst].place_in_subject() == 0]
        units = 1 + (found.points()[worst] / POINTS_A_UNIT).clip(0, MOST_UNITS)
        units[found.kind[worst] >= Kind.CONTROLS_STOPPED] = UNSOLVED_UNITS
        units[~self.hours.solved[found.hour[worst]]] *= MOST_UNITS  # it hides all the others
        return pd.DataFrame({"hour": found.hour[worst], "breach": worst, "units": units})

    @cached_property
    def trouble(self) -> Floats:
        """By hour. It falls as violations ease, and is zero once they are gone."""
        return sum_by(self.units["hour"], self.units["units"], len(self.hours))


class Trials:
    def __init__(self, year: Year, sample: Sample) -> None:
        self.year, self.sample = year, sample
        self._operated: dict[Change, Trial] = {}

    def operated(self, change: Change) -> Trial:
        """With all that an operator can do, as in the search for a cure."""
        if change not in self._operated:
            system, hours, supplied = self._on(change, None)
            rows = np.flatnonzero(supplied)
            none = np.zeros((len(rows), len(system.outages)), dtype=bool)
            margin = partial(self.year.margin.breaches, system.judge) if self.year.margin else None
            secured = security_of(self.year.series, self.year.settings) == "n-1"
            orders = Orders(
                usual=none, watched=~none, further=margin, at_any_price=True, all_or_nothing=secured
            )
            hours.held[:] = hours.curtailed[:] = False
            chase = Chase(system, made_solvable(system, hours[rows]), orders).run()
            hours[rows] = chase.hours
            self._operated[change] = _trial(system, hours, supplied, [chase.breaches.at(rows)])
        return self._operated[change]

    def held(self, change: Change, before: Trial | None = None) -> Trial:
        """With no action. After another trial, only its failing outages and new ones are solved."""
        system, hours, supplied = self._on(change, before, acting=not before)
        cases = np.ones((len(hours), len(system.outages)), dtype=bool)
        if before:
            was = pd.Index([outage.name for outage in before.system.outages])
            failed = np.zeros((len(hours), len(was) + 1), dtype=bool)
            failed[before.breaches.hour, before.breaches.case] = True
            failed[:, -1] = failed[~before.hours.solved] = True
            cases = failed[:, was.get_indexer([outage.name for outage in system.outages])]
        rows, judge = np.flatnonzero(supplied), system.judge
        solution = solve(system.grid, hours.points[rows])
        found = [judge.intact(hours[rows], solution).at(rows)]
        solution, rows = solution[hours.solved[rows]], rows[hours.solved[rows]]
        if len(rows):
            found.append(judge.after_outages(solution, cases[rows]).at(rows))
        if len(rows) and self.year.margin and before:
            found.append(self.year.margin.breaches(judge, solution, cases[rows]).at(rows))
        return _trial(system, hours, supplied, found)

    def _on(
        self, change: Change, before: Trial | None, *, acting: bool = False
    ) -> tuple[System, Hours, Flags]:
        """The hours settled on the changed grid, and which of them its units can supply.

        With `acting`, the old taps and shunts act as well as the new.
        """
        year, settings, old, points = (
            self.year,
            self.year.settings,
            self.sample.grid,
            self.sample.points,
        )
        if before:
            old, points = before.system.grid, before.hours.points
        grid, series = varied(year.grid, year.series, change)
        grid = as_operated(grid, series, settings)
        free = series[self.sample.rows].without_dispatch()
        hours = carried_hours(old, points, grid, free, settings)
        hours.held[:] &= not acting
        outages = [one for one in year.lists.outages(grid) if one.name not in year.unwatched]
        policy = policy_of(grid.units, series, settings)
        system = System(grid, settings, outages, year.lists.monitored(grid), policy)
        supplied = lack_of_supply(grid, hours, given=False) == ""
        hours[np.flatnonzero(supplied)] = settle(grid, hours[supplied])
        return system, hours, supplied


def _trial(system: System, hours: Hours, supplied: Flags, found: Sequence[Breaches]) -> Trial:
    short = Breaches.of(np.flatnonzero(~supplied), INTACT_CASE, Kind.CAPACITY, -1, np.inf)
    return Trial(system, hours, Breaches.concatenate([*found, short]))
