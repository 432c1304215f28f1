"""A verified plan as a table, a summary, and a study whose variants are its steps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gridlab.pipeline.planning.outcomes import outcome_changes
from gridlab.pipeline.planning.publishing import about, with_report
from gridlab.pipeline.planning.samples import needs_investment
from gridlab.pipeline.scan.plan import ScanPlan
from gridlab.planning.reinforcing.catalogue import SIZE_UNITS, Plan, cost_assumptions, cost_of
from gridlab.planning.variant import Variant
from gridlab.report.blocks import Summary
from gridlab.report.findings.plan import PLAN_FILE, STUDY_FILE
from gridlab.report.outcome import by_count, named_in
from gridlab.store.results import Results
from gridlab.study import LoadedStudy
from gridlab.study.written import as_written, study_text

PLAN_FILES = PLAN_FILE, STUDY_FILE
_COLUMNS = ("step", "kind", "element", "size", "unit", "cost", "purpose", "hours_failing")
_COUNTS = ("hours_secure", "hours_operation", "hours_investment", "hours_with_no_cure_sought")
_MOST_LEFT = 20


class Step(NamedTuple):
    """The year with all that has been built so far."""

    items: Plan
    variant: Variant
    hours: pd.DataFrame
    security: Summary
    purpose: str = "investment"

    @property
    def failing(self) -> int:
        """The hours that still need investment."""
        return int(needs_investment(self.hours).sum())

    @property
    def has_costs(self) -> bool:
        return bool(round(self.security["securing_cost"] or 0) > 0)


def publish_plan(
    scan: ScanPlan,
    read: Callable[[], LoadedStudy],
    out: Path,
    steps: Sequence[Step],
    rejected: Sequence[Step],
    tried: pd.DataFrame,
    record: dict[str, Any],
) -> Results:
    """The first step is the year with nothing built."""
    study = read()
    named = [replace(step.variant, name=f"step {number}") for number, step in enumerate(steps)][1:]
    variants = named
    if start := study.variant:  # which may be a step of an earlier plan
        variants = [
            replace(start, name="start") if start.name.startswith("step") else start,
            *named,
        ]
    found = {
        "base": _figures(steps[0]),
        "steps": [_step(before, step) for before, step in pairwise(steps)],
        "rejected": [_step(steps[-1], step) for step in rejected],
        "left": _left(steps[-1].hours, tried),
        "kinds": study.settings.reinforce.kinds,
        "variants": as_written(variants),
    }
    rows = [
        (number, *(item[name] for name in _COLUMNS[1:6]), step["purpose"], step["hours_failing"])
        for number, step in enumerate(found["steps"], 1)
        for item in step["items"]
    ]
    table = pd.DataFrame(rows, columns=_COLUMNS).astype(
        {"step": int, "size": float, "cost": float, "hours_failing": int}
        | dict.fromkeys(["kind", "element", "unit", "purpose"], "string")
    )
    files = [(PLAN_FILE, table), (STUDY_FILE, study_text(study, variants, out))]
    summary = {"plan": found, **about(scan, cost_assumptions(study.settings.reinforce), record)}
    return scan.grid.store.publish(out, with_report(files), summary)


def _figures(step: Step) -> Summary:
    figures = {name: step.security[name] for name in (*_COUNTS, "securing_cost")}
    outages = {name: step.security[name] for name in ("outages", "outages_judged")}
    return {"hours": len(step.hours), "hours_failing": step.failing, **figures, **outages}


def _step(before: Step, step: Step) -> Summary:
    time = step.hours.index
    newly = needs_investment(step.hours) & ~needs_investment(before.hours)
    return {
        "items": [
            {
                "kind": item.kind,
                "element": item.element,
                "size": item.size,
                "unit": SIZE_UNITS.get(item.kind, "Mvar"),
                "cost": item.cost,
            }
            for item in step.items[len(before.items) :]
        ],
        "purpose": step.purpose,
        "total_cost": cost_of(step.items),
        **_figures(step),
        "hours_newly_failing": int(newly.sum()),
        "changes": outcome_changes(before.hours, step.hours, dict(zip(time, time, strict=True))),
    }


def _left(hours: pd.DataFrame, tried: pd.DataFrame) -> list[Summary]:
    """The commonest obstacles, each with an example and the candidates that did not ease it."""
    failing = hours[needs_investment(hours)]
    sentence = failing["obstacle"].fillna(failing["cause"]).fillna("no cure was sought")
    named = named_in(sentence)
    where = named["element"].fillna(
        named["outage"].where(named["kind"].isin(["unsolved", "controls"]))
    )
    places = pd.DataFrame({"kind": named["kind"].fillna("other"), "where": where.fillna("")})
    counts = tried.groupby("element")["tried"].max()

    def rows() -> Iterator[Summary]:
        for (kind, place), count in by_count(places).head(_MOST_LEFT).items():
            at = places.index[(places["kind"] == kind) & (places["where"] == place)][0]
            found = {"kind": kind, "hours": int(count), "time": at.isoformat()}
            yield found | {"obstacle": sentence[at], "tried": int(counts.get(place, 0))}

    return list(rows())
