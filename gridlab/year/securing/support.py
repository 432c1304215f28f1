"""Actions on Mvar, cheapest first: set-points, taps and shunts, and starting units."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from gridlab.grid.model import BASE_MVA, Floats, Regulated
from gridlab.grid.outages import INTACT, Outage
from gridlab.grid.regulation import node_of_bus
from gridlab.grid.steps import Steps
from gridlab.steady.solution import Control
from gridlab.year.fleet import supports_voltage
from gridlab.year.hours import Hours
from gridlab.year.securing.breaches import Subject
from gridlab.year.securing.needs import Need
from gridlab.year.securing.plant import Plant
from gridlab.year.securing.system import System

SETPOINT_RANGE_PU = 0.95, 1.05  # within the band, and wider at a bus that the case sets outside it
SETPOINT_STEP_PU = 0.0025
_DOSES = np.arange(1, 17)  # of those steps, at once
FULL_FROM = 2
OVERSHOOT = 1.3
FIRM_PU = 1e4  # the stiffness of a bus that holds its set-point
LEAST_EFFECT = 0.1  # of a set-point on what is to move
LEAST_SHARE = 0.05  # of a need, for a step or a start to be worth taking
WORTH_TRYING = 0.3  # the share of a need that all the actions together must promise


class Support:
    """It changes the points of `hours`."""

    def __init__(self, system: System, hours: Hours, plant: Plant) -> None:
        self._system, self._hours, self._plant = system, hours, plant
        grid, settings, merit = system.grid, system.settings, system.merit
        self._steps, self._node = Steps.of(grid), node_of_bus(grid)
        band, case_pu = (settings.vm_min_pu, settings.vm_max_pu), grid.buses.vm_setpoint_pu
        low, high = np.clip(SETPOINT_RANGE_PU, *band)
        self.range_pu = np.minimum(low, case_pu).clip(*band), np.maximum(high, case_pu).clip(*band)
        if settings.voltage_schedules == "case":
            self.range_pu = case_pu, case_pu
        self._cost = np.sqrt(1.0 + np.abs(merit.floor_price) + merit.start_price / 4)
        self._supports = supports_voltage(grid.units)
        self._by_name = np.argsort(grid.units.name)
        self.control = np.zeros(hours.voltage_pu.shape, dtype=np.int8)  # intact, as last solved
        self.changed = np.zeros(len(hours), dtype=bool)
        self._moves = defaultdict[tuple[int, Subject], list[tuple[Floats, np.ndarray]]](list)

    def meet(self, need: Need, subject: Subject, most_starts: int) -> bool:
        """Says whether anything has been done that should help, for this need or another."""
        hour, units, points = need.hour, self._system.grid.units, self._hours.points
        way, wanted_pu = np.sign(need.rise_pu), abs(need.rise_pu)
        per_mvar = pattern = way * self.soft_effects(need)
        if need.control is None:
            stiffness_pu = self._system.stiffness_pu(need.online, need.outage)
            per_setpoint = (
                per_mvar * stiffness_pu * BASE_MVA * (self.control[hour] == Control.HOLDING)
            )
            per_setpoint *= need.outage is INTACT
        else:
            per_mvar, per_setpoint = way * self._firm_effects(need, need.outage, need.control)
        per_step = per_mvar * (need.outage is INTACT)  # an outage moves them anyway
        if need.as_change:
            intact = way * self._firm_effects(need, INTACT, self.control[hour])
            per_setpoint, per_step = per_setpoint - intact[1], -intact[0]
            pattern = pattern - way * self.soft_effects(replace(need, outage=INTACT))

        at_unit, reach_mvar = per_mvar[units.bus], self._system.reach_mvar
        start_pu = at_unit * np.where(at_unit > 0, reach_mvar[1], reach_mvar[0])
        if need.control is not None:  # a unit stops at its set-point
            to_go_pu = (points.vm_setpoint_pu[hour] - need.vm_pu)[units.regulated_bus]
            start_pu = np.fmin(start_pu, np.maximum(np.sign(at_unit) * to_go_pu, 0.0))
        left_pu = wanted_pu - start_pu @ (points.unit_online[hour] & ~need.online)
        left_pu -= per_setpoint @ (points.vm_setpoint_pu[hour] - need.setpoint_pu)
        if left_pu <= 0:
            return True

        start_pu = np.round(start_pu, 9) * self._plant.idle[hour]
        start_pu *= start_pu >= max(LEAST_SHARE * left_pu, 0.1 * start_pu.max())
        moved_pu, step = (
            self._setpoint_moves(hour, pattern, per_setpoint, left_pu),
            points.step[hour].copy(),
        )
        left_pu -= per_setpoint @ moved_pu
        left_pu -= self._step_controls(step, per_step, left_pu)
        if left_pu - start_pu.sum() > (1 - WORTH_TRYING) * wanted_pu:
            return False
        self._moves[hour, subject].append(move := (moved_pu, step - points.step[hour]))
        self._move(hour, *move)

        worth, started = np.minimum(start_pu, max(left_pu, 1e-9)) / self._cost, 0
        for unit in self._by_name[np.argsort(-worth[self._by_name], kind="stable")].tolist():
            enough = left_pu <= 0.1 * wanted_pu and (need.control is not None or not started)
            if enough or started == most_starts or worth[unit] <= 0:
                break
            if self._plant.start(hour, unit, subject):
                started, left_pu = started + 1, left_pu - start_pu[unit]
        return left_pu < wanted_pu

    def withdraw(self, hour: int, subject: Subject) -> None:
        for moved_pu, steps in self._moves.pop((hour, subject), ()):
            self._move(hour, -moved_pu, -steps)
        self._plant.withdraw(hour, subject)

    def soft_effects(self, need: Need) -> Floats:
        """Of a Mvar at each bus, where the units hold their voltages only by their ranges."""
        stiffness_pu = self._system.stiffness_pu(need.online, need.outage)
        return self._system.network.rises_pu(need.weights, stiffness_pu, need.outage.branches)

    def _firm_effects(self, need: Need, outage: Outage, control: np.ndarray) -> Floats:
        """Of a Mvar at each bus and of each set-point, while those that hold go on holding."""
        firm_pu = FIRM_PU * (control == Control.HOLDING)
        per_mvar = self._system.network.rises_pu(need.weights, firm_pu, outage.branches)
        return np.array([per_mvar, per_mvar * firm_pu * BASE_MVA])

    def _move(self, hour: int, moved_pu: Floats, steps: np.ndarray) -> None:
        points, case_pu = self._hours.points, self._system.grid.buses.vm_setpoint_pu
        if moved_pu.any() or steps.any():
            low, high = np.minimum(self.range_pu[0], case_pu), np.maximum(self.range_pu[1], case_pu)
            setpoint_pu = np.clip(points.vm_setpoint_pu[hour] + moved_pu, low, high)
            points.vm_setpoint_pu[hour] = np.where(
                abs(setpoint_pu - case_pu) < 1e-9, case_pu, setpoint_pu
            )
            points.step[hour] = np.clip(
                points.step[hour] + steps, 0, np.diff(self._steps.first) - 1
            )
            self._hours.held[hour] |= steps != 0
            self.changed[hour] = True

    def _setpoint_moves(
        self, hour: int, pattern: Floats, effect: Floats, wanted_pu: float
    ) -> Floats:
        """The set-points of a neighbourhood move together, lest one unit take up another's Mvar.

        Those where a Mvar does good go up by this `pattern`, and those where it does harm go down.
        """
        points, regulated = self._hours.points, self._system.grid.units.regulated_bus
        may_hold = np.zeros(len(pattern), dtype=bool)
        may_hold[
            regulated[self._supports & (points.unit_online[hour] | self._plant.idle[hour])]
        ] = True
        may_hold[self._system.grid.compensators.regulated_bus] = True
        at = np.flatnonzero(may_hold)
        share, setpoint_pu = np.round(pattern[at], 12), points.vm_setpoint_pu[hour, at]
        share /= np.where(share > 0, share.max(initial=1e-12), -share.min(initial=-1e-12))
        share = np.clip(FULL_FROM * share, -1.0, 1.0) * (np.abs(share) >= LEAST_EFFECT)
        moves_pu = np.rint(np.outer(_DOSES, share)) * SETPOINT_STEP_PU
        low, high = (end_pu[at] - setpoint_pu for end_pu in self.range_pu)
        moves_pu = np.minimum(np.maximum(moves_pu, np.minimum(low, 0)), np.maximum(high, 0))
        gains_pu = np.round(moves_pu @ effect[at], 9)
        dose = np.minimum(gains_pu, OVERSHOOT * wanted_pu).argmax()
        by_node = np.zeros(len(pattern))
        if gains_pu[dose] >= min(2 * LEAST_SHARE * wanted_pu, 0.002):
            by_node[self._node[at]] = moves_pu[dose]
        return by_node[self._node]

    def _step_controls(self, step: np.ndarray, per_mvar: Floats, wanted_pu: float) -> float:
        """Step the taps and shunts that help most. Returns what that should gain."""
        grid, steps, gained_pu = self._system.grid, self._steps, 0.0
        if not (len(step) and wanted_pu > 0 and per_mvar.any()):
            return gained_pu
        taps, shunts, tapped = grid.taps, grid.switched_shunts, grid.taps.branch
        # More ratio acts as Mvar put in at the from end and taken out at the other.
        across = per_mvar[grid.branches.from_bus[tapped]] - per_mvar[grid.branches.to_bus[tapped]]
        across *= BASE_MVA / self._system.network.reactance_pu[tapped]
        acts = np.concatenate([taps.acts & (taps.regulates != Regulated.MW), shunts.acts])
        per_setting = np.concatenate([across, per_mvar[shunts.bus]]) * acts
        way, last = np.sign(per_setting).astype(np.int64), np.diff(steps.first) - 1
        while gained_pu < wanted_pu:
            ahead = np.minimum(np.maximum(step + way, 0), last)
            change = steps.setting[steps.rows(ahead)] - steps.setting[steps.rows(step)]
            gain_pu = np.round(np.abs(per_setting * change), 9)
            if gain_pu[best := gain_pu.argmax()] < max(LEAST_SHARE * wanted_pu, 5e-4):
                break
            step[best], gained_pu = ahead[best], gained_pu + gain_pu[best]
        return gained_pu
