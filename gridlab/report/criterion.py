"""What is known of each hour's value, and how many hours fall short of the margin criterion."""

from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

ESTIMATED_INSECURE = "estimated to be insecure"  # the reason that such an hour has no value


class Standing(StrEnum):
    """What is known of a target in one hour. Only the first two have a value."""

    EXACT = "exact"
    ESTIMATED = "estimated"
    INFEASIBLE = "infeasible"
    INSECURE = "insecure"
    ESTIMATED_INSECURE = "estimated insecure"
    FAILED = "failed"


def standing(hours: pd.DataFrame, target: str) -> pd.Series:
    """For each row of the table of hours."""
    valued, exact = hours[target].notna(), hours[f"{target}_exact"]
    cases = {
        Standing.INFEASIBLE: hours["status"] == "infeasible",
        Standing.EXACT: valued & exact,
        Standing.ESTIMATED: valued,
        Standing.INSECURE: exact,
        Standing.ESTIMATED_INSECURE: hours[f"{target}_reason"].isin([ESTIMATED_INSECURE]),
    }
    found = np.select(list(cases.values()), list(cases), Standing.FAILED)
    return pd.Series(found, index=hours.index)


def fails_criterion(hours: pd.DataFrame, target: str, criterion_percent: float) -> pd.Series:
    """The margin is under the criterion, or there is none."""
    return ~(hours[target] >= criterion_percent / 100)


def criterion_counts(hours: pd.DataFrame, target: str, criterion_percent: float) -> dict[str, Any]:
    """A margin that is only a lower bound counts as under the criterion if the bound is."""
    failing, no_margin = fails_criterion(hours, target, criterion_percent), hours[target].isna()
    under, low_end_under = (hours[c] < criterion_percent / 100 for c in (target, f"{target}_low"))
    return {
        "margin_percent": criterion_percent,
        "hours_failing": int(failing.sum()),
        "hours_under": int(under.sum()),
        "hours_under_estimated": int((under & ~hours[f"{target}_exact"]).sum()),
        "hours_perhaps_under": int((~under & low_end_under).sum()),
        "hours_with_no_margin": int(no_margin.sum()),
    }


def hours_in_violation(hours: pd.DataFrame, found: pd.Series) -> int:
    """Infeasible hours count too, or a collapse would improve the figure."""
    return int((found | (hours["status"] == "infeasible")).sum())
