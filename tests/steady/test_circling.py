"""Beyond a limit-induced collapse, a unit would meet its limit and leave it for ever."""

import numpy as np
import pytest

from gridlab.grid.points import OperatingPoints
from gridlab.steady import power_flow
from tests.year.small import bus, grid_of, line, unit

X_PU, LOAD_PU = 0.3, 3.2
NEEDED_MVAR = 100 * (1 - np.sqrt(1 - (LOAD_PU * X_PU) ** 2)) / X_PU  # for 1 p.u. at both ends


@pytest.mark.parametrize(("spare_mvar", "status"), [(1.0, "solved"), (-5.0, "diverged")])
def test_switching_in_circles_is_given_up_at_once(spare_mvar, status, monkeypatch):
    """With a few Mvar too little, both roots are above the set-point, so neither is valid."""
    source = unit("source", 1, 2000.0, q_min_mvar=-2000.0, q_max_mvar=2000.0, p_mw=320.0)
    condenser = unit("condenser", 2, 0.0, q_min_mvar=0.0, q_max_mvar=NEEDED_MVAR + spare_mvar)
    grid = grid_of([bus(1), bus(2, 100 * LOAD_PU)], [line(1, 2, X_PU)], [source, condenser])
    iterations, solve_queue = [], power_flow.solve_queue

    def counted(inputs, queue, work, out):
        solve_queue(inputs, queue, work, out)
        iterations.append(queue.iterations.max())

    monkeypatch.setattr(power_flow, "solve_queue", counted)
    assert power_flow.solve(grid, OperatingPoints.of_case(grid)).status.tolist() == [status]
    assert max(iterations) < 50
