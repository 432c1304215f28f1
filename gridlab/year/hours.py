"""Hours while they are being operated, and how their AC losses get into the units' outputs."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gridlab.grid.model import Complexes, Flags, Floats, Grid, Integers, Regulated, Table
from gridlab.grid.points import OperatingPoints
from gridlab.steady.power_flow import solve
from gridlab.steady.solution import Solution, Stepping
from gridlab.year.fleet import Offers
from gridlab.year.islands import Island, islands_of
from gridlab.year.linear import other_demand_mw
from gridlab.year.shunts import smooth_steps

SLACK_TOLERANCE_SHARE = 2e-4  # of the load
SETTLING_ROUNDS = 8
GUESSED_LOSSES = (0.01, 0.02, 0.04, 0.06, 0.1)  # of the load
NEAR_CASE_SHARE = 0.05  # of its load
COLLAPSED_PU = 0.8
SAGGING_PU = 0.9


@dataclass(frozen=True, kw_only=True)
class Hours(Table):
    """Operating points with the offers behind them and their AC solution, NaN if there is none."""

    offers: Offers
    points: OperatingPoints
    held: Flags  # the stepped controls that the operator has set by hand
    curtailed: Flags  # by hour: for the network's sake, so that free energy is not to be had
    voltage_pu: Complexes
    slack_mw: Floats  # by island
    stepping: NDArray[np.int8]  # why each stepped control ended where it did

    @classmethod
    def unsolved(cls, grid: Grid, offers: Offers, points: OperatingPoints) -> Self:
        return cls(
            offers=offers,
            points=points,
            held=np.zeros(points.step.shape, dtype=bool),
            curtailed=np.zeros(len(points), dtype=bool),
            voltage_pu=np.full(points.load_mw.shape, np.nan, dtype=complex),
            slack_mw=np.full((len(points), len(islands_of(grid))), np.nan),
            stepping=np.full(points.step.shape, Stepping.LOCKED, dtype=np.int8),
        )

    @classmethod
    def solved_at(cls, grid: Grid, offers: Offers, points: OperatingPoints) -> "Hours":
        """With the stepped controls where the points have them, and room for their outputs."""
        return cls.as_they_stand(grid, offers.allowing(grid.units, points), points)[0].copy()

    @classmethod
    def as_they_stand(
        cls, grid: Grid, offers: Offers, points: OperatingPoints
    ) -> "tuple[Hours, Solution]":
        """One power flow, in which no stepped control moves."""
        solution = solve(grid, points)
        return _with_solution(
            cls.unsolved(grid, offers, points), solution, solution.stepping
        ), solution

    def __setitem__(self, rows: Integers, other: "Hours") -> None:
        """Take over other versions of some of these hours. Their offers are the same."""
        for name, column in vars(self.points).items():
            column[rows] = getattr(other.points, name)
        for name in vars(self).keys() - {"offers", "points"}:
            getattr(self, name)[rows] = getattr(other, name)

    def copy(self) -> Self:
        return self[np.arange(len(self))]

    def changed(self, **point_fields: Any) -> Self:
        """The same hours with other inputs. The solution is stale until they are solved again."""
        return replace(self, points=replace(self.points, **point_fields))

    @property
    def solved(self) -> Flags:
        return ~np.isnan(self.slack_mw[:, 0])

    @property
    def tolerance_mw(self) -> Floats:
        return SLACK_TOLERANCE_SHARE * np.abs(self.points.load_mw).sum(axis=1)

    def shortfall_mw(self, island: int, its: Island) -> Floats:
        """The part of the slack that the online units have no room for."""
        room_mw = (self.offers.upper_mw - self.points.unit_p_mw) * self.points.unit_online
        return self.slack_mw[:, island] - its.of_units(np.maximum(room_mw, 0.0))

    def surplus_mw(self, island: int, its: Island) -> Floats:
        """How far the slack, or the schedule, takes the online units below their least outputs."""
        least_mw = np.where(self.offers.spillable, 0.0, self.offers.lower_mw)
        room_mw = (self.points.unit_p_mw - least_mw) * self.points.unit_online
        return -self.slack_mw[:, island] - its.of_units(room_mw)


def beyond(vm_pu: Floats, low_pu: Floats | float, high_pu: Floats | float) -> Floats:
    """The signed distance to a range. A set-point on its edge is inside, whatever the rounding."""
    distance = vm_pu - np.clip(vm_pu, low_pu, high_pu)
    return np.where(np.abs(distance) < 1e-7, 0.0, distance)


def solve_hours(grid: Grid, hours: Hours) -> Hours:
    """Let the stepped controls act, then solve from the default start, as all downstream will.

    An hour that has collapsed counts as having no solution.
    """
    if not len(hours):
        return hours
    stepping, held = hours.stepping, hours.held
    if (np.r_[grid.taps.acts, grid.switched_shunts.acts] & ~held).any():
        step, stepping = adjusted_steps(grid, hours.points, ~hours.solved)
        hours = hours.changed(step=np.where(held, hours.points.step, step))
    solution = solve(grid, hours.points)
    return _with_solution(hours, solution, np.where(held, solution.stepping, stepping))


def _with_solution(hours: Hours, solution: Solution, stepping: NDArray[np.int8]) -> Hours:
    slack_mw, collapsed = solution.island_slack_mw, _collapsed(solution, stepping)
    solution.voltage_pu[collapsed] = slack_mw[collapsed] = np.nan
    return replace(hours, voltage_pu=solution.voltage_pu, slack_mw=slack_mw, stepping=stepping)


def adjusted_steps(
    grid: Grid, points: OperatingPoints, fresh: Flags
) -> tuple[Integers, NDArray[np.int8]]:
    """Far from the case's load, its shunts' positions may have no solution to act from.

    They then start where a continuous control would have them. The shunts that the case leaves
    fixed always do so in an hour that is `fresh`, with no solution yet. Either start is tried if
    the other fails.
    """
    shunts, case_mw = grid.switched_shunts, grid.buses.load_mw.sum()
    far = np.abs(points.load_mw.sum(axis=1) - case_mw) > NEAR_CASE_SHARE * abs(case_mw)
    smooth = fresh & far & bool(len(shunts) and not any(shunts.shunt_id))
    step = points.step.copy()
    if smooth.any():
        step[smooth] = smooth_steps(grid, points[smooth])
    solution = solve(grid, replace(points, step=step), adjust=True)
    step, stepping = solution.problem.step.copy(), solution.stepping.copy()
    if shunts.acts.any() and len(rows := np.flatnonzero(~solution.solved)):
        other = np.where(smooth[rows, None], points.step[rows], smooth_steps(grid, points[rows]))
        again = solve(grid, replace(points[rows], step=other), adjust=True)
        step[rows[again.solved]] = again.problem.step[again.solved]
        stepping[rows[again.solved]] = again.stepping[again.solved]
    return step, stepping


def _collapsed(solution: Solution, stepping: NDArray[np.int8]) -> Flags:
    """A collapse can have a solution, if load falls with its voltage or taps drive it.

    A bus that is very low in the case itself is judged against its voltage there.
    """
    grid, loads, taps = solution.grid, solution.grid.loads, solution.grid.taps
    can_hide = loads.current_mva.any() or loads.impedance_mva.any()
    can_hide |= (taps.acts & (taps.regulates == Regulated.VOLTAGE)).any()
    stopped = (stepping == Stepping.STOPPED).any(axis=1, keepdims=True)
    floor_pu = np.where(stopped, SAGGING_PU, COLLAPSED_PU * can_hide)
    floor_pu = np.minimum(floor_pu, SAGGING_PU * grid.buses.vm_pu) * ~grid.star_points()
    return np.any(solution.vm_pu < floor_pu, axis=1)


def absorb(grid: Grid, hours: Hours, imbalance_mw: Floats) -> Hours:
    """Move each island's imbalance into the schedule, as far as the online units' limits allow.

    The units of a group share it by their room. Must-take output is the last to be cut and the
    first to be restored, and free energy comes next.
    """
    offers, dispatchable = hours.offers, grid.units.dispatchable
    p_mw = hours.points.unit_p_mw
    for island, left_mw in zip(islands_of(grid), imbalance_mw.T[:, :, None], strict=True):
        direction, rising = np.sign(left_mw), left_mw > 0
        limit_mw = np.where(rising, offers.upper_mw, offers.lower_mw)
        running = hours.points.unit_online & island.units
        for group, target_mw in (
            (rising, offers.lower_mw),
            (~dispatchable & rising & ~hours.curtailed[:, None], limit_mw),
            (dispatchable, limit_mw),
            (~dispatchable, limit_mw),
            (offers.spillable & ~rising, 0.0),
        ):
            if not left_mw.any():
                break
            room_mw = np.maximum(direction * (target_mw - p_mw), 0) * (running & group)
            total_mw = room_mw.sum(axis=1, keepdims=True)
            moved_mw = direction * np.minimum(np.abs(left_mw), total_mw)
            p_mw = p_mw + room_mw * (moved_mw / np.maximum(total_mw, 1e-9))
            left_mw = left_mw - moved_mw
    return hours.changed(unit_p_mw=p_mw)


def settle(grid: Grid, hours: Hours) -> Hours:
    """Solve, and schedule the true losses, so that the shared slack has next to nothing left.

    The slack ignores limits, so an hour that solves only with units past theirs ends up unsolved.
    """
    hours = solve_hours(grid, hours).copy()
    tolerance_mw = hours.tolerance_mw
    for _ in range(SETTLING_ROUNDS):
        rows = np.flatnonzero(np.abs(hours.slack_mw).sum(axis=1) > tolerance_mw)
        before = hours[rows]
        after = absorb(grid, before, before.slack_mw)
        moved_mw = np.abs(after.points.unit_p_mw - before.points.unit_p_mw).sum(axis=1)
        if not (moved := moved_mw > tolerance_mw[rows] / 2).any():
            break
        hours[rows[moved]] = solve_hours(grid, after[moved])
    return hours


def settle_given(grid: Grid, hours: Hours) -> Hours:
    """For the user's dispatch. Only the units that it leaves out have room to balance it.

    The first solution leaves the losses to the shared slack, and so to all units. Near collapse
    that can fail where the hour itself would not, so it is tried again from guesses of the losses.
    """
    islands, points = islands_of(grid), hours.points
    load_mw = np.transpose([one.of_buses(points.load_mw) for one in islands])
    left_mw = [
        one.of_buses(other_demand_mw(grid)) - one.of_units(points.unit_p_mw) for one in islands
    ]
    balanced = absorb(grid, hours, load_mw + np.transpose(left_mw))
    hours = settle(grid, balanced)
    for share in GUESSED_LOSSES:
        rows = np.flatnonzero(~hours.solved)
        again = settle(grid, absorb(grid, balanced[rows], share * load_mw[rows]))
        hours[rows[again.solved]] = again[again.solved]
    return hours
