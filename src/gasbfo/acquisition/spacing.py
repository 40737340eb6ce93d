"""Distance from other points. Fantasies are not enough: a sure model would put a whole batch on one spot."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.arrays import Bools, Floats
from gasbfo.space.box import Box
from gasbfo.surrogate.surrogate import Posterior


@dataclass(frozen=True)
class Spacing:
    """Rules out what lies within `radius` of the `points` (p, d). Two labels lie a whole range apart at least."""

    box: Box
    points: Floats
    radius: float

    def __call__(self, posterior: Posterior) -> Floats:
        return np.where(self.crowded(posterior.x), -np.inf, 0.0)

    def crowded(self, x: Floats) -> Bools:
        stretch = self.box.stretch
        return cdist(x * stretch, self.points * stretch).min(1, initial=np.inf) < self.radius
