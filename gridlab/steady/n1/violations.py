"""Overloads, voltages out of band and voltage deviations, before and after an outage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gridlab.grid.model import BASE_MVA, Branches, Floats, Grid, Integers, Table
from gridlab.grid.outages import Outage
from gridlab.grid.steps import Steps
from gridlab.lanes import lane_array
from gridlab.steady.kernels.monitor import BUS_CHECKS, Batch, Elements, Noted, Scratch, monitor
from gridlab.steady.n1.criteria import Criteria
from gridlab.steady.n1.listing import Monitoring, members
from gridlab.steady.problem import plain
from gridlab.steady.solution import Solution, loading_percent

KINDS = ("overload", "low_voltage", "high_voltage", "voltage_drop", "voltage_rise")
CAUSES = ("existing", "caused", "worsened")

# Points of severity for each per cent of a rating, or p.u., by kind. Their sign is the way that
# is worse.
POINTS = np.array([1.0, -500.0, 500.0, -500.0, 500.0])
WORSE_POINTS = 5.0  # a violation that was there is put down to an outage only if it grows so much
EDGE = 1e-7  # a bus that is held at the very edge of the band is within it, whatever the rounding


@dataclass(frozen=True, kw_only=True)
class Violations(Table):
    """A row for each element that is past a limit in a case."""

    case: Integers
    element: Integers  # the branches, and then the buses
    kind: Integers  # in KINDS
    cause: Integers  # in CAUSES
    value: Floats  # percent of the rating, or p.u.
    before: Floats
    limit: Floats

    def points(self) -> Floats:
        """How far each is past its limit, or past where it was before if that was further."""
        start = np.where(self.cause == CAUSES.index("worsened"), self.before, self.limit)
        return POINTS[self.kind] * (self.value - start)


@dataclass(frozen=True, kw_only=True)
class Standing:
    """How some hours stand before an outage, by hour and check."""

    value: Floats
    limit: Floats  # NaN where there is none
    past: np.ndarray  # the limit
    alarm: Floats  # what an outage must take the value past, to cause or worsen a violation


class Monitor:
    """The monitored elements of a grid, with their limits."""

    def __init__(
        self, grid: Grid, outages: Sequence[Outage], criteria: Criteria, monitored: Monitoring
    ) -> None:
        branches, buses = len(grid.branches), len(grid.buses)
        self._criteria, self._monitored = criteria, monitored
        self._rating_mva = np.where(monitored.branches, post_outage_rating_mva(grid), np.inf)
        self._kind = np.r_[np.zeros(branches, int), np.tile(1 + np.arange(BUS_CHECKS), buses)]
        self._element = np.r_[:branches, branches + np.repeat(np.arange(buses), BUS_CHECKS)]
        steps, lost = Steps.of(grid), members(outages, "branches", branches)
        rated = np.isfinite(self._rating_mva)
        self._elements = Elements(
            ends=np.stack([grid.branches.from_bus, grid.branches.to_bus], 1).astype(np.uint32),
            admittance=_admittance_rows(grid.branches),
            percent_per_pu=np.where(rated, 100 * BASE_MVA / self._rating_mva, np.nan),
            tap=grid.tap_of_branch(),
            first_step=plain(steps.first, np.int64),
            step_admittance=_admittance_rows(steps.branches),
            bus_monitored=plain(monitored.buses, np.bool_),
            lost_start=plain(lost.indptr, np.int64),
            lost_branches=plain(lost.indices, np.int64),
        )
        rows, lost_lanes = lane_array(2, dtype=np.int64), np.zeros(branches, dtype=np.uint8)
        self._scratch = Scratch(lane_array(2 * buses), rows, lane_array(1), lost_lanes)
        self._room = 1 << 14

    def standing(self, before: Solution) -> Standing:
        own, usual, vm_pu = self._monitored, self._criteria, before.vm_pu

        def limit(where: np.ndarray, stated: Floats, otherwise: Floats | float) -> Floats:
            return np.where(where, np.where(np.isnan(stated), otherwise, stated), np.nan)

        change_pu = (
            np.where(before.points.load_mw > 0, usual.deviation_percent / 100, np.nan) * vm_pu
        )
        by_bus = np.broadcast_arrays(
            limit(own.buses, own.vm_min_pu, usual.vm_min_pu),
            limit(own.buses, own.vm_max_pu, usual.vm_max_pu),
            vm_pu - limit(own.deviation_buses, own.drop_pu, change_pu),
            vm_pu + limit(own.deviation_buses, own.rise_pu, change_pu),
        )
        loading = loading_percent(before.branch_flows_mva(), self._rating_mva)
        value = np.hstack([loading, np.repeat(vm_pu, BUS_CHECKS, axis=1)])
        bus_limits = np.stack(by_bus, axis=2).reshape(len(before), BUS_CHECKS * vm_pu.shape[1])
        limits = np.hstack([np.full(loading.shape, 100.0), bus_limits])
        points = POINTS[self._kind]
        edge = limits + np.sign(points) * EDGE
        past = points * (value - edge) > 0
        alarm = np.where(past, value + WORSE_POINTS / points, edge)
        return Standing(value=value, limit=limits, past=past, alarm=alarm)

    def existing(self, standing: Standing) -> Violations:
        """Those that are there before any outage. Their cases are the hours."""
        hour, check = np.nonzero(standing.past)
        value = standing.value[hour, check]
        return self._violations(standing, hour, hour, check, value, np.zeros_like(hour))

    def after(
        self, standing: Standing, hour: Integers, outage: Integers, solution: Solution
    ) -> tuple[Floats, Violations]:
        """Each case's `Noted.measures`, and the violations that its outage causes or worsens."""
        batch = Batch(
            hour=plain(hour, np.int64),
            outage=plain(outage, np.int64),
            voltage=plain(solution.voltage_pu, np.complex128).view(np.float64),
            step=plain(solution.problem.step, np.int64),
            before=standing.value,
            alarm=standing.alarm,
        )
        while True:
            case, check = np.empty((2, self._room), dtype=np.int64)
            count, measures = np.zeros(1, dtype=np.int64), np.empty((len(hour), 4))
            noted = Noted(case, check, np.empty(self._room), count, measures)
            monitor(self._elements, batch, self._scratch, noted)
            if count[0] <= self._room:
                break
            self._room = 2 * int(count[0])
        measures[np.isinf(measures)] = np.nan
        case, check = case[: count[0]], check[: count[0]]
        order = np.lexsort((check, self._kind[check], case))
        case, check, value = case[order], check[order], noted.value[order]
        cause = 1 + standing.past[hour[case], check]
        return measures, self._violations(standing, case, hour[case], check, value, cause)

    def _violations(
        self,
        standing: Standing,
        case: Integers,
        hour: Integers,
        check: Integers,
        value: Floats,
        cause: Integers,
    ) -> Violations:
        return Violations(
            case=case,
            element=self._element[check],
            kind=self._kind[check],
            cause=cause,
            value=value,
            before=standing.value[hour, check],
            limit=standing.limit[hour, check],
        )


