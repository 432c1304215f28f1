"""A target's year, in the words and units that are shown."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gridlab.report.blocks import Summary
from gridlab.report.criterion import Standing, standing
from gridlab.report.words import Quantity


@dataclass(frozen=True, eq=False)
class TargetYear:
    name: str
    quantity: Quantity
    hours: pd.DataFrame  # the table of hours, indexed by time
    found: dict[str, Any]  # the summary's findings for this target
    metrics: dict[str, Any]

    @property
    def title(self) -> str:
        return self.quantity.title(self.name)

    @property
    def axis(self) -> str:
        return self.quantity.axis(self.name)

    @property
    def is_margin(self) -> bool:
        return "direction" in self.found

    @property
    def criterion_percent(self) -> float:
        """Of a margin."""
        return float(self.found["criterion"]["margin_percent"])

    @property
    def is_transfer(self) -> bool:
        return self.is_margin and str(self.found["direction"]).startswith("transfer")

    @property
    def sign(self) -> int:
        """A value times this is the worse the lower it is."""
        return 1 if self.found["worst"] == "lowest" else -1

    @cached_property
    def value(self) -> pd.Series:
        return self.shown(self.hours[self.name])

    @cached_property
    def standing(self) -> pd.Series:
        return standing(self.hours, self.name)

    @cached_property
    def is_lower_bound(self) -> pd.Series:
        """Where the search for the value stopped short of it."""
        end = self.detail("end") if self.has("end") else pd.Series(index=self.hours.index)
        return end.isin(["stalled", "beyond_search"])

    @cached_property
    def under(self) -> pd.Series:
        """Only margins have a criterion."""
        least = self.criterion_percent / 100 if self.is_margin else -math.inf
        return self.hours[self.name] < least

    @cached_property
    def exact_worst_first(self) -> pd.Index:
        exact = self.value[self.standing == Standing.EXACT]
        return (self.sign * exact).sort_values(kind="stable").index

    @property
    def estimated(self) -> int:
        """The hours of which there is only an estimate."""
        return self.count(Standing.ESTIMATED, Standing.ESTIMATED_INSECURE)

    def count(self, *standings: Standing) -> int:
        return sum(self._counts[kind] for kind in standings)

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self.standing.tolist())

    def has(self, detail: str) -> bool:
        """By the summary, since a column `<target>_<detail>` may be a user's own target."""
        return any(detail in hour for hour in self.found["worst_hours"])

    def detail(self, name: str) -> pd.Series:
        return self.hours[f"{self.name}_{name}"]

    def shown(self, stored: pd.Series) -> pd.Series:
        return stored.astype(float) * self.quantity.per_stored

    @cached_property
    def cells(self) -> pd.Series:
        """Each hour's value without its unit, or why it has none."""
        marks = np.select(
            [self.standing == Standing.ESTIMATED, self.is_lower_bound], ["≈ ", "≥ "], ""
        )
        values = marks + self.hours[self.name].astype(float).map(self.quantity.cell).astype(object)
        return values.where(
            self.value.notna(), self.standing.replace(Standing.INFEASIBLE, "no solution")
        )


def target_years(summary: Summary, hours: pd.DataFrame) -> list[TargetYear]:
    """Margins come first."""
    by_time = hours.set_index("time")
    years = [
        TargetYear(name, Quantity(**found["quantity"]), by_time, found, summary["metrics"][name])
        for name, found in summary["targets"].items()
    ]
    return sorted(years, key=lambda year: not year.is_margin)
