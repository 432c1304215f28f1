"""What changed from one scan to another."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from gridlab.report.blocks import Block, Heading, Notice, Summary, Table, table
from gridlab.report.words import Quantity, clock, number

TOTALS = {
    "load_mwh": "Load (MWh)",
    "curtailed_mwh": "Curtailment (MWh)",
    "losses_mwh": "Losses (MWh)",
    "cost": "Cost of operation",
    "securing_cost": "Cost of securing",
}
_SECURITY = {
    "hours_secure": "Hours secure",
    "hours_operation": "Hours that operation could cure",
    "hours_investment": "Hours in need of investment",
    "hours_with_no_cure_sought": "Hours that fail, with no cure sought",
}
_MOVED = {"cured": "Hours cured", "eased": "Hours eased", "made_worse": "Hours made worse"}
_VALUES = {
    "worst": "worst exact value",
    "worst_percent": "edge of the worst 1%",
    "median": "median",
}
_COUNTS = {
    "hours_under_criterion": "hours under the criterion, or with none",
    "hours_with_no_value": "hours with no value",
    "estimated_hours": "hours estimated",
}
_ONLY_IF_ANY = "sought", "no value", "estimated"  # the ends of rows' titles
_MOST_ROWS = 50


def rescan_blocks(changes: Summary) -> Iterator[Block]:
    if why_not := changes.get("not_compared"):
        yield why_not
        return
    was, is_ = (
        f"{changes['total'][k]:,} hours from {clock(changes['first'][k])}, "
        f"{changes['infeasible'][k]:,} of them infeasible"
        for k in range(2)
    )
    yield f"The re-scan of {changes['since']['finished'][:10]} had {was}. This one has {is_}."
    if unlike := changes["not_like_for_like"]:
        yield Notice(f"This is not like for like: {'; '.join(unlike)}.")
    yield side_by_side(["Before", "Now"], [changes])
    yield from changes_blocks(changes)


def side_by_side(names: Sequence[str], changes: Sequence[Summary]) -> Table:
    """A column for the reference, and one for each scan that has been compared with it.

    The reference has several figures where the hours that it shares with each of them differ.
    """
    criteria = sorted({name for found in changes for name in found.get("criteria", ())})
    figures = [_figures(found, criteria) for found in changes]
    rows = []
    for title in dict.fromkeys(
        key for own in sorted(figures, key=len, reverse=True) for key in own
    ):
        before = " or ".join(dict.fromkeys(own[title][0] for own in figures if title in own))
        cells = [before, *(own.get(title, "--")[1] for own in figures)]
        if set(cells) - {"0", "-"} or not title.endswith(_ONLY_IF_ANY):
            rows.append([title, *cells])
    return Table(["", *names], rows)


def _figures(changes: Summary, criteria: Sequence[str]) -> dict[str, list[str]]:
    """Before and now, by their title."""
    counts = {_SECURITY[key]: pair for key, pair in changes["security"].items() if key in _SECURITY}
    if "hours" in changes:
        counts |= {title: (None, changes["hours"][key]) for key, title in _MOVED.items()}
        counts |= {f"Hours failing: {k}": changes["criteria"].get(k, (0, 0)) for k in criteria}
        counts |= {TOTALS[key]: pair for key, pair in changes["totals"].items()}
    figures = {title: list(map(number, pair)) for title, pair in counts.items()}
    for name, found in changes["targets"].items():
        quantity = Quantity(**found["quantity"])
        for key, words in (_VALUES | _COUNTS).items():
            cell = partial(_cell, quantity) if key in _VALUES else number
            if found[key]:
                figures[f"{quantity.title(name)}: {words}"] = list(map(cell, found[key]))
    return figures


def changes_blocks(changes: Summary) -> Iterator[Block]:
    """All but the figures."""
    if any(changes["infeasible"]):
        yield "An infeasible hour ranks worst, and shows here as no value."
    if changes["shared_hours"] < changes["total"][1]:
        yield "An hour with a new time stamp is compared with the same date and clock time."
    files = dict.fromkeys(name.split(": ", 1)[-1] for name in changes["changed_inputs"])
    for what, names in (("files", files), ("settings", changes["changed_settings"])):
        yield f"Changed {what}: {', '.join(names) or 'none'}."
    if left_out := changes["left_out"]:
        yield f"Not compared, since the scans do not define them alike: {', '.join(left_out)}."
    for name, found in changes["targets"].items():
        yield from _target(name, found)
    words = {name: found["quantity"]["words"] for name, found in changes["targets"].items()}
    yield from _violations(changes["violations"], words)


def _cell(quantity: Quantity, value: float | None) -> str:
    return "no value" if value is None else quantity.with_unit(quantity.cell(value))


def _target(name: str, found: Summary) -> Iterator[Block]:
    quantity = Quantity(**found["quantity"])
    cell = partial(_cell, quantity)
    yield Heading(quantity.title(name))
    rows = []
    for hour in found["new_worst_hours"]:
        then, value = hour["time_before"], hour["value_before"]
        estimated = value is not None and not hour["exact_before"]
        rows.append(
            {
                "New worst hour": clock(hour["time"]),
                "Value": cell(hour["value"]),
                "Compared with": then and clock(then),
                "Value then": then and cell(value) + " (estimated)" * estimated,
            }
        )
    yield table(rows) if rows else "No new worst hours."


def _violations(changed: list[dict[str, Any]], words: dict[str, str]) -> Iterator[Block]:
    """`words` are for the targets' names."""
    new = sum(found["new"] for found in changed)
    yield Heading("Violations")
    yield (
        f"New: {new:,}. In more or fewer hours than before: {len(changed) - new:,}. An hour or an "
        "outage that no longer has a solution keeps the violations that it had. Those after "
        "outages are listed only if both scans have N-1."
    )
    rows = [
        {
            "What": " ".join(words.get(word, word) for word in found["what"].split()),
            "Where": found["where"],
            "Hours before": f"{found['hours'][0]:,}",
            "Hours now": f"{found['hours'][1]:,}",
            "New": "yes" if found["new"] else "no",
        }
        for found in changed[:_MOST_ROWS]
    ]
    if rows:
        yield table(rows, "The new ones, and then those that grew most", total=len(changed))
