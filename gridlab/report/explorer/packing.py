"""Tables in the form that the page's scripts read, and lists that are cut to a budget."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from gridlab.report.columns import kind_of
from gridlab.report.words import number

Packed = dict[str, Any]
Column: TypeAlias = pd.Series | tuple[pd.Series, int]  # text, or figures with their decimals


def packed(columns: Mapping[str, Column]) -> list[Packed]:
    """Each column has its distinct cells once, and each row's place among them."""
    return [_column(title, column) for title, column in columns.items()]


def _column(title: str, column: Column) -> Packed:
    if isinstance(column, tuple):
        values, decimals = column
        rounded = values.astype(float).round(decimals) + 0.0  # which turns -0.0 into 0.0
        codes, distinct = pd.factorize(rounded, sort=True, use_na_sentinel=False)
        cells = [number(value, f",.{decimals}f") for value in distinct]
    else:
        codes, distinct = pd.factorize(column.astype("string").replace("", pd.NA).fillna("-"))
        cells = distinct.tolist()
    return {"title": title, "kind": kind_of(title, cells), "cells": cells, "codes": codes.tolist()}


class Leading:
    """The worst rows of each `key`, by their `badness`, of a table that comes in parts.

    Every key keeps as many as the budget allows to all, and at least one. Rows with a `thinning`
    of 4 keep a quarter as many.
    """

    def __init__(self, most_rows: int, most_each: int, distinct: str | None = None) -> None:
        """A key keeps only its worst row for each value in the column `distinct`."""
        self._most_rows, self._most_each, self._distinct = most_rows, most_each, distinct
        self.rows = pd.DataFrame()  # by key, and then the worst first

    def add(self, part: pd.DataFrame) -> None:
        part = self._cut(part)
        if self.rows.empty:
            self.rows = part
        elif len(part):
            self.rows = self._cut(pd.concat([self.rows, part], ignore_index=True))

    def shrink(self, most_rows: int) -> None:
        self._most_rows = most_rows
        self.rows = self._cut(self.rows)

    def _cut(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.iloc[np.lexsort((-rows["badness"].to_numpy(float), rows["key"]))]
        if self._distinct:
            rows = rows.drop_duplicates(["key", self._distinct])
        place = (rows.groupby("key").cumcount() * rows.get("thinning", 1)).to_numpy(int)
        if not (fits := np.bincount(place).cumsum() <= self._most_rows).all():
            self._most_each = min(self._most_each, max(1, int(fits.sum())))
        return rows[place < self._most_each]
