"""How far one seed's default model has come through the topologies, going by its versions."""

from gridlab.learning.plan import LearningPlan, Lesson
from gridlab.store.models import Version


def was_refused(plan: LearningPlan, lesson: Lesson) -> bool:
    """Whether the gate turned down the update to this topology. The first is not an update."""
    tried = _versions_for(plan, lesson)
    return lesson != plan.lessons[0] and bool(tried) and not any(v.passed for v in tried)


def is_settled(plan: LearningPlan, lesson: Lesson) -> bool:
    live = plan.models.live()
    return bool(live and lesson.is_known_to(live)) or was_refused(plan, lesson)


def live_after(plan: LearningPlan, step: int) -> Version:
    """After a refused update, that is still the model of the step before."""
    lessons = plan.lessons[: step + 1]
    return [v for lesson in lessons for v in _versions_for(plan, lesson) if v.passed][-1]


def _versions_for(plan: LearningPlan, lesson: Lesson) -> list[Version]:
    return [v for v in plan.models.versions() if lesson.is_recorded_in(v.about["topologies"][-1])]
