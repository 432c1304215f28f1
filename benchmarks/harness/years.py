"""The hours that the benchmarks run on.

RTS-GMLC and ACTIVSg2000 are operated as a scan would operate them. ACTIVSg10k and WECC 240 have
no series, so their areas follow the load shapes of ACTIVSg2000's: see `_area_levels`.
"""

import json
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from gridlab.grid.model import Floats, Grid, Integers
from gridlab.grid.points import OperatingPoints
from gridlab.grid.read import read_grid
from gridlab.grid.steps import Steps
from gridlab.steady.n1.listing import Contingencies, ListedOutage
from gridlab.study import LoadedStudy, load_study
from gridlab.year.operate import operate
from gridlab.year.prepare import prepare

TEXAS_HOURS = slice(24 * 196, 24 * 210)  # two weeks from 15 July
WEEK = slice(24 * 196, 24 * 203)
CASE_10K, CASE_WECC = "large/case_ACTIVSg10k.m", "wecc240/wecc240.raw"
# As a fraction of the case's load. With its shunts fixed, ACTIVSg10k is not solved at 0.85.
LOWEST_LEVEL = {CASE_10K: 0.9, CASE_WECC: 0.6}


@dataclass(frozen=True, kw_only=True)
class Hours:
    """Operating points that have a solution, in time order."""

    title: str
    grid: Grid
    time: pd.DatetimeIndex
    points: OperatingPoints

    def __len__(self) -> int:
        return len(self.points)

    def sample(self, count: int) -> Self:
        """Hours drawn at random, and the same ones in every run."""
        rows = np.sort(np.random.default_rng(0).permutation(len(self))[:count])
        title = f"{len(rows):,} drawn from {self.title}"
        return replace(self, title=title, time=self.time[rows], points=self.points[rows])


def rts_folder(shared: Path) -> Path:
    return shared.resolve() / "data" / "rts-gmlc"


def rts_study(shared: Path) -> LoadedStudy:
    return load_study("rts-gmlc", data=rts_folder(shared))


@cache
def rts_year(shared: Path) -> Hours:
    return operated(rts_study(shared), "RTS-GMLC", slice(None), Contingencies())


@cache
def texas_days(shared: Path) -> Hours:
    """A sample of the ACTIVSg2000 year. To save time, it is secured against one outage only."""
    with tempfile.TemporaryDirectory() as scratch:
        study = load_study(write_texas(shared, Path(scratch)))
    largest = study.grid.units.name[study.grid.units.p_max_mw.argmax()]
    lists = Contingencies(listed=(ListedOutage(elements=(largest,)),))
    return operated(study, "ACTIVSg2000", TEXAS_HOURS, lists)


@cache
def shaped_week(shared: Path, case: str) -> Hours:
    """Each area's loads and outputs are the case's, scaled alike."""
    grid = read_grid(shared / "data" / case)
    levels = _area_levels(shared, grid, LOWEST_LEVEL[case])
    level = levels[grid.buses.area].to_numpy()
    points = OperatingPoints.of_case(grid)[np.zeros(len(level), dtype=int)]
    return Hours(
        title=f"{len(level)} hours of {Path(case).stem.removeprefix('case_')}, at "
        f"{LOWEST_LEVEL[case]:.0%} to 100% of the case's load",
        grid=grid,
        time=pd.DatetimeIndex(levels.index),
        points=scaled(points, level, level[:, grid.units.bus]),
    )


def scaled(points: OperatingPoints, load: Floats, output: Floats) -> OperatingPoints:
    return replace(
        points,
        load_mw=points.load_mw * load,
        load_mvar=points.load_mvar * load,
        unit_p_mw=points.unit_p_mw * output,
    )


def write_texas(shared: Path, folder: Path) -> Path:
    """The study of ACTIVSg2000's year."""
    data = shared / "data" / "activsg2000"
    return _write_study(folder, data / "case_ACTIVSg2000.m", data / "area_load_mw.csv")


def write_texas_week(shared: Path, folder: Path) -> Path:
    data = shared / "data" / "activsg2000"
    pd.read_csv(data / "area_load_mw.csv").iloc[WEEK].to_csv(folder / "load.csv", index=False)
    return _write_study(folder, data / "case_ACTIVSg2000.m", folder / "load.csv")


def write_week_10k(shared: Path, folder: Path) -> Path:
    """The study of ACTIVSg10k's `shaped_week`, with its outputs as a given dispatch."""
    week = shaped_week(shared, CASE_10K)
    grid, points, time = week.grid, week.points, week.time
    by_bus = pd.DataFrame(points.load_mw.T, columns=time)
    by_bus.groupby(grid.buses.area).sum().T.to_csv(folder / "load.csv")
    outputs = pd.DataFrame(points.unit_p_mw, time, grid.units.name)
    outputs.loc[:, points.unit_online[0]].to_csv(folder / "dispatch.csv")
    given = 'dispatch = "dispatch.csv"\nzero_dispatch = "online"\n'
    return _write_study(folder, shared / "data" / CASE_10K, folder / "load.csv", more=given)


def _write_study(folder: Path, *files: Path, more: str = "") -> Path:
    case, load = (json.dumps(str(file.resolve())) for file in files)
    path = folder / "study.toml"
    path.write_text(f'[grid]\nfile = {case}\n[year]\nload = {load}\nload_by = "area"\n{more}')
    return path


def _area_levels(shared: Path, grid: Grid, lowest: float) -> pd.DataFrame:
    """Hours by areas. Each takes the next of ACTIVSg2000's shapes, stretched from `lowest` to 1."""
    load = pd.read_csv(shared / "data/activsg2000/area_load_mw.csv", index_col=0).iloc[WEEK]
    levels = lowest + (1 - lowest) * (load - load.min()) / (load.max() - load.min())
    areas = np.unique(grid.buses.area)
    return levels.iloc[:, np.arange(len(areas)) % levels.shape[1]].set_axis(areas, axis=1)


def with_fixed_shunts(grid: Grid, points: OperatingPoints) -> tuple[Grid, OperatingPoints]:
    """Each switched shunt as a fixed one at its step in each point, since no peer can switch it."""
    shunts, steps, taps = grid.switched_shunts, Steps.of(grid), len(grid.taps)
    in_case_mvar, hourly_mvar = grid.buses.shunt_mvar.copy(), points.shunt_mvar.copy()
    np.add.at(in_case_mvar, shunts.bus, shunts.mvar)
    np.add.at(hourly_mvar.T, shunts.bus, steps.setting[steps.rows(points.step)][:, taps:].T)
    buses = replace(grid.buses, shunt_mvar=in_case_mvar)
    return (
        replace(grid, buses=buses, switched_shunts=shunts[:0]),
        replace(points, shunt_mvar=hourly_mvar, step=points.step[:, :taps]),
    )


def operated(study: LoadedStudy, name: str, hours: slice | Integers, lists: Contingencies) -> Hours:
    settings, series = study.settings.operation, study.series[hours]
    grid = prepare(study.grid, study.series, settings)
    operation = operate(grid, series, settings, lists)
    feasible = operation.status != "infeasible"
    grid, points = with_fixed_shunts(grid, operation.points[feasible])
    title = f"{feasible.sum():,} hours of {name} from {series.time[0]:%Y-%m-%d} on"
    return Hours(title=title, grid=grid, time=series.time[feasible], points=points)
