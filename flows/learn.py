"""Train a classifier, or adapt the live one to each new topology. It goes live if it passes."""

from prefect import flow

from gridlab.errors import RunError
from gridlab.flows.artifacts import publish_artifacts
from gridlab.flows.learn_steps import Learning
from gridlab.flows.work import Work
from gridlab.learning.plan import LearningPlan
from gridlab.learning.versions import refusal
from gridlab.store.models import Version
from gridlab.store.results import Results
from gridlab.tasks.learn import publish_version


@flow(flow_run_name="learn {plan.name}", validate_parameters=False, persist_result=False)
def learn(
    plan: LearningPlan,
    device: str = "auto",
    scan: Results | None = None,
    faults: Results | None = None,
) -> Results:
    """Run with a `DaskTaskRunner`. `scan` and `faults` are only to be shown in the report."""
    work, versions = Work(plan.lessons[0].part.system, device), []
    with plan.models.learning(waiting=lambda: work.say(f"Another run is training {plan.name}.")):
        live = plan.models.live()
        parent = live if plan.update else None
        if parent and (why := plan.why_not_adapt(parent)):
            work.say(f"Training anew: {why}.")
            parent = None
        for lesson in plan.lessons:
            if parent and lesson.is_known_to(parent):
                continue
            versions += _attempts(Learning(work, plan, lesson, parent))
            if not (parent := versions[-1]).passed:
                break
            plan.models.promote(parent, in_place_of=live)
            live = parent
        assert parent
        results = publish_version(
            plan, versions or [parent], work.entries, work.device, scan, faults
        )
    publish_artifacts(results)
    if not parent.passed:
        raise RunError(f"{refusal(parent, live)} Results are in {plan.out}")
    return results


def _attempts(steps: Learning) -> list[Version]:
    """Each attempt simulates more than the last."""
    topology, versions = steps.own_cases(), []
    for attempt in steps.attempts:
        topology = steps.simulate_more(topology, attempt)
        candidates = steps.train(topology, attempt)  # in an update: adversarial, and joint
        judged = steps.choose_and_gate(topology, candidates)
        versions.append(steps.keep(topology, attempt, candidates, judged))
        if versions[-1].passed:
            break
    return versions
