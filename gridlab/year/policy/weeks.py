"""Outputs that tie one hour to the next, a week at a time: stored energy, budgets and ramps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gridlab.grid.model import Flags, Floats, Integers, Table, Units
from gridlab.year.costs import EXPORT_PRICE, MeritOrder
from gridlab.year.policy.runs import HOURS_A_DAY, stretches
from gridlab.year.programme import Programme, Solver

HOURS_A_WEEK = 168
FIRST_LEVEL = 0.5  # of every store, as each week begins and ends
SHORTAGE_PRICE = 1e5
RAMP_PRICE = 1e4  # so that a ramp is passed before load goes unserved
FIRM_RAMP_PRICE = HOURS_A_WEEK * SHORTAGE_PRICE  # and so that it is not


@dataclass(frozen=True, kw_only=True)
class Supply(Table):
    """By hour, or by hour and unit."""

    demand_mw: Floats
    lower_mw: Floats
    upper_mw: Floats


def use_energy(
    units: Units,
    merit: MeritOrder,
    time: pd.DatetimeIndex,
    supply: Supply,
    limited: Flags,
    inflow_mw: Floats,
) -> Floats:
    """The outputs of the `limited` units that save the most. `inflow_mw` is theirs too."""
    own, solver = units[limited], Solver()
    p_mw, stores = np.zeros((len(time), len(own))), own.storage_mwh > 0
    for week in _weeks(time):
        programme = Programme()
        made, balance, _ = _market(programme, merit, supply[week], limited, surplus_price=1e-3)
        hours, lower_mw = len(made), supply.lower_mw[week][:, limited]
        taken = programme.columns(0.0, 0.0, np.maximum(-lower_mw, 0.0))
        programme.add(balance[:, None], taken, -1.0)

        full_mwh, inflow = own.storage_mwh[stores], inflow_mw[week][:, stores]
        low, high = np.tile(0 * full_mwh, (hours + 1, 1)), np.tile(full_mwh, (hours + 1, 1))
        low[[0, -1]] = high[[0, -1]] = FIRST_LEVEL * full_mwh
        level, change = programme.columns(0.0, low, high), programme.rows(0 * inflow, inflow)
        programme.add(change, level[1:])
        programme.add(change, level[:-1], -1.0)
        programme.add(change, made[:, stores])
        programme.add(change, taken[:, stores], -own.efficiency[stores])
        programme.soften(change, SHORTAGE_PRICE, -1.0)  # for one that must run

        for span, budget_mwh in ((HOURS_A_DAY, own.daily_mwh), (HOURS_A_WEEK, own.weekly_mwh)):
            period, has = np.arange(hours) // span, np.isfinite(budget_mwh)
            budgets = programme.rows(-np.inf, np.outer(np.bincount(period) / span, budget_mwh[has]))
            programme.add(budgets[period], made[:, has])
            programme.soften(budgets, SHORTAGE_PRICE, -1.0)
        ramps = own.ramp_mw_per_h < own.p_max_mw - own.p_min_mw
        before_mw = p_mw[week.start - 1 : week.start, ramps][: _follows(time, week)]
        net = [(made[:, ramps], 1.0), (taken[:, ramps], -1.0)]
        _ramps(programme, own.ramp_mw_per_h[ramps], net, 0 * lower_mw[:, ramps], before_mw)
        found = programme.solve(solver)
        p_mw[week] = found[made] - found[taken]
    return p_mw


def keep_ramps(
    units: Units,
    merit: MeritOrder,
    time: pd.DatetimeIndex,
    supply: Supply,
    slow: Flags,
    *,
    firm: bool,
) -> tuple[Floats, Floats]:
    """The cheapest outputs of the `slow` units, and each hour's MW that are then still lacking.

    Ramps that are not `firm` are passed where the load needs it.
    A ramp is of the output above the least, so a unit starts at its least output plus one ramp.
    """
    solver, floor_mw = Solver(), np.maximum(supply.lower_mw[:, slow], 0.0)
    p_mw, lacking_mw = np.zeros_like(floor_mw), np.zeros(len(time))
    price = FIRM_RAMP_PRICE if firm else RAMP_PRICE
    for week in _weeks(time):
        ahead = slice(week.start, week.stop + HOURS_A_DAY * _follows(time, slice(week.stop, 0)))
        programme, hours = Programme(), week.stop - week.start
        made, _, short = _market(programme, merit, supply[ahead], slow, 10 * price, signed=True)
        before_mw = (p_mw - floor_mw)[week.start - 1 : week.start][: _follows(time, week)]
        ramp_mw = units.ramp_mw_per_h[slow]
        _ramps(programme, ramp_mw, [(made, 1.0)], floor_mw[ahead], before_mw, price)
        found = programme.solve(solver)
        p_mw[week], lacking_mw[week] = found[made[:hours]], found[short[:hours]]
    return p_mw, lacking_mw


def _weeks(time: pd.DatetimeIndex) -> list[slice]:
    return [
        slice(first, min(first + HOURS_A_WEEK, part.stop))
        for part in stretches(time)
        for first in range(part.start, part.stop, HOURS_A_WEEK)
    ]


def _follows(time: pd.DatetimeIndex, rows: slice) -> bool:
    """Whether the first of these rows is the hour after the row before."""
    at = rows.start
    return 0 < at < len(time) and time[at] - time[at - 1] == pd.Timedelta(hours=1)


def _market(
    programme: Programme,
    merit: MeritOrder,
    supply: Supply,
    tied: Flags,
    surplus_price: float,
    signed: bool = False,
) -> tuple[Integers, Integers, Integers]:
    """The outputs of the `tied` units, above zero unless `signed`, each balance and its shortage.

    The other units' blocks are columns only where the tied units can bring them to the margin.
    """
    lower_mw, upper_mw = supply.lower_mw, supply.upper_mw
    left_mw = supply.demand_mw - lower_mw[:, ~tied].sum(axis=1)
    least_mw, most_mw = (left_mw - mw[:, tied].sum(axis=1) for mw in (upper_mw, lower_mw))
    lower_mw = lower_mw if signed else np.where(tied, np.maximum(lower_mw, 0.0), lower_mw)
    widths, own = merit.widths_mw(lower_mw, upper_mw), tied[merit.unit]
    wanted_mw = left_mw - np.clip(least_mw, 0.0, (widths * ~own).sum(axis=1))
    stacked = np.cumsum(np.c_[0 * left_mw, widths * ~own], axis=1)
    stacked = np.clip(stacked, least_mw[:, None], most_mw[:, None])
    widths = np.where(own, widths, np.diff(stacked, axis=1))

    balance = programme.rows(wanted_mw, wanted_mw)
    short = programme.soften(balance, SHORTAGE_PRICE, 1.0)
    programme.soften(balance, surplus_price, -1.0)
    made = programme.columns(0.0, lower_mw[:, tied], upper_mw[:, tied])
    programme.add(balance[:, None], made)
    sums = programme.rows(lower_mw[:, tied], lower_mw[:, tied])
    programme.add(sums, made)

    hour, block = np.nonzero(widths > 1e-9)
    price = np.maximum(
        merit.price[block], EXPORT_PRICE * own[block]
    )  # lest a store idle in circles
    blocks, own = programme.columns(price, 0.0, widths[hour, block]), own[block]
    programme.add(balance[hour[~own]], blocks[~own])
    column = (np.cumsum(tied) - 1)[merit.unit[block[own]]]
    programme.add(sums[hour[own], column], blocks[own], -1.0)
    return made, balance, short


def _ramps(
    programme: Programme,
    ramp_mw: Floats,
    terms: list[tuple[Integers, float]],
    floor_mw: Floats,
    before_mw: Floats,
    price: float = RAMP_PRICE,
) -> None:
    """Limit the change of a sum above its floor."""
    step_mw, reach_mw = np.diff(floor_mw, axis=0, prepend=0.0), np.tile(ramp_mw, (len(floor_mw), 1))
    step_mw[0] += before_mw.sum(axis=0)
    reach_mw[0] += 0.0 if len(before_mw) else np.inf
    rows = programme.rows(step_mw - reach_mw, step_mw + reach_mw)
    for columns, sign in terms:
        programme.add(rows, columns, sign)
        programme.add(rows[1:], columns[:-1], -sign)
    programme.soften(rows, price, 1.0)
    programme.soften(rows, price, -1.0)
