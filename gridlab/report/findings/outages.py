"""What the outages do: their ranking, those that only cut something off, and the elements."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from gridlab.report.blocks import (
    MOST_ROWS,
    Block,
    Explanation,
    Headline,
    Notice,
    Read,
    Section,
    Summary,
    Table,
    Tone,
    table,
)
from gridlab.report.words import clock, counted, listed, numbers, percent, plural

_SHOWN = 15
_OF_EACH_FIRST = 3
_UNSOLVED = {
    "diverged": "diverged",
    "no_source": "left with no source",
    "no_base_case": "in an hour that has no solution before the outage",
}
_STATUSES = {"solved": "solved", "islanded": "islanded", **_UNSOLVED}
_NAMES = {"first_outage": "First outage", "outage": "Outage"}
_RANKING = {  # by column, its title and style
    "hours_unsolved": ("No solution (h)", ",.0f"),
    "severity": ("Severity", ",.0f"),
    "hours_in_violation": ("In violation (h)", ",.0f"),
    "hours_overload": ("Overload (h)", ",.0f"),
    "hours_voltage": ("Voltage (h)", ",.0f"),
    "vm_min_pu": ("Lowest V (p.u.)", ".3f"),
    "vm_max_pu": ("Highest V (p.u.)", ".3f"),
    "max_loading_percent": ("Highest loading (%)", ",.0f"),
}
_IF_ANY = {
    "hours_controls_stopped": ("Controls stopped (h)", ",.0f"),
    "hours_shortfall": ("Shortfall (h)", ",.0f"),
}


def outage_sections(summary: Summary, read: Read) -> list[Section]:
    studies = (("n_1", "N-1 rankings", ""), ("n_1_1", "N-1-1 rankings", "n_1_1_"))
    return [
        Section(title, _rankings(summary[key], read, prefix), printed=True)
        for key, title, prefix in studies
        if key in summary
    ]


def outage_headline(summary: Summary, ranked: pd.DataFrame) -> Iterator[Headline]:
    found = summary.get("n_1", {})
    if (hours := found.get("hours_in_violation")) is None:
        return
    detail = f"{percent(hours / summary['hours']['total'])} of the hours."
    if unsolved := found["hours_with_an_unsolved_outage"]:
        detail += f" In {unsolved:,} an outage has no solution."
    if len(ranked):
        detail += f" The worst outage is {ranked.index[0]}."
    meaning = f"{plural(hours, 'hour')} in which an outage fails the operating criteria"
    tone: Tone = "bad" if unsolved else "warning" if hours else "good"
    yield Headline(f"{hours:,}", meaning, detail, tone)


def cutting_off(ranking: pd.DataFrame) -> pd.DataFrame:
    """The outages that cut off buses or load, in violation or not, by the load and then output."""
    cuts = (ranking["cut_off_buses"].map(len) > 0) | (ranking["hours_lost_load"] > 0)
    order = ["lost_load_mw", "lost_generation_mw"]
    return ranking[cuts].sort_values(order, ascending=False, kind="stable")


def _rankings(found: dict[str, Any], read: Read, prefix: str) -> Iterator[Block]:
    """`found` is the summary's part on the study."""
    statuses = ", ".join(f"{found[key]:,} {text}" for key, text in _STATUSES.items() if found[key])
    what = counted(found["outages"], "pair" if prefix else "outage")
    yield f"{counted(found['cases'], 'case')} of {what}, none estimated: {statuses}."
    if hours := found["hours_with_an_unsolved_outage"]:
        yield f"Some {'pair' if prefix else 'outage'} has no solution in {counted(hours, 'hour')}."
    if not found.get("harmless_cases_kept", True):
        yield Notice(
            f"With so many outages, {prefix}outages.parquet has only the cases in violation. "
            f"{prefix}outage_hours.parquet sums up every hour."
        )
    yield Explanation(
        "Each second outage is judged from the state that the first has left, once taps and shunts "
        "have acted and lost output is picked up. The operator has changed nothing else."
        if prefix
        else "Outages are ranked by their hours with no solution, and then by severity. That adds "
        "up, over hours and elements, a point for each per cent over a rating, five for each 0.01 "
        "p.u. past a voltage limit, and one for each MW of lost output that the other units cannot "
        "pick up. An hour whose intact grid has no solution counts against every outage. "
        "The lowest and highest values include violations that were there before the outage. "
        "Loadings here, even when intact, are against the emergency rating where there is one."
    )
    outages, elements = (read(f"{prefix}{name}_ranking.parquet") for name in ("outage", "element"))
    apart = outages.get("only_cuts_off", pd.Series(False, outages.index))  # older results lack it
    ranked = outages[(outages["hours_in_violation"] > 0) & ~apart]
    yield _outages(ranked) if len(ranked) else "No outage is in violation."
    if short_hours := found.get("hours_with_a_shortfall"):
        yield _shortfalls(outages[outages["hours_shortfall"] > 0], short_hours)
    if "rank" in outages and len(cutting := cutting_off(outages)):
        yield _cut_off(cutting)
    unsolved = sum(found[key] for key in _UNSOLVED)
    among = f" in the cases that solved ({unsolved:,} did not)" if unsolved else ""
    elements = elements[elements["hours_in_violation"] > 0]
    for is_bus, rows in elements.groupby(elements["kind"] != "overload"):
        yield _elements(rows, f"{'Buses' if is_bus else 'Branches'}{among}")
    if elements.empty:
        yield f"No element is in violation because of an outage{among}."


