"""A fault sweep's table, its findings, and what its commands print."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gridlab.dynamics.measurements import AFTER_S, BEFORE_S, DURING, QUANTITIES
from gridlab.dynamics.results import OUTCOMES
from gridlab.dynamics.sweep import count_outcomes
from gridlab.errors import InputError
from gridlab.report.text import aligned, results_line
from gridlab.studies.points import PointSet
from gridlab.study import LoadedCase
from gridlab.sweep_plan import SweepPart, check_size, count_cases


def faults_table(parts: Iterable[tuple[str, pd.DataFrame, pd.DataFrame]]) -> pd.DataFrame:
    """From each part's name, what its points are called, and its cases."""
    table = pd.concat(
        [
            about.assign(scenario=name)[["scenario", *about]].merge(
                cases.reset_index(drop=True), how="right", left_index=True, right_on="point"
            )
            for name, about, cases in parts
        ],
        ignore_index=True,
    )
    if (table["outcome"] == "failed").all():
        raise InputError(f"Not one fault could be simulated. The first: {table['reason'].iloc[0]}")
    table["reason"] = table["reason"].astype("string").replace("", pd.NA)
    return table.drop(columns="bus").rename_axis("case").reset_index()


def sweep_findings(table: pd.DataFrame, parts: Sequence[SweepPart]) -> dict[str, Any]:
    scenarios = {}
    for part in parts:
        cases = table[table["scenario"] == part.name]
        reasons = cases.loc[cases["outcome"] == "failed", "reason"].value_counts()
        scenarios[part.name] = {
            "points": int(cases["point"].nunique()),
            **count_outcomes(cases),
            "commonest_failures": {why: int(n) for why, n in reasons.head(3).items()},
            "machines": list(part.machines),
            "measurement_files": list(part.measurement_files),
        }
    return {
        "faults": count_outcomes(table),
        "scenarios": scenarios,
        "weighted_by_hours": "weight" in table,
        "measurements": {
            "quantities": QUANTITIES,
            "before_s": BEFORE_S,
            "fractions_of_the_fault": DURING,
            "after_clearing_s": AFTER_S,
        },
    }


def sweep_summary(summary: dict[str, Any], folder: Path) -> str:
    share = "unstable, weighted by hours" if summary["weighted_by_hours"] else "unstable share"
    rows, failures = [["", "points", *OUTCOMES, share]], []
    for name, found in summary["scenarios"].items():
        percent = "-" if found["unstable_share"] is None else f"{found['unstable_share']:.1%}"
        rows.append([name, *(f"{found[key]:,}" for key in ("points", *OUTCOMES)), percent])
        failures += [
            f"{n:,} failed in {name}: {why}" for why, n in found["commonest_failures"].items()
        ]
    return "\n".join(
        [
            f"{summary['study']}: {summary['faults']['total']:,} faults",
            *aligned(rows),
            *failures,
            *_assumptions(summary["assumptions"]),
            results_line(folder),
        ]
    )


def sweep_readiness(study: LoadedCase, sets: Sequence[PointSet]) -> str:
    """What `gridlab check` says of a study that has faults and no year."""
    settings = study.settings.dynamics
    check_size(sets, settings)
    rows = [["", "load levels", "solved", "lines", "faults"]]
    for found in sets:
        solved = int(found.solve().solved.sum())
        counts = len(found.points), solved, len(found.lines), count_cases(found, settings)
        rows.append([found.name, *(f"{count:,}" for count in counts)])
    notes = [*study.assumptions, *study.required_dynamics().notes, *settings.assumptions()]
    return "\n".join([f"{study.name} is ready to sweep.", *aligned(rows), *_assumptions(notes)])


def _assumptions(notes: Iterable[str]) -> list[str]:
    return ["Assumptions:", *(f"  - {note}" for note in notes)]
