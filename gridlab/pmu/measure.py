"""From the samples of a recording to what the classifier reads, with every check on the way."""

from dataclasses import dataclass

import numpy as np

from gridlab.dynamics.measurements import instants_s
from gridlab.errors import InputError
from gridlab.grid.model import Floats
from gridlab.pmu import angles, events, levels
from gridlab.pmu.fleet import Fleet
from gridlab.pmu.physics import check_physics
from gridlab.pmu.recording import ANGLE, FREQUENCY, Recording
from gridlab.pmu.resample import at_instants
from gridlab.pmu.window import require_end, window_of


@dataclass(frozen=True, kw_only=True)
class Measured:
    machines: tuple[str, ...]
    duration_s: float
    values: Floats  # instant, machine, quantity; NaN where missing
    out_of_step_at_s: float | None  # from the fault, if that happened by the last instant
    notes: list[str]


def measure(recording: Recording, fleet: Fleet) -> Measured:
    _refuse_idle_that_run(recording, fleet)
    recording, notes = levels.without_dead_channels(recording.on(fleet.machines))
    window = levels.in_classifier_units(window_of(recording), fleet)
    events.check_fault_time(recording, fleet)
    angles.refuse_radians(window, fleet)
    window = angles.unwrapped(window, fleet)

    # A simulator stops once the machines are out of step, and nothing later can undo that.
    out_of_step_at_s = angles.out_of_step_at_s(window)
    if out_of_step_at_s is None:
        events.check_clearing_time(recording, fleet)
        require_end(recording)
    events.check_doubled_times(window)

    values = at_instants(window, events.astride_jumps(window, fleet))
    check_physics(values, window.duration_s, fleet)
    time_s = instants_s(np.array([window.duration_s]))[0]
    values[..., ANGLE] = angles.from_centre_of_inertia(values[..., ANGLE], time_s, fleet)
    values[..., FREQUENCY] = levels.from_steady_frequency(values[..., FREQUENCY])
    return Measured(
        machines=fleet.machines,
        duration_s=window.duration_s,
        values=values,
        out_of_step_at_s=out_of_step_at_s,
        notes=notes,
    )


def _refuse_idle_that_run(recording: Recording, fleet: Fleet) -> None:
    for name, delivers in zip(recording.machines, levels.generating(recording), strict=True):
        if delivers and name not in fleet.machines:
            raise InputError(
                f"{name} delivers power, but it is named as offline, or the study has it out of "
                "service."
            )
