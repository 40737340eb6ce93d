"""A Gaussian process for results that say only yes or no, fitted by expectation propagation."""

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtr

from gasbfo.arrays import Floats
from gasbfo.surrogate.fitting import derivatives
from gasbfo.surrogate.gp import GP

SWEEPS = 16
DAMPING = 0.5
PACE = 0.5  # the most that a hyperparameter changes with one result
STRAY_RATES = np.array([0.0, 0.01, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7])
FIRST_RATE, FIRST_SWEEPS = 0.2, 4  # starting from 0, the model would bend around every stray
DOUBT = 5  # the prior on that rate, as a number of results without a stray


class Classifier(GP):
    """y is 1 where a hidden function plus noise is above 0, and also, at the rate `stray`, anywhere; otherwise -1.

    Predictions are of that function. Each label is replaced by the noisy measurement of it that says the same, given
    all the other labels. `explained` (n,) is the chance that a label is no stray.
    """

    @property
    def noise(self) -> float:
        """It grows with the strays, which would otherwise draw a sharp boundary through any cluster of points."""
        return float(np.sqrt(self.nugget + self.stray**2))

    def improved(self) -> Floats:
        """The hyperparameters after one short step towards more evidence."""
        gradient, centre = derivatives(self)[0], self.kernel.centre
        step = gradient / (1 + self.kernel.precision.diagonal() + np.abs(gradient) / PACE)
        return (self.theta - np.nan_to_num(step)).clip(centre - 8, centre + 8)

    def _solve(self, k: Floats, w: Floats) -> None:
        precision, pull = np.full(len(w), 0.5), 0.5 * w  # of the measurements: 1 / variance, and value / variance
        self.stray = FIRST_RATE
        for sweep in range(SWEEPS):
            self._condition(k, pull / precision, 1 / precision)
            residual, sd = self.surprises()
            mean, variance = pull / precision - residual, np.maximum(sd * sd - 1 / precision, 1e-10)
            spread = np.sqrt(variance + self.noise**2)
            z = (w * mean / spread).clip(-8, 8)
            agreed = ndtr(z)
            if sweep >= FIRST_SWEEPS:
                self.stray = _stray_rate(agreed, w)
            chance = agreed + (w > 0) * self.stray / (1 - self.stray)
            self.explained = agreed / chance
            # The log chance's slope, and its curvature, against the hidden function's mean.
            slope = w * np.exp(-0.5 * z * z) / (np.sqrt(2 * np.pi) * chance * spread)
            bend = np.maximum(slope * (slope + w * z / spread), 1e-4)
            wanted = bend / np.maximum(1 - variance * bend, 1e-3)
            pull += DAMPING * (wanted * (mean + slope / bend) - pull)
            precision += DAMPING * (wanted - precision)
        self._condition(k, pull / precision, 1 / precision)

    def _condition(self, k: Floats, values: Floats, variances: Floats) -> None:
        """Regression on the measurements. The constant mean has a prior variance of 1."""
        factor, failed = lapack.dpotrf(k + np.diag(variances), lower=1)
        if failed:
            raise np.linalg.LinAlgError("The covariance matrix is not finite.")
        self.root = lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
        ones, white = self.root.sum(1), self.root @ values
        self.mass, self.variance = ones @ ones + 1, 1.0
        self.level = ones @ white / self.mass
        self.alpha, self.ones = self.root.T @ (white - self.level * ones), self.root.T @ ones


def _stray_rate(agreed: Floats, labels: Floats) -> float:
    """The rate that best predicts each label, given the chances that the other labels' hidden function agrees."""
    rates = STRAY_RATES[:, None]
    fit = np.log((1 - rates) * agreed + rates * (labels > 0) + 1e-12).sum(1)
    return float(STRAY_RATES[(fit + DOUBT * np.log1p(-STRAY_RATES)).argmax()])
