"""Hours that were operated on one grid, carried over to a variant of it."""

from dataclasses import replace

import numpy as np

from gridlab.grid.model import Flags, Grid, Integers
from gridlab.grid.points import OperatingPoints
from gridlab.grid.steps import Steps
from gridlab.planning.varied import positions
from gridlab.steady.n1.listing import Contingencies
from gridlab.year.fleet import Offers, hourly_offers
from gridlab.year.hours import Hours, absorb, settle
from gridlab.year.islands import islands_of
from gridlab.year.operate import Operation, concluded, lack_of_supply, system_of
from gridlab.year.policy.outlook import Schedule
from gridlab.year.securing.breaches import INTACT_CASE
from gridlab.year.securing.orders import Watch
from gridlab.year.series import Series, bus_loads
from gridlab.year.settings import OperationSettings


def carried_hours(
    old: Grid, points: OperatingPoints, grid: Grid, series: Series, settings: OperationSettings
) -> Hours:
    """Not yet solved. Units, set-points and steps stay as they were, and new controls may act.

    New wind and sun run, and a new unit that would have to be started does not. The online units
    make up the difference.
    """
    load_mw, load_mvar = bus_loads(grid, series, settings)
    offers, units = hourly_offers(grid, series, settings, load_mw), grid.units
    bus, unit = (
        positions(grid.buses.number, old.buses.number),
        positions(units.name, old.units.name),
    )
    online = np.where(unit < 0, offers.online, points.unit_online[:, unit] & units.available)
    new_mw = np.where(units.dispatchable, offers.lower_mw.clip(0), offers.upper_mw)
    restated = np.isin(np.arange(len(bus)), units.regulated_bus[(unit < 0) & units.regulates])
    restated &= grid.buses.vm_setpoint_pu != old.buses.vm_setpoint_pu[bus]
    control = _same_controls(old, grid)
    step = np.tile(Steps.of(grid).in_case, (len(series), 1))
    step[:, control >= 0] = points.step[:, control[control >= 0]]
    moved = OperatingPoints(
        load_mw=load_mw,
        load_mvar=load_mvar,
        shunt_mvar=np.tile(grid.buses.shunt_mvar, (len(series), 1)),
        vm_setpoint_pu=np.where(restated, grid.buses.vm_setpoint_pu, points.vm_setpoint_pu[:, bus]),
        unit_online=online,
        unit_p_mw=np.where(unit < 0, new_mw, points.unit_p_mw[:, unit]) * online,
        step=step,
    )
    hours = Hours.unsolved(grid, offers.allowing(units, moved), moved)
    hours.held[:], hours.curtailed[:] = control >= 0, True
    more_mw = load_mw - points.load_mw[:, bus]
    less_mw = np.where(unit < 0, 0.0, points.unit_p_mw[:, unit]) - moved.unit_p_mw
    short_mw = [one.of_buses(more_mw) + one.of_units(less_mw) for one in islands_of(grid)]
    return absorb(grid, hours, np.transpose(short_mw))


def _same_controls(old: Grid, grid: Grid) -> Integers:
    """Each stepped control's position among the old ones, or −1 if it is new or has other steps."""
    was, now = (
        [
            (kind, name, *steps.setting[first:last].tolist())
            for kind, name, first, last in zip(
                steps.kind, steps.name, steps.first, steps.first[1:], strict=False
            )
        ]
        for steps in map(Steps.of, (old, grid))
    )
    place = {control: at for at, control in enumerate(was)}
    return np.array([place.get(control, -1) for control in now], dtype=np.int64)


def carried_watch(old: Grid, watch: Watch, grid: Grid, lists: Contingencies) -> Watch:
    """It has the new outages too, and the gates on the branches that are as they were."""
    was, now = (np.array([o.name for o in lists.outages(one)], dtype=str) for one in (old, grid))
    at, case = positions(now, was), np.append(positions(was, now), INTACT_CASE)
    branch, new = positions(old.branches.name, grid.branches.name), grid.branches
    same = (branch >= 0) & new.in_service[branch]
    same &= new.rating_mva[branch] == old.branches.rating_mva
    return Watch(
        outages=len(now),
        watched=np.flatnonzero(np.isin(at, [-1, *watch.watched])).tolist(),
        usual=np.flatnonzero(np.isin(at, watch.usual)).tolist(),
        gates=[
            (int(case[own]), int(branch[on]), mw)
            for own, on, mw in watch.gates
            if same[on] and (own == INTACT_CASE or case[own] >= 0)
        ],
    )


def carried_schedule(old: Grid, schedule: Schedule, grid: Grid, offers: Offers) -> Schedule:
    unit = positions(grid.units.name, old.units.name)
    fresh = {"online": offers.online, "lower_mw": offers.lower_mw, "upper_mw": offers.upper_mw}
    by_unit = {
        name: np.where(unit < 0, fresh.get(name, False), column[:, unit] * grid.units.available)
        for name, column in vars(schedule).items()
        if name != "day"
    }
    return Schedule(day=schedule.day, **by_unit)


def hold_days(
    old: Grid,
    points: OperatingPoints,
    schedule: Schedule,
    grid: Grid,
    series: Series,
    settings: OperationSettings,
    lists: Contingencies,
    watch: Watch,
) -> tuple[Operation, Schedule]:
    """Judge the variant's hours as the old grid's were operated. `watch` is the variant's.

    An hour that had no solution starts again from its schedule.
    """
    points, lost = schedule.restored(points)
    hours = carried_hours(old, points, grid, series, settings)
    schedule = carried_schedule(old, schedule, grid, hours.offers)
    hours = replace(hours, offers=_within_stored_energy(hours.offers, schedule, grid))
    hours.held[lost] = False
    reason = lack_of_supply(grid, hours, given=False)
    rows = np.flatnonzero(reason == "")
    hours[rows] = settle(grid, hours[rows])
    system = system_of(grid, series, settings, lists, watch.watched)
    orders = watch.orders(watch.watched, len(rows))
    orders = replace(orders, gates={}, chased=lambda kind, intact: False)
    return concluded(system, series.time, hours, hours.copy(), reason, orders, ~lost), schedule


def _within_stored_energy(offers: Offers, schedule: Schedule, grid: Grid) -> Offers:
    """Ramps do not bind, since the hours before and after change too."""
    free: Flags = grid.units.dispatchable
    return replace(
        offers,
        lower_mw=np.where(free, offers.lower_mw, schedule.lower_mw),
        upper_mw=np.where(free, offers.upper_mw, schedule.upper_mw),
    )
