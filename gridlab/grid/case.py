"""A case as a reader finds it: one record per element, with buses referred to by number.

Units of measure and signs are those of `gridlab.grid.model`. An empty name, circuit or machine id
means that the file gives none. A `regulated_bus` of None is the element's own bus, and a
`q_weight` of None is its reactive range.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from math import inf, nan
from typing import Any

from gridlab.grid.model import CompensatorKind, Regulated, UnitKind


@dataclass(kw_only=True)
class Bus:
    number: int
    name: str = ""
    area: str = "1"
    zone: str = "1"
    base_kv: float = 0.0
    in_service: bool = True
    is_reference: bool = False
    load_mw: float = 0.0  # constant power, beside any that the case's `loads` put on the bus
    load_mvar: float = 0.0
    shunt_mw: float = 0.0
    shunt_mvar: float = 0.0
    vm_pu: float = 1.0
    va_deg: float = 0.0
    vm_setpoint_pu: float = 1.0  # unless what regulates the bus has its own
    x: float = nan
    y: float = nan

    def place(self, x: Any, y: Any) -> None:
        """Coordinates only serve a picture, so those that are no numbers are passed over."""
        with suppress(TypeError, ValueError):
            self.x, self.y = float(x), float(y)

    def add_load(self, mva: complex) -> None:
        self.load_mw += mva.real
        self.load_mvar += mva.imag


@dataclass(kw_only=True)
class Load:
    bus: int
    load_id: str = ""
    in_service: bool = True
    scales: bool = True
    power_mva: complex = 0j
    current_mva: complex = 0j
    impedance_mva: complex = 0j


@dataclass(kw_only=True)
class Tap:
    regulated_bus: int
    low: float
    high: float
    regulates: Regulated = Regulated.VOLTAGE
    acts: bool = True
    first_position: int = 1
    tap_ratio: tuple[float, ...] = ()
    shift_deg: tuple[float, ...] = ()
    impedance_pu: tuple[complex, ...] = ()
    from_shunt_pu: tuple[complex, ...] = ()
    to_shunt_pu: tuple[complex, ...] = ()


@dataclass(kw_only=True)
class Branch:
    from_bus: int
    to_bus: int
    impedance_pu: complex
    name: str = ""
    circuit: str = ""
    in_service: bool = True
    from_shunt_pu: complex = 0j
    to_shunt_pu: complex = 0j
    tap_ratio: float = 1.0
    shift_deg: float = 0.0
    rating_mva: float = inf
    emergency_rating_mva: float = nan
    tap: Tap | None = None


@dataclass(kw_only=True)
class Unit:
    bus: int
    name: str = ""
    machine_id: str = ""
    kind: UnitKind | None = None
    online: bool = True
    available: bool = True
    regulates: bool = True
    regulated_bus: int | None = None
    q_weight: float | None = None
    dispatchable: bool | None = None  # None leaves it to the unit's kind and range
    vm_setpoint_pu: float | None = None
    p_mw: float = 0.0
    q_mvar: float = 0.0
    p_min_mw: float = 0.0
    p_max_mw: float = 0.0
    q_min_mvar: float = -inf
    q_max_mvar: float = inf
    curve_p_mw: tuple[float, ...] = ()
    curve_q_min_mvar: tuple[float, ...] = ()
    curve_q_max_mvar: tuple[float, ...] = ()
    base_mva: float = 100.0
    source_impedance_pu: complex = complex(nan, nan)
    step_up_impedance_pu: complex = 0j
    step_up_ratio: float = 1.0
    cost_per_mwh: float = nan
    cost_p_mw: tuple[float, ...] = ()
    cost_per_h: tuple[float, ...] = ()
    start_cost: float = 0.0
    min_up_h: float = 0.0
    min_down_h: float = 0.0
    ramp_mw_per_h: float = inf
    storage_mwh: float = 0.0
    efficiency: float = 1.0
    daily_mwh: float = inf
    weekly_mwh: float = inf


@dataclass(kw_only=True)
class Compensator:
    bus: int
    kind: CompensatorKind
    vm_setpoint_pu: float
    q_min_mvar: float
    q_max_mvar: float
    name: str = ""
    regulated_bus: int | None = None
    q_weight: float | None = None
    q_mvar: float = 0.0


@dataclass(kw_only=True)
class SwitchedShunt:
    bus: int
    mvar: float
    blocks_mvar: tuple[float, ...]
    low: float
    high: float
    name: str = ""
    shunt_id: str = ""
    acts: bool = True
    regulates: Regulated = Regulated.VOLTAGE
    regulated_bus: int | None = None
    any_order: bool = False


@dataclass
class Link:
    from_bus: int
    to_bus: int
    from_injection_mva: complex
    to_injection_mva: complex
    name: str = ""


@dataclass(kw_only=True)
class Case:
    name: str
    buses: list[Bus] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    loads: list[Load] = field(default_factory=list)
    compensators: list[Compensator] = field(default_factory=list)
    switched_shunts: list[SwitchedShunt] = field(default_factory=list)
    frequency_hz: float = 60.0
    choose_references: bool = False  # an island with load and no reference takes its largest plant
    sheds_load: bool = False  # an island with load and no source is left out, and not refused
    notes: list[str] = field(default_factory=list)
    joined_buses: list[tuple[int, int]] = field(default_factory=list)
    three_winding: list[tuple[str, int]] = field(default_factory=list)
    area_names: dict[str, str] = field(default_factory=dict)
    zone_names: dict[str, str] = field(default_factory=dict)
    unmodelled: dict[str, list[str]] = field(default_factory=dict)

    def approximate(self, approximation: str, element: str) -> None:
        """Record that an element is read only approximately, so that the user must accept it."""
        self.unmodelled.setdefault(approximation, []).append(element)


def ratings(normal: float, *emergency: float) -> dict[str, Any]:
    """A branch's two ratings, from a file in which zero means none. The first stated one counts."""
    stated = next(filter(None, emergency), nan)
    return {"rating_mva": normal or inf, "emergency_rating_mva": stated}
