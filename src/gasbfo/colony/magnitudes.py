"""Results of extreme size, brought to where models can subtract and square them."""

from dataclasses import replace

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.surrogate.archive import Archive

EXTREME = 1e80  # beyond this size, or its inverse, a product of a few values leaves the range of floats
STRIDE = 2.0**256  # a power of two changes no digit, and so large a one seldom changes from one ask to the next
MOST_STRIDES = 3  # from either end of that range, these lead inside


def moderated(archive: Archive) -> tuple[Archive, Floats]:
    """The archive in units that suit its results, and the objectives' (m,) units. Ordinary results keep theirs."""
    y_units = np.array([_unit(y) for y in archive.y.T])
    g_units = np.array([_unit(g) for g in archive.g.T])
    if (y_units == 1).all() and (g_units == 1).all():
        return archive, y_units
    with np.errstate(all="ignore"):
        g = np.sign(archive.g) * np.maximum(np.abs(archive.g / g_units), np.finfo(float).tiny)  # each keeps its side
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
