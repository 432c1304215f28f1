"""Simulate faults from an operating point."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gridlab.dynamics.changes import Switched, network_changes
from gridlab.dynamics.faults import NONE, Faults, Switching
from gridlab.dynamics.integrate import Into, integrate, no_results, step_of
from gridlab.dynamics.kernels.data import DIVERGED, Changes
from gridlab.dynamics.kernels.run import MOST_UNSOLVED_S
from gridlab.dynamics.results import Outcomes, Performance, Trajectory
from gridlab.dynamics.settings import Integration
from gridlab.dynamics.system import System
from gridlab.errors import InputError, listing
from gridlab.grid.model import Floats, Integers, Texts
from gridlab.quantities import Indices
from gridlab.tsa.measurements import BEFORE_S, INSTANTS, QUANTITIES

DEFAULT, NO_MORE = Integration(), Switching()
MOST_READINGS = 20_000_000  # units or buses times steps, in one trajectory

_BUS_CASES = 1_000_000  # in one call of the kernel, which bounds the memory beside the results
_OUTCOME = np.array(["stable", "unstable", "undamped", "failed", "failed"])
_REASON = np.array(
    [
        *("", "", "", "the integration diverged"),
        f"the network had no solution for over {MOST_UNSOLVED_S:g} s after the fault",
    ]
)


def simulate(
    system: System,
    faults: Faults,
    integration: Integration = DEFAULT,
    *,
    measure: bool = True,
    switching: Switching = NO_MORE,
) -> Outcomes:
    """No fault's result depends on the others. Without `measure` the measurements are empty."""
    simulator = Simulator(system, faults, switching, integration.zero_sequence_ratio)
    return simulator.run(np.arange(len(faults)), faults.duration_s, integration, measure=measure)


