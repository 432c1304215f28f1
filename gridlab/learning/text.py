"""What training prints."""

from pathlib import Path
from typing import Any

from gridlab.report.text import aligned, results_line

_ROLES = {"test": "test", "unseen_lines": "unseen lines"}
_TWO = ("accuracy", "miss_rate", "false_alarm_rate")
_THREE = ("miss_rate", "uncertain_share")


def learning_summary(summary: dict[str, Any], folder: Path) -> str:
    model, share = summary["classifier"], summary["unstable_share"]
    rows = [
        ["", "cases", "accuracy", "missed", "false alarms", "three answers: missed", "uncertain"]
    ]
    for topology in summary["topologies"]:
        for role, title in _ROLES.items():
            found = topology[role]
            rates = [*map(found.get, _TWO), *map(found["three_answers"].get, _THREE)]
            cells = ["-" if rate is None else f"{rate:.2%}" for rate in rates]
            rows.append([f"{topology['name']}, {title}", f"{found['cases']:,}", *cells])
    lines = [
        f"{summary['study']}: version {model['version']} is live "
        f"({model['network']}, {summary['gate']['method']} training)."
    ]
    if share is not None:
        weighted = ", weighted over the year's hours" * summary["weighted_by_hours"]
        lines.append(f"{share:.1%} of the study's faults are unstable{weighted}.")
    lines += aligned(rows)
    if (error_s := summary["margin"]["mean_absolute_error_s"]) is not None:
        lines.append(
            f"The margin to critical clearing is off by {1000 * error_s:.0f} ms on average."
        )
    return "\n".join([*lines, results_line(folder)])
