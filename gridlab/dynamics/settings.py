"""How faults are simulated, and the study's `[dynamics]` section."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from gridlab.errors import InputError, Problems, gather

FaultKind = Literal["three_phase", "single_phase"]

LONGEST_FAULT_S, LONGEST_STEP_S = 10.0, 0.02
NETWORK_ASSUMPTION = (
    "In a fault simulation, loads with no model, DC links and the power flow's compensators are "
    "constant impedances, and taps and switched shunts stay where they are."
)

Criterion = Literal["damping", "recovery", "dip", "frequency", "rocof"]
LoadKind = Literal["constant_impedance", "constant_current", "constant_power"]
LoadMix = LoadKind | dict[LoadKind, float]


@dataclass(frozen=True, kw_only=True)
class Criteria:
    """`[dynamics.criteria]`: what a fault passes or fails, apart from its outcome.

    Voltages are at buses with load, as shares of what they were before the event.
    """

    damping_ratio: float = 0.03
    recovery_pu: float = 0.8
    recovery_s: float = 10.0  # from the beginning of the fault
    dip_s: float = 2.0  # back under `recovery_pu`
    deep_dip_pu: float = 0.7
    deep_dip_s: float = 0.5
    frequency_drop_hz: float = 0.8
    rocof_hz_per_s: float = 1.0
    binding: tuple[Criterion, ...] = ()  # these count as unstable in labels and clearing times

    def __post_init__(self) -> None:
        gather(
            lambda: _require_range("damping_ratio", [self.damping_ratio], 0.0, 0.5),
            lambda: _require_range("recovery_pu", [self.recovery_pu], 0.0, 1.0),
            lambda: _require_range("deep_dip_pu", [self.deep_dip_pu], 0.0, self.recovery_pu),
            lambda: _require_range("recovery_s", [self.recovery_s], 0.0, 30.0),
            lambda: _require_range(
                "dip_s and deep_dip_s", [self.dip_s, self.deep_dip_s], 0.0, 30.0
            ),
            lambda: _require_range("frequency_drop_hz", [self.frequency_drop_hz], 0.0, 10.0),
            lambda: _require_range("rocof_hz_per_s", [self.rocof_hz_per_s], 0.0, 100.0),
        )

    def in_words(self, failed: Criterion) -> str:
        low, deep = f"{100 * self.recovery_pu:g}%", f"{100 * self.deep_dip_pu:g}%"
        return {
            "damping": f"a damping ratio under {100 * self.damping_ratio:g}%",
            "recovery": f"a load bus still under {low} after {self.recovery_s:g} s",
            "dip": f"a later dip under {low} for over {self.dip_s:g} s, or under {deep} for over "
            f"{self.deep_dip_s:g} s",
            "frequency": f"a fall in frequency of over {self.frequency_drop_hz:g} Hz",
            "rocof": f"a change of frequency faster than {self.rocof_hz_per_s:g} Hz/s",
        }[failed]


@dataclass(frozen=True, kw_only=True)
class Integration:
    horizon_s: float = 5.0  # from the beginning of the fault
    step_s: float = 0.01  # the longest; fast devices shorten it
    zero_sequence_ratio: float = 1.0  # Z0 / Z1 as seen from a single-phase fault
    simulate_on: bool = True  # past the horizon where in doubt; without it nothing is `undamped`
    criteria: Criteria = field(default_factory=Criteria)

    def __post_init__(self) -> None:
        gather(
            lambda: _require_range("horizon_s", [self.horizon_s], 0.01, 120.0),
            lambda: _require_range("step_s", [self.step_s], 1e-4, LONGEST_STEP_S),
            lambda: _require_range("zero_sequence_ratio", [self.zero_sequence_ratio], 0.0, 100.0),
        )


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """A `[[dynamics.scenarios]]` table: the case with some outages, at several levels of load."""

    name: str
    out_of_service: tuple[str, ...] = ()
    load_levels: tuple[float, ...] = ()  # the section's own, if empty
    generation_level: float | None = None  # generation follows the load, if None
    balancing_unit: str | None = None  # makes up what `generation_level` leaves

    def __post_init__(self) -> None:
        _require_levels(self.load_levels)
        if (self.generation_level is None) != (self.balancing_unit is None):
            raise InputError(
                f"scenario {self.name!r} needs generation_level and balancing_unit together."
            )
        if self.generation_level is not None:
            _require_range("generation_level", [self.generation_level], 0.05, 3.0)


class _Unstated(tuple[Any, ...]):
    """A sweep's default. A scan has its own, unless the study states a value, even this one."""


