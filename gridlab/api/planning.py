"""From findings to decisions. A study, its sections and the folders are given as to `scan`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from gridlab.api.arguments import Names, PathText, checked, names
from gridlab.api.folders import check_seed, in_folders
from gridlab.api.results import Findings, Scan
from gridlab.errors import InputError, listed
from gridlab.pipeline.planning import compare as comparing
from gridlab.pipeline.planning import headroom as measuring
from gridlab.pipeline.planning import reinforce as reinforcing
from gridlab.pipeline.work import Workers
from gridlab.planning.addition import USUAL_POWER_FACTOR
from gridlab.store.results import Results
from gridlab.study.load import study_from
from gridlab.study.source import find_study
from gridlab.study.variants import named_variant

Device = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True, repr=False)
class Comparison(Findings):
    @property
    def changes(self) -> dict[str, Any]:
        """How each scan differs from the first, by its name."""
        return dict(self.summary["comparison"]["changes"])

    @cached_property
    def differences(self) -> pd.DataFrame:
        """A row for each scan and hour."""
        return self.table("differences")

    @checked
    def scan(self, name: str) -> Scan:
        """One of those that were compared. A study's own is called "base"."""
        scans = self.summary["comparison"]["scans"]
        if name not in scans:
            raise InputError(f"The scans are {listed(scans)}; got {name!r}.")
        return Scan(Results.open(self.results.folder / scans[name]["folder"]), within=self)


@dataclass(frozen=True, repr=False)
class Plan(Findings):
    @cached_property
    def steps(self) -> pd.DataFrame:
        """A row for each reinforcement, in the order of building."""
        return self.table("plan")

    @property
    def variants(self) -> list[dict[str, Any]]:
        """Each step with those before it, as `scan` and `compare` take them."""
        return list(self.summary["plan"]["variants"])


@dataclass(frozen=True, repr=False)
class Headroom(Findings):
    @cached_property
    def hours(self) -> pd.DataFrame:
        """A row for each direction and hour."""
        return self.table("headroom")

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row for each direction, with the most room first."""
        return self.table("ranking")


@checked
def compare(
    *sides: Any,
    variant: Names = None,
    hold_dispatch: bool = False,
    out: PathText | None = None,
    store: PathText | None = None,
    seed: int = 0,
    device: Device = "auto",
    data: PathText | None = None,
    **sections: Any,
) -> Comparison:
    """One study and its variants, or several scans, results folders or studies."""
    check_seed(seed)
    stated = [side.results if isinstance(side, Scan) else side for side in sides]
    given = comparing.read_sides(stated or [None], data, sections)
    named = comparing.sides_of(given, names("variant", variant), hold=hold_dispatch)

    def run(stages: Path, folder: Path) -> Comparison:
        plan = comparing.plan_comparison(named, store=stages, out=folder, seed=seed)
        work = _workers(device) if plan.to_scan else Workers()
        return Comparison(comparing.compare(plan, work), within=sides)

    return in_folders(run, store, out)


@checked
def reinforce(
    study: PathText | None = None,
    *,
    variant: str | None = None,
    out: PathText | None = None,
    store: PathText | None = None,
    seed: int = 0,
    device: Device = "auto",
    data: PathText | None = None,
    **sections: Any,
) -> Plan:
    """A plan for the hours that need investment, with each step verified on the whole year."""
    check_seed(seed)
    loaded = named_variant(study_from(find_study(study, data=data, sections=sections)), variant)

    def run(stages: Path, folder: Path) -> Plan:
        plan = reinforcing.plan_reinforcing(loaded, store=stages, out=folder, seed=seed)
        return Plan(reinforcing.reinforce(plan, _workers(device)))

    return in_folders(run, store, out)


@checked
def headroom(
    study: PathText | None = None,
    *,
    bus: Names = None,
    kind: Names = None,
    from_areas: Names = None,
    to_areas: Names = None,
    power_factor: float = USUAL_POWER_FACTOR,
    mw: float | None = None,
    variant: str | None = None,
    out: PathText | None = None,
    store: PathText | None = None,
    seed: int = 0,
    data: PathText | None = None,
    **sections: Any,
) -> Headroom:
    """The MW of load or generation that each bus can take in every hour, or of a transfer."""
    check_seed(seed)
    loaded = named_variant(study_from(find_study(study, data=data, sections=sections)), variant)
    asked = names("bus", bus), names("kind", kind)
    areas = names("from_areas", from_areas), names("to_areas", to_areas)
    additions = measuring.additions_of(loaded.grid, *asked, *areas, power_factor)

    def run(stages: Path, folder: Path) -> Headroom:
        plan = measuring.plan_headroom(loaded, additions, mw, store=stages, out=folder, seed=seed)
        return Headroom(measuring.headroom(plan, Workers()))

    return in_folders(run, store, out)


def _workers(device: Device) -> Workers:
    from gridlab.reduction.runtime import usable_device  # slow to import

    return Workers(usable_device(device))
