"""How a year is operated: the `[operation]` section of a study."""

from dataclasses import dataclass, fields
from typing import Literal, get_args, get_origin

from gridlab.errors import Problems
from gridlab.steady.n1.criteria import Criteria

_RANGES = {
    "load_power_factor": (0.5, 1.0),
    "inverter_power_factor": (0.5, 1.0),
    "spinning_reserve": (0.0, 1.0),
    "shunt_steps": (0, 100),
    "vm_min_pu": (0.5, 0.99),
    "vm_max_pu": (1.01, 1.5),
    "emergency_vm_min_pu": (0.5, 0.99),
    "emergency_vm_max_pu": (1.01, 1.5),
    "max_deviation_percent": (1.0, 100.0),
}


@dataclass(frozen=True, kw_only=True)
class OperationSettings:
    """Every assumption that turns hourly series into operating points."""

    policy: Literal["auto", "case", "economic"] = "auto"  # economic if the grid has costs
    security: Literal["n-1", "intact", "none"] = "n-1"
    must_run: tuple[str, ...] = ()
    load_power_factor: float | None = None  # None keeps each bus's own, from the case
    inverter_power_factor: float = 0.95  # 1 leaves wind and utility PV as the case has them
    spinning_reserve: float = 0.0  # the least headroom online, over the whole load
    hydro: Literal["must_take", "curtailable"] = "must_take"
    rooftop: Literal["must_take", "curtailable"] = "must_take"
    condensers: Literal["online", "offline"] = "online"
    storage: Literal["scheduled", "idle", "peaking"] = "scheduled"
    csp: Literal["curtailable", "offline"] = "curtailable"
    shunt_steps: int = 4  # in each bus's shunt, where the case has no switched ones; 0 for none
    voltage_schedules: Literal["adjusted", "case"] = "adjusted"
    vm_min_pu: float = 0.90
    vm_max_pu: float = 1.10
    emergency_vm_min_pu: float | None = None  # after an outage; None is 0.90, or vm_min_pu if lower
    emergency_vm_max_pu: float | None = None  # None is 1.10, or vm_max_pu if higher
    max_deviation_percent: float = Criteria.deviation_percent  # of a load's voltage, by an outage

    def __post_init__(self) -> None:
        problems = Problems()
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                problems.add(f"operation.{name} must be from {low} to {high}, not {value}.")
        for field in fields(self):
            name, value, choices = field.name, getattr(self, field.name), get_args(field.type)
            if get_origin(field.type) is Literal and value not in choices:
                valid = " or ".join(map(repr, choices))
                problems.add(f"operation.{name} must be {valid}, not {value!r}.")
        problems.refuse()

    def outage_criteria(self) -> Criteria:
        usual = Criteria()
        return Criteria(
            vm_min_pu=self.emergency_vm_min_pu or min(usual.vm_min_pu, self.vm_min_pu),
            vm_max_pu=self.emergency_vm_max_pu or max(usual.vm_max_pu, self.vm_max_pu),
            deviation_percent=self.max_deviation_percent,
        )
