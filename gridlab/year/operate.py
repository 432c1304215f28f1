"""From a schedule to AC operating points: solve each hour, secure it, and judge it.

The schedule and the watch list are made once for a year. Any whole days can then be operated on
their own, with the same results.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gridlab.grid.model import Flags, Grid, Integers, Texts
from gridlab.grid.points import OperatingPoints
from gridlab.grid.steps import Steps
from gridlab.steady.n1.listing import Contingencies
from gridlab.steady.power_flow import solve
from gridlab.steady.solution import Solution
from gridlab.year.actions import action_table
from gridlab.year.figures import hourly_figures, verdicts
from gridlab.year.fleet import TOLERANCE_MW, hourly_offers, policy_of, security_of
from gridlab.year.hours import Hours, settle, settle_given
from gridlab.year.islands import islands_of
from gridlab.year.linear import other_demand_mw
from gridlab.year.policy.outlook import Schedule
from gridlab.year.policy.schedule import schedule_year
from gridlab.year.securing.breaches import INTACT_CASE, Breaches, Kind
from gridlab.year.securing.chase import Chase, made_solvable
from gridlab.year.securing.orders import Orders, Watch, unless_collapsed
from gridlab.year.securing.system import System
from gridlab.year.securing.watch import learn_watch, sample_rows
from gridlab.year.series import Series, bus_loads
from gridlab.year.settings import OperationSettings

EVERY_OUTAGE = Contingencies()


@dataclass(frozen=True, kw_only=True)
class Operation:
    """Some hours as operated. The power flow solves exactly those that are not infeasible."""

    solution: Solution  # what every target is measured on
    status: Texts  # solved or infeasible
    reason: Texts  # empty where solved
    actions: pd.DataFrame
    hourly: pd.DataFrame  # indexed by time
    stepping: NDArray[np.int8]  # why each stepped control ended where it did

    @property
    def points(self) -> OperatingPoints:
        return self.solution.points


def operate(
    grid: Grid, series: Series, settings: OperationSettings, lists: Contingencies = EVERY_OUTAGE
) -> Operation:
    """All the steps at once, on a grid from `prepare`."""
    schedule = schedule_year(grid, series, settings)
    watch = watch_list(grid, series, settings, lists, schedule)
    return operate_days(grid, series, settings, lists, schedule, watch)


def watch_list(
    grid: Grid,
    series: Series,
    settings: OperationSettings,
    lists: Contingencies,
    schedule: Schedule,
) -> Watch:
    """From a whole year."""
    system = system_of(grid, series, settings, lists)
    rows = sample_rows(grid, len(system.outages), schedule.p_mw)
    hours, reason = _scheduled(grid, series[rows], settings, schedule[rows])
    hours, security = hours[reason == ""], security_of(series, settings)
    if policy_of(grid.units, series, settings) != "given":
        hours = made_solvable(system, hours)
    return learn_watch(system, hours, len(series), partial(_is_chased, security))


def operate_days(
    grid: Grid,
    series: Series,
    settings: OperationSettings,
    lists: Contingencies,
    schedule: Schedule,
    watch: Watch,
) -> Operation:
    system = system_of(grid, series, settings, lists, watch.watched)
    scheduled, reason = _scheduled(grid, series, settings, schedule)
    security = security_of(series, settings)
    given = policy_of(grid.units, series, settings) == "given"
    chased = partial(_is_chased, security)
    rows = np.flatnonzero(reason == "")
    day, barred, in_reserve = schedule.day[rows], schedule.barred[rows], schedule.in_reserve[rows]
    hours = scheduled.copy()
    if not given:  # a unit that joins the reserve that day must not be left too short a rest
        joins = pd.DataFrame(in_reserve).groupby(day).transform("any").to_numpy(bool)
        joins = joins & (grid.units.min_down_h > 1)
        hours[rows] = made_solvable(system, scheduled[rows], day, barred | joins)
    orders = watch.orders(watch.watched, len(rows))
    orders = replace(orders, chased=chased, day=day, barred=barred, in_reserve=in_reserve)
    if security != "n-1":
        orders = replace(orders, gates={})
    return concluded(system, series.time, scheduled, hours, reason, orders, given)


def concluded(
    system: System,
    time: pd.DatetimeIndex,
    scheduled: Hours,
    hours: Hours,
    reason: np.ndarray,
    orders: Orders,
    given: Flags | bool,
) -> Operation:
    """Secure the hours that have no `reason` to be infeasible yet, and judge them all.

    A dispatch that is `given`, in all hours or in some, is not refused for a lack of output.
    """
    grid, rows = system.grid, np.flatnonzero(reason == "")
    secured = Chase(system, hours[rows], orders).run()
    moved = hours.points.unit_p_mw != scheduled.points.unit_p_mw
    hours[rows], moved[rows] = secured.hours, moved[rows] | secured.operator.relief.moved

    reason[rows] = _failure(grid, secured.hours, np.broadcast_to(given, len(time))[rows])
    _shut_down(hours, np.flatnonzero(reason != ""))
    solution = solve(grid, hours.points)
    before = solve(grid, scheduled.points)
    breaches = secured.breaches.at(rows)
    failed = Breaches.of(np.flatnonzero(~hours.solved), INTACT_CASE, Kind.NO_SOLUTION)
    breaches = Breaches.concatenate([breaches[hours.solved[breaches.hour]], failed])
    judged = verdicts(system.judge, breaches, len(hours))
    judged["cause"] = judged["cause"].mask(reason != "", reason)
    hourly = hourly_figures(system.judge, hours, solution).join(judged)
    return Operation(
        solution=solution,
        status=np.where(hours.solved, "solved", "infeasible"),
        reason=reason.astype(str),
        actions=action_table(time, before, solution, hours, moved),
        hourly=hourly.set_axis(time.rename("time")),
        stepping=hours.stepping,
    )


def _is_chased(security: str, kind: int, intact: bool) -> bool:
    in_scope = security == "n-1" or (security == "intact" and intact)
    return in_scope and unless_collapsed(kind, intact)


def system_of(
    grid: Grid,
    series: Series,
    settings: OperationSettings,
    lists: Contingencies,
    among: Sequence[int] | None = None,
) -> System:
    """With all the study's outages, or those at these positions."""
    outages, policy = lists.outages(grid), policy_of(grid.units, series, settings)
    outages = outages if among is None else tuple(outages[k] for k in among)
    return System(grid, settings, outages, lists.monitored(grid), policy)


