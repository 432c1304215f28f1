"""Solved operating points: as tables in the grid's own names, and as a case to export."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gridlab.errors import InputError
from gridlab.grid.islands import island_of_bus, keep_energised
from gridlab.grid.loads import loads_at
from gridlab.grid.model import Flags, Grid
from gridlab.grid.steps import Steps, at_steps
from gridlab.steady.solution import Control, Solution, Stepping, loading_percent

# The first names the elements. One that varies has a row for each point, and the others are flat.
Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Hour:
    """The tables are made afresh for each hour, so a function may change them."""

    time: pd.Timestamp
    _solution: Solution  # of this one point

    @property
    def losses_mw(self) -> float:
        return float(self._solution.losses_mw[0])

    @cached_property
    def buses(self) -> pd.DataFrame:
        return _only_point(bus_columns(self._solution))

    @cached_property
    def units(self) -> pd.DataFrame:
        return _only_point(unit_columns(self._solution))

    @cached_property
    def branches(self) -> pd.DataFrame:
        return _only_point(branch_columns(self._solution))

    @cached_property
    def controls(self) -> pd.DataFrame:
        """Compensators and stepped controls, by name. A setting is a ratio, degrees or Mvar."""
        solution, grid = self._solution, self._solution.grid
        others, steps = grid.compensators, Steps.of(grid)
        rows, nothing = steps.rows(solution.problem.step[0]), np.full(len(others), np.nan)
        regulated = np.r_[
            others.regulated_bus, grid.taps.regulated_bus, grid.switched_shunts.regulated_bus
        ]
        states = [*map(Control, solution.control[0, others.regulated_bus])]
        columns = {
            "kind": np.r_[others.kind, steps.kind],
            "regulated_bus": grid.buses.number[regulated],
            "setting_in_case": np.r_[others.q_mvar, steps.setting[steps.rows(steps.in_case)]],
            "setting": np.r_[solution.compensator_q_mvar()[0], steps.setting[rows]],
            "position": np.r_[nothing, steps.position[rows]],
            "state": [
                state.name.lower() for state in (*states, *map(Stepping, solution.stepping[0]))
            ],
        }
        return pd.DataFrame(columns, index=pd.Index(np.r_[others.name, steps.name], name="control"))


def bus_columns(solution: Solution) -> Columns:
    """Load is as drawn at the bus's voltage."""
    buses, load_mva = solution.grid.buses, solution.load_mva()
    return {
        "bus": buses.number,
        "name": buses.name,
        "area": buses.area,
        "base_kv": buses.base_kv,
        "vm_pu": solution.vm_pu,
        "va_deg": solution.va_deg,
        "load_mw": load_mva.real,
        "load_mvar": load_mva.imag,
    }


def unit_columns(solution: Solution) -> Columns:
    """Outputs are as solved, the share of the slack included, and zero if offline."""
    buses, units, points = solution.grid.buses, solution.grid.units, solution.points
    q_min_mvar, q_max_mvar = units.q_limits_mvar(points.unit_p_mw)
    return {
        "unit": units.name,
        "bus": buses.number[units.bus],
        "area": buses.area[units.bus],
        "kind": units.kind,
        "online": points.unit_online,
        "p_mw": solution.unit_p_mw(),
        "q_mvar": solution.unit_q_mvar(),
        "p_min_mw": units.p_min_mw,
        "p_max_mw": units.p_max_mw,
        "q_min_mvar": np.broadcast_to(q_min_mvar, points.unit_p_mw.shape),
        "q_max_mvar": np.broadcast_to(q_max_mvar, points.unit_p_mw.shape),
        "regulated_bus": buses.number[units.regulated_bus],
    }


