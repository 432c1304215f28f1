"""format_1/ is what `export` reads of a scan of the two-bus study's first 48 hours.
Its classifier/ is a study of three stations, with the model that `gridlab tsa train` made of it.

They must open in every later release. If this fails, change the reader, and leave the folder.
"""

from pathlib import Path

import numpy as np
import pytest

import gridlab
from gridlab.pipeline.scan.export import solved_hour
from gridlab.report.terminal import results_text
from gridlab.store.results import Results
from tests import two_bus
from tests.command import gridlab as command
from tests.report.pages import Page

FOLDER = Path(__file__).parent / "format_1"
STORE, RING = FOLDER / "classifier", FOLDER / "classifier" / "ring"


def test_an_hour_of_the_first_format_is_exported():
    results = Results.open(FOLDER)
    load_mw = results.table("hours.parquet")["load_mw"][30].as_py()

    buses = solved_hour(results, "2021-03-02 06:00").buses

    np.testing.assert_allclose(buses.load_mw, [0, load_mw])
    np.testing.assert_allclose(buses.vm_pu, [1, two_bus.vm_pu(load_mw)], atol=1e-6)


def test_the_states_of_the_first_format_are_found():
    scan = gridlab.open_scan(FOLDER)
    load_mw = scan.hours["load_mw"]

    np.testing.assert_allclose(scan.states("units")["p_mw"], load_mw, atol=1e-4)
    np.testing.assert_allclose(scan.states("branches")["p_to_mw"], -load_mw, atol=1e-4)
    np.testing.assert_allclose(scan.states("buses")["vm_pu"][1::2], two_bus.vm_pu(load_mw))


def test_the_first_format_is_reported_without_a_verdict_on_security():
    results = Results.open(FOLDER)
    load_mw = results.table("hours.parquet")["load_mw"].to_numpy()
    outside = (two_bus.vm_pu(load_mw) < 0.9).sum()

    for text in (results_text(results), Page.of(results).text):
        assert f"Of 48 hours, 0 did not solve and {outside} left the voltage band." in text
        assert "did not judge security" in text
        assert f"{two_bus.vm_pu(load_mw.max()):.3f}" in text


@pytest.mark.parametrize(("duration_s", "outcome"), [(0.15, "stable"), (0.3, "unstable")])
def test_a_model_of_the_first_format_agrees_with_a_simulation(duration_s, outcome):
    where = {"line": "6-7", "position": 0.02, "trip": "6-7"}
    fault = gridlab.simulate(RING, duration_s=duration_s, critical=True, **where)

    times = {"fault_time": 0, "clearing_time": duration_s}
    found = gridlab.assess(RING, fault.trajectory, store=STORE, **times)

    assert found.answer == fault.outcome == outcome
    margin_s = fault.summary["critical_clearing_time_s"] - duration_s
    assert found.margin_s == pytest.approx(margin_s, abs=0.04)


def test_a_model_of_the_first_format_is_listed():
    listed = command("tsa", "versions", RING, "--store", STORE)
    assert listed.code == 0, listed.err
    assert "live" in listed.out
