"""Means: what a Gaussian process reverts to, away from its results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Floats


@dataclass(frozen=True)
class Mean:
    """A constant plus a weighted sum of `features`, which map points (n, d) to (n, f).

    The weights are integrated out. Their priors have these `precisions` and `centres`, the constant's first. A
    precision counts in units of the kernel's, and 0 is a flat prior. A centre counts in the warp's typical excess.
    """

    features: Callable[[Floats], Floats] | None = None
    precisions: tuple[float, ...] = (0.0,)
    centres: tuple[float, ...] | float = 0.0

    def basis(self, x: Floats) -> Floats:
        """(n, 1 + f)"""
        constant = np.ones((len(x), 1))
        return constant if self.features is None else np.hstack([constant, self.features(x)])

    def plus(self, features: Callable[[Floats], Floats], precisions: Sequence[float], centres: Sequence[float]) -> Mean:
        """This mean with further features."""
        own, own_centres = self.features, np.broadcast_to(self.centres, len(self.precisions)).tolist()
        joined = features if own is None else lambda x: np.hstack([own(x), features(x)])
        return Mean(joined, (*self.precisions, *precisions), (*own_centres, *centres))
