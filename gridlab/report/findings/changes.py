"""What changed from one scan to another."""

from collections.abc import Iterator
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
    yield Table(["", "Before", "Now"], [[t, *pair] for (_, t), pair in figures_of(changes).items()])
    yield from changes_blocks(changes)


def figures_of(changes: Summary) -> dict[tuple[int, str], tuple[str, str]]:
    """Before and now, by the number of a group of figures and the title of each."""
    figures: dict[tuple[int, str], Any] = {
        (0, title): map(number, pair)
        for key, title in _SECURITY.items()
        if (pair := changes["security"].get(key)) and (any(pair) or "sought" not in key)
    }
    if "hours" in changes:
        figures |= {(1, t): ("-", number(changes["hours"][key])) for key, t in _MOVED.items()}
        figures |= {
            (2, f"Hours failing: {k}"): map(number, v) for k, v in changes["criteria"].items()
        }
        figures |= {(4, TOTALS[key]): map(number, pair) for key, pair in changes["totals"].items()}
    for name, found in changes["targets"].items():
        quantity = Quantity(**found["quantity"])
        for key, words in _VALUES.items():
            figures[3, f"{quantity.title(name)}: {words}"] = [
                _cell(quantity, v) for v in found[key]
            ]
        for key, words in _COUNTS.items():
            if found[key] and (any(found[key]) or "criterion" in key):
                figures[3, f"{quantity.title(name)}: {words}"] = map(number, found[key])
    return {key: tuple(figures[key]) for key in sorted(figures, key=lambda key: key[0])}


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
        yield table(rows, "The new ones, and then those that grew most", total=len(changed))
