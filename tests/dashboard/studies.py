"""The sample and RTS-GMLC, with so few hours, faults and epochs that a run takes seconds."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from gridlab.report.cards import key_stem
from gridlab.study import load_study
from gridlab.study.sample import write_sample_study

HOURS = 19  # with more, whole hours are held out, and so small a model is unsure of most of them
STUDY = """\
[grid]
{grid}
out_of_service = {out}
[year]
load = "load.csv"
load_by = "area"
available = {{ file = "available.csv", unit = "mw" }}
[operation]
security = "intact"
[scan]
targets = ["{target}"]
[reduction]
representatives = 6
pretraining_epochs = 1
supervised_epochs = 2
[dynamics]
typical = true
horizon_s = 2
kinds = ["three_phase"]
durations_s = [0.05, 0.2, 0.3, 0.6]
sample = 50
[tsa]
members = 1
epochs = 20
update_epochs = 2
cases = 400
extra_cases = 500
attempts = 1
miss_rate = {miss_rate}
false_alarm_rate = 0.3
least_accuracy = 0.5
most_accuracy_lost = 0.5
[service]
settle_s = 1
rescan = "{cron}"
time_zone = "Asia/Kathmandu"
"""


@dataclass
class Study:
    file: Path
    grid: str
    line: str  # that can be taken out
    settings: dict = field(
        default_factory=lambda: {"out": [], "target": "load_margin", "miss_rate": 0.3}
    )

    @property
    def name(self):
        return self.file.stem

    @property
    def stem(self):
        """Of its cards' keys."""
        return key_stem(self.name)

    def save(self, **settings):
        self.settings |= settings
        draft = self.file.with_name("draft")
        stated = self.settings | {"out": json.dumps(self.settings["out"])}
        draft.write_text(STUDY.format(grid=self.grid, **stated))
        draft.replace(self.file)


def sample(file):
    write_sample_study(file.parent)
    for name in ("load.csv", "available.csv"):
        path = file.with_name(name)
        path.write_text("".join(path.read_text().splitlines(keepends=True)[: HOURS + 1]))
    return Study(file, 'file = "case.raw"\ndynamics = "case.dyr"', "26-28")


def rts_gmlc(file, data):
    """Its MATPOWER case, with the series of 5 July."""
    file.parent.mkdir()
    shutil.copy(data / "RTS_Data/FormattedData/MATPOWER/RTS_GMLC.m", file.parent)
    whole = load_study("rts-gmlc", data=data)
    year, units = whole.series, whole.grid.units
    for name, mw, columns in (
        ("load.csv", year.load_mw, ["1", "2", "3"]),
        ("available.csv", year.available_mw, units.name[year.available_units]),
    ):
        table = pd.DataFrame(mw, year.time.rename("time"), columns)
        table = table.drop(columns="212_CSP_1", errors="ignore")  # its inflow needs a heat store
        table.loc["2020-07-05":].head(HOURS).to_csv(file.with_name(name))
    return Study(file, 'file = "RTS_GMLC.m"', "101-105")
