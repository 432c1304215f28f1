"""A scan in a few sentences: what is secure, what can be cured, and where and when it fails."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from gridlab.report.blocks import Read, Summary
from gridlab.report.criterion import Standing
from gridlab.report.findings.coverage import left_out, out_of_service
from gridlab.report.findings.places import ranked_outages, worst_outage
from gridlab.report.outcome import (
    FAULTS,
    by_count,
    failing,
    judged,
    short_of_margin,
    troubles,
    with_unstable_fault,
)
from gridlab.report.target import TargetYear, target_years
from gridlab.report.words import clock, counted, joined, listed

_MOST = 2 / 3  # the share of the failing hours that a season or a time of day must hold
_NARROW = 0.55  # and the most of all hours that it may hold, if it is to say anything
_PLACES = 2
_SECOND = 0.1  # of the first place's hours, that another needs to be named too
_TROUBLES = {
    "overload": "an overload of {}",
    "voltage": "the voltage at {}",
    "margin": "the load margin at {}",
    "unsolved": "an outage with no solution",
    "controls": "a tap or shunt whose next step has no solution",
    "reserve": "a lack of reserve",
    "balance": "output that does not match the load",
    "fault": "an unstable fault",
}


def verdict(summary: Summary, read: Read) -> list[str]:
    """Plain sentences, which may hold users' names. `read` is `chapters.reader(results)`."""
    hours = read("hours.parquet")
    if "security" not in summary:
        return _of_format_1(hours)
    years = target_years(summary, hours)
    fails = failing(years)
    sentences = [*_secure(summary["security"], years), *_cures(years, fails)]
    if fails.any():
        sentences += [*_where(summary, read, years), *_when(years[0].hours, fails)]
    if out := out_of_service(read)["name"].tolist():
        sentences.append(f"Out of service in every hour: {listed(out)}.")
    if gaps := [gap.subject for gap in left_out(summary, years)]:
        sentences.append(f"Not studied: {joined(gaps)}.")
    return sentences


def _of_format_1(hours: pd.DataFrame) -> list[str]:
    unsolved, outside = (hours["status"] == "infeasible").sum(), hours["in_band"].eq(False).sum()
    return [
        f"Of {counted(len(hours), 'hour')}, {unsolved:,} did not solve and {outside:,} left the "
        "voltage band.",
        "The gridlab that wrote these results did not judge security or seek cures. Scan again "
        "for a verdict.",
    ]


def _secure(security: Summary, years: Sequence[TargetYear]) -> Iterator[str]:
    hours = years[0].hours
    secure, outages = hours["secure"], counted(security["outages"], "outage")
    if security["outages_judged"] < security["outages"]:
        outages = f"only {security['outages_judged']:,} of the {outages}"
    count = int(secure.sum())
    yield (
        f"{count:,} of {counted(len(hours), 'hour')} {'is' if count == 1 else 'are'} secure, "
        f"intact and after {outages}."
    )
    criterion = next((year.criterion_percent for year in years if year.is_margin), 0)
    beyond = {
        f"a load margin under {criterion:g}%": secure & short_of_margin(years),
        "an unstable fault": secure & with_unstable_fault(hours),
    }
    if short := int((secure & failing(years)).sum()):
        reasons = " or ".join(words for words, found in beyond.items() if found.any())
        about, passing = _about(years), count - short
        yield (
            f"But {about}{short:,} of those fail{'s' * (short == 1)}, with "
            f"{reasons or 'too little margin'}, so {about}{passing:,} pass{'es' * (passing == 1)}."
        )


def _about(years: Sequence[TargetYear]) -> str:
    return "about " * any(year.estimated for year in judged(years))


