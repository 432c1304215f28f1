"""How a year is operated, as sentences for the summary and the report."""

from collections.abc import Iterator

import numpy as np

from gridlab.errors import listing
from gridlab.grid.model import Grid, UnitKind
from gridlab.year.fleet import energy_limited, must_run, policy_of
from gridlab.year.series import Series
from gridlab.year.settings import OperationSettings

_TAKEN = {"must_take": "must be taken", "curtailable": "may be curtailed"}
_POLICIES = {
    "economic": "Units are committed and dispatched by cost, with the start costs, minimum times, "
    "ramps and stored energy that the data gives. Nuclear units run at full output wherever the "
    "grid allows.",
    "case": "The case's commitment and dispatch are the anchor. Each area follows its own load, "
    "and its interchange follows the whole grid's.",
    "given": "The study's dispatch is never altered, and keeps the case's set-points. Dispatchable "
    "units that it leaves out and the case has online balance it.",
}
_SECURITIES = {
    "n-1": "Each hour is secured against the operating criteria, intact and after each outage,",
    "intact": "Each hour is secured against the intact grid's criteria only,",
}


def assumptions_of(grid: Grid, series: Series, settings: OperationSettings) -> Iterator[str]:
    """For a grid from `prepare`."""
    units, policy = grid.units, policy_of(grid.units, series, settings)
    yield _POLICIES[policy] + " DC links keep the case's transfer."
    if policy == "given":
        yield "Hours are taken as they come, and nothing is done about a violation."
    elif settings.security == "none":
        yield "Hours are not secured. The operator acts only where one would have no solution."
    else:
        setpoints = "set-points, " * (settings.voltage_schedules == "adjusted")
        yield (
            f"{_SECURITIES[settings.security]} by {setpoints}taps and shunts, starting units, "
            "redispatch and curtailment. Load is never shed, and the load margin is not secured."
        )
    yield (
        "The intact grid must be within its normal ratings and within "
        f"{settings.vm_min_pu:.2f} to {settings.vm_max_pu:.2f} p.u., with reserve for the loss of "
        "any one unit."
    )
    if settings.spinning_reserve and policy != "given":
        yield f"Units are committed for headroom of {settings.spinning_reserve:.0%} of the load."
    if (forced := must_run(grid, settings) & units.available).any():
        yield f"These units always run: {listing(units.name[forced])}."
    budgets = np.isfinite(units.daily_mwh) | np.isfinite(units.weekly_mwh)
    if policy == "case" and (budgets | np.isfinite(units.ramp_mw_per_h)).any():
        yield 'Ramps and energy budgets are not used. They need policy = "economic".'
    if settings.load_power_factor is None:
        yield "A load with no series of Mvar keeps the power factor that it has in the case."
    else:
        factor = settings.load_power_factor
        yield f"A load with no series of Mvar has a lagging power factor of {factor:g}."

    def has(*kinds: UnitKind) -> bool:
        return bool(np.isin(units.kind, kinds).any())

    if has(UnitKind.WIND, UnitKind.SOLAR) and settings.inverter_power_factor < 1:
        yield (
            "Wind and utility PV with no reactive range in the case regulate voltage while they "
            f"have wind or sun, within a power factor of {settings.inverter_power_factor:g} at "
            "rated output" + ", unless the case has them online" * (policy == "case") + "."
        )
    yield (
        f"Hydro with a series {_TAKEN[settings.hydro]}, and rooftop PV {_TAKEN[settings.rooftop]}. "
        "Wind, utility PV and fixed-output hydro with no series may be curtailed from their "
        "output in the case."
    )
    if has(UnitKind.CONDENSER) and settings.condensers == "offline":
        yield "Synchronous condensers are offline."
    if has(UnitKind.CSP) and settings.csp == "offline":
        yield "CSP is offline."
    if (limited := energy_limited(units, series, settings) & (policy == "economic")).any():
        yield (
            "Stored energy and energy budgets are used a week at a time, with no minimum times, "
            f"and each store begins and ends a week half full: {listing(units.name[limited])}."
        )
    if ((units.kind == UnitKind.STORAGE) & ~limited).any():
        others = "keeps its output in the case" if policy == "case" else "is idle"
        peaking = "discharges last in the merit order, with no limit on its energy"
        does = peaking if settings.storage == "peaking" else others
        yield f"Storage that is not scheduled and has no series {does}."
