"""Hand cases to the kernel, each as a list of stops at some of which the network changes."""

from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from gridlab.dynamics.kernels import data
from gridlab.dynamics.kernels.data import FAULT_OFF, FAULT_ON, FIRST_TRIPS, NOTHING, STOP
from gridlab.dynamics.kernels.run import run_cases
from gridlab.dynamics.kernels.watch import FIRST_REVIEW_S, LAST_REVIEW_S, REVIEW_EVERY_S
from gridlab.dynamics.results import TRACED
from gridlab.dynamics.settings import Integration
from gridlab.dynamics.system import System
from gridlab.grid.model import BASE_MVA, Floats, Integers
from gridlab.quantities import Indices
from gridlab.tsa.measurements import INSTANTS, instants_s

_SAMPLE_EVERY_S = 0.05
_LEAST_WATCHED_S = 4.5  # after clearing, for the first review to have two spans to compare


class Into(NamedTuple):
    """Where measurements go: the array, each case's row of it, and each machine's column."""

    measurements: np.ndarray
    row: Integers
    column: Integers


def step_of(system: System, integration: Integration) -> float:
    """The step that is asked for or, to two figures, the longest that the devices allow."""
    scale = 10.0 ** (1 - floor(log10(system.longest_step_s)))
    return min(integration.step_s, floor(system.longest_step_s * scale) / scale)


def integrate(
    system: System,
    duration_s: Floats,
    delay_s: float,
    changes: tuple[Indices, data.Changes],
    integration: Integration,
    into: Into | None,
) -> data.Readings:
    """With nowhere to put measurements, it traces every step."""
    trace, place = into is None, np.searchsorted(np.sort(system.running), system.running)
    into = into or Into(np.empty((0, 0, 0, 0), dtype=np.float32), place[:0], place)
    step_s, criteria = step_of(system, integration), integration.criteria
    limits = data.Limits(
        steps_a_sample=1 if trace else max(round(_SAMPLE_EVERY_S / step_s), 1),
        may_go_on=integration.simulate_on,
        judges_swings=system.is_damped,
        damping_ratio=float(criteria.damping_ratio),
        recovered=float(criteria.recovery_pu),
        deep=float(criteria.deep_dip_pu),
        recovery_s=float(criteria.recovery_s),
        lowest_slip=-criteria.frequency_drop_hz / system.grid.frequency_hz,
    )
    stops = stops_of(duration_s, delay_s, integration.horizon_s, step_s)
    # Past the horizon only swings are left, so steps may be twice as long.
    stops["steps"][:, -1] = ceil(REVIEW_EVERY_S / min(2 * step_s, system.longest_step_s))
    stops["step_s"][:, -1] = REVIEW_EVERY_S / stops["steps"][:, -1]
    events = data.Events(stops, *changes)
    steps = (
        int(stops["steps"].sum(axis=1).max()) + int(LAST_REVIEW_S / step_s + 20) * limits.may_go_on
    )
    traced, results = steps * trace, no_results(len(stops))
    is_dead = events.changes.is_dead[events.chosen[:, FAULT_OFF]].any(axis=1)
    results["peak_angle"], results["lost_load_mw"] = (
        0.0,
        (is_dead * system.load_mw[system.watched]).sum(axis=1),
    )
    out = data.Readings(
        results=results,
        last_angle=np.full((len(stops), len(system.sources.offset)), np.nan),
        scale=np.array([180 / np.pi, 1.0, system.grid.frequency_hz, BASE_MVA, BASE_MVA, 1.0]),
        row=into.row.astype(np.uint32),
        column=into.column.astype(np.uint32),
        measurements=into.measurements,
        trajectory=np.empty((len(stops), traced, len(system.running), len(TRACED))),
        watched_vm=np.empty((len(stops), traced, len(system.watched))),
        trajectory_s=np.full((len(stops), traced), np.nan),
    )
    work = data.new_workspace(
        system.program, system.sources, events, steps // limits.steps_a_sample + 2
    )
    run_cases(system.program, system.sources, system.tables, events, limits, work, out)
    return out


def no_results(count: int) -> np.ndarray:
    return np.full(count, np.array((data.DIVERGED, *[np.nan] * 9, NOTHING), dtype=data.RESULT))


def stops_of(duration_s: Floats, delay_s: float, horizon_s: float, step_s: float) -> np.ndarray:
    """A row of stops for each fault, in order, with equal steps of at most `step_s` between two.

    A case stops at the instants of measurement even if it records nothing, so that recording never
    changes a result. A change of network is followed by a step of no length, in which the
    voltages jump.
    """
    cleared_s = duration_s + delay_s
    changes = [(FIRST_TRIPS, duration_s)] * (delay_s > 0) + [(FAULT_OFF, cleared_s)]
    stops = np.zeros((len(duration_s), INSTANTS + 2 * len(changes) + 3), dtype=STOP)
    stops["instant"] = stops["change"] = NOTHING
    # Nothing moves before the fault, so the first measurement is taken as it begins.
    stops["time_s"][:, :INSTANTS] = np.maximum(instants_s(cleared_s), 0.0)
    stops["instant"][:, :INSTANTS] = np.arange(INSTANTS)
    stops["change"][:, 0] = FAULT_ON
    for k, (change, time_s) in enumerate(changes):
        at = INSTANTS + 1 + 2 * k
        stops["time_s"][:, at : at + 2], stops["change"][:, at] = time_s[:, None], change
    stops["time_s"][:, -2], stops["is_horizon"][:, -2] = horizon_s, True
    stops["time_s"][:, -1] = np.maximum(
        cleared_s + _LEAST_WATCHED_S, max(horizon_s, FIRST_REVIEW_S)
    )

    stops = np.take_along_axis(stops, np.argsort(stops["time_s"], axis=1, kind="stable"), axis=1)
    gap_s = np.diff(stops["time_s"], axis=1)
    stops["steps"][:, :-1] = np.maximum(np.ceil(gap_s / step_s - 1e-9), 1)
    stops["step_s"][:, :-1] = gap_s / stops["steps"][:, :-1]
    return stops