def _cures(years: Sequence[TargetYear], fails: pd.Series) -> Iterator[str]:
    hours = years[0].hours
    if not (total := int(fails.sum())):
        yield "By the criteria that were studied, no hour needs a cure or investment."
        return
    operation, investment = (
        int(hours["cure"].isin([c]).sum()) for c in ("operation", "investment")
    )
    parts = [
        f"an operator can cure {operation:,}" if operation else "an operator can cure none",
        f"{f'{investment:,}' if investment else 'none'} need{'s' * (investment <= 1)} investment",
    ]
    unsearched = total - operation - investment
    if unsearched < total:
        among = f"{_about(years) or 'the '}{counted(total, 'failing hour')}"
        yield f"Of {among}, {', and '.join(parts)}."
    if unsearched:
        which = (
            f"the other {unsearched:,}" if unsearched < total else counted(total, "failing hour")
        )
        yield f"No cure was sought for {which}."
    if unsolved := int((hours["status"] == "infeasible").sum()):
        yield f"In {counted(unsolved, 'hour')} even the intact grid has no solution."


def _trouble(kind: str, element: str) -> str:
    near = f", near {element}" if kind == "controls" and element else ""
    return _TROUBLES[kind].format(element) + near


def _where(summary: Summary, read: Read, years: Sequence[TargetYear]) -> Iterator[str]:
    places = by_count(troubles(years)[["kind", "element"]].fillna({"element": ""})).head(_PLACES)
    if len(places := places[places >= _SECOND * places.max()]):
        named = (
            f"{_trouble(kind, element)} ({counted(count, 'hour')})"
            for (kind, element), count in places.items()
        )
        yield f"An hour's worst trouble is most often {', and then '.join(named)}."
    yield from worst_outage(summary, ranked_outages(summary, read, years))
    for year in (year for year in years if year.name == FAULTS):
        fault = read("fault_ranking.parquet").iloc[0]
        if count := int(fault["hours_unstable"]):
            among = f" of the {year.count(Standing.EXACT):,} simulated" * bool(year.estimated)
            hours = counted(count, "hour") + among
            yield f"The worst fault is on {fault['line']}, unstable in {hours}."


def _when(hours: pd.DataFrame, fails: pd.Series) -> Iterator[str]:
    """Where the failing hours have no pattern, those that need investment may have one."""
    investment = hours["cure"].isin(["investment"])
    if fails.sum() <= _PLACES:
        yield f"The trouble is at {joined([clock(at) for at in hours.index[fails]])}."
    elif pattern := _pattern(fails):
        yield f"Of the failing hours, {pattern}."
    elif investment.sum() > _PLACES and (pattern := _pattern(investment)):
        yield f"Of the hours that need investment, {pattern}."
    elif not fails.all():
        yield "The failing hours keep to no season or time of day."


def _pattern(fails: pd.Series) -> str:
    time, spans = pd.DatetimeIndex(fails.index), []
    if months := _span(time.month.to_numpy() - 1, fails.to_numpy(), 12):
        first, last = (f"{pd.Timestamp(2000, month + 1, 1):%B}" for month in months[:2])
        season = f"in {first}" if first == last else f"from {first} to {last}"
        spans.append(f"{months[2]:.0%} fall {season}")
    if day := _span(time.hour.to_numpy(), fails.to_numpy(), 24):
        spans.append(f"{day[2]:.0%} fall between {day[0]:02}:00 and {day[1] + 1:02}:00")
    return ", and ".join(spans)


def _span(place: np.ndarray, fails: np.ndarray, period: int) -> tuple[int, int, float] | None:
    """The shortest run of months or hours that holds most failures: its ends, and its share."""
    every, failed = (np.bincount(rows, minlength=period) for rows in (place, place[fails]))
    for length in range(1, period):
        runs = (np.arange(period)[:, None] + np.arange(length)) % period
        best = runs[failed[runs].sum(axis=1).argmax()]
        if (share := failed[best].sum() / failed.sum()) >= _MOST:
            narrow = every[best].sum() <= _NARROW * every.sum()
            return (int(best[0]), int(best[-1]), share) if narrow else None
    return None