@dataclass(frozen=True, kw_only=True)
class DynamicsSettings(Integration):
    """A sweep has every combination of line, position, kind and duration at each point."""

    map: dict[str, str] = field(default_factory=dict, hash=False)
    ignore: tuple[str, ...] = ()
    typical: bool = False  # models for the units that have no record
    loads: LoadMix = field(default="constant_impedance", hash=False)  # where no record says
    reactive_loads: LoadMix | None = field(default=None, hash=False)  # as `loads`, if None
    lines: tuple[str, ...] = ()  # every line, if empty
    positions: tuple[float, ...] = _Unstated((0.02, 0.25, 0.5, 0.75, 0.98))
    kinds: tuple[FaultKind, ...] = _Unstated(("three_phase", "single_phase"))
    durations_s: tuple[float, ...] = _Unstated((0.1, 0.15, 0.2, 0.25, 0.3))
    fault_reactance_pu: float = 0.0
    trip: bool = True  # the faulted line, to clear the fault
    sample: int | None = None  # this many of the faults at each point, drawn at random
    measurements: bool = True
    load_levels: tuple[float, ...] = (1.0,)
    q_limits: bool = True  # in the power flows of the load levels
    scenarios: tuple[Scenario, ...] = ()
    longest_clearing_s: float = 1.0  # where the search for a critical clearing time ends

    def __post_init__(self) -> None:
        problems = Problems()
        problems.attempt(super().__post_init__)
        for name in ("positions", "kinds", "durations_s", "load_levels"):
            values = getattr(self, name)
            if not values or len(set(values)) < len(values):
                problems.add(f"{name} needs at least one value, and none twice; got {values}.")
        for name, values, least, most in (
            ("positions", self.positions, 0.0, 1.0),
            ("durations_s", self.durations_s, 0.0, LONGEST_FAULT_S),
            ("fault_reactance_pu", [self.fault_reactance_pu], 0.0, 1e6),
            ("longest_clearing_s", [self.longest_clearing_s], 0.01, LONGEST_FAULT_S),
        ):
            problems.attempt(_require_range, name, values, least, most)
        problems.attempt(_require_levels, self.load_levels)
        for name in ("loads", "reactive_loads"):
            mix = getattr(self, name)
            if isinstance(mix, dict) and not (
                all(share >= 0 for share in mix.values()) and abs(sum(mix.values()) - 1) < 1e-3
            ):
                problems.add(f"the shares of {name} must be 0 or more, and add up to 1; got {mix}.")
        if self.sample is not None and self.sample < 1:
            problems.add(f"sample must be at least 1; got {self.sample}.")
        if len({scenario.name for scenario in self.scenarios}) < len(self.scenarios):
            problems.add("two scenarios have the same name.")
        problems.refuse()

    def integration(self) -> Integration:
        return Integration(**{f.name: getattr(self, f.name) for f in fields(Integration)})

    def unstated(self) -> set[str]:
        return {name for name, value in vars(self).items() if isinstance(value, _Unstated)}

    def for_every_hour(self) -> "DynamicsSettings":
        """What a scan simulates: the faults that the study states, since a sweep's are many.

        Otherwise they are three-phase, near each end of a line, and normally cleared.
        """
        usual: dict[str, Any] = {
            "positions": (0.02, 0.98),
            "kinds": ("three_phase",),
            "durations_s": (0.1,),
        }
        kept = *usual, "lines", "fault_reactance_pu", "trip", "longest_clearing_s"
        own = {n: getattr(self, n) for n in kept if n not in self.unstated()}
        return DynamicsSettings(**vars(self.integration()), **usual | own)

    def assumptions(self) -> tuple[str, ...]:
        single_phase = (
            "A single-phase fault sees a negative-sequence impedance equal to the positive-"
            f"sequence one, and a zero-sequence impedance {self.zero_sequence_ratio:g} times that."
        )
        return NETWORK_ASSUMPTION, *[single_phase] * ("single_phase" in self.kinds)


def _require_levels(levels: tuple[float, ...]) -> None:
    _require_range("load_levels, which are fractions of the case's load,", levels, 0.05, 3.0)


def _require_range(name: str, values: Sequence[float], least: float, most: float) -> None:
    for value in values:
        if not least <= value <= most:
            raise InputError(f"{name} must be from {least:g} to {most:g}; got {value:g}.")
