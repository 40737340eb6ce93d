"""What a cheap evaluation is worth: where to make one, on which rung, and what result would end a trial there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gasbfo.acquisition.improvement import log_expected_improvement
from gasbfo.arrays import Floats
from gasbfo.gp.regression import GP, Prediction
from gasbfo.surrogate.ladder import Rung
from gasbfo.surrogate.surrogate import Posterior

SURPRISES = np.linspace(0, 4, 41)  # standard deviations by which a cheap result may be worse than expected


@dataclass(frozen=True)
class ImprovementInSight:
    """Expected improvement of the full result, with the uncertainty that a result on the `rung` would remove."""

    gp: GP
    rung: Rung
    incumbent: float
    boldness: float

    def __call__(self, posterior: Posterior) -> Floats:
        sd = Prediction(self.gp, self.rung.place(posterior.x)).sd
        return log_expected_improvement(posterior.objective.mean, self.boldness * sd, self.gp.warp(self.incumbent))


class Foresight:
    """How far one setting's results on some `rungs` would foretell its full one."""

    def __init__(self, gp: GP, x: Floats, rungs: Sequence[Rung]) -> None:
        self._gp, self._costs = gp, np.array([rung.cost for rung in rungs])
        self._full = Prediction(gp, x[None])
        self._cheap = Prediction(gp, np.vstack([rung.place(x[None]) for rung in rungs]))
        self._sd = np.hypot(self._cheap.sd, gp.noise)
        self._correlation = (self._cheap.covariance(self._full)[:, 0] / (self._sd * self._full.sd)).clip(0, 0.999)

    def worth(self) -> Floats:
        """(rungs,) the share of the full result's variance that each would remove, over its cost."""
        return self._correlation**2 / self._costs

    def limits(self, incumbent: float, share: float) -> Floats:
        """(rungs,) the result on each, or NaN, that leaves this `share` of the improvement expected for its cost."""
        full, correlation, best = self._full, self._correlation[:, None], self._gp.warp(incumbent)
        before = log_expected_improvement(full.mean, full.sd, best)
        after = log_expected_improvement(
            full.mean + correlation * full.sd * SURPRISES, full.sd * np.sqrt(1 - correlation**2), best
        )
        is_hopeless = after < before + np.log(share * (1 - self._costs[:, None]))  # (rungs, surprises)
        limits = self._gp.warp.inverse(self._cheap.mean + self._sd * SURPRISES[is_hopeless.argmax(1)])
        return np.where(is_hopeless.any(1), limits, np.nan)
