"""A plan that leaves the fewest of a sample's hours failing, made as cheap as a few trials can."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from gridlab.errors import InputError
from gridlab.planning.reinforcing.catalogue import (
    OWN,
    Catalogue,
    Item,
    Plan,
    change_of,
    cost_of,
    with_item,
)
from gridlab.planning.reinforcing.growing import Growth
from gridlab.planning.reinforcing.shortlist import Trouble
from gridlab.planning.reinforcing.trials import Sample, Trials, Year

MOST_ITEMS, MOST_ROUNDS, MOST_RECOMBINED = 30, 16, 12
LEAST_GAIN = 0.05  # of the hours that the lightest of the sample stands for
TRIALS_A_REGROWTH = 8  # about


def plan_for(
    year: Year, hours: Sample, first: int, catalogue: Catalogue, built: Plan, most_trials: int
) -> tuple[Plan, dict[Trouble, int]]:
    """A plan for the `first` of these hours, grown again for any of the others that it fails.

    It has all that is `built`, at that size or more. With it come the troubles that no item eased.
    """
    others = hours[np.arange(first, len(hours.rows))]
    search = _Search(Trials(year, hours[np.arange(first)]), catalogue, built, most_trials)
    plan, useless = search.improved(built)
    if plan != built and len(others.rows):
        missed = first + np.flatnonzero(Trials(year, others).operated(change_of(plan)).trouble)
        if len(missed):
            added = missed[np.unique(np.linspace(0, len(missed) - 1, first // 2 + 1).astype(int))]
            sample = hours[np.r_[:first, added]]
            sample.weight[first:] = hours.weight[missed].sum() / len(added)
            search = _Search(Trials(year, sample), catalogue, built, most_trials // 3)
            plan, useless = search.improved(plan)
    return search.ordered(plan), useless


class _Search:
    """`most_trials` bounds the work of making a plan cheaper."""

    def __init__(self, trials: Trials, catalogue: Catalogue, built: Plan, most_trials: int) -> None:
        self._trials, self._catalogue, self._trials_left = trials, catalogue, most_trials
        self._built = {item.place: item for item in built}

    def improved(self, plan: Plan) -> tuple[Plan, dict[Trouble, int]]:
        """Grown, and then with each item left out, made smaller, or replaced by others."""
        plan, useless = self._grown(plan, lambda item: True, 0.0)
        goal = self._failing(plan)
        plan = self._pruned(plan, self._new(plan), goal)
        for item in self._new(plan):
            plan = self._shrunk(plan, item, goal)
        waiting = self._new(plan := self._recombined(plan, goal))
        while waiting and self._trials_left > 0:
            if (item := waiting.pop(0)) in plan:
                other = self._replaced(plan, item, goal)
                if cost_of(other) < cost_of(plan):
                    plan, waiting = other, waiting + [new for new in other if new not in plan]
        return plan, useless

    def ordered(self, plan: Plan) -> Plan:
        """What is built stays first. The rest go by the hours that each saves, for its cost."""
        places = list(self._built)

        def rank(item: Item) -> tuple[float, ...]:
            if item.place in places:
                return 0, places.index(item.place)
            return 1, (self._failing(plan) - self._failing(self._without(plan, item))) / item.cost

        return tuple(sorted(sorted(plan), key=rank))

    def _failing(self, plan: Plan) -> float:
        """The hours that no operator could cure, as the sample has them."""
        try:
            trial = self._trials.operated(change_of(plan))
        except InputError:  # an item may build on another
            return np.inf
        return round(float(self._trials.sample.weight @ (trial.trouble > 0)), 6)

    def _grown(
        self, plan: Plan, allowed: Callable[[Item], bool], goal: float
    ) -> tuple[Plan, dict[Trouble, int]]:
        """Until no more than `goal` hours fail, or nothing helps."""
        least = LEAST_GAIN * self._trials.sample.weight.min()
        growth = Growth(self._trials, self._catalogue, allowed, lambda cost: least)
        for _ in range(MOST_ROUNDS):
            if not goal < self._failing(plan) < np.inf or len(plan) >= MOST_ITEMS:
                break
            trial, before = self._trials.operated(change_of(plan)), (plan, len(growth.passed))
            plan = growth.round(plan, trial, trial)[0]
            if (plan, len(growth.passed)) == before:
                break
        return plan, growth.passed

    def _recombined(self, plan: Plan, goal: float) -> Plan:
        """A few projects of the user's are tried in every cheaper set that has room for no more."""
        own = [item for item in self._catalogue.own if item.place not in self._built]
        if len(own) > MOST_RECOMBINED:
            return plan
        sets = [chosen for size in range(len(own)) for chosen in combinations(own, size + 1)]
        failed: list[set[Item]] = []
        for chosen in sorted(sets, key=cost_of, reverse=True):
            other = (*(item for item in plan if item not in own), *chosen)
            if cost_of(other) >= cost_of(plan) or any(set(chosen) <= more for more in failed):
                continue
            if self._trials_left <= 0:
                break
            self._trials_left -= 1
            if self._failing(other) <= goal:
                plan = self._pruned(other, self._new(other), goal)
            elif self._failing(other) < np.inf:
                failed.append(set(chosen))
        return plan

    def _replaced(self, plan: Plan, item: Item, goal: float) -> Plan:
        def allowed(new: Item) -> bool:
            return new.place != item.place and (new.cost < item.cost or new.kind == OWN)

        self._trials_left -= TRIALS_A_REGROWTH
        other = self._grown(self._without(plan, item), allowed, goal)[0]
        if self._failing(other) > goal:
            return plan
        added = [new for new in self._new(other) if new not in plan]
        if any(new.kind == OWN for new in added):  # one project may do the work of several
            self._trials_left -= len(other)
            other = self._pruned(other, [old for old in self._new(other) if old in plan], goal)
        for new in added:
            other = self._shrunk(other, new, goal)
        return other

    def _pruned(self, plan: Plan, items: list[Item], goal: float) -> Plan:
        for item in items:
            if self._failing(shorter := self._without(plan, item)) <= goal:
                plan = shorter
        return plan

    def _shrunk(self, plan: Plan, item: Item, goal: float) -> Plan:
        """By bisection among its sizes, after one step down. The least is not to build it."""
        least = self._built[item.place].size if item.place in self._built else 0
        sizes = [size for size in self._catalogue.sizes(*item.place) if least < size < item.size]
        smaller = (with_item(plan, self._catalogue.item(*item.place, size)) for size in sizes)
        plans = [self._without(plan, item), *smaller, plan]
        low, high, at = -1, len(plans) - 1, len(plans) - 2
        while high - low > 1 and self._trials_left > 0:
            self._trials_left -= 1
            low, high = (low, at) if self._failing(plans[at]) <= goal else (at, high)
            at = (low + high + 1) // 2
        return plans[high]

    def _new(self, plan: Plan) -> list[Item]:
        """The dearest first."""
        new = (item for item in plan if item != self._built.get(item.place))
        return sorted(new, key=lambda item: (-item.cost, item))

    def _without(self, plan: Plan, item: Item) -> Plan:
        """Or with it only as large as it is built."""
        if built := self._built.get(item.place):
            return with_item(plan, built)
        return tuple(other for other in plan if other != item)
