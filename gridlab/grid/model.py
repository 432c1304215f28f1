"""The network, as one array per quantity, under the user's own names.

Powers are in MW and Mvar. Impedances and admittances are per unit on `BASE_MVA`, whatever base
the file used. A field called `bus`, or `*_bus`, is a position in `Buses`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, Any, Self, cast, get_args, get_type_hints

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import coo_array

from gridlab.quantities import BASE_MVA as BASE_MVA
from gridlab.quantities import Complexes, Flags, Floats, Integers, Texts, Tuples

BUS_FIELDS = ("bus", "from_bus", "to_bus", "regulated_bus")
TAPPED_FIELDS = ("tap_ratio", "shift_deg", "impedance_pu", "from_shunt_pu", "to_shunt_pu")
# A switch, or a branch with less impedance than this, is solved with this reactance.
# 1,000 Mvar through it drop the voltage by 1e-6 p.u.
LEAST_IMPEDANCE_PU = 1e-7


class Table:
    """A dataclass whose fields are arrays with the same rows."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: slice | Integers | Flags) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    @classmethod
    def of_columns(cls, **columns: Sequence[Any]) -> Self:
        """Each column as an array of the type that its field declares. With none, no rows."""
        arrays = {}
        for name, dtype in _dtypes(cast(type, cls)).items():
            values = columns[name] if columns else ()
            tuples = dtype is np.object_
            arrays[name] = np.fromiter(values, dtype) if tuples else np.array(values, dtype)
        return cls(**arrays)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The rows of all parts, in order."""
        return cls(
            **{name: np.concatenate([vars(p)[name] for p in parts]) for name in vars(parts[0])}
        )


@cache
def _dtypes(table: type) -> dict[str, Any]:
    return {name: get_args(get_args(hint)[1])[0] for name, hint in get_type_hints(table).items()}


class UnitKind(StrEnum):
    """What a unit is, as far as dispatch and sharing the slack are concerned."""

    THERMAL = "thermal"  # and any unit of unknown fuel
    NUCLEAR = "nuclear"
    HYDRO = "hydro"
    EXTERNAL = "external"  # a neighbouring grid
    WIND = "wind"
    SOLAR = "solar"
    ROOFTOP = "rooftop"
    CSP = "csp"
    STORAGE = "storage"
    CONDENSER = "condenser"


@dataclass(frozen=True, kw_only=True)
class Buses(Table):
    """Energised buses. Shunt powers are at 1 p.u., and a capacitor's Mvar are positive."""

    number: Integers
    name: Texts
    area: Texts
    zone: Texts
    base_kv: Floats
    is_reference: Flags
    load_mw: Floats  # all of it, at 1 p.u.; `Loads` says what it is made of
    load_mvar: Floats
    shunt_mw: Floats
    shunt_mvar: Floats  # without the switched shunts
    vm_setpoint_pu: Floats  # held while whatever regulates the bus is within its limits
    vm_pu: Floats  # the file's own solution, or a flat profile
    va_deg: Floats
    x: Floats  # longitude, or the place on a diagram; NaN where the file gives none
    y: Floats


@dataclass(frozen=True, kw_only=True)
class Branches(Table):
    """Lines and transformers: an ideal transformer at the from end, then a pi section."""

    name: Texts
    circuit: Texts  # tells parallel branches apart
    from_bus: Integers
    to_bus: Integers
    in_service: Flags
    impedance_pu: Complexes
    from_shunt_pu: Complexes  # half the charging, on a plain line
    to_shunt_pu: Complexes
    tap_ratio: Floats  # 1 on a line
    shift_deg: Floats
    rating_mva: Floats  # inf where there is none
    emergency_rating_mva: Floats  # NaN where there is none

    def is_switch(self) -> Flags:
        """The branches that have no impedance."""
        return np.abs(self.impedance_pu) < LEAST_IMPEDANCE_PU

    def series_impedance_pu(self) -> Complexes:
        """The impedance that is solved with, which is never zero."""
        return np.where(self.is_switch(), 1j * LEAST_IMPEDANCE_PU, self.impedance_pu)

    def admittances(self) -> Complexes:
        """Each branch's 2x2 matrix from end voltages to end currents; zero if out of service."""
        series = 1 / self.series_impedance_pu()
        tap = self.tap_ratio * np.exp(1j * np.radians(self.shift_deg))
        matrix = np.array(
            [
                [(series + self.from_shunt_pu) / self.tap_ratio**2, -series / tap.conj()],
                [-series / tap, series + self.to_shunt_pu],
            ]
        )
        return np.ascontiguousarray(np.moveaxis(matrix * self.in_service, -1, 0))


