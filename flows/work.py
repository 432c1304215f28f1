"""A flow's hold on its cluster: where training goes, how far a step is, and what it cost."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any

import dask
from distributed.scheduler import KilledWorker, NoValidWorkerError, NoWorkerError
from prefect import get_run_logger
from prefect.context import FlowRunContext
from prefect.futures import PrefectFuture
from prefect_dask import DaskTaskRunner

from gridlab.errors import RunError
from gridlab.flows.artifacts import ProgressArtifact
from gridlab.flows.runtime.workers import has_gpu_worker, require_fit_workers, training_device
from gridlab.store.entries import Entry

progress = logging.getLogger("gridlab.progress")


class Work:
    """Made at the top of a flow that runs on a `DaskTaskRunner`."""

    def __init__(self, stored: Entry, device: str) -> None:
        context = FlowRunContext.get()
        assert context
        assert isinstance(context.task_runner, DaskTaskRunner)
        client = context.task_runner.client
        require_fit_workers(client, stored)
        self.threads: int = sum(client.nthreads().values())
        self.device = training_device(client, device)
        self._on_gpu_worker = device != "cpu" and has_gpu_worker(client)
        self.entries: list[Entry] = []  # every entry that a task returned
        if device == "auto" and self.device == "cpu":
            self.say("No worker has a GPU, so training runs on the CPU.")

    def training(self) -> AbstractContextManager[Any]:
        """Tasks submitted in this block go to a worker with the GPU resource, if there is one."""
        return dask.annotate(resources={"GPU": 1}) if self._on_gpu_worker else nullcontext()

    def gather(self, title: str, futures: Sequence[PrefectFuture[Any]]) -> list[Entry]:
        """The entries of one step's tasks, in order. A task returns one, or a list of them."""
        entries: list[Entry] = []
        for done, future in enumerate(futures):
            progress.debug(title, extra={"count": (done, len(futures))})
            self._progress.show(title, done, len(futures))
            try:
                result = future.result()
            except (KilledWorker, NoWorkerError, NoValidWorkerError):
                raise RunError(
                    f"{title}: the Dask workers died, perhaps for lack of memory. Finished stages "
                    "are in the store, and so is the log of a local cluster."
                ) from None
            entries += result if isinstance(result, list) else [result]
        self._progress.show(title, len(futures), len(futures))
        self.entries += entries
        cached = all(entry.seconds is None for entry in entries)
        self.say(f"{title}: {'cached' if cached else 'done'}.")
        return entries

    @cached_property
    def _progress(self) -> ProgressArtifact:
        return ProgressArtifact()

    def say(self, message: str) -> None:
        progress.info(message)
        get_run_logger().info(message)
