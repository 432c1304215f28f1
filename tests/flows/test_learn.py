"""Training and updates on a small ring of stations, through the command."""

import json
import shutil
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from gridlab.pipeline.learn import training as members
from gridlab.pipeline.learn.topology import Topology
from gridlab.pipeline.learn.workflow import carried
from gridlab.store.entries import Store
from gridlab.store.models import Models
from gridlab.study import load_case
from gridlab.study.topology import topology_of
from tests.command import assert_refused
from tests.service.three_machines import DYR, edited, write_study

FREE_VALVES = edited(DYR, "0.3 0.8 0.75", "0.3 1.5 0.0")
SETTINGS = """
[dynamics]
horizon_s = 2
kinds = ["three_phase"]
load_levels = [0.9, 0.925, 0.95, 0.975, 1.0]
durations_s = [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4]
[tsa]
members = 2
cases = 2000
epochs = 12
extra_cases = 2400
miss_rate = 0.05
false_alarm_rate = 0.05
least_accuracy = 0.9
attempts = 2
"""


def tsa(scanner, folder, command, *options):
    places = "--out", folder / "out", "--store", folder / "store"
    return scanner.run("tsa", command, folder / "ring", *places, *options)


def summary(folder):
    return json.loads((folder / "out" / "summary.json").read_text())


def models(folder):
    return Models(folder / "store", "ring")


def take_out(folder, *names):
    write_study(folder / "ring", dyr=FREE_VALVES, out_of_service=names, more=SETTINGS)


