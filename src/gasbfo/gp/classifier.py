"""A Gaussian process for results that say only yes or no, by expectation propagation (Rasmussen and Williams, 3.6)."""

import numpy as np
from scipy.special import ndtr

from gasbfo.arrays import Floats
from gasbfo.gp.fitting import derivatives
from gasbfo.gp.regression import GP

SWEEPS, DAMPING = 16, 0.5  # all sites are updated at once, which converges only in half steps
STRAY_RATES = np.array([0.0, 0.01, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7])
FIRST_RATE, FIRST_SWEEPS = 0.2, 4  # starting from 0, the model would bend around every stray
PRIOR_RESULTS = 5  # without a stray, so that one surprise is not taken for a rate
FARTHEST, FLOOR = 8.0, 1e-4  # standard deviations, and the least curvature: they keep the sites positive and finite
STRIDE = 0.5  # the most that a hyperparameter changes with one result, as a label says little


class Classifier(GP):
    """y is 1 where a latent function plus noise is above 0, and also, at the rate `stray`, anywhere; otherwise -1.

    Predictions are of that function. Each label is replaced by a site: the noisy measurement of the function that says
    the same, given all the other labels. `explained` (n,) is the chance that a label is no stray.
    """

    @property
    def noise(self) -> float:
        """It grows with the strays, which would otherwise draw a sharp boundary through any cluster of points."""
        return float(np.sqrt(self.nugget + self.stray**2))

    def improved(self) -> Floats:
        """The hyperparameters after one short step towards more evidence."""
        gradient = np.nan_to_num(derivatives(self)[0])
        return self.theta - gradient / (1 + self.prior.precision.diagonal() + np.abs(gradient) / STRIDE)

    def _infer(self, covariance: Floats) -> None:
        y, self.variance, self.stray = self.y, 1.0, FIRST_RATE
        precision, scaled = np.full(len(y), 0.5), 0.5 * y  # of the sites: 1 / variance, and value / variance
        for sweep in range(SWEEPS):
            self._regress(covariance, scaled / precision, 1 / precision)
            residual, sd = self.leave_one_out()
            cavity_mean, cavity_variance = scaled / precision - residual, np.maximum(sd**2 - 1 / precision, FLOOR**2)
            spread = np.sqrt(cavity_variance + self.noise**2)
            z = (y * cavity_mean / spread).clip(-FARTHEST, FARTHEST)
            agreement = ndtr(z)  # the chance that the other labels' function gives this one
            if sweep >= FIRST_SWEEPS:
                evidence = np.log((1 - STRAY_RATES[:, None]) * agreement + STRAY_RATES[:, None] * (y > 0)).sum(1)
                self.stray = float(STRAY_RATES[(evidence + PRIOR_RESULTS * np.log1p(-STRAY_RATES)).argmax()])
            likelihood = agreement + (y > 0) * self.stray / (1 - self.stray)
            self.explained = agreement / likelihood
            slope = y * np.exp(-0.5 * z * z) / (np.sqrt(2 * np.pi) * likelihood * spread)  # of its log, by the mean
            curvature = np.maximum(slope * (slope + y * z / spread), FLOOR)
            matched = curvature / np.maximum(1 - cavity_variance * curvature, FLOOR)  # the precision that fits these
            scaled += DAMPING * (matched * (cavity_mean + slope / curvature) - scaled)
            precision += DAMPING * (matched - precision)
        self._regress(covariance, scaled / precision, 1 / precision)
