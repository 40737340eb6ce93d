"""The chemoattractant field (Eq. 4)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from gasbfo.arrays import Floats
from gasbfo.pheromone.emission import Region

FAINT = 1e-3  # a weaker field does not pull: Eq. 5 normalises the pull, so even a far tail would steer in full


class Field:
    """A weighted sum of Gaussian bumps on the unit box; it may have none."""

    def __init__(self, regions: Sequence[Region], d: int) -> None:
        self.d = d
        self.centres = np.array([r.centre for r in regions], dtype=float).reshape(-1, d)
        self.lengths = np.array([r.lengthscale for r in regions], dtype=float)
        self.weights = np.array([r.weight for r in regions], dtype=float)

    def _bumps(self, x: Floats) -> Floats:
        squares = ((x[:, None] - self.centres) ** 2).sum(2)
        return self.weights * np.exp(-squares / (2 * self.lengths**2))

    def value(self, x: Floats) -> Floats:
        """The field at x (m, d)."""
        return self._bumps(x).sum(1)

    def pull(self, x: Floats) -> Floats:
        """The field's gradient at x (m, d), or zero where the field is faint."""
        bumps = self._bumps(x)
        slopes = bumps / self.lengths**2 * (bumps.sum(1, keepdims=True) >= FAINT)
        return slopes @ self.centres - slopes.sum(1, keepdims=True) * x

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """n points with density proportional to the field inside the box."""
        lengths = self.lengths[:, None]
        low, high = ndtr(-self.centres / lengths), ndtr((1 - self.centres) / lengths)
        log_mass = np.log(self.weights) + np.log(lengths * (high - low)).sum(1)
        mass = np.exp(log_mass - log_mass.max())
        r = rng.choice(len(mass), n, p=mass / mass.sum())
        quantiles = low[r] + rng.random((n, self.d)) * (high - low)[r]
        return (self.centres[r] + lengths[r] * ndtri(quantiles)).clip(0, 1)
