"""Check the screened N-1 margin against every curve traced to its end.

    python benchmarks/outage_screening.py [SHARED]

ACTIVSg2000 has its case's own dispatch, scaled. Outages that have no solution in one of its hours
are left out, so that each hour has a margin.
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from harness.years import rts_year, scaled

from gridlab.grid.outages import Outage
from gridlab.grid.points import OperatingPoints
from gridlab.grid.read import read_grid
from gridlab.steady.direction import PROPORTIONAL, Direction
from gridlab.steady.n1.listing import study_outages
from gridlab.steady.n1.margin import n1_load_margin
from gridlab.steady.power_flow import solve
from gridlab.steady.solution import Solution

HOURS = 1000
LEVELS = (1.0, 0.95, 0.9)


def agrees(base: Solution, outages: Sequence[Outage], direction: Direction) -> bool:
    print(f"{base.grid.name}, {direction}")
    n1_load_margin(base[:1], outages[:8], direction)  # loads the kernels
    found = {}
    for screen in (True, False):
        started = time.process_time()
        found[screen] = n1_load_margin(base, outages, direction, screen=screen)
        each_ms = 1e3 * (time.process_time() - started) / len(base)
        print(f"  screen={screen}: {each_ms:.1f} ms an hour")
    missed = int((found[True].outage != found[False].outage).sum())
    gap = np.nanmax(np.abs(found[True].value - found[False].value))
    print(f"  {len(base)} hours, {found[False].insecure.sum()} insecure")
    print(f"  Another outage in {missed}; largest difference {gap:.1e}", flush=True)
    return not missed


def main(shared: Path) -> int:
    hours = rts_year(shared).sample(HOURS)
    passed = agrees(solve(hours.grid, hours.points), study_outages(hours.grid), PROPORTIONAL)

    grid = read_grid(shared / "data/activsg2000/case_ACTIVSg2000.m")
    level, case = np.array(LEVELS)[:, None], OperatingPoints.of_case(grid)
    base = solve(grid, scaled(case[np.zeros(len(level), dtype=int)], level, level))
    outages = study_outages(grid)
    unsolved = n1_load_margin(base, outages).unsolved.any(axis=0)
    outages = tuple(outages[k] for k in np.flatnonzero(~unsolved))
    for direction in PROPORTIONAL, Direction("dispatchable"), Direction("transfer", ("7",), ("5",)):
        passed &= agrees(base if direction == PROPORTIONAL else base[:1], outages, direction)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "shared"))
