"""RTS-GMLC's day-ahead year, from its folder as published. The data are by DOE/NREL/ALLIANCE."""

import sys
from pathlib import Path, PurePosixPath

import pandas as pd

from gridlab.errors import InputError, listed
from gridlab.grid.model import Grid, UnitKind
from gridlab.study.built_in import DATA
from gridlab.user_cache import cache_folder
from gridlab.year.read.marks import refuse_marks
from gridlab.year.read.profile import Profile, read_profile
from gridlab.year.read.series import match_series
from gridlab.year.read.settings import SeriesFile, SeriesSettings
from gridlab.year.series import Series

URL = (
    "https://raw.githubusercontent.com/GridMod/RTS-GMLC/"
    "bbadcf8b863b4e5d1809d8a579c1e9e468886e4b/RTS_Data/"
)
SHA256 = dict(map(str.split, (DATA / "rts_gmlc.sha256").read_text("utf-8").splitlines()))
POINTERS = "SourceData/timeseries_pointers.csv"
ASSUMPTIONS = (
    "RTS-GMLC (DOE/NREL/ALLIANCE) is run on its day-ahead series. Hydro's series is its output, "
    "and the CSP plant's is the inflow to its heat store.",
)

# Where a unit has a "PMin MW" series, it is the same as its "PMax MW": the unit must be taken.
_ROLES = {"MW Load": "load", "PMax MW": "available", "Natural_Inflow": "available"}


def read_year(folder: Path, grid: Grid) -> tuple[Series, tuple[str, ...], list[Path]]:
    """The series that the pointer file names, what was assumed, and the files that held them."""
    pointers = _read_pointers(folder)
    tables: dict[str, list[Profile]] = {"load": [], "available": []}
    files = []
    for (role, file), objects in pointers.groupby(["role", "Data File"])["Object"]:
        files.append(_locate(folder, file))
        own = SeriesFile(file=files[-1], unit="mw")
        profile = read_profile(own.file, SeriesSettings(), role=role, own=own)
        refuse_marks(profile.source, [mark for mark in profile.marks if mark.column in {*objects}])
        tables[role].append(_columns(profile, list(objects)))
    if not all(tables.values()):
        raise InputError(f"{folder / POINTERS} must name day-ahead series of load and of units.")

    load, available = (_side_by_side(tables[role]) for role in ("load", "available"))
    # The inflow is heat, and at noon there is more of it than the turbine can use.
    csp, inflow = grid.units.kind == UnitKind.CSP, available.mw.copy()
    for name, capacity_mw in zip(grid.units.name[csp], grid.units.p_max_mw[csp], strict=True):
        if name in available.mw:
            available.mw[name] = available.mw[name].clip(upper=capacity_mw)
    series, notes = match_series(grid, load=load, available=available)
    stored = csp[series.available_units]
    series.available_mw[:, stored] = inflow[grid.units.name[series.available_units[stored]]]
    return series, (*ASSUMPTIONS, *notes), files


def _read_pointers(folder: Path) -> pd.DataFrame:
    """The pointers that gridlab uses, with a heat store's inflow put on the unit that it feeds."""
    pointers = _read_table(folder / POINTERS, ["Simulation", "Object", "Parameter", "Data File"])
    stores = _read_table(folder / "SourceData/storage.csv", ["Storage", "GEN UID"])
    pointers["Object"] = pointers["Object"].replace(dict(stores[["Storage", "GEN UID"]].to_numpy()))
    pointers["role"] = pointers["Parameter"].map(_ROLES)
    return pointers[(pointers["Simulation"] == "DAY_AHEAD") & pointers["role"].notna()]


def _read_table(path: Path, columns: list[str]) -> pd.DataFrame:
    try:
        return pd.read_csv(path, usecols=columns, dtype=str, keep_default_na=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not as RTS-GMLC publishes it: {error}") from None


def _locate(folder: Path, pointer: str) -> Path:
    """Follow a pointer whatever its letter case: it says HYDRO for the folder Hydro."""
    path = folder / "SourceData"
    for part in PurePosixPath(pointer).parts:
        if not (path / part).exists() and path.is_dir():
            part = next((p.name for p in path.iterdir() if p.name.lower() == part.lower()), part)
        path /= part
    return path.resolve()


def _columns(profile: Profile, names: list[str]) -> Profile:
    if missing := [name for name in names if name not in profile.mw]:
        raise InputError(f"{profile.source} has no column {listed(missing)}, as {POINTERS} says.")
    unused = profile.mw.columns.difference(names)
    note = f"{profile.source}: column {listed(unused)} has no pointer, and is not used."
    return Profile(profile.source, profile.mw[names], profile.notes + (note,) * (len(unused) > 0))


def _side_by_side(profiles: list[Profile]) -> Profile:
    for other in profiles[1:]:
        if len(odd := other.mw.index.symmetric_difference(profiles[0].mw.index)):
            raise InputError(
                f"Only one of {profiles[0].source} and {other.source} has a row for {odd[0]}."
            )
    return Profile(
        ", ".join(profile.source for profile in profiles),
        pd.concat([profile.mw for profile in profiles], axis=1),
        tuple(note for profile in profiles for note in profile.notes),
    )


def download() -> Path:
    """The cached folder that holds SourceData. A missing or damaged file is fetched again."""
    import pooch  # slow to import

    cache = pooch.create(cache_folder(), URL, registry=SHA256, env="GRIDLAB_CACHE")
    cache.path = cache.abspath / "rts-gmlc"
    if not cache.path.exists():
        print(
            f"Fetching RTS-GMLC (4 MB) into {cache.path}. The data are by DOE/NREL/ALLIANCE, "
            "under the terms at github.com/GridMod/RTS-GMLC.",
            file=sys.stderr,
        )
    for name in SHA256:
        try:
            cache.fetch(name)
        except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong checksum
            raise InputError(
                f"RTS-GMLC's {name} could not be downloaded: {error}\nTry again, or get a copy of "
                "github.com/GridMod/RTS-GMLC and give its folder with --data."
            ) from None
    return cache.abspath
