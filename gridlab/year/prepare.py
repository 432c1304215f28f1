"""The grid as a year operates it, and the checks that its series can be served."""

from dataclasses import replace

import numpy as np

from gridlab.errors import InputError, listing
from gridlab.grid.model import Flags, Floats, Grid, Units
from gridlab.grid.points import OperatingPoints
from gridlab.grid.regulation import across_switches, held_buses, node_of_bus
from gridlab.steady.power_flow import solve
from gridlab.steady.search import sound_start
from gridlab.year.fleet import assign_roles, energy_limited, policy_of, run_for_voltage
from gridlab.year.policy.outlook import Outlook
from gridlab.year.securing.judge import GIVEN_SLACK_SHARE
from gridlab.year.series import Series
from gridlab.year.settings import OperationSettings
from gridlab.year.shunts import with_stepped_shunts


def prepare(grid: Grid, series: Series, settings: OperationSettings) -> Grid:
    """The grid that a year is scheduled on, and that its operating points are solved on."""
    _check_dispatched_units_in_service(grid, series)
    prepared = as_operated(grid, series, settings)
    notes = (
        *_unit_notes(grid.units, prepared.units, settings),
        *_control_notes(prepared),
        *_balance_notes(Outlook(prepared, series, settings)),
    )
    return replace(prepared, notes=(*prepared.notes, *notes))


def as_operated(grid: Grid, series: Series, settings: OperationSettings) -> Grid:
    """The same, with no check of the year's balance."""
    grid = sound_start(grid)
    units, vm_pu = assign_roles(grid, series, settings), case_voltages_pu(grid)
    if policy_of(units, series, settings) == "case":
        case = solve(grid, OperatingPoints.of_case(grid), adjust=True)
        if case.solved[0]:  # the anchor has the slack's share in it
            p_mw = np.where(units.online & units.dispatchable, case.unit_p_mw()[0], units.p_mw)
            units, vm_pu = replace(units, p_mw=p_mw), case.vm_pu[0]
    prepared = replace(
        grid,
        buses=replace(grid.buses, vm_setpoint_pu=_voltage_schedule_pu(grid, vm_pu, settings)),
        units=units,
    )
    return with_stepped_shunts(across_switches(prepared), vm_pu, settings.shunt_steps)


def _check_dispatched_units_in_service(grid: Grid, series: Series) -> None:
    running = series.dispatched_units[series.dispatch_mw.any(axis=0)]
    if len(out := running[~grid.units.available[running]]):
        raise InputError(
            f"The dispatch runs units that are out of service: {listing(grid.units.name[out])}. "
            "It is never altered, so put them back in service or take their output out of it."
        )


def _unit_notes(stated: Units, used: Units, settings: OperationSettings) -> list[str]:
    rules = {
        "Units with neither a capacity nor a cost make at most what the case or their series "
        "shows": stated.dispatchable & (used.p_max_mw < stated.p_max_mw),
        "Units that the case runs at 0 MW for their voltage control stay online, unless the"
        " study's dispatch stops them": run_for_voltage(used, settings),
    }
    return [f"{rule}: {listing(used.name[which])}." for rule, which in rules.items() if which.any()]


def _control_notes(grid: Grid) -> list[str]:
    notes = {
        "In every hour, taps and switched shunts start from the case's positions and move until "
        "they are in their bands.": grid.taps.acts.any() or grid.switched_shunts.acts.any(),
        "An hour's load is what it draws at 1 p.u. Its constant-current and constant-impedance "
        "parts keep their shares.": grid.loads.current_mva.any() or grid.loads.impedance_mva.any(),
    }
    return [note for note, applies in notes.items() if applies]


def _has_setpoint(grid: Grid) -> Flags:
    node = node_of_bus(grid)
    return np.isin(node, node[held_buses(grid, grid.units.regulates)])


def case_voltages_pu(grid: Grid) -> Floats:
    vm_pu = grid.buses.vm_pu
    if (vm_pu[~_has_setpoint(grid)] == 1).all():  # the file holds a flat start, not a solution
        solution = solve(grid, OperatingPoints.of_case(grid), slack="reference")
        vm_pu = np.round(solution.vm_pu[0], 4) if solution.solved[0] else vm_pu
    return vm_pu


def _voltage_schedule_pu(grid: Grid, vm_pu: Floats, settings: OperationSettings) -> Floats:
    """The case's set-points, and at other buses its voltages, for inverters to hold."""
    node = node_of_bus(grid)
    vm_pu = (np.bincount(node, np.round(vm_pu, 6)) / np.bincount(node))[node]
    in_band_pu = np.clip(vm_pu, settings.vm_min_pu, settings.vm_max_pu)
    return np.where(_has_setpoint(grid), grid.buses.vm_setpoint_pu, in_band_pu)


def _balance_notes(outlook: Outlook) -> list[str]:
    """InputError if an island can never balance."""
    units, series, offers = outlook.grid.units, outlook.series, outlook.offers
    notes: list[str] = []
    stores = energy_limited(units, series, outlook.settings)
    upper_mw = np.where(
        stores, units.p_max_mw, offers.upper_mw * (offers.online | offers.startable)
    )
    for island, load_mw in zip(outlook.islands, outlook.demand_mw.T, strict=True):
        least_mw, most_mw = map(island.of_units, (offers.lower_mw * offers.online, upper_mw))
        if not (island.units & units.dispatchable & units.available).any():
            raise InputError(
                f"The year cannot be dispatched: no unit in service{island.where} can follow the "
                "load. It needs an external grid, or a thermal unit or hydro with no series whose "
                "maximum output is above its minimum."
            )
        if len(series.dispatched_units):
            notes += _imbalance_notes(series, island.where, load_mw, least_mw, most_mw)
        elif len(series) and (most_mw < load_mw).all():
            best = np.argmax(most_mw - load_mw)
            raise InputError(
                f"The year cannot be dispatched: load{island.where} is above the available "
                f"capacity in every hour. They are closest at {series.time[best]}, with "
                f"{load_mw[best]:,.0f} MW of load and {most_mw[best]:,.0f} MW of capacity. Check "
                "the series and the units' limits."
            )
    if len(outlook.islands) > 1:
        notes.append(
            f"Each of the grid's {len(outlook.islands)} islands has its own dispatch, reserve and "
            "slack. An hour is infeasible if any of them is."
        )
    return notes


def _imbalance_notes(
    series: Series, where: str, load_mw: Floats, least_mw: Floats, most_mw: Floats
) -> tuple[str, ...]:
    imbalance_mw = np.abs(load_mw - np.clip(load_mw, least_mw, most_mw))
    notable = imbalance_mw > GIVEN_SLACK_SHARE * np.abs(load_mw)
    if not notable.any():
        return ()
    worst = np.argmax(imbalance_mw)
    return (
        f"The study's dispatch misses the load{where} by more than {GIVEN_SLACK_SHARE:.0%} "
        f"in {notable.sum():,} hours, and by {imbalance_mw[worst]:,.0f} MW at "
        f"{series.time[worst]}. The online dispatchable units share the difference as slack.",
    )
