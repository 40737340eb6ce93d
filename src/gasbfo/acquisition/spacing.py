"""Distance from pending points. Fantasies are not enough: a sure model would put a whole batch on one spot."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.arrays import Bools, Floats
from gasbfo.surrogate.surrogate import Posterior


@dataclass(frozen=True)
class Spacing:
    """Rules out what lies within `radius` of the `pending` points (p, d)."""

    pending: Floats
    radius: float

    def __call__(self, posterior: Posterior) -> Floats:
        return np.where(self.crowded(posterior.x), -np.inf, 0.0)

    def crowded(self, x: Floats) -> Bools:
        return cdist(x, self.pending).min(1, initial=np.inf) < self.radius
