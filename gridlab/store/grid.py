"""A grid as Arrow tables and back, without loss, so that it can be stored as Parquet."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, get_type_hints

import numpy as np
import pyarrow as pa

from gridlab.grid.case import Bus, Unit
from gridlab.grid.model import Grid, Table

TABLES: dict[str, Any] = {
    name: kind
    for name, kind in get_type_hints(Grid).items()
    if isinstance(kind, type) and issubclass(kind, Table)
}
_PAIRS = ("joined_buses", "three_winding", "area_names", "zone_names", "varied")
# Format 1 has four of the tables, and lacks the columns that come with controls.
_DEFAULTS = vars(Bus(number=0)) | vars(Unit(bus=0, q_weight=1.0))


def to_tables(grid: Grid) -> dict[str, pa.Table]:
    """Each of the grid's tables, and `grid` with one row for the rest."""
    rest = {name: [json.dumps(getattr(grid, name))] for name in ("notes", *_PAIRS)}
    whole = pa.table({"name": [grid.name], "frequency_hz": [float(grid.frequency_hz)], **rest})
    return {"grid": whole} | {name: _to_arrow(t) for name, t in grid.tables().items()}


def from_tables(tables: Mapping[str, pa.Table]) -> Grid:
    """The inverse of `to_tables`."""
    (whole,) = tables["grid"].to_pylist()
    rest: dict[str, Any] = {n: tuple(map(tuple, json.loads(whole.get(n, "[]")))) for n in _PAIRS}
    for name, kind in TABLES.items():
        rest[name] = _from_arrow(kind, tables[name]) if name in tables else kind.of_columns()
    notes = tuple(json.loads(whole["notes"]))
    return Grid(name=whole["name"], frequency_hz=whole["frequency_hz"], notes=notes, **rest)


def _to_arrow(table: Table) -> pa.Table:
    columns: dict[str, pa.Array] = {}
    for name, values in vars(table).items():
        if values.dtype == object:
            offsets = np.cumsum([0, *map(len, values)], dtype=np.int32)
            flat = np.concatenate([np.zeros(0), *filter(None, values)])
            columns |= {n: pa.ListArray.from_arrays(offsets, v) for n, v in _real(name, flat)}
        else:
            columns |= dict(_real(name, values))
    return pa.table(columns)


def _real(name: str, values: np.ndarray) -> list[tuple[str, pa.Array]]:
    if np.iscomplexobj(values):
        return _real(f"{name}_real", values.real.copy()) + _real(f"{name}_imag", values.imag.copy())
    return [(name, pa.array(values))]


def _from_arrow(kind: Any, arrow: pa.Table) -> Table:
    def column(name: str) -> Any:
        if name in arrow.column_names:
            return arrow[name].to_numpy()
        if f"{name}_real" in arrow.column_names:
            return column(f"{name}_real") + 1j * column(f"{name}_imag")
        return column("bus") if name == "regulated_bus" else [_DEFAULTS[name]] * len(arrow)

    columns = {field.name: column(field.name) for field in fields(kind)}
    for name, values in columns.items():
        if len(values) and isinstance(values[0], np.ndarray):
            columns[name] = [tuple(row.tolist()) for row in values]
    return kind.of_columns(**columns)
