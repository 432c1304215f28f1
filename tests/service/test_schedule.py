"""The next re-scan, on servers in states that a test cannot make a real one take."""

from datetime import UTC, datetime
from unittest.mock import Mock
from uuid import uuid4

from prefect.client.schemas import FlowRun
from prefect.client.schemas.objects import DeploymentSchedule
from prefect.client.schemas.schedules import CronSchedule

from gridlab.flows.service.schedule import next_start

NEW_YEAR = datetime(datetime.now(UTC).year + 1, 1, 1, tzinfo=UTC)


def server(runs, schedules):
    client = Mock()
    client.read_flow_runs.return_value = runs
    client.read_deployment.return_value = Mock(schedules=schedules, paused=False)
    return client


def test_a_run_that_outlived_its_schedule_is_deleted():
    stray = FlowRun(
        flow_id=uuid4(),
        state_type="SCHEDULED",
        auto_scheduled=True,
        created_by={"id": uuid4()},
        next_scheduled_start_time=NEW_YEAR,
    )
    client = server([stray], [])

    assert next_start(client, uuid4()) is None
    client.delete_flow_run.assert_called_once_with(stray.id)


def test_a_date_for_which_the_server_has_yet_to_make_a_run():
    yearly = DeploymentSchedule(schedule=CronSchedule(cron="0 0 1 1 *"))
    assert next_start(server([], [yearly]), uuid4()) == NEW_YEAR
