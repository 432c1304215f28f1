"""Which action to take on a violation.

Each is chased up a ladder of actions, cheapest first. At the top it is given up, and what was done
for it is taken back.
"""

from collections import defaultdict
from enum import Enum, auto
from functools import cache

import numpy as np

from gridlab.year.hours import Hours
from gridlab.year.securing.breaches import (
    CASES_A_SUBJECT,
    INTACT_CASE,
    Breach,
    Breaches,
    Kind,
    Subject,
)
from gridlab.year.securing.needs import needs_of
from gridlab.year.securing.orders import Orders
from gridlab.year.securing.plant import Plant
from gridlab.year.securing.relief import Relief
from gridlab.year.securing.support import Plans, Support
from gridlab.year.securing.system import System

PROGRESS = 0.5  # an action is repeated while it leaves no more than this of a violation
REACTIVE_SHARE = 0.6  # of an overload's MVA, above which its Mvar are the first to act on
VOLTAGES_AN_HOUR = 12  # that are acted on in one round
POCKET_NEARNESS = 0.7  # of what a Mvar does at the bus itself


class Act(Enum):
    HOLD = auto()  # a flow to its rating
    HOLD_ESTIMATES = auto()
    CUT_FLOWS = auto()
    ADD_RESERVE = auto()
    ADD_CAPACITY = auto()
    MAKE_ROOM = auto()  # for the least outputs
    STOP = auto()  # a unit that cannot help making Mvar


# A number is support in Mvar, with at most so many starts.
Ladder = tuple[int | Act, ...]
_CUT = Act.CUT_FLOWS
_UNSOLVED = (Act.HOLD_ESTIMATES, 1, 2, _CUT, 4, _CUT, 16, _CUT)
_LADDERS: dict[int, Ladder] = {
    Kind.OVERLOAD: (Act.HOLD,) * 4,
    Kind.LOW_VOLTAGE: (4, 8, 8, _CUT, _CUT),
    Kind.HIGH_VOLTAGE: (1, 2, 4, Act.STOP),
    Kind.VOLTAGE_DROP: (4, 8, 8, _CUT, _CUT),
    Kind.VOLTAGE_RISE: (1, 2, 4),
    Kind.RESERVE: (Act.ADD_RESERVE,) * 3,
    Kind.CAPACITY: (Act.ADD_CAPACITY,) * 8,
    Kind.SURPLUS: (Act.MAKE_ROOM,),
    Kind.MARGIN: (1, 2, 4, _CUT, 8, _CUT, 16, _CUT),
    Kind.CONTROLS_STOPPED: _UNSOLVED,
    Kind.NO_SOLUTION: _UNSOLVED,
}
_REACTIVE_OVERLOAD = (0, 0, Act.HOLD, Act.HOLD, 2, Act.HOLD)
_COLLAPSE = (Act.HOLD_ESTIMATES, 1, 2, *(Act.STOP,) * 3, _CUT, 4, _CUT, 16, *(_CUT, 64) * 4, 1000)
_BY_MW = Kind.RESERVE, Kind.CAPACITY, Kind.SURPLUS
_VOLTAGES = Kind.LOW_VOLTAGE, Kind.HIGH_VOLTAGE, Kind.VOLTAGE_DROP, Kind.VOLTAGE_RISE


