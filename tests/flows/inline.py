"""Run a flow and its tasks as plain calls in this process.

A task costs Prefect and Dask tenths of a second, which is most of a small scan. Tests of what a
scan finds and stores run this way; each kind of task also meets the real services in some test.
"""

import logging
import os
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

from gridlab.pipeline.work import Workers


class TwoWorkers(Workers):
    threads = 2

    def __init__(self, stored, device):
        super().__init__()

    def say(self, message):
        logging.getLogger("gridlab.progress").info(message)


@contextmanager
def inline():
    from prefect import Flow

    with (
        patch("gridlab.cli.running.session", lambda *_, **__: nullcontext()),
        patch("gridlab.flows.runtime.recording.recorded", lambda flow, runner: flow),
        patch.dict(os.environ),
        patch.multiple(Flow, __call__=lambda flow, *args, **kwargs: flow.fn(*args, **kwargs)),
        patch("gridlab.flows.scan.DaskWorkers", TwoWorkers),
        patch("gridlab.flows.whole.DaskWorkers", TwoWorkers),
        patch("gridlab.flows.planning.DaskWorkers", TwoWorkers),
        patch("gridlab.flows.papers.DaskWorkers", TwoWorkers),
    ):
        yield
