"""Results from cheap evaluations: each is the full result plus a bias, which grows with its depths.

A point has its two depths after the domain's d axes, where the metric ignores them. One without them is in full.
"""

from dataclasses import dataclass, replace

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.domain import Domain
from gasbfo.gp.kernel import Kernel
from gasbfo.gp.kernels import Matern
from gasbfo.gp.mean import Mean

TREND = 0.6  # the variance of the bias's linear part, over the rest's: a short run favours high learning rates, say
DEGREE = 2  # of the polynomial in each depth that shifts all results
SHIFT_PRECISION = 1e-4  # next to flat, as a coarse level may be off by far more than its results vary


@dataclass(frozen=True)
class Bias(Kernel):
    """A random walk in each depth, from 0 in full, whose steps are smooth functions of the setting."""

    d: int = 0

    def on(self, domain: Domain) -> Kernel:
        return replace(self, d=domain.d)

    def features(self, x: Floats, whitened: Floats) -> Floats:
        return np.hstack([_depths(x, self.d), whitened])

    def covariance(self, a: Floats, b: Floats) -> Floats:
        if not a[:, :2].any():
            return np.zeros((len(a), len(b)))
        return _shared(a, b) * (Matern().covariance(a[:, 2:], b[:, 2:]) + TREND * a[:, 2:] @ b[:, 2:].T)

    def variance(self, a: Floats) -> Floats:
        return a[:, :2].sum(1) * (1 + TREND * np.vecdot(a[:, 2:], a[:, 2:]))

    def slopes(self, a: Floats, b: Floats) -> tuple[Floats, Floats]:
        shared, (by_product, by_norm) = _shared(a, b), Matern().slopes(a[:, 2:], b[:, 2:])
        return shared * (by_product + TREND), shared * by_norm


def shifted(mean: Mean, x: Floats, d: int) -> Mean:
    """The mean plus a shift for each depth, as far as results at x (n, d + 2) show it: none past the shallowest."""
    shallowest = x[:, d:].min(0)
    degrees = [min(len(np.unique(column)) - 1, DEGREE) for column in x[:, d:].T]
    terms = [(j, power) for j, degree in enumerate(degrees) for power in range(1, degree + 1)]
    if not terms:
        return mean
    columns, powers = np.transpose(terms)

    def features(x: Floats) -> Floats:
        return (_depths(x, d) - shallowest).clip(0)[:, columns] ** powers

    return mean.plus(features, [SHIFT_PRECISION] * len(terms), [0.0] * len(terms))


def _depths(x: Floats, d: int) -> Floats:
    return x[:, d:] if x.shape[1] > d else np.zeros((len(x), 2))


def _shared(a: Floats, b: Floats) -> Floats:
    """(n, m) the length of the walk that two points have in common."""
    first, second = np.minimum(a[:, :1], b[:, 0]), np.minimum(a[:, 1:2], b[:, 1])
    return first + second
