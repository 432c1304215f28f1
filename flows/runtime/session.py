"""Start a Prefect server and a Dask cluster, or join the user's, for the length of a block.

Prefect takes seconds to import, so that waits until both are starting.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from gridlab.flows.runtime import TAG, prefect_home, progress
from gridlab.flows.runtime.dashboard import Listener, Notice, new_login, own_login, write_secret
from gridlab.flows.runtime.gpu import finds_gpu
from gridlab.flows.runtime.process import LOOPBACK, ChildProcess

if TYPE_CHECKING:
    from prefect_dask import DaskTaskRunner

HEARTBEAT_S = 30  # the least that Prefect allows

_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
)


@contextmanager
def session(
    store: Path,
    *,
    scheduler: str | None,
    device: str,
    most_workers: int,
    dashboard: Listener | None = None,
    lasting: bool = False,
    patient: bool = False,
) -> Iterator["DaskTaskRunner"]:
    """Yield a task runner for flows, on the cluster of `scheduler` or else on a new one.

    Runs are recorded at PREFECT_API_URL, or else by a `gridlab serve` on this store, or else by a
    new server. With `dashboard`, the new server shows the dashboard at that address. A `lasting`
    cluster does not fork its workers: that needs a temporary file, which the system may clear away.
    A `patient` session waits for a busy scheduler, where a command would suspect a wrong address.
    """
    if device == "cuda" and not scheduler:
        finds_gpu(required=True)
    notice = Notice(store)
    _keep_from_proxies(LOOPBACK)
    api_url, login = os.environ.get("PREFECT_API_URL"), own_login()
    if not (api_url or dashboard) and (served := notice.server()):
        api_url, login = served
        _keep_from_proxies(str(urlsplit(api_url).hostname))
    _check_users_own(api_url, login, None if patient else scheduler, device)

    with ExitStack() as stack:
        if dashboard:
            stack.enter_context(notice.claimed())
            dashboard.check()
            _keep_from_proxies(str(urlsplit(dashboard.origin()).hostname))
        server = None
        if not api_url:
            login = login or new_login()
            server = stack.enter_context(start_server(store, login, dashboard))
        cluster = None
        if not scheduler:
            cluster = stack.enter_context(start_cluster(store, most_workers, fork=not lasting))

        from prefect import tags
        from prefect.settings import temporary_settings

        from gridlab.flows.runtime import recording, workers

        stack.enter_context(workers.losses_explained())
        address = cluster.address() if cluster else str(scheduler)
        client = stack.enter_context(workers.connect(address, patient=patient))
        if cluster and device != "cpu":
            workers.claim_gpu(client)
        if device == "auto" and workers.training_device(client, device) == "cpu":
            progress.info("No worker has a GPU, so training runs on the CPU.")
        api_url = server.address() if server else api_url
        stack.enter_context(temporary_settings(_settings(api_url, login)))
        if server and cluster:
            stack.enter_context(temporary_settings({"api.ssl_cert_file": _no_authorities(store)}))
        stack.enter_context(tags(TAG))
        if dashboard:
            notice.post(str(api_url), login)
        stack.enter_context(recording.recording())

        yield workers.TaskRunner(address=address)
        if server and not recording.incomplete.is_set():
            client.run(workers.flush_run_history)


def start_server(store: Path, login: str, dashboard: Listener | None = None) -> ChildProcess:
    """None of the user's Prefect settings reach it: they may name another database."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
    environment.update(
        _ONE_THREAD,
        PREFECT_HOME=str(prefect_home(store)),
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        PREFECT_SERVER_API_AUTH_STRING=login,
    )
    return ChildProcess(
        "Prefect server",
        "gridlab.flows.runtime.server",
        *([dashboard.host, str(dashboard.port)] if dashboard else []),
        log=store / "logs" / "server.log",
        environment=environment,
    )


@contextmanager
def start_cluster(store: Path, most_workers: int, *, fork: bool = False) -> Iterator[ChildProcess]:
    """The scheduler runs in this process: it unpickles every task, so it needs the same imports.

    The cluster admits only this process, and those that it starts during the block.
    """
    import dask
    from distributed import SpecCluster

    from gridlab.flows.runtime.certificate import new_certificate, tls_variables
    from gridlab.flows.runtime.cluster import DASK_CONFIG, ClosedScheduler

    scratch, tls = str(store / "dask"), tls_variables(new_certificate())
    settings = {
        name.removeprefix("DASK_").replace("__", ".").lower(): pem for name, pem in tls.items()
    }
    options = {"host": LOOPBACK, "port": 0, "protocol": "tls://", "dashboard": False}
    with (
        _inherited(tls),
        dask.config.set({**DASK_CONFIG, **settings, "temporary-directory": scratch}),
        SpecCluster(
            scheduler={"cls": ClosedScheduler, "options": options}, silence_logs=logging.CRITICAL
        ) as scheduler,
        ChildProcess(
            "Dask cluster",
            "gridlab.flows.runtime.cluster",
            *(scheduler.scheduler_address, str(most_workers), scratch, "fork" if fork else "spawn"),
            log=store / "logs" / "cluster.log",
            environment={**os.environ, **_ONE_THREAD},
        ) as workers,
    ):
        yield workers


@contextmanager
def _inherited(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables.keys() & os.environ.keys()}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def _settings(api_url: str | None, login: str | None) -> dict[Any, Any]:
    """Prefect's, which travel to the workers with each task."""
    return {
        "api.url": api_url,
        "flows.heartbeat_frequency": HEARTBEAT_S,
        "client.server_version_check_enabled": False,  # or a worker's first task needs the server
        **({"api.auth_string": login} if login else {}),
    }


def _no_authorities(store: Path) -> str:
    """A file that trusts no TLS server, for our own, which speaks plain HTTP.

    Prefect makes two clients for each task, and each would spend 20 ms on loading the usual file.
    """
    from gridlab.flows.runtime.certificate import new_certificate

    file = prefect_home(store) / "no-authorities.pem"
    write_secret(file, new_certificate().partition("-----END PRIVATE KEY-----\n")[2])
    return str(file)


def _check_users_own(
    api_url: str | None, login: str | None, scheduler: str | None, device: str
) -> None:
    """A wrong address is bad input, so it is refused before anything of ours starts."""
    if not api_url and not scheduler:
        return
    from prefect.settings import temporary_settings

    from gridlab.flows.runtime import workers

    if api_url:
        with temporary_settings(_settings(api_url, login)):
            workers.require_server()
    if scheduler:
        with workers.connect(scheduler) as client:
            workers.training_device(client, device)


def _keep_from_proxies(host: str) -> None:
    """A proxy may not reach gridlab's own server, and would be shown its password."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if exempt != "*":
        os.environ["no_proxy"] = f"{exempt},{host}" if exempt else host
