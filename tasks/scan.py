"""The task for each stage of a scan."""

from collections.abc import Callable
from typing import Any

from prefect import Task

from gridlab.stages import explain, label, operate, outages, publish, reduce
from gridlab.tasks.stage import as_task, plain_task

_CACHED: tuple[Callable[..., Any], ...] = (
    operate.operate_hours,
    label.label_hours,
    reduce.rank_features,
    reduce.ask_next,
    reduce.estimate_hours,
    reduce.cluster_hours,
    explain.explain_worst_hours,
    outages.solve_outages,
)
TASKS: dict[Callable[..., Any], Task[..., Any]] = {stage: as_task(stage) for stage in _CACHED}
TASKS[publish.publish_results] = plain_task(publish.publish_results)
