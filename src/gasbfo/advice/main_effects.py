"""Each parameter's own effect on how results rank, with the others' taken out. It needs no SciPy.

The model is a Gaussian process: a term for each parameter, one for all that they do together, and noise. The joint
term makes a cluster of trials count for little more than one, which matters because a search samples in clusters.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.domain import Domain
from gasbfo.surrogate.archive import Archive

LENGTHSCALE = 0.3  # of a range: room for one peak or one dip
OWN_LABEL = 0.2  # the share of an ordered Choice's effect that follows no order
# Between two points, each parameter adds from 0 to 1 to the distance. These are means of that, over the parameters.
JOINT_REACH = 0.2  # where the joint term fades: less lets clusters refute true trends, and more leaves them untested
CROWD = 0.1  # within which trials share one vote in the ranking, or the last digits at the best would fill the ranks
# What is expected of the results' variance before any is seen.
ADDITIVE, JOINT, NOISE = 0.7, 0.2, 0.1
PRIOR_WEIGHT = 1.0  # in observations: enough to keep any variance from collapsing on a few results
ROUNDS = 6  # of fitting the variances: they need only be roughly right, and each costs an inverse
LEVEL = 10.0  # the prior variance of the mean and of a contrast's own slope: wide, so that the results decide


def merits(archive: Archive) -> Floats:
    """(n,) orders the trials, higher for the better. NaN for one that has shown nothing to rank it by.

    Several objectives count by the mean of the ranks that are measured. Infeasible trials come behind all feasible
    ones, by violation, and failures last.
    """
    merit = -_mean_rank(archive.y)
    infeasible = (archive.g > 0).any(1)
    merit[infeasible] = -3 - _mean_rank(np.maximum(archive.g[infeasible], 0))
    merit[archive.failed] = -5
    return merit


def ranks(values: Floats, weights: Floats | None = None) -> Floats:
    """From about -1 for the lowest to 1 for the highest. Ties share theirs. Each value counts by its weight."""
    group = np.unique_inverse(values).inverse_indices
    size = np.bincount(group, weights)
    return np.asarray((2 * np.cumsum(size) - size)[group] / size.sum() - 1)


def _mean_rank(columns: Floats) -> Floats:
    total, known = np.zeros(len(columns)), ~np.isnan(columns)
    for column, rows in zip(columns.T, known.T, strict=True):
        total[rows] += ranks(column[rows])
    return np.divide(total, known.sum(1), out=np.full(len(total), np.nan), where=known.any(1))


class MainEffects:
    """Fitted to n merits that vary, at the points x (n, d), whose parameters exist where `active` (n, d).

    Effects are in standard deviations of the merits' ranks.
    """

    def __init__(self, domain: Domain, x: Floats, active: Bools, merit: Floats) -> None:
        self.x, self.active, self._domain = x, active, domain
        n, d = x.shape
        self._terms = np.zeros((d + 2, n, n))
        distance = np.zeros((n, n))
        for j, exists in enumerate(active.T):
            alike = self._kernel(j, x[:, j], x[:, j])
            distance += 1 - alike
            self._terms[j] = _centred(alike, exists)
        varied = max(int(np.count_nonzero(np.ptp(x, axis=0))), 1)
        self._reach = JOINT_REACH * varied
        self._terms[d], self._terms[d + 1] = np.exp(-distance / self._reach), np.eye(n)
        votes = 1 / np.exp(-distance / (CROWD * varied)).sum(1)
        self._votes = votes / votes.sum()
        results = ranks(merit, votes)
        self._fit((results - results.mean()) / results.std(), np.array([*[ADDITIVE / varied] * d, JOINT, NOISE]))

    def _kernel(self, j: int, a: Floats, b: Floats) -> Floats:
        gap, labels = np.abs(a[:, None] - b), self._domain.labels[j]
        if not self._domain.ordered[j]:
            return (gap < 0.5 / labels).astype(float)
        near = np.exp(np.square(np.minimum(gap, 10.0)) * (-0.5 / LENGTHSCALE**2))
        return np.asarray(OWN_LABEL * (gap < 0.5 / labels) + (1 - OWN_LABEL) * near if labels else near)

    def _fit(self, y: Floats, expected: Floats) -> None:
        """MacKay's fixed point for the terms' variances, drawn towards those `expected`."""
        terms, variances = self._terms.reshape(len(expected), -1), expected
        for _ in range(ROUNDS):
            self._variances = variances
            self._precision = np.linalg.inv((variances @ terms).reshape(len(y), -1) + LEVEL)
            self._weights = self._precision @ y
            explained = variances**2 * (terms @ np.outer(self._weights, self._weights).ravel())
            determined = variances * (terms @ self._precision.ravel())
            variances = (explained + PRIOR_WEIGHT * expected) / (determined + PRIOR_WEIGHT)

    def _joint_factor(self, alike: Floats) -> Floats:
        """An axis's factor of the joint term, from its own kernel."""
        return np.exp((alike - 1) / self._reach)

    def _joint_elsewhere(self, factor: Floats) -> Floats:
        """(n,) the joint term without this factor (n, n), averaged over the trials.

        What the joint term shows along some axes on that average is part of their own effect.
        """
        return np.asarray(self._variances[-2] * self._votes @ (self._terms[-2] / factor))

    def effect(self, j: int, positions: Floats) -> tuple[Floats, Floats]:
        """What axis j adds to a result, up to a constant: at each of the n trials, and at these positions."""
        n, exists = len(self.x), self.active[:, j]
        alike = self._kernel(j, np.concatenate([self.x[:, j], positions]), self.x[:, j])
        own = self._variances[j] * (alike @ np.where(exists, self._weights - self._weights[exists].mean(), 0.0))
        factor = self._joint_factor(alike)
        heights = own + factor @ (self._joint_elsewhere(factor[:n]) * self._weights)
        return heights[:n], heights[n:]

    def slope(self, axes: Sequence[int], scores: Floats, weights: Floats) -> tuple[float, float]:
        """The posterior mean and standard deviation of the slope of these axes' effect on the `scores` (n,).

        The line is fitted with the `weights` (n,), which add up to 1. The effect may also take the shape of the
        scores, either way up, as that can be narrower than the terms are, or need several axes at once.
        """
        centred = np.where(weights > 0, scores - weights @ scores, 0.0)
        contrast = weights * centred / (weights @ centred**2)
        own = sum(self._variances[j] * (self._terms[j] @ contrast) for j in axes)
        factor = reduce(np.multiply, (self._joint_factor(self._kernel(j, self.x[:, j], self.x[:, j])) for j in axes))
        joint, elsewhere = factor @ contrast, self._joint_elsewhere(factor)
        with_results = own + joint * elsewhere + LEVEL * centred  # the slope's prior covariance with each result
        prior = contrast @ own + (contrast @ joint) * (elsewhere @ self._votes) + LEVEL
        # Sherman and Morrison's formula adds that shape to the fitted covariance.
        along = self._precision @ centred
        damping, overlap = 1 / (1 / LEVEL + centred @ along), with_results @ along
        mean = with_results @ self._weights - damping * overlap * (centred @ self._weights)
        variance = prior - with_results @ self._precision @ with_results + damping * overlap**2
        return float(mean), float(np.sqrt(max(variance, 0.0)))


def _centred(kernel: Floats, exists: Bools) -> Floats:
    """A term that is 0 where its parameter does not exist, and on average where it does: the rest is its parent's."""
    means = kernel @ exists / max(exists.sum(), 1)
    overall = means @ exists / max(exists.sum(), 1)
    centred = kernel - means - (means - overall)[:, None]
    return np.asarray(centred if exists.all() else centred * np.outer(exists, exists))
