"""The one way in which a Gaussian process is fitted to a study's results."""

from dataclasses import dataclass, field, replace

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.domain import Domain
from gasbfo.gp.bias import Bias, shifted
from gasbfo.gp.classifier import Classifier
from gasbfo.gp.fitting import fitted
from gasbfo.gp.mean import Mean
from gasbfo.gp.prior import Hyperprior, Prior
from gasbfo.gp.regression import GP
from gasbfo.gp.warp import Warp
from gasbfo.surrogate.fit import Fit
from gasbfo.surrogate.training import TrainingSet

ERROR_FLOOR = 0.1  # told errors are estimates too: no variance counts as less than this share of the typical one
TOLD_VARIANCES = (1e-200, 1e40)  # on the warped scale they are kept within these, so that their ratios are finite
OUTLYING = 3.0  # standard deviations, which Gaussian noise exceeds once in 370 results
FEWEST = 12  # results, to tell which are outliers
SD_PER_MAD = 1.48  # a Gaussian's standard deviation, over its median absolute deviation
LARGEST_SHARE = 1e8  # of the noise; a result with this much is as good as left out
ROUNDS = 3  # of raising the noise to what was told, since each lowers the variance that it is a share of
LOG_BIAS = -0.7  # the expected log variance of the cheapest rung's bias: it ranks settings roughly, but not the best
UNDECIDED = Mean(precisions=(1.0,))  # of a classifier, whose constant a flat prior would leave unbounded


@dataclass(frozen=True)
class Fitter:
    """Starts each model from the hyperparameters that `fits` has under its name, and leaves the new ones there."""

    domain: Domain
    steps: int  # for a new model. One that has seen some of the results takes fewer
    size: int = 1  # how many results there are
    fits: dict[str, Fit] = field(default_factory=dict)
    staleness: float = 0.0  # the share by which the results may grow before hyperparameters take a step

    def last(self, name: str, hyperprior: Hyperprior) -> Fit:
        last = self.fits.get(name)
        return last if last and len(last.theta) == len(hyperprior.centre) else Fit(hyperprior.centre, 0)

    def fit(self, name: str, prior: Prior, data: TrainingSet, origin: Floats, unit: float, low: float = np.inf) -> GP:
        """The regression. Its warp reaches down to `low`, if no result does."""
        warp = Warp.of(np.append(data.y, min(low, data.y.min())))
        if data.x.shape[1] > self.domain.d:
            data = replace(data, mean=shifted(data.mean, data.x, self.domain.d))
        name, hyperprior = self._model_of(name, prior, data)
        last = self.last(name, hyperprior)
        unseen = abs(self.size - last.size)
        steps = max(self.steps * unseen // max(self.size, last.size), 1)
        if last.size and unseen <= self.staleness * last.size:
            steps = 0
        gp = GP(hyperprior, last.theta, data.x, data.y, warp, data.noise_shares, origin, unit, data.mean)
        gp = fitted(gp, steps) if data.error is None else _fitted_under_noise(gp, data.error, steps)
        if steps:
            self.fits[name] = Fit(gp.theta, self.size)
        return gp

    def classify(self, name: str, prior: Prior, labels: TrainingSet) -> Classifier:
        """The model of labels of -1 and 1. Its next hyperparameters are a step on."""
        (name, hyperprior), middle = self._model_of(name, prior, labels), np.full(self.domain.d, 0.5)
        last = self.last(name, hyperprior)
        gp = Classifier(
            hyperprior, last.theta, labels.x, labels.y, Warp(0.0, 1.0), labels.noise_shares, middle, mean=UNDECIDED
        )
        if last.size != self.size:
            self.fits[name] = Fit(gp.improved(), self.size)
        return gp

    def _model_of(self, name: str, prior: Prior, data: TrainingSet) -> tuple[str, Hyperprior]:
        """Results that are placed on rungs make another model, with a term for their bias."""
        if data.x.shape[1] > self.domain.d:
            name, prior = f"{name} on rungs", replace(prior, kernel=prior.kernel + Bias(LOG_BIAS))
        return name, prior.on(self.domain)


def _fitted_under_noise(gp: GP, error: Floats, steps: int) -> GP:
    """As `fitted`, but results count by their told errors (k,), outliers count for less, and the noise is as told."""
    shares, told = gp.noise_shares, 0.0
    if (stated := error > 0).any():
        variances = (error / gp.warp.slope(gp.warped)) ** 2
        variances[stated] = variances[stated].clip(*TOLD_VARIANCES)
        told = float(np.median(variances[stated]))
        shares = shares * (np.nan_to_num(variances / told, nan=1.0) + ERROR_FLOOR) / (1 + ERROR_FLOOR)
        gp = replace(gp, noise_shares=shares)
    for _ in range(max(steps, 1)):
        if ((robust := _robust_shares(gp, shares)) != gp.noise_shares).any():
            gp = replace(gp, noise_shares=robust)
        gp = fitted(gp, min(steps, 1))
    for _ in range(ROUNDS):
        if gp.noise**2 < told / (1 + ERROR_FLOOR):  # any more than was told is what the kernel cannot follow
            theta = gp.theta.copy()
            theta[gp.prior.noise] = np.log(told / gp.variance)
            gp = replace(gp, theta=theta)
    return gp


def _robust_shares(gp: GP, shares: Floats) -> Floats:
    """These shares (k,) of the noise, raised until no result lies more than `OUTLYING` deviations off."""
    if len(shares) < FEWEST:
        return shares
    residual, sd = gp.leave_one_out()
    expected = np.maximum((sd / gp.noise) ** 2 - gp.noise_shares, 0) + shares  # variances, in units of the noise's
    scale = SD_PER_MAD * np.median(np.abs(residual) / expected**0.5) + np.finfo(float).tiny
    return shares + np.clip((residual / (OUTLYING * scale)) ** 2 - expected, 0, LARGEST_SHARE)
