"""Securing: judge the hours in AC, act on what fails, and repeat until nothing more helps.

No hour ends worse than it was scheduled, unless another hour's start has made it so.
"""

import numpy as np

from gridlab.grid.model import Flags, Floats, Integers
from gridlab.steady.power_flow import solve
from gridlab.steady.solution import Solution
from gridlab.year.hours import Hours, settle
from gridlab.year.linear import sum_by
from gridlab.year.securing.breaches import INTACT_CASE, Breaches, Kind
from gridlab.year.securing.ladders import Operator
from gridlab.year.securing.orders import Orders
from gridlab.year.securing.system import System

MOST_ROUNDS = 24
MOST_POINTS = 200.0  # of severity: what one violation, or an outage with no solution, counts for
INTACT_WEIGHT = 10.0  # of a violation that is there all the time, against one after an outage


class Chase:
    """It secures a copy of `scheduled`, which must have been settled, as it is made."""

    def __init__(self, system: System, scheduled: Hours, orders: Orders) -> None:
        self._system, self._scheduled, self._orders = system, scheduled, orders
        self.hours = scheduled.copy()
        self.operator = operator = Operator(system, self.hours, orders)
        self.failed = np.zeros_like(orders.usual)  # the outages that ever did, by hour
        self.breaches = Breaches.of_columns()  # that are left
        self._acted = np.zeros(len(scheduled), dtype=bool)

        first = self._judge_intact(np.arange(len(scheduled)))[1]
        operator.plant.add(orders.in_reserve)
        operator.act(first[(first.kind != Kind.RESERVE) | ~operator.plant.changed[first.hour]])
        operator.relief.foresee()
        self._run(np.ones(len(scheduled), dtype=bool), MOST_ROUNDS)
        if not orders.all_or_nothing:
            self._undo_harm(first)

    def _run(self, stale: Flags, rounds: int) -> None:
        """An hour's other outages are solved once nothing in its day is changing any more."""
        operator, day = self.operator, self.operator.plant.day
        unchecked, cases = stale.copy(), self._orders.usual.copy()
        for left in reversed(range(rounds)):
            stale = stale | self._carry_out()
            if not (unchecked := unchecked | stale).any():
                break
            rows = np.flatnonzero(stale)
            solution, found = self._judge_intact(rows)
            found = Breaches.concatenate(
                [found, self._judge_outages(self.hours, rows, solution, cases)]
            )
            spoilt = stale & ~self.hours.solved & self._scheduled.solved & ~operator.abandoned
            for hour in np.flatnonzero(spoilt).tolist():
                operator.step_back(hour) if left > 2 else operator.abandon(hour, wholly=True)
            if left > 1:
                operator.act(found[~spoilt[found.hour]])

            rows = np.flatnonzero(unchecked & ~np.isin(day, day[self._changing()]))
            solution = solve(self._system.grid, self.hours.points[rows])
            rest = self._judge_outages(self.hours, rows, solution, self._orders.watched & ~cases)
            rest = rest[rest.case != INTACT_CASE]
            if left > 1:
                operator.act(rest)
            kept = self.breaches[~stale[self.breaches.hour]]
            self.breaches = Breaches.concatenate([kept, found, rest])
            self.failed |= self._system.judge.worst_outages(
                Breaches.concatenate([found, rest]), len(day)
            )
            cases[self._changing() & self.hours.solved] = False
            cases |= self.failed
            stale, unchecked[rows] = spoilt, False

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
            self.operator.abandon(hour)
        self._run(np.zeros(count, dtype=bool), MOST_ROUNDS // 2)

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
        # An hour that is left alone is its schedule again, steps and all, if it can be.
        same = (self.hours.points.unit_online == self._scheduled.points.unit_online).all(axis=1)
        lost = ~self.hours.solved & self._scheduled.solved
        back = changed & self.operator.abandoned & (same | lost) & (not self._orders.all_or_nothing)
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
