"""What there is to solve: a grid, and a list of cases on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from gridlab.grid.model import BASE_MVA, Flags, Floats, Grid, Integers
from gridlab.grid.outages import Outage
from gridlab.grid.points import OperatingPoints
from gridlab.grid.steps import Steps
from gridlab.steady.controls import Regulators, load_scales
from gridlab.steady.kernels.data import Cases, Changes, Inputs, Layout, Pattern
from gridlab.steady.layout import lay_out

Slack = Literal["shared", "reference"]
Elements = Literal["branches", "units", "links", "compensators", "switched_shunts", "bus_shunts"]


@dataclass(frozen=True)
class Problem:
    """Case k is the operating point `point_of_case[k]` under the outage `outage_of_case[k]`."""

    grid: Grid
    points: OperatingPoints
    outages: tuple[Outage, ...]
    slack: Slack
    q_limits: bool
    regulators: Regulators
    laid_out: tuple[Pattern, Layout, Changes]
    takes_control: Flags  # by outage: whether it takes a stepped control; then the intact grid
    by_point: tuple[NDArray, ...]  # the tables of `Cases` that the points decide
    point_of_case: Integers
    outage_of_case: Integers
    step: Integers  # by case and stepped control; at first, its point's
    outputs_mw: Floats | None = None  # by case and unit, in place of its point's schedule

    @classmethod
    def of(
        cls,
        grid: Grid,
        points: OperatingPoints,
        outages: Sequence[Outage],
        slack: Slack,
        q_limits: bool,
        outputs_mw: Floats | None = None,
    ) -> Self:
        """With no cases yet: `with_cases` gives it some, and reuses the set-up.

        Given the units' solved outputs, they share any change from those within their MW limits.
        """
        if slack not in ("shared", "reference"):
            raise ValueError(f"slack is 'shared' or 'reference', not {slack!r}")
        _check_shapes(grid, points)
        regulators, shared = Regulators.of(grid), slack == "shared"
        laid_out = lay_out(
            grid,
            regulators,
            outages,
            shared_slack=shared,
            q_limits=bool(q_limits),
            p_limits=outputs_mw is not None,
        )
        unlimited = (grid.buses.is_reference[grid.units.bus] & (not shared)) | (not q_limits)
        lower_mvar, upper_mvar = grid.units.q_limits_mvar(points.unit_p_mw)
        curved = grid.units.curve_p_mw.astype(bool)  # as at a fixed power factor
        fixed_mvar = np.where(
            curved, np.clip(grid.units.q_mvar, lower_mvar, upper_mvar), grid.units.q_mvar
        )
        points = points if outputs_mw is None else replace(points, unit_p_mw=outputs_mw)
        by_point = _by_point(
            grid,
            points,
            np.where(grid.units.regulates, np.where(unlimited, -np.inf, lower_mvar), fixed_mvar)
            / BASE_MVA,
            np.where(unlimited, np.inf, upper_mvar / BASE_MVA),
        )
        none = np.zeros(0, dtype=np.int64)
        given = grid, points, tuple(outages), slack, q_limits
        tapped = set(grid.taps.branch.tolist())
        takes = np.zeros(len(outages) + 1, dtype=bool)
        if points.step.shape[1]:
            takes[:-1] = [
                bool(o.switched_shunts) or not tapped.isdisjoint(o.branches) for o in outages
            ]
        return cls(*given, regulators, laid_out, takes, by_point, none, none, points.step[none])

    def with_cases(self, point_of_case: Integers, outage_of_case: Integers) -> Self:
        if len(point_of_case) != len(outage_of_case):
            raise ValueError("Each case needs one point and one outage")
        _check_range("point_of_case", point_of_case, len(self.points))
        _check_range("outage_of_case", outage_of_case, len(self.outages))
        step = self.points.step[point_of_case]
        return replace(
            self,
            point_of_case=point_of_case,
            outage_of_case=outage_of_case,
            step=step,
            outputs_mw=None,
        )

    def unit_p_mw(self) -> Floats:
        """By case and unit, the schedule."""
        own_mw = self.outputs_mw
        return self.points.unit_p_mw[self.point_of_case] if own_mw is None else own_mw

    def fixed_mvar(self) -> Floats:
        """By case and unit, the output of those that do not regulate."""
        table = self.by_point[-2]
        return BASE_MVA * (table if len(table) == 1 else table[self.point_of_case])

    def with_outputs(self, outputs_mw: Floats | None) -> Self:
        """Each case with its own row of this schedule, and no limits on MW."""
        pattern, layout, changes = self.laid_out
        layout = layout._replace(
            pickup_start=layout.pickup_start[:0], pickup_unit=layout.pickup_unit[:0]
        )
        return replace(self, laid_out=(pattern, layout, changes), outputs_mw=outputs_mw)

    def with_loading(self, points: OperatingPoints) -> Self:
        """Each case at its row of other points, with its present reactive limits and none on MW."""
        limits = (q if len(q) == 1 else q[self.point_of_case] for q in self.by_point[-2:])
        return replace(
            self.with_outputs(None),
            points=points,
            by_point=_by_point(self.grid, points, *limits),
            point_of_case=np.arange(len(self)),
        )

    def __len__(self) -> int:
        return len(self.point_of_case)

    def __getitem__(self, rows: slice | Integers | Flags) -> Self:
        cases = {n: getattr(self, n)[rows] for n in ("point_of_case", "outage_of_case", "step")}
        own_mw = self.outputs_mw
        return replace(self, **cases, outputs_mw=None if own_mw is None else own_mw[rows])

    def for_kernels(self) -> Inputs:
        step = self.step
        if step.size:
            steps, control = Steps.of(self.grid), np.arange(step.shape[1])
            step = steps.rows(step)
            # An outage takes away the branch as the case has it, and switches a shunt off.
            off = len(steps.setting) + control
            gone = np.where(control < len(self.grid.taps), steps.rows(steps.in_case), off)
            np.copyto(step, gone, where=self.lost_controls())
        point, outage = plain(self.point_of_case, np.int64), plain(self.outage_of_case, np.int64)
        cases = Cases(point, outage, plain(step, np.int64), point, *self.by_point)
        if self.outputs_mw is not None:
            own_mw = plain(self.outputs_mw, np.float64)
            cases = cases._replace(output=np.arange(len(self)), unit_p_mw=own_mw)
        return Inputs(*self.laid_out, cases)

    def lost_controls(self) -> Flags:
        """Which of the stepped controls each case's outage takes."""
        lost = np.zeros(self.step.shape, dtype=bool)
        if len(at := np.flatnonzero(self.takes_control[self.outage_of_case])):
            few, tapped = self[at], self.grid.taps.branch
            lost[at] = np.hstack([few.lost("branches", tapped), few.lost("switched_shunts")])
        return lost

    def lost(self, elements: Elements, among: Integers | slice = slice(None)) -> Flags:
        """Which of the grid's branches, or other elements, each case's outage takes."""
        used, of_case = np.unique(self.outage_of_case, return_inverse=True)
        count = len(getattr(self.grid, "buses" if elements == "bus_shunts" else elements))
        wanted = np.arange(count)[among]
        column = np.full(count, len(wanted))  # one more, for those that are not wanted
        column[wanted] = np.arange(len(wanted))
        groups = [getattr(self.outages[outage], elements) for outage in used.tolist()]
        rows = np.repeat(np.arange(len(used)), list(map(len, groups)))
        lost = np.zeros((len(used), len(wanted) + 1), dtype=bool)
        lost[rows, column[np.fromiter(chain(*groups), dtype=np.int64)]] = True
        return lost.take(column[wanted], axis=1)[of_case]


