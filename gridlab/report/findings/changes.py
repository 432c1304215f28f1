"""What changed between two re-scans."""

from collections.abc import Iterator
from typing import Any

from gridlab.report.blocks import Block, Heading, Notice, Table, table
from gridlab.report.words import Quantity, clock, number

_VALUES = {
    "worst": "Worst exact value",
    "worst_percent": "Edge of the worst 1% of hours",
    "median": "Median",
}
_COUNTS = {"hours_with_no_value": "Hours with no value", "estimated_hours": "Hours estimated"}
_SECURITY = {
    "hours_secure": "Hours secure",
    "hours_operation": "Hours that operation could cure",
    "hours_investment": "Hours in need of investment",
    "securing_cost": "Cost of securing (the study's currency)",
}
_MOST_ROWS = 50


def changes_blocks(changes: dict[str, Any]) -> Iterator[Block]:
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
    if any(changes["infeasible"]):
        yield "An infeasible hour ranks worst, and shows here as no value."
    if changes["shared_hours"] < changes["total"][1]:
        yield "An hour with a new time stamp is compared with the same date and clock time."
    files = dict.fromkeys(name.split(": ", 1)[-1] for name in changes["changed_inputs"])
    for what, names in (("files", files), ("settings", changes["changed_settings"])):
        yield f"Changed {what}: {', '.join(names) or 'none'}."
    if left_out := changes["left_out"]:
        yield f"Not compared, since the scans do not define them alike: {', '.join(left_out)}."
    if security := changes["security"]:
        yield Heading("Security")
        rows = [(_SECURITY[key], *map(number, pair)) for key, pair in security.items()]
        yield Table(["", "Before", "Now"], rows)
    for name, found in changes["targets"].items():
        yield from _target(name, found)
    words = {name: found["quantity"]["words"] for name, found in changes["targets"].items()}
    yield from _violations(changes["violations"], words)


def _target(name: str, found: dict[str, Any]) -> Iterator[Block]:
    quantity = Quantity(**found["quantity"])

    def cell(value: float | None) -> str:
        return "no value" if value is None else quantity.with_unit(quantity.cell(value))

    figures = {title: map(cell, found[key]) for key, title in _VALUES.items()}
    figures |= {title: map("{:,}".format, found[key]) for key, title in _COUNTS.items()}
    yield Heading(quantity.title(name))
    yield table([{"": title, "Before": was, "Now": is_} for title, (was, is_) in figures.items()])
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
        "outage that no longer has a solution keeps the violations that it had."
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
        yield table(rows, "From changes.json, beside the results", total=len(changed))
