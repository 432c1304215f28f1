"""A study's topology, as a fingerprint: one short text that tells it from any other."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gridlab.dynamics.devices import Device, Dynamics
from gridlab.dynamics.settings import Scenario
from gridlab.grid.model import CompensatorKind, Grid
from gridlab.grid.names import take_out_of_service, windings
from gridlab.grid.steps import Steps
from gridlab.store.models import OUT_OF_STEP
from gridlab.study.load import LoadedCase
from gridlab.year.fleet import shut_by

_DIGITS = 10  # fewer than a float has, so that rounding in a reader's arithmetic changes nothing
_LENGTH = 16

Element = tuple[str, str]  # what users call it, and a text of all in it that a fingerprint counts


def topology_of(case: LoadedCase) -> str:
    """The fingerprint by which the study's models, and the watcher, know it.

    It includes `terms_of`, since a model trained under other settings does not cover the study.
    """
    for_a_year = case.settings.year is not None
    electrical = fingerprint(case.grid, case.required_dynamics(), for_a_year=for_a_year)
    text = json.dumps([electrical, terms_of(case), *_kinds_shut(case)])
    return hashlib.sha256(text.encode()).hexdigest()[: len(electrical)]


def topologies_of(case: LoadedCase) -> frozenset[str]:
    """All that its classifier must cover. Without a year, it learns each scenario's grid."""
    grids = [take_out_of_service(case.grid, s.out_of_service) for s in _scenarios(case)]
    return frozenset(topology_of(replace(case, grid=grid)) for grid in grids or [case.grid])


def elements_of(case: LoadedCase) -> list[Element]:
    """All that `topologies_of` depends on, so that a change of topology can be named."""
    return [
        *_elements(case.grid, case.required_dynamics(), case.settings.year is not None),
        *((f"the setting {name}", f"{name} {value}") for name, value in terms_of(case).items()),
        ("the setting operation.condensers or operation.csp", f"shut {_kinds_shut(case)}"),
        *((f"scenario {s.name}", f"out {sorted(s.out_of_service)}") for s in _scenarios(case)),
    ]


def _scenarios(case: LoadedCase) -> tuple[Scenario, ...]:
    return () if case.settings.year else case.settings.dynamics.scenarios


def _kinds_shut(case: LoadedCase) -> list[str]:
    units, for_a_year = case.grid.units, case.settings.year is not None
    shut = shut_by(case.settings.operation, units) & units.available & for_a_year
    return sorted(set(units.kind[shut].tolist()))


def terms_of(case: LoadedCase) -> dict[str, Any]:
    """The settings that say what a fault is, when it is stable, and how sure an answer must be."""
    faults, tsa = case.settings.dynamics, case.settings.tsa
    return {
        "dynamics.horizon_s": float(faults.horizon_s),
        "dynamics.trip": faults.trip,
        "dynamics.kinds": sorted(faults.kinds),
        "dynamics.fault_reactance_pu": float(faults.fault_reactance_pu),
        "dynamics.zero_sequence_ratio": float(faults.zero_sequence_ratio),
        "tsa.miss_rate": tsa.miss_rate,
        "tsa.false_alarm_rate": tsa.false_alarm_rate,
    }


def rule_of(case: LoadedCase) -> list[str]:
    """What counts as unstable. A model trained under another rule answers under its own."""
    settings, plants = case.settings.dynamics, case.required_dynamics().plants
    judges_swings = settings.simulate_on and any(plant.is_damped for plant in plants)
    binding = map(settings.criteria.in_words, sorted(set(settings.criteria.binding)))
    return [OUT_OF_STEP, *["undamped swings"] * judges_swings, *binding]


def fingerprint(grid: Grid, dynamics: Dynamics, *, for_a_year: bool = False) -> str:
    """Of the frequency and the network's elements, whatever their names and order.

    A year's dispatch may start a unit that the case has offline, so `for_a_year` tells such a unit
    from one that the study takes out of service. Otherwise the two are the same. Likewise, taps
    and switched shunts move only in a year, and otherwise count as fixed where the case has them.
    """
    texts = sorted(text for _, text in _elements(grid, dynamics, for_a_year))
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:_LENGTH]


def _elements(grid: Grid, dynamics: Dynamics, for_a_year: bool) -> Iterator[Element]:
    bus = _bus_labels(grid)
    yield "the frequency", f"frequency {_text(grid.frequency_hz)}"
    yield from _shunts(grid, bus)
    yield from _branches(grid, bus)
    yield from _links(grid, bus)
    yield from _units(grid, bus, dynamics, for_a_year)
    for load in dynamics.loads:
        text = f"load {load.bus} {_text(load.p_share, load.q_share)} {_device(load.device)}"
        yield f"the load's model at bus {load.bus}", text
    yield from _compensators(grid, bus)
    yield from _stepped_controls(grid, bus) if for_a_year else ()


