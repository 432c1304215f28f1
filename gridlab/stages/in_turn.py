"""A scan in this process, one stage after another, with neither Prefect nor Dask."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from gridlab.plan import Plan
from gridlab.stages.steps import Stage, Steps
from gridlab.store.entries import Entry
from gridlab.store.results import Results


def scan_in_turn(plan: Plan, device: str) -> Results:
    """The steps of the scan flow, with the same results."""
    steps = Steps(plan, _ThisProcess(device))
    chunks = steps.operate()
    labels = steps.label(chunks, steps.ask_first(chunks), earlier={})
    rankings = steps.rank_features(chunks, labels)
    while asked := steps.ask_next(chunks, labels, rankings):
        labels = steps.label(chunks, asked, earlier=labels)
    estimates = steps.estimate(chunks, labels, rankings)
    members = steps.cluster(chunks, estimates, rankings)
    explained = steps.explain_worst(chunks, labels, estimates)
    outages = steps.solve_outages(chunks)
    return steps.publish(chunks, outages, explained, labels, rankings, estimates, members)


@dataclass
class _ThisProcess:
    device: str
    threads: int = 1
    entries: list[Entry] = field(default_factory=list)

    def submit(self, stage: Stage, *args: Any) -> list[Entry]:
        result = stage(*args)
        return result if isinstance(result, list) else [result]

    def gather(self, title: str, futures: Sequence[list[Entry]]) -> list[Entry]:
        entries = [entry for result in futures for entry in result]
        self.entries += entries
        return entries

    def call(self, stage: Callable[..., Results], *args: Any) -> Results:
        return stage(*args)

    def training(self) -> AbstractContextManager[None]:
        return nullcontext()
