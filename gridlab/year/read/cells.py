"""A CSV, xlsx or Parquet file, or a DataFrame, as named columns with no meaning yet."""

import glob
import re
import shutil
import warnings
import zipfile
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gridlab.errors import InputError
from gridlab.year.read.settings import Written

MAX_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 300_000_000  # once unzipped
MAX_ROWS = 5_000_000
MAX_COLUMNS = 20_000
MAX_VALUES = 100_000_000

TIME_NAMES = ("time", "timestamp", "datetime", "date time", "date_time", "date")
_TITLE_ROWS = 100  # how far down the header may be
_SAMPLE_ROWS = 500

# DuckDB finds the delimiter. It is told to drop no row, convert no value and fetch nothing.
_PLAIN = """header=false, null_padding=true, comment='', quote='"', escape='"', parallel=false"""
_SNIFF = f"""SELECT Delimiter, len(Columns)
    FROM sniff_csv(?, all_varchar=true, sample_size={_SAMPLE_ROWS}, {_PLAIN}{{}})"""
_READ = f"FROM read_csv(?, delim=?, columns=?, auto_detect=false, {_PLAIN})"
_OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "threads": 1,
}


class SeriesError(InputError):
    """Its advice is for a year's series. `in_general` is the message for any other table."""

    def __init__(self, message: str, in_general: str = "") -> None:
        super().__init__(message)
        self.in_general = in_general


@dataclass(frozen=True, kw_only=True)
class Cells:
    """Columns of trimmed text, null where empty, or of numbers where the file stores numbers."""

    names: list[str]
    columns: list[pa.ChunkedArray]
    point_is_decimal: bool = False  # false where 1.234 could be a thousand and more
    lines: np.ndarray | None = None  # of the rows as read from a text file or a sheet, from 1

    def select(self, positions: list[int]) -> Self:
        """Only these columns."""
        names, columns = ([part[i] for i in positions] for part in (self.names, self.columns))
        return replace(self, names=names, columns=columns)

    def rows(self, rows: slice | np.ndarray) -> Self:
        """Only these rows."""
        columns = [c[rows] if isinstance(rows, slice) else c.take(rows) for c in self.columns]
        return replace(self, columns=columns, lines=None)


def read_cells(path: Path, settings: Written, key_names: tuple[str, ...] = TIME_NAMES) -> Cells:
    """The table in a file, without title rows, empty rows and empty columns.

    `key_names` are what the header may call the column that tells the rows apart.
    """
    if not path.is_file():
        raise InputError(f"there is no such file in {path.parent}.")
    _check_limit(path.stat().st_size, MAX_BYTES, "bytes")
    try:
        match path.suffix.casefold():
            case ".csv" | ".tsv" | ".txt":
                return _under_header(_read_csv(path, settings.encoding or "utf-8"), key_names)
            case ".xlsx" | ".xlsm":
                return _under_header(_read_workbook(path, settings.sheet), key_names)
            case ".parquet" | ".pq":
                return _read_parquet(path)
    except OSError as error:
        raise InputError(f"it cannot be read. {error.strerror or error}.") from None
    kinds = "must be saved as .csv, .xlsx or .parquet."
    raise SeriesError(f"a series {kinds}", f"it {kinds}")


def cells_of(frame: pd.DataFrame) -> Cells:
    """A DataFrame's columns, after its index unless that only counts the rows."""
    _check_size(*frame.shape)
    if not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [
        pa.chunked_array([pa.array(column, from_pandas=True)])
        if pd.api.types.is_float_dtype(column)
        else _trim(pa.chunked_array([pa.array(column.astype("string"), pa.string())]))
        for _, column in frame.items()
    ]
    return Cells(names=[str(name).strip() for name in frame.columns], columns=columns)


