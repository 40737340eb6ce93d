"""Factors for a noisy objective, where the task is to select the best point rather than to draw the best result."""

from dataclasses import dataclass

import numpy as np

from gasbfo.acquisition.improvement import log_expected_improvement
from gasbfo.arrays import Floats
from gasbfo.gp.regression import TINY, Prediction
from gasbfo.surrogate.surrogate import Posterior

RESOLVED = 0.6  # the share of the model's standard deviation that further results can be expected to resolve
SAME = 1e-6  # share of a standard deviation that is left of a point's difference from itself, to divide by
REPEATS = 2.0  # a candidate is judged as if it were evaluated so many times, since one noisy result changes little


@dataclass(frozen=True)
class LowMean:
    """The mean, in units of `scale`. Uncertainty counts against it, which keeps the minimum among the results."""

    scale: float

    def __call__(self, posterior: Posterior) -> Floats:
        objective = posterior.objective
        return -(objective.mean + np.hypot(objective.sd, objective.gp.noise)) / self.scale


@dataclass(frozen=True)
class Rivalry:
    """The expected improvement on the `leader`, one point whose value is uncertain too."""

    leader: Prediction

    def __call__(self, posterior: Posterior) -> Floats:
        lag, sd = _difference(posterior.objective, self.leader)
        return log_expected_improvement(lag, RESOLVED * sd, 0.0)


@dataclass(frozen=True)
class ValueOfInformation:
    """What a result teaches about the contest between the `leader` and its r `rivals`.

    It is the variance that the result removes from each difference, times the rate at which that lowers the expected
    loss from choosing wrongly. A knowledge gradient would see nothing in one noisy result, as it changes no choice.
    """

    leader: Prediction
    rivals: Prediction
    log_feasibility: Floats  # (r,) of the rivals

    def __call__(self, posterior: Posterior) -> Floats:
        result = posterior.objective
        lag, sd = _difference(self.rivals, self.leader)
        rate = np.exp(self.log_feasibility - 0.5 * (lag.clip(0) / (RESOLVED * sd)) ** 2) / sd  # (r,)
        covariance = result.covariance(self.rivals) - result.covariance(self.leader)  # (m, r)
        return np.log(covariance**2 @ rate / (result.sd**2 + result.gp.noise**2 / REPEATS) + TINY)


def _difference(points: Prediction, leader: Prediction) -> tuple[Floats, Floats]:
    """The mean and the standard deviation (m,) of each point's value less the leader's."""
    variance = points.sd**2 + leader.sd**2 - 2 * points.covariance(leader)[:, 0]
    return points.mean - leader.mean, np.sqrt(variance.clip(0)) + SAME * leader.sd
