"""What a Gaussian process is made of, and what is expected of its hyperparameters."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.domain import Domain
from gasbfo.gp.kernel import Kernel, Sum
from gasbfo.gp.kernels import Matern
from gasbfo.gp.metric import Metric

# Precisions of Gaussian priors on logarithms.
SCALE_PRECISION = 3.0  # of the lengthscales' common mean; firm, as it trades off against the variances
VARIANCE_PRECISION = 0.1  # loose, so that the results can switch a term or the noise on or off
WARP_PRECISION = 0.6  # in between: a few results could otherwise sharpen the warp around the best one
ROTATION_PRECISION = 2.5  # for each dimension, as there are ever more pairs that could fit by chance
RELEVANCE_SD = 1.1  # of a descriptor's log lengthscale about its axis's: many are irrelevant
ROTATION_TAIL = 0.7  # the log stretch beyond which its prior is heavy-tailed: valleys are few, but may be very narrow


@dataclass(frozen=True)
class Prior:
    """The parts of a model, and the prior means of their hyperparameters."""

    kernel: Kernel | Sum = Matern()  # noqa: RUF009 (it is immutable)
    lengthscale: float = 0.35  # as a share of the diagonal
    evenness: float = 1.0  # the precision of the log lengthscales about their common mean
    rotated: bool = False  # whether lengthscales may lie along any directions
    log_noise: float = -9.0  # of the noise's variance, over that of the kernel's first term
    firmness: float = VARIANCE_PRECISION  # the precision of the log variances
    log_offset: float | None = None  # of the warp; None keeps it linear

    @lru_cache(maxsize=32)  # noqa: B019 (priors are constants)
    def on(self, domain: Domain) -> Hyperprior:
        return Hyperprior(self, domain)


class Hyperprior:
    """The distribution of the hyperparameters `theta`, which are logarithms. The slices say which is which."""

    def __init__(self, prior: Prior, domain: Domain) -> None:
        d, metric = domain.d, Metric(domain, rotated=prior.rotated)
        self.metric = metric
        self.terms = tuple(filter(None, (term.on(domain) for term in prior.kernel)))
        k = len(metric.group_axis)
        lengthscales = [np.log(prior.lengthscale * d**0.5)] * k
        variances = [prior.log_noise, *(term.log_variance for term in self.terms[1:])]
        offset = [] if prior.log_offset is None else [prior.log_offset]
        self.centre = np.concatenate([lengthscales, variances, offset, np.zeros(len(metric.pairs[0]))])

        self.lengthscales, self.noise, self.variances = slice(k), k, slice(k, k + len(variances))
        self.offset = slice(self.variances.stop, self.variances.stop + len(offset))
        self.rotation = slice(self.offset.stop, None)

        diagonal = np.full(len(self.centre), prior.evenness, dtype=float)
        diagonal[self.variances], diagonal[self.offset] = prior.firmness, WARP_PRECISION
        diagonal[self.rotation] = ROTATION_PRECISION * d
        self.precision = np.diag(diagonal)
        self.precision[:k, :k] = _lengthscale_precision(metric, prior.evenness)

    def principal(self, theta: Floats) -> tuple[Floats, Floats]:
        """The log lengthscales (D,) along the metric's principal directions, and those as columns (D, D)."""
        if not self.metric.rotated:
            return theta[self.metric.group], np.eye(len(self.metric.axis))
        matrix = np.diag(theta[self.metric.group])
        matrix[self.metric.pairs] = theta[self.rotation]
        return np.linalg.eigh(matrix, UPLO="U")

    def penalty(self, theta: Floats) -> tuple[float, Floats]:
        """The negative log density, up to a constant, and its gradient."""
        away = theta - self.centre
        gradient = self.precision @ away
        gaussian = slice(self.rotation.start)
        value = 0.5 * away[gaussian] @ gradient[gaussian]
        if self.metric.rotated:  # a Student-t prior on each stretch that the rotation makes
            away[gaussian], precision = 0, ROTATION_PRECISION * self.metric.d
            stretches, directions = self.principal(away)
            squares = (stretches / ROTATION_TAIL) ** 2
            value += precision / 4 * ROTATION_TAIL**2 * np.log1p(squares).sum()
            by_matrix = (directions * (stretches / (1 + squares))) @ directions.T
            gradient[self.rotation] = precision * by_matrix[self.metric.pairs]
        return float(value), gradient


def _lengthscale_precision(metric: Metric, evenness: float) -> Floats:
    """Those of the axes vary about a common mean, and those of descriptors about that of their axis."""
    d, axis = metric.d, metric.group_axis
    of_axes = evenness * np.eye(d) + (SCALE_PRECISION / d - evenness) / d
    if len(axis) == d:
        return of_axes
    is_descriptor = np.append(False, axis[1:] == axis[:-1])
    of_groups = np.linalg.inv(of_axes)[np.ix_(axis, axis)] + np.diag(RELEVANCE_SD**2 * is_descriptor)
    return np.linalg.inv(of_groups)
