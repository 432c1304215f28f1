"""The AC power flow, for any number of operating points and outages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from gridlab.grid.model import Complexes, Flags, Grid, Integers
from gridlab.grid.outages import INTACT, Outage
from gridlab.grid.points import OperatingPoints
from gridlab.steady.adjusting import Bands, adjusted
from gridlab.steady.kernels import newton
from gridlab.steady.kernels.data import Solved, Workspace, new_workspace
from gridlab.steady.kernels.newton import DEADBAND_PU, Strategy, new_queue, solve_queue
from gridlab.steady.kernels.shared import Intact, new_intact, solve_near
from gridlab.steady.layout import first_precision, precision
from gridlab.steady.pivoting import solve_with_pivoting
from gridlab.steady.problem import Problem, Slack, plain
from gridlab.steady.solution import Solution, Stepping
from gridlab.steady.starts import flat_start

Starts = Literal["all", "stepped", "near", "none"]  # that the full solver may try

SHARE_FACTORS_FROM = 200  # buses
STORED_WITHIN_PU = 2e-4  # files round their voltages
_STATUS = np.array(["solved", "diverged", "no_source", "diverged"])
_NO_BUSES = np.zeros((0, 0), dtype=bool)
_IS_OPEN = _STATUS == "diverged"


def solve(
    grid: Grid,
    points: OperatingPoints,
    *,
    slack: Slack = "shared",
    q_limits: bool = True,
    start: Complexes | None = None,
    adjust: bool = False,
) -> Solution:
    """Solve each point to 1e-8 p.u. No point's result depends on which others are solved with it.

    `start` holds, for each point, the voltages of a solution nearby. With `adjust`, the stepped
    controls act, from the points' steps.
    """
    rows = np.arange(len(points))
    problem = Problem.of(grid, points, [INTACT], slack, q_limits).with_cases(rows, 0 * rows)
    if start is not None and start.shape != points.load_mw.shape:
        raise ValueError(f"start has the shape {start.shape}, not a voltage per point and bus")
    return solve_problem(problem, start, rows, adjust=adjust)


def controls_stopped(base: Solution) -> tuple[Solution, Integers] | None:
    """Where taps and shunts, left to act, meet a step with no solution, and in which rows."""
    unsettled = np.isin(base.stepping, (Stepping.OUT_OF_BAND, Stepping.HUNTING, Stepping.STOPPED))
    if not len(rows := np.flatnonzero(unsettled.any(axis=1))):
        return None
    acted = solve_problem(base.problem[rows], base.voltage_pu, rows, adjust=True)
    stopped = acted.stopped
    return (acted[stopped], rows[stopped]) if stopped.any() else None


class OutageSolver:
    """`solve_outages` for many batches of cases, with the set-up done once.

    It is quickest with the cases of an hour together. With `share_factors`, the default on a large
    grid, they are first tried with the factors of their hour's intact Jacobian.

    A tap or shunt that stops in the intact hour acts only after the outages that affect it.
    """

    def __init__(
        self, base: Solution, outages: Sequence[Outage], *, share_factors: bool | None = None
    ) -> None:
        grid, points, hours = base.grid, base.points, np.arange(len(base))
        known = base.solved[:, None] & base.unit_running()
        outputs_mw = np.where(known, base.unit_p_mw(), points.unit_p_mw)
        self._start = base.voltage_pu
        self._problem = Problem.of(grid, points, outages, base.slack, base.q_limits, outputs_mw)
        self._memory = _Memory(self._problem)
        if stops := controls_stopped(base):
            self._memory.bands = self._memory.bands.stuck_as_in(*stops, len(base))
        if len(grid.buses) >= SHARE_FACTORS_FROM if share_factors is None else share_factors:
            intact = replace(self._problem, outages=(*outages, INTACT))
            intact = intact.with_cases(hours, np.full(len(base), len(outages)))
            self._memory.share(replace(base, problem=intact, slack_pu=0 * base.slack_pu))

    @property
    def has_quick_way(self) -> bool:
        """Whether `quick` changes anything."""
        return self._memory.intact is not None or self._problem.step.shape[1] > 0

    def solve(self, rows: Integers, outage_of_case: Integers, *, quick: bool = False) -> Solution:
        """With `quick`, hard cases may be left unsolved, to be solved again together.

        A hard case on its own costs as much as eight, and as much as hundreds of easy ones.
        """
        problem = self._problem.with_cases(rows, outage_of_case)
        starts: Starts = "all"
        if quick and self.has_quick_way:
            starts = "none" if self._memory.intact else "near"
        return _with_steps(problem, self._start, rows, self._memory, starts, True, starts == "all")

    def in_batches(
        self, rows: Integers, outage_of_case: Integers, size: int
    ) -> Iterator[tuple[Integers, Solution]]:
        """The quickest way through many cases, an hour's together: their positions and solutions.

        A hard case comes unsolved at first, and again at the end.
        """
        hard = [rows[:0]]
        for at in np.split(np.arange(len(rows)), range(size, len(rows), size)):
            yield at, (after := self.solve(rows[at], outage_of_case[at], quick=True))
            hard.append(at[~after.solved & self.has_quick_way])
        cases = np.concatenate(hard)
        for first in range(0, len(cases), size):
            at = cases[first : first + size]
            yield at, self.solve(rows[at], outage_of_case[at])


class NearSolver:
    """Outages on shared factors alone, so that a case that is left unsolved may have a solution.

    `intact` has a case for each of its points in turn, and its problem lists the outages.
    """

    def __init__(self, intact: Solution, tolerance_pu: float) -> None:
        pattern, layout, changes = intact.problem.laid_out
        layout = layout._replace(rounding=layout.rounding + tolerance_pu**2)
        self._problem = replace(intact.problem, laid_out=(pattern, layout, changes))
        self._memory = _Memory(self._problem)
        self._memory.share(intact)

    def solve(self, cases: Problem, kept_low: Flags) -> Solution:
        """Of `cases`, only what is by case counts. Their steps stay put.

        `kept_low` is empty, or has for each case the buses that must stay at their lower limits.
        """
        problem = self._problem.with_cases(cases.point_of_case, cases.outage_of_case)
        problem = replace(problem, step=cases.step, outputs_mw=cases.outputs_mw)
        return _solve(problem, None, np.arange(len(cases)), self._memory, "none", kept_low)


class _Memory:
    """What can be kept from one batch of a problem's cases to the next."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._workspaces = problem, dict[type, Workspace]()
        self.intact: Intact | None = None
        self.usable: Flags = np.zeros(0, dtype=bool)  # by point: whether it has factors to share

    def share(self, intact: Solution) -> None:
        """Have each point's cases tried with the factors of its row of `intact`."""
        number = first_precision(intact.problem.laid_out[1])
        self.intact = new_intact(intact.problem.for_kernels(), intact.for_kernels(), number)
        self.usable = np.isfinite(intact.voltage_pu.sum(axis=1))

    def workspace(self, number: type) -> Workspace:
        if number not in self._workspaces:
            self._workspaces[number] = new_workspace(*self._problem.laid_out[:2], number)
        return self._workspaces[number]

    @cached_property
    def bands(self) -> Bands:
        return Bands.of(self._problem.grid)

    @cached_property
    def flat_start(self) -> Complexes:
        return flat_start(self._problem.grid)


