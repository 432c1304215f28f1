"""The event that says that a study's topology has changed."""

import glob
import time
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterId
from prefect.events import DeploymentEventTrigger, Event, Resource

TOPOLOGY_CHANGED = "gridlab.topology.changed"
_REPEAT_AFTER_S = 60


def topology_trigger(study: str) -> DeploymentEventTrigger:
    return DeploymentEventTrigger(
        name=f"Update {study} when its topology changes",
        expect={TOPOLOGY_CHANGED},
        match={"prefect.resource.id": glob.escape(_resource(study))},  # a name may have [ or ?
    )


def send(client: SyncPrefectClient, events: list[Event]) -> None:
    """Unlike Prefect's `emit_event`, this raises an error if the server does not take them."""
    client.request("POST", "/events", json=[event.model_dump(mode="json") for event in events])


def only(deployment: UUID) -> DeploymentFilter:
    return DeploymentFilter(id=DeploymentFilterId(any_=[deployment]))


class Announcement:
    """The event, sent again until an update has started: a server that restarts may lose it."""

    def __init__(self, topologies: frozenset[str]) -> None:
        self._topologies = topologies
        self._runs_before: int | None = None
        self._due = time.monotonic()

    def deliver(self, client: SyncPrefectClient, study: str, update: UUID) -> bool:
        """Send it if it is due. True once the deployment `update` has a new run."""
        runs = client.count_flow_runs(deployment_filter=only(update))
        if self._runs_before is None:
            self._runs_before = runs
        if runs > self._runs_before:
            return True
        if time.monotonic() >= self._due:
            client.read_deployment(update)  # ObjectNotFound, if the event could start nothing
            about = Resource({"prefect.resource.id": _resource(study)})
            payload = {"fingerprints": sorted(self._topologies)}
            send(client, [Event(event=TOPOLOGY_CHANGED, resource=about, payload=payload)])
            self._due = time.monotonic() + _REPEAT_AFTER_S
        return False


def _resource(study: str) -> str:
    return f"gridlab.study.{study}"
