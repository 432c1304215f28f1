"""Submits a flow's stages to Dask as tasks, and shows their progress and results."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import lru_cache
from typing import ParamSpec, TypeVar, cast
from uuid import UUID

import dask
import httpx
from distributed.scheduler import KilledWorker, NoValidWorkerError, NoWorkerError
from prefect import get_client, get_run_logger
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.client.orchestration import SyncPrefectClient
from prefect.context import FlowRunContext
from prefect_dask import DaskTaskRunner

from gridlab.errors import RunError
from gridlab.flows.runtime import progress
from gridlab.flows.runtime.recording import optional
from gridlab.flows.runtime.workers import has_gpu_worker, require_fit_workers, training_device
from gridlab.pipeline.work import Found, Pending, Workers
from gridlab.report.cards import Card, paragraph
from gridlab.report.dashboard import report_address, result_cards
from gridlab.store.entries import Entry
from gridlab.store.results import Results
from gridlab.tasks.stage import task_of

P = ParamSpec("P")
R = TypeVar("R")

_PROGRESS_EVERY_S = 2


class DaskWorkers(Workers):
    """Made at the top of a flow that runs on a `DaskTaskRunner`."""

    def __init__(self, stored: Entry, device: str) -> None:
        context = FlowRunContext.get()
        assert context
        assert isinstance(context.task_runner, DaskTaskRunner)
        client = context.task_runner.client
        require_fit_workers(client, stored)
        super().__init__(training_device(client, device))
        self.threads = sum(client.nthreads().values())
        self._on_gpu_worker = device != "cpu" and has_gpu_worker(client)
        self._progress = _progress_of(context.flow_run and context.flow_run.id)

    def submit(self, stage: Callable[P, Found], *args: P.args, **kwargs: P.kwargs) -> Pending:
        return task_of(stage).submit(*args, **kwargs)

    def train(self, stage: Callable[P, Found], *args: P.args, **kwargs: P.kwargs) -> Pending:
        with dask.annotate(resources={"GPU": 1}) if self._on_gpu_worker else nullcontext():
            return self.submit(stage, *args, **kwargs)

    def gather(self, title: str, pending: Sequence[Pending]) -> list[Entry]:
        try:
            return super().gather(title, pending)
        except (KilledWorker, NoWorkerError, NoValidWorkerError):
            raise RunError(
                f"{title}: the Dask workers died, perhaps for lack of memory. Finished stages "
                "are in the store, and so is the log of a local cluster."
            ) from None

    def call(self, step: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        return task_of(step)(*args, **kwargs)

    def say(self, message: str) -> None:
        progress.info(message)
        get_run_logger().info(message)

    def show_progress(self, title: str, done: int, total: int) -> None:
        progress.debug(title, extra={"count": (done, total)})
        self._progress.show(title, done, total)

    def show_results(self, results: Results) -> None:
        with optional(), get_client(sync_client=True) as client:
            for card in result_cards(results, linked=shows_report(client, results)):
                publish_card(card, results.summary["study"])


def shows_report(client: SyncPrefectClient, results: Results) -> bool:
    """A plain Prefect server does not, and nor does gridlab's if it cannot see the folder."""
    try:
        client.request("POST", report_address(results))  # type: ignore[arg-type]
    except httpx.HTTPStatusError:
        return False
    return True


def publish_card(card: Card, study: str) -> None:
    """As an artifact of the running flow, if there is one."""
    if FlowRunContext.get():
        with optional():
            create_markdown_artifact(card.markdown, key=card.key(study), description=card.title)


@lru_cache(maxsize=2)  # a flow and its subflow
def _progress_of(run: UUID | None) -> "ProgressArtifact":
    """A run has one, however many workflows it goes through."""
    return ProgressArtifact()


class ProgressArtifact:
    """The dashboard's progress bar for the current step."""

    def __init__(self) -> None:
        self._id: UUID | None = None
        self._due = 0.0 if FlowRunContext.get() else math.inf

    def show(self, step: str, done: int, total: int) -> None:
        if time.monotonic() + _PROGRESS_EVERY_S * (done == total) < self._due:
            return
        percent = round(100 * done / total) if total else 100
        description = paragraph(f"{done} of {total} done: {step}")
        self._due = math.inf  # if the server does not answer, it is not asked again
        with optional():
            if self._id:
                update_progress_artifact(self._id, percent, description)
            else:
                self._id = cast(UUID, create_progress_artifact(percent, description=description))
            self._due = time.monotonic() + _PROGRESS_EVERY_S * (done < total)