def _read_csv(path: Path, encoding: str) -> Cells:
    import duckdb  # each format's library is slow to import

    # DuckDB gets a copy under a plain name, as it would take the user's for a pattern or a URL.
    with TemporaryDirectory() as folder, duckdb.connect(config=_OFFLINE) as database:
        copy = Path(folder, "series.csv")
        try:
            with path.open(encoding=encoding) as text, copy.open("w", encoding="utf-8") as out:
                shutil.copyfileobj(text, out)
        except UnicodeError:
            problem = f'it is not {encoding} text. Save it as "CSV UTF-8"'
            raise SeriesError(
                f'{problem}, or give its encoding, as in {{ file = "...", encoding = "utf-16" }} '
                'for "Unicode text", or "cp1252" for a western Windows file.',
                f"{problem}.",
            ) from None
        with copy.open("rb") as lines:
            top = list(islice(lines, _SAMPLE_ROWS))
            # DuckDB passes over empty lines.
            is_row = np.fromiter((bool(line.strip(b"\r\n")) for line in chain(top, lines)), bool)
        delimiter = _not_a_comma(top)
        name = glob.escape(str(copy))
        try:
            given = [name, delimiter] if delimiter else [name]
            sniff = _SNIFF.format(", delim=?" * bool(delimiter))
            [(delimiter, width)] = database.execute(sniff, given).fetchall()
            _check_size(len(is_row), width)
            columns = {f"column{i}": "VARCHAR" for i in range(width)}
            rows = database.sql(_READ, params=[name, delimiter, columns]).to_arrow_table()
        except duckdb.Error as error:
            cause = " ".join(str(error).replace(str(copy), path.name).splitlines()[:3])
            raise InputError(f"it cannot be read as a table. {cause[:300]}") from None
    numbers = np.flatnonzero(is_row) + 1
    return Cells(names=[], columns=rows.columns, point_is_decimal=delimiter == ",", lines=numbers)


def _not_a_comma(lines: list[bytes]) -> str | None:
    """The delimiter, where commas in numbers outnumber it. DuckDB takes the widest reading.

    Commas are not the delimiter if their count varies between lines that share another one.
    """
    unquoted = [re.sub(rb'"[^"]*"', b"", line) for line in lines if line.strip()]
    for delimiter in ";\t|":
        commas = [line.count(b",") for line in unquoted if delimiter.encode() in line]
        if len(commas) > len(unquoted) / 2 and len(set(commas)) > 1:
            return delimiter
    return None


def _read_workbook(path: Path, sheet: str | None) -> Cells:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            unzipped = sum(part.file_size for part in archive.infolist())
        _check_limit(unzipped, MAX_WORKBOOK_BYTES, "bytes unzipped")
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and the like
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            columns, lines = _filled_columns(_choose_sheet(book, sheet))
    except (zipfile.BadZipFile, KeyError, SyntaxError):
        raise InputError("it is not an xlsx workbook, or is damaged or locked.") from None
    text = [pa.chunked_array([column], pa.string()) for column in columns]
    return Cells(names=[], columns=text, lines=np.array(lines))


def _filled_columns(page: Any) -> tuple[list[list[str]], list[int]]:
    """The rows and columns that hold a value, and those rows' numbers. A colour is no value."""
    columns: dict[int, list[str]] = defaultdict(list)
    lines: list[int] = []
    for line, row in enumerate(page.values, start=1):
        if count := len(row) - row.count(None):
            filled = ((i, cell) for i, cell in enumerate(row) if cell is not None)
            for i, cell in islice(filled, count):
                columns[i] += [""] * (len(lines) - len(columns[i])) + [_cell_text(cell)]
            lines.append(line)
            _check_size(len(lines), len(columns))
    return [columns[i] + [""] * (len(lines) - len(columns[i])) for i in sorted(columns)], lines


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and "e" not in str(cell):
        return f"{cell}0"  # so that a true number such as 1.234 is never in doubt
    return str(cell)