def _bus_labels(grid: Grid) -> list[str]:
    """Bus numbers, except where a reader chose them by the order of rows.

    Buses switched together go by the lowest of their numbers, and a star point by its windings.
    """
    lowest = {number: number for number in grid.buses.number.tolist()}
    for number, kept in grid.joined_buses:
        lowest[kept] = min(lowest[kept], number)
    stars, branches = grid.star_points(), grid.branches
    labels = ["star" if star else str(n) for n, star in zip(lowest.values(), stars, strict=True)]
    for star in np.flatnonzero(stars):
        legs = [
            f"{labels[branches.from_bus[k] + branches.to_bus[k] - star]} "
            f"{_text(branches.impedance_pu[k])}"
            for k in windings(grid, grid.buses.number[star])
            if branches.in_service[k]
        ]
        labels[star] = f"star of {sorted(legs)}"
    return labels


def _shunts(grid: Grid, bus: list[str]) -> Iterator[Element]:
    shunt_mva = grid.buses.shunt_mw + 1j * grid.buses.shunt_mvar
    np.add.at(shunt_mva, grid.switched_shunts.bus, 1j * grid.switched_shunts.mvar)
    for at in np.flatnonzero(shunt_mva):
        yield f"the shunt at bus {grid.buses.number[at]}", f"shunt {bus[at]} {_text(shunt_mva[at])}"


def _compensators(grid: Grid, bus: list[str]) -> Iterator[Element]:
    """A converter is part of its link."""
    others = grid.compensators
    for k in np.flatnonzero(others.kind != CompensatorKind.CONVERTER):
        limits = _text(others.q_min_mvar[k], others.q_max_mvar[k])
        at = bus[others.bus[k]]
        yield f"the compensator at bus {at}", f"{others.kind[k]} at {at} {limits}"


def _stepped_controls(grid: Grid, bus: list[str]) -> Iterator[Element]:
    """The settings that each can take. Its band is a set-point, and no part of the network."""
    steps, tapped, shunts = Steps.of(grid), grid.branches[grid.taps.branch], grid.switched_shunts
    places = [f"{bus[a]} {bus[b]}" for a, b in zip(tapped.from_bus, tapped.to_bus, strict=True)]
    places += [bus[at] for at in shunts.bus]
    names = [f"branch {name}" for name in tapped.name]
    names += [f"the shunt at bus {bus[at]}" for at in shunts.bus]
    for k in np.flatnonzero(np.r_[grid.taps.acts & tapped.in_service, shunts.acts]):
        settings = steps.setting[steps.first[k] : steps.first[k + 1]]
        yield f"the steps of {names[k]}", f"steps of {steps.kind[k]} {places[k]} {_text(*settings)}"


def _branches(grid: Grid, bus: list[str]) -> Iterator[Element]:
    """Each end with its row of the admittance matrix, so either end may be written first."""
    branches, admittances = grid.branches, grid.branches.admittances()
    for k in np.flatnonzero(branches.in_service):
        ends = (
            f"{bus[branches.from_bus[k]]} {_text(*admittances[k, 0])}",
            f"{bus[branches.to_bus[k]]} {_text(*admittances[k, 1, ::-1])}",
        )
        name, number = branches.name[k], grid.buses.number
        address = f"{number[branches.from_bus[k]]}-{number[branches.to_bus[k]]}"
        where = "" if address in name else f" ({address})"
        yield f"branch {name}{where}", f"branch {sorted(ends)}"


def _links(grid: Grid, bus: list[str]) -> Iterator[Element]:
    for one, other in zip(grid.links.from_bus, grid.links.to_bus, strict=True):
        yield f"DC link {bus[one]}-{bus[other]}", f"link {sorted([bus[one], bus[other]])}"


def _units(grid: Grid, bus: list[str], dynamics: Dynamics, for_a_year: bool) -> Iterator[Element]:
    units, plant_of = grid.units, {plant.unit: plant for plant in dynamics.plants}
    for unit in np.flatnonzero(units.available & (units.online | for_a_year)):
        words = ["unit" if units.online[unit] else "standby", bus[units.bus[unit]]]
        if plant := plant_of.get(units.name[unit]):
            words.append(_text(plant.base_mva, plant.resistance_pu, plant.reactance_pu))
            words += sorted(map(_device, plant.devices))
            if units.step_up_impedance_pu[unit]:
                words.append(_text(units.step_up_impedance_pu[unit], units.step_up_ratio[unit]))
        yield f"unit {units.name[unit]}", " ".join(words)


def _device(device: Device) -> str:
    values = (value if isinstance(value, str) else _text(value) for value in device.parameters)
    return f"{device.model} {' '.join(values)}"


def _text(*values: complex) -> str:
    """Adding zero turns -0.0 into 0.0."""
    parts = (part + 0.0 for value in values for part in (value.real, value.imag))
    return " ".join(f"{part:.{_DIGITS}g}" for part in parts)
