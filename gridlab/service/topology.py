"""A study's topology."""

import hashlib
import json
from dataclasses import replace
from typing import Any

from gridlab.dynamics.fingerprint import fingerprint
from gridlab.grid.names import take_out_of_service
from gridlab.study import LoadedCase
from gridlab.year.fleet import shut_by


def topology_of(case: LoadedCase) -> str:
    """The fingerprint by which the study's models, and the watcher, know it.

    It takes in the study's terms, since a model trained on others does not cover the study either.
    """
    for_a_year = case.settings.year is not None
    electrical = fingerprint(case.grid, case.required_dynamics(), for_a_year=for_a_year)
    units = case.grid.units
    shut = shut_by(case.settings.operation, units) & units.available & for_a_year
    text = json.dumps([electrical, terms_of(case), *sorted(set(units.kind[shut].tolist()))])
    return hashlib.sha256(text.encode()).hexdigest()[: len(electrical)]


def topologies_of(case: LoadedCase) -> frozenset[str]:
    """All that its classifier must cover. Without a year, it learns each scenario's grid."""
    scenarios = () if case.settings.year else case.settings.dynamics.scenarios
    grids = [take_out_of_service(case.grid, scenario.out_of_service) for scenario in scenarios]
    return frozenset(topology_of(replace(case, grid=grid)) for grid in grids or [case.grid])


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
