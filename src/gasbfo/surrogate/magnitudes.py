"""Results of extreme size: penalties that stand for a failure, and units in which floats would overflow."""

import math
from dataclasses import replace

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.surrogate.archive import Archive

EXTREME = 1e80  # beyond this size, or its inverse, a product of a few values leaves the range of floats
STRIDE = 2.0**256  # a power of two changes no digit, and so large a one seldom changes from one ask to the next
MOST_STRIDES = 3  # from either end of that range, these lead inside
LARGEST = 1e300  # up to this size, the difference of two values is finite
CLIFF = 1e4  # a jump by this factor in the sorted values marks penalties; landscapes seldom have one
ABSURD = 1e16  # times the other values: in such a sum they would leave no digit
PLATEAU = 1.01  # values within this factor of one another count as one penalty
DOUBLE_ROUND_OFF = 1e-13  # as a share of a value: a few hundred steps of float64, which a long sum can gather
SINGLE_ROUND_OFF = 5e-7  # four steps of float32, in which scores often come
MOST_TIED = 9  # different values that float32 has within that share; more of them show real variation
STEP_BITS = 4  # enough to count those steps
BEHIND = 0.1  # share of the other values' span by which a penalty or a failure ranks behind them: worst, but no cliff


def moderated(archive: Archive) -> tuple[Archive, Floats]:
    """The archive in units that suit its results, and the objectives' (m,) units. Ordinary results keep theirs."""
    y_units = np.array([_unit(y) for y in archive.y.T])
    g_units = np.array([_unit(g) for g in archive.g.T])
    if (y_units == 1).all() and (g_units == 1).all():
        return archive, y_units
    with np.errstate(all="ignore"):
        sizes = np.abs(archive.g / g_units)
        sizes = np.maximum(sizes, np.finfo(float).tiny)  # so that each keeps its side
        g = np.sign(archive.g) * sizes
        return replace(archive, y=archive.y / y_units, g=g, error=archive.error / y_units), y_units


def _unit(values: Floats) -> float:
    """Large values count only if all are large or the lowest is, as the others may be penalties."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return 1.0
    large, small, unit = float(max(sizes.min(), -np.nanmin(values))), float(sizes.max()), 1.0
    for _ in range(MOST_STRIDES):
        if large > EXTREME * unit:
            unit *= STRIDE
        elif small < unit / EXTREME:
            unit /= STRIDE
    return unit


def without_penalties(y: Floats) -> Floats:
    """Bring values beyond a cliff, such as 1e50 for a failure, down to just behind the others."""
    y = np.minimum(np.maximum(y, -LARGEST), LARGEST)
    ranked = np.sort(y)
    excess = ranked - ranked[0]
    for i in ((excess[:-1] > 0) & (excess[1:] / CLIFF > excess[:-1])).nonzero()[0]:
        # Values that differ only by round-off give no scale, so a penalty must dwarf their size instead.
        if excess[i + 1] / CLIFF <= _size_if_tied(ranked[: i + 1]):
            continue
        # A few values that have converged on the best also end in a cliff, but one with a varied majority above it.
        if 2 * (i + 1) >= len(y) or excess[(i + len(y)) // 2] < PLATEAU * excess[i + 1]:
            just_behind = max(ranked[i] + BEHIND * excess[i], np.nextafter(ranked[i], np.inf))
            return np.minimum(y, just_behind)
    return y


def _size_if_tied(ranked: Floats) -> float:
    """The size of the numbers whose round-off explains how these sorted values differ, or 0 if none does."""
    span, size = float(ranked[-1] - ranked[0]), float(np.abs(ranked).max())
    if span <= DOUBLE_ROUND_OFF * size:
        return size
    if len(np.unique(ranked)) > MOST_TIED:
        return 0.0
    if span <= SINGLE_ROUND_OFF * size:
        return size
    # A difference such as 1 - score keeps the round-off of numbers near 1: a few steps, each a power of two.
    mantissa, _ = math.frexp(span)
    is_few_steps = math.ldexp(mantissa, STEP_BITS).is_integer()
    return 1.0 if is_few_steps and span <= SINGLE_ROUND_OFF else 0.0


def reports_failure(y: Floats) -> Bools:
    """Which values are a user's word for a failure: beyond a cliff, and either one constant or absurdly large."""
    beyond = y > without_penalties(y)
    if not beyond.any():
        return beyond
    size, highest = np.abs(y[~beyond]).max(), y == y.max()
    absurd, constant = y / ABSURD > size, highest & (highest.sum() > 1) & (y / CLIFF > size)
    return beyond & (absurd | constant)
