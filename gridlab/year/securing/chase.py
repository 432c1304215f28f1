"""Securing: judge the hours in AC, act on what fails, and repeat until nothing more helps.

No hour ends worse than it was scheduled, unless another hour's start has made it so.
"""

from functools import cached_property
from typing import Self

import numpy as np

from gridlab.grid.model import Flags, Floats, Integers
from gridlab.steady.margin import load_margin
from gridlab.steady.power_flow import solve
from gridlab.steady.solution import Solution
from gridlab.year.hours import Hours, settle
from gridlab.year.linear import sum_by
from gridlab.year.securing.breaches import INTACT_CASE, Breaches, Kind
from gridlab.year.securing.ladders import Operator
from gridlab.year.securing.orders import Orders
from gridlab.year.securing.system import System

MOST_ROUNDS = 24
KEPT_MARGIN, AMPLE_MARGIN = 0.7, 1.0  # no action may take more of the margin, up to an ample one
MOST_POINTS = 200.0  # of severity: what one violation, or an outage with no solution, counts for
INTACT_WEIGHT = 10.0  # of a violation that is there all the time, against one after an outage


def made_solvable(
    system: System, hours: Hours, day: Integers | None = None, barred: Flags | bool = False
) -> Hours:
    """The hours with the least done that gives each a solution, and output for its losses."""
    short_mw = np.max([hours.shortfall_mw(*one) for one in enumerate(system.judge.islands)], axis=0)
    rows = np.flatnonzero(~(short_mw <= hours.tolerance_mw))
    if not len(rows):
        return hours
    rows = rows if day is None else np.flatnonzero(np.isin(day, day[rows]))
    nothing = np.zeros((len(rows), len(system.outages)), dtype=bool)
    orders = Orders(
        chased=lambda kind, intact: intact and kind in (Kind.CAPACITY, Kind.NO_SOLUTION),
        usual=nothing,
        watched=nothing,
        day=None if day is None else day[rows],
        barred=np.broadcast_to(barred, hours.points.unit_online.shape)[rows],
    )
    hours = hours.copy()
    hours[rows] = Chase(system, hours[rows], orders).run().hours
    return hours