def _by_point(grid: Grid, points: OperatingPoints, *q_limits_pu: Floats) -> tuple[NDArray, ...]:
    by_bus = points.load_mw, points.load_mvar, points.shunt_mvar, points.vm_setpoint_pu
    return (
        *(plain(table, np.float64) for table in by_bus),
        plain(points.unit_online, np.bool_),
        plain(points.unit_p_mw, np.float64),
        load_scales(grid, points),
        *q_limits_pu,
    )


def plain(array: NDArray, dtype: type) -> NDArray:
    """The one kind of array that the kernels are compiled for. Any other would compile anew."""
    return np.require(array, dtype, ["C_CONTIGUOUS", "WRITEABLE", "ALIGNED"])


# The kernels do not check their indices, so these two do.
def _check_shapes(grid: Grid, points: OperatingPoints) -> None:
    for name, values in vars(points).items():
        columns = len(grid.units if name.startswith("unit_") else grid.buses)
        stepped = len(grid.taps) + len(grid.switched_shunts)
        expected = (len(points), stepped if name == "step" else columns)
        if values.shape != expected:
            raise ValueError(f"{name} has the shape {values.shape}, and the grid needs {expected}")
    step = points.step
    if step.size and ((step < 0) | (step >= np.diff(Steps.of(grid).first))).any():
        raise ValueError("step must be one of its control's steps")


def _check_range(name: str, rows: Integers, count: int) -> None:
    if len(rows) and not 0 <= rows.min() <= rows.max() < count:
        raise ValueError(f"{name} must lie between 0 and {count - 1}")
