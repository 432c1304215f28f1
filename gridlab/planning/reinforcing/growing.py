"""Growing a plan, in rounds, by what eases the most trouble for its cost."""

import heapq
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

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
from gridlab.planning.reinforcing.trials import Trial, Trials

MOST_FOR_SECURING = 6  # items
SURE_SAVING = 2.0  # times an item's cost, since the estimate is rough


@dataclass
class Growth:
    """An hour counts for its weight, times the share of its first trouble that is gone."""

    trials: Trials
    catalogue: Catalogue
    allowed: Callable[[Item], bool]
    least_gain: Callable[[float], float]  # for an item of this cost
    passed: dict[Trouble, int] = field(default_factory=dict)  # that so many items did not ease

    def round(self, plan: Plan, trial: Trial, start: Trial) -> tuple[Plan, Trial]:
        """Add the best item for each of the worst troubles.

        An item's gain mostly falls as others are added, so it is found again only when it leads.
        """
        listed = shortlist(trial, self.trials.sample.weight, plan, self.catalogue, self.passed)
        listed |= {Trouble(-1, own.element): [own] for own in self.catalogue.own}
        waiting = [(-np.inf, i, t) for t, own in listed.items() for i in filter(self.allowed, own)]
        heapq.heapify(waiting)
        served, tried = set[Trouble](), dict[Item, Trial]()
        while waiting:
            _, item, trouble = heapq.heappop(waiting)
            new = with_item(plan, item)
            if trouble in served or (cost := cost_of(new) - cost_of(plan)) <= 1e-9 * item.cost:
                continue
            with suppress(InputError):  # it does not fit the grid, or the study's lists
                after = tried[item] = tried.get(item) or self._with(new, item, trial)
                gain = self._left(trial, start) - self._left(after, start)
                if gain > self.least_gain(cost) and waiting and -gain / cost > waiting[0][0]:
                    heapq.heappush(waiting, (-gain / cost, item, trouble))
                elif gain > self.least_gain(cost):
                    plan, trial, tried = new, after, {}
                    served.add(trouble)
        if not served:
            self.passed |= {
                trouble: len(own) for trouble, own in listed.items() if trouble.kind >= 0
            }
        return plan, trial

    def _left(self, trial: Trial, start: Trial) -> float:
        """One hour that is spoilt must not outweigh all the others."""
        share: Floats = trial.trouble / start.trouble.clip(1.0)
        return float(self.trials.sample.weight @ share.clip(max=2.0))

    def _with(self, plan: Plan, item: Item, before: Trial) -> Trial:
        """A unit of the user's may help only once an operator starts it."""
        if item.kind == OWN and item.change.add_unit:
            return self.trials.operated(change_of(plan))
        return self.trials.held(change_of(plan), before)


def for_securing(trials: Trials, catalogue: Catalogue, plan: Plan, charge: float) -> Plan:
    """More items, each of which promises to save far more than `charge` times its cost.

    The sample's hours are as they were scheduled, and their weights are costs of securing.
    """
    built = {item.place for item in plan}
    growth = Growth(
        trials,
        catalogue,
        allowed=lambda item: item.place not in built,
        least_gain=lambda cost: SURE_SAVING * charge * cost,
    )
    start = trial = trials.held(change_of(plan))
    for _ in range(MOST_FOR_SECURING):
        grown, trial = growth.round(plan, trial, start)
        is_over, plan = grown == plan or len(grown) >= len(built) + MOST_FOR_SECURING, grown
        if is_over:
            break
    return plan[len(built) :][:MOST_FOR_SECURING]
