"""A small study to start one's own from: the built-in ieee39 and two weeks of its year as files."""

import os
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.models.catalogue import MODELS
from gridlab.errors import InputError, listing
from gridlab.grid.formats import described
from gridlab.grid.formats.psse.write import write as raw_text
from gridlab.grid.model import Grid
from gridlab.study.built_in import ieee39
from gridlab.study.built_in.dynamics import ieee39_dynamics, ieee39_with_bases

FILES = ("study.toml", "case.raw", "case.dyr", "load.csv", "available.csv")

_WEEKS = slice("2030-07-15", "2030-07-28")  # around the year's peak
_STUDY = """\
# A gridlab study. Check it with "gridlab check FOLDER", and run it with "gridlab scan FOLDER".
# The sample files hold the New England 39-bus system and two weeks of made-up weather: put your
# own in their place. Paths start from this folder. Remove a "#" to use the setting after it.

[grid]
file = "case.raw"               # FORMATS
dynamics = "case.dyr"           # only for fault simulation and the stability classifier
# units = "units.csv"           # your table of kinds, costs, minimum times, ramps and storage
# out_of_service = ["26-27"]    # a name, from-to, from-to:circuit, or a unit such as "G30"
# accept = ["facts"]            # approximations; "gridlab check" names those that your case needs

[year]
# A series is a CSV, xlsx or Parquet table: a time column, then MW. Hourly or finer.
load = "load.csv"
load_by = "area"                # what its columns are: "area", "zone", "bus" or "system"
available = "available.csv"     # the most that a unit can make; a unit need not have a column
# timezone = "Europe/Berlin"    # if the clock changes for daylight saving
# ignore_columns = ["Remark"]
# Your own schedule by unit; without it gridlab makes one. Any file can have settings in braces:
# its timezone, its unit ("percent" for availability), or "end" if 01:00 is the hour that ends then.
# dispatch = { file = "dispatch.csv", stamps = "start" }

[operation]
policy = "auto"                 # "economic" where the units have costs, and otherwise "case"
security = "n-1"                # what hours are secured against; or "intact", or "none"
# must_run = ["G39"]            # units that are never shut down
vm_min_pu = 0.90                # the voltage band
vm_max_pu = 1.10

[scan]
targets = ["load_margin"]       # also "sigma_min", "qv_sigma_min", "critical_clearing_time"
# n_1 = true                    # solve every outage in every hour
# contingencies = "tpl.con"     # your own outages; also subsystems = "x.sub", monitored = "x.mon"
# budget = 0.5                  # evaluate this share of the hours, and estimate the rest

[reduction]
representatives = 24            # hours that stand for all; some 500 suit a whole year

[report]
margin_criterion_percent = 5.0  # hours with less load margin than this are findings

# [[variants]]                  # the study with some changes, for "gridlab compare FOLDER"
# name = "capacitor"
# add_shunt = [{ bus = 39, mvar = 100 }]

[dynamics]
sample = 100                    # faults drawn for each hour; remove this line to simulate all

[tsa]                           # the stability classifier, which "gridlab run FOLDER" trains
extra_cases = 20000             # these two keep the sample quick; remove them for real work
epochs = 8
"""


def write_sample_study(folder: Path) -> None:
    """Write `FILES`, unless the folder has one of them already."""
    if taken := [name for name in FILES if os.path.lexists(folder / name)]:
        raise InputError(f"{folder} already has {listing(taken)}. Choose another folder.")
    texts = _texts()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in zip(FILES, texts, strict=True):
            with (folder / name).open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise InputError(f"{error.filename} cannot be written: {error.strerror}.") from None


def _texts() -> tuple[str, ...]:
    grid = ieee39_with_bases(ieee39.build_grid())
    year = ieee39.build_year(grid)

    def csv(mw: np.ndarray, columns: np.ndarray) -> str:
        table = pd.DataFrame(mw, year.time.rename("time"), columns).loc[_WEEKS]
        return table.to_csv(date_format="%Y-%m-%d %H:%M", lineterminator="\n")

    return (
        _STUDY.replace("FORMATS", described("read")),
        raw_text(grid, "case"),
        _dyr_text(grid, ieee39_dynamics(grid)),
        csv(year.load_mw, np.char.add("Area ", np.unique(grid.buses.area))),
        csv(year.available_mw, grid.units.name[year.available_units]),
    )


def _dyr_text(grid: Grid, dynamics: Dynamics) -> str:
    """The records of each model together, under the names of their values."""
    bus_of = dict(zip(grid.units.name, grid.buses.number[grid.units.bus], strict=True))
    records = defaultdict(list)
    for plant in filter(lambda plant: plant.is_machine, dynamics.plants):
        for device in plant.devices:
            start = f"{bus_of[plant.unit]} '{device.model}' 1"
            values = "".join(f"{value:8g}" for value in device.parameters)
            records[device.model].append(f"{start:14}{values} /")
    lines = [f"/ {note}" for note in dynamics.notes]
    for model, written in records.items():
        names = "".join(f"{name:>8}" for name in MODELS[model].parameters._fields)
        lines += ["", f"{'/':14}{names}", *sorted(written)]
    return "\n".join(lines) + "\n"
