"""A grid's dynamic data: which model stands for each unit, with its parameters."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from math import isfinite
from typing import Any, Self

import numpy as np

from gridlab.dynamics.models.catalogue import MODELS
from gridlab.errors import InputError, listing
from gridlab.grid.model import Flags, Floats, Grid, Integers, UnitKind

INVERTER, REGULATING_INVERTER = GENERIC = "INVERTER", "INVERTER_V"
INVERTER_KINDS = (UnitKind.WIND, UnitKind.SOLAR, UnitKind.ROOFTOP, UnitKind.STORAGE)
SHOWN = 40
MOST_NETTED = 0.02  # of generation


@dataclass(frozen=True, kw_only=True)
class Device:
    """A machine, an inverter or a controller: one record of a dyr file."""

    model: str
    parameters: tuple[float | str, ...] = ()  # in the order of a dyr record
    origin: str  # how a message names it

    @property
    def values(self) -> Any:
        """Its parameters, by name."""
        return MODELS[self.model].parameters(*self.parameters)


@dataclass(frozen=True, kw_only=True)
class Plant:
    """One unit: a machine, an inverter or a compensator, and then its controllers."""

    unit: str  # its name in the grid
    base_mva: float
    devices: tuple[Device, ...]
    resistance_pu: float = 0.0
    reactance_pu: float = 0.0  # of the source impedance
    address: str = ""  # bus:id, by which another unit's record names it

    @property
    def is_machine(self) -> bool:
        return MODELS[self.devices[0].model].role == "machine"

    @property
    def inertia_s(self) -> float:
        """Zero for an infinite bus, as for what is no machine."""
        return self.devices[0].values.h if self.is_machine else 0.0

    @property
    def is_damped(self) -> bool:
        """Whether it is a machine that has damper windings, or else a damping coefficient."""
        machine = self.devices[0]
        return self.is_machine and (machine.model != "GENCLS" or machine.values.d > 0)


@dataclass(frozen=True, kw_only=True)
class LoadModel:
    """A part of a bus's load that is not a constant impedance."""

    bus: int  # its number
    device: Device
    p_share: float = 1.0
    q_share: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Dynamics:
    """A grid's plants. They go by name, so this still holds when units are taken out of service."""

    plants: tuple[Plant, ...]
    loads: tuple[LoadModel, ...] = ()
    notes: tuple[str, ...] = ()  # what was mapped, left out or assumed, for the summary

    def require(self, grid: Grid, output_mw: Floats) -> None:
        """Refuse if the units that have no model make too much of these outputs."""
        known = {plant.unit for plant in self.plants}
        check_netting(
            grid, np.array([name not in known for name in grid.units.name.tolist()]), output_mw
        )

    def machines(self, grid: Grid) -> Integers:
        """The positions of the grid's units that are machines, running or not."""
        names = [plant.unit for plant in self.plants if plant.is_machine]
        return np.flatnonzero(np.isin(grid.units.name, np.array(names, dtype=str)))

    def for_a_year(self, operated: Grid) -> Self:
        """With generic inverters that suit the reactive range that a year gives them.

        Those that were assumed support their voltage if they hold it in the year's power flows.
        """
        units = operated.units
        reach_mvar = np.minimum(np.maximum(units.q_max_mvar, -units.q_min_mvar), units.p_max_mw)
        size_mva = np.nan_to_num(np.hypot(units.p_max_mw, reach_mvar), posinf=0.0).tolist()
        position = {name: k for k, name in enumerate(units.name.tolist())}

        def suited(plant: Plant) -> Plant:
            if plant.devices[0].model not in GENERIC or (unit := position.get(plant.unit)) is None:
                return plant
            assumed = generic_inverter(operated, unit).devices
            devices = assumed if assumed[0].origin == plant.devices[0].origin else plant.devices
            return replace(plant, devices=devices, base_mva=max(plant.base_mva, size_mva[unit]))

        plants = tuple(map(suited, self.plants))
        note = "Each inverter is rated for at least its full active and reactive output together."
        return replace(self, plants=plants, notes=self.notes + (note,) * (plants != self.plants))

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        def device(fields: dict[str, Any]) -> Device:
            return Device(parameters=tuple(fields.pop("parameters")), **fields)

        stored = json.loads(text)
        plants = (p | {"devices": tuple(map(device, p["devices"]))} for p in stored["plants"])
        loads = (load | {"device": device(load["device"])} for load in stored["loads"])
        return cls(
            plants=tuple(Plant(**plant) for plant in plants),
            loads=tuple(LoadModel(**load) for load in loads),
            notes=tuple(stored["notes"]),
        )


def check_netting(grid: Grid, lacking: Flags, output_mw: Floats | None = None) -> None:
    """Refuse if these units make too much to be netted with load, by default in the case."""
    units, least_mw = grid.units, 0.0
    if output_mw is None:  # the case's may leave out the slack's
        output_mw, least_mw = units.p_mw * units.online * units.available, grid.buses.load_mw.sum()
    output_mw = np.abs(np.nan_to_num(output_mw, posinf=0.0))
    lacking = lacking & (output_mw > 0)
    if (
        lacking.any()
        and (share := output_mw[lacking].sum() / max(output_mw.sum(), least_mw)) >= MOST_NETTED
    ):
        missing = [
            f"{units.name[k]} (bus {grid.buses.number[units.bus[k]]}, id {units.machine_id[k]})"
            for k in np.flatnonzero(lacking)
        ]
        raise InputError(
            f"These units have no dynamic data: {listing(missing)}. They make {share:.1%} of "
            f"generation, and only under {MOST_NETTED:.0%} is netted with load. Give each a "
            f"machine record in the dyr file, or BUS '{INVERTER}' ID / for the generic "
            "inverter. Or ask for typical models, with --typical or typical = true under "
            "[dynamics]."
        )


def generic_inverter(grid: Grid, unit: int) -> Plant:
    """Rated at the unit's MVA base, or at its capacity if the base is less than that."""
    units, name = grid.units, str(grid.units.name[unit])
    capacity_mw = units.p_max_mw[unit] if isfinite(units.p_max_mw[unit]) else 0.0
    regulates = units.regulates[unit] and units.q_max_mvar[unit] > units.q_min_mvar[unit]
    model = REGULATING_INVERTER if regulates else INVERTER
    return Plant(
        unit=name,
        base_mva=float(max(units.base_mva[unit], capacity_mw)),
        devices=(Device(model=model, origin=f"the inverter of {name}"),),
    )


def refuse(problems: Iterable[str]) -> None:
    """Raise one InputError with a line for each of the first problems, if there are any."""
    if lines := list(problems):
        more = [f"There are {len(lines) - SHOWN:,} more."] if len(lines) > SHOWN else []
        raise InputError("\n".join([*lines[:SHOWN], *more]))
