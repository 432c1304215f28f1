"""Write a scan's results."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import chain

import pandas as pd
import pyarrow as pa

from gridlab.plan import Plan
from gridlab.report import REPORT_FILE, summary, tables
from gridlab.report.outages import outage_results, withdraw_estimates
from gridlab.report.page import report_html
from gridlab.report.page.scan import BUSES_FILE
from gridlab.store.case import case_tables
from gridlab.store.entries import Entry
from gridlab.store.files import Parts, Table
from gridlab.store.results import Results
from gridlab.store.year import grid_from_tables

_OUTCOME_TABLES = ("labels", "ranking", "estimates", "members")


def publish_results(
    plan: Plan,
    chunks: Sequence[Entry],
    outages: Sequence[Entry],
    explained: Sequence[Entry],
    by_target: Sequence[Sequence[Entry]],
    used: Sequence[Entry],
    device: str,
) -> Results:
    """`by_target` has, for each of the plan's targets, the entries that hold its outcome."""
    outcomes = [
        tables.Outcome(target, *map(Entry.frame, entries, _OUTCOME_TABLES))
        for target, entries in zip(plan.targets, by_target, strict=True)
    ]
    hours = tables.hours_table(pd.concat([chunk.frame("hours") for chunk in chunks]), outcomes)
    if plan.outages is not None:
        hours = withdraw_estimates(hours, outages)
    files: dict[str, Table | Parts] = {
        "hours.parquet": hours,
        "representatives.parquet": tables.representatives_table(hours, outcomes),
        "features.parquet": tables.features_table(outcomes),
        "remedies.parquet": tables.remedies_table([chunk.frame("remedies") for chunk in chunks]),
        "worst_hours.parquet": pa.concat_tables(e.table("worst_hours") for e in explained),
        "pv_curves.parquet": pa.concat_tables(e.table("pv_curves") for e in explained),
    }
    findings = summary.findings(hours, outcomes, plan.worst_hours, plan.report)
    if plan.outages is not None:
        grid, _ = grid_from_tables(plan.grid.tables())
        outage_files, findings["n_1"] = outage_results(grid, plan.outages, outages)
        files |= outage_files
    about = {
        "study": plan.name,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        **findings,
        **plan.provenance,
        "seed": plan.seed,
        "device": device,
        "versions": summary.versions(),
        "stages": summary.stage_costs(used),
        "hours_per_chunk": plan.hours_per_chunk,
    }
    shown = files | {BUSES_FILE: plan.grid.table("buses")}
    page = report_html(about, lambda name: _frame(shown[name]))
    written = chain(files.items(), case_tables(plan.grid, chunks), [(REPORT_FILE, page)])
    return plan.grid.store.publish(plan.out, written, about)


def _frame(table: Table) -> pd.DataFrame:
    return table if isinstance(table, pd.DataFrame) else table.to_pandas()
