"""Actions on Mvar, cheapest first: set-points, taps and shunts, and starting units."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from gridlab.grid.model import BASE_MVA, Flags, Floats, Integers, Regulated
from gridlab.grid.regulation import node_of_bus
from gridlab.grid.steps import Steps
from gridlab.year.fleet import supports_voltage
from gridlab.year.hours import Hours
from gridlab.year.securing.breaches import Subject
from gridlab.year.securing.needs import Needs
from gridlab.year.securing.plant import Plant
from gridlab.year.securing.system import System

SETPOINT_RANGE_PU = 0.95, 1.05  # within the band, and wider at a bus that the case sets outside it
SETPOINT_STEP_PU = 0.0025
DOSES = 1, 2, 3, 4, 6, 8, 12, 16  # of those steps, at once
FULL_NEARNESS, LEAST_NEARNESS = 0.5, 0.1  # of the nearest bus's: to take a whole dose, or any
OVERSHOOT = 1.3  # since units reach their limits on the way
LEAST_SHARE = 0.05  # of a need, for a step or a start to be worth taking
WORTH_TRYING = 0.3  # the share of a need that all the actions together must promise
MOST_STEPS = 12  # of taps and shunts, at once


@dataclass(frozen=True, kw_only=True)
class Plans:
    """What could be done for some needs, each in an hour of its own."""

    needs: Needs
    met: Flags  # by what has been done since the hour was judged
    promising: Flags
    setpoints_pu: Floats  # the moves
    steps: Integers
    left_pu: Floats  # for starts
    units: Integers  # those that do most for what they cost, first; −1 where there are no more


class Support:
    """It changes the points of `hours`."""

    def __init__(self, system: System, hours: Hours, plant: Plant) -> None:
        self._system, self._hours, self._plant = system, hours, plant
        grid, settings, merit = system.grid, system.settings, system.merit
        self._steps, self._node = Steps.of(grid), node_of_bus(grid)
        self._last_step, self._supports = (
            np.diff(self._steps.first) - 1,
            supports_voltage(grid.units),
        )
        band, case_pu = (settings.vm_min_pu, settings.vm_max_pu), grid.buses.vm_setpoint_pu
        low, high = np.clip(SETPOINT_RANGE_PU, *band)
        self.range_pu = np.minimum(low, case_pu).clip(*band), np.maximum(high, case_pu).clip(*band)
        if settings.voltage_schedules == "case":
            self.range_pu = case_pu, case_pu
        self._outer_pu = (
            np.minimum(self.range_pu[0], case_pu),
            np.maximum(self.range_pu[1], case_pu),
        )
        self._cost = np.sqrt(1.0 + np.abs(merit.floor_price) + merit.start_price / 4)
        self._by_name = np.argsort(grid.units.name)
        self.changed = np.zeros(len(hours), dtype=bool)
        self._moves = defaultdict[tuple[int, Subject], list[tuple[Floats, Integers]]](list)

    def plan(self, needs: Needs) -> Plans:
        points, hour, wanted_pu = self._hours.points, needs.hour, needs.wanted_pu
        left_pu = wanted_pu - (needs.per_start * (points.unit_online[hour] & ~needs.online)).sum(
            axis=1
        )
        left_pu -= (needs.per_setpoint * (points.vm_setpoint_pu[hour] - needs.setpoint_pu)).sum(
            axis=1
        )
        met, start_pu = left_pu <= 0, needs.per_start * self._plant.idle[hour]
        start_pu *= (
            start_pu >= np.maximum(LEAST_SHARE * left_pu, 0.1 * start_pu.max(axis=1))[:, None]
        )

        setpoints_pu = self._setpoint_moves(needs, left_pu)
        left_pu = left_pu - (needs.per_setpoint * setpoints_pu).sum(axis=1)
        steps, left_pu = self._step_moves(needs, left_pu)
        worth = (np.minimum(start_pu, np.maximum(left_pu, 1e-9)[:, None]) / self._cost)[
            :, self._by_name
        ]
        order = np.argsort(-worth, axis=1, kind="stable")
        return Plans(
            needs=needs,
            met=met,
            promising=left_pu - start_pu.sum(axis=1) <= (1 - WORTH_TRYING) * wanted_pu,
            setpoints_pu=setpoints_pu,
            steps=steps,
            left_pu=left_pu,
            units=np.where(np.take_along_axis(worth, order, axis=1) > 0, self._by_name[order], -1),
        )

    def carry_out(self, plans: Plans, row: int, subject: Subject, most_starts: int) -> bool:
        """Says whether anything has been done that should help, for this need or another."""
        needs = plans.needs
        if not needs.in_reach[row] or plans.met[row] or not plans.promising[row]:
            return bool(needs.in_reach[row] and plans.met[row])
        hour, wanted_pu, left_pu = int(needs.hour[row]), needs.wanted_pu[row], plans.left_pu[row]
        if left_pu < wanted_pu:
            self._moves[hour, subject].append(move := (plans.setpoints_pu[row], plans.steps[row]))
            self._move(hour, *move)
        started = 0
        for unit in plans.units[row]:
            enough = left_pu <= 0.1 * wanted_pu and not (needs.blind[row] and started)
            if enough or started == most_starts or unit < 0:
                break
            if self._hours.points.unit_online[hour, unit] or self._plant.start(hour, unit, subject):
                started, left_pu = started + 1, left_pu - needs.per_start[row, unit]
        return bool(left_pu < wanted_pu)

    def stop_unit(self, needs: Needs, row: int, subject: Subject) -> bool:
        """The one whose least Mvar do most harm."""
        units, hour = self._system.grid.units, int(needs.hour[row])
        harm_pu = -needs.nearness[row, units.bus] * np.maximum(self._system.reach_mvar[0], 0.0)
        harm_pu = np.round(harm_pu * self._plant.stoppable[hour], 9)[self._by_name]
        if helps := bool(harm_pu.max() > LEAST_SHARE * needs.wanted_pu[row]):
            self._plant.stop(hour, int(self._by_name[harm_pu.argmax()]), subject)
        return helps

    def withdraw(self, hour: int, subject: Subject) -> None:
        for setpoints_pu, steps in self._moves.pop((hour, subject), ()):
            self._move(hour, -setpoints_pu, -steps)
        self._plant.withdraw(hour, subject)

    def _move(self, hour: int, setpoints_pu: Floats, steps: Integers) -> None:
        points, case_pu = self._hours.points, self._system.grid.buses.vm_setpoint_pu
        if setpoints_pu.any():
            moved_pu = np.round(points.vm_setpoint_pu[hour] + setpoints_pu - case_pu, 9)
            low, high = self._outer_pu
            points.vm_setpoint_pu[hour] = np.minimum(np.maximum(case_pu + moved_pu, low), high)
            self.changed[hour] = True
        if steps.any():
            points.step[hour] = np.clip(points.step[hour] + steps, 0, self._last_step)
            self._hours.held[hour] |= steps != 0
            self.changed[hour] = True

    def _setpoint_moves(self, needs: Needs, wanted_pu: Floats) -> Floats:
        """The set-points of a neighbourhood move together, lest one unit take up another's Mvar.

        Those where a Mvar does good go up, and those where it does harm go down.
        """
        grid, points, hour = self._system.grid, self._hours.points, needs.hour
        may_run = self._supports & (points.unit_online[hour] | self._plant.idle[hour])
        may_hold = self._system.at_regulated(may_run.astype(float)) > 0
        may_hold[:, grid.compensators.regulated_bus] = True
        at = np.flatnonzero(may_hold.any(axis=0))
        near = np.round(needs.nearness * may_hold, 12)[:, at]
        held = near * (needs.held[:, at])
        ends = held.max(axis=1, initial=1e-12), -held.min(axis=1, initial=-1e-12)
        near /= np.where(near > 0, ends[0][:, None], ends[1][:, None])
        share = np.clip(near / FULL_NEARNESS, -1.0, 1.0) * (np.abs(near) >= LEAST_NEARNESS)
        low, high = (end_pu[at] - points.vm_setpoint_pu[hour][:, at] for end_pu in self.range_pu)
        moves_pu = np.rint(np.multiply.outer(DOSES, share)) * SETPOINT_STEP_PU
        moves_pu = np.clip(moves_pu, np.minimum(low, 0.0), np.maximum(high, 0.0))
        gains_pu = np.round((moves_pu * needs.per_setpoint[:, at]).sum(axis=2), 9)
        dose = np.minimum(gains_pu, OVERSHOOT * wanted_pu).argmax(axis=0), np.arange(len(hour))
        chosen_pu = (
            moves_pu[dose]
            * (gains_pu[dose] >= np.minimum(2 * LEAST_SHARE * wanted_pu, 0.002))[:, None]
        )
        by_node, (row, column) = np.zeros(may_hold.shape), np.nonzero(chosen_pu)
        by_node[row, self._node[at[column]]] = chosen_pu[row, column]
        return by_node[:, self._node]

    def _step_moves(self, needs: Needs, wanted_pu: Floats) -> tuple[Integers, Floats]:
        """Of the taps and shunts that help most, and what is then still wanted."""
        grid, steps, per_mvar = self._system.grid, self._steps, needs.per_shunt_mvar
        taps, shunts, tapped = grid.taps, grid.switched_shunts, grid.branches[grid.taps.branch]
        # More ratio acts as Mvar put in at the from end and taken out at the other.
        across = per_mvar[:, tapped.from_bus] - per_mvar[:, tapped.to_bus]
        across *= BASE_MVA / self._system.network.reactance_pu[taps.branch]
        acts = np.r_[taps.acts & (taps.regulates != Regulated.MW), shunts.acts]
        per_setting, first = (
            np.hstack([across, per_mvar[:, shunts.bus]]) * acts,
            self._hours.points.step[needs.hour],
        )
        step, left_pu, each = first.copy(), wanted_pu.copy(), np.arange(len(first))
        for _ in range(MOST_STEPS * bool(step.size)):
            ahead = np.clip(step + np.sign(per_setting).astype(np.int64), 0, self._last_step)
            change = steps.setting[steps.rows(ahead)] - steps.setting[steps.rows(step)]
            gain_pu = np.round(np.abs(per_setting * change), 9)
            best = gain_pu.argmax(axis=1)
            moves = (left_pu > 0) & (
                gain_pu[each, best] >= np.maximum(LEAST_SHARE * wanted_pu, 5e-4)
            )
            if not moves.any():
                break
            at = each[moves], best[moves]
            step[at], left_pu[moves] = ahead[at], left_pu[moves] - gain_pu[at]
        return step - first, left_pu
