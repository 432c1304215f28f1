"""The lowest frequency after the unit with the largest output trips."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from gridlab.dynamics.faults import Faults, Switching
from gridlab.dynamics.kernels.watch import LAST_REVIEW_S
from gridlab.dynamics.models.catalogue import MODELS
from gridlab.dynamics.simulate import simulate
from gridlab.dynamics.system import System
from gridlab.errors import InputError
from gridlab.grid.model import Grid, UnitKind
from gridlab.pipeline.scan.dynamic_target import SimulatedTarget
from gridlab.report.words import Quantity
from gridlab.steady.solution import Solution


@dataclass(frozen=True, kw_only=True)
class LowestFrequency(SimulatedTarget):
    """In Hz."""

    name: str = "lowest_frequency"
    quantity = Quantity(
        "frequency after the largest loss",
        "Hz",
        style=".3f",
        meaning=f"It is the lowest that the centre of inertia reaches within {LAST_REVIEW_S:g} s "
        "of the trip of the unit with the largest output. A neighbouring system or rooftop PV is "
        "no such unit, and no load is shed. An hour is insecure if the machines then lose step, or "
        "none is left.",
    )
    details = ("unit", "lost_mw", "rocof_hz_per_s", "insecure")
    columns: ClassVar[dict[str, Any]] = {
        "unit": "string",
        "lost_mw": float,
        "rocof_hz_per_s": float,
        "insecure": bool,
    }

    def check(self, grid: Grid) -> None:
        super().check(grid)
        plants = self.dynamics.plants
        if any(plant.is_machine and not plant.inertia_s for plant in plants):
            raise InputError(f"{grid.name} has an infinite bus, so its frequency never falls.")
        if not any(MODELS[d.model].role == "governor" for plant in plants for d in plant.devices):
            raise InputError(f"{grid.name} has no governors, so its frequency never stops falling.")

    def of_hour(self, system: System, point: Solution) -> dict[str, Any]:
        units = system.grid.units
        output_mw = point.unit_p_mw()[0] * ~np.isin(
            units.kind, [UnitKind.EXTERNAL, UnitKind.ROOFTOP]
        )
        name = str(units.name[output_mw.argmax()])
        if output_mw.max() <= 0:
            return {"reason": "no unit has an output to lose"}
        shafts = np.isin(units.name, [name, system.assembly.second_shaft.get(name, name)])
        lost = np.flatnonzero(shafts & point.unit_running()[0]).tolist()
        found = simulate(
            system,
            Faults.of(duration_s=0.0),
            replace(self.integration, horizon_s=LAST_REVIEW_S),
            measure=False,
            switching=Switching(trips=tuple(("unit", k) for k in lost)),
        )
        (lowest_hz,), (rocof,) = (
            found.performance.lowest_frequency_hz,
            found.performance.rocof_hz_per_s,
        )
        reason = str(found.reason[0]) or f"the machines lose step after {name} trips"
        return {
            "value": lowest_hz,
            "reason": reason if np.isnan(lowest_hz) else "",
            "unit": name,
            "lost_mw": output_mw[lost].sum(),
            "rocof_hz_per_s": rocof,
            "insecure": np.isnan(lowest_hz) and found.outcome[0] != "failed",
        }


TARGET = LowestFrequency
