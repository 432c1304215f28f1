"""A study's card, from what an earlier release stored and from names that look like markup."""

from datetime import UTC, datetime
from uuid import uuid4

from gridlab.report.status import LastScan, Matter, Model, Status, status_card
from gridlab.report.versions import versions_table
from gridlab.store.models import Models
from gridlab.store.results import Results
from tests.store.test_format_1 import FOLDER, STORE

NAME = "<img src=x>\n\n![a](http://example.org/a)"


def test_results_and_models_of_format_1_and_names_that_stay_text():
    models, scan = Models(STORE, "ring"), Results.open(FOLDER)
    scan.summary["finished"] = "2026-01-15T02:10:00+00:00"  # which the sample leaves out
    status = Status(
        study=NAME,
        at=datetime.now(UTC),
        time_zone="UTC",
        problems=[Matter("The study has a mistake.", [NAME] * 20)],
        under_way=[],
        has_year=True,
        last_scan=LastScan.of(scan, linked=False),
        changed_since_scan=[NAME],
        next_rescan=None,
        model=Model(live=1, covers=False, versions=versions_table(models, ["another"])),
    )
    card = status_card(status, uuid4())

    for words in ("And 8 more.", "Scan again for a verdict.", "<td>1</td><td>live</td><td>no</td>"):
        assert words in card.markdown
    assert "<img" not in card.markdown + card.title
    assert all(line.startswith(("<p>", "<h3>", "<table>")) for line in card.lines)
    assert "\n" not in "".join(card.lines)
