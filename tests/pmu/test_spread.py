"""A machine on another clock is found by the network, however few of the others feel the fault."""

import numpy as np
import pytest

from benchmarks.tsa_cases import recorded
from gridlab.errors import InputError
from gridlab.grid.read import read_grid
from gridlab.pmu.fleet import Fleet
from gridlab.pmu.recording import ACTIVE, VOLTAGE
from gridlab.pmu.spread import least_dips
from tests import two_bus
from tests.pmu.faults import fleet, measured, severe, simulated

SOURCE = f"    7 300 0 {two_bus.Q_MAX_MVAR} -{two_bus.Q_MAX_MVAR} 1 100 1 1000 0;\n"


def dips_pu():
    voltage = simulated().cases.values[..., VOLTAGE]
    return np.abs(voltage[:, 1] - voltage[:, 0]).astype(float)


def recording(row):
    return recorded(simulated().trajectory(row), 30, np.random.default_rng(row))


def test_a_line_and_a_far_machine_divide_the_dip(tmp_path):
    both = two_bus.CASE.replace(SOURCE, SOURCE + SOURCE.replace("7 300", "9 0"))
    (tmp_path / "case.m").write_text(both)
    grid, reactance_pu, unused = read_grid(tmp_path / "case.m"), np.array([0.05, 0.3]), np.empty(0)
    pair = Fleet(
        grid=grid,
        machines=tuple(grid.units.name),
        short_circuit_mva=100 / reactance_pu,
        **dict.fromkeys(["inertia_mws", "least", "most"], unused),
    )
    passed_on = reactance_pu / (reactance_pu + two_bus.X_PU)
    assert least_dips(np.array([0.4, 0]), pair) == pytest.approx([0.4, 0.4 * passed_on[1]])
    assert least_dips(np.array([0, 0.4]), pair) == pytest.approx([0.4 * passed_on[0], 0.4])


def test_a_simulated_machine_dips_about_as_much_as_the_others_say_it_must():
    dips = dips_pu()
    least = np.array([least_dips(dip, fleet()) for dip in dips])
    assert np.median(dips / least) == pytest.approx(1, abs=0.15)
    assert (dips > 0.3 * least).all()


@pytest.mark.parametrize("without", [[], ["vm_pu"], ["p_mw"]])
def test_a_late_machine_beside_a_fault_that_most_hardly_feel(without):
    dips = dips_pu()
    local = (np.median(dips, axis=1) < 0.04) & (dips.max(axis=1) > 0.1)
    assert local.sum() >= 4
    for row in np.flatnonzero(local)[:4]:
        table, duration_s = recording(row).drop(columns=without), simulated().faults.duration_s[row]
        measured(table, 0, duration_s)

        nearest, numbers = fleet().machines[dips[row].argmax()], list(table)[2:]
        own = table["unit"] == nearest
        steady = table.loc[own & (table["time_s"] < -0.02), numbers].to_numpy()
        table.loc[own, numbers] = steady[np.arange(own.sum()) % len(steady)]
        with pytest.raises(InputError, match=f"no trace in {nearest},"):
            measured(table, 0, duration_s)


def test_an_early_machine_that_is_already_swinging():
    table, duration_s = recording(severe()), simulated().faults.duration_s[severe()]
    machine, values = dips_pu()[severe()].argmax(), simulated().cases.values[severe()]
    own = table["unit"] == fleet().machines[machine]
    swing = np.sin(2 * np.pi * 0.7 * table.loc[own, "time_s"])
    table.loc[own, "vm_pu"] = values[0, machine, VOLTAGE] + 0.05 * swing
    table.loc[own, "p_mw"] = values[0, machine, ACTIVE] * (1 + 0.3 * swing)
    table.loc[own, "q_mvar"] = 100 + 50 * swing
    with pytest.raises(InputError, match=f"no trace in {fleet().machines[machine]},"):
        measured(table, 0, duration_s)
