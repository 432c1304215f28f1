"""Scan SimBench's EHV grid and year as a user's own files, and check hours against pandapower.

    python benchmarks/verify_simbench.py FOLDER

The study and its results stay in FOLDER. It runs from a checkout, and exits 1 if they disagree.
"""

import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np

import gridlab

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests import simbench_year

WORST_HOURS, RANDOM_HOURS = 5, 35
VOLTAGE_TOLERANCE_PU = 1e-5
LOSS_TOLERANCE_MW = 0.01


def main(folder: Path) -> int:
    warnings.filterwarnings("ignore", module="pandapower|simbench")
    net, year = simbench_year.read_simbench()
    folder.mkdir(parents=True, exist_ok=True)
    simbench_year.write_study(folder, net, year, "parquet")
    scan_command = [sys.executable, "-m", "gridlab", "scan", "study.toml", "--out", "results"]
    subprocess.run(scan_command, cwd=folder, check=True)

    scan = gridlab.open_scan(folder / "results")
    margin = scan.hours["load_margin"].reset_index(drop=True).dropna()
    worst = margin.nsmallest(WORST_HOURS).index
    drawn = margin.drop(worst).sample(RANDOM_HOURS, random_state=0).index
    apart = simbench_year.differences(scan, net, year, np.union1d(worst, drawn)).max()
    print(f"Load margin: least {margin.min():.4f}, median {margin.median():.4f}")
    print(
        f"Largest difference from pandapower in {len(worst) + len(drawn)} hours: "
        f"{apart['voltage_pu']:.1e} p.u., and {apart['losses_mw']:.1e} MW of losses"
    )
    return int(apart["voltage_pu"] > VOLTAGE_TOLERANCE_PU or apart["losses_mw"] > LOSS_TOLERANCE_MW)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
