"""Time the annual scan of RTS-GMLC, and its two main parts, against their peers.

    python benchmarks/scan.py [--json] [--data DIR] [--only NAME]

power_flow     The year without reactive limits, against lightsim2grid's time series, per core. That
               cannot switch units or shunts, so neither side does: see harness/power_flows.py.
load_margin    Margins with reactive limits, against lightsim2grid's continuation without, per core.
whole_scan     The command, with an empty store and its start-up, against a pandapower loop on the
               same cores. It also gives the peak memory of all the command's processes together.
cached_scan    That command's time, over its time when it is run again on the same store.
secured_scan   The time of that command with `--security none`, over its own.
solve_command  `gridlab solve`, against a process that imports pandapower and solves the same case.

Where there is a peer, the ratio is its time over gridlab's, with the fastest of its settings.
"""

from harness.command_line import main
from harness.margins import RTS_STEPS, margin_race
from harness.power_flows import power_flow_race
from harness.solve_command import solve_command
from harness.whole_scan import cached_scan, secured_scan, whole_scan
from harness.years import rts_year

BENCHMARKS = {
    "power_flow": lambda data: power_flow_race(rts_year(data)).result(),
    "load_margin": lambda data: margin_race(rts_year(data).sample(512), RTS_STEPS).result(),
    "whole_scan": whole_scan,
    "cached_scan": cached_scan,
    "secured_scan": secured_scan,
    "solve_command": solve_command,
}

if __name__ == "__main__":
    main(__doc__, BENCHMARKS)
