"""Showing that an outage's PV curve gets past a given λ, without tracing it.

A solution at that λ is not enough. A curve can turn back, and then bend forward again where a bus
leaves its lower reactive limit and holds its voltage. So the way is cut into *rungs*. A case must
have an upper solution on each, *unaided*: the buses that it had at their lower limits on the rung
before must stay there. A leap of the continuation rests on the same argument.

All the outages of an hour share the factors of the intact grid on each rung. A case that does not
converge on them may still get past, and has to be traced.
"""

from dataclasses import dataclass, replace

import numpy as np

from gridlab.grid.model import BASE_MVA, Flags, Floats, Integers
from gridlab.steady.direction import Direction
from gridlab.steady.margin import load_margin, solved_at
from gridlab.steady.power_flow import NearSolver
from gridlab.steady.solution import Control, Solution
from gridlab.steady.stress import output_growth_mw

BEYOND = 1e-3  # in λ: the last rung is so far past the goal
PART_OF_WAY = 0.85  # to where the intact grid would collapse without those buses' help
MOST_RUNGS = 60
MOST_CHANGE_PU = 0.12  # of a voltage between rungs: one further off may be on another curve
TOLERANCE = 1e-4  # for the mismatch, as a fraction of the mean load of a bus
_AT_LOWER = np.int8(Control.AT_LOWER)


@dataclass(frozen=True, kw_only=True)
class _Rung:
    hours: Integers  # that need it, rising
    loading: Floats  # by those hours
    solver: NearSolver
    unaided: bool  # or else it finds which buses have left their limits, and that they do no harm


class Ladder:
    """From each hour's intact case to its goal in λ. Its problem must list the outages."""

    def __init__(self, intact: Solution, direction: Direction, goal: Floats) -> None:
        self._direction, self._rungs = direction, list[_Rung]()
        self.reaches: Flags = np.zeros(len(intact), dtype=bool)
        acts = direction.adjust and intact.problem.step.size > 0
        hours = np.flatnonzero(intact.solved & np.isfinite(goal) & (not acts))
        here, level = intact[hours].scheduled(), np.ones(len(hours))  # 1 + λ
        self._tolerance_pu = TOLERANCE * np.abs(intact.grid.buses.load_mw).mean() / BASE_MVA
        layout = intact.problem.laid_out[1]
        help_may_harm = layout.remote_control or layout.series_compensated
        while len(hours) and len(self._rungs) < MOST_RUNGS:
            left = (1 + goal[hours] + BEYOND) / level - 1
            top, rise = _next_rung(_unaided(here), direction, left)
            level = level * (1 + rise)
            self._add(top, hours, level, unaided=True)
            self.reaches[hours] = last = top.solved & (rise == left)
            at = np.flatnonzero(np.where(last, help_may_harm, top.solved & (rise > BEYOND)))
            here = solved_at(here[at], direction, rise[at])
            self._add(here, hours[at], level[at], unaided=False)
            on = here.solved & ~last[at]
            here, hours, level = here[on], hours[at][on], level[at][on]

    def _add(self, intact: Solution, hours: Integers, level: Floats, *, unaided: bool) -> None:
        if len(hours):
            solver = NearSolver(intact, self._tolerance_pu)
            self._rungs.append(
                _Rung(hours=hours, loading=level - 1, solver=solver, unaided=unaided)
            )

    def climbs(self, after: Solution) -> Flags:
        """Which of these cases are sure to get past their hours' goals."""
        sure, after = after.solved & self.reaches[after.problem.point_of_case], after.scheduled()
        cases, more_mw = after.problem, output_growth_mw(after, self._direction)
        low, vm_pu = after.control == _AT_LOWER, np.abs(after.voltage_pu)
        for rung in self._rungs:
            at = np.flatnonzero(sure & np.isin(cases.point_of_case, rung.hours))
            some, rows = cases[at], np.searchsorted(rung.hours, cases.point_of_case[at])
            outputs_mw = some.unit_p_mw() + rung.loading[rows, None] * more_mw[at]
            some = replace(some.with_outputs(outputs_mw), point_of_case=rows)
            found = rung.solver.solve(some, low[at] if rung.unaided else low[:0])
            strayed = (np.abs(found.vm_pu - vm_pu[at]) > MOST_CHANGE_PU).any(axis=1)
            sure[at] = found.solved & ~strayed
            if not rung.unaided:
                low[at], vm_pu[at] = found.control == _AT_LOWER, found.vm_pu
        return sure


def _next_rung(here: Solution, direction: Direction, left: Floats) -> tuple[Solution, Floats]:
    """The intact grid as far on as leaves its outages room, and the λ that takes it there."""
    room = load_margin(here, direction, enough=left / PART_OF_WAY).value
    rise = np.minimum(left, PART_OF_WAY * np.nan_to_num(room))
    top = solved_at(here, direction, rise)
    too_far = np.abs(top.vm_pu - here.vm_pu).max(axis=1) / (PART_OF_WAY * MOST_CHANGE_PU)
    if (too_far > 1).any():
        rise = rise / np.fmax(too_far, 1.0)
        top = solved_at(here, direction, rise)
    return top, rise


def _unaided(solution: Solution) -> Solution:
    """With a set-point of zero, a bus at its lower limit stays there."""
    points = solution.points
    setpoint_pu = np.where(solution.control == _AT_LOWER, 0.0, points.vm_setpoint_pu)
    problem = solution.problem.with_loading(replace(points, vm_setpoint_pu=setpoint_pu))
    return replace(solution, problem=problem)
