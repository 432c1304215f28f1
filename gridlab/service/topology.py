"""A study's topology."""

from gridlab.dynamics.fingerprint import fingerprint
from gridlab.study import LoadedCase


def topology_of(case: LoadedCase) -> str:
    """The fingerprint by which the study's models, and the watcher, know it."""
    for_a_year = case.settings.year is not None
    return fingerprint(case.grid, case.required_dynamics(), for_a_year=for_a_year)
