"""For each fault that is unstable in an hour, the transfer that drives it."""

from dataclasses import replace

import numpy as np

from gridlab.dynamics.faults import Faults
from gridlab.dynamics.results import Outcomes
from gridlab.dynamics.system import System
from gridlab.grid.model import Flags, Integers
from gridlab.steady.solution import Solution
from gridlab.year.transfers import Instability, Transfer


def instabilities(
    system: System, hour: Solution, faults: Faults, found: Outcomes, rows: Integers
) -> list[Instability]:
    """Of these faults, the one that is decided soonest for each way in which the machines part."""
    rows = rows[np.argsort(found.simulated_s[rows], kind="stable")]
    ahead, lighter = found.sides(found.last_angle[rows] - system.rotor_angles())
    listed = []
    for k in np.sort(np.unique(ahead, axis=0, return_index=True)[1]).tolist():
        cause, transfer = _cause(system, faults, found, rows[k]), None
        if ahead[k].any():
            transfer = _transfer(system, hour, ahead[k], lighter[k])
            if not found.separating[rows[k]] and transfer.export_mw(hour) < 0:  # caught mid-swing
                transfer = replace(transfer, buses=~transfer.buses, units=~transfer.units)
        listed.append(Instability(cause, transfer))
    return listed


def _transfer(system: System, hour: Solution, ahead: Flags, lighter: Flags) -> Transfer:
    """The sides meet at the electrical centre: a bus goes with those that give it more voltage."""
    sources, units, count = system.sources, system.grid.units, len(ahead)
    machines, port_bus = system.running[:count], system.network.port_bus[sources.port[:count]]
    current = sources.admittance[:count] * system.machine_sizes()
    fed = np.zeros((2, system.network.buses), dtype=complex)
    np.add.at(fed, (1 * ~ahead, port_bus), current * system.voltage[units.bus[machines]])
    own, others = np.abs(system.network.impedances_of(fed.conj())[1][: len(system.voltage)].T)
    buses = own > others
    buses[units.bus[machines]] = ahead
    sending = buses[units.bus]
    sending[machines] = ahead
    largest_mw = float(hour.points.unit_p_mw[0, machines[lighter]].max(initial=0.0))
    return Transfer(buses=buses, units=sending, largest_mw=largest_mw)


def _cause(system: System, faults: Faults, found: Outcomes, row: int) -> str:
    fault = f"a fault on {system.grid.branches.name[faults.branch[row]]}"
    if found.reason[row]:
        return f"{found.reason[row]}, for {fault}"
    if found.separating[row]:
        return f"{fault} pulls {found.separating[row]} out of step"
    if found.outcome[row] == "undamped":
        return f"a swing is undamped after {fault}"
    criteria = found.performance.criteria
    failed = next(name for name in criteria.binding if found.performance.fails()[name][row])
    return f"{fault} leaves {criteria.in_words(failed)}"
