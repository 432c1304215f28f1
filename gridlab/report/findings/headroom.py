"""What each bus or transfer can take, how often, and what stops it."""

from collections.abc import Iterator

import pandas as pd

from gridlab.report.blocks import (
    Block,
    Chapter,
    Explanation,
    Notice,
    Plot,
    Read,
    Section,
    Summary,
    table,
)
from gridlab.report.plots.planning import duration_lines, value_map
from gridlab.report.reader import parts_of
from gridlab.report.words import clock, counted, numbers, percent

HEADROOM_FILE, RANKING_FILE = "headroom.parquet", "ranking.parquet"

_DETAILED, _LIMITS = 5, 10  # directions, and the limits of each
_WORDS = {
    "overload": "an overload of {}",
    "low_voltage": "a low voltage at {}",
    "high_voltage": "a high voltage at {}",
    "voltage_drop": "the fall in voltage at {}",
    "voltage_rise": "the rise in voltage at {}",
    "margin": "the load margin, with {} weakest",
    "reserve": "the reserve of the units online",
    "capacity": "the capacity of the units online",
    "surplus": "the least output of the units online",
    "controls_stopped": "a tap or shunt whose next step has no solution",
    "no_solution": "the want of a solution",
}
_OF_DISPATCH = ("reserve", "capacity", "surplus")


def headroom_chapter(summary: Summary, read: Read) -> Chapter:
    found, ranking = summary["headroom"], read(RANKING_FILE)
    best = ranking["direction"].head(_DETAILED)
    hours = pd.concat(part[part["direction"].isin(best)] for part in parts_of(read, HEADROOM_FILE))
    hours = hours.reset_index(drop=True)
    by_direction = {name: hours[hours["direction"] == name] for name in best}
    curves = {name: own["headroom_mw"] for name, own in by_direction.items()}
    is_whole = found["hours_evaluated"] == found["hours"]
    figure = duration_lines(curves, "Headroom (MW)", weights=hours["weight"])
    return Chapter(
        subject="headroom",
        scope=f"{counted(len(ranking), 'direction')}, over {counted(found['hours'], 'hour')}.",
        verdict=list(_verdict(ranking, by_direction[best.iloc[0]], found)),
        headlines=[],
        findings=[*_notices(found), *_ranking(ranking, found["size_mw"])],
        sections=[
            Section("Duration curves", [Plot(figure)]),
            *(
                Section(
                    name[0].upper() + name[1:], _direction(own, is_whole), printed=len(ranking) == 1
                )
                for name, own in by_direction.items()
            ),
        ],
    )


def _limit(row: pd.Series) -> str:
    after = "" if pd.isna(row["outage"]) else f" after the loss of {row['outage']}"
    return _WORDS[row["limit"]].format(row["element"]) + after


def _verdict(ranking: pd.DataFrame, hours: pd.DataFrame, found: Summary) -> Iterator[str]:
    best, is_whole = ranking.iloc[0], found["hours_evaluated"] == found["hours"]
    lead = "The most room is for" if len(ranking) > 1 else "There is room for"
    yield (
        f"{lead} {best['direction']}: {'' if is_whole else 'at most '}{best['firm_mw']:,.1f} MW in "
        f"every hour, {best['mw_99']:,.1f} MW in 99% of hours and {best['mw_95']:,.1f} MW in 95%."
    )
    yield f"In the tightest 5% of hours, the commonest limit is {_limit(best)}."
    size_mw, lost_mwh = (
        found["size_mw"] or best["mw_95"],
        best.get("lost_mwh_size", best["lost_mwh_95"]),
    )
    if size_mw:
        yield (
            f"A flexible connection of {size_mw:,.1f} MW would lose {lost_mwh:,.0f} MWh, or "
            f"{percent(lost_mwh / size_mw / found['hours'])} of running at that in every hour."
        )
    if supply := hours["weight"][hours["limit"].isin(_OF_DISPATCH)].sum():
        yield (
            f"In {percent(supply / found['hours'])} of hours the limit is what the units online "
            "can do, and the network could take more."
        )


def _notices(found: Summary) -> Iterator[Block]:
    if found["hours_evaluated"] < found["hours"]:
        yield Notice(
            f"Under the budget, {found['hours_evaluated']:,} of {found['hours']:,} hours were "
            "evaluated. The figures are estimates, and another hour may have less."
        )
    if found["hours_not_secure"]:
        lost, unsolved = found["hours_infeasible"], found["hours_with_an_unsolved_outage"]
        yield Notice(
            f"Before anything is added, {found['hours_not_secure']:,} of {found['hours']:,} hours "
            "are not secure. Their headroom is what makes no violation worse."
            + f" There is no solution, and so no headroom, in {lost:,}." * bool(lost)
            + f" In {unsolved:,}, an outage has no solution, and is left out." * bool(unsolved)
        )


def _ranking(ranking: pd.DataFrame, size_mw: float | None) -> Iterator[Block]:
    yield Explanation(
        "No unit is started or redispatched for the new MW, so an operator could often make room "
        "for more. To see that, add them in a variant. The energy lost is that of a connection "
        "which runs at its full MW whenever there is room."
    )
    columns = {
        "Direction": ranking["direction"],
        "Firm (MW)": numbers(ranking["firm_mw"], ",.1f"),
        "99% of hours (MW)": numbers(ranking["mw_99"], ",.1f"),
        "95% (MW)": numbers(ranking["mw_95"], ",.1f"),
        "Half (MW)": numbers(ranking["median_mw"], ",.1f"),
        "Lost at the 99% size (MWh)": numbers(ranking["lost_mwh_99"]),
        "At the 95% size (MWh)": numbers(ranking["lost_mwh_95"]),
    }
    if size_mw:
        columns[f"At {size_mw:g} MW (MWh)"] = numbers(ranking["lost_mwh_size"])
    columns["Commonest limit in the tightest 5%"] = ranking.apply(_limit, axis=1)
    yield table(columns, "By the headroom in 99% of hours", total=len(ranking), shown=25)


def _direction(hours: pd.DataFrame, is_whole: bool) -> Iterator[Block]:
    if is_whole:
        figure = value_map(hours.set_index("time")["headroom_mw"], "Headroom (MW)")
        yield Plot(figure, title="The headroom of each hour")
    limits = hours.sort_values("headroom_mw", kind="stable")
    limits = limits.groupby(["limit", "element", "outage"], dropna=False, as_index=False).agg(
        hours=("weight", "sum"),
        least=("headroom_mw", "first"),
        at=("time", "first"),
        median=("headroom_mw", "median"),
        existing=("existing", "mean"),
    )
    limits = limits.sort_values("hours", ascending=False, kind="stable")
    columns = {
        "Limit": limits.apply(_limit, axis=1),
        "Hours": numbers(limits["hours"]),
        "Median (MW)": numbers(limits["median"], ",.1f"),
        "Least (MW)": numbers(limits["least"], ",.1f"),
        "Least at": limits["at"].map(clock),
        "Failed already": limits["existing"].map("{:.0%}".format),
    }
    yield table(columns, "What binds", total=len(limits), shown=_LIMITS)
