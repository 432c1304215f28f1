"""The assessment of a recording and its explanation, as a table, as JSON and as text."""

import shlex
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gridlab.errors import either, listing
from gridlab.tsa.measurements import QUANTITIES, instants_s
from gridlab.tsa.scores import Cause

if TYPE_CHECKING:
    from gridlab.dynamics.settings import DynamicsSettings
    from gridlab.tsa.cases import Cases
    from gridlab.tsa.explain import Attribution

_PERIODS = np.array(["before"] + ["during"] * 5 + ["after"] * 4)
_SHOWN = 5
_ADVICE = {
    Cause.BOUNDARY: "Treat the fault as unstable until you have simulated it.",
    Cause.RANGE: "Check the recording's units, and simulate the fault. To assess such faults, add "
    "their hours, load levels or durations to the study, and run `gridlab tsa update`.",
    Cause.SWINGS: "Check the recording's channels, and simulate the fault. The model knows only "
    "the study's kinds of fault, and no other trips.",
    Cause.MISSING: "Supply the missing values, or simulate the fault.",
    Cause.TOPOLOGY: "Simulate the fault, or assess it again once the model covers the topology.",
}
_UNMEASURED = (
    "Name in --offline any unmeasured machine that did not run. If one ran, supply its values, or "
    "simulate the fault."
)


def advice_on(report: dict[str, Any]) -> str:
    """What to do about an uncertain answer. A machine that is absent can be behind any cause."""
    return _UNMEASURED if report["unmeasured_machines"] else _ADVICE[report["cause"]]


def simulate_command(
    study: str | PathLike[str],
    data: str | PathLike[str] | None,
    scan: str | None,
    time: str,
    duration_s: float,
    settings: "DynamicsSettings",
) -> str:
    """For a POSIX shell. A recording does not say where its fault was, so that is left as LINE."""
    named = [str(study) if str(study)[0] != "-" else f"./{study}"]
    named += [] if data is None else ["--data", str(Path(data).expanduser().absolute())]
    words = ["gridlab", "simulate", *named, "--time", time, "--duration", f"{duration_s:.6g}"]
    words += ["--hours", scan if scan and Path(scan).is_dir() else "SCAN", "--fault-line", "LINE"]
    words += ["--trip", "LINE"] * settings.trip
    words += ["--fault-x", str(settings.fault_reactance_pu)] * bool(settings.fault_reactance_pu)
    return shlex.join(words + ["--single-phase"] * ("three_phase" not in settings.kinds))


def attribution_table(case: "Cases", attribution: "Attribution") -> pd.DataFrame:
    """A row for each value that was measured, the weightiest first. Time counts from the fault."""
    instant, machine, quantity = at = np.nonzero(np.isfinite(case.values[0]))
    table = pd.DataFrame(
        {
            "machine": np.array(case.machines)[machine],
            "quantity": np.array(QUANTITIES)[quantity],
            "time_s": instants_s(case.duration_s.astype(float))[0].round(6)[instant],
            "period": _PERIODS[instant],
            "value": case.values[0][at].astype(float),
            "log_odds": attribution.values[at].astype(float),
        }
    )
    return _weightiest_first(table)


def attribution_summary(table: pd.DataFrame, attribution: "Attribution") -> dict[str, Any]:
    """JSON-safe."""

    def totals(*keys: str) -> pd.DataFrame:
        return table.groupby(list(keys), as_index=False)["log_odds"].sum()

    return {
        "log_odds": attribution.log_odds,
        "undisturbed_log_odds": attribution.undisturbed_log_odds,
        "duration_log_odds": attribution.duration,
        "unexplained_log_odds": attribution.unexplained,
        "machines": _weightiest_first(totals("machine")).to_dict("records"),
        "quantities": _weightiest_first(totals("quantity")).to_dict("records"),
        "instants": totals("time_s", "period").to_dict("records"),
        "values": table.to_dict("records"),
    }


def assessment_text(report: dict[str, Any]) -> str:
    verdict = report["answer"] + " (simulate it)" * (report["answer"] == "uncertain")
    lines = [
        f"{report['study']}, model version {report['version']}: a fault of "
        f"{report['duration_s']:.3f} s",
        f"  {verdict}: {report['reason']}" if report["reason"] else f"  {verdict}",
    ]
    if (probability := report["probability_stable"]) is not None:
        lines.append(f"  probability that it is stable: {_percent(probability)}")
        lines.append(f"  margin to the critical clearing time: {_margin(report)}")
    lines.append(f"  unstable means {either(report['unstable_means'])}")
    if report["missing_share"]:
        lines.append(f"  values missing: {report['missing_share']:.1%}")
    if absent := report["unmeasured_machines"]:
        lines.append(f"  not measured: {listing(absent)}")
    if report["advice"]:
        lines.append(f"What to do: {report['advice']}")
    if command := report["command"]:
        scan = ", and the folder of `gridlab scan` for SCAN" * ("SCAN" in shlex.split(command))
        lines.append(
            f"This simulates it in its hour, with the faulted line for LINE{scan}. Add --position "
            f"and --single-phase as they were.\n  {command}"
        )
    return "\n".join([*lines, *(f"Note: {note}" for note in report["notes"])])


def explanation_text(report: dict[str, Any]) -> str:
    if (found := report["explanation"]) is None:
        return f"{assessment_text(report)}\nThe network had no say, so there is nothing to explain."
    sections = {
        "Machines": [(row, row["machine"]) for row in found["machines"][:_SHOWN]],
        "Quantities": [(row, row["quantity"]) for row in found["quantities"]],
        "Instants": [(row, _instant(row)) for row in found["instants"]],
        "Single values": [
            (row, f"{row['machine']} {row['quantity']} = {row['value']:.4g} at {_instant(row)}")
            for row in found["values"][:_SHOWN]
        ],
    }
    lines = [
        assessment_text(report),
        "",
        f"The log odds of stable are {found['log_odds']:+.2f}, and "
        f"{found['undisturbed_log_odds']:+.2f} with no fault. A minus points to instability.",
    ]
    for title, rows in sections.items():
        lines += [title, *(f"{row['log_odds']:+9.2f}  {text}" for row, text in rows)]
    lines += [
        "Apart from the measurements",
        f"{found['duration_log_odds']:+9.2f}  the fault's duration",
        f"{found['unexplained_log_odds']:+9.2f}  unexplained",
    ]
    return "\n".join(lines)


def _margin(report: dict[str, Any]) -> str:
    """It is an estimate, so it never stands without how far out such estimates were."""
    test, margin = report["margin_test"], f"about {report['margin_s']:+.3f} s"
    if not test["cases"]:
        return f"{margin} (its error has not been measured)"
    return (
        f"{margin} (mean error {test['mean_absolute_error_s']:.3f} s in {test['cases']} test "
        f"faults of {test['topology']})"
    )


def _weightiest_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("log_odds", key=abs, ascending=False, kind="stable", ignore_index=True)


def _instant(row: dict[str, Any]) -> str:
    return f"{row['time_s']:+.3f} s, {row['period']} the fault"


def _percent(probability: float) -> str:
    """Never rounded to a certainty."""
    if 0.001 <= probability <= 0.999:
        return f"{probability:.1%}"
    return "under 0.1%" if probability < 0.5 else "over 99.9%"
