"""One seed's default model on its way through the topologies, a step for each."""

from dataclasses import replace

from gridlab.learning.plan import LearningPlan
from gridlab.store.models import Version
from gridlab.store.results import SUMMARY, Results
from gridlab.tsa_study.targets import LABEL_SHARE


def plan_step(plan: LearningPlan, step: int) -> LearningPlan:
    """As in the paper, only the first update is short of labels."""
    settings = replace(plan.settings, label_share=LABEL_SHARE if step == 1 else None)
    return replace(plan, lessons=plan.lessons[step : step + 1], settings=settings)


def is_past(plan: LearningPlan, step: int) -> bool:
    """Whether its version is live, or a later step has begun."""
    live, later = plan.models.live(), range(step + 1, len(plan.lessons))
    known = bool(live and plan.lessons[step].is_known_to(live))
    return known or any(_versions_of(plan, number) for number in later)


def was_refused(plan: LearningPlan, step: int) -> bool:
    """Whether an update failed its last attempt. Only then are its results written."""
    tried = _versions_of(plan, step)
    if step == 0 or not tried or tried[-1].passed or not (plan.out / SUMMARY).exists():
        return False
    written = Results.open(plan.out).summary
    return (written["study"], written["classifier"]["version"]) == (plan.name, tried[-1].number)


def live_after(plan: LearningPlan, step: int) -> Version:
    """After a refused update, that is still the model of the step before."""
    return [v for number in range(step + 1) for v in _versions_of(plan, number) if v.passed][-1]


def _versions_of(plan: LearningPlan, step: int) -> list[Version]:
    lesson = plan.lessons[step]
    return [v for v in plan.models.versions() if lesson.is_recorded_in(v.about["topologies"][-1])]
