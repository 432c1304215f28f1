"""Where a re-scan's results go, and the record of what has changed since the last one."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gridlab.errors import InputError
from gridlab.pipeline.planning.changes import compare_scans
from gridlab.store.owners import Owner
from gridlab.store.results import Results

CHANGES_FILE = "changes.json"


def new_folder(out: Path, study: Owner, kind: str) -> Path:
    """For the results of one of the service's runs. Its name is the time, so names sort by it."""
    return study.take(out) / kind / f"{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}"


def record_changes(results: Results) -> dict[str, Any]:
    """Compare a re-scan with the one before it, and keep the answer beside its results.

    A re-scan that stopped before this step is passed over, since nobody was told of its changes.
    """
    reports = results.folder.parent.glob(f"*/{CHANGES_FILE}")
    earlier = [file.parent for file in reports if file.parent.name < results.folder.name]
    changes: dict[str, Any] = {"not_compared": "This is the study's first re-scan."}
    if earlier:
        try:
            changes = compare_scans(Results.open(max(earlier)), results)
        except InputError as error:
            changes = {"not_compared": f"The last re-scan cannot be read: {error}"}
    draft = results.folder / f".{CHANGES_FILE}"
    text = json.dumps(changes, indent=2, ensure_ascii=False, allow_nan=False)
    draft.write_text(text + "\n", encoding="utf-8")
    draft.replace(results.folder / CHANGES_FILE)
    return changes