class Operator:
    """It acts on `hours`, which `plant`, `support` and `relief` change in place."""

    def __init__(self, system: System, hours: Hours, orders: Orders) -> None:
        self._system, self._hours, self._orders = system, hours, orders
        self.plant = Plant(system.grid, hours, orders.day, orders.barred)
        self.support = Support(system, hours, self.plant)
        self.relief = Relief(system, hours, self.plant, orders, self.is_chased)
        self.given_up = [set[Subject]() for _ in range(len(hours))]
        self.abandoned, self._intact_only = np.zeros((2, len(hours)), dtype=bool)
        self._rungs = [dict[Subject, tuple[int, float]]() for _ in range(len(hours))]
        self._latest = [list[Subject]() for _ in range(len(hours))]  # that were last acted on
        self._pocket = cache(self._pocket_of)

    def is_chased(self, hour: int, subject: Subject) -> bool:
        if self.abandoned[hour] or subject in self.given_up[hour]:
            return False
        in_scope = subject.intact or not self._intact_only[hour]
        return in_scope and self._orders.chased(subject.kind, subject.intact)

    def act(self, found: Breaches) -> None:
        """An hour's needs for Mvar are met in turn, so that each counts on what was done before."""
        by_mw, by_mvar = self._chosen(found)
        for hour in {breach.hour for breach, _ in by_mw} | by_mvar.keys():
            self._latest[hour] = []
        for breach, size in by_mw:
            self._climb(breach, size, None, 0)
        if not by_mvar:
            return
        items = [(turn, *item) for own in by_mvar.values() for turn, item in enumerate(own)]
        turns, breaches, sizes = zip(*items, strict=True)
        table = Breaches.of(*map(np.array, zip(*breaches, strict=True)))
        state = self._hours.points, self.plant.idle, self.support.range_pu[1]
        needs = needs_of(self._system, *state, table)
        for turn in range(max(turns) + 1):
            at = np.flatnonzero(np.equal(turns, turn))
            plans = self.support.plan(needs[at])
            for row, k in enumerate(at.tolist()):
                self._climb(breaches[k], sizes[k], plans, row)

    def step_back(self, hour: int) -> bool:
        """The last actions have spoilt the hour. Says whether any are left to undo.

        Those for a voltage go first, as the least sure, and then those on MW.
        """
        latest = self._latest[hour]
        sure = [subject for subject in latest if subject.kind in (Kind.OVERLOAD, *_BY_MW)]
        unsure = [subject for subject in latest if subject not in sure]
        for subject in unsure or sure:
            rung, size = self._rungs[hour][subject]
            self._rungs[hour][subject] = rung + 1, size
            self._withdraw(hour, subject, for_good=not unsure)
        self._latest[hour] = sure if unsure else []
        return bool(latest)

    def abandon(self, hour: int, *, wholly: bool) -> None:
        """Take back all that was done for the hour's own sake.

        The first time, unless `wholly`, it starts again on the intact grid's criteria alone.
        """
        self.abandoned[hour], self._intact_only[hour] = wholly or self._intact_only[hour], True
        for subject in self._rungs[hour]:
            self.support.withdraw(hour, subject)
        self.relief.forget(hour)
        self._rungs[hour], self._latest[hour] = {}, []

    def _chosen(
        self, found: Breaches
    ) -> tuple[list[tuple[Breach, float]], dict[int, list[tuple[Breach, float]]]]:
        """The worst of each subject, but only one voltage for each outage and for each pocket."""
        by_mw, by_mvar = [], defaultdict[int, list[tuple[Breach, float]]](list)
        cases, found = set[tuple[int, bool, int]](), self._system.judge.worst_first(found)
        place = found.place_in_subject()
        found, place = found[place < CASES_A_SUBJECT], place[place < CASES_A_SUBJECT]
        buses = defaultdict[tuple[int, bool], list[int]](list)
        for breach, size, later in zip(
            found.rows(), found.points().tolist(), place.tolist(), strict=True
        ):
            hour, subject = breach.hour, breach.subject
            if not self.is_chased(hour, subject):
                continue
            if breach.kind in _BY_MW or self._ladder(breach)[0] == Act.HOLD:
                if not later:
                    by_mw.append((breach, size))
                elif breach.kind == Kind.OVERLOAD:
                    self.relief.hold(breach)
            elif not later and len(by_mvar[hour]) < VOLTAGES_AN_HOUR:
                if breach.kind in _VOLTAGES:
                    low = breach.value < breach.limit
                    near, others = self._pocket(breach.element), buses[hour, low]
                    if (hour, low, breach.case) in cases or not near.isdisjoint(others):
                        continue
                    others.append(breach.element)
                    cases |= {(hour, low, breach.case)} - {(hour, low, INTACT_CASE)}
                by_mvar[hour].append((breach, size))
        return by_mw, {hour: own for hour, own in by_mvar.items() if own}

    def _climb(self, breach: Breach, size: float, plans: Plans | None, row: int) -> None:
        hour, subject, ladder = breach.hour, breach.subject, self._ladder(breach)
        if not self.is_chased(hour, subject):
            return
        rung, before = self._rungs[hour].get(subject, (0, np.inf))
        rung += size > PROGRESS * before
        while rung < len(ladder) and not self._take(ladder[rung], breach, plans, row):
            rung += 1
        self._rungs[hour][subject] = rung, size
        if rung < len(ladder):
            self._latest[hour].append(subject)
        elif self._orders.all_or_nothing:
            self.abandoned[hour] = True
        else:
            self._withdraw(hour, subject, for_good=True)

    def _take(self, action: int | Act, breach: Breach, plans: Plans | None, row: int) -> bool:
        relief, needs = self.relief, plans.needs if plans else None
        match action:
            case int() if plans:
                return self.support.carry_out(plans, row, breach.subject, action)
            case Act.STOP if needs:
                return self.support.stop_unit(needs, row, breach.subject)
            case Act.CUT_FLOWS if needs:
                return relief.cut_flows(breach, needs.nearness[row] if needs.located[row] else None)
            case Act.HOLD:
                return relief.hold(breach)
            case Act.HOLD_ESTIMATES:
                return relief.hold_estimates(breach)
            case Act.ADD_RESERVE:
                return relief.add_reserve(breach)
            case Act.ADD_CAPACITY:
                return relief.add_capacity(breach)
            case _:
                return relief.make_room(breach)

    def _withdraw(self, hour: int, subject: Subject, *, for_good: bool) -> None:
        if for_good:
            pocket = self._pocket(subject.element) if subject.kind in _VOLTAGES else ()
            self.given_up[hour] |= {subject, *(subject._replace(element=bus) for bus in pocket)}
        self.support.withdraw(hour, subject)
        self.relief.withdraw(hour, subject)

    def _ladder(self, breach: Breach) -> Ladder:
        if breach.kind == Kind.OVERLOAD:
            flow_mva = self._system.rating_mva(breach.case, breach.element) * breach.value / 100
            if abs(breach.mvar) > REACTIVE_SHARE * flow_mva:
                return _REACTIVE_OVERLOAD
        if breach.kind == Kind.NO_SOLUTION and breach.case == INTACT_CASE:
            return _COLLAPSE
        return _LADDERS[breach.kind]

    def _pocket_of(self, bus: int) -> set[int]:
        """The buses of its pocket, where a Mvar does nearly as much for it as at the bus itself."""
        system, intact = self._system, [self._system.outage(INTACT_CASE)]
        stiffness_pu = system.stiffness_pu(system.grid.units.online[None], intact)
        own = 1.0 * (np.arange(len(system.grid.buses)) == bus)
        (rises_pu,) = system.voltages.rises_pu(own[None], stiffness_pu, intact)
        return set(np.flatnonzero(rises_pu > POCKET_NEARNESS * rises_pu[bus]).tolist())
