"""A solved case at a higher λ, as a power flow to solve."""

from dataclasses import replace

import numpy as np

from gridlab.grid.islands import island_of_bus
from gridlab.grid.loads import load_parts
from gridlab.grid.model import Floats, Integers
from gridlab.steady.direction import Direction
from gridlab.steady.problem import Problem
from gridlab.steady.solution import Solution


def stressed(solution: Solution, direction: Direction, loading: Floats) -> Problem:
    """Each case at its λ, with the reactive limits that it has now."""
    grid, points = solution.grid, solution.points
    fixed_mva, by = load_parts(grid)[0].whole, loading[:, None] * direction.load_grows(grid)
    return solution.problem.with_loading(
        replace(
            points,
            load_mw=points.load_mw + by * (points.load_mw - fixed_mva.real),
            load_mvar=points.load_mvar + by * (points.load_mvar - fixed_mva.imag),
            unit_p_mw=points.unit_p_mw + loading[:, None] * output_growth_mw(solution, direction),
        )
    )


def output_growth_mw(solution: Solution, direction: Direction) -> Floats:
    """By case and unit, what λ = 1 adds to the schedule. Load that is lost does not grow."""
    grid, problem = solution.grid, solution.problem
    if direction.kind == "proportional":
        return problem.unit_p_mw()
    more_mw = problem.points.load_mw[problem.point_of_case] - load_parts(grid)[0].whole.real
    more_mw *= direction.load_grows(grid) & ~np.isnan(solution.voltage_pu.real)
    changes = problem.laid_out[2]
    first, stop = (changes.bus_start[problem.outage_of_case + k] for k in range(2))
    for case in np.flatnonzero(stop > first):
        at = slice(first[case], stop[case])
        more_mw[case, changes.bus[at]] *= changes.load_kept[at].real
    weight, island = solution.unit_running() * direction.pickup_weight_mw(grid), island_of_bus(grid)
    own, total = island[grid.units.bus], by_island(weight, island[grid.units.bus])
    return weight * by_island(more_mw, island)[:, own] / np.maximum(total, 1e-9)[:, own]


def by_island(values: Floats, island: Integers) -> Floats:
    """The sums of each island's columns."""
    parts = (values.compress(island == k, axis=1) for k in range(island.max() + 1))
    return np.stack([part.sum(axis=1) for part in parts], axis=1)
