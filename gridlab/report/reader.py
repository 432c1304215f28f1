"""The tables of stored results, whole or in parts."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from gridlab.report.blocks import Read
from gridlab.store.files import read_parts
from gridlab.store.results import Results

_ROWS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Reader:
    """A `Read` that can also give a table which would not fit in memory."""

    results: Results

    def __call__(self, name: str) -> pd.DataFrame:
        return self.results.table(name).to_pandas()

    def parts(self, name: str) -> Iterator[pd.DataFrame]:
        waiting: list[pa.Table] = []
        for part in read_parts(self.results.file(name)):
            if sum(map(len, waiting)) >= _ROWS_AT_ONCE:
                yield pa.concat_tables(waiting).to_pandas()
                waiting = []
            waiting.append(part)
        yield pa.concat_tables(waiting).to_pandas()


def parts_of(read: Read, name: str) -> Iterator[pd.DataFrame]:
    """At least one, though it may have no rows."""
    return read.parts(name) if isinstance(read, Reader) else iter([read(name)])