class Chase:
    """It secures a copy of `scheduled`, which must have been settled."""

    def __init__(self, system: System, scheduled: Hours, orders: Orders) -> None:
        self._system, self._scheduled, self._orders = system, scheduled, orders
        self.hours = scheduled.copy()
        self._last_sound, self._last_moved = (
            scheduled.copy(),
            np.zeros_like(scheduled.offers.online),
        )
        self.operator = Operator(system, self.hours, orders)
        self.failed = np.zeros_like(orders.usual)  # by hour, the outages that were the worst
        self.breaches = Breaches.of_columns()  # that are left
        self._acted = np.zeros(len(scheduled), dtype=bool)

    def run(self) -> Self:
        """What can be seen without solving an outage is acted on first."""
        operator, everything = self.operator, np.ones(len(self.hours), dtype=bool)
        first = self._judge_intact(np.flatnonzero(everything))[1]
        operator.plant.add(self._orders.in_reserve)
        operator.act(first[(first.kind != Kind.RESERVE) | ~operator.plant.changed[first.hour]])
        operator.relief.foresee()
        self._rounds(everything, MOST_ROUNDS)
        if not self._orders.all_or_nothing:
            self._undo_harm(first)
        return self

    def _rounds(self, stale: Flags, rounds: int) -> None:
        """An hour's other outages are solved once nothing in its day is changing any more.

        The last round only judges, and the one before it only takes back what spoilt an hour.
        """
        operator, day, orders = self.operator, self.operator.plant.day, self._orders
        unchecked, cases = stale.copy(), orders.usual.copy()
        for left in reversed(range(rounds)):
            stale, may_act = stale | self._carry_out(), left > 1
            if not (unchecked := unchecked | stale).any():
                break
            rows = np.flatnonzero(stale)
            solution, found = self._judge_intact(rows)
            spoilt = self._spoilt(rows, solution) & (left > 0)
            after = self._judge_outages(self.hours, rows, solution, cases & ~spoilt[:, None])
            found = Breaches.concatenate([found, after])
            for hour in np.flatnonzero(spoilt).tolist():
                if not (may_act and operator.step_back(hour)):
                    self._settle_for_less(hour)
            if may_act:
                operator.act(found[~spoilt[found.hour]])

            if orders.all_or_nothing:  # an hour that is left with a violation needs no more
                unchecked[found.hour[operator.abandoned[found.hour]]] = False
            rows = np.flatnonzero(unchecked & ~np.isin(day, day[self._changing() | spoilt]))
            solution = solve(self._system.grid, self.hours.points[rows])
            rest = self._judge_outages(self.hours, rows, solution, orders.watched & ~cases)
            rest = rest[rest.case != INTACT_CASE]
            if may_act:
                operator.act(rest)
            found = Breaches.concatenate([found, rest])
            self.breaches = Breaches.concatenate([self.breaches[~stale[self.breaches.hour]], found])
            self.failed |= self._system.judge.worst_outages(found, len(day))
            cases[self._changing() & self.hours.solved] = False
            cases |= self.failed
            stale, unchecked[rows] = spoilt, False

    def _spoilt(self, rows: Integers, solution: Solution) -> Flags:
        """The hours whose actions have cost them their solution, or much of their load margin.

        The others of these rows are noted as sound.
        """
        spoilt, sound = np.zeros(len(self.hours), dtype=bool), self.hours.solved[rows]
        if not self._orders.at_any_price and len(at := np.flatnonzero(sound & self._acted[rows])):
            least = self._least_margin[rows[at]]
            sound[at] = ~(load_margin(solution[at], enough=least).value < least)
        spoilt[rows[~sound]], kept = True, rows[sound]
        self._last_sound[kept], self._last_moved[kept] = (
            self.hours[kept],
            self.operator.relief.moved[kept],
        )
        return spoilt & self._scheduled.solved & ~self.operator.abandoned

    @cached_property
    def _least_margin(self) -> Floats:
        scheduled = solve(self._system.grid, self._scheduled.points)
        return KEPT_MARGIN * np.nan_to_num(load_margin(scheduled, enough=AMPLE_MARGIN).value).clip(
            0, AMPLE_MARGIN
        )

    def _settle_for_less(self, hour: int) -> None:
        """Leave the hour as it last was sound, unless that would break a minimum time."""
        operator, at = self.operator, np.array([hour])
        last = self._last_sound[at]
        if not operator.plant.may_return(hour, last.points.unit_online[0]):
            operator.abandon(hour, wholly=True)
            return
        self.hours[at], operator.relief.moved[hour] = last, self._last_moved[hour]
        operator.abandoned[hour], operator.plant.changed[hour] = True, False
        operator.support.changed[hour] = False

    def _undo_harm(self, intact: Breaches) -> None:
        """Where violations are left, compare them with those of the hour as scheduled."""
        scheduled, count = self._scheduled, len(self.hours)
        now = np.where(self.hours.solved, self._harm(self.breaches), np.inf)
        rows = np.flatnonzero(self._acted & scheduled.solved & (now > self._harm(intact)))
        for cases in (self.failed, np.broadcast_to(self._orders.watched, self.failed.shape)):
            solution = solve(self._system.grid, scheduled.points[rows])
            before = Breaches.concatenate(
                [intact, self._judge_outages(scheduled, rows, solution, cases)]
            )
            rows = rows[now[rows] > self._harm(before)[rows] + 1e-6]
        for hour in rows.tolist():
            self.operator.abandon(hour, wholly=False)
        self._rounds(np.zeros(count, dtype=bool), MOST_ROUNDS // 2)

    def _changing(self) -> Flags:
        return self.operator.plant.changed | self.operator.support.changed

    def _judge_intact(self, rows: Integers) -> tuple[Solution, Breaches]:
        hours = self.hours[rows]
        solution = solve(self._system.grid, hours.points)
        self.operator.relief.note_flows(rows, solution)
        return solution, self._system.judge.intact(hours, solution).at(rows)

    def _judge_outages(
        self, hours: Hours, rows: Integers, solution: Solution, cases: Flags
    ) -> Breaches:
        if not (solved := hours.solved[rows]).any():
            return Breaches.of_columns()
        rows, solution = rows[solved], solution[solved]
        found = [self._system.judge.after_outages(solution, cases[rows])]
        if self._orders.further:
            found.append(self._orders.further(solution, cases[rows]))
        return Breaches.concatenate(found).at(rows)

    def _carry_out(self) -> Flags:
        """Dispatch and solve the hours that have been acted on, and say which they are."""
        plant, support, changed = self.operator.plant, self.operator.support, self._changing()
        while len(rows := np.flatnonzero(plant.changed)):
            for hour in rows.tolist():
                self.operator.relief.redispatch(hour)
                plant.changed[hour], changed[hour] = False, True
        if len(rows := np.flatnonzero(changed)):
            self.hours[rows] = settle(self._system.grid, self.hours[rows])
        # An hour that is left alone has its schedule again, rather than no solution.
        lost = ~self.hours.solved & self._scheduled.solved
        back = changed & self.operator.abandoned & lost & (not self._orders.all_or_nothing)
        if len(rows := np.flatnonzero(back)):
            self.hours[rows], self.operator.relief.moved[rows] = self._scheduled[rows], False
        support.changed[:], self._acted = False, self._acted | changed
        return changed

    def _harm(self, breaches: Breaches) -> Floats:
        """By hour, of those that are to be chased."""
        after, intact = ([self._orders.chased(kind, i) for kind in Kind] for i in (False, True))
        weights = np.array([after, np.multiply(intact, INTACT_WEIGHT)])
        weight = weights[1 * (breaches.case == INTACT_CASE), breaches.kind]
        points = np.minimum(breaches.points(), MOST_POINTS)
        return sum_by(breaches.hour, weight * points, len(self.hours))
