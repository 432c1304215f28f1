"""A plan of reinforcements: sought on some hours, and verified a step at a time on them all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gridlab.errors import InputError, found_in, gather
from gridlab.pipeline.planning.plan_results import PLAN_FILES, Step, publish_plan
from gridlab.pipeline.planning.publishing import check_out
from gridlab.pipeline.planning.samples import dear_sample, failing_sample, needs_investment
from gridlab.pipeline.planning.stages import HOURS_A_YEAR, search_plan
from gridlab.pipeline.scan.plan import ScanPlan, plan_scan
from gridlab.pipeline.scan.security import security_results
from gridlab.pipeline.scan.targets.load_margin import LoadMargin
from gridlab.pipeline.scan.targets.unstable_faults import UnstableFaults
from gridlab.pipeline.scan.workflow import Chunks, Steps
from gridlab.pipeline.work import Workers
from gridlab.planning.reinforcing.catalogue import Catalogue, Plan, change_of, cost_of
from gridlab.planning.settings import ReinforceSettings
from gridlab.planning.variant import Variant
from gridlab.planning.varied import varied
from gridlab.reduction.summary import representative_weights
from gridlab.report.outcome import outcomes_of
from gridlab.store.entries import Entry
from gridlab.store.grid import to_tables
from gridlab.store.results import Results
from gridlab.store.year import grid_from_tables
from gridlab.study import LoadedStudy
from gridlab.study.variants import with_files_read, with_variant


@dataclass(frozen=True, kw_only=True)
class ReinforcePlan:
    """What the flow is given."""

    scan: ScanPlan
    case: Entry  # the grid as it was read
    settings: ReinforceSettings  # with its candidates' files read
    # Functions, since a flow's parameters are sent to the server, and a grid must not be.
    study: Callable[[], LoadedStudy]
    scan_of: Callable[[Variant], ScanPlan]
    out: Path

    @property
    def name(self) -> str:
        return self.scan.name


def plan_reinforcing(study: LoadedStudy, *, store: Path, out: Path, seed: int = 0) -> ReinforcePlan:
    """The study may be a variant, on which the plan then builds."""
    if study.held:
        raise InputError("A plan is verified by operating the year anew. Remove hold_dispatch.")
    settings, out = study.settings.reinforce, check_out(out, "plan", PLAN_FILES)
    candidates = gather(*(partial(_checked, study, one) for one in settings.candidates))
    plan = partial(plan_scan, store=store, out=out / "scan", seed=seed)
    scan = plan(study)
    return ReinforcePlan(
        scan=scan,
        case=scan.grid.store.keep("grid", to_tables(study.grid)),
        settings=replace(settings, candidates=tuple(candidates)),
        study=lambda: study,
        scan_of=lambda variant: plan(with_variant(study.unvaried or study, variant)),
        out=out,
    )


def _checked(study: LoadedStudy, candidate: Any) -> Any:
    with found_in(f"candidate {candidate.name!r}"):
        varied(study.grid, study.series, read := with_files_read(study, candidate))
    return read


def reinforce(plan: ReinforcePlan, work: Workers) -> Results:
    planner = _Planner(plan, work)
    steps, tried = [planner.verified((), "")], pd.DataFrame(columns=["kind", "element", "tried"])
    if steps[0].failing:
        items, tried = planner.for_investment(steps[0])
        for part in _parts(items, max(1, plan.settings.most_steps - planner.has_costs(steps[0]))):
            steps.append(planner.verified((*steps[-1].items, *part), "investment"))
    best = min(range(len(steps)), key=lambda at: steps[at].failing)
    steps, rejected = steps[: best + 1], steps[best + 1 :]
    last, has_room = steps[-1], len(steps) + len(rejected) <= plan.settings.most_steps
    if has_room and planner.has_costs(last) and (more := planner.for_securing(last)):
        step = planner.verified((*last.items, *more), "securing")
        (steps if planner.pays(last, step) else rejected).append(step)
    found = plan.scan, plan.study, plan.out, steps, rejected, tried, work.record()
    results = work.call(publish_plan, *found)
    work.show_results(results)
    return results


def _parts(items: Plan, most: int) -> list[Plan]:
    """A step for each item, unless there are too many. Then the later steps have more."""
    sizes = [len(part) for part in np.array_split(range(len(items)), most)][::-1]
    return [items[end - n : end] for n, end in zip(sizes, np.cumsum(sizes), strict=True) if n]


class _Planner:
    def __init__(self, plan: ReinforcePlan, work: Workers) -> None:
        self._plan, self._work, self._study = plan, work, plan.study()
        self._catalogue = Catalogue(self._study.grid, self._study.settings.reinforce)
        self._operated: dict[Plan, tuple[ScanPlan, Steps, Chunks]] = {}

    def verified(self, items: Plan, purpose: str) -> Step:
        """By the stages of a scan that decide an hour's label, so a scan gives the same counts."""
        start, number = self._study.variant or Variant(name="plan"), len(self._operated)
        variant = replace(start, name=f"step {number}").plus(change_of(items))
        self._work.say(f"Verify {variant.name}." if items else "Find the hours that fail.")
        scan = self._plan.scan_of(variant) if items else self._plan.scan
        judged = tuple(t for t in scan.targets if isinstance(t, LoadMargin | UnstableFaults))
        steps = Steps(
            replace(scan, targets=judged, outages=scan.outages and scan.lists), self._work
        )
        chunks = steps.operate()
        singles = steps.solve_outages(chunks)[0]
        cured = steps.cure(chunks, singles, steps.evaluate(chunks, singles, ranked=False)[0])
        self._operated[items] = scan, steps, chunks

        by_hour = pd.concat([one.frame("by_hour") for one in singles]) if singles else None
        hours = pd.concat([chunk.frame("hours") for chunk in chunks])
        grid = grid_from_tables(scan.grid.tables())[0]
        hours, _, summary = security_results(grid, hours, steps.schedules, chunks, cured, by_hour)
        hours = hours.assign(outcome=outcomes_of(hours, ~hours["secure"]))
        return Step(items, purpose, variant, hours, int(needs_investment(hours).sum()), summary)

    def for_investment(self, base: Step) -> tuple[Plan, pd.DataFrame]:
        scan, _, chunks = self._operated[()]
        steps = Steps(replace(scan, targets=scan.targets[:1]), self._work)
        labels, rankings = steps.evaluate(chunks, [])
        estimates = steps.estimate(chunks, labels, rankings)
        (members,) = steps.cluster(chunks, estimates, rankings).values()
        weights = representative_weights(members.frame("members"))["weight"]
        found = self._search(base, failing_sample(base.hours, weights, len(self._study.grid.buses)))
        return self._items(found), found.frame("tried")

    def for_securing(self, last: Step) -> Plan:
        sample = dear_sample(last.hours, len(self._study.grid.buses))
        return self._items(self._search(last, sample, [(*i.place, i.size) for i in last.items]))

    def has_costs(self, step: Step) -> bool:
        return (step.security["securing_cost"] or 0) > 0

    def pays(self, before: Step, step: Step) -> bool:
        """It saves more than it costs in these hours, and no more of them need investment."""
        saving = before.security["securing_cost"] - (step.security["securing_cost"] or 0)
        charge = self._plan.settings.costs.annual_charge * len(step.hours) / HOURS_A_YEAR
        cost = cost_of(step.items) - cost_of(before.items)
        return bool(saving > charge * cost and step.failing <= before.failing)

    def _search(self, step: Step, sample: pd.DataFrame, built: Any = None) -> Entry:
        plan, work, (scan, steps, chunks) = self._plan, self._work, self._operated[step.items]
        kept = plan.case.store.keep("sample", {"sample": sample.reset_index(drop=True)})
        year = plan.case, scan.grid, plan.scan.series, chunks, steps.schedules
        pending = work.submit(
            search_plan, *year, kept, scan.lists, scan.margin, plan.settings, built
        )
        return work.gather("Search for reinforcements", [pending])[0]

    def _items(self, found: Entry) -> Plan:
        rows = found.frame("items").itertuples(index=False)
        return tuple(self._catalogue.item(*row) for row in rows)
