"""What stands in where dynamic data is silent: typical models, netting and the mix of loads."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf, isfinite

from gridlab.dynamics.devices import INVERTER_KINDS, Device, Dynamics, Plant, generic_inverter
from gridlab.dynamics.loads import with_load_mix
from gridlab.dynamics.models.catalogue import MODELS
from gridlab.dynamics.settings import DynamicsSettings
from gridlab.errors import listing
from gridlab.grid.model import Grid, UnitKind

_POWER_FACTOR = 0.9
_EXCITER = "SEXS", (0.2, 10, 100, 0.05, -4, 5)
_STABILISER = (
    "IEEEST",
    (1, 0, 0, 0, 0, 0, 0, 0, 0.25, 0.04, 0.25, 0.04, 10, 10, 10, 0.1, -0.1, 0, 0),
)
_GAS = (
    ("GENROU", (6.0, 0.04, 0.6, 0.07, 4.5, 0, 1.9, 1.8, 0.25, 0.45, 0.18, 0.13, 0.1, 0.4)),
    ("GAST", (0.05, 0.4, 0.1, 3, 1, 2, 1, 0, 0)),
    _EXCITER,
)
_STEAM = (
    ("GENROU", (6.0, 0.04, 0.6, 0.07, 4.0, 0, 1.8, 1.75, 0.28, 0.48, 0.22, 0.16, 0.1, 0.4)),
    ("TGOV1", (0.05, 0.5, _POWER_FACTOR, 0, 2.1, 7, 0)),
    *(_EXCITER, _STABILISER),
)
_LARGE = "GENROU", (6.5, 0.04, 0.7, 0.07, 3.3, 0, 1.8, 1.75, 0.33, 0.53, 0.26, 0.2, 0.1, 0.4)
_HYDRO = (
    ("GENSAL", (7.0, 0.05, 0.08, 3.5, 0, 1.0, 0.65, 0.3, 0.22, 0.15, 0.1, 0.35)),
    ("HYGOV", (0.05, 0.5, 6, 0.05, 0.5, 0.15, 1, 0, 1.2, 1.1, 0.5, 0.08)),
    *(_EXCITER, _STABILISER),
)
_CONDENSER = ("GENSAL", (9.0, 0.04, 0.1, 1.25, 0, 1.8, 1.15, 0.4, 0.25, 0.15, 0.1, 0.35)), _EXCITER
# For each kind, the records of units up to each size in MVA. Any other kind is thermal.
_TYPICAL: dict[UnitKind, dict[float, tuple]] = {
    UnitKind.THERMAL: {150: _GAS, 600: _STEAM, inf: (_LARGE, *_STEAM[1:])},
    UnitKind.NUCLEAR: {inf: (_LARGE, _EXCITER, _STABILISER)},
    UnitKind.HYDRO: {inf: _HYDRO},
    UnitKind.CONDENSER: {inf: _CONDENSER},
    UnitKind.EXTERNAL: {inf: (("GENCLS", (0, 0, 1e-4)),)},
}


def completed(dynamics: Dynamics | None, grid: Grid, settings: DynamicsSettings) -> Dynamics | None:
    """The data as a study runs it."""
    if dynamics is None and not settings.typical:
        return None
    dynamics, units = dynamics or Dynamics(plants=()), grid.units
    known = {plant.unit for plant in dynamics.plants}
    lacking = [k for k, name in enumerate(units.name.tolist()) if name not in known]
    if settings.typical and lacking:
        dynamics = with_typical(dynamics, grid, lacking)
    elif lacking:
        runs, named = units.online & units.available, listing(units.name[lacking])
        output_mw = units.p_mw * runs
        note = (
            f"Units with no record are netted with load: {named}. In the case, "
            f"{runs[lacking].sum():,} of them run, and make {output_mw[lacking].sum():,.0f} MW."
        )
        dynamics = replace(dynamics, notes=(*dynamics.notes, note))
    return with_load_mix(dynamics, grid, settings.loads, settings.reactive_loads)


def with_typical(dynamics: Dynamics, grid: Grid, lacking: Sequence[int]) -> Dynamics:
    """With typical models for these units."""
    note = (
        f"{len(lacking):,} of {len(grid.units):,} units have typical models for their kind and "
        "size, and not their own data, so the results are only a guide: "
        f"{listing(grid.units.name[list(lacking)])}."
    )
    plants = (*dynamics.plants, *(_typical_plant(grid, k) for k in lacking))
    return replace(dynamics, plants=plants, notes=(*[note] * bool(lacking), *dynamics.notes))


def _typical_plant(grid: Grid, unit: int) -> Plant:
    """Rated for its capacity, since a file with no dynamic data seldom has true MVA bases."""
    units, name = grid.units, str(grid.units.name[unit])
    if units.kind[unit] in INVERTER_KINDS:
        return generic_inverter(grid, unit)
    capacity_mw, output_mw = units.p_max_mw[unit], abs(units.p_mw[unit])
    is_stated = capacity_mw < 9999  # which is PSS/E's default
    base_mva = max(capacity_mw if is_stated else units.base_mva[unit], output_mw) / _POWER_FACTOR
    if not base_mva:
        reach_mvar = max(units.q_max_mvar[unit], -units.q_min_mvar[unit])
        base_mva = reach_mvar if isfinite(reach_mvar) and 0 < reach_mvar < 9999 else 100.0
    kind = UnitKind(units.kind[unit]) if capacity_mw or output_mw else UnitKind.CONDENSER
    by_size = _TYPICAL.get(kind, _TYPICAL[UnitKind.THERMAL])
    devices = tuple(
        Device(
            model=model,
            parameters=tuple(map(float, values)),
            origin=f"the typical {model} of {name}",
        )
        for model, values in next(records for most, records in by_size.items() if base_mva <= most)
    )
    machine = devices[0]
    reactance_pu = getattr(machine.values, MODELS[machine.model].reactance)
    return Plant(unit=name, base_mva=float(base_mva), devices=devices, reactance_pu=reactance_pu)