def solve_outages(
    base: Solution, outages: Sequence[Outage], rows: Integers, outage_of_case: Integers
) -> Solution:
    """Case k is row `rows[k]` of `base` under `outages[outage_of_case[k]]`. Taps and shunts act."""
    return OutageSolver(base, outages).solve(rows, outage_of_case)


def solve_problem(
    problem: Problem,
    start: Complexes | None,
    start_row: Integers,
    *,
    adjust: bool,
    only_near: bool = False,
) -> Solution:
    """Each case starts from its row of `start`, if given, and with `only_near` from no other."""
    starts: Starts = "near" if only_near else "all"
    return _with_steps(problem, start, start_row, _Memory(problem), starts, adjust, True)


def _with_steps(
    problem: Problem,
    start: Complexes | None,
    start_row: Integers,
    memory: _Memory,
    starts: Starts,
    adjust: bool,
    sure: bool,
) -> Solution:
    """If it is `sure`, what these starts do not solve is taken to have no solution."""
    solution = _solve(problem, start, start_row, memory, starts)
    if problem.step.size and adjust:
        again = partial(_solve, memory=memory, starts="stepped" if starts == "all" else starts)
        return adjusted(solution, memory.bands, again, sure=sure)
    if problem.step.size:
        memory.bands.judge(solution)
    return solution


