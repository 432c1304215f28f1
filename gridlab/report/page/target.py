"""A target's year, in the words and units of the page."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from gridlab.report.criterion import Standing, is_under, standing
from gridlab.report.page.chapter import Run
from gridlab.report.page.words import number
from gridlab.report.settings import ReportSettings


@dataclass(frozen=True)
class Quantity:
    words: str  # as inside a sentence
    unit: str
    per_stored: float = 1.0  # the value shown, for a value of 1 in the table of hours
    style: str = ".4g"
    meaning: str = ""


OWN_UNITS = "own units"
_BUILT_IN = {
    "load_margin": Quantity(
        "load margin",
        "%",
        100,
        ".2f",
        "The load margin is how far load can rise before voltage collapses, with reactive "
        "limits holding. It is a distance to collapse, not a measure of supply.",
    ),
    "n1_load_margin": Quantity(
        "N-1 load margin",
        "%",
        100,
        ".2f",
        "The N-1 load margin is the least load margin over the outages. An hour is insecure, and "
        "has no such margin, if an outage leaves it with no solution.",
    ),
    "sigma_min": Quantity(
        "Jacobian σmin",
        "p.u.",
        style=".4f",
        meaning="σmin is the smallest singular value of the power-flow Jacobian. It is a weak "
        "guide to voltage collapse, so rank hours by load margin.",
    ),
    "qv_sigma_min": Quantity(
        "Q-V σmin", "p.u.", meaning="The smallest singular value of the reduced Q-V Jacobian."
    ),
    "critical_clearing_time": Quantity(
        "critical clearing time",
        "ms",
        1000,
        ".1f",
        "The critical clearing time is the least over three-phase faults on the lines. An hour is "
        "insecure if the trip of a line, with no fault, is enough to lose synchronism.",
    ),
}


@dataclass(frozen=True, eq=False)
class TargetYear:
    name: str
    quantity: Quantity
    hours: pd.DataFrame  # the table of hours, indexed by time
    found: dict[str, Any]  # the summary's findings for this target
    metrics: dict[str, Any]
    settings: ReportSettings

    @property
    def title(self) -> str:
        words = self.quantity.words
        return words if words == self.name else words[0].upper() + words[1:]

    @property
    def axis(self) -> str:
        return f"{self.title} ({self.quantity.unit})"

    @property
    def is_margin(self) -> bool:
        return "direction" in self.found

    @property
    def is_transfer(self) -> bool:
        return self.is_margin and str(self.found["direction"]).startswith("transfer")

    @property
    def sign(self) -> int:
        """Times this, lower is worse."""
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
        return is_under(self.hours[self.name], self.settings) & self.is_margin

    @cached_property
    def exact_worst_first(self) -> pd.Index:
        exact = self.value[self.standing == Standing.EXACT]
        return (self.sign * exact).sort_values(kind="stable").index

    @property
    def guessed(self) -> int:
        """The hours of which there is only an estimate."""
        return self.count(Standing.ESTIMATED, Standing.ESTIMATED_INSECURE)

    def count(self, *standings: Standing) -> int:
        return int(self.standing.isin(standings).sum())

    def has(self, detail: str) -> bool:
        """Asked of the summary, since a user's target may be named like another's detail."""
        return any(detail in hour for hour in self.found["worst_hours"])

    def detail(self, name: str) -> pd.Series:
        return self.hours[f"{self.name}_{name}"]

    def shown(self, stored: pd.Series) -> pd.Series:
        return stored.astype(float) * self.quantity.per_stored

    def cell(self, time: pd.Timestamp) -> str:
        """An hour's value without its unit, or why it has none."""
        if pd.isna(value := self.value[time]):
            return str(self.standing[time])
        return "≥ " * bool(self.is_lower_bound[time]) + number(value, self.quantity.style)


def target_years(scan: Run, hours: pd.DataFrame) -> list[TargetYear]:
    """Margins come first."""
    summary = scan.summary
    own = {target["name"] for target in summary["settings"]["scan"]["user_targets"]}
    known = {name: quantity for name, quantity in _BUILT_IN.items() if name not in own}
    settings = ReportSettings(**summary["settings"].get("report", {}))
    years = [
        TargetYear(
            name,
            known.get(name, Quantity(name, OWN_UNITS)),
            hours,
            found,
            summary["metrics"][name],
            settings,
        )
        for name, found in summary["targets"].items()
    ]
    return sorted(years, key=lambda year: not year.is_margin)
