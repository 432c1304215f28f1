"""What securing is told: the year's watch list, and its orders for some hours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gridlab.grid.model import Flags, Integers
from gridlab.steady.solution import Solution
from gridlab.year.securing.breaches import INTACT_CASE, Breaches, Kind
from gridlab.year.transfers import TransferLimit


def unless_collapsed(kind: int, intact: bool) -> bool:
    """An hour that `made_solvable` could not help is not tried again."""
    return not (intact and kind == Kind.NO_SOLUTION)


@dataclass(frozen=True, kw_only=True)
class Orders:
    """Tables have a row for each hour."""

    chased: Callable[[int, bool], bool] = unless_collapsed  # by kind, and whether it is intact
    usual: Flags  # by outage: solved first
    watched: Flags  # by outage, in one row or a row each: solved once the rest is in order
    gates: dict[tuple[int, int], float] = field(default_factory=dict)  # their usual limits, in MW
    day: Integers | None = None  # this and the next two are as in `Schedule`
    barred: Flags | bool = False
    in_reserve: Flags | bool = False
    further: Callable[[Solution, Flags], Breaches] | None = None  # criteria to meet
    transfers: Sequence[Sequence[TransferLimit]] = ()  # by hour, or none at all
    at_any_price: bool = False
    all_or_nothing: bool = False  # leave an hour as soon as anything in it is given up


@dataclass(frozen=True, kw_only=True)
class Watch:
    """Outages go by their positions in the study's list."""

    outages: int  # in that list
    watched: Sequence[int]  # solved in every hour
    usual: Sequence[int] = ()  # that often fail
    gates: Sequence[tuple[int, int, float]] = ()  # an outage, a branch, and its usual MW limit

    def orders(self, among: Sequence[int], hours: int) -> Orders:
        """For a system of the outages at these positions."""
        place = {INTACT_CASE: INTACT_CASE} | {outage: k for k, outage in enumerate(among)}
        return Orders(
            usual=np.tile(np.isin(among, self.usual), (hours, 1)),
            watched=np.isin(among, self.watched),
            gates={(place[case], branch): mw for case, branch, mw in self.gates},
        )
