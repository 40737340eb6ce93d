"""A Gaussian process for results that say only yes or no, fitted by expectation propagation."""

import numpy as np
from scipy.linalg import lapack
from scipy.special import erfcx

from gasbfo.arrays import Floats
from gasbfo.surrogate.fitting import derivatives
from gasbfo.surrogate.gp import GP

SWEEPS = 16
DAMPING = 0.5
PACE = 0.5  # the most that a hyperparameter changes with one result


class Classifier(GP):
    """y is 1 or -1: the sign of a hidden function plus noise. Predictions are of that function.

    Each label is replaced by the noisy measurement of the hidden function that says the same, given all the others.
    """

    def _solve(self, k: Floats, w: Floats) -> None:
        n = len(w)
        precision, pull = np.full(n, 0.5), 0.5 * w  # of the measurements: 1 / variance, and value / variance
        for _ in range(SWEEPS):
            self._condition(k, pull / precision, 1 / precision)
            residual, sd = self.surprises()
            mean, variance = pull / precision - residual, np.maximum(sd * sd - 1 / precision, 1e-10)
            spread = np.sqrt(variance + self.nugget)
            z = np.maximum(w * mean / spread, -30)
            hazard = np.sqrt(2 / np.pi) / erfcx(-np.minimum(z, 5) / np.sqrt(2))
            shrink = hazard * (hazard + z) / spread**2
            wanted = np.maximum(shrink / (1 - variance * shrink), 1e-4)
            pull += DAMPING * (wanted * (mean + w * spread / (hazard + z)) - pull)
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

    def improved(self) -> Floats:
        """The hyperparameters after one short step towards more evidence."""
        gradient, centre = derivatives(self)[0], self.kernel.centre
        step = gradient / (1 + self.kernel.precision.diagonal() + np.abs(gradient) / PACE)
        return (self.theta - np.nan_to_num(step)).clip(centre - 8, centre + 8)