def _admittance_rows(branches: Branches) -> Floats:
    return plain(branches.admittances().reshape(len(branches), 4), np.complex128).view(np.float64)


def post_outage_rating_mva(grid: Grid) -> Floats:
    """The emergency rating, or the normal one where there is none."""
    emergency = grid.branches.emergency_rating_mva
    return np.where(np.isnan(emergency), grid.branches.rating_mva, emergency)


def criteria_assumptions(grid: Grid, criteria: Criteria, monitored: Monitoring) -> list[str]:
    """What counts as a violation after an outage, for the summary."""
    branches = grid.branches
    watched = branches.in_service & monitored.branches
    none = watched & np.isinf(post_outage_rating_mva(grid))
    normal = watched & np.isnan(branches.emergency_rating_mva) & ~none
    stated = [monitored.vm_min_pu, monitored.vm_max_pu, monitored.drop_pu, monitored.rise_pu]
    own = np.isfinite(stated).any(axis=0).sum()
    return [
        f"Overloads are in MVA against emergency ratings. Of {watched.sum():,} monitored "
        f"branches, {normal.sum():,} have none and take their normal rating, and {none.sum():,} "
        "have no rating at all.",
        f"After an outage, a monitored bus must be within {criteria.vm_min_pu:g} to "
        f"{criteria.vm_max_pu:g} p.u. and, if it serves load, within "
        f"{criteria.deviation_percent:g}% of its voltage before."
        + f" The list of monitored elements gives {own:,} buses limits of their own."
        * bool(own),
    ]
