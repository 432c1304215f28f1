"""Which hours got better or worse from one year to another, and what each year took to run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gridlab.report.outcome import Outcome, with_unstable_fault

# An hour for which no cure was sought is neither better nor worse than one that has its label.
_BEST = dict(zip(Outcome, (3, 2, 1, 1, 0), strict=True))
_WORST = dict(zip(Outcome, (3, 2, 2, 1, 0), strict=True))
_TOTALS = {
    "load_mwh": "load_mw",
    "curtailed_mwh": "curtailed_mw",
    "losses_mwh": "losses_mw",
    "cost": "cost",
    "securing_cost": "securing_cost",
}


def movement(before: pd.Series, now: pd.Series) -> pd.Series:
    """From each hour's two outcomes: "cured", "eased", "made worse", or null."""
    eased = now.map(_WORST) < before.map(_BEST)
    cases = {
        "cured": eased & (now == Outcome.PASSES),
        "eased": eased,
        "made worse": now.map(_BEST) > before.map(_WORST),
    }
    return pd.Series(np.select([*cases.values()], [*cases], ""), now.index, "string").replace(
        "", pd.NA
    )


def outcome_changes(
    earlier: pd.DataFrame, later: pd.DataFrame, counterparts: Mapping[Any, Any]
) -> dict[str, Any]:
    """Of two tables of hours that have an `outcome`. Totals are over the hours that both solve."""
    matched = {time: then for time, then in counterparts.items() if then is not None}
    was, is_ = earlier.loc[list(matched.values())].set_axis(list(matched)), later.loc[list(matched)]
    moved = movement(was["outcome"], is_["outcome"])
    solved = (was["status"] != "infeasible") & (is_["status"] != "infeasible")
    before, now = failing_hours(earlier), failing_hours(later)
    return {
        "hours": {
            "compared": len(matched),
            "cured": int((moved == "cured").sum()),
            "eased": int((moved == "eased").sum()),
            "made_worse": int((moved == "made worse").sum()),
            "solved_in_both": int(solved.sum()),
        },
        "criteria": {
            name: [before.get(name, 0), now.get(name, 0)] for name in sorted(before | now)
        },
        "totals": {
            name: [_total(hours.loc[solved, column]) for hours in (was, is_)]
            for name, column in _TOTALS.items()
        },
    }


def failing_hours(hours: pd.DataFrame) -> dict[str, int]:
    """By criterion. An hour with no solution counts only as that."""
    lost = hours["status"] == "infeasible"
    counts = hours.loc[~lost, "failed_criteria"].explode().value_counts().to_dict()
    counts["unstable fault"] = int(with_unstable_fault(hours[~lost]).sum())
    found = {name: int(count) for name, count in counts.items() if count}
    return found | {"no solution": int(lost.sum())} if lost.any() else found


def _total(values: pd.Series) -> float | None:
    """None if any is unknown."""
    return None if values.hasnans else float(values.sum())
