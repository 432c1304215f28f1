"""A workflow's stages as Prefect tasks. Prefect's own cache is off: it cannot see into files."""

import ctypes
import logging
import platform
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, cast

from prefect import Task, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.context import TaskRunContext
from prefect.states import Completed

from gridlab.errors import InputError, RunError
from gridlab.store.entries import Entry
from gridlab.tasks.titles import title_of


@cache
def task_of(stage: Callable[..., Any]) -> Task[..., Any]:
    """It ends in the state Cached if the store had all of its entries."""

    def run_name(parameters: dict[str, Any]) -> str:
        return title_of(stage, parameters)

    @wraps(stage)
    def run(*args: Any, **kwargs: Any) -> Any:
        found = stage(*args, **kwargs)
        _give_back_memory()
        return _marked_if_cached(found)

    named = cast(Any, run_name)  # Prefect's type for it asks for more than a function
    return task(cache_policy=NO_CACHE, persist_result=False, task_run_name=named)(run)


def _give_back_memory() -> None:
    """glibc keeps what a stage has freed, so that each worker would stay at its peak."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _marked_if_cached(found: Any) -> Any:
    entries = found if isinstance(found, list) else [found]
    if all(isinstance(entry, Entry) and entry.seconds is None for entry in entries):
        return Completed(name="Cached", data=found)  # Prefect unwraps it
    return found


class _ToTheDashboard(logging.Handler):
    """What a stage logs, such as its epochs, goes to its task's page."""

    def emit(self, record: logging.LogRecord) -> None:
        if TaskRunContext.get():
            get_run_logger().log(record.levelno, record.getMessage())


def _without_traceback(record: logging.LogRecord) -> bool:
    """gridlab's own errors say all that a user needs."""
    if record.exc_info and isinstance(record.exc_info[1], InputError | RunError):
        record.exc_info = None
    return True


logging.getLogger("prefect.task_runs").addFilter(_without_traceback)

_stages = logging.getLogger("gridlab.stage")
_stages.addHandler(_ToTheDashboard())
_stages.setLevel(logging.INFO)
_stages.propagate = False
