"""Growing a plan by what does most for its cost, and then making it cheaper."""

import heapq
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gridlab.errors import InputError
from gridlab.grid.model import Floats
from gridlab.planning.reinforcing.catalogue import (
    OWN,
    Catalogue,
    Item,
    Plan,
    change_of,
    cost_of,
    with_item,
)
from gridlab.planning.reinforcing.shortlist import Trouble, shortlist
from gridlab.planning.reinforcing.trials import Sample, Trial, Trials, Year

MOST_ITEMS, MOST_ROUNDS = 30, 16
LEAST_GAIN = 0.05  # of the hours that the lightest of the sample stands for
MOST_FOR_SECURING, SURE_SAVING = 4, 2.0  # times its cost, since the estimate is rough


class Search:
    """`most_trials` bounds the work of making a plan cheaper."""

    def __init__(self, year: Year, sample: Sample, catalogue: Catalogue, most_trials: int) -> None:
        self._trials, self._catalogue, self._weight = Trials(year, sample), catalogue, sample.weight
        self._trials_left = most_trials
        self.tried: dict[Trouble, int] = {}  # for which nothing helped, with the number of items

    def failing(self, plan: Plan) -> float:
        """The hours that no operator could cure, as the sample has them."""
        try:
            return float(self._weight @ (self._trials.operated(change_of(plan)).trouble > 0))
        except InputError:  # such as an item that builds on another
            return np.inf

    def grown(
        self, plan: Plan, allowed: Callable[[Item], bool] = lambda item: True, goal: float = 0.0
    ) -> Plan:
        """Until no more than `goal` hours fail, or nothing helps."""
        passed: dict[Trouble, int] = {}
        for _ in range(MOST_ROUNDS):
            if self.failing(plan) <= goal or len(plan) >= MOST_ITEMS:
                break
            trial, before = self._trials.operated(change_of(plan)), len(passed)
            least = LEAST_GAIN * self._weight.min()
            grown = self._round(plan, trial, passed, allowed, lambda cost: least)  # noqa: B023
            if grown == plan and len(passed) == before:
                break
            plan = grown
        self.tried = passed | self.tried
        return plan

    def for_securing(self, plan: Plan, charge: float) -> Plan:
        """More items, each of which promises to save far more than `charge` times its cost.

        The sample's hours are as they were scheduled, and their weights are costs of securing.
        """
        built = {item.place for item in plan}
        trial = self._trials.held(change_of(plan))
        grown = self._round(
            plan,
            trial,
            {},
            lambda i: i.place not in built,
            lambda cost: SURE_SAVING * charge * cost,
        )
        return grown[len(plan) :][:MOST_FOR_SECURING]

    def cheapened(self, plan: Plan) -> Plan:
        """No more hours fail. Each item is left out, made smaller, or replaced by others."""
        goal = self.failing(plan)
        plan = self._pruned(plan, goal)
        for item in sorted(plan, key=lambda item: -item.cost):
            plan = self._shrunk(plan, item, goal)
        waiting = sorted(plan, key=lambda item: item.cost)
        while waiting and self._trials_left > 0:
            if (item := waiting.pop()) not in plan:
                continue
            other = self._replaced(plan, item, goal)
            if cost_of(other) < cost_of(plan) and self.failing(other) <= goal:
                waiting += [new for new in other if new not in plan]
                plan = other
        return plan

    def ordered(self, plan: Plan) -> Plan:
        """By the hours that would fail without each, for its cost."""

        def worth(item: Item) -> float:
            return (self.failing(_without(plan, item)) - self.failing(plan)) / item.cost

        return tuple(sorted(plan, key=lambda item: (-worth(item), item)))

    def _replaced(self, plan: Plan, item: Item, goal: float) -> Plan:
        def allowed(new: Item) -> bool:
            return new.place != item.place and (new.cost < item.cost or new.kind == OWN)

        self._trials_left -= 8
        other = self.grown(_without(plan, item), allowed, goal)
        if self.failing(other) > goal:
            return plan
        if OWN in {new.kind for new in other}:  # one project may do the work of several
            self._trials_left -= len(other)
            other = self._pruned(other, goal, last=set(other) - set(plan))
        for new in [new for new in other if new not in plan]:
            other = self._shrunk(other, new, goal)
        return other

    def _pruned(self, plan: Plan, goal: float, last: set[Item] | None = None) -> Plan:
        for item in sorted(plan, key=lambda item: (item in (last or ()), -item.cost)):
            if self.failing(shorter := _without(plan, item)) <= goal:
                plan = shorter
        return plan

    def _shrunk(self, plan: Plan, item: Item, goal: float) -> Plan:
        while self._trials_left > 0 and (smaller := self._catalogue.smaller(item)):
            self._trials_left -= 1
            if self.failing(with_item(plan, smaller)) > goal:
                break
            plan, item = with_item(plan, smaller), smaller
        return plan

    def _round(
        self,
        plan: Plan,
        trial: Trial,
        passed: dict[Trouble, int],
        allowed: Callable[[Item], bool],
        least_gain: Callable[[float], float],
    ) -> Plan:
        """Add the best item for each of the worst troubles, and note those that none helps.

        An item's gain only falls as others are added, so it is found again only when it leads.
        """
        listed = shortlist(trial, self._weight, plan, self._catalogue, passed)
        listed |= {
            Trouble(-1, own.element): [own] for own in self._catalogue.own if own not in plan
        }
        scale: Floats = self._weight / trial.trouble.clip(1.0)
        most = 2 * trial.trouble.clip(1.0)  # so that one spoilt hour does not outweigh all others
        waiting = [(-np.inf, i, t) for t, items in listed.items() for i in filter(allowed, items)]
        heapq.heapify(waiting)
        served, known = set[Trouble](), dict[tuple[Plan, Item], Trial]()
        while waiting:
            _, item, trouble = heapq.heappop(waiting)
            new, is_fresh = with_item(plan, item), (plan, item) in known
            if trouble in served or cost_of(new) <= cost_of(plan):
                continue
            with suppress(InputError):  # it does not fit the grid, or the study's lists
                if not is_fresh:
                    known[plan, item] = self._tried(new, item, trial)
                after, cost = known[plan, item], cost_of(new) - cost_of(plan)
                gain = scale @ (np.minimum(trial.trouble, most) - np.minimum(after.trouble, most))
                if gain <= least_gain(cost):
                    continue
                if waiting and -gain / cost > waiting[0][0]:
                    heapq.heappush(waiting, (-gain / cost, item, trouble))
                else:
                    plan, trial = new, after
                    served.add(trouble)
                    known.clear()
        if not served:
            passed |= {t: len(items) for t, items in listed.items() if t.kind >= 0}
        return plan

    def _tried(self, plan: Plan, item: Item, before: Trial) -> Trial:
        """A unit of the user's may help only once an operator starts it."""
        if item.kind == OWN and item.change.add_unit:
            return self._trials.operated(change_of(plan))
        return self._trials.held(change_of(plan), before)


def _without(plan: Plan, item: Item) -> Plan:
    return tuple(other for other in plan if other != item)


def plan_for(
    year: Year, hours: Sample, first: int, catalogue: Catalogue, most_trials: int
) -> tuple[Plan, dict[Trouble, int]]:
    """A plan for the `first` of these hours, grown again for any of the others that it fails."""
    sample, others = hours[np.arange(first)], hours[np.arange(first, len(hours.rows))]
    search = Search(year, sample, catalogue, most_trials)
    plan = search.cheapened(search.grown(()))
    if plan and len(others.rows):
        missed = first + np.flatnonzero(Trials(year, others).operated(change_of(plan)).trouble)
        if len(missed):
            added = missed[np.unique(np.linspace(0, len(missed) - 1, first // 2).astype(int))]
            sample = hours[np.r_[:first, added]]
            sample.weight[first:] = hours.weight[missed].sum() / len(added)
            search = Search(year, replace(sample), catalogue, most_trials // 2)
            plan = search.cheapened(search.grown(plan))
    return search.ordered(plan), search.tried
