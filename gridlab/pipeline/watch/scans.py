"""A served study's last scan, whether a re-scan or an update made it."""

from collections.abc import Collection
from pathlib import Path

from gridlab.pipeline.planning.changes import changed_settings
from gridlab.store.owners import Owner
from gridlab.store.results import SUMMARY, Results
from gridlab.study import LoadedCase


def last_scan_folder(out: Path, study: Owner) -> Path | None:
    folder = study.folder_in(out)
    by_time = {file.parent.name: file for file in folder.glob(f"rescans/*/{SUMMARY}")}
    by_time |= {file.parents[1].name: file for file in folder.glob(f"updates/*/scan/{SUMMARY}")}
    return by_time[max(by_time)].parent if by_time else None


def changed_since(scan: Results, case: LoadedCase, checksums: Collection[str]) -> list[str]:
    """The files and settings that are no longer as they were scanned."""
    hashes = {} if case.settings.base else scan.summary["input_hashes"]  # none is the user's
    stale = [name for name, sum_ in hashes.items() if sum_ not in checksums]
    files = [name.split(": ", 1)[-1] for name in stale if not name.startswith("study: ")]
    settings = changed_settings(scan.summary["settings"], case.settings.model_dump(mode="json"))
    return [*files, *settings]
