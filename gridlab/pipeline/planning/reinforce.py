"""A plan of reinforcements: sought on some hours, and verified a step at a time on them all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from gridlab.errors import InputError, gather
from gridlab.pipeline.planning.plan_results import PLAN_FILES, Step, publish_plan
from gridlab.pipeline.planning.publishing import check_out
from gridlab.pipeline.planning.samples import dear_sample, failing_sample
from gridlab.pipeline.planning.stages import Purpose, search_plan
from gridlab.pipeline.scan.plan import ScanPlan, plan_scan
from gridlab.pipeline.scan.security import security_results
from gridlab.pipeline.scan.targets.load_margin import LoadMargin
from gridlab.pipeline.scan.targets.unstable_faults import UnstableFaults
from gridlab.pipeline.scan.workflow import Chunks, Steps
from gridlab.pipeline.work import Workers
from gridlab.planning.reinforcing.catalogue import Catalogue, Plan, change_of, cost_of
from gridlab.planning.settings import ReinforceSettings
from gridlab.planning.variant import Variant
from gridlab.reduction.summary import representative_weights
from gridlab.report.findings.plan import STUDY_FILE
from gridlab.report.outcome import outcomes_of
from gridlab.report.words import counted
from gridlab.store.entries import Entry
from gridlab.store.grid import to_tables
from gridlab.store.results import Results
from gridlab.store.year import grid_from_tables
from gridlab.study import LoadedStudy
from gridlab.study.source import find_study
from gridlab.study.variants import checked_candidate, with_variant

_MOST_MENDINGS, _LEFT_SHARE = 2, 0.02  # of the failing hours, which is not worth another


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
    if study.file and out / STUDY_FILE in (study.file, *find_study(study.file).bases):
        raise InputError(f"The study starts from {out / STUDY_FILE}. Choose another --out.")
    candidates = gather(*(partial(checked_candidate, study, one) for one in settings.candidates))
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


def reinforce(plan: ReinforcePlan, work: Workers) -> Results:
    """The whole plan is verified first, and mended for hours that the search did not see."""
    planner, tried = _Planner(plan, work), pd.DataFrame(columns=["kind", "element", "tried"])
    base = whole = planner.verified(())
    most_steps = plan.settings.most_steps - base.has_costs  # the last is for securing
    rejected: list[Step] = []
    for attempt in range(1 + _MOST_MENDINGS):
        if whole.failing <= _LEFT_SHARE * base.failing:
            break
        items, tried = planner.for_investment(whole)
        most_steps -= bool(attempt) and items != whole.items
        if (better := planner.verified(items)).failing >= whole.failing:
            rejected += [better] * bool(items and not attempt)
            break
        whole = better

    steps = [base]
    for end in _ends(whole.items, most_steps):
        if (step := planner.verified(whole.items[:end])).failing < steps[-1].failing:
            steps.append(step)  # or else its items go with the next step that does better
    last = steps[-1]
    has_room = last.has_costs and len(steps) <= plan.settings.most_steps
    if has_room and (items := planner.for_securing(last)) != last.items:
        step = planner.verified(items)._replace(purpose="securing")
        (steps if _pays(last, step, plan.settings) else rejected).append(step)
    found = plan.scan, plan.study, plan.out, steps, rejected, tried, work.record()
    results = work.call(publish_plan, *found)
    work.show_results(results)
    return results


def _ends(items: Plan, most: int) -> list[int]:
    """A step for each item, unless there are too many. Then the later steps have more."""
    sizes = [len(part) for part in np.array_split(range(len(items)), max(most, 1))]
    return np.cumsum([size for size in sizes[::-1] if size], dtype=int).tolist()


def _pays(before: Step, step: Step, settings: ReinforceSettings) -> bool:
    """It saves more than it costs in these hours, and no more of them need investment."""
    costs = [one.security["securing_cost"] for one in (before, step)]
    charge = settings.costs.charge(len(step.hours)) * (cost_of(step.items) - cost_of(before.items))
    return None not in costs and costs[0] - costs[1] > charge and step.failing <= before.failing


class _Planner:
    def __init__(self, plan: ReinforcePlan, work: Workers) -> None:
        self._plan, self._work, self._study = plan, work, plan.study()
        self._catalogue = Catalogue(self._study.grid, self._study.settings.reinforce)
        self._operated: dict[Plan, tuple[ScanPlan, Steps, Chunks]] = {}
        self.verified = cache(self._verified)

    def _verified(self, items: Plan) -> Step:
        """By the stages of a scan that decide an hour's label, so a scan gives the same counts."""
        variant = (self._study.variant or Variant(name="plan")).plus(change_of(items))
        self._work.say(f"Verify the year with {counted(len(items), 'reinforcement')}.")
        scan = self._plan.scan_of(variant) if items else self._plan.scan
        judged = tuple(t for t in scan.targets if isinstance(t, LoadMargin | UnstableFaults))
        alone = replace(scan, targets=judged, outages=scan.outages and scan.lists)
        steps = Steps(alone, self._work)
        chunks = steps.operate()
        singles = steps.solve_outages(chunks)[0]
        cured = steps.cure(chunks, singles, steps.evaluate(chunks, singles, ranked=False)[0])
        self._operated[items] = scan, steps, chunks

        by_hour = pd.concat([one.frame("by_hour") for one in singles]) if singles else None
        hours = pd.concat([chunk.frame("hours") for chunk in chunks])
        grid = grid_from_tables(scan.grid.tables())[0]
        hours, _, summary = security_results(grid, hours, steps.schedules, chunks, cured, by_hour)
        hours = hours.assign(outcome=outcomes_of(hours, ~hours["secure"]))
        return Step(items, variant, hours, summary)

    def for_investment(self, step: Step) -> tuple[Plan, pd.DataFrame]:
        sample = failing_sample(step.hours, self._representatives, len(self._study.grid.buses))
        items, found = self._search(step, sample, "investment")
        return items, found.frame("tried")

    def for_securing(self, step: Step) -> Plan:
        sample = dear_sample(step.hours, len(self._study.grid.buses))
        return self._search(step, sample, "securing")[0]

    @cached_property
    def _representatives(self) -> pd.Series:
        """Their weights, for the scan's first target and with nothing built."""
        scan, _, chunks = self._operated[()]
        steps = Steps(replace(scan, targets=scan.targets[:1]), self._work)
        labels, rankings = steps.evaluate(chunks, [])
        estimates = steps.estimate(chunks, labels, rankings)
        (members,) = steps.cluster(chunks, estimates, rankings).values()
        return representative_weights(members.frame("members"))["weight"]

    def _search(self, step: Step, sample: pd.DataFrame, purpose: Purpose) -> tuple[Plan, Entry]:
        plan, work, (scan, steps, chunks) = self._plan, self._work, self._operated[step.items]
        kept = plan.case.store.keep("sample", {"sample": sample.reset_index(drop=True)})
        year = plan.case, scan.grid, plan.scan.series, chunks, steps.schedules
        terms = scan.lists, scan.margin, plan.settings, [(*i.place, i.size) for i in step.items]
        pending = work.submit(search_plan, *year, kept, *terms, purpose)
        (found,) = work.gather(f"Search for reinforcements, for {purpose}", [pending])
        rows = found.frame("items").itertuples(index=False)
        return tuple(self._catalogue.item(*row) for row in rows), found
