from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gridlab.dynamics.pmu.recording import Recording
from gridlab.dynamics.settings import DynamicsSettings
from gridlab.pipeline.learn.hours import LEAST_HOURS, hour_roles
from gridlab.pipeline.learn.roles import BY_FAULT
from gridlab.pipeline.learn.starts import Starts
from gridlab.report.assessment import simulate_command

MACHINES = ("A", "B", "C", "D")


def year(hours, seed=0):
    """C is off in a third of the hours, and D runs only in hour 7."""
    rng = np.random.default_rng(seed)
    running = np.c_[np.ones((hours, 2)), rng.random(hours) > 1 / 3, np.arange(hours) == 7] > 0
    values = rng.uniform([0.98, 100, -50], [1.05, 600, 150], (hours, len(MACHINES), 3))
    return Starts(
        machines=MACHINES,
        row=np.arange(hours),
        time=pd.date_range("2030-01-01", periods=hours, freq="h").astype(str).to_numpy(str),
        running=running,
        values=np.where(running[..., None], values, [np.nan, 0, 0]).astype(np.float32),
    )


def recording(starts, hour, *, without=(), noise=0.0):
    shown = starts.running[hour] & ~np.isin(MACHINES, without)
    values = np.zeros((2, len(MACHINES), 5))
    values[0][:, [1, 3, 4]] = starts.values[hour]
    values *= 1 + noise * np.random.default_rng(hour).standard_normal(values.shape)
    machines = tuple(np.array(MACHINES)[shown])
    return Recording(
        time_s=np.array([-0.1, 0.05]), machines=machines, values=values[:, shown], duration_s=0.1
    )


def test_training_has_the_extremes_the_commitments_and_the_preferred_hours():
    starts = year(4000)
    left_to_training = np.flatnonzero(hour_roles(starts, [], 10**6) == "training")
    roles = hour_roles(starts, np.r_[left_to_training[-20:], 9999], 4000)
    counts = [np.sum(roles == role) for role in ("training", "validation", "test", "calibration")]
    assert counts == [100, 40, 60, 100]
    trained = roles == "training"
    assert trained[left_to_training[-20:]].all()
    assert {*map(tuple, starts.running[trained])} == {*map(tuple, starts.running)}
    values = np.where(starts.running[..., None], starts.values, np.nan)
    for extreme in (np.nanmin, np.nanmax):
        assert np.mean(extreme(values[trained], axis=0) == extreme(values, axis=0)) > 0.8


def test_an_hour_is_held_out_by_its_time_whatever_the_grid_and_the_budget():
    first, second = hour_roles(year(4000), [], 4000), hour_roles(year(3000, 1), [3, 4], 8000)
    both = (first[:3000] != "") & (second != "")
    moved = both & (first[:3000] != second)  # only to be among one year's extremes
    assert both.sum() > 200
    assert moved.sum() < 10
    assert ((first[:3000] == "training") | (second == "training"))[moved].all()


def test_too_few_hours_are_divided_by_fault():
    assert set(hour_roles(year(LEAST_HOURS - 1), [], 4000)) == {BY_FAULT}


@pytest.mark.parametrize("noise", [0.0, 0.001])
def test_a_recording_finds_its_hour_and_what_is_off_in_it(noise):
    starts = Starts.from_table(year(500).to_table())
    for hour in range(40):
        found = starts.match(recording(starts, hour, noise=noise))
        assert found.time == starts.time[hour]
        assert found.offline == set(np.array(MACHINES)[~starts.running[hour]])
    assert starts.match(recording(year(500, seed=1), 0)) is None


def test_an_unmeasured_machine_is_not_offline_though_a_like_hour_has_it_off():
    starts = year(500)
    on, off = starts.running[:, 2].argmax(), starts.running[:, 2].argmin()
    values = starts.values.copy()
    values[off, :2] = values[on, :2]
    starts = replace(starts, values=values)
    assert starts.match(recording(starts, on, without=["C"], noise=0.001)).offline == {"D"}
    assert starts.match(recording(starts, on, without=["B", "C"])) is None


def test_half_of_the_machines_do_not_tell_the_hour():
    starts = year(500)
    starts.running[7], starts.values[7, 2] = True, [1, 300, 0]
    assert starts.match(recording(starts, 7, without=["D"])).time == starts.time[7]
    assert starts.match(recording(starts, 7, without=["C", "D"])) is None


def test_the_command_for_an_hour_has_the_kind_of_fault_that_the_study_has():
    settings = DynamicsSettings(fault_reactance_pu=0.02, kinds=("single_phase",), trip=False)
    words = simulate_command("ring", None, None, "2030-01-01 07:00", 0.1, settings)
    assert words.endswith("--fault-line LINE --fault-x 0.02 --single-phase")
