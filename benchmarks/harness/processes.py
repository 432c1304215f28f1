"""Run a command, and measure it together with every process that it starts."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_EVERY_S = 0.25
OUTPUT = "output.txt"


@dataclass(frozen=True, kw_only=True)
class Usage:
    wall_s: float
    cpu_s: float
    peak_memory_gb: float  # resident sets added up, so a page counts in each process that shares it


def run_measured(command: Sequence[str], *, folder: Path, environment: Mapping[str, str]) -> Usage:
    """Its standard output goes to OUTPUT in `folder`. Raises RuntimeError if it fails."""
    log, peak_bytes = folder / "errors.txt", 0
    before, start = os.times(), time.perf_counter()
    with (
        log.open("wb") as errors,
        (folder / OUTPUT).open("wb") as output,
        subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=errors
        ) as process,
    ):
        waiting = threading.Thread(target=process.wait)  # which ends as soon as the command does
        waiting.start()
        while waiting.is_alive():
            peak_bytes = max(peak_bytes, _resident_bytes(process.pid))
            waiting.join(SAMPLE_EVERY_S)
    wall_s, after = time.perf_counter() - start, os.times()
    if process.returncode:
        raise RuntimeError(f"{subprocess.list2cmdline(command)} failed:\n{log.read_text()}")
    return Usage(
        wall_s=wall_s,
        cpu_s=(after.children_user - before.children_user)
        + (after.children_system - before.children_system),
        peak_memory_gb=peak_bytes / 1e9,
    )


def run_gridlab(folder: Path, *arguments: str) -> Usage:
    """A command on a server of its own, with `store` and `results` in the folder."""
    command = [sys.executable, "-m", "gridlab", *arguments, "--device", "cpu"]
    command += ["--store", "store", "--out", "results"]
    own_server = {key: value for key, value in os.environ.items() if not key.startswith("PREFECT_")}
    return run_measured(command, folder=folder, environment=own_server)


def usable_cores() -> int:
    """As the scan's cluster counts them, which respects affinity and a container's quota."""
    from dask.system import CPU_COUNT

    return CPU_COUNT


def _resident_bytes(pid: int) -> int:
    total = 0
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
    return total
