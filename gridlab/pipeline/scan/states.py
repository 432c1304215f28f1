"""A scan's hours solved again: what every unit, bus and branch did in them."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from gridlab.errors import InputError
from gridlab.grid.model import Flags, Integers
from gridlab.steady.hour import Columns, branch_columns, bus_columns, unit_columns
from gridlab.steady.power_flow import solve
from gridlab.steady.solution import Solution
from gridlab.store.case import row_at
from gridlab.store.results import Results
from gridlab.store.sweep import scanned_points

Elements = Literal["units", "buses", "branches"]

_COLUMNS = {"units": unit_columns, "buses": bus_columns, "branches": branch_columns}
_LOSS_TOLERANCE_MW = 0.01


def element_states(
    results: Results, elements: Elements, times: Iterable[object] | slice
) -> pd.DataFrame:
    """By time, and then in the grid's order. What varies is null in an infeasible hour."""
    hours = stored_hours(results)
    rows = _rows(pd.DatetimeIndex(hours["time"]), times)
    chosen = hours.iloc[rows if len(rows) else [0]]  # an empty table has its columns too
    parts = []
    for _, chunk in chosen.groupby(chosen.index // results.summary["hours_per_chunk"]):
        columns = _COLUMNS[elements](solved_again(results, chunk))
        lost = (chunk["status"] == "infeasible").to_numpy()
        parts.append(_by_time(pd.DatetimeIndex(chunk["time"]), columns, lost))
    return pd.concat(parts, ignore_index=True) if len(rows) else parts[0].iloc[:0]


def stored_hours(results: Results) -> pd.DataFrame:
    """By row of the table of hours."""
    table = results.table("hours.parquet")
    return table.select(["time", "status", "reason", "losses_mw"]).to_pandas()


def solved_again(results: Results, hours: pd.DataFrame) -> Solution:
    """Of some `stored_hours`, which ascend. It must be the solution that the scan found."""
    solution = solve(*scanned_points(results, hours.index.to_numpy()))
    hours = hours.assign(found_mw=solution.losses_mw)
    alike = (hours["found_mw"] - hours["losses_mw"]).abs() <= _LOSS_TOLERANCE_MW
    if hour := next(hours[~alike & (hours["status"] != "infeasible")].itertuples(), None):
        raise InputError(
            f"This gridlab does not find the solution for {hour.time} that the scan found: "
            f"losses are {hour.found_mw:.2f} MW for {hour.losses_mw:.2f}. Scan again, or read "
            f"these results with gridlab {results.summary['versions']['gridlab']}."
        )
    return solution


def _rows(hours: pd.DatetimeIndex, times: Iterable[object] | slice) -> Integers:
    """A slice has both of its ends."""
    if not isinstance(times, slice):
        return np.unique(np.array([row_at(hours, str(time)) for time in times], dtype=np.int64))
    first = 0 if times.start is None else row_at(hours, str(times.start))
    last = len(hours) - 1 if times.stop is None else row_at(hours, str(times.stop))
    step = 1 if times.step is None else times.step
    if not isinstance(step, int | np.integer) or step < 1:
        raise InputError(f"A slice's step is a number of hours, from 1 up; got {step!r}.")
    return np.arange(first, last + 1, step)


def _by_time(time: pd.DatetimeIndex, columns: Columns, lost: Flags) -> pd.DataFrame:
    count = len(next(iter(columns.values())))
    element, null = np.tile(np.arange(count), len(time)), lost.repeat(count)

    def flat(values: np.ndarray) -> object:
        if values.ndim == 1:
            return pd.Series(values).to_numpy()[element]  # so that the rows share each text
        if values.dtype == bool:
            return pd.arrays.BooleanArray(values.flatten(), null)
        return np.where(null, np.nan, values.ravel())

    cells = {name: flat(values) for name, values in columns.items()}
    return pd.DataFrame({"time": time.repeat(count), **cells}, copy=False)
