"""More operating points around those that a study has, and grids that are like its own."""

from dataclasses import replace

import numpy as np

from gridlab.grid.model import Floats, Grid, Integers
from gridlab.grid.points import OperatingPoints

LEVEL = 0.04  # the most by which all load moves together
LOAD, OUTPUT = 0.06, 0.15  # the largest standard deviations of a bus's load and a unit's output
LEAST_SCATTER = 0.2  # of those deviations, so that no new point is a copy of an old one
IMPEDANCE = 0.8  # the largest standard deviation of the logarithm of a line's impedance


def similar_grid(grid: Grid, lines: Integers, rng: np.random.Generator) -> Grid:
    """The same lines in service, at other lengths.

    On one grid a network learns to recognise each line, and has nothing to go by on a new one.
    On many, it has to read the strength of what is left from the measurements.
    """
    impedance_pu = grid.branches.impedance_pu.copy()
    impedance_pu[lines] *= np.exp(rng.uniform(0, IMPEDANCE) * rng.standard_normal(len(lines)))
    return replace(grid, branches=replace(grid.branches, impedance_pu=impedance_pu))


def nearby_points(
    grid: Grid, points: OperatingPoints, count: int, rng: np.random.Generator, reach: float = 1.0
) -> OperatingPoints:
    """Each is a given point with every load and every output changed. The same units run.

    `reach` multiplies the changes.
    """
    base = points[rng.integers(len(points), size=count)]
    level = 1 + reach * rng.uniform(-LEVEL, LEVEL, (count, 1))
    scatter = reach * rng.uniform(LEAST_SCATTER, 1, (count, 1))

    def scattered(like: Floats, deviation: float) -> Floats:
        return level * np.exp(scatter * deviation * rng.standard_normal(like.shape))

    load = scattered(base.load_mw, LOAD)
    before_mw = base.unit_p_mw * base.unit_online
    wanted_mw = before_mw.sum(axis=1) + ((load - 1) * base.load_mw).sum(axis=1)

    # A study may run a unit past its limits, and then its own range counts.
    least_mw = np.minimum(grid.units.p_min_mw, before_mw)
    top_mw, p_max_mw = points.unit_p_mw.max(axis=0), grid.units.p_max_mw
    most_mw = np.where(top_mw > p_max_mw, (1 + reach * LEVEL) * top_mw, p_max_mw)
    output_mw = before_mw * scattered(before_mw, OUTPUT)
    for _ in range(5):  # the units with room make up for those at a limit
        size_mw = np.abs(output_mw)
        lacking = (wanted_mw - output_mw.sum(axis=1)) / np.maximum(size_mw.sum(axis=1), 1.0)
        output_mw = np.clip(output_mw + size_mw * lacking[:, None], least_mw, most_mw)
        output_mw *= base.unit_online
    unserved_mw = wanted_mw - output_mw.sum(axis=1)  # where every unit is at a limit
    load *= 1 - (unserved_mw / np.maximum((load * base.load_mw).sum(axis=1), 1.0))[:, None]
    return replace(
        base, load_mw=load * base.load_mw, load_mvar=load * base.load_mvar, unit_p_mw=output_mw
    )
