"""The time and memory that the library takes to dispatch and label one year, and many."""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

from gridlab.pipeline.scan.plan import hours_per_chunk
from gridlab.steady.features import candidate_features
from gridlab.steady.margin import load_margin
from gridlab.steady.singular import sigma_min
from gridlab.year.operate import EVERY_OUTAGE, Operation, operate, operate_days, watch_list
from gridlab.year.policy.schedule import schedule_year
from gridlab.year.prepare import prepare
from harness.race import Result
from harness.years import rts_study


def one_year_and_ten(shared: Path) -> Result:
    """The ratio is ten years' CPU time over one year's."""
    one, ten = (measure_years(shared, years) for years in (1, 10))
    return {
        "ratio": ten["cpu_s"] / one["cpu_s"],
        "memory_ratio": ten["peak_memory_mb"] / one["peak_memory_mb"],
        "work": "RTS-GMLC's year, repeated. Schedule, securing, features, load margin and σmin, "
        "written to Parquet chunk by chunk, in the chunks that a scan of one year takes.",
        "one_year": one,
        "ten_years": ten,
    }


def measure_years(shared: Path, years: float) -> Result:
    """In a new process, whose peak memory is this work's alone."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_run, shared, years).result()


def _run(shared: Path, years: float) -> Result:
    threadpool_limits(1)
    study = rts_study(shared)
    settings, year = study.settings.operation, study.series
    hours, size = round(years * len(year)), hours_per_chunk(len(year), len(study.grid.buses))
    series = replace(
        year[np.arange(hours) % len(year)],
        time=pd.date_range(year.time[0], periods=hours, freq="h"),
    )
    _label(operate(prepare(study.grid, year[:24], settings), year[:24], settings))  # loads kernels

    start, labelled = time.process_time(), 0
    grid = prepare(study.grid, series, settings)
    schedule = schedule_year(grid, series, settings)
    watch = watch_list(grid, series, settings, EVERY_OUTAGE, schedule)
    with tempfile.TemporaryDirectory() as folder:
        for first in range(0, hours, size):
            part, planned = series[first : first + size], schedule[first : first + size]
            table = _label(operate_days(grid, part, settings, EVERY_OUTAGE, planned, watch))
            table.to_parquet(Path(folder, f"{first}.parquet"))
            labelled += int(table["load_margin"].count())
    return {
        "hours": hours,
        "labelled_hours": labelled,
        "hours_per_chunk": size,
        "cpu_s": time.process_time() - start,
        "peak_memory_mb": _peak_bytes() / 1e6,
    }


def _label(operation: Operation) -> pd.DataFrame:
    solution, time = operation.solution, operation.hourly.index
    return candidate_features(solution).assign(
        time=time, load_margin=load_margin(solution).value, sigma_min=sigma_min(solution)
    )


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    if sys.platform == "linux":  # where getrusage would start from the parent's peak
        status = Path("/proc/self/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
