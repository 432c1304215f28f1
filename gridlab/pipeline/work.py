"""Stages, whose results are cached in the store, and the workers that run them."""

import platform
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import wraps
from importlib.metadata import version
from typing import Any, ParamSpec, Protocol, TypeVar

from gridlab import __version__
from gridlab.source import source_digest
from gridlab.store.entries import Entry, key_of
from gridlab.store.files import Tables
from gridlab.store.results import Results

P = ParamSpec("P")
R = TypeVar("R")
Found = Entry | list[Entry]

_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "pyarrow", "highspy", "torch", "prefect", "dask")


def stage(compute: Callable[P, Tables]) -> Callable[P, Entry]:
    """Turn a function that returns tables into one that returns their entry in the store.

    The key is made from every argument, and from the source of the function's module and its
    imports, so the function must read nothing else. The first argument is an entry, or several,
    and names the store.
    """

    @wraps(compute)
    def fetch(*args: P.args, **kwargs: P.kwargs) -> Entry:
        first: Any = args[0]
        store = (first if isinstance(first, Entry) else first[0]).store
        key = key_of(source_digest(compute.__module__), args, kwargs)
        return store.fetch(compute.__name__, key, lambda: compute(*args, **kwargs))

    return fetch


class Pending(Protocol):
    """A stage that has been submitted."""

    def result(self) -> Found: ...


class Workers:
    """Runs a workflow's stages in this process, one after another. `DaskWorkers` use a cluster."""

    threads = 1

    def __init__(self, device: str = "cpu") -> None:
        self._device = device
        self.entries: list[Entry] = []  # all that were gathered

    @property
    def device(self) -> str:
        """Where to train."""
        return self._device

    def submit(self, stage: Callable[P, Found], *args: P.args, **kwargs: P.kwargs) -> Pending:
        finished: Future[Found] = Future()
        finished.set_result(stage(*args, **kwargs))
        return finished

    def train(self, stage: Callable[P, Found], *args: P.args, **kwargs: P.kwargs) -> Pending:
        """Submit a stage that gains from a GPU."""
        return self.submit(stage, *args, **kwargs)

    def gather(self, title: str, pending: Sequence[Pending]) -> list[Entry]:
        """The entries of one step's stages, in order. A stage returns one, or a list of them."""
        entries: list[Entry] = []
        for done, one in enumerate(pending):
            self.show_progress(title, done, len(pending))
            entries += found if isinstance(found := one.result(), list) else [found]
        self.show_progress(title, len(pending), len(pending))
        self.entries += entries
        self.say(f"{title}: {'cached' if all(e.seconds is None for e in entries) else 'done'}.")
        return entries

    def call(self, step: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Run a step in this process, as a remote worker need not see the results folder."""
        return step(*args, **kwargs)

    def say(self, message: str) -> None:
        """Report a step. This and the next two do nothing in a call from Python."""

    def show_progress(self, title: str, done: int, total: int) -> None:
        """Report how many of a step's stages have finished."""

    def show_results(self, results: Results) -> None:
        """Put the results on the dashboard."""

    def record(self, first: int = 0) -> dict[str, Any]:
        """For a summary: when and with what the run was made, and what each stage cost.

        It leaves out the entries before the `first`.
        """
        entries = self.entries[first:]
        stages = dict.fromkeys(entry.stage for entry in entries)
        libraries = {name: version(name) for name in _LIBRARIES}
        return {
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "device": self.device,
            "versions": {"gridlab": __version__, "python": platform.python_version(), **libraries},
            "stages": {name: _cost(name, entries) for name in stages},
        }


def _cost(stage: str, entries: Sequence[Entry]) -> dict[str, float]:
    seconds = [entry.seconds for entry in entries if entry.stage == stage]
    spent = [s for s in seconds if s is not None]
    return {
        "computed": len(spent),
        "cached": len(seconds) - len(spent),
        "seconds": round(sum(spent), 3),
    }
