"""A classifier for two days of a ring of stations, one of whose machines is off at night."""

import json
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

import gridlab
from gridlab.pipeline.faults.points import load_levels
from gridlab.pipeline.learn.plan import plan_learning
from gridlab.pipeline.learn.topology import Topology
from gridlab.store.entries import Store
from gridlab.store.learning import cases_from_table
from gridlab.store.models import Models
from gridlab.store.results import Results
from gridlab.study import load_case
from tests.command import gridlab as command
from tests.flows.test_learn import FREE_VALVES
from tests.service.three_machines import write_study

NIGHT, DAY = "2030-01-02 03:00", "2030-01-02 13:00"
SETTINGS = """
[year]
load = "load.csv"
load_by = "system"
dispatch = "dispatch.csv"
[scan]
targets = ["sigma_min"]
[reduction]
representatives = 4
[dynamics]
horizon_s = 2
kinds = ["three_phase"]
durations_s = [0.05, 0.15, 0.25, 0.35, 0.45]
[tsa]
members = 1
cases = 2000
extra_cases = 2400
miss_rate = 0.05
false_alarm_rate = 0.05
least_accuracy = 0.9
"""


@pytest.fixture(scope="module")
def study(scanner, tmp_path_factory):
    folder = tmp_path_factory.mktemp("year") / "Anne's ring; two days"
    write_study(folder, dyr=FREE_VALVES, more=SETTINGS)
    time = pd.date_range("2030-01-01", periods=48, freq="h", name="time")
    by_day, rng = time.hour >= 8, np.random.default_rng(0)
    mw = pd.DataFrame(rng.uniform(0.9, 1, (48, 4)) * [600, 250, 200, 480], time)
    mw = mw.set_axis(["G1", "G2:1", "G2:2", "G3"], axis=1)
    mw["G2:2"] *= by_day
    mw.to_csv(folder / "dispatch.csv")
    (0.99 * mw.sum(axis=1)).rename("load").to_csv(folder / "load.csv")
    places = "--out", folder / "out", "--store", folder / "store"
    outcome = scanner.run("tsa", "train", folder, *places)
    assert outcome.code == 0, outcome.err
    assert "of new faults uncertain" in outcome.out
    return folder


def simulated(study, time, duration_s=0.05):
    where = {"line": "6-7", "trip": "6-7", "hours": study / "out" / "scan", "time": time}
    return gridlab.simulate(study, duration_s=duration_s, **where)


def assessed(study, table, duration_s=0.05):
    times = {"fault_time": 0, "clearing_time": duration_s}
    return gridlab.assess(study, table, store=study / "store", **times)


def test_no_hour_has_two_roles(study):
    store = Store.open(study / "store")
    (folder,) = (store.root / "models").glob("*/")
    topology = Topology.stored(store, Models(store.root, folder.name).live().about["topologies"][0])
    drawn = cases_from_table(topology.calibration.table("cases"))
    roles = [topology.to_train_on(), drawn, topology.cases("validation"), topology.cases("test")]
    hours = [{*np.nansum(cases.values[:, 0, :, 3], axis=1).round(2)} for cases in roles[1:]]
    trained = {*np.nansum(topology.cases("training").values[:, 0, :, 3], axis=1).round(2)}
    assert len(trained.union(*hours)) == len(trained) + sum(map(len, hours)) == 48
    assert set(drawn.line) > set(roles[0].line)


def test_a_machine_that_is_off_in_its_hour_need_not_be_named(study):
    found = assessed(study, simulated(study, NIGHT).trajectory)
    assert (found.answer, found.advice, found.summary["hour"]) == ("stable", None, NIGHT)
    assert "count as offline: G2:2." in found.summary["notes"][0]


def test_one_that_ran_unmeasured_is_uncertain_and_the_command_simulates_it(study, tmp_path):
    fault = simulated(study, DAY)
    fault.trajectory.query("unit != 'G2:2'").to_csv(file := tmp_path / "fault.csv", index=False)
    times = "--fault-time", 0, "--clearing-time", 0.05
    printed = command("tsa", "assess", study, file, *times, "--store", study / "store").out
    assert "uncertain" in printed
    assert "What to do: Name in --offline" in printed

    (line,) = [line for line in printed.splitlines() if line.startswith("  gridlab simulate")]
    words = ["6-7" if word == "LINE" else word for word in shlex.split(line)]
    again = json.loads(command(*words[1:], "--json").out)
    assert again["peak_angle_deg"] == fault.peak_angle_deg


def test_a_new_dispatch_of_the_same_load_is_learnt_even_with_few_labels(scanner, study, tmp_path):
    store, file = shutil.copytree(study / "store", tmp_path / "store"), study / "dispatch.csv"
    before, mw = file.read_text(), pd.read_csv(file, index_col=0)
    mw.assign(G1=mw["G1"] + 10, G3=mw["G3"] - 10).to_csv(file)
    try:
        places = "--out", tmp_path / "out", "--store", store
        outcome = scanner.run("tsa", "update", study, "--label-share", 0.5, *places)
    finally:
        file.write_text(before)
    assert outcome.code == 0, outcome.err
    assert "version 2 went live" in outcome.out


def test_a_model_of_a_year_is_not_adapted_to_load_levels(study, tmp_path):
    case, places = load_case(study), {"store": study / "store", "out": tmp_path}
    year = plan_learning(case, Results.open(study / "out" / "scan"), **places)
    levels = plan_learning(case, load_levels(case), **places)
    assert year.why_not_adapt(year.models.live()) is None
    assert levels.why_not_adapt(year.models.live()) == "the year changed since version 1"
