"""How the machines start in each hour of a year, and which hour a recording was made in."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from gridlab.dynamics.pmu.events import BLUR_S
from gridlab.dynamics.pmu.recording import ACTIVE, REACTIVE, VOLTAGE, Recording, known_mean
from gridlab.grid.model import Flags, Integers, Texts
from gridlab.pipeline.scan.states import stored_hours
from gridlab.report.words import clock
from gridlab.steady.power_flow import solve
from gridlab.store.files import from_rows, to_rows
from gridlab.store.results import Results
from gridlab.store.sweep import scanned_points
from gridlab.study import LoadedCase
from gridlab.tsa.measurements import BEFORE_S

_QUANTITIES = [VOLTAGE, ACTIVE, REACTIVE]
_METER_ERROR = np.array([0.005, 1.0, 1.0]), np.array([0.0, 0.01, 0.01])  # fixed, and relative
_RIVAL, _ROUNDING = 3.0, 0.01  # an hour that fits within this many times the best may be the one


@dataclass(frozen=True, kw_only=True)
class Match:
    time: str  # of the hour that fits best
    offline: frozenset[str]  # the machines that are off in every hour that it may be


@dataclass(frozen=True, kw_only=True)
class Starts:
    """A row for each hour that has a solution."""

    machines: tuple[str, ...]
    row: Integers  # of the scan's table of hours
    time: Texts
    running: Flags  # hour, machine
    values: NDArray[np.float32]  # hour, machine, and voltage, MW or Mvar; NaN where not known

    @classmethod
    def of(cls, study: LoadedCase, scan: Results) -> Self:
        """A power flow leaves open how a bus's units share Mvar, and what is behind a step-up."""
        hours, parts = stored_hours(scan), []
        hours = hours[hours["status"] != "infeasible"]
        for _, chunk in hours.groupby(hours.index // scan.summary["hours_per_chunk"]):
            grid, points = scanned_points(scan, chunk.index.to_numpy())
            solution, units = solve(grid, points), grid.units
            machines, running = study.required_dynamics().machines(grid), solution.unit_running()
            behind = np.where(units.step_up_impedance_pu == 0, 0.0, np.nan)
            shared = np.where(np.bincount(units.bus)[units.bus] == 1, behind, np.nan)
            vm_pu = np.where(running, solution.vm_pu[:, units.bus], np.nan)
            values = [vm_pu + behind, solution.unit_p_mw(), solution.unit_q_mvar() + shared]
            by_machine = np.stack(values, axis=2, dtype=np.float32)[:, machines]
            parts.append((solution.solved, running[:, machines], by_machine))
        solved, running, found = map(np.concatenate, zip(*parts, strict=True))
        return cls(
            machines=tuple(units.name[machines].tolist()),
            row=hours.index.to_numpy()[solved],
            time=np.array([clock(time) for time in hours["time"]])[solved],
            running=running[solved],
            values=found[solved],
        )

    def match(self, recording: Recording) -> Match | None:
        """None unless some hour has every machine that was recorded start as it did there.

        They must be most of those that ran in it, since a few fit some hour by chance. A machine
        that ran unmeasured is taken as offline only if a wrong hour fits far better than its own.
        """
        steady = recording[(recording.time_s < -BLUR_S) & (recording.time_s >= -2 * BEFORE_S)]
        start = known_mean(steady.on(self.machines).values)[:, _QUANTITIES].astype(np.float32)
        if (shown := np.isfinite(start[:, 1])).sum() < 2:
            return None
        error = (_METER_ERROR[0] + _METER_ERROR[1] * np.abs(start)).astype(np.float32)
        apart = np.fmax.reduce(np.abs(self.values - start) / error, axis=(1, 2))
        ran = self.running[best := apart.argmin()]
        if apart[best] > 1 or 2 * np.sum(ran & shown) <= ran.sum():
            return None
        running = self.running[apart <= _RIVAL * apart[best] + _ROUNDING].any(axis=0)
        offline = frozenset(pd.Index(self.machines)[~running])
        return Match(time=str(self.time[best]), offline=offline)

    def to_table(self) -> pa.Table:
        columns = {"row": self.row, "time": self.time, "running": to_rows(self.running)}
        columns["values"] = to_rows(self.values.reshape(len(self.row), -1))
        return pa.table(columns, metadata={"machines": json.dumps(self.machines)})

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        return cls(
            machines=tuple(json.loads(table.schema.metadata[b"machines"])),
            row=table["row"].to_numpy(),
            time=table["time"].to_numpy().astype(str),
            running=from_rows(table["running"]),
            values=from_rows(table["values"]).reshape(len(table), -1, len(_QUANTITIES)),
        )


def starts_file(fingerprint: str) -> str:
    """In a model's version, which has one for each topology that has a year."""
    return f"hours-{fingerprint}.parquet"
