"""The load margin: how far the grid can be stressed before its voltages collapse."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gridlab.grid.islands import island_of_bus
from gridlab.grid.model import BASE_MVA, Floats, Integers, Texts
from gridlab.steady.direction import PROPORTIONAL, Direction
from gridlab.steady.kernels.continuation import (
    BEYOND,
    LIMIT_INDUCED,
    MOST_LOADING,
    NO_DIRECTION,
    NOSE,
    SINGULAR,
    STALLED,
    trace_curves,
)
from gridlab.steady.kernels.data import new_workspace
from gridlab.steady.kernels.walk import Ends, Growth, new_walk
from gridlab.steady.layout import precision
from gridlab.steady.power_flow import solve_problem
from gridlab.steady.problem import plain
from gridlab.steady.solution import Solution
from gridlab.steady.stress import by_island, stressed

WEAK_BUSES = 5
TOLERANCE = 1e-5  # about the error in λ that the corrector may leave
DISTANCE = 0.06  # of the longest step
ADJUST_EVERY = 0.01
JUMP = 2e-4  # in λ, past a turn
MOST_JUMPS = 20
MOST_FALL_PU = 0.05  # of a load's voltage, in a jump that is no collapse
_END = np.array(
    ["nose", "limit_induced", "stalled", "beyond", "no_direction", "singular", "unsolved"]
)


@dataclass(frozen=True, kw_only=True)
class Margins:
    """A row per case.

    `end` is nose or limit_induced where `value` is the margin, and stalled or beyond where it is a
    lower bound. `value` is NaN where the end is unsolved, no_direction (nothing would
    move) or singular (the Jacobian could not be factorised).
    """

    direction: Direction
    value: Floats
    end: Texts
    headroom: Floats  # λ at which the dispatchable units are full; NaN if collapse comes first
    weak_buses: Integers  # positions, fastest falling voltage first; −1 where no more fall
    control: NDArray[np.int8]  # by bus, at the end of the curve
    iterations: Integers


@dataclass(frozen=True, kw_only=True)
class Curve:
    """A PV curve, with a row per point from the operating point to the end."""

    loading: Floats
    vm_pu: Floats


def load_margin(
    solution: Solution,
    direction: Direction = PROPORTIONAL,
    *,
    enough: Floats | float = np.inf,
    leaps: bool = True,
) -> Margins:
    """The largest λ reached continuously from each solved case, within its reactive limits.

    A curve that gets past `enough` is left there, as beyond. Without `leaps` every limit is met
    one at a time, which is slower and gives the same margin.
    """
    solved = solution.solved
    enough = np.broadcast_to(enough, len(solution))[solved]
    ends = _follow(solution if solved.all() else solution[solved], direction, enough, leaps)
    weak = np.empty((len(ends.margin), min(WEAK_BUSES, ends.falling.shape[1])), dtype=np.int64)
    rows = np.arange(len(weak))
    for place in range(weak.shape[1]):  # a few passes cost less than sorting every bus
        steepest = ends.falling.argmax(axis=1)
        weak[:, place] = np.where(ends.falling[rows, steepest] > 0, steepest, -1)
        ends.falling[rows, steepest] = 0.0

    def spread(values: NDArray, missing: float) -> NDArray:
        every_case = np.full((len(solution), *values.shape[1:]), missing, dtype=values.dtype)
        every_case[solved] = values
        return every_case

    return Margins(
        direction=direction,
        value=spread(ends.margin, np.nan),
        end=_END[spread(ends.end, -1)],
        headroom=spread(ends.headroom_loading, np.nan),
        weak_buses=spread(weak, -1),
        control=spread(ends.control, 0),
        iterations=spread(ends.iterations, 0),
    )


def pv_curve(solution: Solution, row: int, direction: Direction = PROPORTIONAL) -> Curve:
    """One case's curve, in steps that are short enough to plot. It is empty if there is none."""
    case = solution[np.array([row])]
    ends = _follow(case[case.solved], direction, np.array([np.inf]), distance=0.005, room=2000)
    points = ends.curve[np.isfinite(ends.margin)].reshape(-1, ends.curve.shape[2])
    points = points[np.isfinite(points[:, 0])]
    return Curve(loading=points[:, 0], vm_pu=points[:, 1:] + 0 * case.vm_pu)  # NaN on a dead bus


def solved_at(solution: Solution, direction: Direction, loading: Floats) -> Solution:
    """Each solved case at its λ. Its curve gives the start, since many buses may switch."""
    solution = solution.scheduled()
    start = _trace(solution, direction, loading, True, DISTANCE, 0, True).voltage.view(complex)
    problem, rows = stressed(solution, direction, loading), np.arange(len(solution))
    return solve_problem(problem, start, rows, adjust=False, only_near=True)


