"""Time headroom against lightsim2grid, and a plan of reinforcements against a scan.

    python benchmarks/planning.py [--json] [--data DIR] [--only NAME]

headroom        A year with N-1 at one bus of RTS-GMLC, on one core. The ratio is the CPU time of
                bisection with lightsim2grid's contingency analysis, on a sample, over gridlab's.
reinforce       RTS-GMLC with 15% more load. The ratio is the CPU time of `gridlab scan` over that
                of `gridlab reinforce`, each with an empty store, so 0.1 is ten scans' time.

These are long, and run only if named. Each is a whole command on a summer week of ACTIVSg2000,
with an empty store. Its ratio is CPU time over wall time.

headroom_2000   At one bus, in a quarter of the hours.
reinforce_2000  With the margin found in 60% of the hours.
"""

import json
import tempfile
from pathlib import Path

from harness.command_line import main
from harness.headroom import headroom_race
from harness.large_scans import large_run
from harness.processes import run_gridlab
from harness.race import Result
from harness.years import rts_folder, write_texas_week

GROWN = 'base = "rts-gmlc"\n[[variants]]\nname = "growth"\nload_growth = 0.15\n'


def plan_and_scan(shared: Path) -> Result:
    usage, summary = {}, {}
    for command in ("scan", "reinforce"):
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch)).joinpath("study.toml").write_text(GROWN)
            options = "--variant", "growth", "--data", str(rts_folder(shared))
            usage[command] = run_gridlab(folder, command, ".", *options)
            summary = json.loads((folder / "results" / "summary.json").read_bytes())
    steps = [summary["plan"]["base"], *summary["plan"]["steps"]]
    return {
        "ratio": usage["scan"].cpu_s / usage["reinforce"].cpu_s,
        "scans_of_wall_time": usage["reinforce"].wall_s / usage["scan"].wall_s,
        "hours_failing": [step["hours_failing"] for step in steps],
        **{command: vars(own) for command, own in usage.items()},
    }


BENCHMARKS = {"headroom": headroom_race, "reinforce": plan_and_scan}
LONG = {
    "headroom_2000": lambda data: large_run(
        "headroom", write_texas_week, data, "--bus", "7001", "--budget", "0.25"
    ),
    "reinforce_2000": lambda data: large_run(
        "reinforce", write_texas_week, data, "--budget", "0.6"
    ),
}

if __name__ == "__main__":
    main(__doc__, BENCHMARKS, LONG)
