"""Cases beyond a study's own: at other operating points, and near the stability boundary."""

import math

import numpy as np

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.faults import lines_of
from gridlab.dynamics.settings import DynamicsSettings
from gridlab.grid.model import Grid, Integers
from gridlab.grid.points import OperatingPoints
from gridlab.learning.boundary import TRIES, boundary_cases
from gridlab.learning.nearby import nearby_points, similar_grid
from gridlab.learning.roles import LineRoles, corridors
from gridlab.steady.power_flow import solve
from gridlab.steady.problem import Slack
from gridlab.tsa.cases import Cases

FAULTS_PER_POINT = 48
SIMILAR_SHARE = 0.7  # of the points, which are on a grid with other impedances
CROSSED_EVERY = 3  # points; at these, the line that trips need not be the faulted one
_MOST_FRUITLESS = 50  # points in a row that cannot be started from
_MOST_CHUNKS, _LEAST_WORK = 12, 50_000  # the latter in cases times machines


def chunk_sizes(count: int, machines: int) -> list[int]:
    """How many cases each task makes. A task with too few would stop before its crossed point."""
    before_crossed = (CROSSED_EVERY - 1) * FAULTS_PER_POINT * TRIES
    most = min(_MOST_CHUNKS, max(count // (before_crossed + 1), 1))
    chunks = min(math.ceil(count * machines / _LEAST_WORK), most)
    return [math.ceil(count / chunks)] * chunks


def extra_cases(
    grid: Grid,
    dynamics: Dynamics,
    points: OperatingPoints,
    lines: Integers,
    roles: LineRoles,
    settings: DynamicsSettings,
    *,
    slack: Slack,
    q_limits: bool,
    count: int,
    rng: np.random.Generator,
) -> tuple[Cases, Cases]:
    """Faults like the study's, and crossed ones: about `count` in all, and none at these points.

    No unseen line is faulted or tripped. A crossed fault trips a line of its own line's fold, so a
    member that leaves out the fold meets neither.
    """
    lines = lines[~np.isin(corridors(grid)[lines], roles.unseen)]
    folds = roles.folds_of(corridors(grid)[lines].tolist())
    plain: list[Cases] = []
    crossed: list[Cases] = []
    fruitless = 0
    while sum(map(len, plain + crossed)) < count and fruitless < _MOST_FRUITLESS:
        reach = max(0.8**fruitless, 0.1)  # on a grid with little room, points stay closer
        similar = rng.random() < SIMILAR_SHARE * reach
        changed = similar_grid(grid, lines_of(grid), rng) if similar else grid
        point = nearby_points(grid, points, 1, rng, reach)
        solution = solve(changed, point, slack=slack, q_limits=q_limits)
        cross = settings.trip and (len(plain) + len(crossed) + 1) % CROSSED_EVERY == 0
        found = boundary_cases(
            solution, dynamics, lines, settings, FAULTS_PER_POINT, rng, folds if cross else None
        )
        (crossed if cross else plain).append(found)
        fruitless = 0 if len(found) else fruitless + 1
    return Cases.concatenate(plain), Cases.concatenate([plain[0][:0], *crossed])
