"""The warp: from results in their own units to values that look like a draw of a Gaussian process."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gasbfo.arrays import Floats

LINEAR = 1e9  # an offset so large that the warp only shifts and scales
DYNAMIC_RANGE = 1e12  # the most that an excess is over the typical one, so that none overflows
STEEPEST = 300.0  # of an exponent, for the same reason
LOWEST = -0.99  # share of the offset by which a value may lie below `low`, where the logarithm ends at -1


@dataclass(frozen=True)
class Warp:
    """log(1 + excess / offset), where the excess over `low` counts in units of `typical`."""

    low: float
    typical: float
    offset: float = LINEAR

    @classmethod
    def of(cls, y: Floats) -> Warp:
        """The linear warp for results y (n,), in which the median excess over the least is the unit."""
        low = float(y.min())
        excess = np.sort(y[y > low]) - low
        return cls(low, float(max(excess[len(excess) // 2], excess[-1] / DYNAMIC_RANGE)) if len(excess) else 1.0)

    def __call__(self, y: Floats | float) -> Floats:
        scaled = (y - self.low) / self.typical / self.offset
        bounded = np.maximum(scaled, LOWEST)
        return np.log1p(bounded)

    @property
    def unit(self) -> float:
        """The warped value of a typical excess."""
        return math.log1p(1 / self.offset)

    def inverse(self, warped: Floats) -> Floats:
        return self.low + self.typical * (self.offset * np.expm1(np.minimum(warped, STEEPEST)))

    def slope(self, warped: Floats) -> Floats:
        """The derivative of `inverse`: how many of the results' units make one of the warp's."""
        return self.typical * (self.offset * np.exp(np.minimum(warped, STEEPEST)))


def graded(y: Floats) -> Floats:
    """Grades (n,) in the order of y (n,), for a model that only has to say where to look. They have no inverse.

    A grade is part rank, which spreads out a plateau's small differences, and part logarithm, which keeps a leap large.
    """
    ranked = np.sort(y)
    rank = (ranked.searchsorted(y, "left") + ranked.searchsorted(y, "right")) / (2 * len(y))
    return rank + replace(Warp.of(y), offset=1.0)(y)
