"""The update of the classifier that a change of topology starts."""

from functools import partial
from pathlib import Path

from prefect import flow, get_run_logger

from gridlab.errors import InputError, RunError
from gridlab.flows.service.runs import concluded, on_the_cluster, run_name, turn
from gridlab.flows.whole import whole
from gridlab.flows.work import publish_card
from gridlab.pipeline.learn.plan import read_request
from gridlab.pipeline.watch.changes import new_folder
from gridlab.pipeline.watch.files import StudyFiles
from gridlab.pipeline.watch.updates import change_to_learn, update_until_covered
from gridlab.pipeline.whole import StudyPlan
from gridlab.report.dashboard import update_card
from gridlab.report.versions import live_in_words, versions_table
from gridlab.store.models import Models
from gridlab.study import LoadedCase
from gridlab.study.topology import topologies_of


@flow(flow_run_name=run_name, persist_result=False)
@concluded
def update(
    study: str,
    store: Path,
    out: Path,
    data: Path | None = None,
    seed: int = 0,
    device: str = "auto",
) -> str:
    """Simulate, adapt, gate and promote, until the live model covers the study as it now is."""
    files, said = StudyFiles(study, data), []
    owner = files.wait().owner

    def train() -> None:
        folder = new_folder(out, owner, "updates")
        read = partial(read_request, study, data=data, out=folder, scenarios=(), tsa={})
        plan = StudyPlan(
            name=owner.name,
            read=lambda: StudyFiles(study, data).settled(read),
            store=store,
            out=folder,
            seed=seed,
            update=True,
        )
        with on_the_cluster(store, device):
            whole.fn(plan, device)

    def train_and_tell(case: LoadedCase) -> None:
        models, problem = Models.of(store, owner), None
        before, change = models.live(), change_to_learn(models, case)
        get_run_logger().info(change)
        try:
            train()
        except (InputError, RunError) as error:
            problem = error
        outcome = live_in_words(before, models.live())
        versions = versions_table(models, topologies_of(case), "When the run ended")
        publish_card(update_card(owner.name, change, outcome, problem, versions), owner.name)
        if problem:
            raise problem
        said.extend([change, outcome])

    with turn(store, owner.name, "update"):
        cover = update_until_covered(files, store, train_and_tell)
    return " ".join(said) or cover.value
