"""The studies that one service is given, checked before anything starts."""

import re
from collections.abc import Sequence
from pathlib import Path

from gridlab.errors import InputError
from gridlab.pipeline.check import readiness
from gridlab.pipeline.watch.files import locate
from gridlab.store.results import check_destination
from gridlab.study import LoadedCase, load_case
from gridlab.study.source import find_study


def read_studies(studies: Sequence[str], *, data: Path | None, out: Path) -> dict[str, LoadedCase]:
    """By the name or path with which a run finds each."""
    if data and not any(data_for(study, data) for study in studies):
        raise InputError("--data is the folder of the study rts-gmlc, which is not among these.")
    cases = [_checked(study, data_for(study, data)) for study in studies]
    names = [deployment_name(case) for case in cases]
    for case, name in zip(cases, names, strict=True):
        if names.count(name) > 1:
            raise InputError(
                f"Two studies are both called {name}, so they would share deployments. "
                "A study takes its file's name, or its folder's if the file is study.toml."
            )
        check_destination(case.owner.folder_in(out) / "rescans", [])
    return dict(zip(map(locate, studies), cases, strict=True))


def data_for(study: str, data: Path | None) -> Path | None:
    return data.resolve() if data and find_study(study).built_in == "rts-gmlc" else None


def has_year(case: LoadedCase) -> bool:
    if case.settings.grid:
        return case.settings.year is not None
    return not find_study(case.settings.base).is_for_faults_only


def deployment_name(case: LoadedCase) -> str:
    """Without the characters that Prefect refuses in a name, or takes for a wildcard."""
    return re.sub("[%&<>*]", "_", case.name)


def _checked(study: str, data: Path | None) -> LoadedCase:
    readiness(find_study(study, data=data))
    return load_case(study, data=data)
