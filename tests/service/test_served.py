"""What a served study says and starts as its files change, on a server that only listens."""

from functools import partial
from unittest.mock import Mock, patch
from uuid import uuid4

import pytest
from prefect.exceptions import ObjectNotFound

from gridlab.flows.service import events, served
from gridlab.pipeline.scan.plan import plan_scan
from gridlab.pipeline.scan.workflow import scan
from gridlab.pipeline.watch.changes import new_folder
from gridlab.pipeline.watch.files import StudyFiles
from gridlab.pipeline.work import Workers
from gridlab.store.models import Models
from gridlab.study import load_case, load_study
from gridlab.study.topology import topology_of
from tests import two_bus
from tests.service.three_machines import Clock, write_study

OWN_TARGET = """[scan]
targets = ["sigma_min"]
[[scan.user_targets]]
name = "own"
file = "own.py"
function = "measure"
"""


class Site:
    def __init__(self, study):
        self.study, self.store, self.out = study, study.parent / "store", study.parent / "out"
        self.deployed, self.client, self.clock = {}, Mock(), Clock()
        self.client.read_flow_runs.return_value = self.client.read_artifacts.return_value = []
        self.client.count_flow_runs.return_value = 0
        self.client.create_artifact.return_value.id = uuid4()
        self.client.read_deployment.side_effect = self._read
        given = {"study": str(study), "store": self.store, "out": self.out, "data": None}
        given |= {"seed": 0, "device": "cpu"}
        runner = Mock(add_flow=self._deploy)
        with patch.object(served, "StudyFiles", partial(StudyFiles, clock=self.clock)):
            self.served = served.Served(load_case(study), given, "key", runner, self.client)

    def _deploy(self, flow, **_):
        return self.deployed.setdefault(flow.name, uuid4())

    def _read(self, deployment):
        if deployment not in self.deployed.values():
            raise ObjectNotFound(KeyError(deployment))
        return Mock(schedules=[])

    def look(self):
        """All the text of the card."""
        self.clock.settle(self.served.look)
        card = self.client.update_artifact.call_args.args[1]
        return card.description + card.data

    def events(self):
        return sum(call.args[1] == "/events" for call in self.client.request.call_args_list)


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(served, "_REFRESH_EVERY_S", 0)
    monkeypatch.setattr(events, "_REPEAT_AFTER_S", 0)


@pytest.fixture
def ring(tmp_path):
    """With a live model that covers it."""
    site = Site(write_study(tmp_path / "ring"))
    test = dict.fromkeys(["cases", "accuracy", "miss_rate", "false_alarm_rate"], 1)
    known = {"fingerprint": topology_of(load_case(site.study)), "test": test}
    models = Models(site.store, "ring")
    models.promote(models.add({"weights": b"0"}, {"topologies": [known], "gate": {"passed": True}}))
    assert "Version 1 is live, and covers the grid" in site.look()
    return site


def save(site, *out_of_service, more=""):
    write_study(site.study.parent, out_of_service=out_of_service, more=more)
    return site.look()


def test_no_model_is_said_to_cover_a_study_that_cannot_be_read(ring):
    card = save(ring, "4-7", "4-70")
    assert "Version 1 is live. Whether it covers the grid is not known" in card
    assert "Knows this grid" not in card
    assert "Version 1 is live, but does not cover" in save(ring, "4-7")


def test_a_mistake_is_checked_even_if_an_update_starts(ring):
    """The update may wait for another, and then have nothing to do."""
    save(ring, "4-7", more='[scan]\ntargets = ["load_margn"]')
    ring.look()
    assert ring.events()
    ring.client.create_flow_run_from_deployment.assert_called_once_with(ring.deployed["check"])


def test_an_event_that_starts_nothing_is_sent_only_while_an_update_is_needed(ring):
    save(ring, "4-7")
    ring.look()
    assert ring.events() > 1
    save(ring)
    sent = ring.events()
    ring.look()
    assert ring.events() == sent


def test_a_deleted_update_is_deployed_again_when_it_is_needed(ring):
    del ring.deployed["update"]
    save(ring, "4-7")
    ring.look()
    assert "update" in ring.deployed
    assert ring.events()


def test_a_verdict_from_before_an_edit_is_marked_on_the_first_page_too(tmp_path):
    study = two_bus.write_study(tmp_path / "feeder", OWN_TARGET, two_bus.SOLVABLE_MW[:48])
    code = study.with_name("own.py")
    code.write_text("def measure(hour):\n    return hour.time.hour\n")
    site, loaded = Site(study), load_study(study)
    folder = new_folder(site.out, loaded.owner, "rescans")
    scan(plan_scan(loaded, store=site.store, out=folder), Workers())
    assert " of 48 hours fail.<br>" in site.look()

    code.write_text("def measure(hour):\n    return -hour.time.hour\n")
    assert "The verdict is from before a change of own.py." in (card := site.look())
    assert "Last scan: before an edit." in card

    study.with_name("case.m").write_text("")
    assert "The verdict is from before the mistake." in site.look()
