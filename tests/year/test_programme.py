"""Linear programmes, against arithmetic."""

import numpy as np
import pytest

from gridlab.year import programme


@pytest.mark.parametrize("stalls", [False, True])
def test_the_cheapest_units_meet_the_load_though_the_quick_settings_stall(monkeypatch, stalls):
    if stalls:
        monkeypatch.setitem(programme._QUICK, "simplex_iteration_limit", 0)
    price, size_mw, load_mw = np.array([30.0, 10.0, 20.0]), np.full(3, 100.0), np.array([150.0])
    output_mw = programme.Solver().minimise(
        price, (0 * size_mw, size_mw), (load_mw, load_mw), np.ones((1, 3))
    )
    assert output_mw == pytest.approx([0, 100, 50])
