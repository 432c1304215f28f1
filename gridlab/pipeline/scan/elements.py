"""What a scan's results say of each element: its extremes by day, and the outages that it is in."""

import numpy as np
import pandas as pd

from gridlab.grid.model import Floats, Grid, Texts
from gridlab.grid.names import bus_elements
from gridlab.steady.n1.listing import Contingencies
from gridlab.steady.solution import Solution, loading_percent
from gridlab.year.policy.runs import HOURS_A_DAY
from gridlab.year.securing.orders import Watch

EXTREMES_FILE, OUTAGE_LIST_FILE = ELEMENT_FILES = ("extremes.parquet", "outage_list.parquet")


def daily_extremes(solution: Solution, time: pd.DatetimeIndex) -> pd.DataFrame:
    """Of the intact grid, in each run of 24 hours. Hours with no solution are left out."""
    grid = solution.grid
    real, rated = ~grid.star_points(), np.isfinite(grid.branches.rating_mva)
    rated &= grid.branches.in_service
    buses, vm_pu = bus_elements(grid)[real], solution.vm_pu[:, real]
    loading = loading_percent(solution.branch_flows_mva(), grid.branches.rating_mva)[:, rated]
    quantities = {
        "vm_min_pu": (buses, vm_pu, -1),
        "vm_max_pu": (buses, vm_pu, 1),
        "max_loading_percent": (grid.branches.name[rated], loading, 1),
    }

    def extremes(quantity: str, names: Texts, values: Floats, sign: int) -> pd.DataFrame:
        days = np.split(np.arange(len(time)), range(HOURS_A_DAY, len(time), HOURS_A_DAY))
        solved = [rows for day in days if len(rows := day[solution.solved[day]])]
        at = np.array([rows[(sign * values[rows]).argmax(axis=0)] for rows in solved], dtype=int)
        element = np.tile(np.arange(len(names)), len(solved))
        return pd.DataFrame(
            {
                "time": time[at.ravel()],
                "element": pd.array(names, "string")[element],
                "quantity": pd.array([quantity] * len(element), "string"),
                "value": values[at.ravel(), element].astype(np.float32),
            }
        )

    table = pd.concat([extremes(name, *own) for name, own in quantities.items()])
    return table.sort_values("time", kind="stable", ignore_index=True)


def outage_list(grid: Grid, lists: Contingencies, watch: Watch | None) -> pd.DataFrame:
    """Every outage of the study. With no `watch`, all of them were judged."""
    outages = lists.outages(grid)
    branches, units = grid.branches.name.tolist(), grid.units.name.tolist()
    return pd.DataFrame(
        {
            "outage": pd.array([outage.name for outage in outages], "string"),
            "judged": np.isin(range(len(outages)), watch.watched) if watch else True,
            "branches": pd.Series(
                [[branches[k] for k in o.branches] for o in outages], dtype=object
            ),
            "units": pd.Series([[units[k] for k in o.units] for o in outages], dtype=object),
        }
    )
