"""Numbers written with a decimal point or a decimal comma. One file uses one of the two."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gridlab.errors import InputError, listing
from gridlab.grid.model import Flags, Floats
from gridlab.year.read.cells import Cells, SeriesError

_SPACERS = " '’\u00a0\u202f\u2009"  # group thousands in either convention  # noqa: RUF001


def read_numbers(cells: Cells, stamps: Sequence[str], decimal: str | None) -> Floats:
    """Rows x columns, all finite. `decimal` settles a file that can be read both ways."""
    if cells.point_is_decimal and decimal != ",":
        with suppress(pa.ArrowInvalid):  # plain numbers need nothing more
            if np.isfinite(plain := _as_floats(cells.columns)).all():
                return plain
    point, comma = (_as_floats(_plain(c, mark) for c in cells.columns) for mark in ".,")
    unread = {".": ~np.isfinite(point), ",": ~np.isfinite(comma)}
    wrong = min(unread.values(), key=np.count_nonzero)
    if wrong.any():
        whole_column = bool(wrong[:, wrong[0].argmax()].all())
        problem = (
            f"{_describe(cells, stamps, wrong)}, where a number is needed"
            f"{_others(cells, stamps, wrong)}. "
            "Fill in a plain number, with the same decimal mark as the rest of the file."
        )
        advice = " If that column is no series, list it in year.ignore_columns." * whole_column
        raise SeriesError(problem + advice, problem)
    if unread["."].any() or unread[","].any():
        return comma if unread["."].any() else point
    if decimal is None and (point != comma).any():
        raise InputError(
            f"{_describe(cells, stamps, point != comma)}, and nothing in the file tells whether "
            'that mark is for decimals or thousands. Set year.decimal to "." or ",".'
        )
    return comma if decimal == "," else point


def read_sparse_numbers(cells: Cells) -> tuple[Floats, Flags, Flags]:
    """Rows x columns: the numbers, the cells that hold something else, and those that hold two.

    Such cells are NaN, as are empty ones. The decimal mark is the one that reads the most cells.
    """
    empty = np.array([c.is_null(nan_is_null=True).to_numpy() for c in cells.columns], bool).T
    point, comma = (_as_floats(_plain(c, mark) for c in cells.columns) for mark in ".,")
    lead = int(np.isfinite(point).sum() - np.isfinite(comma).sum())
    numbers = comma if lead < 0 else point
    unread = ~empty & ~np.isfinite(numbers)
    in_doubt = np.isfinite(point) & np.isfinite(comma) & (point != comma) & (lead == 0)
    if cells.point_is_decimal:  # then 1.234 is plain, but "1,234" is not
        in_doubt &= np.abs(point) > np.abs(comma)
    return np.where(unread | in_doubt, np.nan, numbers), unread, in_doubt


def _plain(column: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """With a point and no grouping; null where a cell is not a number with this decimal mark."""
    if not pa.types.is_string(column.type):
        return column
    groupers = _SPACERS + ("," if decimal == "." else ".")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{groupers}]\d{{3}})+)"
    number = rf"^[-+−]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$"
    column = pc.if_else(pc.match_substring_regex(column, number), column, None)
    column = pc.replace_substring_regex(column, f"[{groupers}]", "")
    return pc.replace_substring(pc.replace_substring(column, decimal, "."), "−", "-")


def _as_floats(columns: Iterable[pa.ChunkedArray]) -> Floats:
    return np.array([column.cast(pa.float64()).to_numpy() for column in columns]).T


def _describe(cells: Cells, stamps: Sequence[str], marked: np.ndarray) -> str:
    row, column = divmod(int(marked.argmax()), marked.shape[1])
    value = cells.columns[column][row].as_py()
    content = "is empty" if value is None else f"has {str(value)[:40]!r}"
    return f"column {cells.names[column]!r} {content} at {stamps[row]}"


def _others(cells: Cells, stamps: Sequence[str], marked: np.ndarray) -> str:
    """How many there are, and the first in each further column."""
    if marked.sum() == 1:
        return ""
    first_column = marked.argmax() % marked.shape[1]
    further = [
        f"{cells.names[column]!r} at {stamps[int(marked[:, column].argmax())]}"
        for column in np.flatnonzero(marked.any(axis=0))
        if column != first_column
    ]
    also = f"; also {listing(further)}" if further else ""
    return f" ({marked.sum():,} such cells in all{also})"
