"""When a study's next re-scan will truly start. The server decides that, and not the study file:
the schedule can be paused or changed in the dashboard, and a single run can be cancelled.
"""

from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import StateType
from prefect.client.schemas.schedules import CronSchedule
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound

from gridlab.flows.service.events import only

_RECENT = 10


def past_runs(client: SyncPrefectClient, deployment: UUID) -> list[FlowRun]:
    """The last few that have fallen due, from the newest."""
    return _runs(client, deployment, "before_", FlowRunSort.EXPECTED_START_TIME_DESC)


def next_start(client: SyncPrefectClient, deployment_id: UUID) -> datetime | None:
    """This also deletes runs of a schedule that is gone.

    Prefect leaves those if the schedule changes while its scheduler is at work.
    """
    coming = _runs(client, deployment_id, "after_", FlowRunSort.EXPECTED_START_TIME_ASC)
    deployment = client.read_deployment(deployment_id)  # second, or a new run could seem stray
    active = {s.id: s.schedule for s in deployment.schedules if s.active and not deployment.paused}
    starts: list[datetime | None] = []
    passed_over = set()
    for run in coming:
        if run.state_type != StateType.SCHEDULED:
            passed_over.add(run.expected_start_time)
        elif run.auto_scheduled and run.created_by and run.created_by.id not in active:
            with suppress(ObjectNotFound):
                client.delete_flow_run(run.id)
        else:
            starts.append(run.next_scheduled_start_time)
    for schedule in active.values():  # a server may make runs only 100 days ahead
        if isinstance(schedule, CronSchedule):
            with suppress(CronSimError):
                times = CronSim(schedule.cron, datetime.now(ZoneInfo(schedule.timezone or "UTC")))
                starts.append(next((time for time in times if time not in passed_over), None))
    return min(filter(None, starts), default=None)


def _runs(
    client: SyncPrefectClient, deployment: UUID, side: str, sort: FlowRunSort
) -> list[FlowRun]:
    timed = FlowRunFilter.model_validate({"expected_start_time": {side: datetime.now(UTC)}})
    return client.read_flow_runs(
        deployment_filter=only(deployment), flow_run_filter=timed, sort=sort, limit=_RECENT
    )
