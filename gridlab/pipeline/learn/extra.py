"""Cases beyond a study's own: at other operating points, and near the stability boundary.

A fault's critical clearing time is searched for. Each try is a case to train on, and all the tries
together bound its margin.
"""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.faults import NONE, Faults, lines_of
from gridlab.dynamics.settings import DynamicsSettings
from gridlab.dynamics.simulate import simulate
from gridlab.dynamics.system import System, initialise
from gridlab.errors import InputError
from gridlab.grid.loads import load_parts
from gridlab.grid.model import Floats, Grid, Integers
from gridlab.grid.points import OperatingPoints
from gridlab.pipeline.learn.roles import LineRoles, corridors
from gridlab.steady.power_flow import solve
from gridlab.steady.problem import Slack
from gridlab.steady.solution import Solution
from gridlab.tsa.cases import Cases
from gridlab.tsa.measurements import INSTANTS, QUANTITIES

FAULTS_PER_POINT = 48
SIMILAR_SHARE = 0.7  # of the points, which are on a grid with other impedances
CROSSED_EVERY = 3  # points; at these, the line that trips need not be the faulted one
_MOST_FAILURES = 50  # points in a row that cannot be started from
_MOST_CHUNKS, _LEAST_WORK = 12, 50_000  # the latter in cases times machines

LEVEL = 0.04  # the most by which all load moves together
LOAD, OUTPUT = 0.06, 0.15  # the largest standard deviations of a bus's load and a unit's output
LEAST_SCATTER = 0.2  # of those deviations, so that no new point is a copy of an old one
IMPEDANCE = 0.8  # the largest standard deviation of the logarithm of a line's impedance

TRIES = 4
SHORTEST_S = 0.02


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
    failures = 0
    while sum(map(len, plain + crossed)) < count and failures < _MOST_FAILURES:
        reach = max(0.8**failures, 0.1)  # on a grid with little room, points stay closer
        similar = rng.random() < SIMILAR_SHARE * reach
        changed = similar_grid(grid, lines_of(grid), rng) if similar else grid
        point = nearby_points(grid, points, 1, rng, reach)
        solution = solve(changed, point, slack=slack, q_limits=q_limits)
        cross = settings.trip and (len(plain) + len(crossed) + 1) % CROSSED_EVERY == 0
        found = boundary_cases(
            solution, dynamics, lines, settings, FAULTS_PER_POINT, rng, folds if cross else None
        )
        (crossed if cross else plain).append(found)
        failures = 0 if len(found) else failures + 1
    return Cases.concatenate(plain), Cases.concatenate([plain[0][:0], *crossed])


def riskier_more_often(grid: Grid, lines: Integers, own: Cases) -> Integers:
    """The lines, and as many again in proportion to their unstable cases.

    On a strong grid few lines have any, and even draws would teach next to nothing of those.
    """
    unstable = (corridors(grid)[lines, None] == own.line[own.label == 0]).sum(axis=1)
    return lines.repeat(1 + np.rint(len(lines) * unstable / max(unstable.sum(), 1)).astype(int))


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
    """Each is a given point with every output changed, and every load that scales.

    The same units run, and taps and shunts stay put. `reach` multiplies the changes.
    """
    base = points[rng.integers(len(points), size=count)]
    level = 1 + reach * rng.uniform(-LEVEL, LEVEL, (count, 1))
    scatter = reach * rng.uniform(LEAST_SCATTER, 1, (count, 1))

    def scattered(like: Floats, deviation: float) -> Floats:
        return level * np.exp(scatter * deviation * rng.standard_normal(like.shape))

    fixed_mva = load_parts(grid)[0].whole
    load_mw, load_mvar = base.load_mw - fixed_mva.real, base.load_mvar - fixed_mva.imag
    load = scattered(load_mw, LOAD)
    before_mw = base.unit_p_mw * base.unit_online
    wanted_mw = before_mw.sum(axis=1) + ((load - 1) * load_mw).sum(axis=1)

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
    load *= 1 - (unserved_mw / np.maximum((load * load_mw).sum(axis=1), 1.0))[:, None]
    return replace(
        base,
        load_mw=load * load_mw + fixed_mva.real,
        load_mvar=load * load_mvar + fixed_mva.imag,
        unit_p_mw=output_mw,
    )


