"""Problems that leave a grid with no meaningful power flow."""

from collections.abc import Iterator

import numpy as np

from gridlab.errors import InputError, listing, refuse
from gridlab.grid.islands import island_of_bus, regulated_buses
from gridlab.grid.model import Flags, Grid, Regulated, Texts
from gridlab.grid.regulation import held_buses

MAX_BUSES = 100_000

_MAY_BE_ABSENT = {"emergency_rating_mva", "cost_per_mwh", "source_impedance_pu", "x", "y"}
_MAY_BE_INFINITE = {"rating_mva", "p_min_mw", "p_max_mw", "q_min_mvar", "q_max_mvar"}
_MAY_BE_INFINITE |= {"low", "high", "ramp_mw_per_h", "daily_mwh", "weekly_mwh"}


def check_size(buses: int) -> None:
    """Refuse a grid that is empty or past the stated limit."""
    if buses == 0:
        raise InputError("The grid has no buses.")
    if buses > MAX_BUSES:
        raise InputError(f"The grid has {buses:,} buses, and the limit is {MAX_BUSES:,}.")


def check_grid(grid: Grid) -> None:
    """Raise one InputError that lists every problem, each with its elements."""
    check_size(len(grid.buses))
    problems = [
        f"{rule} {listing(names[wrong])}."
        for rule, names, wrong in (
            *_column_rules(grid),
            *_element_rules(grid),
            *_control_rules(grid),
        )
        if wrong.any()
    ]
    problems += _island_problems(grid)
    refuse(problems)


def _column_rules(grid: Grid) -> Iterator[tuple[str, Texts, Flags]]:
    for element, table, labels in (
        ("bus", grid.buses, grid.buses.number.astype(str)),
        ("branch", grid.branches, grid.branches.name),
        ("unit", grid.units, grid.units.name),
        ("DC link", grid.links, grid.links.name),
        ("compensator", grid.compensators, grid.compensators.name),
        ("switched shunt", grid.switched_shunts, grid.switched_shunts.name),
        ("the tap of", grid.taps, grid.branches.name[grid.taps.branch]),
    ):
        for name, values in vars(table).items():
            if name == "name":
                yield f"More than one {element} has the name", values, _repeats(values)
            elif values.dtype.kind in "fcO" and name not in _MAY_BE_ABSENT:
                if values.dtype.kind == "O":
                    values = np.array(list(map(sum, values)), dtype=complex)
                bad = np.isnan(values) if name in _MAY_BE_INFINITE else ~np.isfinite(values)
                yield f"{name} is missing or not a finite number at {element}", labels, bad


def _element_rules(grid: Grid) -> Iterator[tuple[str, Texts, Flags]]:
    buses, branches, units = grid.buses, grid.branches, grid.units
    numbers = buses.number.astype(str)
    yield "More than one bus has the number", numbers, _repeats(numbers)
    yield (
        "A voltage set-point must be between 0.5 and 1.5 p.u., and is not at bus",
        numbers,
        held_buses(grid, units.online) & (np.abs(buses.vm_setpoint_pu - 1) > 0.5),
    )
    yield "Both ends are on one bus in branch", branches.name, branches.from_bus == branches.to_bus
    yield "A tap ratio must be positive, and is not on", branches.name, branches.tap_ratio <= 0
    yield "A rating must be positive, and is not on", branches.name, branches.rating_mva <= 0
    yield (
        "The lower reactive limit is above the upper one at unit",
        units.name,
        units.regulates & (units.q_min_mvar > units.q_max_mvar),
    )
    for what, values in (
        ("A start cost", units.start_cost),
        ("A ramp rate", units.ramp_mw_per_h),
        ("The energy of a store", units.storage_mwh),
    ):
        yield f"{what} must not be negative, and is at unit", units.name, values < 0
    yield (
        "The efficiency of a store must be above 0 and at most 1, and is not at unit",
        units.name,
        (units.storage_mwh > 0) & ((units.efficiency <= 0) | (units.efficiency > 1)),
    )


def _control_rules(grid: Grid) -> Iterator[tuple[str, Texts, Flags]]:
    units, others, taps, shunts = grid.units, grid.compensators, grid.taps, grid.switched_shunts
    curves = zip(units.curve_p_mw, units.curve_q_min_mvar, units.curve_q_max_mvar, strict=True)
    yield (
        "A capability curve needs rising MW, each with a lower and an upper limit, at unit",
        units.name,
        np.array([bool(p) and not _is_curve(p, *limits) for p, *limits in curves], dtype=bool),
    )
    yield (
        "The lower reactive limit is above the upper one at",
        others.name,
        others.q_min_mvar > others.q_max_mvar,
    )
    transformers = grid.branches.name[taps.branch]
    for table, names in ((taps, transformers), (shunts, shunts.name)):
        yield (
            "The band's lower edge is above its upper one at",
            names,
            table.acts & (table.low > table.high),
        )
    rises = map(np.diff, np.where(taps.regulates == Regulated.MW, taps.shift_deg, taps.tap_ratio))
    yield (
        "The ratio or shift must rise or fall from each tap position to the next, at",
        transformers,
        taps.acts & np.array([(d <= 0).any() and (d >= 0).any() for d in rises], dtype=bool),
    )


def _is_curve(p_mw: tuple[float, ...], lower: tuple[float, ...], upper: tuple[float, ...]) -> bool:
    whole = len(p_mw) == len(lower) == len(upper)
    return whole and bool((np.diff(p_mw) >= 0).all() and np.less_equal(lower, upper).all())


def _repeats(names: Texts) -> Flags:
    repeats = np.ones(len(names), dtype=bool)
    repeats[np.unique(names, return_index=True)[1]] = False
    return repeats


def _island_problems(grid: Grid) -> list[str]:
    buses, island = grid.buses, island_of_bus(grid)
    unfed = ~np.isin(island, island[regulated_buses(grid)])
    adrift = ~unfed & ~np.isin(island, island[buses.is_reference])
    problems = []
    if unfed.any():
        problems.append(
            f"No source reaches bus {listing(buses.number[unfed])}, with "
            f"{buses.load_mw[unfed].sum():,.1f} MW of load. Connect these buses, or put them out "
            "of service."
        )
    if adrift.any():
        problems.append(
            f"No reference bus is connected to bus {listing(buses.number[adrift])}. Mark a bus "
            "with a unit as the reference, connect these buses, or put them out of service."
        )
    return problems
