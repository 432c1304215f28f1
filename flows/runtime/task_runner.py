"""The task runner that every flow runs on."""

from typing import Any

from prefect.context import TagsContext
from prefect_dask import DaskTaskRunner


class TaskRunner(DaskTaskRunner):
    """Keeps a flow run's tags from its tasks: a tagged task asks the server for leave to start."""

    def submit(self, *args: Any, **kwargs: Any) -> Any:
        with TagsContext(current_tags=set()):
            return super().submit(*args, **kwargs)
