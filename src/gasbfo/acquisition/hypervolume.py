"""The expected improvement in hypervolume, exactly, for independent Gaussian objectives that are all minimised."""

import numpy as np
from scipy.special import ndtr

from gasbfo.arrays import Floats
from gasbfo.gp.regression import TINY
from gasbfo.surrogate.surrogate import Posterior

LEAST_SD = 1e-12  # of an objective's span, so that a constant one divides nothing by 0


class HypervolumeImprovement:
    """On the `front` (n, m), below the `reference` point (m,). Each objective counts in units of its `span` (m,).

    What the front leaves is cut into one box for each local upper bound (Lacour, Klamroth and Fonseca, 2017). The
    models' standard deviations count `boldness` times.
    """

    def __init__(self, front: Floats, reference: Floats, span: Floats, boldness: float = 1.0) -> None:
        self._span, self._boldness = span, boldness
        front = front[(front < reference).all(1)]
        n, m = front.shape
        self._edges = np.vstack([np.sort(front, axis=0), reference])
        # Ranks from 1 leave no ties. bounds[i, j] is the point that limits bound i in objective j.
        ranks = front.argsort(0, kind="stable").argsort(0) + 1
        own = np.eye(m, dtype=bool)
        bounds = ((n + 1) * own)[None]
        for point in ranks:
            hit = (point < bounds[:, own]).all(1)
            old = bounds[hit]
            i, j = np.nonzero(point > (old * ~own).max(1))
            new = old[i]
            new[np.arange(len(i)), j] = point
            bounds = np.concatenate([bounds[~hit], new])
        self._lower, self._upper = np.triu(bounds, 1).max(1), bounds[:, own]

    def __call__(self, posterior: Posterior) -> Floats:
        mean = np.column_stack([each.unwarped() for each in posterior.objectives])
        sd = np.column_stack([each.sd * each.gp.warp.slope(each.mean) for each in posterior.objectives])
        return np.log(self.expected(mean, self._boldness * sd + LEAST_SD * self._span) + TINY)

    def expected(self, mean: Floats, sd: Floats) -> Floats:
        """(k,) for points whose objectives have these means and standard deviations (k, m)."""
        volume = np.ones((len(self._upper), len(mean)))
        below = np.zeros((len(self._edges) + 1, len(mean)))  # E[max(edge - y, 0)], after a row for minus infinity
        for j, edges in enumerate(self._edges.T):
            z = (edges[:, None] - mean[:, j]) / sd[:, j]
            below[1:] = sd[:, j] / self._span[j] * (z * ndtr(z) + np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi))
            volume *= below[self._upper[:, j]] - below[self._lower[:, j]]
        return np.maximum(volume.sum(0), 0)
