"""A study read for training, with what a command line asks of it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gridlab.errors import InputError
from gridlab.learning.plan import check_learning
from gridlab.plan import check_study
from gridlab.studies.points import PointSet, load_levels
from gridlab.studies.source import find_study
from gridlab.study import LoadedCase, case_from, study_from


def read_request(
    study: str, *, data: Path | None, out: Path, scenarios: Sequence[str], tsa: Mapping[str, Any]
) -> tuple[LoadedCase, list[PointSet]]:
    """The study, and the named scenarios or all of them. One with a year has none."""
    source = find_study(study, data=data, sections={"tsa": dict(tsa)} if tsa else None)
    if source.is_for_faults_only:
        case = case_from(source)
        sets = {points.name: points for points in load_levels(case)}
    else:
        case, sets = (whole := study_from(source)), {}
        check_study(whole)
    if unknown := [name for name in scenarios if name not in sets]:
        known = f"Its scenarios are {', '.join(sets)}" if sets else "It learns from its year"
        raise InputError(f"{case.name} has no scenario {unknown[0]!r}. {known}.")
    check_learning(case, out)
    return case, [sets[name] for name in dict.fromkeys(scenarios) or sets]
