"""The operating criteria, and where some hours fail them. Every figure is from an AC solution."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from gridlab.grid.model import BASE_MVA, Flags, Floats, Grid, Integers, UnitKind
from gridlab.grid.names import bus_elements
from gridlab.grid.outages import Outage
from gridlab.steady.direction import Direction
from gridlab.steady.margin import load_margin
from gridlab.steady.n1.analysis import LEAST_SHORTFALL_MW
from gridlab.steady.n1.listing import Monitoring, applies, batch_size
from gridlab.steady.n1.violations import EDGE, POINTS, Monitor, Standing
from gridlab.steady.power_flow import OutageSolver, controls_stopped
from gridlab.steady.solution import Solution, loading_percent
from gridlab.year.hours import Hours, beyond
from gridlab.year.islands import islands_of
from gridlab.year.reserve import uncovered_mw
from gridlab.year.securing.breaches import CASES_A_SUBJECT, INTACT_CASE, Breaches, Kind
from gridlab.year.settings import OperationSettings

LOSSES_JUDGED = 4  # of an island's largest, for its reserve
GIVEN_SLACK_SHARE = 0.05  # of the load: what the user's dispatch may miss it by, as losses explain


class Judge:
    def __init__(
        self,
        grid: Grid,
        settings: OperationSettings,
        outages: Sequence[Outage],
        monitored: Monitoring,
        *,
        given: bool,
    ) -> None:
        self._given = given
        self.grid, self.settings, self.outages = grid, settings, outages
        self.islands, self._branches = islands_of(grid), len(grid.branches)
        self._monitor = Monitor(grid, outages, settings.outage_criteria(), monitored)
        names = grid.branches.name, grid.buses.number, grid.units.name, [o.name for o in outages]
        self._ranks = [np.r_[np.argsort(np.argsort(one)), -1] for one in names]
        # Whatever takes an island's only source cuts its load off, which is no violation.
        sources = grid.units.dispatchable & grid.units.available
        self.sole = (grid.units.kind == UnitKind.EXTERNAL) & np.any(
            [i.units & ((i.units & sources).sum() == 1) for i in self.islands], 0
        )

    def worst_first(self, breaches: Breaches) -> Breaches:
        """By hour. Ties go by name, since positions in the file must not count."""
        *of_element, of_case = self._ranks
        table = np.select(
            [breaches.kind == Kind.OVERLOAD, breaches.kind == Kind.RESERVE], [0, 2], 1
        )
        element = np.choose(
            table, [ranks.take(breaches.element, mode="wrap") for ranks in of_element]
        )
        points = np.round(breaches.points(), 4)
        return breaches[
            np.lexsort((of_case[breaches.case], element, breaches.kind, -points, breaches.hour))
        ]

    def by_name(self, gates: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
        """Pairs of a case and a branch."""
        return sorted(gates, key=lambda gate: (self._ranks[3][gate[0]], self._ranks[0][gate[1]]))

    def worst_outages(self, breaches: Breaches, hours: int) -> Flags:
        """By hour and outage: whether it is among the worst few for some element."""
        after = self.worst_first(breaches[breaches.case != INTACT_CASE])
        after = after[after.place_in_subject() < CASES_A_SUBJECT]
        worst = np.zeros((hours, len(self.outages)), dtype=bool)
        worst[after.hour, after.case] = True
        return worst

    def intact(self, hours: Hours, solution: Solution) -> Breaches:
        grid, low, high = self.grid, self.settings.vm_min_pu, self.settings.vm_max_pu
        found = [Breaches.of(np.flatnonzero(~hours.solved), INTACT_CASE, Kind.NO_SOLUTION)]
        if stops := controls_stopped(solution):
            stopped, rows = stops
            weakest = np.maximum(load_margin(stopped).weak_buses[:, 0], 0)
            at_step = Breaches.of(rows, INTACT_CASE, Kind.CONTROLS_STOPPED, weakest)
            found.append(at_step[hours.solved[rows]])

        def note(where: Flags, kind: Kind, value: Floats, limit: float, of: Any = None) -> None:
            hour, at = np.nonzero(where & hours.solved[:, None])
            element = at if of is None else of[hour, at]
            found.append(Breaches.of(hour, INTACT_CASE, kind, element, value[hour, at], limit))

        loading = loading_percent(solution.branch_flows_mva(), grid.branches.rating_mva)
        note(loading > 100, Kind.OVERLOAD, loading, 100.0)
        outside_pu = beyond(solution.vm_pu, low, high) * ~grid.star_points()
        note(outside_pu < 0, Kind.LOW_VOLTAGE, solution.vm_pu, low)
        note(outside_pu > 0, Kind.HIGH_VOLTAGE, solution.vm_pu, high)
        load_mw = np.abs(hours.points.load_mw).sum(axis=1)
        allowed_mw = (GIVEN_SLACK_SHARE * load_mw if self._given else hours.tolerance_mw)[:, None]
        for kind, of_island in (
            (Kind.CAPACITY, hours.shortfall_mw),
            (Kind.SURPLUS, hours.surplus_mw),
        ):
            left_mw = np.transpose([of_island(*one) for one in enumerate(self.islands)])
            note(left_mw > allowed_mw, kind, left_mw, 0.0)
        p_mw, online = solution.unit_p_mw(), hours.points.unit_online
        for island in self.islands:
            short_mw = uncovered_mw(hours.offers.capacity_mw, online & island.units, p_mw)
            short_mw[:, self.sole], by_name = 0.0, np.argsort(grid.units.name)
            largest = np.argsort(-np.round(short_mw[:, by_name], 4), axis=1, kind="stable")
            unit = by_name[largest[:, :LOSSES_JUDGED]]
            short_mw = np.take_along_axis(short_mw, unit, axis=1)
            note(short_mw > 1e-3, Kind.RESERVE, short_mw, 0.0, unit)
        breaches = Breaches.concatenate(found)
        return self._with_ends(breaches, solution, breaches.hour)

    def after_outages(self, base: Solution, cases: Flags, within: float = 0.0) -> Breaches:
        """Of these hours and outages. Also those that come `within` so many points of a limit."""
        standing = self._monitor.standing(base)
        standing = replace(standing, alarm=self._sooner(standing, within)) if within else standing
        return self._after_outages(base, cases, standing)[0]

    def with_close_calls(
        self, base: Solution, cases: Flags, within: float
    ) -> tuple[Breaches, Flags, Flags]:
        """Also the cases that come so near a voltage's limit, and those where a control steps."""
        standing = self._monitor.standing(base)
        kept = standing.past | (np.arange(standing.past.shape[1]) < self._branches)
        alarm = np.where(kept, standing.alarm, self._sooner(standing, within))
        found, stepped = self._after_outages(base, cases, replace(standing, alarm=alarm))
        close, near = np.zeros_like(cases), found.points() <= POINTS[-1] * EDGE
        near &= found.is_of_voltage()
        close[found.hour[near], found.case[near]] = True
        return found[~near], close, stepped

    def _sooner(self, standing: Standing, within: float) -> Floats:
        """Alarms so many points sooner, for what an outage moves by a quarter of that at least."""
        sign = np.sign(standing.alarm - standing.value)
        pu = np.where(np.arange(sign.shape[1]) < self._branches, 1.0, 1 / POINTS[-1])
        room = np.abs(standing.alarm - standing.value)
        room = np.maximum(room - within * pu, np.minimum(room, within / 4 * pu))
        return standing.value + sign * room

    def _after_outages(
        self, base: Solution, cases: Flags, standing: Standing
    ) -> tuple[Breaches, Flags]:
        existing = self._monitor.existing(standing)
        in_band = beyond(existing.value, self.settings.vm_min_pu, self.settings.vm_max_pu) == 0
        existing = existing[(existing.kind > Kind.OVERLOAD) & in_band]  # by a list's own limits
        found = [self._monitored(existing.case, INTACT_CASE, existing)]
        stepped = np.zeros_like(cases)
        stopped, unsolved = np.zeros((2, *cases.shape), dtype=bool)  # a hard case comes twice
        for hour, outage, after in self._solved(base, cases):
            _, broken = self._monitor.after(standing, hour, outage, after)
            rows = self._monitored(hour[broken.case], outage[broken.case], broken)
            found.append(self._with_ends(rows, after, broken.case))
            stepped[hour, outage] = (after.problem.step != base.problem.step[hour]).any(axis=1)
            stopped[hour, outage] = after.stopped
            unsolved[hour, outage] = after.status == "diverged"
            at = (short_mw := after.shortfall_mw) >= LEAST_SHORTFALL_MW
            found.append(Breaches.of(hour[at], outage[at], Kind.RESERVE, -1, short_mw[at]))
        found.append(Breaches.of(*np.nonzero(stopped), Kind.CONTROLS_STOPPED))
        found.append(Breaches.of(*np.nonzero(unsolved), Kind.NO_SOLUTION))
        return Breaches.concatenate(found), stepped

    def margins(self, base: Solution, cases: Flags, direction: Direction, least: float) -> Breaches:
        """Load margins under the `least`, of the intact hours and after these outages."""
        solved = [(np.arange(len(base)), np.full(len(base), INTACT_CASE), base)]
        found = []
        for hour, outage, solution in chain(solved, self._solved(base, cases)):
            margins = load_margin(solution, direction, enough=least)
            at, weakest = margins.value < least, np.maximum(margins.weak_buses[:, 0], 0)
            row = hour[at], outage[at], Kind.MARGIN, weakest[at], margins.value[at], least
            found.append(Breaches.of(*row))
        return Breaches.concatenate(found)

    def _solved(
        self, base: Solution, cases: Flags
    ) -> Iterator[tuple[Integers, Integers, Solution]]:
        """Only the outages that are asked for are laid out."""
        among = np.flatnonzero(cases.any(axis=0))
        outages = [self.outages[k] for k in among.tolist()]
        hour, outage = np.nonzero(cases[:, among] & applies(base, outages))
        if len(hour):
            size = batch_size(len(self.grid.buses))
            for at, after in OutageSolver(base, outages).in_batches(hour, outage, size):
                yield hour[at], among[outage[at]], after

    def _monitored(self, hour: Integers, case: Any, rows: Any) -> Breaches:
        element = rows.element - self._branches * (rows.kind != Kind.OVERLOAD)
        return Breaches.of(hour, case, rows.kind, element, rows.value, rows.limit)

    def _with_ends(self, breaches: Breaches, solution: Solution, cases: Integers) -> Breaches:
        at = np.flatnonzero(breaches.kind == Kind.OVERLOAD)
        branches = self.grid.branches[breaches.element[at]]
        ends, rows = np.stack([branches.from_bus, branches.to_bus], axis=1), np.arange(len(at))
        voltage_pu = solution.voltage_pu[cases[at, None], ends]
        mva = BASE_MVA * voltage_pu * (branches.admittances() * voltage_pu[:, None]).sum(2).conj()
        higher = (np.abs(mva[:, 1]) > np.abs(mva[:, 0]) + 1e-5).astype(np.int64)
        breaches.bus[at], breaches.mvar[at] = ends[rows, higher], mva[rows, higher].imag
        return breaches

    def elements(self, breaches: Breaches) -> list[str | None]:
        """The name of each one's branch, bus or unit, if it has one."""
        grid = self.grid
        names = {Kind.OVERLOAD: grid.branches.name, Kind.RESERVE: grid.units.name}
        names |= dict.fromkeys(_SENTENCES, bus_elements(grid))
        return [
            str(names[kind][at]) if kind in names and at >= 0 else None
            for kind, at in zip(breaches.kind.tolist(), breaches.element.tolist(), strict=True)
        ]

    def outage_names(self, breaches: Breaches) -> list[str | None]:
        return [self.outages[case].name if case >= 0 else None for case in breaches.case.tolist()]

    def causes(self, breaches: Breaches) -> list[str]:
        """Each as a sentence."""
        grid, texts = self.grid, []
        for _, case, kind, element, value, *_ in breaches.rows():
            bus = f"bus {grid.buses.number[element]}" if kind in _SENTENCES else ""
            if kind == Kind.OVERLOAD:
                text = f"{grid.branches.name[element]} is at {value:.1f}% of its rating"
            elif kind == Kind.RESERVE:
                lost = f" for the loss of {grid.units.name[element]}" * bool(element >= 0)
                text = f"reserve is {value:,.1f} MW short{lost}"
            elif kind == Kind.SURPLUS:
                text = f"output that cannot be lowered is {value:,.1f} MW above load and losses"
            elif kind == Kind.CAPACITY:
                text = f"output is {value:,.1f} MW short of load and losses"
            elif kind == Kind.CONTROLS_STOPPED and element < 0:
                text = _STOPPED
            else:
                text = _SENTENCES.get(kind, "there is no solution").format(bus=bus, value=value)
            texts.append(
                text + (f" after the loss of {self.outages[case].name}" if case >= 0 else "")
            )
        return texts


_STOPPED = "the next step of a tap or shunt has no solution"
_SENTENCES: dict[Any, str] = {
    Kind.LOW_VOLTAGE: "{bus} is at {value:.3f} p.u.",
    Kind.HIGH_VOLTAGE: "{bus} is at {value:.3f} p.u.",
    Kind.VOLTAGE_DROP: "{bus} falls too far, to {value:.3f} p.u.,",
    Kind.VOLTAGE_RISE: "{bus} rises too far, to {value:.3f} p.u.,",
    Kind.MARGIN: "the load margin is {value:.1%}, with {bus} weakest",
    Kind.CONTROLS_STOPPED: _STOPPED + ", with {bus} weakest",
}
