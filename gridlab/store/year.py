"""A study's grid and hours as tables, and back.

Loads are never stored by bus. They follow from the series, which stay as compact as they came.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gridlab.grid.model import Grid
from gridlab.grid.points import OperatingPoints
from gridlab.store.files import from_rows, to_rows
from gridlab.store.grid import from_tables, to_tables
from gridlab.year.series import Series, bus_loads
from gridlab.year.settings import OperationSettings

_HOURLY = ("load_mw", "available_mw", "dispatch_mw")
_COLUMNS = ("load_column", "load_share", "available_units", "dispatched_units")
_OPERATED = ("shunt_mvar", "vm_setpoint_pu", "unit_online", "unit_p_mw", "step")


def grid_to_tables(grid: Grid, settings: OperationSettings) -> dict[str, pa.Table]:
    """A prepared grid, with the settings that it is operated under."""
    return {**to_tables(grid), "operation": pa.table({"json": [json.dumps(asdict(settings))]})}


def grid_from_tables(tables: Mapping[str, pa.Table]) -> tuple[Grid, OperationSettings]:
    """Format 1 has the settings of its remedies too, which no stored hour needs."""
    stored = json.loads(tables["operation"]["json"][0].as_py())
    known: dict[str, Any] = {
        f.name: stored[f.name] for f in fields(OperationSettings) if f.name in stored
    }
    known["must_run"] = tuple(stored.get("must_run", ()))
    settings = OperationSettings(**known)
    return from_tables(dict(tables)), settings


def series_to_table(series: Series) -> pa.Table:
    """A row per hour. What the columns stand for is the same in every row, and is metadata."""
    layout = {name: getattr(series, name).tolist() for name in _COLUMNS}
    columns = {name: to_rows(getattr(series, name)) for name in _HOURLY}
    if series.online_at_zero:
        layout["online_at_zero"] = True
    if series.load_mvar is not None:
        layout["reactive_buses"] = series.reactive_buses.tolist()
        columns["load_mvar"] = to_rows(series.load_mvar)
    return pa.table(
        {"time": series.time, **columns},
        metadata={"layout": json.dumps({**layout, "synthetic": series.synthetic})},
    )


def series_from_table(table: pa.Table) -> Series:
    layout = json.loads(table.schema.metadata[b"layout"])
    return Series(
        time=pd.DatetimeIndex(table["time"].to_pandas(), name="time"),
        load_mw=from_rows(table["load_mw"]),
        available_mw=from_rows(table["available_mw"]),
        dispatch_mw=from_rows(table["dispatch_mw"]),
        load_mvar=from_rows(table["load_mvar"]) if "reactive_buses" in layout else None,
        load_column=np.array(layout["load_column"], dtype=np.int64),
        load_share=np.array(layout["load_share"], dtype=float),
        available_units=np.array(layout["available_units"], dtype=np.int64),
        dispatched_units=np.array(layout["dispatched_units"], dtype=np.int64),
        reactive_buses=np.array(layout.get("reactive_buses", []), dtype=np.int64),
        online_at_zero=layout.get("online_at_zero", False),
        synthetic=layout["synthetic"],
    )


def points_to_table(series: Series, points: OperatingPoints) -> pa.Table:
    """The series with, beside each hour, what the operator did in it."""
    table = series_to_table(series)
    for name in _OPERATED:
        table = table.append_column(name, to_rows(getattr(points, name)))
    return table


def points_from_table(table: pa.Table, grid: Grid, settings: OperationSettings) -> OperatingPoints:
    """The operating points of any rows of such a table."""
    load_mw, load_mvar = bus_loads(grid, series_from_table(table), settings)
    operated = {name: from_rows(table[name]) for name in _OPERATED if name in table.column_names}
    operated.setdefault("step", np.zeros((len(table), 0), dtype=np.int64))  # none in format 1
    return OperatingPoints(load_mw=load_mw, load_mvar=load_mvar, **operated)


def features_to_tables(features: pd.DataFrame) -> dict[str, pa.Table]:
    """As one column of rows: Parquet takes a fixed time for each column, and there are hundreds."""
    return {
        "features": pa.table({"time": features.index, "values": to_rows(features.to_numpy())}),
        "feature_names": pa.table({"name": features.columns}),
    }


def features_from_tables(parts: Iterable[pa.Table], names: pa.Table) -> pd.DataFrame:
    """From the table "features" of each chunk, and any chunk's "feature_names"."""
    table = pa.concat_tables(parts)
    time = pd.DatetimeIndex(table["time"].to_pandas())
    return pd.DataFrame(from_rows(table["values"]), time, names["name"].to_pylist())
