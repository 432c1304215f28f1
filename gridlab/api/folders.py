"""Running a workflow from Python, in the user's folders or else in temporary ones."""

import shutil
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeVar

from gridlab.api.arguments import PathText
from gridlab.errors import InputError
from gridlab.store.results import TEMPORARY_PREFIX

Found = TypeVar("Found")


def in_folders(
    run: Callable[[Path, Path], Found], store: PathText | None, out: PathText | None
) -> Found:
    """A temporary store lasts for the run, and temporary results for as long as what it returns."""
    with ExitStack() as for_the_run, ExitStack() as for_the_results:
        found = run(_or_temporary(store, for_the_run), _or_temporary(out, for_the_results))
        weakref.finalize(found, for_the_results.pop_all().close)
    return found


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**31:
        raise InputError(f"seed must be from 0 to {2**31 - 1}; got {seed}.")


def _or_temporary(folder: PathText | None, keeper: ExitStack) -> Path:
    if folder is not None:
        return Path(folder).expanduser()
    temporary = Path(mkdtemp(prefix=TEMPORARY_PREFIX))
    keeper.callback(shutil.rmtree, temporary, ignore_errors=True)
    return temporary
