"""What a run's results are to the page, and what each kind of run adds to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from gridlab.report.page.blocks import Card, Section
from gridlab.store.results import Results


@dataclass(frozen=True)
class Run:
    """Results, whether or not they have been written yet."""

    summary: dict[str, Any]
    table: Callable[[str], pd.DataFrame]

    @classmethod
    def of(cls, results: Results) -> Self:
        return cls(results.summary, lambda name: results.table(name).to_pandas())


@dataclass(frozen=True, kw_only=True)
class Chapter:
    subject: str  # for the title
    scope: str  # a sentence under the title
    cards: Sequence[Card]
    findings: Sequence[str]  # blocks that follow all the cards
    sections: Sequence[Section]
