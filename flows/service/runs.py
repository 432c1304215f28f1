"""What the service's flows share."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, ParamSpec

from dask.system import CPU_COUNT
from filelock import BaseFileLock, FileLock
from prefect.runtime import deployment, flow_run
from prefect.states import Completed, State

from gridlab.errors import InputError, RunError
from gridlab.flows.runtime.recording import failed, tasks_on
from gridlab.flows.runtime.session import session
from gridlab.store.entries import Store

P = ParamSpec("P")

# Not a parameter: a run scheduled a year ago would keep an address that has since changed.
SCHEDULER_VARIABLE = "GRIDLAB_SCHEDULER"


def run_name() -> str:
    """As in "rescan ieee39"."""
    return f"{flow_run.flow_name} {deployment.name or flow_run.parameters['study']}"


def concluded(body: Callable[P, str]) -> Callable[P, State[Any]]:
    """A flow's function. What it returns, or else its error, becomes the run's message."""

    @wraps(body)
    def run(*args: P.args, **kwargs: P.kwargs) -> State[Any]:
        _end_with_the_service()
        try:
            return Completed(message=body(*args, **kwargs))
        except (InputError, RunError) as error:
            return failed(error)

    return run


@contextmanager
def on_the_cluster(store: Path, device: str) -> Iterator[None]:
    """The run's tasks go to the service's Dask cluster, or without one to a local cluster."""
    scheduler = os.environ.get(SCHEDULER_VARIABLE)
    joined = session(
        store.resolve(), scheduler=scheduler, device=device, most_workers=CPU_COUNT, patient=True
    )
    with joined as runner, tasks_on(runner):
        yield


def turn(store: Path, study: str, kind: str) -> BaseFileLock:
    """A lock for a study's runs of one kind. Unlike a limit in Prefect, a kill releases it."""
    folder = Store.open(store).root / "service" / study
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{kind}.lock")


def _end_with_the_service() -> None:
    """Exit if the service is killed, since Prefect's runner then cannot end its runs."""

    def end_with(service: BaseProcess) -> None:
        service.join()
        os._exit(1)

    if service := multiprocessing.parent_process():
        threading.Thread(target=end_with, args=[service], daemon=True).start()
