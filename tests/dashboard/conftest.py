"""One `gridlab serve` with two studies, and one browser that is logged in to it."""

import os
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from gridlab.store.models import Models
from tests.browser import chromium, visit
from tests.dashboard import studies
from tests.dashboard.pages import Dashboard
from tests.manual import webhook
from tests.service.test_serve import OWN, ask, client, end, serving
from tests.waiting import wait_until

MONTH = (datetime.now(UTC) + timedelta(days=200)).replace(day=15)  # of the first schedule
NAMES = {  # one that Markdown would take for a link and code, and one that is no key as it stands
    "sample": "North [a](b) `c`",
    "rts-gmlc": "RTS_GMLC",
}


class Service:
    def __init__(self, folder, data):
        self.folder = folder
        self.studies = {
            "sample": studies.sample(folder / "sample" / f"{NAMES['sample']}.toml"),
            "rts-gmlc": studies.rts_gmlc(folder / "rts" / f"{NAMES['rts-gmlc']}.toml", data),
        }
        self.save(cron=f"30 2 15 {MONTH.month} *")

    def __iter__(self):
        return iter(self.studies.values())

    def save(self, **settings):
        for study in self:
            study.save(**settings)

    def models(self, study):
        return Models(self.folder / ".gridlab", study.name)

    def deployment(self, flow, study):
        return ask(self.api, "deployments/filter", **_named(flow, study))[0]

    def runs(self, flow, study):
        """Those that have begun, from the oldest."""
        begun = {"start_time": {"is_null_": False}}
        named = _named(flow, study)
        return ask(self.api, "flow_runs/filter", sort="START_TIME_ASC", flow_runs=begun, **named)

    def coming(self, study):
        scheduled = {"state": {"type": {"any_": ["SCHEDULED"]}}}
        return ask(self.api, "flow_runs/filter", flow_runs=scheduled, **_named("rescan", study))

    def ended(self, flow, number):
        """By the study's name, each one's run of this number, counted from 1, once it has ended."""

        def run(study):
            assert self.process.poll() is None
            return next((r for r in self.runs(flow, study)[number - 1 :] if r["end_time"]), None)

        return {study.name: wait_until(lambda study=study: run(study)) for study in self}


def _named(flow, study):
    return {"flows": {"name": {"any_": [flow]}}, "deployments": {"name": {"any_": [study.name]}}}


@pytest.fixture(scope="module")
def service(tmp_path_factory, shared):
    service = Service(tmp_path_factory.mktemp("served"), shared("data/rts-gmlc"))
    (service.folder / "tmp").mkdir()
    files = [study.file for study in service]
    with (
        serving(service.folder, *files, PREFECT_API_AUTH_STRING=OWN) as (service.process, address),
        client(f"{address}/api", OWN) as service.api,
    ):
        service.address = address
        joined = {"PREFECT_API_URL": f"{address}/api", "PREFECT_API_AUTH_STRING": OWN}
        own = {"PREFECT_HOME": str(service.folder / "home"), "no_proxy": "*"}
        with webhook(os.environ | joined | own) as service.told:
            yield service
        end(service.process, service.process.terminate)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def logged_in(service, browser):
    with visit(browser, service.address) as seen:
        yield seen, Dashboard(seen, service.address, OWN, partial(ask, service.api))


@pytest.fixture
def dashboard(logged_in):
    seen, dashboard = logged_in
    yield dashboard
    seen.page.goto("about:blank")  # a run's page goes on drawing
    errors, seen.errors[:] = seen.errors[:], []
    assert (errors, seen.hosts) == ([], {"127.0.0.1"})


@pytest.fixture(params=NAMES)
def study(request, service):
    return service.studies[request.param]
