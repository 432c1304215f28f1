"""A study's stored classifiers, as JSON, as text, or as a table for the dashboard."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from gridlab.report.blocks import Table
from gridlab.report.words import percent
from gridlab.store.models import Models, Version

_NEWEST = 3
_SCORES = {"accuracy": "accuracy", "missed": "miss_rate", "false alarms": "false_alarm_rate"}


def versions_report(models: Models, topology: str) -> dict[str, Any]:
    """JSON-safe. `topology` is the study's present fingerprint."""
    live = models.live()
    return {
        "study": models.study,
        "store": str(models.store_root),
        "topology": topology,
        "live": live.number if live else None,
        "versions": [_described(*pair, topology) for pair in _with_status(models)],
    }


def versions_text(report: dict[str, Any]) -> str:
    if not report["versions"]:
        return (
            f"{report['study']} has no classifier in {report['store']}. "
            "Run `gridlab tsa train`, or name another --store."
        )
    table = pd.DataFrame(map(_row, report["versions"])).to_string(index=False)
    return f"{table}\nThe scores are on the test cases of each version's last topology."


def versions_table(models: Models, topologies: Collection[str], when: str = "") -> Table:
    """The newest few, and the live one. `topologies` are the study's present fingerprints."""
    rows = []
    for age, (version, status) in enumerate(reversed(_with_status(models))):
        if age < _NEWEST or status == "live":
            test = version.about["topologies"][-1]["test"]
            covers = "yes" if all(map(version.covers, topologies)) else "no"
            scores = (percent(test[score]) for score in _SCORES.values())
            rows.append([str(version.number), status, covers, f"{test['cases']:,}", *scores])
    titles = ["Version", "Status", "Knows this grid", "Test faults", *map(str.capitalize, _SCORES)]
    scope = "Each version's scores are on the last topology that it learnt."
    return Table(titles, rows, f"{scope} {when}:" if when else scope)


def live_in_words(before: Version | None, after: Version | None) -> str:
    """What an update did to the live model."""
    if after is None:
        return "No model went live."
    if before is None:
        return f"Version {after.number} went live."
    if after == before:
        return f"Version {after.number} stayed live."
    return f"Version {after.number} went live, in place of version {before.number}."


def _with_status(models: Models) -> list[tuple[Version, str]]:
    status = {version.number: "rolled back" for version in models.withdrawn()}
    status |= {live.number: "live"} if (live := models.live()) else {}
    return [
        (version, status.get(version.number, "passed" if version.passed else "failed its gate"))
        for version in models.versions()
    ]


def _described(version: Version, status: str, topology: str) -> dict[str, Any]:
    about, shown = version.about, ("name", "fingerprint", "test", "unseen_lines")
    return {
        "version": version.number,
        "status": status,
        "covers_topology": version.covers(topology),
        **{key: about[key] for key in ("created", "network", "method", "gate")},
        "topologies": [{key: known[key] for key in shown} for known in about["topologies"]],
    }


def _row(version: dict[str, Any]) -> dict[str, Any]:
    test = version["topologies"][-1]["test"]
    return {
        "version": version["version"],
        "status": version["status"],
        "created (UTC)": f"{pd.Timestamp(version['created']):%Y-%m-%d %H:%M}",
        "network": version["network"],
        "method": version["method"],
        "topologies": len(version["topologies"]),
        "covers the study": "yes" if version["covers_topology"] else "no",
        **{title: percent(test[score]) for title, score in _SCORES.items()},
    }
