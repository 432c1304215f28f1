"""Judge RTS-GMLC's headroom again, in lightsim2grid. Exits 1 if an hour differs.

    gridlab scan rts-gmlc --out SCAN
    gridlab headroom rts-gmlc --bus 103 --bus 118 --bus 207 --out HEADROOM
    python benchmarks/verify_headroom.py SCAN HEADROOM

In hours drawn at random, the criteria must be met, or no worse, at 1 MW under the headroom. The
limit that is named must be broken at 2% or 2 MW over it, whichever is more. Each state is solved as
in verify_securing.py. The load margin is not judged, so an hour that it binds counts as different.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from harness.headroom import Key, State, with_load, worsened
from verify import lightsim_voltages
from verify_securing import flow_mva, outages_in_lightsim

import gridlab
from gridlab.grid.model import Grid
from gridlab.grid.points import OperatingPoints
from gridlab.grid.read import read_grid
from gridlab.grid.write import write_case
from gridlab.steady.hour import solved_case
from gridlab.steady.power_flow import solve
from gridlab.store.sweep import scanned_points

HOURS = 50


def violations(grid: Grid, points: OperatingPoints) -> dict[Key, float]:
    hour = solve(grid, points)
    with tempfile.TemporaryDirectory() as folder:
        write_case(solved_case(hour, 0), path := Path(folder, "hour.m"))
        case, voltage_pu = read_grid(path), lightsim_voltages(path)
    after, vm_pu, flows = outages_in_lightsim(hour, case)
    return State(
        grid=grid,
        points=replace(points, unit_p_mw=hour.unit_p_mw()),
        outages=[after.problem.outages[k].name for k in after.problem.outage_of_case],
        vm_pu=np.vstack([np.abs(voltage_pu), vm_pu]),
        flow_mva=np.vstack([flow_mva(case, voltage_pu), flows]),
    ).violations()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("headroom", type=Path)
    options = parser.parse_args()
    scan, found = (
        gridlab.open_scan(options.scan),
        pd.read_parquet(options.headroom / "headroom.parquet"),
    )
    agreeing = 0
    for row in (
        found.fillna({"element": "", "outage": ""}).sample(HOURS, random_state=0).itertuples()
    ):
        grid, hour = scanned_points(scan.results, scan.hours.index.get_indexer([row.time]))
        bus, mw = int(row.direction.removeprefix("load at bus ")), row.headroom_mw
        before, under, over = (
            violations(grid, with_load(grid, hour, bus, tried))
            for tried in (0.0, max(mw - 1, 0.0), max(1.02 * mw, mw + 2))
        )
        named = (
            ("reserve", "", "") if row.limit == "reserve" else (row.limit, row.element, row.outage)
        )
        met, broken = not worsened(before, under), named in worsened(before, over)
        agreeing += met and broken
        print(f"{row.time}, {row.direction}: {mw:.1f} MW, {' '.join(named)}", end="")
        print(
            ""
            if met and broken
            else f"; DIFFERS: {worsened(before, under)}, {worsened(before, over)}"
        )
    print(f"lightsim2grid agrees in {agreeing} of {HOURS} hours.")
    return int(agreeing < HOURS)


if __name__ == "__main__":
    sys.exit(main())
