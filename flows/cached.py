"""Run a workflow whose stages are all in the store, with no server and no cluster.

Starting those takes longer than the rest of such a run. Its record waits in the store, and the
store's server adds it to the history: at once if one is running, or else at its next start.
"""

import inspect
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from gridlab.errors import InputError, RunError
from gridlab.flows.runtime import prefect_home, progress
from gridlab.flows.runtime.gpu import finds_gpu
from gridlab.flows.runtime.history import INCOMPLETE, RunRecord
from gridlab.pipeline.work import Found, Pending, Workers
from gridlab.report.dashboard import result_cards
from gridlab.store.entries import NotStoredError, without_computing
from gridlab.store.results import Results
from gridlab.tasks.titles import title_of

P = ParamSpec("P")
R = TypeVar("R")
Workflow = Callable[[Any, Workers], Results]


def run_if_cached(workflow: Workflow, plan: Any, store: Path, device: str) -> Results | None:
    """None if a stage is missing. The workflow must write its results last, as it may be rerun."""
    run = RunRecord(flow=workflow.__name__, name=f"{workflow.__name__} {plan.name}")
    try:
        with without_computing():
            results = workflow(plan, _Lookup(device, run))
    except (NotStoredError, InputError, RunError):  # the flow meets an error again, and records it
        return None
    for _, message in run.logs:
        progress.info(message)
    try:
        run.leave_in(prefect_home(store))
    except OSError:
        progress.warning(INCOMPLETE)
    return results


class _Lookup(Workers):
    """Notes what a flow would have sent to the server."""

    def __init__(self, device: str, run: RunRecord) -> None:
        super().__init__(device)
        self._run = run

    @property
    def device(self) -> str:
        """Found on first use, since the search for a GPU may load torch."""
        if self._device != "cpu":
            self._device = "cuda" if finds_gpu(required=self._device == "cuda") else "cpu"
        return self._device

    def submit(self, stage: Callable[P, Found], *args: P.args, **kwargs: P.kwargs) -> Pending:
        self._note("Cached", stage, inspect.signature(stage).bind(*args, **kwargs).arguments)
        return super().submit(stage, *args, **kwargs)

    def call(self, step: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        self._note("Completed", step, {})
        return step(*args, **kwargs)

    def say(self, message: str) -> None:
        self._run.logs.append((time.time(), message))

    def show_results(self, results: Results) -> None:
        study = results.summary["study"]
        self._run.cards += [(c.key(study), c.title, c.markdown) for c in result_cards(results)]

    def _note(self, state: str, stage: Callable[..., Any], arguments: dict[str, Any]) -> None:
        self._run.tasks.append((time.time(), title_of(stage, arguments), state))
