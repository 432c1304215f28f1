"""Cost curves, start costs, ramps and stored energy, as grid files give them."""

import numpy as np
import pandapower as pp
import pytest

from gridlab.errors import InputError
from gridlab.grid.read import read_grid
from tests.grid.samples import MATPOWER, edited, read_text

pytestmark = pytest.mark.filterwarnings("ignore:::pandapower")

STORE = "mpc.storage = [40 6 2 20 {} 50 70 {} 0.9 100 -50 70 0.1 0 0 0 1];"


def with_ramps(*ramps):
    text = MATPOWER
    for end, own in zip(("300 10", "80  0", "20  0", "30  0"), ramps, strict=True):
        text = edited(text, f"{end};", f"{end} 0 0 0 0 0 0 {own} 7 7;")
    return text


def test_gencost_gives_curves_and_start_costs(tmp_path):
    costs = """mpc.gencost = [2 900 1 3 0.01 10 600 0 0 0; 1 50 0 3 0 0 40 200 80 600
                              2   0 0 2 30 70 0 0 0 0;     2  0 0 3 0 5 0 0 0 0];"""
    units = read_text(tmp_path, edited(MATPOWER, "300 10;", "400 100;") + costs).units
    assert units.cost_p_mw.tolist() == [(100, 200, 300, 400), (0, 40, 80), (0, 20), ()]
    assert units.cost_per_h[0] == pytest.approx((1700, 3000, 4500, 6200))
    assert units.cost_per_h[1:].tolist() == [(0, 200, 600), (70, 670), ()]
    assert units.cost_per_mwh == pytest.approx([6200 / 400, 600 / 80, 670 / 20, 5])
    assert units.start_cost.tolist() == [900, 50, 0, 0]


def test_units_with_no_cost_no_range_or_no_limits(tmp_path):
    costs = "mpc.gencost = [2 0 0 3 1 0 9; 2 0 0 3 1 0 9; 2 NaN 0 3 0 NaN 9; 2 0 0 3 0 0 0];"
    text = edited(edited(MATPOWER, "300 10;", "Inf -Inf;"), "80  0;", "80 80;")
    units = read_text(tmp_path, text + costs).units
    assert units.cost_p_mw[0] == pytest.approx(np.linspace(0, 100, 4))
    assert units.cost_p_mw[1:].tolist() == [(), (), ()]
    assert units.cost_per_mwh[1:] == pytest.approx([80 + 9 / 80, np.nan, 0], nan_ok=True)


def test_ramp_is_of_the_longest_period_unless_the_columns_repeat(tmp_path):
    units = read_text(tmp_path, with_ramps("5 40 60", "5 40 0", "3 3 3", "0 0 0")).units
    assert units.ramp_mw_per_h.tolist() == [120, 240, 180, np.inf]
    assert np.isinf(read_text(tmp_path, MATPOWER).units.ramp_mw_per_h).all()


def test_a_store_of_powermodels_gives_out_its_energy_less_the_loss(tmp_path):
    units = read_text(tmp_path, MATPOWER + STORE.format(100, 0.8)).units
    assert (units.storage_mwh[-1], units.efficiency[-1]) == pytest.approx((90, 0.72))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MATPOWER + f"mpc.gencost = [{'2 -1 0 2 1 0;' * 4}];", "start cost must not be negative"),
        (with_ramps("0 0 -5", *["0 0 0"] * 3), "ramp rate must not be negative.* G10"),
        (MATPOWER + STORE.format(-100, 0.8), "energy of a store must not be negative.* G40"),
        (MATPOWER + STORE.format(100, 80), "efficiency of a store must be above 0 and at most 1"),
    ],
)
def test_nonsense_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, text)


def test_costs_and_storage_of_pandapower():
    net = pp.create_empty_network()
    pp.create_buses(net, 2, 110)
    pp.create_line(net, 0, 1, 1, "149-AL1/24-ST1A 110.0")
    pp.create_ext_grid(net, 0)
    pp.create_gen(net, 1, 20, min_p_mw=10, max_p_mw=40)
    pp.create_storage(net, 1, 0, max_e_mwh=50, min_e_mwh=10, max_p_mw=8, min_p_mw=-12)
    pp.create_storage(net, 1, 0, max_e_mwh=np.nan)
    pp.create_pwl_cost(net, 0, "ext_grid", [[-50, 0, 10], [0, 60, 20], [60, 100, 45]])
    pp.create_poly_cost(net, 0, "gen", 20, cp0_eur=100, cp2_eur_per_mw2=0.5)
    units = read_grid(net).units
    assert units.cost_p_mw[:2].tolist() == [(-50, 0, 60, 100), (10, 20, 30, 40)]
    assert units.cost_per_h[:2].tolist() == [(-500, 0, 1200, 3000), (350, 700, 1150, 1700)]
    assert units.cost_per_mwh[:2].tolist() == [30, 42.5]
    assert units.storage_mwh.tolist() == [0, 0, 40, 0]
    assert (units.p_min_mw[2], units.p_max_mw[2]) == (-8, 12)
