"""Switched shunts through a year: those that a case leaves fixed, and where an hour starts them."""

from dataclasses import replace

import numpy as np

from gridlab.grid.assemble import table_of
from gridlab.grid.case import SwitchedShunt, Unit
from gridlab.grid.model import (
    BASE_MVA,
    CompensatorKind,
    Floats,
    Grid,
    Integers,
    SwitchedShunts,
    UnitKind,
    Units,
)
from gridlab.grid.points import OperatingPoints
from gridlab.grid.steps import Steps
from gridlab.steady.power_flow import solve

SHUNT_BAND_PU = 0.02  # on each side of the voltage in the case


def names_its_shunts(grid: Grid) -> bool:
    """Whether the case says which of its shunts switch."""
    smooth = grid.compensators.kind != CompensatorKind.CONVERTER
    return any(grid.switched_shunts.shunt_id) or bool(smooth.any())


def with_stepped_shunts(grid: Grid, vm_pu: Floats, steps: int) -> Grid:
    """Where a case does not say which of its shunts switch, all do. They get no id."""
    buses, at = grid.buses, np.flatnonzero(grid.buses.shunt_mvar).tolist()
    if names_its_shunts(grid) or not (steps and at):
        return grid
    shunts = [
        SwitchedShunt(
            name=f"shunt {buses.number[k]}",
            bus=k,
            regulated_bus=k,
            mvar=buses.shunt_mvar[k],
            blocks_mvar=(buses.shunt_mvar[k] / steps,) * steps,
            low=round(vm_pu[k] - SHUNT_BAND_PU, 6),
            high=round(vm_pu[k] + SHUNT_BAND_PU, 6),
        )
        for k in at
    ]
    note = (
        f"The case names no switched shunts, so each of its {len(at)} shunts is switched in "
        f"{steps} steps, to keep its bus within {SHUNT_BAND_PU} p.u. of its voltage in the case."
    )
    return replace(
        grid,
        buses=replace(buses, shunt_mvar=0 * buses.shunt_mvar),
        switched_shunts=SwitchedShunts.concatenate(
            [table_of(SwitchedShunts, shunts, range(len(buses))), grid.switched_shunts]
        ),
        notes=(*grid.notes, note),
    )


def smooth_steps(grid: Grid, points: OperatingPoints) -> Integers:
    """The points' steps, with each shunt on the one nearest to holding its scheduled voltage.

    One power flow finds them all, with each shunt standing in as a condenser of the same range.
    Where that has no solution, one without limits serves.
    """
    shunts, steps, taps = grid.switched_shunts, Steps.of(grid), len(grid.taps)
    at = np.flatnonzero(shunts.acts)
    bus, first, after = shunts.bus[at], steps.first[taps + at], steps.first[taps + at + 1]
    low_mvar, high_mvar = steps.setting[first], steps.setting[after - 1]
    squared = grid.buses.vm_setpoint_pu[bus] ** 2
    stand_in_grid = replace(
        grid,
        units=Units.concatenate(
            [grid.units, _condensers(bus, low_mvar * squared, high_mvar * squared)]
        ),
        switched_shunts=shunts[~shunts.acts],
    )
    stand_ins = np.ones((len(points), len(at)), dtype=bool)
    stand_in_points = replace(
        points,
        unit_online=np.hstack([points.unit_online, stand_ins]),
        unit_p_mw=np.hstack([points.unit_p_mw, 0.0 * stand_ins]),
        step=np.delete(points.step, taps + at, axis=1),
    )
    solution = solve(stand_in_grid, stand_in_points)
    q_pu = solution.q_control_pu[:, bus]
    if (failed := ~solution.solved).any():
        q_pu[failed] = solve(stand_in_grid, stand_in_points[failed], q_limits=False).q_control_pu[
            :, bus
        ]

    # On a bus that also has units, the shunts work first and leave them their reserve.
    range_mvar = high_mvar - low_mvar
    share = range_mvar / np.maximum(np.bincount(bus, range_mvar)[bus], 1e-9)
    wanted_mvar, step = np.round(q_pu * BASE_MVA / squared * share, 6), points.step.copy()
    for k, mvar in enumerate(wanted_mvar.T):
        settings = steps.setting[first[k] : after[k]]
        nearest = np.searchsorted((settings[1:] + settings[:-1]) / 2, mvar)
        np.copyto(step[:, taps + at[k]], nearest, where=~np.isnan(mvar))
    return step


def _condensers(buses: Integers, low_mvar: Floats, high_mvar: Floats) -> Units:
    """As units, which the solver takes more quickly than compensators."""
    condensers = [
        Unit(
            bus=bus,
            regulated_bus=bus,
            kind=UnitKind.CONDENSER,
            dispatchable=False,
            q_weight=high - low,
            q_min_mvar=low,
            q_max_mvar=high,
        )
        for bus, low, high in zip(buses.tolist(), low_mvar, high_mvar, strict=True)
    ]
    return table_of(Units, condensers, {bus: bus for bus in buses.tolist()})
