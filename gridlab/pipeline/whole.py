"""The whole study: scan, representative hours, faults in those hours, training and the gate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gridlab.pipeline.faults.plan import SweepPlan
from gridlab.pipeline.faults.points import PointSet
from gridlab.pipeline.learn.plan import plan_learning
from gridlab.pipeline.scan.plan import ScanPlan, plan_scan
from gridlab.store.results import Results
from gridlab.study import LoadedCase, LoadedStudy
from gridlab.study.outline import keep_outline


@dataclass(frozen=True, kw_only=True)
class StudyPlan:
    """What the whole study is given."""

    name: str
    # A function, since a flow's parameters are sent to the server, and a grid must not be.
    read: Callable[[], tuple[LoadedCase, Sequence[PointSet]]]
    store: Path
    out: Path
    seed: int
    update: bool  # whether to start from the live model


def whole_study(
    plan: StudyPlan,
    *,
    scan: Callable[[ScanPlan], Results],
    sweep: Callable[[SweepPlan], Results],
    learn: Callable[..., Results],
) -> Results:
    """`scan`, `sweep` and `learn` run those workflows. A study with a year needs no points."""
    (case, sets), scanned = plan.read(), None
    store, out, seed = plan.store, plan.out, plan.seed
    if isinstance(case, LoadedStudy):
        scanned = scan(plan_scan(case, store=store, out=out / "scan", seed=seed))
    learning = plan_learning(
        case, scanned or sets, store=store, out=out, seed=seed, update=plan.update
    )
    results = learn(learning, scan=scanned, faults=sweep(learning.sweep))
    keep_outline(learning.models, case)
    return results
