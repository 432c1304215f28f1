"""The study's results: its tables, its summary and its page."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from gridlab.learning.plan import LearningPlan
from gridlab.learning.roles import ROLES
from gridlab.learning.topology import Topology
from gridlab.report import REPORT_FILE, summary
from gridlab.report.tsa_paper_page import tsa_paper_page
from gridlab.store.entries import Entry
from gridlab.store.learning import json_from_table
from gridlab.store.results import Results
from gridlab.tsa_study.comparison import compare, labels_needed
from gridlab.tsa_study.design import CLASSIFIERS, FIRST_OMEGAS, Design, Trial, percent
from gridlab.tsa_study.knowledge import label_count
from gridlab.tsa_study.plan import DEFAULT_SCORES, FEATURES, SCORES, TRAINING, TsaStudy
from gridlab.tsa_study.targets import score_targets, seed_means


@dataclass(frozen=True)
class Compared:
    trained: Mapping[Trial, Entry]
    features: Entry


def publish_tsa_study(
    study: TsaStudy,
    topologies: Mapping[str, Topology],
    compared: Compared | None,
    tested: Mapping[int, Mapping[int, Entry]],
    used: Sequence[Entry],
    device: str,
) -> Results:
    """`tested` has the default model's answers, by seed and then by step."""
    design, tables = study.design, {}
    found: dict[str, Any] = {"topologies": {name: _sizes(t) for name, t in topologies.items()}}
    if compared:
        answers = {trial: entry.frame("answers") for trial, entry in compared.trained.items()}
        tables[SCORES] = compare(design, answers)
        tables[TRAINING] = _omega_histories(design, compared)
        tables[FEATURES] = compared.features.frame("points")
        target = topologies[design.topologies[1]]
        found["comparison"] = {
            "design": asdict(design),
            "chosen": {
                m.value: _setting(compared.trained[design.classifier(m)]) for m in CLASSIFIERS
            },
            "labels": {percent(share): label_count(target, share) for share in design.label_shares},
            "labels_needed": labels_needed(tables[SCORES]),
            "scores": _records(tables[SCORES]),
        }
    if tested:
        given = {
            seed: {step: entry.frame("answers") for step, entry in steps.items()}
            for seed, steps in tested.items()
        }
        tables[DEFAULT_SCORES] = score_targets(design.topologies, given)
        found["default_model"] = {
            "means": _records(seed_means(tables[DEFAULT_SCORES]).reset_index()),
            "versions": [row for plan in study.default_plans() for row in _versions(plan)],
        }
    about = {
        "study": study.learning.name,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "tsa_study": found,
        **study.learning.provenance,
        "device": device,
        "versions": summary.versions(),
        "stages": summary.stage_costs(used),
    }
    page = tsa_paper_page(about, tables)
    return study.learning.store.publish(study.out, [*tables.items(), (REPORT_FILE, page)], about)


def _sizes(topology: Topology) -> dict[str, float]:
    by_role = {role: topology.own.table(role)["label"].to_numpy() for role in ROLES}
    sizes = {role: len(label) for role, label in by_role.items()}
    unstable = sum(int((label == 0).sum()) for label in by_role.values())
    return {**sizes, "unstable_share": unstable / sum(sizes.values())}


def _omega_histories(design: Design, compared: Compared) -> pd.DataFrame:
    histories = [
        compared.trained[design.update(omega=omega)].frame("history").assign(first_omega=omega)
        for omega in sorted(FIRST_OMEGAS)
    ]
    return pd.concat(histories, ignore_index=True)


def _versions(plan: LearningPlan) -> list[dict[str, Any]]:
    return [
        {
            "seed": plan.seed,
            "model": plan.name,
            "version": version.number,
            "topology": version.about["topologies"][-1]["name"],
            "labels": version.about["topologies"][-1]["labels"],
            "method": version.about["method"],
            "passed": version.passed,
        }
        for version in plan.models.versions()
    ]


def _setting(trained: Entry) -> str:
    return json_from_table(trained.table("about"))["setting"]


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
