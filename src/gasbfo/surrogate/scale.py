"""Scales: maps from results to the values that a model is given, fixed before it is fitted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri

from gasbfo.arrays import Floats
from gasbfo.gp.warp import Warp

KNOTS = 80  # several to each bandwidth
BANDWIDTH = 0.5  # times Scott's rule, which would blur a plateau into its surroundings
LEAST_SLOPE = 0.02  # scores to a standard deviation, so that a gap between results can still be inverted
WILD = 10.0  # times the median excess; beyond, results count by their logarithm, or one would blur all the others
CLUSTER = 0.1  # share of the diagonal, within which points count as one


@dataclass(frozen=True)
class Scale:
    """A rising line through some knots, which goes on straight beyond the first and the last."""

    results: Floats
    values: Floats

    @classmethod
    def linear(cls, x: Floats, y: Floats) -> Self:
        """From 0 at the least of the results y (n,), which must differ, to 1 at the greatest."""
        return cls(np.array([y.min(), y.max()]), np.array([0.0, 1.0]))

    @classmethod
    def normal_scores(cls, x: Floats, y: Floats) -> Self:
        """The scale on which results y (n,) at x (n, d) are spread like a Gaussian, by a kernel density estimate.

        It stretches where results pile up, as yields do at 0, which keeps predictions from going far past that.
        """
        weights = 1 / np.exp(-cdist(x, x, "sqeuclidean") / (CLUSTER**2 * x.shape[1])).sum(1)
        warp = replace(Warp.of(y), offset=WILD)
        top = warp(y.max())
        shares = warp(y) / top
        bandwidth = BANDWIDTH * shares.std() * len(y) ** -0.2
        knots = np.linspace(-bandwidth, 1 + bandwidth, KNOTS)
        results, distinct = np.unique(warp.inverse(top * knots), return_index=True)  # results may differ by round-off
        below = np.average(ndtr((knots[:, None] - shares) / bandwidth), axis=1, weights=weights)
        return cls(results, (ndtri(below) + LEAST_SLOPE * knots / shares.std())[distinct])

    def __call__(self, y: Floats) -> Floats:
        return _interpolated(y, self.results, self.values)

    def inverse(self, values: Floats) -> Floats:
        return _interpolated(values, self.values, self.results)

    def slope(self, y: Floats) -> Floats:
        """The derivative of `inverse`, at these results."""
        piece = (self.results.searchsorted(y) - 1).clip(0, len(self.results) - 2)
        return (np.diff(self.results) / np.diff(self.values))[piece]


def _interpolated(at: Floats, x: Floats, y: Floats) -> Floats:
    slopes = np.diff(y) / np.diff(x)
    return np.interp(at, x, y) + slopes[0] * np.minimum(at - x[0], 0) + slopes[-1] * np.maximum(at - x[-1], 0)
