"""A unit's cost of running, as points of MW and cost per hour with straight lines between them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import inf, isfinite, nan

import numpy as np

from gridlab.grid.model import BASE_MVA

Curve = tuple[tuple[float, ...], tuple[float, ...]]  # `cost_p_mw` and `cost_per_h`

NO_CURVE: Curve = (), ()
_POLYNOMIAL_POINTS = 4


def full_output_mw(p_max_mw: float) -> float:
    """Where a cost is averaged: at the unit's capacity, or at 100 MW if it has none."""
    return p_max_mw if 0 < p_max_mw < inf else BASE_MVA


def polynomial_at(terms: Sequence[float], p_mw: float) -> float:
    """`terms` start with the constant."""
    return sum(term * p_mw**power for power, term in enumerate(terms))


def polynomial_curve(terms: Sequence[float], p_min_mw: float, p_max_mw: float) -> Curve:
    """Even steps over the unit's range. A cost in proportion to the output needs no curve."""
    is_bent = any(terms[2:])
    low = p_min_mw if isfinite(p_min_mw) else 0.0
    high = p_max_mw if isfinite(p_max_mw) else max(low, 0.0) + BASE_MVA
    if not (is_bent or any(terms[:1])):
        return NO_CURVE
    outputs = np.linspace(low, high, _POLYNOMIAL_POINTS if is_bent else 2).tolist()
    return curve_through((p_mw, polynomial_at(terms, p_mw)) for p_mw in outputs)


def curve_through(points: Iterable[tuple[float, float]]) -> Curve:
    """Those points whose MW rise. It takes two, and there is no curve if any is not finite."""
    rising: list[tuple[float, float]] = []
    for p_mw, cost in points:
        if not (isfinite(p_mw) and isfinite(cost)):
            return NO_CURVE
        if not rising or p_mw > rising[-1][0]:
            rising.append((float(p_mw), float(cost)))
    if len(rising) < 2:
        return NO_CURVE
    return tuple(p_mw for p_mw, _ in rising), tuple(cost for _, cost in rising)


def average_cost(curve: Curve, p_max_mw: float) -> float:
    """Per MWh at full output. Beyond its ends, a curve keeps their slopes."""
    p_mw, segments = full_output_mw(p_max_mw), list(pairwise(zip(*curve, strict=True)))
    if not segments:
        return nan
    (p0, cost0), (p1, cost1) = next((s for s in segments if s[1][0] >= p_mw), segments[-1])
    return (cost0 + (cost1 - cost0) * (p_mw - p0) / (p1 - p0)) / p_mw
