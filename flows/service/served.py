"""One study in the service: its deployments, its watcher and its card."""

import time
from datetime import UTC, datetime
from typing import Any, cast
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import StateType
from prefect.exceptions import ObjectNotFound
from prefect.logging import get_logger
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from gridlab.flows.runtime import TAG
from gridlab.flows.service.check import check
from gridlab.flows.service.events import Announcement, topology_trigger
from gridlab.flows.service.rescan import rescan
from gridlab.flows.service.schedule import past_runs
from gridlab.flows.service.status import StatusCard
from gridlab.flows.service.update import update
from gridlab.pipeline.watch.files import StudyFiles
from gridlab.pipeline.watch.studies import deployment_name, has_year
from gridlab.pipeline.watch.updates import Cover, Watch
from gridlab.report.cards import Link, paragraph
from gridlab.report.status import in_zone
from gridlab.study import LoadedCase

_CONCLUDED_OR_DUE = (StateType.COMPLETED, StateType.FAILED, StateType.SCHEDULED)
_REFRESH_EVERY_S = 5


class Served:
    """`parameters` are all that its flows take, and `key` is that of its card."""

    def __init__(
        self,
        case: LoadedCase,
        parameters: dict[str, Any],
        key: str,
        runner: Runner,
        client: SyncPrefectClient,
    ) -> None:
        self._parameters, self._runner, self._client = parameters, runner, client
        files = StudyFiles(parameters["study"], parameters["data"])
        self._watch = Watch(files, parameters["store"], self._say)
        self.card = StatusCard(key, self._watch, parameters["store"], parameters["out"], client)
        self._announcement: Announcement | None = None
        self._reported = ""  # the last mistake that a run was started for
        self._refresh_at = 0.0
        self._deployments: dict[str, UUID] = {}
        self._case, self._name = case, deployment_name(case)
        self._register()

    def resume_rescan(self) -> None:
        """Start the last re-scan again if it was cut short: the next may be a year away."""
        if not has_year(self._case):
            return
        runs = past_runs(self._client, deployment := self._deployments[rescan.name])
        if runs and runs[0].state_type not in _CONCLUDED_OR_DUE:
            self._say("The last re-scan was cut short, so it starts again.")
            self._client.create_flow_run_from_deployment(deployment)

    def look(self) -> None:
        """Follow the study's files: its schedule, its topology, and any mistake."""
        watch = self._watch
        if topologies := watch.look():
            self._announcement = Announcement(topologies)
        elif watch.cover is not Cover.OUTDATED:
            self._announcement = None
        self._case = watch.case or self._case
        try:
            self._act()
        except ObjectNotFound:  # someone has deleted a deployment
            self._register()

    def _act(self) -> None:
        client, watch = self._client, self._watch
        if _deployment_inputs(self._case) != self._registered:
            self._register()
        if self._announcement and self._announcement.deliver(
            client, self._name, self._deployments[update.name]
        ):
            self._announcement = None
        if watch.mistake and watch.mistake != self._reported:
            client.create_flow_run_from_deployment(self._deployments[check.name])
        self._reported = watch.mistake
        if (watch.case or watch.mistake) and time.monotonic() >= self._refresh_at:
            self._refresh_at = time.monotonic() + _REFRESH_EVERY_S
            self.card.refresh(self._case, self._deployments)

    def _register(self) -> None:
        case, settings = self._case, self._case.settings.service
        self._deploy(check)
        if has_year(case) or self._is_deployed(rescan):  # then its schedule must be cleared
            cron, zone = settings.rescan if has_year(case) else "", settings.time_zone
            self._deploy(rescan, schedules=[Cron(cron, timezone=zone)] if cron else [])
            due = cron and in_zone(settings.next_rescan(datetime.now(UTC)), zone)
            self._say(f"The next re-scan is at {due}." if due else "No re-scan is scheduled.")
        if case.dynamics:
            self._deploy(update, triggers=[topology_trigger(self._name)])
        self._registered = _deployment_inputs(case)

    def _is_deployed(self, flow: Flow[..., Any]) -> bool:
        try:
            return bool(self._client.read_deployment_by_name(f"{flow.name}/{self._name}"))
        except ObjectNotFound:
            return False

    def _deploy(self, flow: Flow[..., Any], **when: Any) -> None:
        card = Link("The study's present state.", f"../../artifacts/key/{self.card.key}")
        deployment = self._runner.add_flow(
            flow,
            name=self._name,
            parameters={name: self._parameters[name] for name in flow.parameters.properties},
            description=paragraph(flow.description or "", card),
            tags=[TAG],
            entrypoint_type=EntrypointType.MODULE_PATH,
            **when,
        )
        self._deployments[flow.name] = cast(UUID, deployment)

    def _say(self, message: str) -> None:
        get_logger("gridlab").info("%s: %s", self._name, message)


def _deployment_inputs(case: LoadedCase) -> tuple[object, ...]:
    settings = case.settings.service
    return has_year(case), bool(case.dynamics), settings.rescan, settings.time_zone