def _solve(
    problem: Problem,
    start: Complexes | None,
    start_row: Integers,
    memory: _Memory,
    starts: Starts,
    kept_low: Flags = _NO_BUSES,
) -> Solution:
    """Try each strategy in turn on the cases that are left."""
    inputs, shape = problem.for_kernels(), (len(problem), len(problem.grid.buses))
    out = Solved(
        voltage=np.empty(shape, dtype=complex).view(np.float64),
        control=np.empty(shape, dtype=np.int8),
        q_control=np.empty(shape),
        q_member=np.empty((len(problem), len(problem.regulators.members))),
        slack=np.empty((len(problem), len(inputs.pattern.island_start) - 1)),
        pickup=np.empty((len(problem), 2 * len(inputs.pattern.island_start) - 2)),
        absorbed=np.empty((len(problem), 1)),
    )
    status = np.full(len(problem), newton.DIVERGED, dtype=np.int8)
    number, start_row = first_precision(inputs.layout), plain(start_row, np.int64)
    if memory.intact:
        waiting = np.flatnonzero(memory.usable[problem.point_of_case])
        effort = memory.intact.effort[problem.outage_of_case[waiting]]
        waiting = waiting[np.lexsort((effort, problem.point_of_case[waiting]))]
        strategy = Strategy(memory.intact.voltage, start_row, np.inf, False, 24, 24)
        queue = new_queue(strategy, waiting, status)
        solve_near(inputs, memory.intact, kept_low, queue, memory.workspace(number), out)

    strategies = _strategies(problem, start, start_row, memory, starts)
    while len(waiting := np.flatnonzero(_IS_OPEN[status])) and (way := next(strategies, None)):
        if memory.intact:
            memory.intact.hour[0] = -1  # the workspace is about to lose that hour's pivots
        queue, work = new_queue(way, waiting, status), memory.workspace(number)
        solve_queue(inputs, queue, work, out)
        small_pivot = np.flatnonzero(status == newton.NEEDS_PIVOTING)
        if len(small_pivot):
            solve_with_pivoting(inputs, queue._replace(waiting=small_pivot), work, out)
        number = precision(inputs.layout)

    failed = status != newton.SOLVED
    out.control[failed] = 0
    for values in (out.voltage, out.q_control, out.q_member, out.slack, out.pickup, out.absorbed):
        values[failed] = np.nan
    return Solution(
        problem=problem,
        status=_STATUS[status],
        voltage_pu=out.voltage.view(complex),
        control=out.control,
        q_control_pu=out.q_control,
        q_member_pu=out.q_member,
        slack_pu=out.slack,
        pickup_pu=out.pickup,
        absorbed_pu=out.absorbed[:, 0],
        stepping=np.full(problem.step.shape, Stepping.LOCKED, dtype=np.int8),
    )


def _strategies(
    problem: Problem, start: Complexes | None, start_row: Integers, memory: _Memory, starts: Starts
) -> Iterator[Strategy]:
    """The starts and ways of switching to try, quickest first."""
    buses = problem.grid.buses

    def strategy(
        voltages: Complexes, held_within_pu: float = np.inf, *, patient: bool = False
    ) -> Strategy:
        parts = plain(np.atleast_2d(voltages), np.complex128).view(np.float64)
        most_iterations = (300, 24) if patient else (25, 12)
        return Strategy(parts, start_row, held_within_pu, patient, *most_iterations)

    remote = problem.laid_out[1].remote_control
    if starts == "none":
        return
    if start is not None:
        yield strategy(start, DEADBAND_PU)
        if remote:
            yield strategy(start, DEADBAND_PU, patient=True)
        if starts == "near":
            return
    has_solution = np.ptp(buses.va_deg) > 0
    stored = (buses.vm_pu * np.exp(1j * np.radians(buses.va_deg))).astype(np.complex128)
    if start is None and has_solution:
        yield strategy(stored)
        if remote:  # the file shows which controls give way to others
            yield strategy(stored, STORED_WITHIN_PU, patient=True)
    yield strategy(memory.flat_start)
    is_large = len(buses) > 500
    if is_large and starts == "stepped" and start is not None and not remote:
        # Finding all its limits anew would take hundreds of iterations, and a step changes few.
        yield strategy(start, DEADBAND_PU, patient=True)
        return
    yield strategy(memory.flat_start, patient=True)
    if is_large and (start is not None or has_solution):  # a flat start can be too far
        yield strategy(stored if start is None else start, patient=True)