@dataclass(frozen=True, kw_only=True)
class Units(Table):
    """Generating units, condensers and external grids. A limit that does not exist is infinite."""

    name: Texts
    machine_id: Texts  # tells the units of one bus apart, as in PSS/E
    bus: Integers
    kind: Texts  # values of UnitKind
    online: Flags  # in the case; a year may start a unit that is offline here
    available: Flags  # false once a study takes the unit out of service
    regulates: Flags  # false for a fixed injection of `q_mvar`
    regulated_bus: Integers
    q_weight: Floats  # buses that hold one voltage share its Mvar by the sums of these
    dispatchable: Flags  # shares the slack while online
    p_mw: Floats
    q_mvar: Floats
    p_min_mw: Floats
    p_max_mw: Floats
    q_min_mvar: Floats
    q_max_mvar: Floats
    curve_p_mw: Tuples  # rising; a unit with such points takes its reactive limits from them
    curve_q_min_mvar: Tuples
    curve_q_max_mvar: Tuples
    base_mva: Floats
    source_impedance_pu: Complexes  # on `base_mva`, as are the next; NaN where the file gives none
    step_up_impedance_pu: Complexes  # zero, unless the unit's own record holds its transformer
    step_up_ratio: Floats
    cost_per_mwh: Floats  # average at full output; NaN where the file gives none
    cost_p_mw: Tuples  # rising; a unit with no such points has its `cost_per_mwh` at any output
    cost_per_h: Tuples  # of running at those outputs
    start_cost: Floats
    min_up_h: Floats
    min_down_h: Floats
    ramp_mw_per_h: Floats  # up and down
    storage_mwh: Floats  # that it can give out when full; it charges at up to −`p_min_mw`
    efficiency: Floats  # of charging and discharging together
    daily_mwh: Floats  # the most that it may make
    weekly_mwh: Floats

    def q_limits_mvar(self, p_mw: Floats) -> tuple[Floats, Floats]:
        """The lower and upper limits at each row of outputs: one row, if no unit has a curve."""
        curved = np.flatnonzero(self.curve_p_mw.astype(bool))
        rows = len(p_mw) if len(curved) else 1
        lower, upper = np.tile(self.q_min_mvar, (rows, 1)), np.tile(self.q_max_mvar, (rows, 1))
        for k in curved:
            lower[:, k] = np.interp(p_mw[:, k], self.curve_p_mw[k], self.curve_q_min_mvar[k])
            upper[:, k] = np.interp(p_mw[:, k], self.curve_p_mw[k], self.curve_q_max_mvar[k])
        return lower, upper


@dataclass(frozen=True, kw_only=True)
class Loads(Table):
    """What the buses' load is made of, at 1 p.u. Any that is left is a constant power that scales.

    Where a bus's load differs from the case's, its loads that scale have changed in proportion.
    """

    load_id: Texts
    bus: Integers
    in_service: Flags
    scales: Flags  # with its area and with λ, which a DC terminal does not
    power_mva: Complexes
    current_mva: Complexes  # in proportion to the voltage
    impedance_mva: Complexes  # in proportion to its square

    def whole_mva(self) -> Complexes:
        return self.power_mva + self.current_mva + self.impedance_mva


class CompensatorKind(StrEnum):
    """What a compensator is, which decides how its limits change with its voltage."""

    CONVERTER = "converter"  # one end of a DC link; the limits are Mvar
    STATCOM = "statcom"  # currents
    SVC = "svc"  # susceptances
    SHUNT = "shunt"  # susceptances too: a switched shunt that the file calls continuous


def limit_exponent(kind: Texts) -> Integers:
    """The power of its voltage that multiplies a compensator's limits at 1 p.u."""
    return np.where(
        kind == CompensatorKind.CONVERTER, 0, np.where(kind == CompensatorKind.STATCOM, 1, 2)
    )


@dataclass(frozen=True, kw_only=True)
class Compensators(Table):
    """Devices in service that hold a voltage continuously, with reactive power alone."""

    name: Texts
    kind: Texts  # values of CompensatorKind
    bus: Integers
    regulated_bus: Integers
    q_weight: Floats  # as for units
    q_mvar: Floats  # made in the case, at the case's voltage
    q_min_mvar: Floats  # at 1 p.u.
    q_max_mvar: Floats


class Regulated(StrEnum):
    """What a stepped control keeps between its `low` and `high`."""

    VOLTAGE = "voltage"  # at the regulated bus, in p.u.
    MW = "mw"  # into the transformer at the regulated bus, which is one of its ends
    MVAR = "mvar"
    OUTPUT = "output"  # the Mvar of what holds the regulated bus, as a fraction of its range


