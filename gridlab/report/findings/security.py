"""What an operator can handle, what that costs, and what needs investment."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gridlab.report.blocks import (
    Block,
    Explanation,
    Heading,
    Headline,
    Notice,
    Summary,
    Tone,
    table,
)
from gridlab.report.outcome import by_count, failing
from gridlab.report.target import TargetYear
from gridlab.report.words import clock, counted, listed, number, plural

_ACTIONS = {
    "set_point": "Set-points moved",
    "tap": "Taps moved",
    "shunt": "Shunts switched",
    "start": "Units started",
    "stop": "Units stopped",
    "redispatch": "Redispatch",
    "curtail": "Curtailment",
    "losses": "Change in losses",
}
_NOT_SECURED = {  # by what the hours were secured against
    "none": "Hours were judged, but not secured.",
    "intact": "Hours were not secured against outages.",
}
_NAMED = 3  # elements, for each action


def headlines(found: Summary, years: Sequence[TargetYear]) -> Iterator[Headline]:
    """`found` is the summary's `security`, here and below."""
    hours, doubts = years[0].hours, _doubts(found)
    secure = int(hours["secure"].sum())
    tone: Tone = "warning" if doubts or secure < len(hours) else "good"
    criteria = f"Intact, and after {counted(found['outages_judged'], 'outage')}"
    yield Headline(
        f"{secure:,}",
        f"of {counted(len(hours), 'hour')} secure",
        " ".join(doubts) or criteria,
        "bad" if (hours["status"] == "infeasible").any() else tone,
    )

    margins = [year for year in years if year.is_margin]
    investment, operation = (
        int(hours["cure"].isin([c]).sum()) for c in ("investment", "operation")
    )
    unsearched = int((failing(years) & hours["cure"].isna()).sum())
    detail = f"Operation could cure {counted(operation, 'other')}."
    detail += f" Not searched: {counted(unsearched, 'failing hour')}." * bool(unsearched)
    in_doubt = doubts or unsearched or operation or any(year.estimated for year in margins)
    yield Headline(
        f"{investment:,}",
        f"{plural(investment, 'hour')} in need of investment",
        detail,
        "bad" if investment else "warning" if in_doubt else "good",
    )


def securing(found: Summary, actions: pd.DataFrame) -> Iterator[Block]:
    """The actions that were taken, and their cost."""
    yield Heading("What the operator did")
    if doubts := _doubts(found):
        advice = " Scan with --n-1 to judge them all." * bool(_unjudged(found))
        yield Notice(" ".join(doubts) + advice)
    if not found["hours_with_actions"]:
        yield "No action was taken."
        return
    starts, priced = found["starts"], None not in (found["cost"], found["securing_cost"])
    cost = "The cost of securing is not known, since the grid's data lacks costs."
    if priced:
        cost = f"Securing cost {found['securing_cost']:,.0f}, of {found['cost']:,.0f} in all."
    yield (
        f"The operator acted in {counted(found['hours_with_actions'], 'hour')}, and made "
        f"{counted(abs(starts), 'fewer start' if starts < 0 else 'more start')} than scheduled. "
        + cost
    )
    yield Explanation(
        "Each figure is the change from the schedule, and costs are in the currency of the grid's "
        "data. A started unit displaces others, so redispatch can show a saving."
    )
    yield table(
        [
            {
                "Action": _ACTIONS[name],
                "Hours": f"{totals['hours']:,}",
                "Raised (MWh)": number(totals["raised_mwh"]),
                "Lowered (MWh)": number(totals["lowered_mwh"]),
                **({"Cost": number(totals["cost"])} if priced else {}),
                "Most often (hours)": _commonest(actions["element"][actions["action"] == name]),
            }
            for name, totals in found["actions"].items()
            if totals["hours"]
        ]
    )


def remaining(found: Summary) -> Iterator[Block]:
    """The criteria that hours still fail, and what stands in the way of a cure."""
    if not (found["failed_criteria"] or found["hours_operation"] or found["hours_investment"]):
        return
    yield Heading("What still fails")
    yield Explanation(
        "An hour that is not secure, is under the margin criterion or has an unstable fault is "
        "searched for a cure: a commitment and dispatch of the existing plant that meets every "
        "criterion. Where none is found, the hour needs investment."
    )
    if failed := found["failed_criteria"]:
        counts = (f"{name.replace('n-1', 'N-1')} {n:,}" for name, n in failed.items())
        yield f"Hours that fail each operating criterion: {', '.join(counts)}."
    if curable := found["hours_operation"]:
        yield f"Operation could cure {counted(curable, 'hour')}, by the actions in cures.parquet."
        if (watched := found["outages_watched"]) < found["outages"]:
            yield f"They are checked against {watched:,} outages, and those that failed the hour."
    if obstacles := found["obstacles"]:
        cells = [
            {"Obstacle": o["obstacle"], "Hours": f"{o['hours']:,}", "For example": clock(o["time"])}
            for o in obstacles
        ]
        shown, total = sum(o["hours"] for o in obstacles), found["hours_investment"]
        among = f"{shown:,} of " * (shown < total)
        yield table(cells, f"Why no cure was found, in {among}{counted(total, 'hour')}")


def _doubts(found: Summary) -> list[str]:
    doubts = [_NOT_SECURED.get(found["secured_against"], "")]
    if hours := found["hours_beyond_ramps"]:
        doubts.append(f"Units pass their ramps in {counted(hours, 'hour')}.")
    if _unjudged(found):
        doubts.append(
            f"Only {found['outages_judged']:,} of {found['outages']:,} outages were judged."
        )
    return list(filter(None, doubts))


def _unjudged(found: Summary) -> int:
    return int(found["outages"] - found["outages_judged"])


def _commonest(elements: pd.Series) -> str:
    """Losses are no element's."""
    hours = by_count(elements[elements != ""])
    return listed([f"{name} ({count:,})" for name, count in hours.items()], _NAMED)
