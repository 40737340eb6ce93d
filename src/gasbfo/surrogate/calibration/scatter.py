"""How far the measurements scatter about a fit, point by point."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from gasbfo.arrays import Floats
from gasbfo.space.matches import Measurement
from gasbfo.surrogate.calibration.views import correlation

FEWEST = 5  # degrees of freedom that give a curve a noise level of its own; the others share one
SHARES = np.array([0, 0.5, 0.8, 0.95, 0.99, 0.999, 0.9999])  # of the variance that may grow with the signal's square
EVIDENCE = 3.0  # -2 log likelihood by which such growth must beat an even noise
DOUBTED = 0.05  # told errors give way to a scatter that they would exceed so seldom
MOST_CORRELATED = 0.98  # so that a smooth misfit widens an interval tenfold, and not without bound


class Scatter(NamedTuple):
    """For each of the N weighted residuals."""

    variances: Floats  # NaN where nothing tells
    freedom: Floats  # of that estimate; infinite for told errors
    is_systematic: bool  # whether the residuals of a curve follow one another, as noise would not


def scatter(measurements: Sequence[Measurement], residuals: Floats, leverages: Floats) -> Scatter:
    """From a fit's residuals (N,), and how far each was fitted away. Neighbours that err together count as fewer."""
    sizes = [len(each.scale) for each in measurements]
    owner, room = np.repeat(np.arange(len(sizes)), sizes), (1 - leverages).clip(0)
    is_told = np.repeat([each.errors is not None for each in measurements], sizes)
    is_alone = (np.bincount(owner, room) >= FEWEST)[owner]
    signal = residuals + np.concatenate([each.weighted for each in measurements])
    groups, (variances, freedom) = np.where(is_alone, owner, -1 - is_told), np.full((2, len(owner)), np.nan)
    is_systematic = False
    for rows in (np.flatnonzero(groups == group) for group in np.unique(groups)):
        own, left, told = residuals[rows], room[rows].sum(), is_told[rows[0]]
        if told and (left < 0.5 or own @ own <= chdtri(left, DOUBTED)):
            variances[rows], freedom[rows] = 1.0, np.inf
        elif left >= 0.5:
            shape = np.ones(len(rows)) if told or not is_alone[rows[0]] else _shape(own, signal[rows], room[rows])
            level = (own**2 / shape).sum() / left
            alike = min(correlation(own / shape**0.5), MOST_CORRELATED) if is_alone[rows[0]] else 0.0
            variances[rows], freedom[rows] = level * shape * (1 + alike) / (1 - alike), max(left, 1)
            is_systematic |= alike > 0
    return Scatter(variances, freedom, is_systematic)


def _shape(residuals: Floats, signal: Floats, room: Floats) -> Floats:
    """The likeliest relative variances, from even to proportional to the signal's square."""
    relative = signal**2 / (np.mean(signal**2) or 1.0)

    def loss(share: float) -> float:
        shape = 1 - share + share * relative
        level = (residuals**2 / shape).sum() + np.finfo(float).tiny
        return float(room.sum() * np.log(level) + room @ np.log(shape) + EVIDENCE * (share > 0))

    share = min(SHARES, key=loss)
    return 1 - share + share * relative