def longest_try_s(settings: DynamicsSettings) -> float:
    """Half as long again as the study's longest fault."""
    return max(1.5 * max(settings.durations_s), 2 * SHORTEST_S)


def boundary_cases(
    solution: Solution,
    dynamics: Dynamics,
    lines: Integers,
    settings: DynamicsSettings,
    faults_per_point: int,
    rng: np.random.Generator,
    groups: Integers | None = None,
) -> Cases:
    """Random faults on these lines at each point, apart from points that cannot be started from.

    Given a group for each line, the faults are crossed: any line of the faulted one's group trips.
    """
    grid = solution.grid
    machines = grid.units.name[dynamics.machines(grid)].tolist()
    found = [Cases.of(machines, np.empty((0, INSTANTS, len(machines), len(QUANTITIES))), 0.0)]
    for row in range(len(solution.solved)):
        with suppress(InputError):
            system = initialise(solution, dynamics, row)
            faults = _random_faults(lines, settings, faults_per_point, rng)
            if groups is not None:
                faults = crossed(faults, lines, groups, rng)
            found.append(_close_in(system, faults, settings, rng))
    return Cases.concatenate(found)


def crossed(faults: Faults, lines: Integers, groups: Integers, rng: np.random.Generator) -> Faults:
    """The same faults, each cleared as a random line of the faulted one's group trips.

    In a study's own faults the place of the fault gives away which line is lost. A network that
    relies on that takes a new line for its neighbour, even if it is a vital tie.
    """
    group = groups[(faults.branch[:, None] == lines).argmax(axis=1)]
    lots = np.where(group[:, None] == groups, rng.random((len(faults), len(lines))), -1)
    return replace(faults, trip=lines[lots.argmax(axis=1)])


def _random_faults(
    lines: Integers, settings: DynamicsSettings, count: int, rng: np.random.Generator
) -> Faults:
    """Half are at the study's positions, and half anywhere between the outermost of them."""
    line, positions = rng.choice(lines, count), settings.positions
    between = rng.uniform(min(positions), max(positions), count)
    return Faults.of(
        branch=line,
        position=np.where(rng.random(count) < 0.5, rng.choice(positions, count), between),
        kind=rng.choice(settings.kinds, count),
        duration_s=0.0,
        reactance_pu=settings.fault_reactance_pu,
        trip=line if settings.trip else NONE,
    )


def _close_in(
    system: System, faults: Faults, settings: DynamicsSettings, rng: np.random.Generator
) -> Cases:
    """The first try is of any duration. Later ones are near the middle of what is still open."""
    longest_s = longest_try_s(settings)
    stable_s, unstable_s = np.full(len(faults), -np.inf), np.full(len(faults), np.inf)
    rows, tried = np.arange(len(faults)), []
    for attempt in range(TRIES):
        low_s, high_s = stable_s[rows].clip(min=SHORTEST_S), unstable_s[rows].clip(max=longest_s)
        along = rng.uniform(0.3, 0.7, len(rows)) if attempt else rng.random(len(rows))
        if attempt == 1:  # a fault that is stable for the longest duration needs no more tries
            along[np.isinf(unstable_s[rows])] = rng.uniform(0.8, 1.0)
        duration_s = low_s + along * (high_s - low_s)
        results = simulate(
            system, replace(faults[rows], duration_s=duration_s), settings.integration()
        )
        stable, unstable = results.label == 1, results.label == 0
        stable_s[rows[stable]] = duration_s[stable]
        unstable_s[rows[unstable]] = duration_s[unstable]
        known = stable | unstable
        tried.append([a[known] for a in (rows, duration_s, stable, results.measurements)])
        rows = rows[known]
        rows = rows[(stable_s[rows] < 0.8 * longest_s) | np.isfinite(unstable_s[rows])]

    fault, duration_s, stable, values = map(np.concatenate, zip(*tried, strict=True))
    return Cases.of(
        system.grid.units.name[system.machines].tolist(),
        values,
        duration_s,
        label=stable,
        line=corridors(system.grid)[faults.branch[fault]],
        margin_low_s=stable_s[fault].clip(min=0) - duration_s,
        margin_high_s=unstable_s[fault] - duration_s,
    )
