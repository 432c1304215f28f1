"""`gridlab serve` as the compose file runs it: a real server, scheduler and separate workers."""

import json
import subprocess
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import httpx
import pandas as pd
import pytest
from distributed import get_task_stream

from gridlab.store.models import Models
from gridlab.study import load_case
from gridlab.study.topology import topology_of
from tests import two_bus
from tests.browser import chromium, visit
from tests.cluster.runs import Gate, started
from tests.dashboard.pages import Dashboard
from tests.manual import example, webhook
from tests.service import three_machines
from tests.waiting import wait_until

# So few faults and so lax a gate make a poor model, but make it in seconds.
RING = """
[service]
settle_s = 1
[dynamics]
horizon_s = 2
kinds = ["three_phase"]
positions = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
durations_s = [0.05, 0.1, 0.4, 0.5]
[tsa]
members = 1
epochs = 20
update_epochs = 5
extra_cases = 500
miss_rate = 0.2
least_accuracy = 0.5
most_accuracy_lost = 0.5
"""
YEAR = "feeder [a](b) `c`"  # a name that Markdown would take for a link and for code
ZONE = ZoneInfo("Asia/Kathmandu")
LAST_YEAR_MW = two_bus.LOAD_MW.iloc[:48]
NEXT_YEAR_MW = (LAST_YEAR_MW * 1.02).round(3).shift(365, freq="D")


def gpu_workers(client):
    workers = client.scheduler_info(n_workers=-1)["workers"]
    return {at for at, about in workers.items() if "GPU" in about["resources"]}


class Site:
    def __init__(self, cluster):
        self.cluster, self.ask = cluster, cluster.ask
        self.models = Models(cluster.store, "loop")
        self.far_off = (datetime.now(ZONE) + timedelta(days=300)).replace(day=15)

    def write_ring(self, *out_of_service, comment=""):
        folder = self.cluster.studies / "loop"
        three_machines.write_study(folder, out_of_service=out_of_service, more=RING + comment)
        return topology_of(load_case(folder))

    def write_year(self, load_mw, cron):
        two_bus.write_study(self.cluster.studies / "year", load_mw=load_mw)
        self.write_schedule(cron)

    def write_schedule(self, cron):
        draft = self.cluster.studies / "year" / "draft"
        draft.write_text(
            f'{two_bus.STUDY}[scan]\ntargets = ["load_margin"]\n'
            f'[service]\nsettle_s = 1\nrescan = "{cron}"\ntime_zone = "{ZONE.key}"'
        )
        draft.replace(draft.with_name(f"{YEAR}.toml"))

    def runs(self, flow, study):
        """Of the deployment, from the oldest."""
        named = {"flows": {"name": {"any_": [flow]}}, "deployments": {"name": {"any_": [study]}}}
        return self.ask("flow_runs/filter", sort="EXPECTED_START_TIME_ASC", **named)

    def completed(self, flow, study, number):
        """Wait for the deployment's run of this number, counted from 1, and for its success."""

        def ended():
            assert self.container.process.poll() is None, self.container.log.read_text()
            runs = self.runs(flow, study)[number - 1 : number]
            return runs and runs[0]["end_time"] and runs[0]

        run = wait_until(ended)
        assert run["state_name"] == "Completed", self.container.log.read_text()
        return run

    def named(self, name):
        return self.ask("flow_runs/filter", flow_runs={"name": {"any_": [name]}})

    def leave_a_dead_run(self):
        flow = self.ask("flows/", name="earlier")["id"]
        deployment = self.ask("deployments/", name="earlier", flow_id=flow, tags=["gridlab"])["id"]
        dead = {"name": "left running", "state": {"type": "RUNNING"}}
        self.ask(f"deployments/{deployment}/create_flow_run", **dead)


@pytest.fixture(scope="module")
def told(cluster):
    with webhook(cluster.environment("gridlab")) as messages:
        yield messages


@pytest.fixture(scope="module")
def site(cluster, told):
    site = Site(cluster)
    site.intact = site.write_ring()
    site.write_year(LAST_YEAR_MW, f"30 2 15 {site.far_off.month} *")
    site.leave_a_dead_run()
    cluster.configure(GRIDLAB_STUDIES=f'loop "year/{YEAR}.toml"')
    with cluster.running("gridlab") as site.container:
        yield site
    cluster.configure()


