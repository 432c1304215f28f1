"""Linear programmes, solved by HiGHS."""

from typing import Any

import highspy
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from gridlab.grid.model import Floats, Integers

Bounds = tuple[Floats, Floats]

# Every coefficient is a fraction of a MW, so scaling is seldom worth its time. Without it the
# simplex can stall just short of the optimum, and HiGHS's own settings then take over.
_QUICK = {"presolve": "off", "simplex_scale_strategy": 0, "simplex_dual_edge_weight_strategy": 0}


class Solver:
    """One for many programmes. Nothing passes from one to the next."""

    def __init__(self) -> None:
        self._quick, self._careful = _highs(**_QUICK), _highs()

    def minimise(
        self, price: Floats, columns: Bounds, rows: Bounds, matrix: Floats | sparse.csc_array
    ) -> Floats:
        """The callers give every row a way out at a price, so there is always an optimum."""
        height, width = matrix.shape
        entries: tuple[Any, ...]
        if isinstance(matrix, np.ndarray):
            column, row = matrix.T.nonzero()
            entries = np.searchsorted(column, np.arange(width + 1)), row, matrix[row, column]
        else:
            entries = matrix.indptr, matrix.indices, matrix.data
        continuous = np.zeros(width, dtype=np.int32)
        shape: tuple[Any, ...] = (
            width,
            height,
            len(entries[2]),
            int(highspy.MatrixFormat.kColwise),
            1,
            0.0,
        )
        for highs in (self._quick, self._careful):
            highs.passModel(*shape, price, *columns, *rows, *entries, continuous)  # type: ignore[call-overload]
            highs.run()
            if (status := highs.getModelStatus()) == highspy.HighsModelStatus.kOptimal:
                return np.array(highs.getSolution().col_value)
        raise RuntimeError(f"The dispatch always has an optimum, but HiGHS reports {status}.")


class Programme:
    """Built from tables of columns and rows, whose positions keep the tables' shapes."""

    def __init__(self) -> None:
        self._columns, self._rows, self._entries = (list[Floats]() for _ in range(3))

    def columns(self, price: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> Integers:
        return _append(self._columns, price, lower, upper)

    def rows(self, lower: ArrayLike, upper: ArrayLike) -> Integers:
        return _append(self._rows, lower, upper)

    def add(self, rows: Integers, columns: Integers, factor: ArrayLike = 1.0) -> None:
        _append(self._entries, rows, columns, factor)

    def soften(self, rows: Integers, price: float, sign: float) -> Integers:
        """Let these rows be missed in one direction. Returns the columns that say by how much."""
        missed = self.columns(price, np.zeros(rows.shape), np.inf)
        self.add(rows, missed, sign)
        return missed

    def solve(self, solver: Solver) -> Floats:
        (price, *columns), rows = np.hstack(self._columns), np.hstack(self._rows)
        row, column, factor = np.hstack(self._entries)
        at = row.astype(np.int32), column.astype(np.int32)
        matrix = sparse.csc_array((factor, at), shape=(rows.shape[1], len(price)))
        return solver.minimise(price, (columns[0], columns[1]), (rows[0], rows[1]), matrix)


def _highs(**options: Any) -> highspy.Highs:
    highs = highspy.Highs()
    for option, value in {"output_flag": False, **options}.items():
        highs.setOptionValue(option, value)
    return highs


def _append(parts: list[Floats], *fields: ArrayLike) -> Integers:
    tables, first = np.broadcast_arrays(*fields), sum(part.shape[1] for part in parts)
    parts.append(np.array([table.ravel() for table in tables], dtype=float))
    return first + np.arange(tables[0].size).reshape(tables[0].shape)
