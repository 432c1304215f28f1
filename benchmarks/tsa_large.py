"""Train on the 2,000-bus case, then update with five units removed, from an empty store.

    python benchmarks/tsa_large.py [--shared DIR] [--keep DIR] [--json]

Its machines all have the same large inertia, and no fault of 0.6 s or less upsets them. So the
faults here last far longer than any protection would allow: this shows scale, not realism.
"""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dynamics_large import GRID_AND_FAULTS, watched

SETTINGS = """
durations_s = [0.6, 0.8, 1.0, 1.2, 1.4]
load_levels = [0.9, 0.95]
lines = {lines}

[tsa]
cases = 2000
extra_cases = 6000

[[dynamics.scenarios]]
name = "whole"

[[dynamics.scenarios]]
name = "five units out"
out_of_service = ["G6215", "G6216", "G7389", "G2057", "G8129"]
"""


def lines_at_500_kv(data: Path) -> list[str]:
    from gridlab.dynamics.faults import lines_of
    from gridlab.grid.read import read_grid

    grid = read_grid(data / "case_ACTIVSg2000_1.raw")
    lines = lines_of(grid)
    return grid.branches.name[
        lines[grid.buses.base_kv[grid.branches.from_bus[lines]] >= 500]
    ].tolist()


def train_and_update(data: Path, scratch: Path) -> dict[str, Any]:
    lines = json.dumps(lines_at_500_kv(data))
    study = (GRID_AND_FAULTS + SETTINGS).format(folder=data.resolve().as_posix(), lines=lines)
    (scratch / "study.toml").write_text(study)
    found = {}
    for step in ("train", "update"):
        cost = watched(["tsa", step, ".", "--out", step], scratch)
        summary = json.loads((scratch / step / "summary.json").read_text(encoding="utf-8"))
        found[step] = cost | {key: summary[key] for key in ("topologies", "margin", "stages")}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[2] / "shared")
    parser.add_argument("--keep", type=Path, help="an empty folder to leave the results in")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        data = options.shared / "data" / "activsg2000" / "dynamics"
        found = train_and_update(data, options.keep or Path(scratch))
    if options.json:
        json.dump(found, sys.stdout, indent=2)
        return
    for step, cost in found.items():
        print(
            f"{step}: {cost['wall_s']:.0f} s, {cost['cpu_s']:.0f} CPU s, "
            f"{cost['peak_memory_gb']:.1f} GB"
        )


if __name__ == "__main__":
    main()
