"""What came of each hour, and where its trouble lies."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import pandas as pd

from gridlab.report.criterion import Standing
from gridlab.report.target import TargetYear

FAULTS, CLEARING = "unstable_faults", "critical_clearing_time"

# The sentences in `cause` and `obstacle`, as `Judge.causes` words them.
_AFTER = r"(?: after the loss of |^the loss of |MW short for the loss of )"
_OUTAGE = _AFTER + r"(.+?)(?: fails a criterion)?$"
_KINDS = {  # each with its element, if it has one
    "overload": r"^(.+) is at [\d.]+% of its rating",
    "voltage": r"^(bus \d+) (?:is at [\d.]+ p\.u\.|falls too far|rises too far)",
    "margin": r"^the load margin is .+?, with (bus \d+) weakest",
    "unsolved": r"^there is no solution after()",
    "controls": r"^the next step of a tap or shunt has no solution(?:, with )?(bus \d+|)",
    "reserve": r"^reserve is()",
    "balance": r"^output (?:is|that)()",
    "fault": r"\ba fault on ()",
}


class Outcome(StrEnum):
    """Every hour has one of these. The worst comes first."""

    UNSOLVED = "No solution"
    INVESTMENT = "Needs investment"
    UNSEARCHED = "Fails; no cure sought"
    OPERATION = "An operator can cure it"
    PASSES = "Passes"  # it is secure, and short of neither margin nor stability


def judged(years: Sequence[TargetYear]) -> list[TargetYear]:
    """The targets by whose value an hour can fail."""
    return [year for year in years if year.is_margin or year.name == FAULTS]


def short_of_margin(years: Sequence[TargetYear]) -> pd.Series:
    """Some margin is under the criterion, or an outage leaves the hour with none."""
    short = pd.Series(False, years[0].hours.index)
    for year in (year for year in years if year.is_margin):
        short |= year.under | year.standing.isin([Standing.INSECURE, Standing.ESTIMATED_INSECURE])
    return short


def with_unstable_fault(hours: pd.DataFrame) -> pd.Series:
    """A line whose trip alone is unstable counts too."""
    known = hours.reindex(columns=[FAULTS, f"{CLEARING}_insecure"]).astype(float)
    return (known > 0).any(axis=1)


def failing(years: Sequence[TargetYear]) -> pd.Series:
    """The hours that are not secure, are short of margin, or have an unstable fault."""
    hours = years[0].hours
    beyond = short_of_margin(years) | with_unstable_fault(hours) | hours["cure"].notna()
    return ~hours["secure"] | beyond


def outcomes(years: Sequence[TargetYear]) -> pd.Series:
    return outcomes_of(years[0].hours, failing(years))


def outcomes_of(hours: pd.DataFrame, fails: pd.Series) -> pd.Series:
    cases = {
        Outcome.UNSOLVED: hours["status"] == "infeasible",
        Outcome.INVESTMENT: hours["cure"].isin(["investment"]),
        Outcome.OPERATION: hours["cure"].isin(["operation"]),
        Outcome.UNSEARCHED: fails,
    }
    return pd.Series(np.select(list(cases.values()), list(cases), Outcome.PASSES), hours.index)


def worst_first(years: Sequence[TargetYear], ranked: pd.Index) -> np.ndarray:
    """The hours' rows, by outcome and then by their least margin.

    Before all others come those with no solution, and then those in which an outage has none, in
    the order of the `ranked` outages.
    """
    margins = [year for year in years if year.is_margin] or years[:1]
    least = np.min([year.sign * year.value for year in margins], axis=0)
    outcome, worst = pd.Categorical(outcomes(years), list(Outcome)).codes, troubles(years)
    rank = np.where(worst["kind"].isin(["unsolved"]), ranked.get_indexer(worst["outage"]), np.inf)
    keys = outcome > 0, rank, outcome, np.nan_to_num(least, nan=-np.inf), -years[0].hours["load_mw"]
    return np.lexsort(keys[::-1])


def named_in(sentences: pd.Series) -> pd.DataFrame:
    """The `kind` of violation, its `element` and its `outage`, where a sentence has them."""
    text = sentences.astype("string").str.replace(r"^.+; with less transfer, ", "", regex=True)
    named = pd.DataFrame(index=text.index, columns=["kind", "element"], dtype="string")
    for kind, pattern in _KINDS.items():
        element = text.str.extract(pattern, expand=False)
        named.loc[element.notna(), "kind"] = kind
        named["element"] = element.replace("", pd.NA).fillna(named["element"])
    return named.assign(outage=text.str.extract(_OUTAGE, expand=False))


def troubles(years: Sequence[TargetYear]) -> pd.DataFrame:
    """For each hour, as `named_in`: its worst violation, or else a margin, or else a fault."""
    hours = years[0].hours
    named = named_in(hours["cause"])
    for year in (year for year in years if year.is_margin):
        weak = year.detail("weak_buses")[year.under & year.hours["secure"]].dropna()
        weakest = weak.map(lambda buses: f"bus {buses[0]}" if len(buses) else None).dropna()
        named.loc[weakest.index, ["kind", "outage"]] = "margin", None
        named.loc[weakest.index, "element"] = weakest.astype("string")
        if year.has("outage"):
            insecure = year.standing == Standing.INSECURE
            named.loc[insecure, ["kind", "element"]] = "unsolved", None
            set_by = insecure | named.index.isin(weakest.index)
            named["outage"] = named["outage"].mask(set_by, year.detail("outage"))
    named.loc[with_unstable_fault(hours) & hours["secure"] & named["kind"].isna(), "kind"] = "fault"
    return named


def by_count(names: pd.Series | pd.DataFrame) -> pd.Series:
    """How often each occurs, the commonest first. Ties go by name."""
    return names.value_counts().sort_index().sort_values(ascending=False, kind="stable")
