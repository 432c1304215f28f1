"""The order in which the case's units leave as the load falls, and those that must not."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from gridlab.grid.model import Flags, Floats, Grid, Integers
from gridlab.grid.points import OperatingPoints
from gridlab.steady.margin import load_margin
from gridlab.steady.power_flow import solve
from gridlab.steady.solution import Solution
from gridlab.year.hours import adjusted_steps
from gridlab.year.series import split_load

# An area at r times its output in the case keeps units that made √r of it. The rest of the fall is
# in their loading, so that voltage support leaves more slowly than load does.
KEPT_POWER = 0.5
LEVELS = 0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0.4  # of the case's load, at which leaving is tried
KEPT_MARGIN = 0.8  # of the case's, or of that with every unit on if that is less
MOST_CHANGE_PU = 0.08  # of any voltage, from that with every unit on
MOST_KEPT = 64


def order_of_leaving(grid: Grid) -> Integers:
    """Small units first, but a plant's last unit only after all the others of every plant."""
    units, closed = grid.units, grid.branches[grid.branches.in_service]
    here, there = np.r_[closed.from_bus, closed.to_bus], np.r_[closed.to_bus, closed.from_bus]
    plant = np.arange(len(grid.buses))
    behind_one = np.bincount(here, minlength=len(plant))[here] == 1  # as a step-up transformer
    plant[here[behind_one]] = there[behind_one]
    size_mw = np.where(units.online, units.p_mw, units.p_max_mw)
    by_size = np.lexsort((units.name, size_mw, units.online & units.dispatchable))
    last = np.zeros(len(plant), dtype=np.int64)
    last[plant[units.bus[by_size]]] = by_size
    return np.lexsort((units.name, size_mw, np.isin(np.arange(len(units)), last[plant[units.bus]])))


def needed_for_voltage(grid: Grid, area: Integers, free: Flags, lowest: float) -> Flags:
    """Of the `free` units, those whose leaving takes the load margin or a voltage with it.

    The case is scaled down towards the `lowest` level, and units are taken off in their order.
    """
    units, order = grid.units, order_of_leaving(grid)
    made_mw = np.maximum(units.p_mw, 0.0) * (units.online & units.available & units.dispatchable)
    area_mw, needed = np.bincount(area, made_mw), np.zeros(len(units), dtype=bool)
    solve_at = partial(_scaled_case, grid, area, made_mw)
    case_margin = load_margin(solve_at(1.0, [])).value[0]
    for level, above in zip(LEVELS, (1.0, *LEVELS), strict=False):
        if above <= lowest or not case_margin > 0:
            break
        all_on = solve_at(level, [])
        least = KEPT_MARGIN * min(load_margin(all_on, enough=case_margin).value[0], case_margin)
        while least > 0 and needed.sum() < MOST_KEPT:
            left_mw, leaving = area_mw * (1 - level**KEPT_POWER), []
            for unit in order[(free & ~needed & (made_mw > 0))[order]].tolist():
                left_mw[area[unit]] -= made_mw[unit]
                leaving += [unit] * bool(left_mw[area[unit]] >= 0)
            fails = partial(_fails, partial(solve_at, level), all_on, least)
            if not fails(leaving):
                break
            first_few = [leaving[:count] for count in range(1, len(leaving))]
            needed[leaving[bisect_left(first_few, True, key=fails)]] = True
    return needed


def _fails(
    solve_without: Callable[[list[int]], Solution], all_on: Solution, least: float, gone: list[int]
) -> bool:
    solution = solve_without(gone)
    sound = np.abs(solution.vm_pu - all_on.vm_pu).max() <= MOST_CHANGE_PU
    return not (sound and load_margin(solution, enough=least).value[0] >= least)


def _scaled_case(
    grid: Grid, area: Integers, made_mw: Floats, level: float, gone: list[int]
) -> Solution:
    """At this level of load, with each area's other units making up for those that are gone."""
    case, (fixed_mva, scaling_mva) = OperatingPoints.of_case(grid), split_load(grid)
    online, load_mva = case.unit_online.copy(), (fixed_mva + level * scaling_mva)[None]
    online[0, gone] = False
    share = np.bincount(area, made_mw) / np.maximum(np.bincount(area, made_mw * online[0]), 1e-9)
    p_mw = level * case.unit_p_mw * np.where(made_mw > 0, share[area], 1.0) * online
    point = replace(
        case, load_mw=load_mva.real, load_mvar=load_mva.imag, unit_online=online, unit_p_mw=p_mw
    )
    step, _ = adjusted_steps(grid, point, fresh=np.ones(1, dtype=bool))
    return solve(grid, replace(point, step=step))
