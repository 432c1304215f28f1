"""Cached stages. Prefect's own cache is not used: it cannot see what is in a file."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed

from gridlab.store.entries import Entry, key_of
from gridlab.store.files import Tables

P = ParamSpec("P")
R = TypeVar("R")


def plain_task(function: Callable[P, R]) -> Task[P, R]:
    """A task whose result Prefect neither caches nor writes down."""
    title = function.__name__.replace("_", " ").capitalize()

    def run_name(parameters: dict[str, Any]) -> str:
        """As in "Label hours: load_margin"."""
        target = parameters.get("target")
        name = getattr(target, "name", target)
        return f"{title}: {name}" if isinstance(name, str) else title

    return task(cache_policy=NO_CACHE, persist_result=False, task_run_name=run_name)(function)


def stage(version: int) -> Callable[[Callable[P, Tables]], Task[P, Entry]]:
    """Turn a function that returns tables into a task that returns their entry in the store.

    The key is made from `version` and every argument, so the function must read nothing else.
    Raise `version` whenever the same arguments would give other tables. The first argument is an
    entry, or several, and names the store.
    """

    def decorate(compute: Callable[P, Tables]) -> Task[P, Entry]:
        @wraps(compute)
        def fetch(*args: P.args, **kwargs: P.kwargs) -> Entry:
            first: Any = args[0]
            store = (first if isinstance(first, Entry) else first[0]).store
            key = key_of(version, args, kwargs)
            entry = store.fetch(compute.__name__, key, lambda: compute(*args, **kwargs))
            return shown_as_cached(entry, [entry])

        return plain_task(fetch)

    return decorate


def shown_as_cached(result: R, entries: Sequence[Entry]) -> R:
    """A task's result, in the state Cached if none of these entries had to be computed."""
    if all(entry.seconds is None for entry in entries):
        return cast(R, Completed(name="Cached", data=result))  # Prefect unwraps it
    return result
