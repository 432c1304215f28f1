"""Laying a study's table of units over what the grid's file says of them."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

import pandas as pd

from gridlab.errors import found_in, listed, refuse
from gridlab.grid.costs import average_cost, polynomial_curve
from gridlab.grid.kinds import is_dispatchable
from gridlab.grid.model import Grid, UnitKind, Units
from gridlab.grid.names import Names, unit_names
from gridlab.study.unit_table import UnitRow, read_unit_table

Record = dict[str, Any]  # one unit, by the fields of `Units`

_HOLD_ENERGY = (UnitKind.STORAGE, UnitKind.HYDRO, UnitKind.CSP)


def with_unit_table(grid: Grid, table: Path | pd.DataFrame) -> Grid:
    """The grid with the table's values, or one InputError for all that is wrong in the table."""
    with found_in(table.name if isinstance(table, Path) else "grid.units"):
        rows, problems = read_unit_table(table)
        columns = {name: column.tolist() for name, column in vars(grid.units).items()}
        names = unit_names(grid)
        places: dict[int, str] = {}
        for row in rows:
            wrong, fits = list(row.problems), names.fits(row.unit) if row.unit else []
            if len(fits) != 1:
                wrong.insert(0, _not_one_unit(row.unit, names, fits))
            elif (first := places.setdefault(at := fits[0], row.place)) != row.place:
                wrong.insert(0, f"{names.labels[at]} is on {first} already. Keep one row.")
            elif not wrong:
                unit = _restated({name: column[at] for name, column in columns.items()}, row)
                wrong += _contradictions(unit, row)
                for name, value in unit.items():
                    columns[name][at] = value
            problems += [f"{row.place}: {problem}" for problem in wrong]
        refuse(problems)
    return replace(grid, units=Units.of_columns(**columns))


def _not_one_unit(name: str, names: Names, fits: list[int]) -> str:
    if not name:
        return "the row has values and no unit."
    if fits:
        return f"{name!r} could be {listed(names.labels[fits])}. Name one."
    near = names.nearest(name)
    advice = f"The nearest name is {near!r}." if near else "Give a name, Gbus or Gbus:id."
    return f"the grid has no unit {name!r}. {advice}"


def _restated(old: Record, row: UnitRow) -> Record:
    given = row.numbers
    new: Record = old | {name: given[name] for name in given.keys() & old.keys()}
    new["kind"] = row.kind or old["kind"]
    if "ramp_mw_per_min" in given:
        new["ramp_mw_per_h"] = 60 * given["ramp_mw_per_min"]
    if "charge_mw" in given:
        new["p_min_mw"] = -given["charge_mw"]
    elif _is_store(new) and "p_min_mw" not in given and old["p_min_mw"] >= 0:
        new["p_min_mw"] = -new["p_max_mw"]
    limits = new["p_min_mw"], new["p_max_mw"]

    # A file may hold a unit fixed in spite of its range, and that stays unless its role changes.
    had_range = old["p_max_mw"] > old["p_min_mw"]
    if new["kind"] != old["kind"] or (limits[1] > limits[0]) != had_range:
        new["dispatchable"] = is_dispatchable(new["kind"], *limits)

    curve = row.curve if row.curve[0] else (old["cost_p_mw"], old["cost_per_h"])
    if "cost_per_mwh" in given:
        terms = given.get("no_load_cost", 0.0), given["cost_per_mwh"]
        curve = polynomial_curve(terms, min(limits[0], 0.0), limits[1] if limits[1] > 0 else inf)
    if curve[0] and (row.curve[0] or given.keys() & {"cost_per_mwh", "p_max_mw"}):
        new["cost_per_mwh"] = average_cost(curve, limits[1])
    new["cost_p_mw"], new["cost_per_h"] = curve
    return new


def _is_store(unit: Record) -> bool:
    return bool(unit["kind"] == UnitKind.STORAGE and unit["storage_mwh"] > 0)


def _contradictions(unit: Record, row: UnitRow) -> Iterator[str]:
    """Between the row and the values that it leaves as they are."""
    name, kind, given = unit["name"], unit["kind"], row.numbers
    low, high = unit["p_min_mw"], unit["p_max_mw"]
    if low > high and given.keys() & {"p_min_mw", "p_max_mw"}:
        yield f"{name} would have a p_min_mw of {low:g}, above its p_max_mw of {high:g}."
    if given.get("storage_mwh") and kind not in _HOLD_ENERGY:
        yield f"storage_mwh is for storage, hydro and csp, and the kind of {name} is {kind}."
    if "charge_mw" in given and kind != UnitKind.STORAGE:
        yield f"charge_mw is for storage, and the kind of {name} is {kind}."
    if given.get("p_max_mw") and kind == UnitKind.CONDENSER and row.kind is None:
        yield f"{name} is read as a condenser, which makes no MW. Give its kind too."
    if _is_store(unit) and high == inf:
        yield f"{name} stores energy and has no capacity. Give its p_max_mw."