def _choose_sheet(book: Any, name: str | None) -> Any:
    """The sheet that the study names, or the only one with a table rather than a few notes."""
    named = [page for page in book.worksheets if name and page.title.casefold() == name.casefold()]
    tables = [page for page in book.worksheets if _holds_table(page)]
    titles = ", ".join(repr(page.title) for page in book.worksheets)
    if not named and len(book.worksheets) > 1 and (name or len(tables) != 1):
        raise SeriesError(
            f"it has several sheets. Set year.sheet to one of {titles}.",
            f"it has several sheets: {titles}. Save the one that is meant by itself.",
        )
    return (named or tables or book.worksheets)[0]


def _holds_table(page: Any) -> bool:
    page.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    rows = islice(page.values, _TITLE_ROWS)
    return sum(len(row) - row.count(None) > 1 for row in rows) > 1


def _read_parquet(path: Path) -> Cells:
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as file:
            stored = pq.ParquetFile(file)
            _check_size(stored.metadata.num_rows, stored.metadata.num_columns)
            table = stored.read()
        # pandas stores a table's index last, and names one that had no name.
        names = [
            "time" if name == "__index_level_0__" and pa.types.is_timestamp(kind) else name.strip()
            for name, kind in zip(table.column_names, table.schema.types, strict=True)
        ]
        columns = [
            column if _is_fraction(column.type) else _trim(column.cast(pa.string()))
            for column in table.columns
        ]
    except pa.ArrowException as error:
        raise InputError(f"it cannot be read as Parquet. {error}") from None
    kept = [i for i, name in enumerate(names) if name != "__index_level_0__"]
    return Cells(names=names, columns=columns).select(kept)


def _is_fraction(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _under_header(sheet: Cells, key_names: tuple[str, ...]) -> Cells:
    """The table under its header. Rows that are shorter than the data's come before that."""
    columns = [_trim(column) for column in sheet.columns]
    filled = np.array([column.is_valid().to_numpy() for column in columns], dtype=bool, ndmin=2)
    width = filled.sum(axis=0)
    rows = np.flatnonzero(width)
    if len(rows) < 2 or width.max() < 2:
        raise InputError(
            f"it needs a header, then rows that each have a {key_names[0]} and values."
        )

    top = rows[:_TITLE_ROWS]
    cells = [column.take(top).fill_null("").to_pylist() for column in columns]
    texts = dict(zip(top, zip(*cells, strict=True), strict=True))
    keyed = [
        row for row in top if width[row] > 1 and set(map(str.lower, texts[row])) & {*key_names}
    ]
    usual = np.median(width[width > 1])
    # The first cell does not count, since a header may leave the time column unnamed.
    full = [row for row in top if 1 + filled[1:, row].sum() >= usual]
    header = [*(row for row in keyed if row in full), *keyed[-1:], *full, top[0]][0]

    below = rows[rows > header]
    used = [i for i, name in enumerate(texts[header]) if name or filled[i, below].any()]
    unbroken = len(below) == len(width) - header - 1  # then a slice spares a copy
    return Cells(
        names=[texts[header][i] for i in used],
        columns=[columns[i][header + 1 :] if unbroken else columns[i].take(below) for i in used],
        point_is_decimal=sheet.point_is_decimal,
        lines=None if sheet.lines is None else sheet.lines[below],
    )


def _trim(text: pa.ChunkedArray) -> pa.ChunkedArray:
    trimmed = pc.utf8_trim(text, " \t\n\u00a0\u202f\u200b\ufeff\0")
    trimmed = pc.if_else(pc.equal(trimmed, ""), None, trimmed)
    return text if trimmed.equals(text) else trimmed  # a clean table is not held twice


def _check_size(rows: int, columns: int) -> None:
    _check_limit(rows, MAX_ROWS, "rows")
    _check_limit(columns, MAX_COLUMNS, "columns")
    _check_limit(rows * columns, MAX_VALUES, "values")


def _check_limit(size: int, limit: int, what: str) -> None:
    if size > limit:
        problem = f"it has {size:,} {what}, and the limit is {limit:,}."
        raise SeriesError(
            f"{problem} Split the period between studies, or give load by area.", problem
        )
