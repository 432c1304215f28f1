"""Critical clearing times, for many faults together.

Where a later swing decides, a longer fault can be the more stable one, and bisection alone could
land above a duration that is unstable. So durations are tried in equal steps, the rungs, and only
the interval under the first that is unstable is bisected. Any label of 0 counts as unstable.
"""

from dataclasses import dataclass, replace
from math import ceil, log2

import numpy as np

from gridlab.dynamics.faults import Faults, Switching
from gridlab.dynamics.results import Outcomes
from gridlab.dynamics.settings import Integration
from gridlab.dynamics.simulate import DEFAULT, NO_MORE, Simulator
from gridlab.dynamics.system import System
from gridlab.grid.model import Floats, Integers, Table, Texts
from gridlab.lanes import LANES

RUNG_S = 0.01
RESOLUTION_S = 5e-4
_CASES_A_ROUND = 32  # a few faults climb several rungs at once, to fill the lanes


@dataclass(frozen=True, kw_only=True)
class ClearingTimes(Table):
    """A stable duration, at most `RESOLUTION_S` short of the shortest found unstable.

    `status` is `found`, `beyond_search` (stable at the longest duration tried, which is the value),
    `unstable_without_fault` (the trip alone is too much; zero), `islanded` or `failed` (NaN).
    """

    value_s: Floats
    status: Texts
    reason: Texts  # why a value is NaN
    fault: Integers  # the row of the faults that each value belongs to


def critical_clearing_times(
    system: System,
    faults: Faults,
    integration: Integration = DEFAULT,
    *,
    longest_s: float = 1.0,
    switching: Switching = NO_MORE,
) -> ClearingTimes:
    """One for each fault, whose own duration is not used. Each climbs the rungs from zero."""
    search, rows = Search(system, faults, integration, switching, longest_s), np.arange(len(faults))
    search.climb(rows)
    return search.bisected(rows)


class Search:
    """For each fault, `ends_s` is the shortest duration so far that is not stable.

    It is zero where a fault cannot be simulated at all, and `outcome` says what came of it.
    """

    def __init__(
        self,
        system: System,
        faults: Faults,
        integration: Integration,
        switching: Switching,
        longest_s: float,
    ) -> None:
        count, self.integration = len(faults), integration
        twice = faults[np.tile(np.arange(count), 2)]  # as the trip alone, and with the fault
        twice = replace(twice, duration_s=np.repeat([0.0, RUNG_S], count))
        self.simulator = Simulator(system, twice, switching, integration.zero_sequence_ratio)
        self.outcome, self._reason = (
            own[:count].copy() for own in (self.simulator.outcome, self.simulator.reason)
        )
        self.ends_s = np.where(self.outcome == "", np.inf, 0.0)
        self.has_undamped = False  # among all that it has tried
        longest_s = min(longest_s, integration.horizon_s)
        self.rungs_s = np.append(np.arange(0, longest_s - RESOLUTION_S, RUNG_S), longest_s)

    def run(
        self,
        rows: Integers,
        duration_s: Floats,
        integration: Integration,
        seen: System | None = None,
    ) -> Outcomes:
        """Without taking note of what comes of it."""
        at = rows + len(self.ends_s) * (duration_s > 0)
        return self.simulator.run(at, duration_s, integration, seen=seen)

    def tries(self, rows: Integers, duration_s: Floats) -> Outcomes:
        found = self.run(rows, duration_s, self.integration)
        self._note(rows, duration_s, found, np.flatnonzero(found.label != 1))
        self.has_undamped |= "undamped" in found.outcome
        return found

    def climb(self, rows: Integers, *, only_least: bool = False) -> None:
        """Try every rung from zero, until each of these faults, or any one, is not stable."""
        rungs_s = self.rungs_s
        while len(rungs_s) and len(climbing := rows[self.ends_s[rows] > rungs_s[0]]):
            if only_least and self.ends_s[rows].min() < rungs_s[0]:
                break
            now_s, rungs_s = np.split(rungs_s, [ceil(_CASES_A_ROUND / len(climbing))])
            self.tries(np.repeat(climbing, len(now_s)), np.tile(now_s, len(climbing)))

    def bisected(self, rows: Integers, *, only_least: bool = False) -> ClearingTimes:
        """These faults' times, once the rung under each one's `ends_s` is known to be stable."""
        stable_s = np.zeros(len(self.ends_s))
        under = np.searchsorted(self.rungs_s, self.ends_s[rows]).clip(min=1) - 1
        stable_s[rows], left = self.rungs_s[under], ceil(log2(RUNG_S / RESOLUTION_S))
        while left:
            if only_least:  # the others are stable where one is not
                least_s = self.ends_s[rows].min()
                rows = rows[(stable_s[rows] < least_s) | (self.ends_s[rows] == least_s)]
            ends_s = self.ends_s[rows]
            open_ = rows[np.isfinite(ends_s) & (ends_s > 0) & (self._reason[rows] == "")]
            if not len(open_):
                break
            halvings = min(left, max(int(log2(LANES / len(open_) + 1)), 1))  # to fill the lanes
            self._halve(open_, stable_s, halvings)
            left -= halvings
        ends_s, reason = self.ends_s[rows], self._reason[rows].astype(str)
        status = np.select(
            [reason != "", np.isinf(ends_s), ends_s == 0],
            [self.outcome[rows].astype(str), "beyond_search", "unstable_without_fault"],
            "found",
        )
        value_s = np.where(reason == "", stable_s[rows], np.nan)
        return ClearingTimes(value_s=value_s, status=status, reason=reason, fault=rows)

    def _halve(self, rows: Integers, stable_s: Floats, times: int) -> None:
        """Every duration that bisection might come to is simulated at once."""
        marks_s = np.linspace(stable_s[rows], self.ends_s[rows], 2**times + 1, axis=1).round(12)
        inner = 2**times - 1
        fault, duration_s = np.repeat(rows, inner), marks_s[:, 1:-1].ravel()
        found, each = self.run(fault, duration_s, self.integration), np.arange(len(rows))
        is_stable, low = found.label == 1, np.zeros(len(rows), dtype=np.int64)
        for half in 2 ** np.arange(times)[::-1]:
            middle = each * inner + low + half - 1
            low += half * is_stable[middle]
            self._note(fault, duration_s, found, middle[~is_stable[middle]])
        stable_s[rows] = marks_s[each, low]

    def _note(self, rows: Integers, duration_s: Floats, found: Outcomes, cases: Integers) -> None:
        for case in cases.tolist():
            if duration_s[case] < self.ends_s[row := rows[case]]:
                self.ends_s[row] = duration_s[case]
                self.outcome[row], self._reason[row] = found.outcome[case], found.reason[case]
