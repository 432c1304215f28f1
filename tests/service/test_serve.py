"""`gridlab serve` with its own server and cluster, stopped and started again on one store."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest
from prefect.client.base import PrefectHttpxSyncClient

from gridlab.flows.runtime.dashboard import Notice
from gridlab.flows.runtime.session import start_server
from gridlab.store.entries import Store
from tests import two_bus
from tests.command import assert_refused, gridlab
from tests.doors import assert_closed, assert_not_shown
from tests.manual import example
from tests.waiting import as_in_a_terminal, has_ended, wait_until

DUE = (datetime.now(UTC) + timedelta(days=300)).replace(day=15, hour=2, minute=0, second=0)
SETTINGS = f'[service]\nrescan = "0 2 15 {DUE.month} *"'
OWN = "admin:secret"
PREFECT = Path(find_spec("prefect").origin).parent


def client(api_url, login):
    """Prefect's own, which asks again when the server meets a locked SQLite file and says 503."""
    auth = tuple(login.split(":"))
    return PrefectHttpxSyncClient(
        base_url=api_url, auth=auth, raise_on_all_errors=False, trust_env=False, timeout=120
    )


def ask(api, path, **body):
    return api.post(path, json=body).raise_for_status().json()


def next_run(api):
    scheduled = {"state": {"type": {"any_": ["SCHEDULED"]}}, "tags": {"all_": ["auto-scheduled"]}}
    runs = ask(api, "flow_runs/filter", flow_runs=scheduled, sort="EXPECTED_START_TIME_ASC")
    return runs and runs[0]["expected_start_time"]


@contextmanager
def serving(folder, *studies, **variables):
    """The process and the dashboard's address. No process may be left once it has ended."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
    printed = folder / "printed"
    with printed.open("w") as output:
        process = psutil.Popen(
            [sys.executable, "-m", "gridlab", "serve", *studies, "--port", "0", "--device", "cpu"],
            cwd=folder,
            env=inherited | variables | {"TMPDIR": str(folder / "tmp")},
            preexec_fn=as_in_a_terminal,
            stdout=output,
        )
    try:
        wait_until(lambda: printed.read_text().endswith("\n") or process.poll() is not None)
        assert process.poll() is None
        yield process, printed.read_text().splitlines()[0].removeprefix("Dashboard: ")
    finally:
        if process.poll() is None:
            process.kill()
        process.wait()


def end(process, send):
    family = process.children(recursive=True)
    send()
    wait_until(lambda: process.poll() is not None and all(map(has_ended, family)))
    return process.returncode


def installed_files():
    return {path for path in (PREFECT / "server").iterdir() if path.name != "__pycache__"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING"):
        monkeypatch.delenv(name, raising=False)
    two_bus.write_study(tmp_path / "feeder", SETTINGS)
    (tmp_path / "tmp").mkdir()
    return tmp_path


def test_a_service_its_restart_and_its_kill(folder, monkeypatch):
    store, installed = Store.open(folder / ".gridlab").root, installed_files()
    login_file = store / "prefect" / "login"
    with start_server(store, OWN) as server, client(server.address(), OWN) as api:  # as a command
        ask(api, "flow_runs/", name="earlier", flow_id=ask(api, "flows/", name="scan")["id"])

    with (
        serving(folder, "feeder") as (process, address),
        client(f"{address}/api", login := login_file.read_text()) as api,
    ):
        assert f"user:password in {login_file}" in (folder / "printed").read_text()
        assert "earlier" in [run["name"] for run in ask(api, "flow_runs/filter")]
        assert wait_until(lambda: next_run(api)) == f"{DUE:%FT%TZ}"
        check_access(process, address, api)
        assert installed_files() == installed
        check_joining(folder, api)
        assert_not_shown(login, [process, *process.children(recursive=True)], folder)
        assert not list((folder / "tmp").iterdir())
        assert_refused(gridlab("serve", folder / "feeder", "--store", store), "Another gridlab")

        (rescan,) = ask(api, "deployments/filter", flows={"name": {"any_": ["rescan"]}})
        ask(api, f"deployments/{rescan['id']}/create_flow_run", state={"type": "RUNNING"})
        assert end(process, lambda: os.killpg(process.pid, signal.SIGINT)) == 130
    assert not login_file.exists()
    with closing(sqlite3.connect(store / "prefect" / "prefect.db")) as history:
        cards = history.execute("SELECT description FROM artifact WHERE key = 'feeder-status'")
        ((title,),) = cards.fetchall()
    assert "The service has stopped.<br>Next re-scan: none." in title
    assert Notice(store).server() is None

    with (
        serving(folder, "feeder", PREFECT_API_AUTH_STRING=OWN) as (process, address),
        client(f"{address}/api", OWN) as api,
    ):
        assert api.post("flow_runs/filter", auth=tuple(login.split(":"))).status_code == 401
        assert Notice(store).server() is None
        monkeypatch.setenv("PREFECT_API_AUTH_STRING", OWN)
        assert Notice(store).server() == (f"{address}/api", OWN)
        assert wait_until(lambda: next_run(api)) == f"{DUE:%FT%TZ}"

        resumed = {"name": {"any_": ["rescan feeder"]}}  # for the run that was left unfinished
        wait_until(lambda: ask(api, "task_runs/filter", flow_runs=resumed))
        assert assert_closed([process, *process.children(recursive=True)]) == 1  # with a run's
        assert end(process, process.kill) == -signal.SIGKILL
    assert Notice(store).server() is None


def check_joining(folder, api):
    """A command on the store, and the manual's event, need nothing but the store."""
    two_bus.write_study(folder / "by-hand", '[scan]\ntargets = ["sigma_min"]', two_bus.LOAD_MW[:48])
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
    scan = [sys.executable, "-m", "gridlab", "scan", "by-hand", "--device", "cpu"]
    subprocess.run(scan, cwd=folder, env=environment, check=True)
    (run,) = ask(api, "flow_runs/filter", flow_runs={"name": {"any_": ["scan by-hand"]}})
    assert run["state_name"] == "Completed"

    recipe = example("sh", "prefect/login") + example("sh", "curl")
    recipe = recipe.replace("http://127.0.0.1:4200/api", str(api.base_url).rstrip("/"))
    subprocess.run(recipe, shell=True, cwd=folder, env=environment | {"no_proxy": "*"}, check=True)
    sent = {"event": {"name": ["gridlab.topology.changed"]}}
    wait_until(lambda: ask(api, "events/filter", filter=sent)["total"])


def check_access(process, address, api):
    sockets = [s for p in (process, *process.children(recursive=True)) for s in p.net_connections()]
    assert {end.ip for s in sockets for end in (s.laddr, s.raddr) if end} == {"127.0.0.1"}
    assert assert_closed([process, *process.children(recursive=True)]) == 1
    assert api.get("admin/settings").json()["server"]["analytics_enabled"] is False

    page = api.get(f"{address}/", headers={"Accept": "text/html"}, follow_redirects=True)
    assert page.url.path == "/v2/artifacts"
    assert "<script" in page.raise_for_status().text
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    own, other = {"Origin": address}, {"Origin": "http://127.0.0.1:1"}
    assert api.post("flows/", json={"name": "own"}, headers=own).status_code == 201
    refused = api.post("flows/", json={"name": "other"}, headers=other)
    assert refused.status_code == 403
    assert "Access-Control-Allow-Origin" not in refused.headers
    rebound = {"Host": "rebound.example.org"}
    assert api.post("flows/filter", headers=rebound, auth=None).status_code == 401
