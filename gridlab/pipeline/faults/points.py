"""The operating points that a study's faults start from: its load levels, or hours of its scan."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.faults import lines_of
from gridlab.dynamics.settings import Scenario
from gridlab.dynamics.system import check_one_island, initialise
from gridlab.errors import InputError
from gridlab.grid.loads import load_parts
from gridlab.grid.model import Grid, Integers
from gridlab.grid.names import find_element, take_out_of_service
from gridlab.grid.points import OperatingPoints
from gridlab.steady.power_flow import solve
from gridlab.steady.problem import Slack
from gridlab.steady.search import sound_start
from gridlab.steady.solution import Solution
from gridlab.store.case import row_at
from gridlab.store.results import Results
from gridlab.store.sweep import scanned_points
from gridlab.study import LoadedCase


@dataclass(frozen=True, kw_only=True)
class PointSet:
    """Points of one grid, and how their power flows are solved."""

    name: str
    grid: Grid
    dynamics: Dynamics
    points: OperatingPoints
    about: pd.DataFrame  # a row per point: load_level, or time and weight
    slack: Slack
    q_limits: bool
    lines: Integers  # to fault
    synthetic: bool = False  # whether they are hours of a made-up year

    def solve(self) -> Solution:
        return solve(self.grid, self.points, slack=self.slack, q_limits=self.q_limits)


def load_levels(study: LoadedCase) -> list[PointSet]:
    """A set for each scenario; InputError if the machines cannot be initialised at a level."""
    settings, sets = study.settings.dynamics, []
    for scenario in settings.scenarios or (Scenario(name="base"),):
        levels = scenario.load_levels or settings.load_levels
        try:
            grid, points = scenario_points(study.grid, replace(scenario, load_levels=levels))
        except InputError as error:
            raise InputError(f"Scenario {scenario.name}: {error}") from None
        found = PointSet(
            name=scenario.name,
            grid=grid,
            dynamics=study.required_dynamics(),
            points=points,
            about=pd.DataFrame({"load_level": levels}),
            slack="reference",
            q_limits=settings.q_limits,
            lines=_lines(study, grid),
        )
        solution = found.solve()
        for row in np.flatnonzero(solution.solved).tolist():
            try:
                initialise(solution, found.dynamics, row)
            except InputError as error:
                raise InputError(
                    f"{scenario.name} at load level {levels[row]:g}: {error}"
                ) from None
        sets.append(found)
    return sets


def scenario_points(case: Grid, scenario: Scenario) -> tuple[Grid, OperatingPoints]:
    """The scenario's grid, and a point for each of its load levels.

    Loads keep their power factors, and those that do not scale stay as they are. The units that
    are left share what the outages took, in proportion to their outputs, and the reference bus
    takes up the change in losses.
    """
    grid = take_out_of_service(sound_start(case), scenario.out_of_service)
    base = OperatingPoints.of_case(grid)
    scheduled_mw = base.unit_p_mw[0] * base.unit_online[0]
    before_mw = (case.units.p_mw * (case.units.online & case.units.available)).sum()
    if scenario.out_of_service and scheduled_mw.sum() > 0:
        scheduled_mw = scheduled_mw * (before_mw / scheduled_mw.sum())

    level = np.array(scenario.load_levels, dtype=float)[:, None]
    unscaled_mva = (1 - level) * load_parts(grid)[0].whole
    output = level + unscaled_mva.real.sum(axis=1, keepdims=True) / (scheduled_mw.sum() or np.inf)
    unit_p_mw = output * scheduled_mw
    if scenario.generation_level is not None and scenario.balancing_unit is not None:
        table, unit = find_element(grid, scenario.balancing_unit)
        if table != "unit" or not base.unit_online[0, unit]:
            raise InputError(
                f"balancing_unit must be a unit that is online; got {scenario.balancing_unit!r}."
            )
        unit_p_mw = np.tile(scenario.generation_level * scheduled_mw, (len(level), 1))
        unit_p_mw[:, unit] += (output[:, 0] - scenario.generation_level) * scheduled_mw.sum()
    repeated = base[np.zeros(len(level), dtype=np.int64)]
    return grid, replace(
        repeated,
        load_mw=level * base.load_mw + unscaled_mva.real,
        load_mvar=level * base.load_mvar + unscaled_mva.imag,
        unit_p_mw=unit_p_mw,
    )


def representative_hours(study: LoadedCase, scan: Results, target: str | None = None) -> PointSet:
    """The hours that represent the year for one of the scan's targets, by default its first."""
    time = _hours(scan)
    chosen = scan.table("representatives.parquet").to_pandas()
    targets = list(dict.fromkeys(chosen["target"]))
    if target is not None and target not in targets:
        raise InputError(f"The scan's targets are {', '.join(targets)}; got {target!r}.")
    chosen = chosen[chosen["target"] == (target or targets[0])].sort_values("time")
    found = scanned_hours(study, scan, time.get_indexer(chosen["time"]))
    return replace(found, about=chosen[["time", "weight"]].reset_index(drop=True))


def scanned_hour(study: LoadedCase, scan: Results, time: str) -> PointSet:
    return scanned_hours(study, scan, np.array([row_at(_hours(scan), time)]))


def _hours(scan: Results) -> pd.DatetimeIndex:
    if "hours.parquet" not in scan.summary["files"]:
        raise InputError(f"{scan.folder} holds no scan. Give the results folder of gridlab scan.")
    return pd.DatetimeIndex(scan.table("hours.parquet")["time"].to_pandas())


def scanned_hours(study: LoadedCase, scan: Results, rows: Integers) -> PointSet:
    """These rows of the scan's hours, which ascend."""
    grid, points = scanned_points(scan, rows)
    if not _same_network(grid, study.grid):
        raise InputError(
            f"{scan.folder} is a scan of another grid than the one that {study.name} has now. "
            "Scan the study again."
        )
    check_one_island(grid)
    dynamics = study.required_dynamics().for_a_year(grid)
    dynamics.require(grid, (points.unit_p_mw * points.unit_online).mean(axis=0))
    return PointSet(
        name="hours",
        grid=grid,
        dynamics=dynamics,
        points=points,
        about=pd.DataFrame({"time": _hours(scan)[rows]}),
        slack="shared",
        q_limits=True,
        lines=_lines(study, grid),
        synthetic=scan.summary["synthetic"],
    )


def _same_network(one: Grid, other: Grid) -> bool:
    def layout(grid: Grid) -> tuple[np.ndarray, ...]:
        units = grid.units
        return grid.buses.number, grid.branches.admittances(), units.name, units.available

    return all(map(np.array_equal, layout(one), layout(other)))


def _lines(study: LoadedCase, grid: Grid) -> Integers:
    """The study's lines, less those that a scenario has taken out."""
    names = study.grid.branches.name[lines_of(study.grid, study.settings.dynamics.lines)]
    return np.flatnonzero(np.isin(grid.branches.name, names) & grid.branches.in_service)
