"""The check that the service starts when a study is saved with a mistake, so that a run fails."""

from pathlib import Path

from prefect import flow

from gridlab.errors import refuse
from gridlab.flows.service.runs import concluded, run_name
from gridlab.pipeline.watch.files import StudyFiles


@flow(flow_run_name=run_name, persist_result=False)
@concluded
def check(study: str, data: Path | None = None) -> str:
    """Look for mistakes in the study's files as they now are."""
    files = StudyFiles(study, data)
    refuse(files.settled(files.mistake).splitlines())
    return "The study has no mistake."