def _follow(
    solution: Solution,
    direction: Direction,
    enough: Floats,
    leaps: bool = True,
    distance: float = DISTANCE,
    room: int = 0,
) -> Ends:
    """Trace each curve, in pieces where controls jump.

    Stepped controls, if they act along it, do so after each `ADJUST_EVERY` of more load. Remote
    controls in conflict can turn a curve back by running from one limit to the other. That is no
    collapse, so if there is a solution just beyond the turn, the curve goes on from there.
    """
    solution = solution.scheduled()
    acts = direction.adjust and solution.problem.step.size > 0
    if not (acts or solution.problem.laid_out[1].remote_control):
        return _trace(solution, direction, enough, leaps, distance, room, False)
    whole, loaded = _new_ends(solution, room, True), solution.grid.buses.load_mw != 0
    rows, level = np.arange(len(solution)), np.ones(len(solution))  # 1 + λ where a piece begins
    jumps = np.zeros(len(solution))
    while len(rows):
        left = (1 + enough[rows]) / level - 1
        goal = np.minimum(left, ADJUST_EVERY) if acts else left
        piece = _trace(solution, direction, goal, leaps, distance, room, True)
        paused = (piece.end == BEYOND) & (goal < left)
        piece.margin[paused] = goal[paused]
        _join(whole, piece, rows, level)
        turned = np.isin(piece.end, (NOSE, LIMIT_INDUCED, STALLED))
        jumps[rows] += turned
        whole.end[rows[paused]] = STALLED  # unless another piece follows
        at = np.flatnonzero((paused | turned) & (jumps[rows] < MOST_JUMPS) & (level < MOST_LOADING))

        ahead, start = (piece.margin + JUMP * turned)[at], piece.voltage.view(complex)[at]
        problem = stressed(solution[at], direction, ahead)
        found = solve_problem(problem, start, np.arange(len(at)), adjust=acts, only_near=True)
        fell = (np.abs(start) - found.vm_pu > MOST_FALL_PU)[:, loaded].any(axis=1) & turned[at]
        collapsed = found.stopped
        whole.end[rows[at][collapsed & paused[at]]] = LIMIT_INDUCED
        goes_on = found.solved & ~fell & ~collapsed
        solution, rows, level = (
            found[goes_on],
            rows[at][goes_on],
            (level[at] * (1 + ahead))[goes_on],
        )
    return whole


def _join(whole: Ends, piece: Ends, rows: Integers, level: Floats) -> None:
    """Put at the end of these curves the pieces that begin at these levels of load."""
    for name in ("end", "falling", "control"):
        getattr(whole, name)[rows] = getattr(piece, name)
    whole.margin[rows] = level * (1 + piece.margin) - 1
    reached = level * (1 + piece.headroom_loading) - 1
    whole.headroom_loading[rows] = np.fmin(whole.headroom_loading[rows], reached)
    whole.iterations[rows] += piece.iterations
    for k, row in enumerate(rows if whole.curve.size else ()):
        free = np.flatnonzero(np.isnan(whole.curve[row, :, 0]))
        points = piece.curve[k][piece.curve[k, :, 0] <= piece.margin[k] + JUMP / 10][: len(free)]
        points[:, 0] = level[k] * (1 + points[:, 0]) - 1
        whole.curve[row, free[: len(points)]] = points


def _new_ends(solution: Solution, room: int, with_voltage: bool) -> Ends:
    cases, buses = solution.voltage_pu.shape
    return Ends(
        margin=np.full(cases, np.nan),
        end=np.full(cases, NO_DIRECTION, dtype=np.int8),
        headroom_loading=np.full(cases, np.nan),
        falling=np.zeros((cases, buses)),
        control=np.zeros((cases, buses), dtype=np.int8),
        voltage=np.zeros((cases, 2 * buses * with_voltage)),
        iterations=np.zeros(cases, dtype=np.int64),
        curve=np.full((cases, room, 1 + buses), np.nan),
    )


def _trace(
    solution: Solution,
    direction: Direction,
    enough: Floats,
    leaps: bool,
    distance: float,
    room: int,
    with_voltage: bool,
    double: bool = False,
) -> Ends:
    """Follow each curve in steps of at most `distance`, and keep up to `room` of its points.

    A curve that stalls is traced again, in `double` precision and to a finer tolerance.
    """
    inputs, grid = solution.problem.for_kernels(), solution.grid
    direction.check(grid)
    headroom_pu, headroom_island = _headroom(solution, direction)
    growth = Growth(
        load_grows=direction.load_grows(grid),
        schedule_grows=direction.kind == "proportional",
        pickup_weight=direction.pickup_weight_mw(grid),
        headroom=headroom_pu,
        headroom_island=headroom_island,
        enough=plain(enough, np.float64),
        tolerance=TOLERANCE / 100 if double else TOLERANCE,
        most_distance=distance,
        most_steps=2000 + 4 * len(grid.buses),
        leaps=leaps,
    )
    number = np.float64 if double else precision(inputs.layout)
    ends = _new_ends(solution, room, with_voltage)
    work, walk = (
        new_workspace(inputs.pattern, inputs.layout, number),
        new_walk(inputs.pattern, number),
    )
    trace_curves(inputs, solution.for_kernels(), growth, work, walk, ends)
    doubtful = np.isin(ends.end, (STALLED, SINGULAR)) & ~(ends.margin > MOST_LOADING)
    if not double and doubtful.any():
        again = _trace(
            solution[doubtful],
            direction,
            enough[doubtful],
            leaps,
            distance,
            room,
            with_voltage,
            True,
        )
        for name in Ends._fields:
            getattr(ends, name)[doubtful] = getattr(again, name)
    return ends


def _headroom(solution: Solution, direction: Direction) -> tuple[Floats, Integers]:
    """What the dispatchable units can pick up, in the island that has least for its load.

    Only their own direction reports reaching it.
    """
    if direction.kind != "dispatchable":
        return np.full(len(solution), np.inf), np.zeros(len(solution), dtype=np.int64)
    units, island = solution.grid.units, island_of_bus(solution.grid)
    sharing = solution.unit_running() & units.dispatchable
    spare_mw = by_island(
        np.where(sharing, units.p_max_mw - solution.unit_p_mw(), 0), island[units.bus]
    )
    load_mw = by_island(solution.points.load_mw, island)[:, : spare_mw.shape[1]]
    least = np.argmin(spare_mw / np.maximum(load_mw, 1e-9), axis=1)
    return spare_mw[np.arange(len(least)), least] / BASE_MVA, least
