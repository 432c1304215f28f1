"""Which reinforcements are worth trying for a trial's worst troubles, going by sensitivities."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from gridlab.grid.model import Floats
from gridlab.planning.reinforcing.catalogue import Catalogue, Item, Plan
from gridlab.planning.reinforcing.trials import Trial
from gridlab.year.securing.breaches import AIM, Breaches, Kind
from gridlab.year.securing.needs import needs_of

MOST_TROUBLES = 6  # that are addressed at once
HOURS_A_TROUBLE = 8  # in which its sensitivities are found
SITES, LEAST_EFFECT = 2, 0.5  # of the best site's
SHARES_OF_LARGEST = np.array([0.1, 0.3, 1.0])
_NOT_THE_NETWORK = Kind.RESERVE, Kind.CAPACITY, Kind.SURPLUS


class Trouble(NamedTuple):
    """By name, so that it is the same on every grid."""

    kind: int
    element: str  # or the outage, where there is no element


def shortlist(
    trial: Trial, weight: Floats, plan: Plan, catalogue: Catalogue, passed: Collection[Trouble]
) -> dict[Trouble, list[Item]]:
    """Each hour speaks for its worst trouble, apart from those that are `passed` over."""
    judge, worst = trial.system.judge, trial.breaches[trial.units["breach"].to_numpy()]
    names = zip(worst.kind.tolist(), judge.elements(worst), judge.outage_names(worst), strict=True)
    troubles = [Trouble(kind, element or outage or "") for kind, element, outage in names]
    units = trial.units.assign(trouble=troubles)
    units = units[[t.kind not in _NOT_THE_NETWORK and t not in passed for t in troubles]]
    if units.empty:
        return {}
    leading = units.drop_duplicates("hour")
    votes = leading.assign(votes=weight[leading["hour"]]).groupby("trouble")["votes"].sum()
    built, found = {item.place: item.size for item in plan}, {}
    for trouble in votes[votes > 0].nlargest(MOST_TROUBLES).index:
        rows = units["breach"][[own == trouble for own in units["trouble"]]].to_numpy()
        spread = np.unique(np.linspace(0, len(rows) - 1, HOURS_A_TROUBLE).astype(int))
        items = (
            catalogue.item(kind, str(element), size)
            for kind, element, needs in _remedies(trial, trial.breaches[rows[spread]])
            for size in _sizes(catalogue.sizes(kind, element), built.get((kind, element), 0), needs)
        )
        found[trouble] = list(dict.fromkeys(items))
    return found


def _sizes(offered: list[float], built: float, needs: Floats) -> list[float]:
    """The least that adds each of these needs to what is built, or else the largest.

    Near collapse, sensitivities ask for more than is offered, and say nothing of the best size.
    """
    if not (larger := [size for size in offered if size > built]):
        return []
    if built + needs.min() > larger[-1]:
        needs = (larger[-1] - built) * SHARES_OF_LARGEST
    at = np.searchsorted(larger, built + needs).clip(max=len(larger) - 1)
    return [larger[k] for k in np.unique(at)]


def _remedies(trial: Trial, breaches: Breaches) -> Iterator[tuple[str, str, Floats]]:
    """Of one trouble in several hours: kinds, their elements, and sizes to try."""
    system, hours, grid = trial.system, trial.hours, trial.system.grid
    branches, kind, one = grid.branches, breaches.kind[0], np.ones(1)
    cases, times = np.unique(breaches.case, return_counts=True)
    doubled = [
        b for case in cases[np.argsort(-times)[:2]] for b in system.outage(case).branches[:2]
    ]
    if kind == Kind.OVERLOAD:
        doubled.append(at := breaches.element[0])
        needs_mva = branches.rating_mva[at] * breaches.value / 100 / AIM
        yield "uprate", branches.name[at], np.quantile(needs_mva, [0.5, 1.0])

    idle = hours.offers.startable & ~hours.points.unit_online
    needs = needs_of(system, hours.points, idle, grid.buses.vm_setpoint_pu, breaches)
    effect = np.nan_to_num(needs.nearness).mean(axis=0).round(12) * ~grid.star_points()
    if kind == Kind.OVERLOAD:  # Mvar help only where they are much of the flow
        flow_mva = system.rating_mva(breaches.case, breaches.element) * breaches.value / 100
        effect *= (np.abs(breaches.mvar) > 0.3 * flow_mva).any()
    sites = np.lexsort((grid.buses.number, -np.abs(effect)))[:SITES]
    for at in sites[np.abs(effect[sites]) > LEAST_EFFECT * np.abs(effect).max()]:
        mvar = np.nan_to_num(needs.wanted_pu) / np.abs(needs.nearness[:, at]).clip(1e-9)
        tried_mvar = np.r_[np.quantile(mvar, [0.5, 1.0]), mvar.max() * np.array([2, 4])]
        bus = f"bus {grid.buses.number[at]}"
        yield "capacitor" if effect[at] > 0 else "reactor", bus, tried_mvar
        yield "dynamic", bus, tried_mvar[1:]
        if kind != Kind.OVERLOAD and at == sites[0]:  # and the stiffest way into the weakest bus
            feeds = branches.in_service & ((branches.from_bus == at) | (branches.to_bus == at))
            ranked = np.lexsort((branches.name, np.abs(branches.impedance_pu), ~feeds))
            doubled += ranked[: min(2, feeds.sum())].tolist()
    for at in doubled:  # a new circuit goes by the one that it lies beside
        same = (branches.from_bus == branches.from_bus[at]) & (
            branches.to_bus == branches.to_bus[at]
        )
        yield "parallel", branches.name[np.argmax(same & branches.in_service)], one
