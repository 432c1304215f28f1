"""The linear models that steer an operator's actions."""

import numpy as np
import pytest
from pytest import approx

from gridlab.year.linear import LinearNetwork
from tests.year.small import (
    bus,
    grid_of,
    line,
    unit,
)


def test_phase_shifter_and_tap_steer_the_dc_flow():
    # Two paths of 0.1 p.u. share 100 MW, and 0.04 rad drives 0.04 / 0.2 p.u. round the loop.
    fixed = line(1, 2, 0.08, tap_ratio=1.25, shift_deg=np.degrees(0.04))
    grid = grid_of([bus(1), bus(2, 100)], [line(1, 2, 0.1), fixed], [unit("g", 1, 200)])
    assert LinearNetwork(grid).flows_mw(np.array([100.0, -100.0])) == approx([70, 30])


def test_switches_carry_the_dc_flow_with_no_drop():
    branches = [line(1, 2, 0.0), line(2, 3, 0.1), line(1, 4, 0.3), line(4, 3, 0.0)]
    grid = grid_of([bus(1), bus(2), bus(3, 100), bus(4)], branches, [unit("g", 1, 200)])
    flows_mw = LinearNetwork(grid).flows_mw(np.array([100.0, 0.0, -100.0, 0.0]))
    assert flows_mw == approx([75, 75, 25, 25], abs=1e-4)


def ring(*opened):
    ends = [(1, 2, 0.1), (2, 3, 0.2), (3, 4, 0.15), (4, 1, 0.3), (1, 3, 0.25), (4, 5, 0.1)]
    branches = [line(*end, r=0.01, in_service=k not in opened) for k, end in enumerate(ends)]
    return grid_of([bus(n) for n in range(1, 6)], branches, [unit("a", 1, 99), unit("b", 3, 99)])


INJECTION_MW = np.array([100.0, -30.0, 20.0, -90.0, 0.0])


@pytest.mark.parametrize("opened", [[0], [4], [1, 3], [5], [2, 5]], ids=str)
def test_outage_factors_give_the_flows_of_the_grid_without_those_branches(opened):
    network = LinearNetwork(ring())
    before_mw = network.flows_mw(INJECTION_MW)
    after_mw = before_mw + before_mw[opened] @ network.outage_factors(np.array(opened))

    branches = ring().branches
    incidence = np.eye(5)[branches.from_bus] - np.eye(5)[branches.to_bus]
    flow = incidence / branches.impedance_pu.imag[:, None]
    flow[opened] = 0
    assert after_mw == approx(flow @ np.linalg.pinv(incidence.T @ flow) @ INJECTION_MW, abs=1e-6)


def test_a_transfer_splits_between_two_paths_by_their_reactances():
    branches = [line(1, 2, 0.1, r=0.02), line(1, 2, 0.3)]
    network = LinearNetwork(grid_of([bus(1), bus(2)], branches, [unit("a", 1, 9), unit("b", 2, 9)]))
    assert -np.diff(network.unit_factors(np.array([1.0, 0.0]))) == approx(0.75)
    assert network.losses_mw(np.array([75.0, 25.0])) == approx([0.02 * 75**2 / 200] * 2)
