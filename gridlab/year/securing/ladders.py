"""Which action to take on a violation.

Each is chased up a ladder of actions, cheapest first. At the top it is given up, and what was done
for it is taken back.
"""

from collections import defaultdict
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

# A number is support in Mvar, with at most so many starts. A name is an action of `Relief`.
Ladder = tuple[int | str, ...]
_RAISE = (4, 8, 8, "cut_flows", "cut_flows")
_LADDERS: dict[int, Ladder] = {
    Kind.OVERLOAD: ("hold",) * 4,
    Kind.LOW_VOLTAGE: _RAISE,
    Kind.HIGH_VOLTAGE: (1, 2, 4),
    Kind.VOLTAGE_DROP: _RAISE,
    Kind.VOLTAGE_RISE: (1, 2, 4),
    Kind.RESERVE: ("add_reserve",) * 3,
    Kind.CAPACITY: ("add_capacity",) * 8,
    Kind.MARGIN: (1, 2, 4, "cut_flows", 8, "cut_flows", 16, "cut_flows"),
    Kind.NO_SOLUTION: ("hold_estimates", 1, 2, "cut_flows", 4, "cut_flows", 16, "cut_flows"),
}
_AT_A_BUS = Kind.LOW_VOLTAGE, Kind.HIGH_VOLTAGE, Kind.VOLTAGE_DROP, Kind.VOLTAGE_RISE
_REACTIVE_OVERLOAD = (0, 0, "hold", "hold", 2, "hold")
_COLLAPSE = (*_LADDERS[Kind.NO_SOLUTION], *(64, "cut_flows") * 3, 1000)  # of the intact grid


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

    def step_back(self, hour: int) -> None:
        """The last actions have cost the hour its solution. Failing those, all go."""
        if not self._latest[hour]:
            self.abandon(hour, wholly=self._orders.all_or_nothing)
        for subject in self._latest[hour]:
            rung, size = self._rungs[hour][subject]
            self._rungs[hour][subject] = rung + 1, size
            self._withdraw(hour, subject, for_good=subject.kind in (Kind.OVERLOAD, Kind.RESERVE))
        self._latest[hour] = []

    def abandon(self, hour: int, *, wholly: bool = False) -> None:
        """Take back all that was done for the hour's own sake. The first time, start again on the
        intact grid's criteria alone.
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
            if isinstance(self._ladder(breach)[1], str):
                if not later:
                    by_mw.append((breach, size))
                elif breach.kind == Kind.OVERLOAD:
                    self.relief.hold(breach)
            elif not later and len(by_mvar[hour]) < VOLTAGES_AN_HOUR:
                if breach.kind in _AT_A_BUS:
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

    def _take(self, action: int | str, breach: Breach, plans: Plans | None, row: int) -> bool:
        if plans and isinstance(action, int):
            return self.support.carry_out(plans, row, breach.subject, action)
        if plans and action == "cut_flows":
            needs = plans.needs
            return self.relief.cut_flows(
                breach, needs.nearness[row] if needs.located[row] else None
            )
        return getattr(self.relief, str(action))(breach)

    def _withdraw(self, hour: int, subject: Subject, *, for_good: bool) -> None:
        if for_good:
            pocket = self._pocket(subject.element) if subject.kind in _AT_A_BUS else ()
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
        return set(np.flatnonzero(rises_pu > 0.7 * rises_pu[bus]).tolist())
