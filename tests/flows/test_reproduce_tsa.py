"""The classifier's study, on three stations and a few hundred faults."""

import json
import shutil
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from gridlab.pipeline.learn.training import judge
from gridlab.pipeline.papers.adaptive_tsa.design import Method
from gridlab.store.models import Models
from tests.command import assert_refused, gridlab
from tests.service import three_machines

SECOND = "light & <b>"
STUDY = """
[dynamics]
positions = [0.02, 0.2, 0.5, 0.8, 0.98]
kinds = ["three_phase"]
durations_s = [0.05, 0.1, 0.15, 0.3, 0.4, 0.5]
load_levels = [0.98, 1.0]
horizon_s = 2.0
scenarios = [
    { name = "whole" },
    { name = "light & <b>", load_levels = [0.97, 0.975] },
    { name = "weak", out_of_service = ["4-7"] },
]

[tsa]
members = 2
epochs = 3
update_epochs = 1
extra_cases = 600
miss_rate = 0.2
least_accuracy = 0.5
"""


def judge_but_refuse_one(candidates, topologies, *others):
    classifier, gate = judge(candidates, topologies, *others)
    refused = (others[-1], topologies[-1].name) == (1, SECOND)
    return classifier, gate | {"passed": gate["passed"] and not refused}


@patch("gridlab.pipeline.learn.training.judge", judge_but_refuse_one)
@patch("gridlab.pipeline.papers.adaptive_tsa.plan.SEEDS", 2)
@patch("gridlab.pipeline.papers.adaptive_tsa.design.MISSING_SHARES", (0.3,))
@patch("gridlab.pipeline.papers.adaptive_tsa.shallow.TREES", 10)
def reproduce(scanner, folder):
    quick = ["--epochs", 1, "--update-epochs", 1, "--label-share", 0.2]
    places = ["--out", folder / "out", "--store", folder / "store"]
    outcome = scanner.run("reproduce", "adaptive-tsa", folder, *quick, *places)
    assert outcome.code == 0, outcome.err
    return json.loads((folder / "out" / "summary.json").read_text(encoding="utf-8")), outcome.out


@pytest.fixture(scope="module")
def reproduced(scanner, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ring")
    three_machines.write_study(folder, more=STUDY)
    return folder, *reproduce(scanner, folder)


def test_every_method_is_scored_on_the_frozen_cases(reproduced):
    folder, summary, printed = reproduced
    sizes = summary["tsa_study"]["topologies"]
    scores = pd.read_parquet(folder / "out" / "scores.parquet").query("role == 'test'")
    cases = scores.groupby("experiment")["cases"].agg(set)

    assert set(Method) < set(scores["row"])
    assert cases["classifiers"] == {sizes["whole"]["test"]}
    assert cases["labels"] == cases["missing"] == {sizes[SECOND]["test"]}
    assert cases["sequence"] == set(np.cumsum([size["test"] for size in sizes.values()]))
    assert all(method in printed for method in Method)


def test_the_default_model_is_filed_apart_and_scores_as_its_versions_say(reproduced):
    folder, summary, _ = reproduced
    scores = pd.read_parquet(folder / "out" / "default_model.parquet").set_index(["title", "seed"])
    names = {v["seed"]: v["model"] for v in summary["tsa_study"]["default_model"]["versions"]}

    assert len(set(names.values())) == 2
    labels = [v["labels"] for v in summary["tsa_study"]["default_model"]["versions"]]
    assert labels[1] == 0.05 * 360 < labels[2]
    assert not Models(folder / "store", summary["study"]).versions()
    for seed, name in names.items():
        first = next(v for v in Models(folder / "store", name).versions() if v.passed)
        stated = first.about["topologies"][0]["test"]
        assert scores.loc[("whole, random split", seed), "accuracy"] == stated["accuracy"]


def test_a_stopped_study_resumes_with_the_same_result(scanner, reproduced):
    folder, whole, _ = reproduced
    networks = (folder / "store" / "train_and_test").glob("*/network.parquet")
    shutil.rmtree(min(networks).parent)

    resumed, _ = reproduce(scanner, folder)

    computed = {name: s["computed"] for name, s in resumed["stages"].items() if s["computed"]}
    assert computed == {"train_and_test": 1}
    assert resumed["tsa_study"] == whole["tsa_study"]


def test_a_refused_update_is_reported_and_the_sequence_goes_on(reproduced):
    folder, summary, printed = reproduced
    versions = summary["tsa_study"]["default_model"]["versions"]
    scores = pd.read_parquet(folder / "out" / "default_model.parquet").set_index(["title", "seed"])

    assert [v["passed"] for v in versions if v["seed"] == 1][-2:] == [False, True]
    assert f"Seed 1: the gate refused the update to {SECOND}" in printed
    assert scores.loc[("whole after that update", 1), "accuracy_change"] == 0


def test_the_page_has_its_plots_and_keeps_names_as_text(reproduced):
    page = (reproduced[0] / "out" / "report.html").read_text(encoding="utf-8")
    assert page.count('<div class="plot"') == 4
    assert "light &amp; &lt;b&gt;" in page
    assert SECOND not in page


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["ieee39"], "two or more"), (["--label-share", 0.9], "from 0.01 to 0.45; got 0.9")],
)
def test_bad_input_is_refused_before_anything_is_stored(tmp_path, arguments, words):
    places = ["--out", tmp_path / "out", "--store", tmp_path / "store"]
    assert_refused(gridlab("reproduce", "adaptive-tsa", *arguments, *places), words)
    assert not list(tmp_path.iterdir())
