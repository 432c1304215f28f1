"""How each step of the scan is split into stages. A flow spreads them over Dask's workers."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from gridlab.plan import Plan
from gridlab.stages import reduce
from gridlab.stages.explain import explain_worst_hours
from gridlab.stages.label import collect_labels, label_hours
from gridlab.stages.operate import operate_hours
from gridlab.stages.outages import solve_outages
from gridlab.stages.publish import publish_results
from gridlab.steady.targets import Target
from gridlab.store.entries import Entry
from gridlab.store.results import Results

Chunks = list[Entry]
ByTarget = dict[Target, Entry]
Stage = Callable[..., Entry | list[Entry]]


class Workers(Protocol):
    """Whatever runs the stages."""

    threads: int
    device: str  # for training
    entries: list[Entry]  # all that were gathered

    def submit(self, stage: Stage, *args: Any) -> Any:
        """Start a stage, and return something for `gather`."""

    def gather(self, title: str, futures: Sequence[Any]) -> list[Entry]:
        """The entries of these stages, in order."""

    def call(self, stage: Callable[..., Results], *args: Any) -> Results:
        """Run a stage in this process."""

    def training(self) -> AbstractContextManager[Any]:
        """Around the submission of stages that train."""


class Steps:
    def __init__(self, plan: Plan, work: Workers) -> None:
        self._plan, self._workers = plan, work
        # A stage that is not told M is not redone when M changes. Under a budget, the paper's
        # method evaluates its representatives, so there M does decide the labels.
        self._without_m = plan.reduction.without_clustering()
        labels_follow_m = plan.reduction.method == "paper" and plan.budget is not None
        self._labelling = plan.reduction if labels_follow_m else self._without_m

    def operate(self) -> Chunks:
        futures = [
            self._workers.submit(operate_hours, self._plan.grid, series)
            for series in self._plan.series
        ]
        return self._workers.gather("Dispatch and power flow", futures)

    def ask_first(self, chunks: Chunks) -> ByTarget:
        plan = self._plan
        asked = reduce.ask_first(chunks, plan.reduction, plan.budget, plan.seed)
        return dict.fromkeys(plan.targets, asked)

    def label(self, chunks: Chunks, asked: ByTarget, earlier: ByTarget) -> ByTarget:
        """A share has about a chunk's worth of hours, or fewer if a worker would be left idle."""
        futures = {}
        for target, request in asked.items():
            chunkfuls = math.ceil(request.rows("asked") / self._plan.hours_per_chunk)
            shares = min(len(chunks), max(chunkfuls, self._workers.threads))
            futures[target] = [
                self._workers.submit(
                    label_hours, self._plan.grid, chunks[share::shares], target, request
                )
                for share in range(shares)
            ]
        labels = dict(earlier)
        for target, request in asked.items():
            title = f"Evaluate {target.name} in {request.rows('asked'):,} hours"
            batches = self._workers.gather(title, futures[target])
            labels[target] = collect_labels(target, request, batches, earlier.get(target))
        return labels

    def rank_features(self, chunks: Chunks, labels: ByTarget) -> ByTarget:
        jobs = {t: (chunks, t.name, labels[t], self._without_m) for t in labels}
        return self._train("Rank features", reduce.rank_features, jobs)

    def ask_next(self, chunks: Chunks, labels: ByTarget, rankings: ByTarget) -> ByTarget:
        """The next round, for the targets that have one."""
        if (budget := self._plan.budget) is None:
            return {}
        jobs = {t: (chunks, labels[t], rankings[t], self._labelling, budget) for t in labels}
        asked = self._train("Choose the next hours", reduce.ask_next, jobs)
        return {target: request for target, request in asked.items() if request.rows("asked")}

    def estimate(self, chunks: Chunks, labels: ByTarget, rankings: ByTarget) -> ByTarget:
        jobs = {t: (chunks, labels[t], rankings[t], self._labelling) for t in labels}
        return self._train("Complete the year", reduce.estimate_hours, jobs)

    def cluster(self, chunks: Chunks, estimates: ByTarget, rankings: ByTarget) -> ByTarget:
        """Targets that share a joint set get the same entry."""
        settings, targets = self._plan.reduction, self._plan.targets
        sets = [targets] if settings.joint else [(target,) for target in targets]
        jobs = {
            served: (
                chunks,
                {target.name: estimates[target] for target in served},
                {target.name: rankings[target] for target in served},
                settings,
            )
            for served in sets
        }
        members = self._train("Choose representatives", reduce.cluster_hours, jobs)
        return {target: members[served] for served in sets for target in served}

    def explain_worst(self, chunks: Chunks, labels: ByTarget, estimates: ByTarget) -> list[Entry]:
        plan = self._plan
        futures = [
            self._workers.submit(
                explain_worst_hours,
                plan.grid,
                chunks,
                t,
                labels[t],
                estimates[t],
                plan.direction,
                plan.worst_hours,
            )
            for t in plan.targets
        ]
        return self._workers.gather("Trace the worst hours' PV curves", futures)

    def solve_outages(self, chunks: Chunks) -> Chunks:
        if (listed := self._plan.outages) is None:
            return []
        futures = [
            self._workers.submit(solve_outages, self._plan.grid, chunk, listed) for chunk in chunks
        ]
        return self._workers.gather("Solve every outage in every hour", futures)

    def publish(
        self, chunks: Chunks, outages: Chunks, explained: list[Entry], *outcomes: ByTarget
    ) -> Results:
        """In this process, as a remote worker need not see the results folder."""
        by_target = [[outcome[target] for outcome in outcomes] for target in self._plan.targets]
        work = self._workers
        return work.call(
            publish_results,
            self._plan,
            chunks,
            outages,
            explained,
            by_target,
            work.entries,
            work.device,
        )

    def _train(self, title: str, stage: Stage, jobs: dict[Any, Any]) -> dict[Any, Entry]:
        with self._workers.training():
            futures = [
                self._workers.submit(stage, *job, self._plan.seed, self._workers.device)
                for job in jobs.values()
            ]
        return dict(zip(jobs, self._workers.gather(title, futures), strict=True))
