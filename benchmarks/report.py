"""Measure the size of a year's report, and the time to make it, from a short scan's results.

    python benchmarks/report.py RESULTS [--violations N] [--page FILE]

The scan's days are repeated to 8,784 hours. In each copy every figure is moved at random, and the
names in the lists are drawn anew, so that compression gains nothing from the repetition. With
`--violations`, a scan with N-1 gets so many violations and failing outages in every hour.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from gridlab.report.findings.chapters import reader
from gridlab.report.page import report_html
from gridlab.store.results import ResultFiles, Results, replace_results

HOURS = 8784
LISTS = ("actions.parquet", "cures.parquet", "outages.parquet", "violations.parquet")
RANDOM = np.random.default_rng(0)


def enlarged(results: Results, violations: int) -> ResultFiles:
    read = reader(results)
    times = pd.DatetimeIndex(read("hours.parquet")["time"])
    copies = range(math.ceil(HOURS / len(times)))
    names = {
        "outage": read("outage_list.parquet")["outage"].to_numpy(),
        "element": read("extremes.parquet")["element"].unique().to_numpy(),
    }

    def parts(name: str) -> Iterator[pa.Table]:
        rows = read(name)
        if "severity" in rows:
            rows = rows[rows["severity"] != 0]
        if violations and name in LISTS[2:]:
            rows = rows.sample(violations * len(times), replace=True, random_state=RANDOM)
            rows["time"] = times.repeat(violations)
        for copy in copies:
            part = moved(rows).assign(time=rows["time"] + pd.Timedelta(hours=copy * len(times)))
            for column in names.keys() & part if name in LISTS else ():
                part[column] = RANDOM.choice(names[column], len(part))
            yield pa.Table.from_pandas(part, preserve_index=False)

    points = [name for name in results.summary["files"] if name.startswith("case/points-")]
    operated = pd.concat(map(read, points))[["unit_online", "unit_p_mw"]]
    for copy in copies:
        order = RANDOM.permutation(len(operated))
        yield f"case/points-{copy:03}.parquet", operated.iloc[order]
    for name in results.summary["files"].keys() - {*points, "report.html"}:
        repeats = name in (*LISTS, "hours.parquet", "extremes.parquet")
        yield name, parts(name) if repeats else results.file(name)


def moved(rows: pd.DataFrame) -> pd.DataFrame:
    figures = rows.select_dtypes("float")
    return rows.assign(**(figures * RANDOM.normal(1, 0.02, figures.shape)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("results", type=Path, help="the folder of a scan of whole days")
    parser.add_argument("--violations", type=int, default=0, metavar="N")
    parser.add_argument("--page", type=Path, metavar="FILE", help="keep the page")
    options = parser.parse_args()
    short = Results.open(options.results)
    with tempfile.TemporaryDirectory() as scratch:
        year = replace_results(Path(scratch), enlarged(short, options.violations), short.summary)
        start = time.process_time()
        page = report_html(year.summary, reader(year)).encode()
        seconds, hours = time.process_time() - start, len(year.table("hours.parquet"))
    print(f"{hours:,} hours: {len(page) / 1e6:.1f} MB in {seconds:.1f} CPU seconds")
    if options.page:
        options.page.write_bytes(page)


if __name__ == "__main__":
    main()
