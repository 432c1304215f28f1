"""The table of what an operator does to some hours, with each action's MW, Mvar and cost."""

from typing import Any

import numpy as np
import pandas as pd

from gridlab.grid.model import BASE_MVA, Flags, Texts
from gridlab.grid.names import bus_elements
from gridlab.grid.steps import Steps
from gridlab.steady.solution import Solution
from gridlab.year.costs import running_cost
from gridlab.year.hours import Hours
from gridlab.year.securing.redispatch import LEAST_MW

ACTIONS = ("set_point", "tap", "shunt", "start", "stop", "redispatch", "curtail", "losses")


def action_table(
    time: pd.DatetimeIndex, before: Solution, after: Solution, hours: Hours, moved: Flags
) -> pd.DataFrame:
    """A row for each change, by time and in the order of `ACTIONS`. Starts cost extra.

    `hours` are those after. What units that have not `moved` on purpose add is one row of losses.
    """
    grid, old, new = after.grid, before.points, after.points
    units, steps = grid.units, Steps.of(grid)
    mw = new.unit_p_mw - old.unit_p_mw
    cost = np.subtract(*(running_cost(units, p.unit_online, p.unit_p_mw) for p in (new, old)))
    mvar = after.unit_q_mvar() - np.where(old.unit_online, before.unit_q_mvar(), 0.0)
    started, stopped = new.unit_online & ~old.unit_online, old.unit_online & ~new.unit_online
    moved = moved & ~started & ~stopped & (np.abs(mw) > LEAST_MW)
    curtailed, rest = (
        moved & ~units.dispatchable & (mw < 0),
        (np.abs(mw) > 1e-6) & ~(moved | started | stopped),
    )

    def rows(action: str, where: Flags, names: Texts, **columns: Any) -> pd.DataFrame:
        hour, element = np.nonzero(where & hours.solved[:, None])
        figures = {
            name: np.broadcast_to(columns.get(name, 0.0), where.shape)[hour, element]
            for name in ("mw", "mvar", "pu", "cost")
        }
        kind = np.full(len(hour), ACTIONS.index(action))
        return pd.DataFrame(
            {"time": time[hour], "action": kind, "element": names[element], **figures}
        )

    pu = new.vm_setpoint_pu - old.vm_setpoint_pu
    held_mvar = (after.q_control_pu - before.q_control_pu) * BASE_MVA
    setting = steps.setting[steps.rows(new.step)] - steps.setting[steps.rows(old.step)]
    stepped, is_shunt = hours.held & (setting != 0), steps.kind == "shunt"
    by_unit = {"mw": mw, "mvar": mvar, "cost": cost}
    summed = {n: np.where(rest, by_unit[n], 0.0).sum(axis=1, keepdims=True) for n in ("mw", "cost")}
    table = pd.concat(
        [
            rows(
                "set_point",
                (pu != 0) & (after.control != 0),
                bus_elements(grid),
                pu=pu,
                mvar=held_mvar,
            ),
            rows("tap", stepped & ~is_shunt, steps.name, pu=setting),
            rows("shunt", stepped & is_shunt, steps.name, mvar=setting),
            rows("start", started, units.name, **by_unit),
            rows("stop", stopped, units.name, **by_unit),
            rows("redispatch", moved & ~curtailed, units.name, **by_unit),
            rows("curtail", curtailed, units.name, **by_unit),
            rows("losses", rest.sum(axis=1, keepdims=True) > 0, np.array([""]), **summed),
        ]
    ).sort_values(["time", "action", "element"], ignore_index=True)
    table["action"] = np.array(ACTIONS)[table["action"]]
    return table.astype({"action": "string", "element": "string"})
