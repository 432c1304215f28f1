"""Scans side by side. The first is the reference for the others."""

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
    SideBySide,
    Summary,
)
from gridlab.report.findings.changes import changes_blocks, side_by_side
from gridlab.report.findings.provenance import as_stated
from gridlab.report.plots.charts import BLUE, RED
from gridlab.report.plots.planning import duration_lines, label_map, value_map
from gridlab.report.words import Quantity, counted, joined

DIFFERENCES_FILE = "differences.parquet"

_OPERATED = {  # each with the end that is worst
    "max_loading_percent": ("Highest intact loading (%)", "highest"),
    "vm_min_pu": ("Lowest intact voltage (p.u.)", "lowest"),
    "curtailed_mw": ("Curtailment (MW)", "highest"),
    "losses_mw": ("Losses (MW)", "highest"),
}
_CHANGES = {"Made worse": RED, "Cured": BLUE, "Eased": "#92c5de", "The same": "#eceff2"}


def comparison_chapter(summary: Summary, read: Read) -> Chapter:
    scans, changes = summary["comparison"]["scans"], summary["comparison"]["changes"]
    (reference, *others), hours = scans, read(DIFFERENCES_FILE)
    by_scan = {name: hours[hours["scan"] == name].set_index("time") for name in scans}
    targets = {
        name: found
        for own in changes.values()
        for name, found in own["targets"].items()
        if all(name in each["targets"] for each in changes.values())
    }
    return Chapter(
        subject="comparison",
        scope=f"{joined(others)} beside {reference}.",
        verdict=[_verdict(name, reference, found) for name, found in changes.items()],
        headlines=[],
        findings=[*_notices(scans, changes), side_by_side([*scans], [*changes.values()])],
        sections=[
            Section("Duration curves", _curves(by_scan, targets)),
            *(
                Section(name, _scan(scans[name], found, by_scan[name], targets))
                for name, found in changes.items()
            ),
        ],
    )


def _verdict(name: str, reference: str, found: Summary) -> str:
    if "hours" not in found:
        return f"{name} can be compared with {reference} only by its values."
    hours, (was, now) = found["hours"], found["security"]["hours_investment"]
    if not hours["compared"]:
        return f"{name} has no hour in common with {reference}, so only their totals are compared."
    return (
        f"{name} cures {counted(hours['cured'], 'hour')}, eases {hours['eased']:,} and makes "
        f"{hours['made_worse']:,} worse. {now:,} need investment, against {was:,} in {reference}."
    )


def _notices(scans: Summary, changes: Summary) -> Iterator[Block]:
    for name, found in changes.items():
        if unlike := found["not_like_for_like"]:
            yield Notice(f"{name} is not like for like: {'; '.join(unlike)}.")
    if held := [name for name, own in scans.items() if (own["variant"] or {}).get("hold_dispatch")]:
        yield f"The dispatch is held in {joined(held)}, so nothing is secured again."
    yield Explanation(
        "An hour is cured if it now passes every criterion, and eased if it still fails but an "
        "operator can now cure it, or it now has a solution. Energy and costs are summed over the "
        "hours that have a solution on both sides."
    )


def _curves(by_scan: dict[str, pd.DataFrame], targets: Summary) -> Iterator[Block]:
    plots = []
    for name, found in targets.items():
        quantity = Quantity(**found["quantity"])
        values = {scan: own[name] * quantity.per_stored for scan, own in by_scan.items()}
        figure = duration_lines(values, quantity.axis(name), worst=found["worst_end"])
        plots.append(Plot(figure, title=quantity.title(name)))
    for name, (axis, worst) in _OPERATED.items():
        values = {scan: own[name] for scan, own in by_scan.items() if own[name].notna().any()}
        if values:
            plots.append(Plot(duration_lines(values, axis, worst=worst), title=axis))
    yield Explanation("Each scan's hours are sorted on their own. Those with no value come first.")
    yield SideBySide(plots)


def _scan(about: Summary, found: Summary, hours: pd.DataFrame, targets: Summary) -> Iterator[Block]:
    if about["variant"]:
        yield f"The variant has {as_stated(about['variant'])}."
    yield f"Its own results and report are in the folder {about['folder']}."
    if found.get("hours", {}).get("compared"):
        moved = hours["change"].str.capitalize().fillna("The same").astype(object)
        yield Plot(label_map(moved, _CHANGES), title="The hours that change")
    for name, target in targets.items():
        if hours[f"{name}_change"].notna().any():
            quantity, sign = (
                Quantity(**target["quantity"]),
                1 - 2 * (target["worst_end"] != "lowest"),
            )
            axis = f"Change in {quantity.words}" + f" ({quantity.unit})" * bool(quantity.unit)
            change = hours[f"{name}_change"] * quantity.per_stored
            yield Plot(value_map(change, axis, better=sign), "Blue is better.", title=axis)
    yield from changes_blocks(found)
