"""Find a served study's present state, and keep its card on the dashboard up to date."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.client.schemas.filters import ArtifactFilter
from prefect.client.schemas.objects import StateType

from gridlab.errors import InputError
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
        watch, zone = self._watch, case.settings.service.time_zone
        problems, under_way = [], []
        if watch.mistake:
            details = [*watch.mistake.splitlines(), "Runs fail until this is put right."]
            problems.append(Matter("The study has a mistake.", details))
        for flow in sorted(deployments.keys() & _NOUNS):
            matter, is_over = self._last_run(_NOUNS[flow], deployments[flow], zone)
            if matter and not is_over:
                under_way.append(matter)
            elif matter and (flow == "rescan" or watch.cover is Cover.OUTDATED):
                problems.append(matter)
        model = None
        try:
            model = self._model(case)
            self._follow_scans(case)
        except (InputError, OSError) as error:
            problems.append(Matter("Stored results cannot be read.", [str(error)]))
        if model and watch.cover is not Cover.COVERED:
            if model.live:
                problems.append(Matter("The model does not cover the grid."))
            elif case.settings.service.retrain and not (problems or under_way):
                problems.append(Matter("No model has been trained yet."))

        results, scan = self._scan or (None, None)
        rescan = deployments.get("rescan")
        status = Status(
            study=case.name,
            time_zone=zone,
            problems=problems,
            under_way=under_way,
            has_year=has_year(case),
            last_scan=scan,
            changed_since_scan=changed_since(results, case, watch.checksums) if results else [],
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

    def _last_run(self, noun: str, deployment: UUID, zone: str) -> tuple[Matter | None, bool]:
        """One that is under way, or else the last if it did not succeed; and whether it is over."""
        runs = past_runs(self._client, deployment)
        for run in reversed(runs):
            if run.state and not run.state.is_final():
                doing = "is under way" if run.state.is_running() else "is waiting to start"
                return Matter(f"The {noun} {doing}.", run=run.id), False
        if not runs or not (state := runs[0].state) or state.is_completed():
            return None, True
        headline = f"The last {noun} {_ENDS.get(state.type, 'was cancelled')}."
        details = [f"It ended at {in_zone(state.timestamp, zone)}."]
        if (message := state.message or "") != self._watch.mistake:
            details += message.splitlines()
        return Matter(headline, details, runs[0].id), True

    def _model(self, case: LoadedCase) -> Model | None:
        if (cover := self._watch.cover) is None:
            return None
        models = Models.of(self._store, case.owner)
        live = models.live()
        return Model(
            live=live.number if live else None,
            cover=" ".join(_cover(cover, self._watch.change if live else "", case)),
            versions=versions_table(models, self._watch.topologies),
        )

    def _follow_scans(self, case: LoadedCase) -> None:
        folder = last_scan_folder(self._out, case.owner)
        if self._scan and self._scan[0].folder != folder:
            self._scan = None
        if folder and not self._scan:
            results = Results.open(folder)
            self._scan = results, LastScan.of(results, linked=shows_report(self._client, results))

    def _show(self, status: Status) -> None:
        client, keyed = self._client, ArtifactFilter.model_validate({"key": {"any_": [self.key]}})
        (shown,) = client.read_artifacts(artifact_filter=keyed, limit=1) or [
            client.create_artifact(ArtifactCreate(key=self.key, type="markdown", data=""))
        ]
        card = status_card(status, shown.id)
        client.update_artifact(shown.id, ArtifactUpdate(data=card.markdown, description=card.title))


def _cover(cover: Cover, change: str, case: LoadedCase) -> Iterator[str]:
    if change or cover is not Cover.OUTDATED:  # or else there is no live model at all
        yield from (cover, change)
    if cover is Cover.OUTDATED and not case.settings.service.retrain:
        yield "With retrain = false, no update starts by itself."
