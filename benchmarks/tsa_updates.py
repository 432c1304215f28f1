"""The cost of five successive line outages, each followed by `gridlab tsa update`.

    python benchmarks/tsa_updates.py [--keep DIR] [--json]

The study is that of `gridlab init`, less the settings that keep its training short. Each outage is
added to those before it. The figures cover every process, the scan and the servers included.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from dynamics_large import watched

from gridlab.study.sample import write_sample_study

LINES = ("26-27", "4-14", "16-24", "6-7", "17-18")


def runs(folder: Path) -> Iterator[dict[str, Any]]:
    write_sample_study(folder)
    text = (folder / "study.toml").read_text(encoding="utf-8").partition("[tsa]")[0]
    for count in range(len(LINES) + 1):
        outages = f"[grid]\nout_of_service = {json.dumps(LINES[:count])}"
        (folder / "study.toml").write_text(text.replace("[grid]", outages), encoding="utf-8")
        out = f"out-{count}"
        cost = watched(["tsa", "update", ".", "--out", out, "--device", "cpu"], folder)
        summary = json.loads((folder / out / "summary.json").read_text(encoding="utf-8"))
        yield {
            "outages": count,
            **cost,
            "attempts": summary["gate"]["attempts"],
            "topologies_covered": len(summary["topologies"]),
            "accuracy": summary["test"]["accuracy"],
            "uncertain": summary["assessed"]["uncertain_share"],
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="an empty folder to leave the results in")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        rows = list(runs(options.keep or Path(scratch)))
    print(json.dumps(rows, indent=2) if options.json else pd.DataFrame(rows).to_string(index=False))


if __name__ == "__main__":
    main()
