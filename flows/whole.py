"""The fault sweep, the classifier's training, and the whole study in one run."""

from collections.abc import Callable
from functools import partial

from prefect import Flow, flow
from prefect.context import FlowRunContext

from gridlab.flows.runtime.recording import recorded
from gridlab.flows.scan import scan
from gridlab.flows.work import DaskWorkers
from gridlab.pipeline.faults import workflow as faults_workflow
from gridlab.pipeline.faults.plan import SweepPlan
from gridlab.pipeline.learn import workflow as learn_workflow
from gridlab.pipeline.learn.plan import LearningPlan
from gridlab.pipeline.whole import StudyPlan, whole_study
from gridlab.store.results import Results


@flow(flow_run_name="sweep {plan.name}", validate_parameters=False, persist_result=False)
def sweep(plan: SweepPlan, device: str = "cpu") -> Results:
    return faults_workflow.sweep(plan, DaskWorkers(plan.parts[0].system, device))


@flow(flow_run_name="learn {plan.name}", validate_parameters=False, persist_result=False)
def learn(
    plan: LearningPlan,
    device: str = "auto",
    scan: Results | None = None,
    faults: Results | None = None,
) -> Results:
    work = DaskWorkers(plan.topologies[0].part.system, device)
    return learn_workflow.learn(plan, work, scan, faults)


@flow(
    name="study", flow_run_name="study {plan.name}", validate_parameters=False, persist_result=False
)
def whole(plan: StudyPlan, device: str = "auto") -> Results:
    """Subflows would hide the tasks, the progress and the cards from the run that was started."""
    return whole_study(
        plan,
        scan=partial(scan.fn, device=device),
        sweep=sweep.fn,
        learn=partial(learn.fn, device=device),
    )


def subflow(child: Flow[..., Results]) -> Callable[..., Results]:
    """The flow on the running flow's cluster. Prefect would give it a task runner of its own."""
    context = FlowRunContext.get()
    return recorded(child, context.task_runner.duplicate()) if context else child
