"""Compare, headroom and reinforce over Prefect and Dask, on a feeder of two circuits."""

import json

import pandas as pd
import pytest

from tests.planning.studies import FIXED, LEVELS, feeder, write_study
from tests.year.small import far_end_pu

X, RATING = 0.05, 90.0
OVERLOADED = 100 * LEVELS / far_end_pu(100 * LEVELS + 0j, X) > RATING  # on one circuit


@pytest.fixture(scope="module")
def run(services, tmp_path_factory):
    folder = tmp_path_factory.mktemp("planning")
    third = {"name": "third", "add_branch": [{"like": "one"}]}
    write_study(folder, feeder(x=X, rating_mva=RATING), operation=FIXED, variants=[third])

    def run(command, *options):
        places = ["--out", folder / command, "--store", folder / "store"]
        outcome = services.run(command, folder, *places, *options)
        assert outcome.code == 0, outcome.err
        return folder / command

    return run


def test_a_third_circuit_cures_every_overloaded_hour(run):
    hours = pd.read_parquet(run("compare") / "differences.parquet").query("scan == 'third'")
    assert hours["change"].eq("cured").fillna(False).tolist() == OVERLOADED.tolist()


def test_the_overloaded_hours_have_no_headroom(run):
    hours = pd.read_parquet(run("headroom", "--bus", "2") / "headroom.parquet")
    assert hours["existing"].tolist() == OVERLOADED.tolist()
    assert not hours["headroom_mw"][OVERLOADED].any()


def test_a_plan_leaves_no_hour_and_comes_from_the_store_next_time(run):
    first, second = (json.loads((run("reinforce") / "summary.json").read_bytes()) for _ in "12")

    assert first["plan"]["base"]["hours_failing"] == OVERLOADED.sum()
    assert first["plan"]["steps"][-1]["hours_failing"] == 0
    assert second["plan"] == first["plan"]
    assert {stage["computed"] for stage in second["stages"].values()} == {0}
