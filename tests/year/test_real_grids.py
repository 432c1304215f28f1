"""Public grids keep their load margins as the year moves away from their cases."""

from importlib.util import find_spec
from pathlib import Path

import pandapower.networks
import pytest
from pytest import approx

from gridlab.grid.points import OperatingPoints
from gridlab.grid.read import read_grid
from gridlab.steady.margin import load_margin
from gridlab.steady.power_flow import solve
from tests.year.small import run

ANDES = Path(find_spec("andes").origin).parent / "cases"
CASES = {
    "nordic44": lambda _: ANDES / "nordic44/N44_BC.raw",
    "wecc179": lambda _: ANDES / "wecc/wecc.raw",
    "npcc": lambda _: ANDES / "npcc/npcc.raw",
    "wecc240": lambda shared: shared("data/wecc240/wecc240.raw"),
    "wecc179_v30": lambda shared: shared("data/public-raw/griddyn/powerflowWECC179_v30.raw"),
}


@pytest.mark.parametrize("security", ["none", "n-1"])
@pytest.mark.parametrize("name", CASES)
def test_a_grid_keeps_half_its_margin_down_to_60_per_cent_of_its_load(name, security, shared):
    case = read_grid(CASES[name](shared))
    own = load_margin(solve(case, OperatingPoints.of_case(case), adjust=True)).value[0]
    _, operation = run(case, [1.0, 0.85, 0.7, 0.6], policy="case", security=security)
    margins, online = (
        load_margin(operation.solution).value,
        operation.points.unit_online.sum(axis=1),
    )

    assert (margins >= own / 2).all()
    assert online[-1] < case.units.online.sum()
    if security == "none":
        assert margins[0] == approx(own, abs=0.01)


def test_a_unit_that_cannot_absorb_mvar_is_stopped_at_light_load():
    """Two units of case39 make at least 140 and 150 Mvar, and with them there is no solution."""
    grid, operation = run(read_grid(pandapower.networks.case39()), [0.55], security="none")
    stopped = operation.actions.query("action == 'stop'").element
    assert operation.status.tolist() == ["solved"]
    assert len(stopped) and (grid.units.q_min_mvar[grid.units.name == stopped.iloc[0]] > 0).all()