class Simulator:
    """Faults that can be simulated again and again, with their changes of network found once."""

    def __init__(
        self, system: System, faults: Faults, switching: Switching, zero_sequence_ratio: float
    ) -> None:
        self.system, self._faults, self._switching = system, faults, switching
        self._zero_sequence_ratio = zero_sequence_ratio
        self._batch = max(_BUS_CASES // system.network.buses, 8)
        self.outcome, self.reason = _screen(system, faults, switching)

    def run(
        self,
        rows: Integers,
        duration_s: Floats,
        integration: Integration,
        *,
        measure: bool = False,
        seen: System | None = None,
    ) -> Outcomes:
        """A case for each row. Its duration is zero if, and only if, the fault's own is.

        `seen` is the same system, watched in another way.
        """
        system, outcome, reason = seen or self.system, self.outcome[rows], self.reason[rows]
        machines = len(system.sources.weight)
        shape = len(rows), INSTANTS * measure, len(system.machines), len(QUANTITIES)
        measurements = np.full(shape, np.nan, dtype=np.float32)
        column = np.searchsorted(system.machines, system.running[:machines])

        results, waiting = no_results(len(rows)), np.flatnonzero(outcome == "")
        angle = np.full((len(rows), machines), np.nan)
        for first in range(0, len(waiting), self._batch):
            cases = waiting[first : first + self._batch]
            event = duration_s[cases], self._switching.delay_s, self._changes(rows[cases])
            out = integrate(system, *event, integration, Into(measurements, cases, column))
            ended = out.results
            outcome[cases], reason[cases] = _OUTCOME[ended["outcome"]], _REASON[ended["outcome"]]
            sound = ended["outcome"] < DIVERGED
            results[cases[sound]], measurements[cases[~sound]] = ended[sound], np.nan
            angle[cases] = out.last_angle
        return Outcomes(
            outcome=outcome.astype(str),
            reason=reason.astype(str),
            peak_angle_deg=np.degrees(results["peak_angle"]),
            last_angle=angle,
            inertia=system.sources.weight * system.machine_sizes(),
            running=system.grid.units.name[system.running[:machines]],
            lost_load_mw=results["lost_load_mw"],
            simulated_s=results["decided_s"],
            performance=_performance(system, results, integration),
            machines=system.grid.units.name[system.machines],
            measurements=measurements,
            step_s=step_of(system, integration),
        )

    def _changes(self, rows: Integers) -> tuple[Indices, Changes]:
        """They are kept if those of all the faults fit in a batch."""
        if len(self._faults) > self._batch:
            return self._changes_of(rows)
        possible, chosen, changes = self._all_changes
        return chosen[np.searchsorted(possible, rows)], changes

    @cached_property
    def _all_changes(self) -> tuple[Integers, Indices, Changes]:
        possible = np.flatnonzero(self.outcome == "")
        return possible, *self._changes_of(possible)

    def _changes_of(self, rows: Integers) -> tuple[Indices, Changes]:
        faults = self._faults[rows]
        return network_changes(self.system, faults, self._switching, self._zero_sequence_ratio)


def _performance(system: System, results: np.ndarray, integration: Integration) -> Performance:
    hz, number = system.grid.frequency_hz, np.append(system.grid.buses.number[system.watched], NONE)
    return Performance(
        damping_ratio=np.where(system.is_damped, results["damping_ratio"], np.nan),
        recovery_s=results["recovery_s"],
        dip_s=results["dip_s"],
        deep_dip_s=results["deep_dip_s"],
        slowest_bus=number[results["slowest_bus"]],
        lowest_frequency_hz=hz * (1 + results["lowest_slip"]),
        rocof_hz_per_s=hz * results["slip_per_s"],
        rated_hz=hz,
        criteria=integration.criteria,
    )


def trace(
    system: System,
    fault: Faults,
    integration: Integration = DEFAULT,
    *,
    switching: Switching = NO_MORE,
    buses: bool = False,
) -> Trajectory:
    """Every running unit, and perhaps every bus, from 0.1 s before a fault to the horizon.

    It ends sooner if the machines lose step.
    """
    (outcome,), (reason,) = _screen(system, fault, switching)
    if outcome:
        raise InputError(f"The fault has no trajectory, since {reason}.")
    system = system.watching(np.flatnonzero(system.energised & buses))
    steps = integration.horizon_s / step_of(system, integration)
    if (readings := steps * max(len(system.running), len(system.watched))) > MOST_READINGS:
        raise InputError(
            f"The trajectory would have {readings:,.0f} rows, and the limit is {MOST_READINGS:,}. "
            "Shorten the horizon or lengthen the step."
        )
    to_horizon = replace(integration, simulate_on=False)
    changes = network_changes(system, fault, switching, integration.zero_sequence_ratio)
    out = integrate(system, fault.duration_s, switching.delay_s, changes, to_horizon, None)
    time_s = out.trajectory_s[0, np.isfinite(out.trajectory_s[0])]
    # Of several samples at one time, the first and the last are those before and after.
    moving = np.diff(time_s) > 1e-12
    kept = np.flatnonzero(np.r_[True, moving] | np.r_[moving, True])
    rows = np.r_[0, kept]
    return Trajectory(
        time_s=np.r_[-BEFORE_S, time_s[kept]],
        units=system.grid.units.name[np.sort(system.running)],
        values=out.trajectory[0, rows, :, :-1],
        efd_pu=out.trajectory[0, rows, :, -1],
        buses=system.grid.buses.number[system.watched],
        bus_vm_pu=out.watched_vm[0, rows],
    )


def _screen(system: System, faults: Faults, switching: Switching) -> tuple[Texts, Texts]:
    """The outcome and the reason of each fault that needs no simulation; empty for the others."""
    outcome, reason = np.full((2, len(faults)), "", dtype=object)
    closed, shared = np.r_[system.topology.closed, True], switching.trips + switching.backup
    is_open = any(table == "branch" and not closed[k] for table, k in shared)
    is_idle = any(table == "unit" and k not in system.unit_shunts for table, k in shared)
    names, tripped = system.grid.units.name, [k for table, k in shared if table == "unit"]
    left = set(names[np.setdiff1d(system.running, tripped).astype(int)])
    driven = left.intersection(map(system.assembly.second_shaft.get, names[tripped]))
    for rows, why in (  # the last of each table stands for NONE
        (~np.r_[system.energised, True][faults.bus], "the faulted bus is not energised"),
        (~closed[faults.branch], "the faulted line is out of service"),
        (~closed[faults.trip] | is_open, "the branch to trip is already open"),
        (np.full(len(faults), is_idle), "the unit to trip is not running"),
        (
            np.full(len(faults), bool(driven)),
            f"{listing(driven)} shares its steam; trip both",
        ),
    ):
        outcome[rows], reason[rows] = "failed", why
    if (possible := outcome == "").any():
        cleared = Switched.intact(system).without(shared)
        trips = np.unique(faults.trip[possible])
        for branch in trips[bool(shared) | system.topology.is_bridge(trips)].tolist():
            if why := cleared.cut_off(branch):
                rows = possible & (faults.trip == branch)
                outcome[rows], reason[rows] = "islanded", why
    return outcome, reason
