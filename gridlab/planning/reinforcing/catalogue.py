"""What can be built, in which sizes, and what each costs."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from gridlab.grid.model import BASE_MVA, Grid, UnitKind
from gridlab.planning.settings import Costs, ReinforceSettings
from gridlab.planning.variant import Change, NewBranch, NewRating, NewShunt, NewUnit

OWN = "own"  # the kind of a candidate of the user's
SIZES_MVAR = (
    1,
    2,
    3,
    5,
    7.5,
    10,
    15,
    20,
    25,
    30,
    40,
    50,
    60,
    80,
    100,
    125,
    150,
    200,
    250,
    300,
    400,
    500,
)
UPRATINGS = (1.1, 1.2, 1.3, 1.4, 1.5, 1.75, 2.0)
CIRCUITS = (1, 2)
SHUNT_STEPS = 4
OHM_PER_KM = 0.4
USUAL_KV, USUAL_MVA = 230.0, 500.0  # where the case gives none
SIZE_UNITS = {"uprate": "MVA", "parallel": "circuits", OWN: ""}  # the others' is Mvar


@dataclass(frozen=True, order=True)
class Item:
    """One reinforcement. A plan has one size of a kind on an element."""

    kind: str
    element: str  # "bus 106", a branch, or the name of the user's candidate
    size: float  # Mvar, the new rating in MVA, or a number of circuits
    cost: float = field(compare=False)
    change: Change = field(compare=False, repr=False)

    @property
    def place(self) -> tuple[str, str]:
        return self.kind, self.element


Plan = tuple[Item, ...]


def cost_of(items: Iterable[Item]) -> float:
    return sum(item.cost for item in items)


def change_of(items: Iterable[Item]) -> Change:
    """In one order, so that a plan is the same grid however it was found."""
    return Change().plus(*(item.change for item in sorted(items)))


def with_item(plan: Plan, item: Item) -> Plan:
    """In place of any other size of it."""
    return (*(other for other in plan if other.place != item.place), item)


class Catalogue:
    def __init__(self, grid: Grid, settings: ReinforceSettings) -> None:
        self._grid, self._kinds, self._costs = grid, settings.kinds, settings.costs
        self._branch = {name: at for at, name in enumerate(grid.branches.name.tolist())}
        self._own = {c.name: Item(OWN, c.name, 1.0, c.cost, c) for c in settings.candidates}
        self.own = list(self._own.values())

    def sizes(self, kind: str, element: str) -> list[float]:
        """Rising. There are none where such a thing cannot be built."""
        if kind not in self._kinds:
            return []
        if kind not in SIZE_UNITS:
            return list(map(float, SIZES_MVAR))
        if (at := self._branch.get(element)) is None:
            return []
        branch, stars = self._grid.branches[at : at + 1], self._grid.star_points()
        if kind == "uprate":
            rating_mva = branch.rating_mva[0]
            return [float(f"{rating_mva * k:.3g}") for k in UPRATINGS if rating_mva < np.inf]
        is_plain = not (stars[branch.from_bus] | stars[branch.to_bus] | branch.is_switch())[0]
        return list(map(float, CIRCUITS)) * is_plain

    def item(self, kind: str, element: str, size: float) -> Item:
        costs = self._costs
        if kind == OWN:
            return self._own[element]
        if kind == "parallel":
            cost = size * (2 * costs.bay + self._circuit_cost(element))
            change = Change(add_branch=(NewBranch(like=element),) * int(size))
        elif kind == "uprate":
            more = size / self._grid.branches.rating_mva[self._branch[element]] - 1
            cost = costs.bay + more * costs.uprating_share * self._circuit_cost(element)
            change = Change(set_rating=(NewRating(branch=element, rating_mva=size),))
        elif kind == "dynamic":
            cost = costs.bay + size * costs.dynamic_per_mvar
            unit = NewUnit(bus=int(element.split()[1]), kind=UnitKind.CONDENSER, q_max_mvar=size)
            change = Change(add_unit=(unit,))
        else:
            cost, mvar = costs.bay + size * costs.shunt_per_mvar, size * (-1) ** (kind == "reactor")
            shunt = NewShunt(bus=int(element.split()[1]), mvar=mvar, steps=SHUNT_STEPS)
            change = Change(add_shunt=(shunt,))
        return Item(kind, element, size, round(float(cost), 2), change)

    def _circuit_cost(self, name: str) -> float:
        branches, at = self._grid.branches, self._branch[name]
        kv = self._grid.buses.base_kv[[branches.from_bus[at], branches.to_bus[at]]]
        if kv[0] != kv[1] or branches.tap_ratio[at] != 1 or branches.shift_deg[at]:
            mva = np.nan_to_num(branches.rating_mva[at], posinf=USUAL_MVA)
            return float(mva * self._costs.transformer_per_mva)
        line_kv = kv[0] or USUAL_KV
        km = abs(branches.impedance_pu[at].imag) * line_kv**2 / BASE_MVA / OHM_PER_KM
        return float(km * line_kv * self._costs.line_per_km_kv)


def cost_assumptions(settings: ReinforceSettings) -> list[str]:
    costs = settings.costs
    whose = (
        "gridlab's round figures in US dollars. Put yours under [reinforce.costs]"
        if costs == Costs()
        else "those under [reinforce.costs], with gridlab's round figures for any left out"
    )
    built = (
        f"Capital costs are {whose}. A bay costs {costs.bay:,.0f}, a Mvar of shunt "
        f"{costs.shunt_per_mvar:,.0f}, and a dynamic Mvar {costs.dynamic_per_mvar:,.0f}. A line "
        f"costs {costs.line_per_km_kv:,.0f} for each km and kV, with its length taken from its "
        f"reactance at {OHM_PER_KM} ohm/km, and a transformer {costs.transformer_per_mva:,.0f} a "
        f"MVA. Doubling a rating costs {costs.uprating_share:.0%} of a new circuit."
    )
    charge = f"A year costs {costs.annual_charge:.0%} of the capital, in the units' own currency."
    return [*[built] * bool(settings.kinds), charge]
