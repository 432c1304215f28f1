"""Securing: judge the hours in AC, act on what fails, and repeat until nothing more helps.

Each violation is chased up a ladder of actions, cheapest first. At the top it is given up, and
what was done for it is taken back.
"""

import numpy as np

from gridlab.grid.model import Flags, Integers
from gridlab.steady.power_flow import solve
from gridlab.steady.solution import Solution
from gridlab.year.hours import Hours, settle
from gridlab.year.securing.breaches import Breach, Breaches, Kind, Subject
from gridlab.year.securing.needs import Need, needs_of
from gridlab.year.securing.orders import INTACT_CASE, Orders
from gridlab.year.securing.plant import Plant
from gridlab.year.securing.relief import Relief
from gridlab.year.securing.support import Support
from gridlab.year.securing.system import System

MOST_ROUNDS = 24
PROGRESS = 0.5  # an action is repeated while it leaves no more than this of a violation
REACTIVE_SHARE = 0.6  # of an overload's MVA, above which its Mvar are the first to act on
GATES_A_BRANCH = 2  # of the outages that overload it, in one round

# A number is support in Mvar, with at most so many starts. A name is an action of `Relief`.
_RAISE = (2, 4, 8, "cut_flows", "cut_flows", 8, "cut_flows")
_LADDERS: dict[int, tuple[int | str, ...]] = {
    Kind.OVERLOAD: ("hold",) * 4,
    Kind.LOW_VOLTAGE: _RAISE,
    Kind.HIGH_VOLTAGE: (1, 2, 4),
    Kind.VOLTAGE_DROP: _RAISE,
    Kind.VOLTAGE_RISE: (1, 2, 4),
    Kind.RESERVE: ("add_reserve",) * 3,
    Kind.CAPACITY: ("add_capacity",) * 8,
    Kind.MARGIN: (1, 2, 4, "cut_flows", 8, "cut_flows", 16, "cut_flows"),
    Kind.NO_SOLUTION: ("hold_estimates", 1, 2, *("cut_flows", 4, "cut_flows", 16) * 2, 64, 256),
}
_REACTIVE_OVERLOAD = (0, 0, "hold", "hold", 2, "hold")


