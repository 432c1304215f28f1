"""The `[reinforce]` section of a study: what may be built, and what it costs."""

from dataclasses import dataclass
from typing import Literal, get_args

from gridlab.errors import InputError, Problems
from gridlab.planning.variant import Change

BuiltKind = Literal["capacitor", "reactor", "dynamic", "uprate", "parallel"]


@dataclass(frozen=True, kw_only=True)
class Costs:
    """Capital costs. The defaults are round figures in US dollars, and no substitute for yours."""

    bay: float = 1e6  # a shunt or an uprating takes one, and a circuit two
    shunt_per_mvar: float = 15e3
    dynamic_per_mvar: float = 150e3
    line_per_km_kv: float = 5e3
    transformer_per_mva: float = 10e3
    uprating_share: float = 0.6  # of a new circuit's cost, to double a rating
    annual_charge: float = 0.1  # the share of the capital that a year costs

    def __post_init__(self) -> None:
        problems = Problems()
        for name, value in vars(self).items():
            if value < 0 or (value == 0 and name != "bay"):
                problems.add(f"{name} must be above zero; got {value:g}.")
        if self.annual_charge > 1:
            problems.add(
                f"annual_charge is a fraction, so 0.1 for 10%; got {self.annual_charge:g}."
            )
        problems.refuse()

    def charge(self, hours: int) -> float:
        """The share of the capital that so many hours cost."""
        return self.annual_charge * hours / 8760


@dataclass(frozen=True, kw_only=True)
class OwnCandidate(Change):
    """A `[[reinforce.candidates]]` table: a project that is built whole or not at all."""

    name: str
    cost: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cost <= 0:
            raise InputError(f"the cost of {self.name!r} must be above zero; got {self.cost:g}.")


@dataclass(frozen=True, kw_only=True)
class ReinforceSettings:
    kinds: tuple[BuiltKind, ...] = get_args(BuiltKind)
    candidates: tuple[OwnCandidate, ...] = ()
    most_steps: int = 7  # each costs a year's securing
    costs: Costs = Costs()

    def __post_init__(self) -> None:
        problems, names = Problems(), [candidate.name for candidate in self.candidates]
        if not (self.kinds or self.candidates):
            problems.add("kinds is empty and there are no candidates, so nothing can be built.")
        if twice := [name for name in names if names.count(name) > 1]:
            problems.add(f"two candidates are called {twice[0]!r}. Give each a name of its own.")
        if not 1 <= self.most_steps <= 50:
            problems.add(f"most_steps must be from 1 to 50; got {self.most_steps}.")
        problems.refuse()
