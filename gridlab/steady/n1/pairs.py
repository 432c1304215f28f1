"""N-1-1: the state that a first outage leaves, and the outages that follow it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gridlab.grid.model import Flags, Grid
from gridlab.grid.outages import Lost, Outage, outages_of
from gridlab.steady.power_flow import solve, solve_outages
from gridlab.steady.solution import Solution


def after_first(base: Solution, first: Outage) -> tuple[Solution, Solution]:
    """Each hour after the outage, and the intact grid with the steps and outputs that it led to.

    Both outages together, taken from the latter, give the same state as the second from the former.
    """
    rows = np.arange(len(base))
    after = solve_outages(base, [first], rows, 0 * rows)
    output_mw = np.where(after.solved[:, None], after.unit_p_mw(), base.points.unit_p_mw)
    points = replace(after.points, unit_online=after.unit_running(), unit_p_mw=output_mw)
    start = np.nan_to_num(base.voltage_pu, nan=1.0)
    intact = solve(base.grid, points, slack=base.slack, q_limits=base.q_limits, start=start)
    # The outputs are to be those, and no control is to act in a state that is never run.
    return after, replace(intact, slack_pu=0 * intact.slack_pu, stepping=0 * intact.stepping)


def together(
    grid: Grid, first: Outage, seconds: Sequence[Outage]
) -> tuple[Sequence[Outage], Flags]:
    """Each second outage with the first, and whether it takes anything that the first has left."""
    lost = _lost(first)
    (alone,) = outages_of(grid, {"": lost})
    pairs = outages_of(grid, {second.name: lost + _lost(second) for second in seconds})
    return pairs, np.array([replace(pair, name="") != alone for pair in pairs])


def _lost(outage: Outage) -> list[Lost]:
    return [(field, at) for field, part in vars(outage).items() if field != "name" for at in part]