class Chase:
    """It secures a copy of `scheduled`, which must be solved, as it is made."""

    def __init__(self, system: System, scheduled: Hours, orders: Orders) -> None:
        self._system, self._orders, count = system, orders, len(scheduled)
        self.hours = hours = scheduled.copy()
        self._plant = Plant(system.grid, hours, orders.day, orders.barred)
        self._support = Support(system, hours, self._plant)
        self.relief = Relief(system, hours, self._plant, orders.gates, self._is_chased)
        self.failed = np.zeros_like(orders.usual)  # the outages that ever did, by hour
        self.breaches = Breaches.of_columns()  # that are left
        self.given_up: list[set[Subject]] = [set() for _ in range(count)]
        self._rungs: dict[tuple[int, Subject], tuple[int, float]] = {}
        self._run()

    def _run(self) -> None:
        """An hour's other outages are solved once nothing in its day is changing any more."""
        plant, orders, everything = self._plant, self._orders, np.arange(len(self.hours))
        found = self._judge_intact(everything)[1]
        plant.add(orders.in_reserve)
        self._act(found[(found.kind != Kind.RESERVE) | ~plant.changed[found.hour]])
        self.relief.foresee()
        stale, unchecked = np.ones((2, len(everything)), dtype=bool)
        cases = orders.usual.copy()
        for turn in range(1, MOST_ROUNDS + 1):
            changed = self._carry_out()
            stale, unchecked = stale | changed, unchecked | changed
            if not unchecked.any():
                break
            last, rows = turn == MOST_ROUNDS, np.flatnonzero(stale)
            solution, found = self._judge_intact(rows)
            found = Breaches.concatenate([found, self._judge_outages(rows, solution, cases)])
            kept = self.breaches[~stale[self.breaches.hour]]
            self._act(found[:0] if last else found)

            busy = np.isin(plant.day, plant.day[plant.changed | self._support.changed])
            rows = np.flatnonzero(unchecked & ~busy)
            solution = solve(self._system.grid, self.hours.points[rows])
            rest = self._judge_outages(rows, solution, orders.watched & ~cases)
            rest = rest[rest.case != INTACT_CASE]
            self._act(rest[:0] if last else rest)
            self.breaches = Breaches.concatenate([kept, found, rest])
            after = self.breaches[self.breaches.case != INTACT_CASE]
            self.failed[after.hour, after.case] = True
            moves_on = (plant.changed | self._support.changed) & self.hours.solved
            cases[moves_on] = False
            cases |= self.failed
            stale[:], unchecked[rows] = False, False

    def _judge_intact(self, rows: Integers) -> tuple[Solution, Breaches]:
        hours = self.hours[rows]
        solution = solve(self._system.grid, hours.points)
        self.relief.note_flows(rows, solution)
        self._support.control[rows] = solution.control
        return solution, self._system.judge.intact(hours, solution).at(rows)

    def _judge_outages(self, rows: Integers, solution: Solution, cases: Flags) -> Breaches:
        solved = self.hours.solved[rows]
        if not solved.any():
            return Breaches.of_columns()
        rows, solution = rows[solved], solution[solved]
        found = [self._system.judge.after_outages(solution, cases[rows])]
        if self._orders.further:
            found.append(self._orders.further(solution, cases[rows]))
        return Breaches.concatenate(found).at(rows)

    def _carry_out(self) -> Flags:
        """Dispatch and solve the hours that have been acted on, and say which they are."""
        plant, changed = self._plant, self._support.changed.copy()
        while len(rows := np.flatnonzero(plant.changed)):
            for hour in rows.tolist():
                self.relief.redispatch(hour)
                plant.changed[hour], changed[hour] = False, True
        if len(rows := np.flatnonzero(changed)):
            self.hours[rows] = settle(self._system.grid, self.hours[rows])
        self._support.changed[:] = False
        return changed

    def _is_chased(self, hour: int, subject: Subject) -> bool:
        given_up = self.given_up[hour]
        if subject in given_up or (given_up and self._orders.all_or_nothing):
            return False
        return self._orders.chased(subject)

    def _act(self, found: Breaches) -> None:
        """On the worst of each subject, and on one voltage in each case."""
        chosen: list[tuple[Breach, tuple[int | str, ...], float]] = []
        times: dict[tuple[int, Subject], int] = {}
        places: set[tuple[object, ...]] = set()
        for breach, size in found.worst_first():
            hour, subject = breach.hour, breach.subject
            if not self._is_chased(hour, subject):
                continue
            ladder = _REACTIVE_OVERLOAD if self._is_reactive(breach) else _LADDERS[breach.kind]
            times[hour, subject] = times.get((hour, subject), 0) + 1
            if times[hour, subject] > 1:
                if ladder[0] == "hold" and times[hour, subject] <= GATES_A_BRANCH:
                    self.relief.hold(breach)
            elif Kind.OVERLOAD < breach.kind < Kind.RESERVE:
                rises = breach.value < breach.limit
                own = {(hour, rises, "bus", breach.element), (hour, rises, "case", breach.case)}
                if breach.case == INTACT_CASE:
                    own = {(hour, rises, "bus", breach.element)}
                if places.isdisjoint(own):
                    chosen.append((breach, ladder, size))
                places |= own
            else:
                chosen.append((breach, ladder, size))

        by_mvar = [breach for breach, ladder, _ in chosen if not isinstance(ladder[1], str)]
        points, top_pu = self.hours.points, self._support.range_pu[1]
        found_needs = needs_of(self._system, points, self._plant.idle, top_pu, by_mvar)
        needs = dict(zip(by_mvar, found_needs, strict=True))
        for breach, ladder, size in chosen:
            key = breach.hour, breach.subject
            rung, before = self._rungs.get(key, (0, np.inf))
            rung += size > PROGRESS * before
            while rung < len(ladder) and not self._take(ladder[rung], breach, needs.get(breach)):
                rung += 1
            self._rungs[key] = rung, size
            if rung >= len(ladder):
                self.given_up[breach.hour].add(breach.subject)
                if not self._orders.all_or_nothing:
                    self._support.withdraw(*key)
                    self.relief.withdraw(breach)

    def _take(self, action: int | str, breach: Breach, need: Need | None) -> bool:
        if isinstance(action, int):
            return bool(need and need.in_reach and self._support.meet(need, breach.subject, action))
        if action == "cut_flows":
            return self.relief.cut_flows(breach, self._support.soft_effects(need) if need else None)
        return getattr(self.relief, action)(breach)

    def _is_reactive(self, breach: Breach) -> bool:
        if breach.kind != Kind.OVERLOAD:
            return False
        flow_mva = self._system.rating_mva(breach.case)[breach.element] * breach.value / 100
        return abs(breach.mvar) > REACTIVE_SHARE * flow_mva
