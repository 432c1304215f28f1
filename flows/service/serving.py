"""The service: start the runs that fall due, and watch the studies, until it is stopped."""

import asyncio
import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from contextvars import copy_context
from threading import Thread
from typing import Any, NoReturn

import httpx
from prefect import get_client
from prefect.logging import get_logger
from prefect.runner import Runner

from gridlab.errors import RunError
from gridlab.flows.runtime import prefect_home
from gridlab.flows.runtime.recording import server_answers
from gridlab.flows.runtime.session import HEARTBEAT_S
from gridlab.flows.service.dead_runs import create_crash_automation, time_unfinished_runs
from gridlab.flows.service.served import Served
from gridlab.pipeline.watch.files import LOOK_EVERY_S
from gridlab.report.cards import status_keys
from gridlab.study import LoadedCase

_POLL_EVERY_S = 5
_STOP_TIMEOUT_S = 40


def run_service(
    studies: Sequence[tuple[LoadedCase, dict[str, Any]]], ready: Callable[[], None]
) -> NoReturn:
    """Each study comes with the parameters of its flows."""
    runner = Runner(
        name="gridlab",
        query_seconds=_POLL_EVERY_S,
        heartbeat_seconds=HEARTBEAT_S,
        limit=len(studies) + 1,  # each run is a process; one slot is spare for a re-scan
        pause_on_shutdown=False,
    )
    # Prefect's choice is a folder in /tmp that all users share, and that the first one owns.
    runner._tmp_dir = prefect_home(studies[0][1]["store"]) / "runner"
    with get_client(sync_client=True) as client:
        create_crash_automation(client)
        keys = status_keys(case.name for case, _ in studies)
        served = [
            Served(*study, key, runner, client) for study, key in zip(studies, keys, strict=True)
        ]
        time_unfinished_runs(client)
        for study in served:
            study.resume_rescan()

        with _closing_cards(served), _polling(runner) as polling:
            ready()
            while polling.is_alive():
                for study in served:
                    try:
                        study.look()
                    except httpx.HTTPError as error:
                        get_logger("gridlab").warning("The server did not answer: %s", error)
                time.sleep(LOOK_EVERY_S)
    raise RunError("The service has lost the Prefect server. Start both again.")


@contextmanager
def _closing_cards(served: Sequence[Served]) -> Iterator[None]:
    try:
        yield
    finally:
        with suppress(httpx.HTTPError):
            for study in served if server_answers() else ():
                study.card.close()


@contextmanager
def _polling(runner: Runner) -> Iterator[Thread]:
    """The runner has a thread of its own, which leaves signals to the command."""
    thread = Thread(target=copy_context().run, args=[asyncio.run, runner.start()], daemon=True)
    thread.start()
    try:
        while thread.is_alive() and not runner.started:
            time.sleep(0.1)
        yield thread
    finally:
        try:
            if runner.started:  # it cancels the runs under way, and tells the server
                wait([runner.execute_in_background(runner.astop)], _STOP_TIMEOUT_S)
        finally:
            for run in multiprocessing.active_children():
                run.kill()
        thread.join(_STOP_TIMEOUT_S)
