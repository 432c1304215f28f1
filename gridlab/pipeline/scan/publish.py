"""Write a scan's results: its tables, its summary and its report."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain
from typing import Any

import pandas as pd
import pyarrow as pa

from gridlab.pipeline.scan import tables
from gridlab.pipeline.scan.controls import CONTROLS_FILE, control_results, has_controls
from gridlab.pipeline.scan.elements import (
    EXTREMES_FILE,
    OUTAGE_LIST_FILE,
    outage_list,
)
from gridlab.pipeline.scan.outage_results import outage_results, with_unsolved_outages
from gridlab.pipeline.scan.plan import ScanPlan
from gridlab.pipeline.scan.security import security_results
from gridlab.pipeline.scan.solving import worst_times
from gridlab.pipeline.scan.tables import TargetTables
from gridlab.pipeline.scan.target import LIMITS_FILE
from gridlab.reduction.summary import target_metrics
from gridlab.report import REPORT_FILE
from gridlab.report.blocks import Summary
from gridlab.report.criterion import criterion_counts, hours_in_violation
from gridlab.report.findings.chapters import reader
from gridlab.report.page import report_html
from gridlab.report.words import Quantity
from gridlab.store.case import case_sources
from gridlab.store.entries import Entry
from gridlab.store.files import Parts, Table
from gridlab.store.results import Results
from gridlab.store.schedule import schedule_from_tables
from gridlab.store.year import grid_from_tables, series_from_table
from gridlab.year.fleet import policy_of, security_of
from gridlab.year.transfers import limit_table

_OUTCOME_TABLES = ("labels", "ranking", "estimates", "members")
_TOP_FEATURES = 10


def publish_results(
    plan: ScanPlan,
    schedules: Sequence[Entry],
    chunks: Sequence[Entry],
    cured: Sequence[Entry],
    singles: Sequence[Entry],
    pairs: Sequence[Entry],
    explained: Sequence[Entry],
    by_target: Sequence[Sequence[Entry]],
    record: dict[str, Any],
) -> Results:
    """`by_target` has, for each of the plan's targets, the entries that hold its outcome."""
    outcomes = [
        TargetTables(target, *map(Entry.frame, entries, _OUTCOME_TABLES))
        for target, entries in zip(plan.targets, by_target, strict=True)
    ]
    grid, settings = grid_from_tables(plan.grid.tables())
    outage_tables, outage_summary = outage_results(grid, plan.outages, singles, pairs)
    by_hour = outage_tables.get("outage_hours.parquet")
    operated = pd.concat([chunk.frame("hours") for chunk in chunks])
    operated, acted, security = security_results(grid, operated, schedules, chunks, cured, by_hour)
    hours = with_unsolved_outages(tables.hours_table(operated, outcomes), by_hour)
    watch = None if plan.outages else schedule_from_tables(schedules[0].tables())[1]
    files: dict[str, Table | Parts] = {
        "hours.parquet": hours,
        "representatives.parquet": tables.representatives_table(hours, outcomes),
        "features.parquet": tables.features_table(outcomes),
        **acted,
        "worst_hours.parquet": pa.concat_tables(e.table("worst_hours") for e in explained),
        "pv_curves.parquet": pa.concat_tables(e.table("pv_curves") for e in explained),
        EXTREMES_FILE: (chunk.table("extremes") for chunk in chunks),
        OUTAGE_LIST_FILE: outage_list(grid, plan.lists, watch),
        **outage_tables,
        **{name: own for o in outcomes for name, own in o.target.tables(grid, o.labels).items()},
    }
    if any(LIMITS_FILE in target.files for target in plan.targets):
        limits = limit_table(pd.DatetimeIndex(operated.index)), *(e.frame("limits") for e in cured)
        files[LIMITS_FILE] = pd.concat(limits, ignore_index=True)
    series = series_from_table(plan.series[0].table("series"))
    policy, secured_against = policy_of(grid.units, series, settings), security_of(series, settings)
    security = {"policy": policy, "secured_against": secured_against, **security}
    found = _summary(hours, outcomes, plan) | {"security": security} | outage_summary
    if has_controls(grid):
        files[CONTROLS_FILE], found["controls"] = control_results(grid, chunks)
    about = {
        "study": plan.name,
        **found,
        **plan.provenance,
        "seed": plan.seed,
        **record,
        "hours_per_chunk": plan.hours_per_chunk,
    }
    written = chain(files.items(), case_sources(plan.grid, chunks), [(REPORT_FILE, _page)])
    return plan.grid.store.publish(plan.out, written, about)


def _page(results: Results) -> str:
    return report_html(results.summary, reader(results))


def _summary(hours: pd.DataFrame, outcomes: Sequence[TargetTables], plan: ScanPlan) -> Summary:
    statuses = hours["status"].value_counts()
    return {
        "hours": {
            "total": len(hours),
            "first": hours["time"].iloc[0].isoformat(),
            "last": hours["time"].iloc[-1].isoformat(),
            **{s: int(statuses.get(s, 0)) for s in ("solved", "infeasible")},
            "in_band": int(hours["in_band"].sum()),
            "outside_band": hours_in_violation(hours, hours["in_band"].eq(False)),
            "over_rating": hours_in_violation(hours, hours["max_loading_percent"] > 100),
        },
        "targets": {o.target.name: _target_summary(hours, o, plan) for o in outcomes},
        "metrics": {o.target.name: target_metrics(o.estimates, o.members) for o in outcomes},
    }


def _target_summary(hours: pd.DataFrame, outcome: TargetTables, plan: ScanPlan) -> Summary:
    target, name = outcome.target, outcome.target.name
    by_time = hours.set_index("time")
    columns = {name: "value", **{f"{name}_{detail}": detail for detail in target.details}}
    listed = by_time.loc[worst_times(outcome.labels, outcome.estimates, plan.worst_hours)]
    listed = listed[[*columns, "status", "in_band", "vm_min_pu", "vm_max_pu"]]
    listed = listed.rename(columns=columns)
    rows = json.loads(listed.to_json(orient="records", double_precision=15))
    estimated = by_time[name].notna() & ~by_time[f"{name}_exact"]
    half_width = (by_time[f"{name}_high"] - by_time[f"{name}_low"]) / 2
    half_width = half_width[half_width < math.inf]  # too few calibration hours may have a value
    reasons = by_time.loc[by_time["status"] != "infeasible", f"{name}_reason"]
    terms: Summary = {**target.terms()}
    if "direction" in terms:  # a margin
        terms["criterion"] = criterion_counts(hours, name, plan.report.margin_criterion_percent)
    return {
        **terms,
        "worst": target.worst,
        "quantity": asdict(target.quantity or Quantity(name)),
        "estimated_hours": int(estimated.sum()),
        "median_interval_half_width": float(half_width.median()) if len(half_width) else None,
        "commonest_failures": {why: int(n) for why, n in reasons.value_counts().head(3).items()},
        "worst_hours": [
            {"time": at.isoformat(), **row} for at, row in zip(listed.index, rows, strict=True)
        ],
        "top_features": outcome.ranking["feature"].head(_TOP_FEATURES).tolist(),
    }
