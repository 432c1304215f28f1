"""The annual scan: operate the year, label its hours, learn what drives them, and reduce it."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import Any

from gridlab.pipeline.scan import curing, holding, operating, outages, reducing, solving
from gridlab.pipeline.scan.plan import ScanPlan
from gridlab.pipeline.scan.publish import publish_results
from gridlab.pipeline.scan.target import Target
from gridlab.pipeline.scan.targets.load_margin import LoadMargin
from gridlab.pipeline.work import Workers
from gridlab.store.entries import Entry
from gridlab.store.results import Results

Chunks = list[Entry]
ByTarget = dict[Target, Entry]

_CHUNKS_PER_TASK = 3  # of labelling, where one chunk's work costs little more than a task does


def scan(plan: ScanPlan, work: Workers) -> Results:
    return published(plan, work, findings(plan, work))


def findings(plan: ScanPlan, work: Workers) -> tuple[Any, ...]:
    """Each step returns entries of the store: one for each chunk of hours, or for each target."""
    steps, first = Steps(plan, work), len(work.entries)

    chunks = steps.operate()
    singles, pairs = steps.solve_outages(chunks)  # only with N-1
    labels, rankings = steps.evaluate(chunks, singles)
    estimates = steps.estimate(chunks, labels, rankings)
    members = steps.cluster(chunks, estimates, rankings)
    explained = steps.explain_worst(chunks, labels, estimates)
    cured = steps.cure(chunks, singles, labels)

    outcomes = [(labels[t], rankings[t], estimates[t], members[t]) for t in plan.targets]
    return steps.schedules, chunks, cured, singles, pairs, explained, outcomes, work.record(first)


def published(plan: ScanPlan, work: Workers, found: tuple[Any, ...]) -> Results:
    results = work.call(publish_results, plan, *found)
    work.show_results(results)
    return results


class Steps:
    """How each step is split into stages."""

    def __init__(self, plan: ScanPlan, work: Workers) -> None:
        self._plan, self._work = plan, work
        # A stage that is not told M is not redone when M changes. Under a budget, the paper's
        # method evaluates its representatives, so there M does decide the labels.
        self._without_m = plan.reduction.without_clustering()
        labels_follow_m = plan.reduction.method == "paper" and plan.budget is not None
        self._labelling = plan.reduction if labels_follow_m else self._without_m

    @cached_property
    def schedules(self) -> Chunks:
        plan, work = self._plan, self._work
        if plan.held:
            return self._held
        pending = work.submit(operating.schedule_hours, plan.grid, plan.series, plan.lists)
        return work.gather("Schedule the units", [pending])

    @cached_property
    def _held(self) -> Chunks:
        """Each has a schedule too."""
        plan, work = self._plan, self._work
        assert plan.held
        base = Steps(plan.held, work)
        jobs = zip(plan.series, base.operate(), base.schedules, strict=True)
        pending = [
            work.submit(holding.hold_hours, plan.grid, plan.held.grid, *job, plan.lists)
            for job in jobs
        ]
        return work.gather("Judge every hour with its dispatch held", pending)

    def operate(self) -> Chunks:
        plan, work = self._plan, self._work
        if plan.held:
            return self._held
        pending = [
            work.submit(operating.operate_hours, plan.grid, series, schedule, plan.lists)
            for series, schedule in zip(plan.series, self.schedules, strict=True)
        ]
        return work.gather("Solve and secure every hour", pending)

    def cure(self, chunks: Chunks, singles: Chunks, labels: ByTarget) -> list[Entry]:
        """For the chunks in which some hour fails a criterion."""
        plan, work = self._plan, self._work
        margins = [target for target in plan.targets if isinstance(target, LoadMargin)]
        least = plan.report.margin_criterion_percent / 100
        values, pending = [labels[target].frame("labels") for target in margins], []
        faults, unstable = curing.unstable_faults(labels)
        found = [
            curing.failing_hours(chunk, outaged, values, least, unstable)
            for chunk, outaged in zip_longest(chunks, singles)
        ]
        found = curing.thinned(found, plan.most_cures)
        for chunk, schedule, failing in zip(chunks, self.schedules, found, strict=True):
            if failing:
                job = plan.grid, chunk, schedule, plan.lists, failing
                known = curing.by_row(chunk, unstable, failing)
                criteria = plan.margin, faults, known
                pending.append(work.submit(curing.cure_hours, *job, *criteria))
        return work.gather("Seek a cure for the hours that fail", pending) if pending else []

    def evaluate(
        self, chunks: Chunks, singles: Chunks, *, ranked: bool = True
    ) -> tuple[ByTarget, ByTarget]:
        """The labels, and the rankings of features. A budget needs those in any case."""
        labels = self.label(chunks, self.ask_first(chunks), earlier={}, singles=singles)
        rankings = self.rank_features(chunks, labels) if ranked or self._plan.budget else {}
        while asked := self.ask_next(chunks, labels, rankings):  # only under a budget
            labels = self.label(chunks, asked, earlier=labels, singles=singles)
        return labels, rankings

    def ask_first(self, chunks: Chunks) -> ByTarget:
        plan = self._plan
        asked = reducing.ask_first(chunks, plan.reduction, plan.budget, plan.seed)
        return dict.fromkeys(plan.targets, asked)

    def label(
        self, chunks: Chunks, asked: ByTarget, earlier: ByTarget, singles: Sequence[Entry] = ()
    ) -> ByTarget:
        """The hours are split into a few tasks, and into at least one for each worker."""
        plan, work, pending = self._plan, self._work, {}
        for target, request in asked.items():
            tasks = math.ceil(request.rows("asked") / (_CHUNKS_PER_TASK * plan.hours_per_chunk))
            shares = min(len(chunks), max(tasks, work.threads))
            pending[target] = [
                work.submit(
                    solving.label_hours, plan.grid, chunks[at], target, request, singles[at]
                )
                for at in (slice(share, None, shares) for share in range(shares))
            ]
        labels = dict(earlier)
        for target, request in asked.items():
            words = target.quantity.words if target.quantity else target.name
            title = f"Evaluate {words} in {request.rows('asked'):,} hours"
            batches = work.gather(title, pending[target])
            labels[target] = solving.collect_labels(target, request, batches, earlier.get(target))
        return labels

    def rank_features(self, chunks: Chunks, labels: ByTarget) -> ByTarget:
        jobs = {t: (chunks, t.name, labels[t], self._without_m) for t in labels}
        return self._train("Rank features", reducing.rank_features, jobs)

    def ask_next(self, chunks: Chunks, labels: ByTarget, rankings: ByTarget) -> ByTarget:
        """The next round, for the targets that have one."""
        if (budget := self._plan.budget) is None:
            return {}
        jobs = {t: (chunks, labels[t], rankings[t], self._labelling, budget) for t in labels}
        asked = self._train("Choose the next hours", reducing.ask_next, jobs)
        return {target: request for target, request in asked.items() if request.rows("asked")}

    def estimate(self, chunks: Chunks, labels: ByTarget, rankings: ByTarget) -> ByTarget:
        jobs = {t: (chunks, labels[t], rankings[t], self._labelling) for t in labels}
        return self._train("Complete the year", reducing.estimate_hours, jobs)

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
        members = self._train("Choose representatives", reducing.cluster_hours, jobs)
        return {target: members[served] for served in sets for target in served}

    def explain_worst(self, chunks: Chunks, labels: ByTarget, estimates: ByTarget) -> list[Entry]:
        plan, work = self._plan, self._work
        explain, curves = solving.explain_worst_hours, (plan.direction, plan.worst_hours)
        pending = [
            work.submit(explain, plan.grid, chunks, t, labels[t], estimates[t], *curves)
            for t in plan.targets
        ]
        return work.gather("Trace the worst hours' PV curves", pending)

    def solve_outages(self, chunks: Chunks) -> tuple[Chunks, Chunks]:
        """Those of N-1, and those of N-1-1."""
        grid, listed, work = self._plan.grid, self._plan.outages, self._work
        if listed is None:
            return [], []
        alone = self._plan.lists
        pending = [work.submit(outages.solve_outages, grid, chunk, alone) for chunk in chunks]
        singles = work.gather("Solve every outage in every hour", pending)
        if not listed.first:
            return singles, []
        pending = [work.submit(outages.solve_outage_pairs, grid, c, listed) for c in chunks]
        return singles, work.gather("Solve every outage after each first one", pending)

    def _train(
        self, title: str, stage: Callable[..., Entry], jobs: dict[Any, Any]
    ) -> dict[Any, Entry]:
        work = self._work
        pending = [work.train(stage, *job, self._plan.seed, work.device) for job in jobs.values()]
        return dict(zip(jobs, work.gather(title, pending), strict=True))
