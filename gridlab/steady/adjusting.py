"""Stepped controls, as a loop around the power flow.

In each round, every control that is outside its band moves towards it, and the case is solved
again. Like a real regulator, a control stops at the first step that is inside its band.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gridlab.grid.model import Complexes, Flags, Floats, Grid, Integers, Regulated, Table
from gridlab.grid.regulation import node_of_bus
from gridlab.grid.steps import Steps
from gridlab.steady.problem import Problem
from gridlab.steady.solution import Control, Solution, Stepping

Solver = Callable[[Problem, Complexes | None, Integers], Solution]

MOST_TURNS = 3  # a control that wants to turn back more often is hunting
SAME_PU = 1e-5  # the ends of a switch, unless an outage has opened it
UNTOUCHED = 0.05  # of a band's width: an outage that moves its quantity less leaves it as it was
EDGE = 1e-7  # so that rounding cannot put a control outside its band
_OUT_OF_BAND = np.int8(Stepping.OUT_OF_BAND)


@dataclass(frozen=True, kw_only=True)
class Bands:
    """What each stepped control looks at, and where it wants it."""

    acts: Flags
    regulates: NDArray[np.str_]
    of_flow: Integers  # the controls that regulate MW or Mvar
    of_output: Integers
    bus: Integers  # the regulated one
    own_bus: Integers
    joined: Integers  # pairs of a control and each bus that switches join to its regulated one
    low: Floats
    high: Floats
    effect: Floats  # 1 if a step up raises the quantity, else −1
    last_step: Integers
    rank: Integers  # by name
    stuck_at: Floats | None = None  # by point: its error if it stopped in the intact grid, or NaN

    @classmethod
    def of(cls, grid: Grid) -> Self:
        taps, shunts, tapped = grid.taps, grid.switched_shunts, grid.branches[grid.taps.branch]
        # More ratio raises the from side's voltage. More ratio or shift sends less from that side.
        effect = np.where(_on_from_side(grid) == (taps.regulates == Regulated.VOLTAGE), 1.0, -1.0)
        regulates = np.r_[taps.regulates, shunts.regulates]
        bus, node = np.r_[taps.regulated_bus, shunts.regulated_bus], node_of_bus(grid)
        shares = np.flatnonzero(np.bincount(node)[node[bus]] > 1)
        joined = [(k, other) for k in shares for other in np.flatnonzero(node == node[bus[k]])]
        return cls(
            acts=np.r_[taps.acts & tapped.in_service, shunts.acts],
            regulates=regulates,
            of_flow=np.flatnonzero(np.isin(regulates, (Regulated.MW, Regulated.MVAR))),
            of_output=np.flatnonzero(regulates == Regulated.OUTPUT),
            bus=bus,
            own_bus=np.r_[tapped.to_bus, shunts.bus],
            joined=np.array(joined, dtype=np.int64).reshape(-1, 2),
            low=np.r_[taps.low, shunts.low],
            high=np.r_[taps.high, shunts.high],
            effect=np.r_[effect, np.where(shunts.regulates == Regulated.VOLTAGE, 1.0, -1.0)],
            last_step=np.diff(Steps.of(grid).first) - 1,
            rank=np.argsort(np.argsort(Steps.of(grid).name)),
        )

    def stuck_as_in(self, stops: Solution, points: Integers, count: int) -> Self:
        """What has stopped in these of `count` points is locked while it is left as it was."""
        stuck_at = np.full((count, len(self.acts)), np.nan)
        stuck_at[points] = np.where(stops.stepping == Stepping.STOPPED, self.error(stops), np.nan)
        return replace(self, stuck_at=stuck_at)

    def error(self, solution: Solution) -> Floats:
        """How far each control is from its band, positive if a step up helps. NaN if locked."""
        taps, voltage_pu = solution.grid.taps, solution.voltage_pu
        value = np.abs(voltage_pu.take(self.bus, axis=1))
        held = solution.control.take(self.bus, axis=1) == np.int8(Control.HOLDING)
        if len(self.joined):
            control, bus = self.joined.T
            same = np.abs(np.abs(voltage_pu[:, bus]) - value[:, control]) < SAME_PU
            case, pair = np.nonzero(same & (solution.control[:, bus] == Control.HOLDING))
            held[case, control[pair]] = True
        value[held] = np.nan
        if len(at := self.of_flow):
            at_from = solution.grid.branches.from_bus[taps.branch[at]] == self.bus[at]
            flow = np.where(at_from, *solution.branch_flows_mva(taps.branch[at]))
            value[:, at] = np.where(self.regulates[at] == Regulated.MW, flow.real, flow.imag)
        if len(at := self.of_output):
            value[:, at] = _part_of_range(solution, self.bus[at])
        error = self.effect * (np.clip(value, self.low - EDGE, self.high + EDGE) - value)
        dead = np.isnan(voltage_pu.take(self.own_bus, axis=1).real)
        error[~self.acts | dead | solution.problem.lost_controls()] = np.nan
        if self.stuck_at is not None:
            stuck_at = self.stuck_at[solution.problem.point_of_case]
            untouched = np.abs(error - stuck_at) <= UNTOUCHED * (self.high - self.low)
            error[untouched & (error != 0)] = np.nan
        return error

    def judge(self, solution: Solution) -> Floats:
        """Fill in the solution's `stepping`, and return its errors."""
        error, step, stepping = self.error(solution), solution.problem.step, solution.stepping
        stepping[:] = np.isnan(error) * np.int8(Stepping.LOCKED)  # or else in its band
        at = np.unravel_index(np.flatnonzero(np.abs(error) > 0), error.shape)
        at_end = step[at] == np.where(error[at] > 0, self.last_step[at[1]], 0)
        stepping[at] = np.where(at_end, Stepping.AT_END, Stepping.OUT_OF_BAND)
        return error


