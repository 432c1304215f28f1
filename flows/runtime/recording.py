"""Record flows on the Prefect server. No result depends on it, so a run goes on without it.

Tasks report to the server in the background. Only the start and end of a flow and its artifacts
wait for an answer, so those are what this module lets fail.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast
from uuid import uuid4

import httpx
from prefect import Flow, get_client, get_run_logger, tags
from prefect.client.schemas import FlowRun
from prefect.context import FlowRunContext, SyncClientContext, TagsContext
from prefect.events.worker import EventsWorker
from prefect.exceptions import FailedRun, ObjectAlreadyExists, ObjectNotFound, TerminationSignal
from prefect.logging.handlers import APILogWorker
from prefect.results import ResultStore
from prefect.settings import temporary_settings
from prefect.states import Failed, State
from prefect.task_runners import TaskRunner

from gridlab.errors import InputError, RunError
from gridlab.flows.runtime import TAG, progress
from gridlab.flows.runtime.history import INCOMPLETE

P = ParamSpec("P")
R = TypeVar("R")

_ANSWER_TIMEOUT_S = 20
_ASK_AGAIN_AFTER_S = 20

incomplete = threading.Event()  # set once the history under way has a gap


def recorded(flow: Flow[P, R], runner: TaskRunner[Any]) -> Callable[P, R]:
    """The flow on this runner. Its function runs exactly once, even if the server is lost."""

    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        outcome: list[Any] = []

        @wraps(flow.fn)
        def noted(*args: P.args, **kwargs: P.kwargs) -> Any:
            try:
                with _untagged():
                    outcome.append(flow.fn(*args, **kwargs))
            except BaseException as error:
                outcome.append(error)
                if isinstance(error, InputError | RunError):
                    return failed(error)
                raise
            return outcome[0]

        copy = flow.with_options(task_runner=runner)
        copy.fn = noted
        copy.serialize_parameters = _without_plans  # type: ignore[method-assign]
        with _impatient_client() as context:
            with optional(), suppress(FailedRun), tags(TAG):
                return copy(*args, **kwargs)
            if not outcome:  # the server went before the flow began
                with (
                    runner.duplicate() as started,
                    FlowRunContext(
                        flow=copy,
                        flow_run=FlowRun(flow_id=uuid4()),
                        task_runner=started,
                        client=context.client,
                        result_store=cast(ResultStore, ResultStore().update_for_flow(copy)),
                    ),
                ):
                    noted(*args, **kwargs)
        if isinstance(outcome[0], TerminationSignal):  # as Prefect would have passed it on
            signal.raise_signal(outcome[0].signal)
        if isinstance(outcome[0], BaseException):
            raise outcome[0]
        return outcome[0]

    return run


@contextmanager
def tasks_on(runner: TaskRunner[Any]) -> Iterator[None]:
    """Give the running flow another runner. A subflow would hide the work from the run."""
    context = FlowRunContext.get()
    assert context
    with (
        runner.duplicate() as started,
        context.model_copy(update={"task_runner": started}),
        _impatient_client(),
        _untagged(),
    ):
        yield


def failed(error: InputError | RunError) -> State[Any]:
    """For a flow to return. If it raised the error, Prefect would log a traceback."""
    for line in str(error).splitlines():
        get_run_logger().error(line)
    return Failed(message=str(error))


def _untagged() -> TagsContext:
    """Tasks that have tags wait for the server."""
    return TagsContext(current_tags=set())


def _without_plans(parameters: dict[str, Any]) -> dict[str, str]:
    """What the server is told. A plan can hold a grid's names and its machines' data."""
    return {k: v if isinstance(v, str) else f"<{type(v).__name__}>" for k, v in parameters.items()}


@contextmanager
def optional() -> Iterator[None]:
    """Leave the block, and note the gap, if the server does not take what is sent in it."""
    try:
        yield
    except (httpx.HTTPError, ObjectNotFound, ObjectAlreadyExists):
        incomplete.set()


@contextmanager
def recording() -> Iterator[None]:
    """On leaving, send the last events and logs, and say if the history has a gap."""
    incomplete.clear()
    try:
        yield
    finally:
        _send_or_drop_the_rest()
        if incomplete.is_set():
            progress.warning(INCOMPLETE)


def server_answers() -> bool:
    with (
        temporary_settings({"client.max_retries": 0}),
        get_client({"timeout": _ANSWER_TIMEOUT_S}, sync_client=True) as client,
    ):
        return client.api_healthcheck() is None


def _impatient_client() -> SyncClientContext:
    """Prefect retries each request for a minute. This client stops if the server is down."""
    failed, silent_until = False, 0.0

    def before(_: httpx.Request) -> None:
        nonlocal failed, silent_until
        if failed and time.monotonic() >= silent_until and not server_answers():
            silent_until = time.monotonic() + _ASK_AGAIN_AFTER_S
        if time.monotonic() < silent_until:
            raise httpx.TransportError("The Prefect server does not answer.")
        failed = True  # until it is answered

    def after(response: httpx.Response) -> None:
        nonlocal failed
        failed = response.is_server_error

    context = SyncClientContext()
    # Given to the context as settings, these would make `get_client` pass this client over.
    context.client._client.event_hooks = {"request": [before], "response": [after]}
    return context


def _send_or_drop_the_rest() -> None:
    """Prefect would hold up the process's exit, to try each item for up to a minute."""
    senders: list[Any] = [EventsWorker, APILogWorker]
    tasks = [sender._task for kind in senders for sender in list(kind._instances.values())]
    sending = {future for kind in senders for future in kind.drain_all(timeout=0).not_done}
    while sending := wait(sending, timeout=1).not_done:
        if not server_answers():
            incomplete.set()
            for task in filter(None, tasks):
                task.get_loop().call_soon_threadsafe(task.cancel)
            return
