"""Find a served study's present state, and keep its card on the dashboard up to date."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.client.schemas.filters import ArtifactFilter
from prefect.client.schemas.objects import StateType

from gridlab.flows.service.schedule import next_start, past_runs
from gridlab.flows.work import shows_report
from gridlab.pipeline.watch.scans import changed_since, last_scan_folder
from gridlab.pipeline.watch.studies import has_year
from gridlab.pipeline.watch.updates import Cover, Watch
from gridlab.report.status import LastScan, Matter, Model, Status, in_zone, status_card
from gridlab.report.versions import versions_table
from gridlab.store.models import Models
from gridlab.store.results import Results
from gridlab.study import LoadedCase

_NOUNS = {"rescan": "re-scan", "update": "update"}
_ENDS = {StateType.FAILED: "failed", StateType.CRASHED: "crashed"}


class StatusCard:
    """It is changed in place, so its address stays the same, also after a restart."""

    def __init__(
        self, key: str, watch: Watch, store: Path, out: Path, client: SyncPrefectClient
    ) -> None:
        self.key, self._watch, self._client = key, watch, client
        self._store, self._out = store, out
        self._scan: tuple[Results, LastScan] | None = None
        self._status: Status | None = None

    def refresh(self, case: LoadedCase, deployments: Mapping[str, UUID]) -> None:
        """`deployments` are by their flows' names."""
        runs = {f: past_runs(self._client, deployments[f]) for f in _NOUNS if f in deployments}
        damaged: list[Matter] = []
        model, scan, changed, rescan = None, None, None, deployments.get("rescan")
        with _noting(damaged, "The stored models cannot be read."):
            model = self._model(case)
        with _noting(damaged, "The last scan cannot be read."):
            scan, changed = self._last_scan(case)
        status = Status(
            study=case.name,
            at=datetime.now(UTC).replace(second=0, microsecond=0),  # a killed service cannot say so
            time_zone=case.settings.service.time_zone,
            problems=[*self._problems(case, runs, model), *damaged],
            under_way=[matter for flow in runs for matter in _under_way(flow, runs[flow])],
            has_year=has_year(case),
            last_scan=scan,
            changed_since_scan=changed,
            next_rescan=next_start(self._client, rescan) if rescan else None,
            model=model,
        )
        if status != self._status:
            self._show(status)
            self._status = status

    def close(self) -> None:
        """A server of the user's own goes on showing the card."""
        if status := self._status:
            at = in_zone(datetime.now(UTC), status.time_zone)
            detail = f"It stopped at {at}. Nothing runs until it serves this study again."
            problems = [Matter("The service has stopped.", [detail]), *status.problems]
            self._show(replace(status, problems=problems, under_way=[], next_rescan=None))

    def _problems(
        self, case: LoadedCase, runs: Mapping[str, list[FlowRun]], model: Model | None
    ) -> Iterator[Matter]:
        """Causes come before their effects."""
        watch, service = self._watch, case.settings.service
        if watch.mistake:
            details = [*watch.mistake.splitlines(), "Runs fail until this is put right."]
            yield Matter("The study has a mistake.", details)
        for flow, recent in runs.items():
            still_matters = has_year(case) if flow == "rescan" else watch.cover is Cover.OUTDATED
            if still_matters and recent and not any(_under_way(flow, recent)):
                yield from self._failure(flow, recent[0], service.time_zone)
        if model and model.live and model.covers is False:
            details = [watch.change]
            if watch.cover is Cover.ROLLED_BACK:
                details.append(watch.cover)
            elif not service.retrain:
                details.append("With retrain = false, no update starts by itself.")
            yield Matter("The model does not cover the grid.", details)
        elif model and not model.live and service.retrain and not runs.get("update"):
            yield Matter("No model has been trained yet.")

    def _failure(self, flow: str, run: FlowRun, zone: str) -> Iterator[Matter]:
        if (state := run.state) and not state.is_completed():
            said = "" if state.message == self._watch.mistake else state.message or ""
            ended = f"It ended at {in_zone(state.timestamp, zone)}."
            again = f"To start it again, run {flow} under Deployments."
            headline = f"The last {_NOUNS[flow]} {_ENDS.get(state.type, 'was cancelled')}."
            yield Matter(headline, [f"{ended} {again}", *said.splitlines()], run.id)

    def _model(self, case: LoadedCase) -> Model | None:
        if not case.dynamics:
            return None
        models, topologies = Models.of(self._store, case.owner), self._watch.topologies
        live, is_known = models.live(), topologies and not self._watch.unreadable
        return Model(
            live=live.number if live else None,
            covers=bool(live and all(map(live.covers, topologies))) if is_known else None,
            versions=versions_table(models, topologies),
        )

    def _last_scan(self, case: LoadedCase) -> tuple[LastScan | None, list[str] | None]:
        """With what has changed since."""
        if not (folder := last_scan_folder(self._out, case.owner)):
            return None, None
        if not self._scan or self._scan[0].folder != folder:
            results = Results.open(folder)
            self._scan = results, LastScan.of(results, linked=shows_report(self._client, results))
        (results, scan), watch = self._scan, self._watch
        return scan, None if watch.unreadable else changed_since(results, case, watch.checksums)

    def _show(self, status: Status) -> None:
        client, keyed = self._client, ArtifactFilter.model_validate({"key": {"any_": [self.key]}})
        (shown,) = client.read_artifacts(artifact_filter=keyed, limit=1) or [
            client.create_artifact(ArtifactCreate(key=self.key, type="markdown", data=""))
        ]
        card = status_card(status, shown.id)
        client.update_artifact(shown.id, ArtifactUpdate(data=card.markdown, description=card.title))


@contextmanager
def _noting(problems: list[Matter], headline: str) -> Iterator[None]:
    """A damaged file must not stop the service."""
    try:
        yield
    except httpx.HTTPError:  # the server's failure, and not a file's
        raise
    except Exception as error:
        problems.append(Matter(headline, [str(error)]))


def _under_way(flow: str, recent: list[FlowRun]) -> Iterator[Matter]:
    for run in reversed(recent):
        if run.state and not run.state.is_final():
            doing = "is under way" if run.state.is_running() else "is waiting to start"
            yield Matter(f"The {_NOUNS[flow]} {doing}.", run=run.id)
