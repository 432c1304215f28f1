"""The explorer's parts, as one text for the page."""

import gzip
import json
from base64 import b64encode

from gridlab.report.blocks import Read, Summary
from gridlab.report.explorer.elements import element_data
from gridlab.report.explorer.hours import hour_data
from gridlab.report.explorer.lists import MOST_ROWS, hour_lists
from gridlab.report.explorer.source import Source
from gridlab.report.explorer.years import year_data
from gridlab.report.plots.charts import chart

MOST_CHARACTERS = 8_000_000  # which leaves 7 MB for plotly.js, the plots and the tables
_LEAST_ROWS = 4000


def explorer_data(summary: Summary, read: Read) -> str:
    """JSON, compressed and in base64. The hours' lists are halved until it fits."""
    source = Source(summary, read)
    names, elements = element_data(source)
    data = {
        "everyOutage": source.has("outages"),
        "hours": hour_data(source),
        "elements": elements,
        "years": year_data(source, names),
        "layout": chart([], x="", y="", height=240)["layout"],
    }
    lists, most_rows = hour_lists(source), MOST_ROWS
    while True:
        text = _encoded(data | {"lists": [own.packed(most_rows) for own in lists]})
        if len(text) <= MOST_CHARACTERS or (most_rows := most_rows // 2) < _LEAST_ROWS:
            return text


def _encoded(data: object) -> str:
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return b64encode(gzip.compress(text.encode(), compresslevel=5, mtime=0)).decode()
