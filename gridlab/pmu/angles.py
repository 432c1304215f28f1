"""Rotor angles as a PMU reports them, wrapped and on any reference, and as the classifier does."""

from dataclasses import replace

import numpy as np

from gridlab.errors import InputError
from gridlab.grid.model import Floats
from gridlab.pmu.fleet import Fleet
from gridlab.pmu.recording import ANGLE, FREQUENCY, Recording, bridged, first_known, held, span

OUT_OF_STEP_DEG = 360.0
_LONGEST_BLIND_S = 0.1  # with no frequency to go by, a longer gap might hide half a turn
_RADIANS_SPAN = 13.0  # two turns


def unwrapped(window: Recording, fleet: Fleet) -> Recording:
    """Continuous in time, and with each machine on the turn that is nearest to its usual angle."""
    values, time_s = window.values.copy(), window.time_s
    angle = values[..., ANGLE]
    turned = turned_deg(values[..., FREQUENCY], time_s)
    rest = held(angle - np.nan_to_num(turned))
    angle[1:] -= 360 * np.nan_to_num(np.diff(rest, axis=0) / 360).round().cumsum(axis=0)

    seen_s = held(np.where(np.isfinite(angle), time_s.clip(min=0)[:, None], np.nan))
    blind = (np.diff(seen_s, axis=0) > _LONGEST_BLIND_S) & np.isnan(turned[0])
    angle[1:][np.logical_or.accumulate(blind, axis=0)] = np.nan

    lead = first_known(angle - np.nan_to_num(turned)) - fleet.usual[:, ANGLE]
    common = np.angle(np.nansum(np.exp(1j * np.radians(lead))), deg=True)
    angle -= 360 * ((lead - common) / 360).round()
    return replace(window, values=values)


def turned_deg(frequency_hz: Floats, time_s: Floats) -> Floats:
    """How far each rotor has turned since the first time: dδ/dt = 360 Δf."""
    frequency_hz = bridged(frequency_hz, time_s)
    steps = 180 * (frequency_hz[1:] + frequency_hz[:-1]) * np.diff(time_s)[:, None]
    return np.vstack([0 * frequency_hz[:1], steps.cumsum(axis=0)])


def refuse_radians(window: Recording, fleet: Fleet) -> None:
    """Radians stay within a few units of each other, wrapped or not, while degrees cannot."""
    angle = window.values[..., ANGLE]
    measured, covered = np.isfinite(angle).any(axis=0), float(span(angle, axis=None))
    if measured.sum() < 2 or covered > _RADIANS_SPAN:
        return
    least, most = fleet.least[measured, ANGLE], fleet.most[measured, ANGLE]
    if np.fmax.reduce(least) - np.fmin.reduce(most) > 2 * covered:
        raise InputError(
            f"all its angles are within {covered:.3g} of each other, which is too little for "
            "degrees. Are they in radians? Give rotor angles in degrees."
        )


def from_centre_of_inertia(angle: Floats, time_s: Floats, fleet: Fleet) -> Floats:
    """By instant and machine. The centre does not jump where a heavy machine's sample is lost.

    A machine with no angle at all is taken to start at its usual one, and to move with the rest.
    """
    filled, usual = bridged(angle, time_s), fleet.usual[:, ANGLE]
    measured = np.isfinite(filled[0])
    if not measured.any():
        return angle
    weight = fleet.inertia_mws * measured / fleet.inertia_mws[measured].sum()
    lead = np.nansum((filled - usual) * weight, axis=1, keepdims=True)
    everyone = np.where(measured, filled, usual + lead)
    return angle - np.average(everyone, axis=1, weights=fleet.inertia_mws)[:, None]


def out_of_step_at_s(window: Recording) -> float | None:
    """When two rotors are first a whole turn apart, which is what unstable means."""
    apart = span(window.values[..., ANGLE], axis=1) > OUT_OF_STEP_DEG
    return float(window.time_s[apart.argmax()]) if apart.any() else None
