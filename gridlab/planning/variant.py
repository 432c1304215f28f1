"""A `[[variants]]` table: what would be built, retired or connected. Buses go by their numbers."""

import re
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from gridlab.errors import InputError, refuse
from gridlab.grid.model import UnitKind
from gridlab.year.fleet import WEATHER_DRIVEN
from gridlab.year.read.settings import FileOrPath

BASE = "base"  # what the study itself is called beside its variants
_LONGEST_NAME = 60


def _broken(subject: str, **rules: Any) -> None:
    """Each rule is a pair: whether it is broken, and what it says."""
    refuse(f"{subject}: {name} {rule}." for name, (broken, rule) in rules.items() if broken)


def _positive(value: float | None) -> tuple[bool, str]:
    return value is not None and value <= 0, f"must be above zero; got {value}"


def _emergency(mva: float | None, normal_mva: float | None) -> tuple[bool, str]:
    if mva is not None and mva < (normal_mva or 0):
        return True, "is under rating_mva"
    return _positive(mva)


@dataclass(frozen=True, kw_only=True)
class NewShunt:
    """A capacitor, or with negative Mvar a reactor. With `steps` it is a switched shunt."""

    bus: int
    mvar: float
    steps: int | None = None
    vm_min_pu: float | None = None  # its band; by default about the bus's voltage in the case
    vm_max_pu: float | None = None

    def __post_init__(self) -> None:
        band = [edge for edge in (self.vm_min_pu, self.vm_max_pu) if edge is not None]
        is_sound = self.steps and len(band) == 2 and 0.5 <= band[0] < band[1] <= 1.5
        _broken(
            f"the shunt at bus {self.bus}",
            mvar=(not self.mvar, "must not be zero"),
            steps=(self.steps is not None and not 1 <= self.steps <= 100, "must be from 1 to 100"),
            vm_min_pu=(band and not is_sound, "needs steps and a higher vm_max_pu, in p.u."),
        )


@dataclass(frozen=True, kw_only=True)
class NewBranch:
    """Per unit on 100 MVA. With `like`, what is not given is as on that branch, its ends too."""

    like: str | None = None
    name: str = ""
    from_bus: int | None = None
    to_bus: int | None = None
    r_pu: float | None = None
    x_pu: float | None = None
    b_pu: float | None = None  # all its charging
    tap_ratio: float | None = None
    rating_mva: float | None = None
    emergency_rating_mva: float | None = None

    def __post_init__(self) -> None:
        if self.like is None and None in (self.from_bus, self.to_bus, self.x_pu):
            raise InputError(
                'a new branch needs from_bus, to_bus and x_pu, or else like = "BRANCH" for a '
                "parallel circuit."
            )
        emergency = _emergency(self.emergency_rating_mva, self.rating_mva)
        _broken("a new branch", emergency_rating_mva=emergency)


@dataclass(frozen=True, kw_only=True)
class NewRating:
    branch: str
    rating_mva: float
    emergency_rating_mva: float | None = None  # by default it keeps its ratio to the other

    def __post_init__(self) -> None:
        emergency = _emergency(self.emergency_rating_mva, self.rating_mva)
        _broken(f"branch {self.branch}", emergency_rating_mva=emergency)


@dataclass(frozen=True, kw_only=True)
class NewUnit:
    bus: int
    name: str = ""
    kind: UnitKind = UnitKind.THERMAL
    p_max_mw: float = 0.0
    p_min_mw: float | None = None
    p_mw: float | None = None  # in the case, which otherwise has it offline
    q_min_mvar: float | None = None
    q_max_mvar: float | None = None
    vm_setpoint_pu: float | None = None
    cost_per_mwh: float | None = None
    start_cost: float = 0.0
    min_up_h: float = 0.0
    min_down_h: float = 0.0
    storage_mwh: float = 0.0
    efficiency: float = 1.0
    series: FileOrPath | None = None  # the most that it can make
    like: str | None = None  # a plant whose series it takes, scaled by their capacities

    def __post_init__(self) -> None:
        shapes = (self.series is not None) + (self.like is not None)
        is_condenser, is_store = self.kind == UnitKind.CONDENSER, self.kind == UnitKind.STORAGE
        _broken(
            f"the {self.kind} unit at bus {self.bus}",
            p_max_mw=(self.p_max_mw, "must be zero") if is_condenser else _positive(self.p_max_mw),
            p_min_mw=((self.p_min_mw or 0) > self.p_max_mw, "is above p_max_mw"),
            p_mw=((self.p_mw or 0) > self.p_max_mw, "is above p_max_mw"),
            vm_setpoint_pu=(
                self.vm_setpoint_pu is not None and not 0.8 <= self.vm_setpoint_pu <= 1.2,
                f"must be from 0.8 to 1.2; got {self.vm_setpoint_pu}",
            ),
            q_max_mvar=(is_condenser and self.q_max_mvar is None, "is missing"),
            storage_mwh=(is_store and not (self.storage_mwh or shapes), "is missing"),
            like=(shapes > 1, "and series cannot both be given"),
            series=(
                self.kind in WEATHER_DRIVEN and not shapes,
                'is missing. Give a file, or like = "PLANT" for another plant\'s shape',
            ),
        )


@dataclass(frozen=True, kw_only=True)
class NewLoad:
    """The same in every hour, on top of the series."""

    bus: int
    mw: float
    mvar: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Change:
    add_shunt: tuple[NewShunt, ...] = ()
    add_branch: tuple[NewBranch, ...] = ()
    add_unit: tuple[NewUnit, ...] = ()
    add_load: tuple[NewLoad, ...] = ()
    set_rating: tuple[NewRating, ...] = ()
    out_of_service: tuple[str, ...] = ()
    load_growth: float = 0.0

    def __post_init__(self) -> None:
        if not -1 < self.load_growth < 1:
            raise InputError(
                "load_growth is a fraction between -1 and 1, so 0.15 for 15% more load; got "
                f"{self.load_growth:g}."
            )

    def plus(self, *others: "Change") -> Self:
        """With these changes too."""
        lists = {field.name: getattr(self, field.name) for field in fields(Change)}
        growth = lists.pop("load_growth")
        for other in others:
            lists = {name: own + getattr(other, name) for name, own in lists.items()}
            growth += other.load_growth * (1 + growth)
        return replace(self, **lists, load_growth=growth)


@dataclass(frozen=True, kw_only=True)
class Variant(Change):
    name: str
    hold_dispatch: bool = False  # keep the study's own operation, and do not secure it again

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < len(self.name.strip()) <= _LONGEST_NAME or self.folder.casefold() == BASE:
            raise InputError(
                f"a variant needs a name of up to {_LONGEST_NAME} characters, other than "
                f"{BASE!r}; got {self.name!r}."
            )

    @property
    def folder(self) -> str:
        return folder_name(self.name)


def folder_name(name: str) -> str:
    """As any file system takes it."""
    return re.sub(r"[^\w +%,()=-]", "_", name.strip())
