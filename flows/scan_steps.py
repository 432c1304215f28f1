"""The steps of the scan, with each stage as a Prefect task on Dask's workers."""

from collections.abc import Callable
from typing import Any

from prefect.futures import PrefectFuture

from gridlab.flows.work import Work
from gridlab.plan import Plan
from gridlab.stages.steps import Chunks, Stage, Steps
from gridlab.store.results import Results
from gridlab.tasks.scan import TASKS

__all__ = ["Chunks", "ScanSteps"]


class ScanSteps(Steps):
    def __init__(self, plan: Plan, device: str) -> None:
        self._work = _Tasks(plan.grid, device)
        super().__init__(plan, self._work)


class _Tasks(Work):
    def submit(self, stage: Stage, *args: Any) -> PrefectFuture[Any]:
        return TASKS[stage].submit(*args)

    def call(self, stage: Callable[..., Results], *args: Any) -> Results:
        return TASKS[stage](*args)
