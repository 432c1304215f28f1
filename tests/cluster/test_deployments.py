"""The compose file's server as its users meet it, and prefect.yaml on a work pool."""

import shutil
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from uuid import uuid4

import httpx
import psutil
import pytest

from gridlab.flows.runtime.history import INCOMPLETE
from tests import two_bus
from tests.cluster.compose import LOOPBACK, PASSWORD, ROOT, Container, free_port, program
from tests.cluster.runs import ending, started
from tests.doors import assert_dask_is_closed
from tests.waiting import wait_until


def test_every_local_service_listens_on_loopback_only(cluster):
    processes = [p for some in cluster.containers.values() for c in some for p in c.processes()]
    sockets = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):  # PostgreSQL has one for each connection
            sockets += process.net_connections()

    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}


def test_dask_admits_only_those_who_can_read_its_key(cluster):
    with cluster.client() as client:
        client.wait_for_workers(2)
        workers = client.scheduler_info()["workers"]
    nannies = [about["nanny"] for about in workers.values()]

    for address in (cluster.scheduler, *workers, *nannies):
        assert_dask_is_closed(address.partition("://")[2])
    assert (cluster.store / "dask.pem").stat().st_mode & 0o077 == 0


def test_the_server_keeps_its_history_in_postgresql(cluster):
    assert cluster.ask("flows/", name="kept")["name"] == "kept"

    query = ["-h", "database", "-p", "5432", "-U", "postgres", "-Atc", "SELECT name FROM flow"]
    command = [program("psql"), *map(cluster.local, query)]
    assert b"kept" in subprocess.check_output(command, env={"PGPASSWORD": PASSWORD}).split()


@pytest.mark.parametrize("login", [None, ("admin", "wrong")])
def test_the_server_needs_the_password(cluster, login):
    url = f"{cluster.dashboard}/api/flow_runs/filter"
    assert httpx.post(url, auth=login, trust_env=False, timeout=120).status_code == 401


def test_only_the_dashboards_own_pages_may_read_the_api(cluster):
    def is_allowed(origin):
        url, headers = f"{cluster.dashboard}/api/health", {"Origin": origin}
        answer = httpx.get(url, headers=headers, trust_env=False, timeout=120)
        return "access-control-allow-origin" in answer.headers

    assert is_allowed(cluster.dashboard)
    assert not is_allowed("http://127.0.0.1:1")


def test_a_run_with_the_wrong_password_is_refused(cluster, tmp_path):
    two_bus.write_study(tmp_path)
    with started(cluster, tmp_path, "scan", ".", PREFECT_API_AUTH_STRING="admin:wrong") as run:
        code, message = ending(run)

    assert code == 2
    assert "PREFECT_API_AUTH_STRING" in message


def test_on_a_plain_prefect_server_a_card_gives_the_reports_place_and_no_link(cluster, tmp_path):
    two_bus.write_study(tmp_path / "plain", load_mw=two_bus.LOAD_MW[:48])
    port = free_port()
    command = ["prefect", "server", "start", "--no-services", "--host", LOOPBACK, "--port", port]
    api_url = f"http://{LOOPBACK}:{port}/api"
    environment = cluster.environment("prefect-server") | {"PREFECT_API_URL": api_url}
    health = ["curl", "--fail", f"{api_url}/ready"]
    server = Container(command, health, tmp_path / "log", env=environment, cwd=tmp_path)
    try:
        wait_until(server.is_healthy)
        with started(cluster, tmp_path, "scan", "plain", PREFECT_API_URL=api_url) as run:
            code, message = ending(run)
    finally:
        server.kill()

    assert code == 0
    assert message != INCOMPLETE
    (card,) = cluster.ask("artifacts/filter", artifacts={"key": {"any_": ["plain-verdict"]}})
    assert f"{tmp_path / 'out'}. For the report, open report.html there." in card["data"]
    assert "<a " not in card["data"]


def test_prefect_yaml_deploys_a_yearly_rescan_and_an_update_on_an_event(cluster, tmp_path):
    def runs_of(deployment):
        return cluster.ask("flow_runs/filter", deployments={"id": {"any_": [deployment["id"]]}})

    template = {"job_configuration": {"env": "{{ env }}"}, "variables": {"properties": {"env": {}}}}
    cluster.ask("work_pools/", name="gridlab", type="process", base_job_template=template)
    example = shutil.copy(ROOT / "deployments" / "prefect.yaml", tmp_path)
    subprocess.run(
        [program("prefect"), "--no-prompt", "deploy", "--all", "--prefect-file", example],
        cwd=tmp_path,
        env=cluster.environment("cpu-worker"),
        check=True,
    )
    deployed = cluster.ask("deployments/filter", work_pools={"name": {"any_": ["gridlab"]}})
    rescan, update = sorted(deployed, key=lambda deployment: deployment["entrypoint"])
    event = {
        "event": "gridlab.topology.changed",
        "resource": {"prefect.resource.id": "gridlab.study.ieee39"},
        "id": str(uuid4()),
        "occurred": datetime.now(UTC).isoformat(),
    }
    cluster.ask("events", [event])

    assert rescan["schedules"][0]["schedule"]["cron"] == "0 2 15 1 *"
    (run,) = wait_until(lambda: runs_of(update))
    assert run["parameters"].keys() <= update["parameter_openapi_schema"]["properties"].keys()
    assert run["work_pool_name"] == "gridlab"
