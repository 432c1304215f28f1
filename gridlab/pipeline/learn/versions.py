"""A trained classifier as a stored version, and a version as a run's results."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from gridlab.pipeline.learn.plan import LearningPlan
from gridlab.pipeline.learn.roles import LineRoles
from gridlab.pipeline.learn.starts import starts_file
from gridlab.pipeline.learn.topology import Topology, entry_at, place_of
from gridlab.report import REPORT_FILE
from gridlab.report.page import report_html
from gridlab.store.entries import Entry
from gridlab.store.learning import files_from_table, json_from_table
from gridlab.store.models import Version
from gridlab.store.results import Results


@dataclass(frozen=True, kw_only=True)
class Trained:
    members: dict[str, list[Entry]]  # by method; all of them only for the one that was chosen
    method: str
    validation_loss: dict[str, float]  # of each method's first member


def keep_version(
    plan: LearningPlan,
    topologies: Sequence[Topology],
    inertia_mws: dict[str, float],
    lines: LineRoles,
    parent: Version | None,
    attempt: int,
    trained: Trained,
    judged: Entry,
    scored: Entry,
    assessed: dict[str, Any],
) -> Version:
    """Whether or not it passed."""
    gate, scores = json_from_table(judged.table("gate")), json_from_table(scored.table("scores"))
    histories = [  # the members' mean
        pd.concat([member.frame("history").astype(float) for member in members])
        .groupby("epoch", as_index=False)
        .mean()
        .assign(topology=topologies[-1].name, attempt=attempt, method=method)
        for method, members in trained.members.items()
    ]
    history = plan.store.keep("history", {"history": pd.concat(histories, ignore_index=True)})
    data = [entry for topology in topologies for entry in topology.entries()]
    files = files_from_table(judged.table("classifier"))
    files |= {
        starts_file(topology.fingerprint): topology.starts.file("starts").read_bytes()
        for topology in topologies
        if topology.starts
    }
    covered, earlier = gate.pop("covered"), parent.about["topologies"] if parent else []
    gate |= {"method": trained.method, "validation_loss": trained.validation_loss}
    gate["no_longer_covered"] = [old["name"] for old in earlier if old["name"] not in covered]
    scores["topologies"][-1]["assessed"] = assessed
    about = {
        "network": parent.about["network"] if parent else plan.settings.network,
        "method": trained.method,
        "adapted_from": parent.number if parent else None,
        "seed": plan.seed,
        "settings": asdict(plan.settings),
        "terms": plan.terms,
        "rule": list(plan.rule),
        "inertia_mws": (parent.about["inertia_mws"] if parent else {}) | inertia_mws,
        "lines": asdict(lines),
        "topologies": [
            topology.record() | found
            for topology, found in zip(topologies, scores["topologies"], strict=True)
        ],
        "margin": scores["margin"] | {"topology": topologies[-1].name},
        "calibration": gate.pop("calibration"),
        "gate": gate | {"attempts": attempt},
        "scan": plan.scan and str(plan.scan),
        "scored": place_of(scored),
        "history": place_of(history),
        "entries": [place_of(entry) for entry in (*data, scored, history)],
    }
    return plan.models.add(files, about)


def publish_version(
    plan: LearningPlan,
    versions: Sequence[Version],
    record: dict[str, Any],
    scan: Results | None,
    faults: Results | None,
) -> Results:
    """The last version's scores, and the training of them all."""
    about, live = versions[-1].about, plan.models.live()
    scored = entry_at(plan.store, about["scored"])
    histories = [entry_at(plan.store, v.about["history"]).frame("history") for v in versions]
    tables = {
        "training.parquet": pd.concat(histories, ignore_index=True).astype({"epoch": int}),
        "feature_space.parquet": scored.frame("feature_space"),
        "predictions.parquet": scored.frame("predictions"),
    }
    shown = ("name", "fingerprint", "faults_key", "labels", "test", "unseen_lines")
    topologies = [
        {key: known[key] for key in shown}
        | {"assessed": known.get("assessed"), "superseded": not plan.is_present(known)}
        for known in about["topologies"]
    ]
    this = next(filter(plan.topologies[-1].is_recorded_in, topologies), topologies[-1])
    found: dict[str, Any] = {
        "study": plan.name,
        "classifier": {
            "network": about["network"],
            "version": versions[-1].number,
            "live": bool(live and live.number == versions[-1].number),
            "miss_rate_bound": about["settings"]["miss_rate"],
            "calibration": about["calibration"],
            "unseen_lines": about["lines"]["unseen"],
        },
        "test": this["test"],
        "unseen_lines": this["unseen_lines"],
        "assessed": this["assessed"],
        "margin": about["margin"],
        "topologies": topologies,
        "gate": about["gate"],
        "unstable_share": faults.summary["faults"]["unstable_share"] if faults else None,
        "weighted_by_hours": bool(faults and faults.summary["weighted_by_hours"]),
        **plan.provenance,
        **record,
    }
    page = report_html(found, tables.__getitem__, scan=scan, faults=faults)
    return plan.store.publish(plan.out, [*tables.items(), (REPORT_FILE, page)], found)


def refusal(version: Version, live: Version | None) -> str:
    """Why a version did not go live, and what that leaves."""
    gate = version.about["gate"]
    failed = [
        f"  {check['topology']}, {check['check']}: {check['value']:.2%}, limit {check['limit']:.2%}"
        for check in gate["checks"]
        if not check["passed"]
    ]
    newest = version.about["topologies"][-1]["fingerprint"]
    left = (
        "There is no live model."
        if live is None
        else f"Version {live.number} stays live"
        + ("." if live.covers(newest) else ", and does not cover this topology.")
    )
    advice = (
        "More tsa.extra_cases or tsa.epochs may help, or longer dynamics.durations_s if too few "
        "faults are unstable."
    )
    lead = f"Version {version.number} failed the gate in attempt {gate['attempts']}, the last:"
    return "\n".join([lead, *failed, f"{left} {advice}"])