def _scheduled(
    grid: Grid, series: Series, settings: OperationSettings, schedule: Schedule
) -> tuple[Hours, np.ndarray]:
    """The hours solved as scheduled, and why no dispatch can serve each, or an empty text."""
    points = scheduled_points(grid, series, settings, schedule)
    given = policy_of(grid.units, series, settings) == "given"
    offers = schedule.narrowed(hourly_offers(grid, series, settings, points.load_mw))
    hours = Hours.unsolved(grid, offers, points)
    reason = lack_of_supply(grid, hours, given)
    rows = np.flatnonzero(reason == "")
    hours[rows] = (settle_given if given else settle)(grid, hours[rows])
    return hours, reason


def scheduled_points(
    grid: Grid, series: Series, settings: OperationSettings, schedule: Schedule
) -> OperatingPoints:
    """With the case's set-points and steps."""
    (load_mw, load_mvar), count = bus_loads(grid, series, settings), len(series)
    return OperatingPoints(
        load_mw=load_mw,
        load_mvar=load_mvar,
        shunt_mvar=np.tile(grid.buses.shunt_mvar, (count, 1)),
        vm_setpoint_pu=np.tile(grid.buses.vm_setpoint_pu, (count, 1)),
        unit_online=schedule.online.copy(),
        unit_p_mw=schedule.p_mw.copy(),
        step=np.tile(Steps.of(grid).in_case, (count, 1)),
    )


def lack_of_supply(grid: Grid, hours: Hours, given: bool) -> np.ndarray:
    """Why no dispatch can serve each hour, or an empty text. Load is never shed."""
    offers, units = hours.offers, grid.units
    can_run = offers.online | offers.startable
    upper_mw = np.maximum(offers.upper_mw, offers.capacity_mw)
    lower_mw = np.minimum(offers.lower_mw, 0.0)
    if given:  # only the slack can close a gap, and it moves the dispatchable units
        upper_mw = np.where(units.dispatchable, np.maximum(upper_mw, units.p_max_mw), upper_mw)
        lower_mw = np.where(
            units.dispatchable, np.minimum(lower_mw, units.p_min_mw), offers.lower_mw
        )
    reason = np.full(len(hours), "", dtype=object)
    for island in islands_of(grid):
        demand_mw = island.of_buses(hours.points.load_mw + other_demand_mw(grid))
        excess_mw = island.of_units(lower_mw * offers.online) - demand_mw
        short_mw = demand_mw - island.of_units(upper_mw * can_run)
        for row in np.flatnonzero(excess_mw > TOLERANCE_MW):
            above = f"{excess_mw[row]:,.1f} MW above the load{island.where}"
            reason[row] = f"output that cannot be lowered is {above}"
        for row in np.flatnonzero(short_mw > TOLERANCE_MW):
            reason[row] = f"capacity is {short_mw[row]:,.1f} MW short of load{island.where}"
        stranded = ~(can_run & units.dispatchable & island.units).any(axis=1)
        reason[stranded] = f"no dispatchable unit can be online{island.where}"
    return reason


def _failure(grid: Grid, hours: Hours, given: Flags) -> np.ndarray:
    """Why each hour is infeasible, or an empty text."""
    reason = np.full(len(hours), "", dtype=object)
    rows = np.flatnonzero(~hours.solved)
    reason[rows] = np.where(
        solve(grid, hours.points[rows]).solved, "voltage collapse", "no AC solution"
    )
    reason[rows] += np.where(given[rows], " as scheduled", ", whatever the operator tried")
    upper_mw = np.maximum(hours.offers.upper_mw, hours.offers.capacity_mw)
    at_most = replace(hours, offers=replace(hours.offers, upper_mw=upper_mw))
    for k, island in enumerate(islands_of(grid)):
        short_mw = at_most.shortfall_mw(k, island)
        for row in np.flatnonzero((short_mw > hours.tolerance_mw) & ~given):
            reason[row] = (
                f"capacity is {short_mw[row]:,.1f} MW short of load and losses{island.where}"
            )
    return reason


def _shut_down(hours: Hours, rows: Integers) -> None:
    """Leave no source, or the power flow would find a solution at which no grid can be run."""
    hours.points.unit_online[rows] = False
    hours.points.unit_p_mw[rows] = 0.0
    hours.voltage_pu[rows] = hours.slack_mw[rows] = np.nan
