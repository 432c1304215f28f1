"""Stages that are computed only if the store lacks them."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from gridlab.store.entries import Entry, key_of
from gridlab.store.files import Tables

P = ParamSpec("P")


def cached(version: int) -> Callable[[Callable[P, Tables]], Callable[P, Entry]]:
    """Turn a function that returns tables into one that returns their entry in the store.

    The key is made from `version` and every argument, so the function must read nothing else.
    Raise `version` whenever the same arguments would give other tables. The first argument is an
    entry, or several, and names the store.
    """

    def decorate(compute: Callable[P, Tables]) -> Callable[P, Entry]:
        @wraps(compute)
        def fetch(*args: P.args, **kwargs: P.kwargs) -> Entry:
            first: Any = args[0]
            store = (first if isinstance(first, Entry) else first[0]).store
            key = key_of(version, args, kwargs)
            return store.fetch(compute.__name__, key, lambda: compute(*args, **kwargs))

        return fetch

    return decorate
