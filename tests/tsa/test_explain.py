import json

import numpy as np
import pytest

import gridlab as api
from gridlab.tsa.explain import attribute
from tests.command import gridlab
from tests.pmu.faults import (
    STUDY,
    classifier,
    grid_built_once,  # noqa: F401
    simulated,
    stored,
    study,
)


def unstable_rows(count):
    return np.flatnonzero(simulated().cases.label == 0)[:count]


@pytest.mark.parametrize("model", [(), ("cnn-lstm", 600, 2)], ids=["machine-set", "cnn-lstm"])
@pytest.mark.parametrize("lost", [0.0, 0.2])
def test_attributions_add_up_to_the_change_in_log_odds(model, lost):
    case = simulated().cases[unstable_rows(1)].with_missing(lost, np.random.default_rng(0))
    found = attribute(classifier(*model), case)
    assert found.log_odds == pytest.approx(classifier(*model).ensemble.log_odds(case)[0], abs=1e-4)
    assert abs(found.unexplained) < 0.02 * abs(found.log_odds - found.undisturbed_log_odds)
    assert not found.values[np.isnan(case.values[0])].any()


def test_a_machine_that_nothing_happens_to_gets_nothing():
    case = simulated().cases[unstable_rows(1)]
    case.values[:, :, 3] = case.values[:, :1, 3]
    by_machine = np.abs(attribute(classifier(), case).values).sum(axis=(0, 2))
    assert (by_machine > 0).tolist() == [machine != 3 for machine in range(10)]


def test_the_machine_that_loses_step_ranks_high():
    """It is the one that ends furthest ahead, long after the last instant."""
    faults, ranks = simulated(), []
    for row in unstable_rows(30):
        angle = faults.trajectory(row, horizon_s=5.0)["angle_deg"][-1]
        order = attribute(classifier(), faults.cases[[row]]).values.sum(axis=(0, 2)).argsort()
        ranks.append(order.tolist().index(angle.argmax()))
    assert np.mean(np.array(ranks) < 3) >= 0.7  # chance would give 0.3


def test_the_command_names_machines_quantities_and_instants(tmp_path):
    stored(tmp_path, study(), classifier())
    fault = api.simulate(STUDY, line="28-29", position=0.9, trip="28-29", duration_s=0.12)
    ahead = fault.trajectory.tail(10).set_index("unit")["angle_deg"].idxmax()
    assert (fault.outcome, ahead) == ("unstable", "G38")
    fault.trajectory.to_csv(file := tmp_path / "fault.csv", index=False)

    times = "--fault-time", 0, "--clearing-time", 0.12
    command = "tsa", "explain", STUDY, file, "--store", tmp_path, *times
    found = json.loads(gridlab(*command, "--json").out)["explanation"]
    assert found["machines"][0]["machine"] == "G38"
    assert [row["time_s"] for row in found["instants"]] == pytest.approx(
        [-0.1, 0.012, 0.036, 0.06, 0.084, 0.108, 0.17, 0.22, 0.27, 0.32]
    )
    apart = sum(found[f"{part}_log_odds"] for part in ("undisturbed", "duration", "unexplained"))
    for table in ("machines", "quantities", "instants", "values"):
        total = apart + sum(row["log_odds"] for row in found[table])
        assert total == pytest.approx(found["log_odds"], abs=1e-3)
    assert gridlab(*command).out.partition("Machines\n")[2].split()[1] == "G38"

    few = fault.trajectory[["time_s", "unit", "vm_pu"]]
    refused = api.explain(STUDY, few, store=tmp_path, fault_time=0, clearing_time=0.12)
    assert (refused.answer, refused.summary["explanation"]) == ("uncertain", None)
    assert refused.attributions.empty