@dataclass(frozen=True, kw_only=True)
class Taps(Table):
    """Tap changers and phase shifters, at most one to a branch.

    The last five columns are the branch's own at each position, or empty if the tap leaves one
    as it is. The shift, for MW, or else the ratio must rise or fall throughout. The branch itself
    has the case's values, which may lie between two positions.
    """

    branch: Integers  # a position in `Branches`
    acts: Flags  # false if the file has locked it
    regulates: Texts  # values of Regulated
    regulated_bus: Integers
    low: Floats
    high: Floats
    first_position: Integers  # the file's number for it; the others count up from there
    tap_ratio: Tuples
    shift_deg: Tuples
    impedance_pu: Tuples
    from_shunt_pu: Tuples
    to_shunt_pu: Tuples


@dataclass(frozen=True, kw_only=True)
class SwitchedShunts(Table):
    """Shunts in service that are switched in steps. Mvar are at 1 p.u."""

    name: Texts
    shunt_id: Texts
    bus: Integers
    acts: Flags  # false if the file has locked it
    regulates: Texts  # values of Regulated
    regulated_bus: Integers
    low: Floats
    high: Floats
    mvar: Floats  # in the case, which may lie between two steps
    blocks_mvar: Tuples  # each reactor (negative) and capacitor, in the order of switching on
    any_order: Flags  # or else any of them may be on together


@dataclass(frozen=True, kw_only=True)
class Links(Table):
    """DC links in service, each a fixed transfer: the power injected into the bus at each end.

    A converter that holds a voltage injects no Mvar here, and is one of the `Compensators`.
    """

    name: Texts
    from_bus: Integers
    to_bus: Integers
    from_injection_mva: Complexes
    to_injection_mva: Complexes


@dataclass(frozen=True, kw_only=True)
class Grid:
    """One network with its base case."""

    name: str
    buses: Buses
    branches: Branches
    units: Units
    links: Links
    loads: Loads = field(default_factory=Loads.of_columns)
    compensators: Compensators = field(default_factory=Compensators.of_columns)
    taps: Taps = field(default_factory=Taps.of_columns)
    switched_shunts: SwitchedShunts = field(default_factory=SwitchedShunts.of_columns)
    frequency_hz: float = 60.0
    notes: tuple[str, ...] = ()  # what reading it assumed or left out, for the summary
    joined_buses: tuple[tuple[int, int], ...] = ()  # (number, number it is switched together with)
    three_winding: tuple[tuple[str, int], ...] = ()  # (name, number of the bus at its star point)
    area_names: tuple[tuple[str, str], ...] = ()  # (area, name), where a file numbers and names it
    zone_names: tuple[tuple[str, str], ...] = ()
    varied: tuple[tuple[str, str], ...] = ()  # (branch or unit, "added" or "retired") by a variant

    def tables(self) -> dict[str, Table]:
        """Every table, by its field's name."""
        return {name: table for name, table in vars(self).items() if isinstance(table, Table)}

    def star_points(self) -> Flags:
        """The buses inside three-winding transformers. No voltage limit applies to them."""
        return np.isin(self.buses.number, [star for _, star in self.three_winding])

    def tap_of_branch(self) -> Integers:
        """Each branch's position in `taps`, or −1."""
        tap = np.full(len(self.branches), -1)
        tap[self.taps.branch] = np.arange(len(self.taps))
        return tap

    def bus_admittance(self, closed: Flags) -> "coo_array":
        """The matrix from bus voltages to currents into these branches."""
        from scipy.sparse import coo_array  # slow to import, and a plain solve does without it

        branches, buses = self.branches, len(self.buses)
        ends = np.stack([branches.from_bus, branches.to_bus], axis=1)[closed]
        at = np.repeat(ends, 2, axis=1).ravel(), np.tile(ends, 2).ravel()
        return coo_array((branches.admittances()[closed].ravel(), at), shape=(buses, buses))

    def link_injection_mva(self) -> Complexes:
        """What the DC links inject at each bus."""
        injection = np.zeros(len(self.buses), dtype=complex)
        np.add.at(injection, self.links.from_bus, self.links.from_injection_mva)
        np.add.at(injection, self.links.to_bus, self.links.to_injection_mva)
        return injection

    def slack_weight_mw(self) -> Floats:
        """Each unit's weight in the shared slack: its capacity if dispatchable, else zero.

        A unit with no stated capacity counts as large as the case's whole load.
        """
        capacity = self.units.p_max_mw
        stated = np.where(np.isfinite(capacity), capacity, np.abs(self.buses.load_mw).sum())
        return np.where(self.units.dispatchable, np.maximum(stated, 0.0), 0.0)
