"""The connection to a Dask cluster: submitting tasks, and checking its workers and their GPUs."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import httpx
from distributed import Client, Worker
from distributed.client import ClosedClientError, FutureCancelledError
from distributed.comm import CommClosedError
from distributed.utils import silence_logging_cmgr
from prefect import Flow, get_client
from prefect.context import FlowRunContext, TagsContext
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect_dask import DaskTaskRunner
from prefect_dask.task_runners import PrefectDaskFuture

from gridlab.errors import InputError, RunError
from gridlab.flows.runtime.gpu import finds_gpu
from gridlab.flows.runtime.recording import server_answers
from gridlab.source import source_digest
from gridlab.store.entries import Entry

_CONNECT_TIMEOUT_S = 10
_FIRST_WORKER_TIMEOUT_S = 120
_FLUSH_TIMEOUT_S = 5
_CUT_OFF = "cannot reach the Prefect server; set PREFECT_API_URL to one that it can"
_ADVICE = "Finished stages are in the store, so the same command will go on from there."


class TaskRunner(DaskTaskRunner):
    """Sends each task with as little as it needs.

    Prefect would send the flow's code and parameters too, which a worker would have to import, and
    the flow's tags, with which a task waits for the server's permission to start.
    """

    def submit(self, task: Any, parameters: dict[str, Any], *_: Any, **__: Any) -> Any:
        """Tasks take entries and never futures, so none has another to wait for."""
        context = FlowRunContext.get()
        assert context
        assert context.flow
        bare = {"flow": _empty_flow(context.flow.name), "parameters": {}}
        with context.model_copy(update=bare), TagsContext(current_tags=set()):
            # If it were pure, Dask would pickle it several times more, to make its key.
            future = self.client.submit(
                task, parameters=parameters, return_type="state", pure=False
            )
        return PrefectDaskFuture(wrapped_future=future, task_run_id=future.task_run_id)


@cache
def _empty_flow(name: str) -> Flow[[], None]:
    return Flow(lambda: None, name=name, validate_parameters=False)


@contextmanager
def losses_explained() -> Iterator[None]:
    """End with one message if the server or the scheduler goes away."""
    try:
        with silence_logging_cmgr(logging.CRITICAL):  # Dask logs a traceback as it reconnects
            yield
    except httpx.TransportError:
        raise RunError(f"The Prefect server stopped answering. {_ADVICE}") from None
    except httpx.HTTPStatusError as error:
        raise RunError(
            f"The Prefect server could not record the run (HTTP {error.response.status_code}). "
            f"Its log says why: its disk may be full, or its database down. {_ADVICE}"
        ) from None
    except (FutureCancelledError, ClosedClientError, CommClosedError):
        raise RunError(f"The connection to the Dask scheduler was lost. {_ADVICE}") from None


@contextmanager
def connect(address: str, *, patient: bool = False) -> Iterator[Client]:
    """A client of a scheduler that has at least one worker."""
    timeout_s = _FIRST_WORKER_TIMEOUT_S if patient else _CONNECT_TIMEOUT_S
    try:
        client = Client(address, timeout=timeout_s, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}. Check --scheduler.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_TIMEOUT_S)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {address} has no workers.") from None
        yield client


def claim_gpu(client: Client) -> None:
    """Give one of our own workers the resource GPU, if it finds one."""
    client.run(_claim_gpu, workers=[min(_workers(client))])


def has_gpu_worker(client: Client) -> bool:
    """Ask before submitting: Dask waits for ever for a resource that no worker has."""
    return bool(_gpu_workers(client))


def training_device(client: Client, wanted: str) -> str:
    """CUDA if that is allowed and PyTorch finds a GPU on every GPU worker, else the CPU."""
    if wanted == "cpu":
        return "cpu"
    candidates = _gpu_workers(client)
    if candidates and all(client.run(finds_gpu, workers=candidates).values()):
        return "cuda"
    if wanted == "cuda":
        raise InputError(
            "--device cuda needs a Dask worker that has a GPU and was started with "
            "--resources GPU=1, and there is none. Start one, or use --device cpu."
        )
    return "cpu"


def require_server() -> None:
    if not server_answers():
        raise InputError(
            "No Prefect server answers at PREFECT_API_URL. Start it, or unset the variable to "
            "have gridlab start its own."
        )
    with get_client(sync_client=True) as client:
        try:
            client.hello()  # unlike the health check, this needs the password
        except httpx.HTTPStatusError as error:
            raise InputError(
                f"The Prefect server refuses this run (HTTP {error.response.status_code}). Set "
                "PREFECT_API_AUTH_STRING to its user:password."
            ) from None
        client.raise_for_api_version_mismatch()


def require_fit_workers(client: Client, stored: Entry) -> None:
    """Refuse a cluster in which a worker would compute something else, or lose what it computes."""
    asked = source_digest(), stored, PREFECT_API_URL.value()
    for address, objection in client.run(_objection, *asked, on_error="return").items():
        if isinstance(objection, Exception):
            objection = f"cannot run this gridlab ({objection})"
        if objection and (objection != _CUT_OFF or server_answers()):  # unless it is down
            raise InputError(f"The Dask worker at {address} {objection}.")


def flush_run_history() -> None:
    """Send a worker's last events and logs, before the server that takes them stops."""

    def drain() -> None:
        EventsWorker.drain_all(timeout=_FLUSH_TIMEOUT_S)
        APILogWorker.drain_all(timeout=_FLUSH_TIMEOUT_S)

    with ThreadPoolExecutor() as thread:  # inside an event loop they do not wait
        thread.submit(drain).result()


def _workers(client: Client) -> dict[str, Any]:
    return client.scheduler_info(n_workers=-1)["workers"]


def _gpu_workers(client: Client) -> list[str]:
    return [at for at, about in _workers(client).items() if about["resources"].get("GPU", 0) >= 1]


async def _claim_gpu(dask_worker: Worker) -> None:
    if finds_gpu():
        await dask_worker.set_resources(GPU=1)


def _objection(source: str, stored: Entry, api_url: str) -> str | None:
    if source_digest() != source:
        return "has another version of gridlab; install this one, and restart the worker"
    if not (stored.store.claim and stored.store.claim.is_writable()):
        return f"cannot write to the store at {stored.store.root}; give --store a shared folder"
    with temporary_settings({PREFECT_API_URL: api_url}):
        return None if server_answers() else _CUT_OFF
