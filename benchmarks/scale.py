"""Measure how gridlab's cost grows with buses and with hours, and falls with workers.

    python benchmarks/scale.py [--json] [--data DIR] [--only NAME]

There is no peer here. Each ratio compares gridlab with itself:

margin_per_bus  A margin's CPU time per bus on 9,241 buses over that on 73. Linear growth gives 1.
                200, 1,354 and 2,000 buses are measured too.
ten_years       CPU time for ten RTS-GMLC years over that for one. Linear growth gives 10. Peak
                memory is measured too.
two_workers     Hours labelled a second by two worker processes over those by one. At best, 2.

These are long, and run only if named. Each gives the CPU time and the peak memory of all the
processes of `gridlab scan`. Its ratio is CPU time over wall time.

year_2000       ACTIVSg2000's year.
n1_year_2000    The same with every outage in every hour, and the margin in 5% of the hours.
n1_week_10k     A week of ACTIVSg10k with `--n-1`, and a given dispatch.
"""

from harness.command_line import main
from harness.growth import margin_by_buses
from harness.large_scans import large_run
from harness.pipeline import one_year_and_ten
from harness.workers import two_workers
from harness.years import rts_year, write_texas, write_week_10k

BENCHMARKS = {
    "margin_per_bus": margin_by_buses,
    "ten_years": one_year_and_ten,
    "two_workers": lambda data: two_workers(rts_year(data)),
}
LONG = {
    "year_2000": lambda data: large_run("scan", write_texas, data),
    "n1_year_2000": lambda data: large_run("scan", write_texas, data, "--n-1", "--budget", "0.05"),
    "n1_week_10k": lambda data: large_run("scan", write_week_10k, data, "--n-1"),
}

if __name__ == "__main__":
    main(__doc__, BENCHMARKS, LONG)
