"""Each element's year: its extremes and its hours in each role, by period, and its worst hours."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from gridlab.report.explorer.packing import Leading, Packed, packed
from gridlab.report.explorer.roles import Role, roles
from gridlab.report.explorer.source import Source

MOST_VALUES = 1_200_000  # of all elements' plots together
MOST_ROWS = 60_000  # of all elements' lists of hours together
_MOST_EACH = 50  # of one element's hours in one role
_DAY = 24  # rows of the table of hours


class _Quantity(NamedTuple):
    words: str
    unit: str
    sign: int  # of the worse values
    decimals: int


_QUANTITIES = {
    "vm_min_pu": _Quantity("Lowest voltage", "p.u.", -1, 3),
    "vm_max_pu": _Quantity("Highest voltage", "p.u.", 1, 3),
    "max_loading_percent": _Quantity("Highest loading", "%", 1, 0),
}


def year_data(source: Source, names: pd.Index) -> Packed:
    days, played = math.ceil(len(source.hours) / _DAY), list(roles(source))
    worst = Leading(MOST_ROWS, _MOST_EACH, distinct="row")
    counts = [_count(role, at, len(played), names, days, worst) for at, role in enumerate(played)]
    extremes = _extremes(source, names, days)
    series = sum(map(len, counts)) + sum(len(values) for values, _ in extremes.values())
    step = math.ceil(days / max(1, MOST_VALUES // max(1, series)))
    first_days = np.arange(0, days, step)
    rows = worst.rows
    figures = zip(rows["figure"], rows["style"], strict=True)
    band = source.summary["settings"]["operation"]
    return {
        "days": step,
        "firstRows": (first_days * _DAY).tolist(),
        "limits": {"p.u.": [band["vm_min_pu"], band["vm_max_pu"]], "%": [100]},
        "roles": [
            {"key": role.key, "words": role.words}
            | {"hours": _by_element(own, np.add.reduceat(own.to_numpy(), first_days, axis=1))}
            for role, own in zip(played, counts, strict=True)
        ],
        "extremes": [
            _extreme(_QUANTITIES[name], *own, first_days) for name, own in extremes.items()
        ],
        "worst": {
            "keys": rows["key"].tolist(),  # the element times the number of roles, plus the role
            "rows": rows["row"].tolist(),
            "columns": packed(
                {"Worst": pd.Series(["" if pd.isna(f) else s.format(f) for f, s in figures])}
            ),
        },
    }


def _count(
    role: Role, place: int, places: int, names: pd.Index, days: int, worst: Leading
) -> pd.DataFrame:
    """Hours by element and day, of the elements that have any. Their worst go into `worst`."""
    hours = np.zeros((len(names), days), dtype=np.uint32)  # a bit for each hour
    for part in role.events:
        element = names.get_indexer(part["element"])
        part = part.reindex(columns=["row", "badness", "figure", "style"])[element >= 0]
        element, row = element[element >= 0], part["row"].to_numpy(int)
        np.bitwise_or.at(hours, (element, row // _DAY), (1 << row % _DAY).astype(np.uint32))
        worst.add(part.assign(key=element * places + place).astype({"style": object}))
    involved = np.flatnonzero(hours.any(axis=1))
    return pd.DataFrame(np.bitwise_count(hours[involved]).astype(int), involved)


def _extremes(
    source: Source, names: pd.Index, days: int
) -> dict[str, tuple[pd.DataFrame, np.ndarray]]:
    """Each quantity's values by element and day, and the rows of their hours."""
    values = np.full((len(_QUANTITIES), len(names), days), np.nan, dtype=np.float32)
    rows = np.zeros(values.shape, dtype=np.int32)
    for part in source.parts("extremes"):
        quantity = pd.Index(_QUANTITIES).get_indexer(part["quantity"])
        at = quantity, names.get_indexer(part["element"]), part["row"] // _DAY
        values[at], rows[at] = part["value"], part["row"]
    found = {}
    for name, own, own_rows in zip(_QUANTITIES, values, rows, strict=True):
        known = np.flatnonzero(np.isfinite(own).any(axis=1))
        found[name] = pd.DataFrame(own[known], known), own_rows[known]
    return found


def _extreme(
    quantity: _Quantity, values: pd.DataFrame, rows: np.ndarray, first_days: np.ndarray
) -> Packed:
    """Values are whole numbers of the last decimal, and null in a period that has none."""
    badness = quantity.sign * values.to_numpy(float)
    by_period = quantity.sign * np.fmax.reduceat(badness, first_days, axis=1)
    scaled = np.round(by_period * 10**quantity.decimals)
    whole = np.nan_to_num(scaled).astype(int).astype(object)
    whole[np.isnan(scaled)] = None
    worst_day = np.nan_to_num(badness, nan=-np.inf).argmax(axis=1)
    return quantity._asdict() | {
        "values": _by_element(values, whole),
        "worstRow": _by_element(values, rows[np.arange(len(rows)), worst_day]),
    }


def _by_element(elements: pd.DataFrame, values: np.ndarray) -> dict[int, object]:
    return dict(zip(elements.index.tolist(), values.tolist(), strict=True))
