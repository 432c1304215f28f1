"""Reading a study's table of units: what each row states, before it meets the grid."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from gridlab.errors import InputError, either, refuse
from gridlab.grid.costs import NO_CURVE, Curve
from gridlab.grid.kinds import kind_from
from gridlab.grid.model import UnitKind
from gridlab.grid.names import plain
from gridlab.year.read.cells import Cells, SeriesError, cells_of, read_cells
from gridlab.year.read.numbers import read_sparse_numbers
from gridlab.year.read.settings import Written

_TEXTS = ("unit", "kind", "note")
_SIGNED = ("p_min_mw", "p_max_mw", "cost_per_mwh", "no_load_cost")
_POSITIVE = ("ramp_mw_per_h", "ramp_mw_per_min", "efficiency")
_NOT_NEGATIVE = (
    "start_cost",
    "min_up_h",
    "min_down_h",
    "storage_mwh",
    "charge_mw",
    "daily_mwh",
    "weekly_mwh",
)
_COLUMNS = (*_TEXTS, *_SIGNED, *_POSITIVE, *_NOT_NEGATIVE)
_POINT = re.compile(r"(?:mw|cost_per_h)_([1-9]\d{0,2})")
_ALTERNATIVES = (
    ("ramp_mw_per_h", "ramp_mw_per_min"),
    ("p_min_mw", "charge_mw"),
    ("cost_per_mwh", "mw_1"),
)


@dataclass(frozen=True, kw_only=True)
class UnitRow:
    """`numbers` has the cells that are filled in, by column."""

    place: str  # such as "line 3"
    unit: str
    kind: UnitKind | None
    numbers: dict[str, float]
    curve: Curve
    problems: tuple[str, ...]


def read_unit_table(table: Path | pd.DataFrame) -> tuple[list[UnitRow], list[str]]:
    """The rows, and what is wrong with the header. Rows are read under its other columns."""
    cells, problems = _known_columns(_cells(table))
    if "unit" not in cells.names:
        refuse([*problems, "it needs a column 'unit', with each unit's name or address."])
    by_name = zip(cells.names, cells.columns, strict=True)
    texts = {name: column.to_pylist() for name, column in by_name}
    numeric = cells.select([at for at, name in enumerate(cells.names) if name not in _TEXTS])
    count, rows = len(texts["unit"]), []
    shape = count, len(numeric.names)  # which may be no columns
    values, unread, in_doubt = (part.reshape(shape) for part in read_sparse_numbers(numeric))
    for at in range(count):
        text = {name: str(column[at]) for name, column in texts.items() if column[at] is not None}
        numbers = dict(zip(numeric.names, values[at].tolist(), strict=True))
        wrong = [
            f"{name} is {text[name][:40]!r}. Give a plain number, with the same decimal mark as "
            "the rest of the file, or leave the cell empty."
            for name in np.compress(unread[at], numeric.names)
        ] + [
            f"{name} is {text[name]!r}, and nothing in the file tells whether that mark is for "
            "decimals or thousands. Leave out a mark for thousands, or add a 0 after decimals."
            for name in np.compress(in_doubt[at], numeric.names)
        ]
        place = f"row {at + 1}" if cells.lines is None else f"line {cells.lines[at]}"
        if text.keys() - {"note"}:
            rows.append(_row(place, text, numbers, wrong))
    return rows, problems


def _cells(table: Path | pd.DataFrame) -> Cells:
    try:
        if isinstance(table, Path):
            return read_cells(table, Written(), key_names=("unit",))
        return replace(cells_of(table), point_is_decimal=True)
    except SeriesError as error:
        raise InputError(error.in_general) from None


def _known_columns(cells: Cells) -> tuple[Cells, list[str]]:
    """Under their own names, so that "P max (MW)" is p_max_mw."""
    names = ["_".join(re.findall(r"\w+|%", plain(n.replace("/", " per ")))) for n in cells.names]
    kept, problems = [], []
    for at, (name, written) in enumerate(zip(names, cells.names, strict=True)):
        if not written:
            problems.append("a column has values and no name. Name it, or remove it.")
        elif name not in _COLUMNS and not _POINT.fullmatch(name):
            choices = (*_COLUMNS, "mw_1", "cost_per_h_1")
            near = get_close_matches(name[:100], choices, n=1)
            advice = f"Did you mean {near[0]}?" if near else f"It takes {', '.join(choices)}, ..."
            problems.append(f"the table has an unknown column {written!r}. {advice}")
        elif name in names[:at]:
            problems.append(f"more than one column is {name}. Keep one.")
        else:
            kept.append(at)
    return replace(cells, names=names).select(kept), problems


def _row(place: str, text: dict[str, str], cells: dict[str, float], wrong: list[str]) -> UnitRow:
    numbers = {name: value for name, value in cells.items() if not np.isnan(value)}
    kind = kind_from(text.get("kind", ""))
    if "kind" in text and kind is None:
        wrong.append(f"kind is {text['kind']!r}. Give a fuel, or {either(UnitKind)}.")
    curve = NO_CURVE
    if not wrong:  # or else a cell that could not be read would count as empty
        try:
            curve = _curve(numbers)
        except InputError as error:
            wrong.append(str(error))
    return UnitRow(
        place=place,
        unit=text.get("unit", ""),
        kind=kind,
        numbers=numbers,
        curve=curve,
        problems=(*wrong, *_out_of_range(numbers), *_at_odds(text)),
    )


def _curve(numbers: dict[str, float]) -> Curve:
    count = max((int(point[1]) for point in map(_POINT.fullmatch, numbers) if point), default=0)
    if not count:
        return NO_CURVE
    pairs = [(f"mw_{k}", f"cost_per_h_{k}") for k in range(1, max(count, 2) + 1)]
    if empty := [name for pair in pairs for name in pair if name not in numbers]:
        raise InputError(
            f"the cost curve lacks {empty[0]}. It takes two or more points, each with MW and cost."
        )
    p_mw, cost_per_h = (
        tuple(map(numbers.__getitem__, names)) for names in zip(*pairs, strict=True)
    )
    if any(high <= low for low, high in pairwise(p_mw)):
        got = ", ".join(f"{p:g}" for p in p_mw)
        raise InputError(f"the MW of a cost curve must rise from point to point; got {got}.")
    return p_mw, cost_per_h


def _out_of_range(numbers: dict[str, float]) -> Iterator[str]:
    for name, value in numbers.items():
        if name == "efficiency" and value > 1:
            yield f"efficiency is a fraction of at most 1, so 0.85 for 85%; got {value:g}."
        elif name in _POSITIVE and value <= 0:
            yield f"{name} must be above zero, or else empty; got {value:g}."
        elif name in _NOT_NEGATIVE and value < 0:
            yield f"{name} must not be negative; got {value:g}."


def _at_odds(filled: dict[str, str]) -> Iterator[str]:
    for one, other in _ALTERNATIVES:
        if one in filled and other in filled:
            yield f"{one} and {other} are two ways to state one thing. Leave one of them empty."
    if "no_load_cost" in filled and "cost_per_mwh" not in filled:
        yield "no_load_cost needs a cost_per_mwh beside it. A cost curve includes it already."