@dataclass(frozen=True, kw_only=True)
class _History(Table):
    """By case and control."""

    moved: Floats  # the last change of its setting
    error: Floats  # before that move
    turns: Integers


def adjusted(solution: Solution, bands: Bands, solve: Solver, *, sure: bool) -> Solution:
    """Let the controls act until none has both cause and room to move. This writes in `solution`.

    Unless `solve` is `sure` that a case has no solution, a case that it fails on is left unsolved.
    """
    own_steps = replace(solution.problem, step=solution.problem.step.copy())
    solution = replace(solution, problem=own_steps)
    if sure:
        _support_unsolved(solution, bands, solve)
    error, steps = bands.judge(solution), Steps.of(solution.grid)
    rows = np.unique(np.flatnonzero(solution.stepping == _OUT_OF_BAND) // error.shape[1])
    error, turn = error[rows], 0
    nothing = np.zeros(error.shape)
    past = _History(moved=nothing, error=nothing.copy(), turns=nothing.astype(int))
    while len(rows):
        step, outside = solution.problem.step[rows], solution.stepping[rows] == _OUT_OF_BAND
        turning = error * past.moved < 0
        nearer = np.abs(error) <= np.abs(past.error)
        wants = outside & ~(turning & (past.turns + nearer > MOST_TURNS))
        # Controls that have turned back wait different times, lest they all overshoot together.
        moves = wants & ((turn + bands.rank) % (past.turns + 1) == 0)
        going, turn = wants.any(axis=1), turn + 1
        if len(at := np.flatnonzero(moves.any(axis=1))):
            ahead = _next_steps(steps, step[at], error[at], past[at], moves[at])
            problem = replace(solution.problem[rows[at]], step=ahead)
            trial = solve(problem, solution.voltage_pu, rows[at])
            change = steps.setting[steps.rows(ahead)] - steps.setting[steps.rows(step[at])]
            past.moved[at] = np.where(moves[at], change, past.moved[at])
            np.copyto(past.error, error, where=moves)
            past.turns[moves & turning] += 1
            error[at], failed = bands.judge(trial), at[~trial.solved]
            case, control = np.nonzero(wants[failed])
            solution.stepping[rows[failed[case]], control] = Stepping.STOPPED
            going[failed] = False
            _write(solution, rows[at], trial, trial.solved | (not sure))
        rows, error, past = rows[going], error[going], past[going]
    solution.stepping[solution.stepping == _OUT_OF_BAND] = Stepping.HUNTING
    return solution[:]  # without what it has cached


def _support_unsolved(solution: Solution, bands: Bands, solve: Solver) -> None:
    """As its voltages fell, a grid would switch its reactors off and its capacitors on."""
    rows = np.flatnonzero(solution.status == "diverged")
    supports = bands.acts & (np.arange(len(bands.acts)) >= len(solution.grid.taps))
    step = np.where(supports, bands.last_step, solution.problem.step[rows])
    changed = (step != solution.problem.step[rows]).any(axis=1)
    if len(rows := rows[changed]):
        trial = solve(replace(solution.problem[rows], step=step[changed]), None, rows)
        _write(solution, rows, trial, trial.solved)


def _write(solution: Solution, rows: Integers, other: Solution, kept: Flags) -> None:
    """Put those of the other's cases that are `kept` in their rows."""
    if not kept.all():
        rows, other = rows[kept], other[kept]
    solution.problem.step[rows] = other.problem.step
    for field in fields(solution)[1:]:
        getattr(solution, field.name)[rows] = getattr(other, field.name)


def _next_steps(
    steps: Steps, step: Integers, error: Floats, past: _History, moves: Flags
) -> Integers:
    """One step towards the band, or more if the last move shows that it is far off.

    That goes at most half the way, and twice as far as the last move.
    """
    control = np.nonzero(moves)[1]
    row, error, past = steps.rows(step)[moves], error[moves], past[moves]
    direction = np.sign(error).astype(np.int64)
    gained = np.maximum(direction * (past.error - error), 1e-300)
    times = np.minimum(0.5 * np.abs(error), 2 * gained) / gained
    reach = times * np.maximum(direction * past.moved, 0.0) * (1 + 1e-9)
    along = np.cumsum(np.abs(np.diff(steps.setting, prepend=0.0)))  # rises over all the rows
    up = np.maximum(np.searchsorted(along, along[row] + reach, side="right") - 1, row + 1)
    down = np.minimum(np.searchsorted(along, along[row] - reach), row - 1)
    first, last = steps.first[control], steps.first[control + 1] - 1
    ahead = step.copy()
    ahead[moves] = np.clip(np.where(direction > 0, up, down), first, last) - first
    return ahead


def _part_of_range(solution: Solution, buses: Integers) -> Floats:
    """The Mvar of what stands on or holds each of these buses, from 0 at its lower limit to 1."""
    regulators = solution.problem.regulators
    counts = (regulators.regulated_bus[:, None] == buses) | (regulators.bus[:, None] == buses)
    parts = solution.regulator_mvar(), *solution.regulator_limits_mvar()
    q, lower, upper = (np.clip(mvar, -1e9, 1e9) @ counts for mvar in parts)
    return (q - lower) / np.where(upper > lower, upper - lower, np.nan)


def _on_from_side(grid: Grid) -> Flags:
    """Whether each tap's regulated bus is fewer branches from its from end than from its to end."""
    taps, branches = grid.taps, grid.branches
    ends = np.stack([branches.from_bus, branches.to_bus], axis=1)
    near = ends[taps.branch, 0] == taps.regulated_bus
    if not len(remote := np.flatnonzero(~near & (ends[taps.branch, 1] != taps.regulated_bus))):
        return near
    neighbours: list[list[int]] = [[] for _ in range(len(grid.buses))]
    for one, other in ends[branches.in_service].tolist():
        neighbours[one].append(other)
        neighbours[other].append(one)
    for k in remote:
        one, other = ends[taps.branch[k]].tolist()
        seen = ring = {int(taps.regulated_bus[k])}
        while ring and ring.isdisjoint((one, other)):
            ring = {bus for inner in ring for bus in neighbours[inner]} - seen
            seen = seen | ring
        near[k] = one in ring and other not in ring
    return near
