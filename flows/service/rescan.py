"""The annual re-scan."""

from pathlib import Path

from prefect import flow

from gridlab.flows.scan import scan
from gridlab.flows.service.runs import concluded, on_the_cluster, run_name, turn
from gridlab.flows.work import publish_card
from gridlab.pipeline.scan.plan import plan_scan
from gridlab.pipeline.watch.changes import new_folder, record_changes
from gridlab.pipeline.watch.files import StudyFiles
from gridlab.report.dashboard import changes_card, scan_verdict
from gridlab.study import load_study


@flow(flow_run_name=run_name, persist_result=False)
@concluded
def rescan(
    study: str,
    store: Path,
    out: Path,
    data: Path | None = None,
    seed: int = 0,
    device: str = "auto",
) -> str:
    """Scan the study as its files now are, and say what changed since the last re-scan."""
    loaded = StudyFiles(study, data).settled(lambda: load_study(study, data=data))

    with turn(store, loaded.name, "rescan"), on_the_cluster(store, device):
        folder = new_folder(out, loaded.owner, "rescans")
        plan = plan_scan(loaded, store=store, out=folder, seed=seed)
        results = scan.fn(plan, device)
        publish_card(changes_card(record_changes(results)), loaded.name)
    return scan_verdict(results)