def branch_columns(solution: Solution) -> Columns:
    """Flows are into the branch at each end; loading is null without a rating."""
    buses, branches = solution.grid.buses, solution.grid.branches
    from_mva, to_mva = solution.branch_flows_mva()
    return {
        "branch": branches.name,
        "from_bus": buses.number[branches.from_bus],
        "to_bus": buses.number[branches.to_bus],
        "circuit": branches.circuit,
        "in_service": branches.in_service,
        "p_from_mw": from_mva.real,
        "q_from_mvar": from_mva.imag,
        "p_to_mw": to_mva.real,
        "q_to_mvar": to_mva.imag,
        "rating_mva": np.where(np.isfinite(branches.rating_mva), branches.rating_mva, np.nan),
        "loading_percent": loading_percent((from_mva, to_mva), branches.rating_mva),
    }


def _only_point(columns: Columns) -> pd.DataFrame:
    (key, names), *rest = columns.items()
    values = {name: column[0] if column.ndim > 1 else column for name, column in rest}
    return pd.DataFrame(values, index=pd.Index(names, name=key, copy=True))


def solved_case(solution: Solution, row: int) -> Grid:
    """The grid with this point's loads, steps, commitment and set-points, and its solution.

    Unit outputs include their shares of the slack, so a tool that has only a reference bus finds
    nothing left to balance and arrives at the same voltages.
    """
    solution = solution[np.array([row])]
    if not solution.solved[0]:
        raise InputError(f"This point has no solution to export: it is {solution.status[0]}.")
    point = solution.points
    grid = at_steps(solution.grid, point.step[0])
    q_min_mvar, q_max_mvar = grid.units.q_limits_mvar(point.unit_p_mw)
    case = replace(
        grid,
        buses=replace(
            grid.buses,
            load_mw=point.load_mw[0],
            load_mvar=point.load_mvar[0],
            shunt_mvar=point.shunt_mvar[0],
            vm_setpoint_pu=point.vm_setpoint_pu[0],
            vm_pu=solution.vm_pu[0],
            va_deg=solution.va_deg[0],
        ),
        branches=replace(
            grid.branches,
            in_service=grid.branches.in_service & ~solution.problem.lost("branches")[0],
        ),
        units=replace(
            grid.units,
            online=solution.unit_running()[0],
            p_mw=solution.unit_p_mw()[0],
            q_mvar=solution.unit_q_mvar()[0],
            q_min_mvar=q_min_mvar[0],
            q_max_mvar=q_max_mvar[0],
        ),
        loads=loads_at(grid, point.load_mw[0], point.load_mvar[0]),
        compensators=replace(grid.compensators, q_mvar=solution.compensator_q_mvar()[0]),
    )
    energised = np.isfinite(case.buses.vm_pu)
    case = _with_holding_reference(case, solution.control[0] == Control.HOLDING)
    return keep_energised(case, energised)


def _with_holding_reference(case: Grid, holding: Flags) -> Grid:
    """Other tools hold a reference bus at its set-point, so choose one that is at its set-point."""
    buses, units, island = case.buses, case.units, island_of_bus(case)
    running = units.online & units.regulates & (units.regulated_bus == units.bus)
    holding = holding & (np.bincount(units.bus[running], minlength=len(buses)) > 0)
    capacity_mw = np.bincount(units.bus[running], units.p_max_mw[running], minlength=len(buses))
    is_reference, notes = buses.is_reference & holding, list(case.notes)
    for part in np.unique(island[np.isfinite(buses.vm_pu)]):
        inside = island == part
        if (is_reference & inside).any():
            continue
        if not (holding & inside).any():
            is_reference |= buses.is_reference & inside
            continue
        candidates = np.flatnonzero(holding & inside)
        largest = candidates[np.argmax(capacity_mw[candidates])]
        is_reference[largest] = True
        notes.append(
            f"Bus {buses.number[largest]} is the reference in this case, since no unit holds the "
            "voltage of the grid's own reference bus. σmin depends on that choice."
        )
    # Failing such a bus, the reference's own voltage becomes its set-point.
    setpoint_pu = np.where(is_reference & ~holding, buses.vm_pu, buses.vm_setpoint_pu)
    own_bus = np.where(is_reference[units.bus], units.bus, units.regulated_bus)
    return replace(
        case,
        buses=replace(buses, is_reference=is_reference, vm_setpoint_pu=setpoint_pu),
        units=replace(units, regulated_bus=own_bus),
        notes=tuple(notes),
    )
