"""A results folder: replaced as a whole, and only ever in the files that gridlab wrote.

`summary.json` lists every other file with its checksum. New results are written in a hidden
folder, and one rename commits them. They are then moved into place, the summary last; if a kill
cuts that short, whoever opens the folder next finishes it.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock

from gridlab.errors import InputError
from gridlab.store.files import (
    FORMAT,
    Parts,
    Table,
    checksum,
    is_whole,
    read_table,
    write_table,
    writing_in,
)

SUMMARY = "summary.json"
TEMPORARY_PREFIX = "gridlab-"  # of a folder that the user has not named
_DRAFT, _COMMITTED, LOCK = ".gridlab-draft", ".gridlab-committed", ".gridlab-lock"

# A table, a text, a file to copy, or what makes a text from the files that came before it.
ResultFiles = Iterable[tuple[str, Table | Parts | str | Path | Callable[["Results"], str]]]


@dataclass(frozen=True)
class Results:
    """The results of one run."""

    folder: Path
    summary: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> "Results":
        if (folder / _COMMITTED).exists():
            with _locked(folder):
                pass
        summary = _read_summary(folder)
        if summary is None:
            raise InputError(f"{folder} holds no results: it has no {SUMMARY} written by gridlab.")
        return cls(folder, summary)

    def table(self, name: str) -> pa.Table:
        return read_table(self.file(name))

    def file(self, name: str) -> Path:
        """One of the files, once it is known to be as it was written."""
        path = self.folder / name
        if name not in self.summary["files"]:
            raise InputError(f"{self.folder} holds results of another kind, with no {name}.")
        if not is_whole(path, self.summary["files"][name]):
            raise InputError(f"{path} is missing or has changed since the scan. Scan again.")
        return path


def check_destination(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder that cannot take these files without harm to what is in it."""
    nearest = _nearest_existing(folder)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write results to {folder}: {nearest} is not a writable folder.")
    if folder.exists():
        with _locked(folder):
            _refuse_foreign_files(folder, names)


def replace_results(folder: Path, tables: ResultFiles, summary: dict[str, Any]) -> Results:
    """Make these tables or texts, taken one at a time, and this summary the folder's results."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / _DRAFT
    with writing_in(folder), _locked(folder):
        try:
            files: dict[str, str] = {}
            summary = {"gridlab_format": FORMAT, **summary, "files": files}
            for name, table in tables:
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                if isinstance(table, str) or callable(table):
                    text = table(Results(draft, summary)) if callable(table) else table
                    (draft / name).write_text(text, encoding="utf-8")
                elif isinstance(table, Path):
                    shutil.copyfile(table, draft / name)
                else:
                    write_table(draft / name, table)
                files[name] = checksum(draft / name)
            text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False)
            (draft / SUMMARY).write_text(text + "\n", encoding="utf-8")
            _refuse_foreign_files(folder, files)
            draft.rename(folder / _COMMITTED)
        finally:
            _settle(folder)
    return Results(folder, summary)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with FileLock(folder / LOCK):
        _settle(folder)
        yield


def _settle(folder: Path) -> None:
    """Drop results that were never committed, and move in those that were."""
    committed = folder / _COMMITTED
    if summary := _read_summary(committed):
        for name in _own_files(folder) - {SUMMARY, *summary["files"]}:
            (folder / name).unlink(missing_ok=True)
        for name in [*summary["files"], SUMMARY]:
            if (committed / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (committed / name).replace(folder / name)
    for leftover in (committed, folder / _DRAFT):
        if leftover.exists():
            shutil.rmtree(leftover)


def _refuse_foreign_files(folder: Path, names: Iterable[str]) -> None:
    own = _own_files(folder)
    for name in [SUMMARY, *names]:
        path = folder / name
        nearest = _nearest_existing(path)
        free = (name in own and path.is_file()) if nearest == path else nearest.is_dir()
        if not free:
            raise InputError(
                f"{nearest} is in the way, and is not part of an earlier gridlab result. "
                "Move it, or choose another --out."
            )


def _nearest_existing(path: Path) -> Path:
    return next(found for found in (path, *path.absolute().parents) if found.exists())


def _own_files(folder: Path) -> set[str]:
    summary = _read_summary(folder)
    return {SUMMARY, *summary["files"]} if summary else set()


def _read_summary(folder: Path) -> dict[str, Any] | None:
    """The folder's summary, or None if it has none that gridlab wrote."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        written_in, names = int(summary["gridlab_format"]), list(summary["files"].keys())
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    if written_in > FORMAT:
        raise InputError(
            f"{folder} holds results in format {written_in}, and this gridlab reads up to "
            f"format {FORMAT}. Upgrade gridlab."
        )
    stays_inside = all(not Path(name).anchor and ".." not in Path(name).parts for name in names)
    return summary if stays_inside else None