@pytest.fixture(scope="module")
def first_model(scanner, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    take_out(folder)
    outcome = tsa(scanner, folder, "train")
    assert outcome.code == 0, outcome.err
    assert "version 1 went live" in outcome.out
    return folder


@pytest.fixture
def trained(first_model, tmp_path):
    return shutil.copytree(first_model, tmp_path / "copy")


def test_the_scores_are_those_of_cases_kept_out_of_training(first_model):
    found, live = summary(first_model), models(first_model).live()
    predicted = pd.read_parquet(first_model / "out" / "predictions.parquet")
    for role, rows in predicted.groupby("role"):
        called, stable = rows["called_stable"], rows["label"] == 1
        assert found[role]["accuracy"] == (called == stable).mean()
        assert found[role]["miss_rate"] == (None if stable.all() else called[~stable].mean())
    assert found["test"]["accuracy"] > 0.9

    topology = Topology.stored(Store.open(first_model / "store"), live.about["topologies"][0])
    taught, tested = topology.to_train_on(), topology.cases("test")
    assert set(taught.line).isdisjoint(topology.cases("unseen_lines").line)
    assert {case.tobytes() for case in taught.values}.isdisjoint(c.tobytes() for c in tested.values)
    starts = {start.tobytes() for start in tested.values[:, 0]}
    assert starts.isdisjoint(s.tobytes() for e in topology.extra_cases() for s in e.values[:, 0])
    assert not list((first_model / "store").glob("checkpoints/*"))


def test_nothing_is_trained_twice(scanner, trained):
    for command in ("train", "update"):
        if command == "update":  # nor under another name
            with (trained / "ring" / "study.toml").open("a") as study:
                study.write('[[dynamics.scenarios]]\nname = "peak"')
        with patch.object(members, "train", side_effect=AssertionError):
            assert tsa(scanner, trained, command).code == 0
        assert [version.number for version in models(trained).versions()] == [1]


def test_an_update_tries_both_methods_and_keeps_the_earlier_topology(scanner, trained):
    take_out(trained, "4-5")
    outcome = tsa(scanner, trained, "update")
    assert outcome.code == 0, outcome.err
    found, first = summary(trained), models(trained).version(1)
    losses = found["gate"]["validation_loss"]
    assert set(losses) == {"adversarial", "joint"}
    assert found["gate"]["method"] == min(losses, key=losses.get)
    old, new = (topology["fingerprint"] for topology in found["topologies"])
    assert (first.covers(old), first.covers(new)) == (True, False)
    assert all(map(models(trained).live().covers, (old, new)))
    assert all(topology["test"]["accuracy"] > 0.9 for topology in found["topologies"])
    history = pd.read_parquet(trained / "out" / "training.parquet")
    assert history.loc[history["method"] == "adversarial", "omega"].between(0, 1).all()


def test_a_superseded_topology_that_fails_is_dropped_and_blocks_nothing(scanner, trained):
    def fail_on_the_first(name, *arguments):
        return [replace(c, passed=c.passed and name != "base") for c in real(name, *arguments)]

    real = members.checks_on
    take_out(trained, "4-5")
    with patch.object(members, "checks_on", fail_on_the_first):
        outcome = tsa(scanner, trained, "update")
    assert outcome.code == 0, outcome.err
    assert "no longer covers what the study has superseded: base." in outcome.out
    first, live = models(trained).versions()
    assert not live.covers(first.about["topologies"][0]["fingerprint"])
    assert [known.grid for known in live.load().topologies] == [
        topology_of(load_case(trained / "ring"))
    ]


def test_an_update_carries_the_first_topology_the_latest_and_those_still_in_the_study():
    assert carried([False] * 6) == [0, 4, 5]
    assert carried([False, True, False, False, False, True]) == [0, 1, 3, 4, 5]


def test_a_fault_keeps_its_role_when_a_load_level_is_added(scanner, trained):
    study = trained / "ring" / "study.toml"
    study.write_text(edited(study.read_text(), "[0.9, 0.925,", "[0.875, 0.9, 0.925,"))
    outcome = tsa(scanner, trained, "update")
    assert outcome.code == 0, outcome.err
    store, versions = Store.open(trained / "store"), models(trained).versions()
    (old,), (new,) = (version.about["topologies"] for version in versions)  # one grid is one entry
    old, new = Topology.stored(store, old), Topology.stored(store, new)
    for role in ("training", "validation", "test"):
        before, now = (t.cases(role).values[:, [0, 3, -1]] for t in (old, new))
        apart = np.abs(before[:, None] - now).max(axis=(2, 3, 4))
        assert apart.min(axis=1).max() < 1e-3
        assert len(now) > len(before)


def test_a_machine_can_leave_with_few_labels(scanner, trained):
    take_out(trained, "G2:2")
    study = trained / "ring" / "study.toml"  # the others then need longer faults to lose step
    study.write_text(edited(study.read_text(), "0.35, 0.4]", "0.35, 0.4, 0.45, 0.5, 0.55, 0.6]"))
    outcome = tsa(scanner, trained, "update", "--label-share", "0.5")
    assert outcome.code == 0, outcome.err
    old, new = models(trained).live().about["topologies"]
    assert set(old["machines"]) - set(new["machines"]) == {"G2:2"}
    faults = pd.read_parquet(trained / "out" / "faults" / "faults.parquet")
    assert new["labels"] == int(0.5 * faults["label"].count())


def test_a_few_labels_are_not_enough_to_go_live(scanner, trained):
    take_out(trained, "4-5")
    outcome = tsa(scanner, trained, "update", "--label-share", "0.02")
    assert outcome.code == 1
    assert "20 cases that the gate needs" in outcome.err
    assert models(trained).live().number == 1


def test_a_model_does_not_cover_faults_of_another_kind(scanner, trained):
    study = trained / "ring" / "study.toml"
    study.write_text(edited(study.read_text(), "horizon_s = 2", "horizon_s = 1.5"))
    assert not models(trained).live().covers(topology_of(load_case(study)))
    outcome = tsa(scanner, trained, "update")
    assert "Training anew: dynamics.horizon_s changed since version 1" in outcome.err
    assert len(models(trained).live().about["topologies"]) == 1
    assert models(trained).live().covers(topology_of(load_case(study)))


def test_a_worse_model_is_not_promoted(scanner, trained):
    def spoil(network, source, **options):
        history = real(network, source, **options)
        network.head.bias.data[0] += 50  # it now calls everything stable
        return history

    real = members.train
    take_out(trained, "4-5")
    with patch.object(members, "train", spoil):
        outcome = tsa(scanner, trained, "update")
    assert outcome.code == 1
    assert "failed the gate in attempt 2" in outcome.err
    assert "Version 1 stays live, and does not cover this topology" in outcome.err
    _, *tried = models(trained).versions()
    assert models(trained).live().number == 1
    assert [version.passed for version in tried] == [False, False]
    assert np.diff([version.about["topologies"][-1]["labels"] for version in tried]) > 500
    assert summary(trained)["classifier"]["live"] is False


def test_bad_requests_are_refused(scanner, trained):
    assert_refused(tsa(scanner, trained, "update", "--scenario", "T9"), "no scenario 'T9'", "base")
    assert_refused(tsa(scanner, trained, "train", "--epochs", "0"), "epochs must be from 1")
    into_a_sweep = "--out", trained / "out" / "faults", "--store", trained / "store"
    assert_refused(scanner.run("run", trained / "ring", *into_a_sweep), "results of another kind")
