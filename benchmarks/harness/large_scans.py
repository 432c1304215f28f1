"""A command on a large grid, with an empty store."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from harness.processes import OUTPUT, run_gridlab
from harness.race import Result


def large_run(
    command: str, write_study: Callable[[Path, Path], Path], shared: Path, *options: str
) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        usage = run_gridlab(folder, command, str(write_study(shared, folder)), *options)
        print((folder / OUTPUT).read_text(encoding="utf-8"))
    return {"ratio": usage.cpu_s / usage.wall_s, **vars(usage)}