def _leading(rows: pd.DataFrame, subject: str) -> tuple[pd.DataFrame, dict[str, Any], str]:
    """The rows to show, the cells that name their outages, and the table's subject."""
    if "first_outage" in rows:
        rows = rows.groupby("first_outage").head(_OF_EACH_FIRST)
        subject += f", up to {_OF_EACH_FIRST} for each first outage"
    rows = rows.head(MOST_ROWS)
    return rows, {title: rows[name] for name, title in _NAMES.items() if name in rows}, subject


def _outages(ranked: pd.DataFrame) -> Table:
    rows, cells, subject = _leading(ranked, "Outages")
    columns = {name: column for name, column in (_RANKING | _IF_ANY).items() if name in rows}
    for name, (title, style) in columns.items():
        if name in _RANKING or (rows[name] > 0).any():
            cells[title] = numbers(rows[name], style)
    return table(cells, subject, total=len(ranked), shown=_SHOWN)


def _shortfalls(short: pd.DataFrame, hours: int) -> Table:
    subject = f"Output that the other units cannot pick up, in {counted(hours, 'hour')}"
    short = short.sort_values("hours_shortfall", ascending=False, kind="stable")
    rows, cells, subject = _leading(short, subject)
    cells |= {
        "Hours": numbers(rows["hours_shortfall"]),
        "Most output lost (MW)": numbers(rows["lost_generation_mw"]),
        "Most shortfall (MW)": numbers(rows["shortfall_mw"]),
        "Rank": numbers(rows["rank"]),
    }
    return table(cells, subject, total=len(short), shown=_SHOWN)


def _cut_off(cutting: pd.DataFrame) -> Table:
    rows, cells, subject = _leading(cutting, "Load and units cut off, which is no violation")
    cells |= {
        "Most load lost (MW)": numbers(rows["lost_load_mw"], ",.1f"),
        "Most output lost (MW)": numbers(rows["lost_generation_mw"], ",.1f"),
        "Buses cut off": [listed(buses, 3) for buses in rows["cut_off_buses"]],
        "Rank for other harm": numbers(rows["rank"]),
    }
    return table(cells, subject, total=len(cutting), shown=_SHOWN)


def _elements(violating: pd.DataFrame, subject: str) -> Table:
    rows, cells, subject = _leading(violating, subject)
    cells |= {
        "Element": rows["element"],
        "Violation": rows["kind"].str.replace("_", " "),
        "Hours after an outage": numbers(rows["hours_in_violation"]),
        "Hours after the first alone" if cells else "Hours when intact": numbers(
            rows["hours_existing"]
        ),
        "Worst": [_worst(row) for _, row in rows.iterrows()],
        "Under the outage": rows["worst_outage"].fillna("none"),
        "At": [clock(time) for time in rows["worst_time"]],
    }
    return table(cells, subject, total=len(violating), shown=_SHOWN)


def _worst(row: pd.Series) -> str:
    if row["kind"] == "overload":
        return f"{row['worst_value']:.0f}%"
    start = f"{row['worst_before']:.3f} to " if row["kind"].startswith("voltage") else ""
    return f"{start}{row['worst_value']:.3f} p.u."
