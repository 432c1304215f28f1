"""Solve every outage in every hour, and keep a row for each instead of its voltages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gridlab.grid.loads import load_parts, scale_of
from gridlab.grid.model import Flags, Floats, Grid, Integers
from gridlab.grid.outages import Outage
from gridlab.steady.n1.criteria import USUAL_CRITERIA, Criteria
from gridlab.steady.n1.listing import Contingencies, Monitoring, applies, batch_size, members
from gridlab.steady.n1.pairs import after_first, together
from gridlab.steady.n1.violations import CAUSES, KINDS, Monitor, Violations
from gridlab.steady.power_flow import OutageSolver
from gridlab.steady.solution import Solution

STATUSES = ("solved", "islanded", "diverged", "no_source", "no_base_case")
UNSOLVED = STATUSES[2:]
_SOLVED, _ISLANDED, _DIVERGED, _NO_SOURCE, _NO_BASE_CASE = range(len(STATUSES))

ROWS_AT_ONCE = 50_000  # of cases and violations, going by the hours before; or one hour's
LEAST_SHORTFALL_MW = 1.0  # that is a finding
STOPPED_POINTS = 100  # of severity


@dataclass(frozen=True, kw_only=True)
class OutageResults:
    """Text columns are categorical, with categories that the grid and the outages alone fix."""

    time: pd.DatetimeIndex
    outages: pd.DataFrame  # a row for each outage in each hour
    violations: pd.DataFrame  # a row for each element past a limit; no outage if it was already
    sag_pu: Floats  # by hour and outage: the sum of the falls; NaN if unsolved, −inf if untried


def analyse_outages(
    base: Solution,
    time: pd.DatetimeIndex,
    outages: Sequence[Outage],
    criteria: Criteria = USUAL_CRITERIA,
    monitored: Monitoring | None = None,
) -> OutageResults:
    """All the results at once. `base` has a row for each of the hours in `time`."""
    return OutageAnalysis(base, time, outages, criteria, monitored).of_hours(slice(None))


class OutageAnalysis:
    """Its results come a few hours at a time, so that memory does not grow with the hours.

    With a `first` outage, each of the others follows it, and is judged from the state that it left.
    """

    def __init__(
        self,
        base: Solution,
        time: pd.DatetimeIndex,
        outages: Sequence[Outage],
        criteria: Criteria = USUAL_CRITERIA,
        monitored: Monitoring | None = None,
        first: Outage | None = None,
    ) -> None:
        grid, start = base.grid, base
        self._base, self._before, self._time, self._outages = base, base, time, outages
        self._studied, self._adds = np.ones(len(base), bool), np.ones(len(outages), bool)
        if first:
            self._studied = applies(base, [first])[:, 0]
            self._before, start = after_first(base, first)
            outages, self._adds = together(grid, first, outages)
        self._solver = OutageSolver(start, outages)
        monitored = monitored or Contingencies().monitored(grid)
        self._monitor = Monitor(grid, outages, criteria, monitored)
        self._losses = _Losses(grid, outages)
        self._names = pd.CategoricalDtype([outage.name for outage in outages])
        self._elements = pd.Categorical(
            [*grid.branches.name, *(f"bus {number}" for number in grid.buses.number)]
        )

    def __iter__(self) -> Iterator[OutageResults]:
        first, hours = 0, 1
        while first < len(self._time):
            results = self.of_hours(slice(first, first + hours))
            yield results
            rows_an_hour = len(self._outages) + len(results.violations) // hours
            first, hours = first + hours, max(1, ROWS_AT_ONCE // rows_an_hour)

    def of_hours(self, rows: slice) -> OutageResults:
        base, before, time = self._base[rows], self._before[rows], self._time[rows]
        cases = applies(base, self._outages) & self._studied[rows, None] & self._adds
        sound = base.solved & before.solved & self._studied[rows]
        hour, outage = np.nonzero(cases)
        status, stopped = (
            np.full(len(hour), _NO_BASE_CASE, dtype=np.int8),
            np.zeros(len(hour), bool),
        )
        measures, short_mw = np.full((len(hour), 4), np.nan), np.full(len(hour), np.nan)

        standing = self._monitor.standing(before)
        existing = self._monitor.existing(standing)
        existing = existing[sound[existing.case]]
        found = [existing[:0]]
        tried, size = np.flatnonzero(sound[hour]), batch_size(len(base.grid.buses))
        solved_rows = hour[tried] + (rows.start or 0)
        for batch, after in self._solver.in_batches(solved_rows, outage[tried], size):
            at = tried[batch]
            hours, which = hour[at], outage[at]
            status[at] = np.where(after.solved, self._losses.islands[which], _DIVERGED)
            failed = np.flatnonzero(~after.solved)
            status[at[failed[after.status[failed] == "no_source"]]] = _NO_SOURCE
            stopped[at] = after.stopped
            short_mw[at] = after.shortfall_mw
            measures[at], violations = self._monitor.after(standing, hours, which, after)
            found.append(replace(violations, case=at[violations.case]))
        new = Violations.concatenate(found)
        new = new[np.argsort(new.case, kind="stable")]

        load_mw, generation_mw = (mw[cases] for mw in self._losses.mw(base))
        all_load_mw = base.points.load_mw.sum(axis=1)[hour]
        points = np.bincount(new.case, new.points(), len(hour)) + STOPPED_POINTS * stopped
        points = points + np.where(short_mw >= LEAST_SHORTFALL_MW, short_mw, 0.0)
        solved, overload = status <= _ISLANDED, new.kind == KINDS.index("overload")
        table = {
            "time": time[hour],
            "outage": pd.Categorical.from_codes(outage, dtype=self._names),
            "status": pd.Categorical.from_codes(status, STATUSES),
            "severity": np.where(solved, np.ceil(points), np.nan),  # whole, so that sums are exact
            "overloads": np.bincount(new.case[overload], minlength=len(hour)),
            "voltage_violations": np.bincount(new.case[~overload], minlength=len(hour)),
            "controls_stopped": stopped,
            "vm_min_pu": measures[:, 0],
            "vm_max_pu": measures[:, 1],
            "max_loading_percent": measures[:, 2],
            "lost_load_mw": np.where(status == _NO_SOURCE, all_load_mw, load_mw),
            "lost_generation_mw": generation_mw,
            "shortfall_mw": np.maximum(short_mw, 0.0),
            "surplus_mw": np.maximum(-short_mw, 0.0),
        }
        sag_pu = np.full(cases.shape, -np.inf)
        sag_pu[cases & sound[:, None]] = np.where(solved, measures[:, 3], np.nan)[sound[hour]]
        return OutageResults(
            time=time,
            outages=pd.DataFrame(table, copy=False),
            violations=self._named(existing, new, time, hour, outage),
            sag_pu=sag_pu,
        )

    def _named(
        self,
        existing: Violations,
        new: Violations,
        time: pd.DatetimeIndex,
        hour: Integers,
        outage: Integers,
    ) -> pd.DataFrame:
        """By hour, with those that were there already first."""
        hours = np.r_[existing.case, hour[new.case]]
        order = np.argsort(hours, kind="stable")
        rows = Violations.concatenate([existing, new])[order]
        outages = np.r_[np.full(len(existing), -1), outage[new.case]][order]
        table = {
            "time": time[hours[order]],
            "outage": pd.Categorical.from_codes(outages, dtype=self._names),
            "element": self._elements[rows.element],
            "kind": pd.Categorical.from_codes(rows.kind, KINDS),
            "cause": pd.Categorical.from_codes(rows.cause, CAUSES),
            "value": rows.value,
            "before": rows.before,
            "limit": rows.limit,
        }
        return pd.DataFrame(table, copy=False)


class _Losses:
    """The load and the units that each outage takes."""

    def __init__(self, grid: Grid, outages: Sequence[Outage]) -> None:
        buses = len(grid.buses)
        dead = members(outages, "dead_buses", buses)
        self.islands: Flags = dead @ ~grid.star_points() > 0
        self._buses = dead + members(outages, "bus_loads", buses)
        self._units = members(outages, "units", len(grid.units))
        self._loads = members(outages, "loads", len(grid.loads))

    def mw(self, base: Solution) -> tuple[Floats, Floats]:
        """Load at 1 p.u. and generation, by hour and outage."""
        loads, bus_mw = base.grid.loads, base.points.load_mw
        load_mw = bus_mw @ self._buses.T
        if self._loads.nnz:
            fixed, scaling = (parts.whole.real for parts in load_parts(base.grid))
            scale = np.where(loads.scales, scale_of(bus_mw, fixed, scaling)[:, loads.bus], 1.0)
            case_mw = loads.whole_mva().real
            load_mw += (scale * case_mw * loads.in_service) @ self._loads.T
        return load_mw, base.unit_p_mw() @ self._units.T
