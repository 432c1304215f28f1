"""A user's grid and dynamic data. Reading goes on past a fault as far as it can."""

from gridlab.dynamics.devices import Dynamics
from gridlab.dynamics.read import check_records, read_dynamics
from gridlab.grid.approximations import APPROXIMATIONS, NotAcceptedError, check_accepted
from gridlab.grid.model import Grid
from gridlab.grid.names import take_out_of_service
from gridlab.grid.read import read_grid
from gridlab.problems import found_in
from gridlab.studies.file import GridSettings
from gridlab.studies.source import Source


def read_own_case(source: Source, stated: GridSettings) -> tuple[Grid | None, Dynamics | None]:
    """The grid less the study's outages, and its dynamics. Faults go to `source.problems`."""
    problems, models = source.problems, source.settings.dynamics
    problems.attempt(_check_accepted, source, stated)
    whole = problems.attempt(_read_grid, source, stated)
    if whole is None:
        if stated.dynamics:
            problems.attempt(check_records, stated.dynamics, models.map, models.ignore)
        return None, None

    grid = problems.attempt(_take_out, whole, source, stated) or whole
    if not stated.dynamics:
        return grid, None
    return grid, problems.attempt(
        read_dynamics,
        whole,
        stated.dynamics,
        case=stated.file,
        mapped=models.map,
        ignored=models.ignore,
        running=grid.units.name[grid.units.online & grid.units.available].tolist(),
    )


def _check_accepted(source: Source, stated: GridSettings) -> None:
    with found_in(source.label):
        check_accepted(stated.accept)


def _read_grid(source: Source, stated: GridSettings) -> Grid:
    case = stated.file if source.net is None else source.net
    try:
        return read_grid(case, accept=APPROXIMATIONS.keys() & stated.accept)
    except NotAcceptedError as error:
        source.problems.add(error)
        return read_grid(case, accept=APPROXIMATIONS)


def _take_out(whole: Grid, source: Source, stated: GridSettings) -> Grid:
    with found_in(f"{source.label}: grid.out_of_service"):
        return take_out_of_service(whole, stated.out_of_service)
