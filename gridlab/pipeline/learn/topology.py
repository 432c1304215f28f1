"""A topology as a model knows it: a grid's fingerprint, and the faults simulated on that grid."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gridlab.errors import RunError
from gridlab.store.entries import Entry, Store
from gridlab.store.learning import cases_from_table
from gridlab.tsa.cases import Cases

EXTRA_KINDS = ("extra", "crossed")  # faults like the study's, and those that trip another line


@dataclass(frozen=True, kw_only=True)
class Topology:
    name: str  # the scenario's, with a suffix if the model had one of that name
    scenario: str
    fingerprint: str
    faults_key: str
    machines: tuple[str, ...]  # that can run
    always_running: tuple[str, ...]
    own: Entry  # the study's own faults, with a table for each role
    extra: tuple[Entry, ...] = ()  # each with a table for each of `EXTRA_KINDS`
    calibration: Entry | None = None  # new faults like the study's own
    starts: Entry | None = None  # of the machines, in each hour of its year
    rationed: bool = False  # whether most of its labels were hidden

    def cases(self, role: str) -> Cases:
        return cases_from_table(self.own.table(role))

    def extra_cases(self) -> list[Cases]:
        return [cases_from_table(entry.table(kind)) for entry in self.extra for kind in EXTRA_KINDS]

    def to_train_on(self) -> Cases:
        """Some may have no label."""
        return Cases.concatenate([self.cases("training"), *self.extra_cases()])

    def labels(self) -> int:
        """How many are known to training, validation and calibration together."""
        hidden = np.isnan(self.own.table("training")["label"].to_numpy()).sum()
        rows = [self.own.rows("training"), self.own.rows("validation")]
        rows += [entry.rows(kind) for entry in self.extra for kind in EXTRA_KINDS]
        rows += [self.calibration.rows("cases")] if self.calibration else []
        return sum(rows) - int(hidden)

    def entries(self) -> list[Entry]:
        return [*filter(None, (self.own, *self.extra, self.calibration, self.starts))]

    def record(self) -> dict[str, Any]:
        """As a model version holds it."""
        places = {key: place_of(one) for key, one in vars(self).items() if isinstance(one, Entry)}
        return (
            vars(self) | places | {"extra": [*map(place_of, self.extra)], "labels": self.labels()}
        )

    @classmethod
    def stored(cls, store: Store, record: Mapping[str, Any]) -> Self:
        def optional(key: str) -> Entry | None:
            return entry_at(store, record[key]) if record.get(key) else None

        return cls(
            name=record["name"],
            scenario=scenario_of(record),
            fingerprint=record["fingerprint"],
            faults_key=record["faults_key"],
            machines=tuple(record["machines"]),
            always_running=tuple(record["always_running"]),
            own=entry_at(store, record["own"]),
            extra=tuple(entry_at(store, place) for place in record["extra"]),
            calibration=optional("calibration"),
            starts=optional("starts"),
            rationed=record["rationed"],
        )


def scenario_of(record: Mapping[str, Any]) -> str:
    """The first models kept only a name."""
    return str(record.get("scenario", record["name"]))


def place_of(entry: Entry) -> str:
    return f"{entry.stage}/{entry.key}"


def entry_at(store: Store, place: str) -> Entry:
    """An entry that a model refers to."""
    stage, _, key = place.partition("/")
    if found := store.find(stage, key):
        return found
    raise RunError(
        f"The live model's data in {store.root / place} are missing or damaged. It can still "
        "assess, but not be updated: train anew with gridlab tsa train."
    )
