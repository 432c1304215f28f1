"""Cases beyond a study's own: at other operating points, and near the stability boundary."""

import numpy as np

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.faults import lines_of
from gridlab.dynamics.settings import DynamicsSettings
from gridlab.grid.model import Grid, Integers
from gridlab.grid.points import OperatingPoints
from gridlab.learning.boundary import boundary_cases
from gridlab.learning.nearby import nearby_points, similar_grid
from gridlab.steady.power_flow import solve
from gridlab.steady.problem import Slack
from gridlab.tsa.cases import Cases

FAULTS_PER_POINT = 48
SIMILAR_SHARE = 0.7  # of the points, which are on a grid with other impedances
_MOST_FRUITLESS = 50  # points in a row that cannot be started from


def extra_cases(
    grid: Grid,
    dynamics: Dynamics,
    points: OperatingPoints,
    lines: Integers,
    settings: DynamicsSettings,
    *,
    slack: Slack,
    q_limits: bool,
    count: int,
    rng: np.random.Generator,
) -> Cases:
    """About `count` faults on these lines. None is at one of the given points."""
    found: list[Cases] = []
    fruitless = 0
    while sum(map(len, found)) < count and fruitless < _MOST_FRUITLESS:
        reach = max(0.8**fruitless, 0.1)  # on a grid with little room, points stay closer
        similar = rng.random() < SIMILAR_SHARE * reach
        changed = similar_grid(grid, lines_of(grid), rng) if similar else grid
        point = nearby_points(grid, points, 1, rng, reach)
        solution = solve(changed, point, slack=slack, q_limits=q_limits)
        found.append(boundary_cases(solution, dynamics, lines, settings, FAULTS_PER_POINT, rng))
        fruitless = 0 if len(found[-1]) else fruitless + 1
    return Cases.concatenate(found)
