"""The `gridlab scan` command on a large grid, with an empty store."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness.processes import OUTPUT, run_measured
from harness.race import Result


def large_scan(write_study: Callable[[Path, Path], Path], shared: Path, *options: str) -> Result:
    own_server = {key: value for key, value in os.environ.items() if not key.startswith("PREFECT_")}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        command = [sys.executable, "-m", "gridlab", "scan", str(write_study(shared, folder))]
        command += [*options, "--device", "cpu", "--store", "store", "--out", "results"]
        usage = run_measured(command, folder=folder, environment=own_server)
        print((folder / OUTPUT).read_text(encoding="utf-8"))
    return {"ratio": usage.cpu_s / usage.wall_s, **vars(usage)}
