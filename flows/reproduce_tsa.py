"""The adaptive classifier paper's study: compare its methods, and test the default model."""

from itertools import product

from prefect import flow

from gridlab.errors import RunError
from gridlab.flows.learn import learn
from gridlab.flows.learn_steps import own_cases
from gridlab.flows.pipeline import subflow
from gridlab.flows.work import Work
from gridlab.learning.plan import LearningPlan
from gridlab.learning.roles import LineRoles
from gridlab.learning.topology import Topology
from gridlab.store.entries import Entry
from gridlab.store.learning import files_to_table
from gridlab.store.results import Results
from gridlab.tasks import reproduce_tsa as tasks
from gridlab.tsa_study.design import Design, Trial
from gridlab.tsa_study.outcome import Compared
from gridlab.tsa_study.plan import TsaStudy
from gridlab.tsa_study.sequence import is_past, live_after, plan_step, was_refused
from gridlab.tsa_study.targets import exams_by_step

Topologies = dict[str, Topology]


@flow(
    flow_run_name="reproduce adaptive-tsa {study.learning.name}",
    validate_parameters=False,
    persist_result=False,
)
def reproduce_tsa(study: TsaStudy, device: str = "auto") -> Results:
    """Run with a `DaskTaskRunner`. The faults are those of `gridlab tsa`, in the same store."""
    plan = study.learning
    work = Work(plan.lessons[0].part.system, device)
    lines = LineRoles.of(plan.lessons[0].lines, plan.settings.members)
    topologies: Topologies = {}
    for lesson in plan.lessons:
        topologies[lesson.part.name] = own_cases(work, plan, lesson, lines, topologies.values())

    compared = _compare(work, study.design, topologies) if study.comparison else None
    plans = study.default_plans()
    for step, seeded in product(range(len(topologies)), plans):
        _learn(seeded, step, device)
    tested = {seeded.seed: _test_default_model(work, seeded, topologies) for seeded in plans}
    return tasks.publish_tsa_study(study, topologies, compared, tested, work.entries, work.device)


def _compare(work: Work, design: Design, topologies: Topologies) -> Compared:
    trained: dict[Trial, Entry] = {}
    for name, trials in zip(design.topologies, design.rounds(), strict=True):
        with work.training():
            futures = [
                tasks.train_and_test.submit(
                    topologies[name].own,
                    trial.method.value,
                    topologies,
                    trial,
                    trained[start] if (start := design.start_of(trial)) else None,
                    design.exams(trial),
                    work.device,
                )
                for trial in trials
            ]
        trained |= zip(trials, work.gather(f"Compare methods: {name}", futures), strict=True)
    before, after = trained[design.classifier()], trained[design.update()]
    future = tasks.project_features.submit(before, after, [*topologies.values()][:2])
    return Compared(trained, *work.gather("Project the features", [future]))


def _learn(plan: LearningPlan, step: int, device: str) -> None:
    """An update that the gate refuses is a finding. The live model goes on to the next topology."""
    try:
        if not is_past(plan, step):
            subflow(learn)(plan_step(plan, step), device)
    except RunError:
        if not was_refused(plan, step):
            raise


def _test_default_model(work: Work, plan: LearningPlan, topologies: Topologies) -> dict[int, Entry]:
    futures = {}
    for step, exams in exams_by_step(tuple(topologies)).items():
        files = files_to_table(live_after(plan, step).files())
        model = plan.store.keep("model", {"classifier": files})
        futures[step] = tasks.score_default_model.submit(model, topologies, exams, plan.seed)
    scored = work.gather(f"Test the default model: seed {plan.seed}", [*futures.values()])
    return dict(zip(futures, scored, strict=True))