@pytest.fixture(scope="module")
def killed(site, tmp_path_factory):
    """The name of a command-line run that was killed. It is first, so that the wait is shared."""
    folder = tmp_path_factory.mktemp("killed")
    name = f"scan {two_bus.write_study(folder).parent.name}"
    heartbeat = {
        "event": {"name": ["prefect.flow-run.heartbeat"]},
        "resource": {"labels": {"prefect.resource.name": name}},
    }
    with (
        Gate(site.cluster, folder, "hours") as gate,
        started(site.cluster, folder, "scan", ".") as run,
    ):
        gate.held_worker(run)
        wait_until(lambda: site.ask("events/filter", filter=heartbeat)["total"])
    return name


@pytest.fixture(scope="module")
def rescanned(site, killed):
    """The run that was next at first; and one that fired after a new year and schedule came."""
    upcoming = wait_until(lambda: site.runs("rescan", YEAR))[0]
    site.write_year(NEXT_YEAR_MW, "* * * * *")
    wait_until(lambda: any(run["state_type"] != "SCHEDULED" for run in site.runs("rescan", YEAR)))
    site.write_schedule("")
    return upcoming, site.completed("rescan", YEAR, 1)


@pytest.fixture(scope="module")
def trained(site):
    site.completed("update", "loop", 1)
    return site.models.live()


def test_next_years_scan_is_visible_and_a_scheduled_scan_fires(site, rescanned):
    upcoming, fired = rescanned
    due = site.far_off.replace(hour=2, minute=30, second=0, microsecond=0)
    assert pd.Timestamp(upcoming["expected_start_time"]) == due
    assert fired["auto_scheduled"]
    assert fired["name"] == f"rescan {YEAR}"

    folder = min((site.cluster.results / YEAR / "rescans").iterdir())
    hours = pd.read_parquet(folder / "hours.parquet").set_index("time")
    assert hours["load_margin"].to_dict() == pytest.approx(
        two_bus.margin(NEXT_YEAR_MW).to_dict(), abs=5e-4
    )
    assert "first" in json.loads((folder / "changes.json").read_text())["not_compared"]
    named = {"flows": {"name": {"any_": ["rescan"]}}, "deployments": {"name": {"any_": [YEAR]}}}
    wait_until(lambda: site.ask("deployments/filter", **named)[0]["schedules"] == [])


def test_with_no_gpu_worker_the_first_model_is_trained_all_the_same(site, trained):
    assert trained.covers(site.intact)
    assert f"Dashboard: {site.cluster.dashboard}" in site.container.log.read_text()


def test_a_comment_starts_nothing_and_a_line_out_gives_a_model_from_the_gpu_worker(site, trained):
    site.write_ring(comment="# checked")
    time.sleep(5)  # for the watcher to read it; the worker's start gives an event time to act
    with (
        site.cluster.running("gpu-worker"),
        site.cluster.client() as client,
    ):
        gpu = wait_until(lambda: gpu_workers(client))
        assert len(site.runs("update", "loop")) == 1
        with get_task_stream(client) as stream:
            changed = site.write_ring("4-7")
            site.completed("update", "loop", 2)

    live = site.models.live()
    assert live.number > trained.number
    assert live.covers(changed)
    assert not trained.covers(changed)
    assert {task["worker"] for task in stream.data if task["key"].startswith("train_")} == gpu
    assert len(site.runs("update", "loop")) == 2


def test_another_system_can_send_the_event_and_a_known_topology_costs_nothing(site, trained):
    before, versions = len(site.runs("update", "loop")), site.models.versions()
    command = example("sh", "curl").replace("north", "loop")
    subprocess.run(command, shell=True, env=site.cluster.environment("gridlab"), check=True)

    site.completed("update", "loop", before + 1)
    assert site.models.versions() == versions


def test_the_studys_card_opens_the_report_behind_the_password(site, rescanned):
    with chromium() as browser, visit(browser, site.cluster.dashboard) as seen:
        dashboard = Dashboard(seen, site.cluster.dashboard, ":".join(site.cluster.login), site.ask)
        card = dashboard.status("feeder-a-b-c", "of 48 hours are secure", "No re-scan is scheduled")
        link = card.get_by_role("link", name="Open the report").get_attribute("href")
        assert YEAR in dashboard.open_report(card).locator("h1").inner_text()
    assert (seen.hosts, seen.errors) == ({"127.0.0.1"}, [])
    assert httpx.post(f"{site.cluster.dashboard}/api{link}", trust_env=False).status_code == 401


def test_dead_runs_become_crashed_and_the_manuals_webhook_is_told(site, killed, told):
    for name in (killed, "left running"):
        wait_until(lambda name=name: site.named(name)[0]["state_name"] == "Crashed")
    wait_until(lambda: [m for m in told if m["text"].startswith("left running: Crashed.")])
    assert {run["state_name"] for run in site.runs("update", "loop")} == {"Completed"}
