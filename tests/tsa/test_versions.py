"""Versions of a user's own study, and what they answer as its topology changes."""

import json

import numpy as np
import pytest

from benchmarks.tsa_cases import Simulated, trained
from gridlab.study import load_case
from gridlab.tsa.settings import TsaSettings
from tests.command import assert_refused, gridlab
from tests.pmu.faults import stored
from tests.service.three_machines import DYR, edited, write_study

HEAVIER = edited(DYR, "5.5 0.5", "6.5 0.5")


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    """A model of the three stations, and one of their faults."""
    case = load_case(write_study(tmp_path_factory.mktemp("ring")))
    faults = Simulated.draw(case, 200, np.random.default_rng(0))
    model = trained(case, faults.cases, TsaSettings(members=1, epochs=1))
    return model, faults.trajectory(0).to_frame(), faults.faults.duration_s[0]


@pytest.fixture
def tsa(ring, tmp_path):
    """Run a command on the study, whose versions are: 1, 2 with another machine, 3 failed."""
    (model, table, duration_s), folder = ring, tmp_path / "ring"
    stored(tmp_path, load_case(write_study(folder)), model, accuracy=0.91)
    changed = load_case(write_study(folder, dyr=HEAVIER))
    stored(tmp_path, changed, model, accuracy=0.92)
    stored(tmp_path, changed, model, passed=False)
    table.to_csv(file := tmp_path / "fault.csv", index=False)
    event = file, "--fault-time", 0, "--clearing-time", duration_s

    def run(command, *arguments, store=tmp_path):
        given = [*event] * (command in ("assess", "explain"))
        return gridlab("tsa", command, folder, *given, *arguments, "--store", store)

    return run


def statuses(tsa):
    listed = json.loads(tsa("versions", "--json").out)["versions"]
    return [(version["status"], version["covers_topology"]) for version in listed]


def test_versions_are_listed_with_their_scores(tsa):
    assert statuses(tsa) == [("passed", False), ("live", True), ("failed its gate", True)]
    second = tsa("versions").out.splitlines()[2].split()
    assert (second[:2], second[-4:]) == (["2", "live"], ["yes", "92.00%", "2.00%", "-"])


def test_after_a_rollback_to_another_topology_every_answer_is_uncertain(tsa):
    assert json.loads(tsa("assess", "--json").out)["probability_stable"] is not None
    assert "does not cover" in tsa("rollback").out
    assert statuses(tsa)[:2] == [("live", False), ("rolled back", True)]

    found = json.loads(tsa("assess", "--json").out)
    assert (found["version"], found["answer"], found["covers_topology"]) == (1, "uncertain", False)
    assert found["probability_stable"] is None
    assert "does not cover" in found["reason"]
    assert "gridlab tsa update" in tsa("explain").out
    assert json.loads(tsa("assess", "--version", 2, "--json").out)["covers_topology"]

    assert tsa("rollback", 2).out == "Version 2 of ring is live.\n"


def test_what_cannot_be_live_or_answer_is_refused(tsa):
    assert_refused(tsa("rollback", 3), "failed its gate")
    assert_refused(tsa("assess", "--version", 3), "failed its gate")
    assert_refused(tsa("rollback", 9), "no model version 9")
    assert statuses(tsa)[1] == ("live", True)


def test_a_store_with_no_model_is_left_alone(tsa, tmp_path):
    empty = tmp_path / "empty"
    assert "no classifier" in tsa("versions", store=empty).out
    assert_refused(tsa("assess", store=empty), "no live model", "gridlab tsa train")
    assert_refused(tsa("rollback", store=empty), "no live model")
    assert not empty.exists()
