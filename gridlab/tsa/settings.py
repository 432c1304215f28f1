"""The study's `[tsa]` section."""

from dataclasses import dataclass
from typing import Literal

from gridlab.errors import InputError

NetworkName = Literal["machine-set", "cnn-lstm"]


@dataclass(frozen=True, kw_only=True)
class TsaSettings:
    network: NetworkName = "machine-set"
    members: int = 4  # networks that vote; each leaves out other lines, to calibrate on
    epochs: int = 12
    update_epochs: int = 3
    cases: int | None = None  # the most of the study's own faults to simulate on a topology
    extra_cases: int | None = None  # at other points and near the boundary; a third in an update
    label_share: float | None = None  # an update labels only this share of the study's faults
    miss_rate: float = 0.005  # of unstable cases, the share that may be answered stable
    false_alarm_rate: float = 0.01  # and of stable cases, answered unstable
    least_accuracy: float = 0.95  # for a model to go live
    most_accuracy_lost: float = 0.005  # against the live model, on any topology
    attempts: int = 3

    def __post_init__(self) -> None:
        for name, least, most in (
            ("members", 1, 10),
            ("epochs", 1, 1_000),
            ("update_epochs", 1, 1_000),
            ("cases", 100, 1_000_000),
            ("extra_cases", 500, 2_000_000),  # only they teach the size of a margin
            ("label_share", 0.001, 0.5),
            ("miss_rate", 0.0001, 0.5),
            ("false_alarm_rate", 0.0001, 0.5),
            ("least_accuracy", 0.5, 1),
            ("most_accuracy_lost", 0, 0.5),
            ("attempts", 1, 10),
        ):
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"{name} must be from {least:,} to {most:,}; got {value:,}.")

    def case_counts(self, machines: int) -> tuple[int, int]:
        """`cases` and `extra_cases`. By default a large grid has fewer, as each costs more."""
        cases = min(20_000, 1_500_000 // machines) if self.cases is None else self.cases
        extra = (
            min(120_000, 5_000_000 // machines) if self.extra_cases is None else self.extra_cases
        )
        return cases, extra
