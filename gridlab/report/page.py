"""report.html: one file that opens offline, with the findings first and their provenance last."""

import math
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from gridlab.report.blocks import Block, Headlines, Read, Section, Summary, Table, Verdict
from gridlab.report.columns import kind_of
from gridlab.report.explorer.data import explorer_data
from gridlab.report.findings.chapters import chapter, reader
from gridlab.report.findings.provenance import provenance_section, synthetic_warning
from gridlab.report.words import joined
from gridlab.store.results import Results

# The scripts are joined into one module, in this order.
_SCRIPTS = ("dom", "csv", "tables")
_EXPLORER = (
    "data",
    "panel",
    "layout",
    "picture",
    "views",
    "hour",
    "element",
    "search",
    "heat_maps",
    "explorer",
)
_SHORT = 23  # characters, as in a time with its offset or five buses; kept on one line


def report_html(
    summary: Summary, read: Read, *, scan: Results | None = None, faults: Results | None = None
) -> str:
    """The page of a scan, a fault sweep or a classifier.

    `scan` and `faults` are the results that it was made from, to be shown on the same page.
    """
    sources = [(results.summary, reader(results)) for results in (scan, faults) if results]
    sources.append((summary, read))
    summaries, chapters = [source[0] for source in sources], [chapter(*s) for s in sources]
    headlines = Headlines([headline for part in chapters for headline in part.headlines])
    findings = [block for part in chapters for block in part.findings]
    opening = [Section("Findings", [headlines, *findings])]
    if verdict := [sentence for part in chapters for sentence in part.verdict]:
        overview = [section for part in chapters for section in part.overview]
        first: list[Block] = [Verdict(verdict), *[headlines] * bool(headlines.items)]
        opening = [Section("Verdict", first), *overview, Section("Findings", findings)]
    subjects = dict.fromkeys(words for part in chapters for words in part.subject.split(", "))
    return render_page(
        f"{summary.get('study', 'Scan')}: {joined(list(subjects))}",
        [
            *opening,
            *(section for part in chapters for section in part.sections),
            provenance_section(*summaries),
        ],
        subtitle=" ".join(part.scope for part in chapters),
        warning=synthetic_warning(*summaries),
        explorer=explorer_data(*sources[0]) if chapters[0].overview else "",
    )


def render_page(
    title: str,
    sections: Sequence[Section],
    *,
    subtitle: str = "",
    warning: str = "",
    explorer: str = "",
) -> str:
    """`warning` stands out above everything else. The template escapes all text."""
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"default": _array, "allow_nan": False}
    templates.filters.update(
        kind=lambda block: type(block).__name__, across=_across, column_styles=_column_styles
    )
    own = files(__package__) / "templates"
    scripts = [own / f"{name}.js" for name in (*_SCRIPTS, *_EXPLORER * bool(explorer), "start")]
    return templates.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        warning=warning,
        sections=sections,
        explorer=explorer,
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
        script="\n".join(script.read_text(encoding="utf-8") for script in scripts),
    )


def _across(headlines: Headlines) -> int:
    """How many go in a row, so that the rows are of even length."""
    count = len(headlines.items)
    return math.ceil(count / math.ceil(count / (5 if count % 5 == 0 else 4)))


def _column_styles(table: Table) -> list[str]:
    """Each column's kind, and whether its cells are short enough to keep on one line."""
    styles = []
    for title, *cells in zip(table.titles, *table.rows, *table.more, strict=True):
        styles.append(kind_of(title, cells) + " short" * all(len(c) <= _SHORT for c in cells))
    return styles


def _array(values: Any) -> object:
    """Numbers go in plotly.js's binary form, which is short and can hold NaN."""
    array = np.asarray(values)
    if array.dtype.kind not in "fiu" or not array.ndim or not array.size:
        return array.tolist()
    kind = "f4" if array.dtype == np.float32 else "f8"
    data = b64encode(array.astype(f"<{kind}").tobytes()).decode()
    return {"dtype": kind, "bdata": data, "shape": ",".join(map(str, array.shape))}
