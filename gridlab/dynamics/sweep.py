"""Faults at many operating points, as a table."""

from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.faults import Faults, faults_of
from gridlab.dynamics.results import OUTCOMES, Outcomes
from gridlab.dynamics.settings import Criterion, DynamicsSettings, Integration
from gridlab.dynamics.simulate import DEFAULT, simulate
from gridlab.dynamics.system import initialise
from gridlab.errors import InputError, first_line
from gridlab.grid.model import Integers
from gridlab.steady.solution import Solution
from gridlab.tsa.measurements import INSTANTS, QUANTITIES


def sweep_cases(
    lines: Integers, points: int, settings: DynamicsSettings, seed: int
) -> tuple[Integers, Faults]:
    """Each case's point and fault: every fault of the settings at every point, or a sample."""
    faults = faults_of(tuple(lines.tolist()), settings)
    count = min(settings.sample or len(faults), len(faults))
    drawn = [
        np.sort(np.random.default_rng([seed, point]).choice(len(faults), count, replace=False))
        for point in range(points)
    ]
    return np.repeat(np.arange(points), count), faults[np.concatenate(drawn)]


def sweep(
    solution: Solution,
    dynamics: Dynamics,
    point: Integers,
    faults: Faults,
    integration: Integration = DEFAULT,
    *,
    measure: bool = True,
) -> tuple[pd.DataFrame, NDArray[np.float32]]:
    """Simulate fault k from row `point[k]`. Return a table of the cases, and their measurements.

    The faults of a point that cannot be started from are `failed`, with the reason.
    """
    machines = dynamics.machines(solution.grid)
    shape = len(faults), INSTANTS * measure, len(machines), len(QUANTITIES)
    measurements, tables = np.full(shape, np.nan, dtype=np.float32), []
    for row in np.unique(point).tolist():
        cases = np.flatnonzero(point == row)
        try:
            system = initialise(solution, dynamics, row)
        except InputError as error:
            table = Outcomes.failed(len(cases), first_line(error)).to_frame().assign(moved_limits=0)
        else:
            results = simulate(system, faults[cases], integration, measure=measure)
            measurements[cases] = results.measurements
            table = results.to_frame().assign(moved_limits=len(system.moved_limits))
        tables.append(table.set_axis(cases))
    table = faults.to_frame(solution.grid).join(pd.concat(tables))
    table.insert(0, "point", point)
    return table, measurements


def count_outcomes(table: pd.DataFrame) -> dict[str, float | None]:
    """Islanded and failed cases are counted apart, and are no part of the unstable share."""
    counts = {outcome: int((table["outcome"] == outcome).sum()) for outcome in OUTCOMES}
    labelled = table[table["label"].notna()]
    weight = labelled["weight"] if "weight" in table else pd.Series(1.0, labelled.index)
    share = float(weight[labelled["label"] == 0].sum() / weight.sum()) if len(labelled) else None
    return {"total": len(table), **counts, "unstable_share": share}


def count_failures(table: pd.DataFrame) -> dict[str, int]:
    """How many cases fail each criterion."""
    failed = table["failed_criteria"].str.split(", ").explode()
    return {name: int((failed == name).sum()) for name in get_args(Criterion)}
