"""The report's view of a metric's forecaster: how well it predicts, and which parameters move it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.gp.regression import GP
from gasbfo.gp.warp import Warp
from gasbfo.space.box import Box
from gasbfo.surrogate.forecast import Forecast, Forecaster

FEWEST = 8  # distinct points
ROUND_OFF = 1e-14  # results within this share of their size are equal
SKEWED = 4  # the worst value lies this many times further from the best than the median does
GOOD = 0.8  # the cross-validated R² from which no other scale is tried
IDLE = 0.005  # an importance that rounds to 0%
TRUSTED = 0.3  # the cross-validated R² from which a model's conclusions are stated


class Model:
    """Its values are losses: the user's, times `sign`, in `unit`. Values that span a wide range are judged by logs."""

    def __init__(self, forecaster: Forecaster, box: Box, sign: float, unit: float) -> None:
        self._forecaster, self._box, self.sign, self.unit = forecaster, box, sign, unit
        self.observed = y = self._loss(forecaster.modelled)  # (k,)
        self.held_out = self._losses(forecaster.cross_validate())  # (k,) each by a model that never saw it
        linear = Warp.of(y)
        logarithm = replace(linear, offset=1.0)
        skewed = 0 < np.median(y) - y.min() < np.ptp(y) / SKEWED
        self.logarithmic = bool(skewed and self._r2(linear) < min(GOOD, self._r2(logarithm)))
        self.warp = logarithm if self.logarithmic else linear
        self.r2 = self._r2(self.warp)

    def _r2(self, warp: Warp) -> float:
        observed = warp(self.observed)
        return float(1 - np.mean((observed - warp(self.held_out.mean)) ** 2) / observed.var())

    @property
    def gp(self) -> GP:
        """The weightiest of the forecaster's models."""
        return self._forecaster.ensemble.members[0].gp

    @property
    def trusted(self) -> bool:
        return self.r2 >= TRUSTED

    @property
    def quality(self) -> str:
        """How it predicts, in a word."""
        return "well" if self.r2 >= GOOD else "roughly" if self.trusted else "poorly"

    @property
    def covered(self) -> Bools:
        """(k,) the results inside their held-out intervals."""
        return (self.held_out.low <= self.observed) & (self.observed <= self.held_out.high)

    def scatter(self, loss: float) -> float:
        """The standard deviation of what the model cannot explain, around this loss."""
        return self._forecaster.scatter(loss * self.sign * self.unit) / self.unit

    def predict(self, x: Floats) -> Forecast:
        return self._losses(self._forecaster.predict(x, own_results=False))

    def mean(self, x: Floats) -> Floats:
        return self._loss(self._forecaster.mean(x))

    @cached_property
    def importance(self) -> Floats:
        """(d,) how far the mean moves when one parameter is drawn anew (root mean square), scaled to add up to 1.

        These are the roots of Sobol's total indices, which would make a parameter with a tenth of the effect seem idle.
        """
        box, rng = self._box, np.random.default_rng(0)
        n = int(np.clip(12_000 // box.d, 32, 2_000))
        base, other = box.sample(n, rng), rng.permutation(box.sample(n, rng))
        start, effects = self.warp(self.mean(base)), np.zeros(box.d)
        for j in np.flatnonzero(box.free):
            moved = box.snap(np.where(np.arange(box.d) == j, other, base))
            effects[j] = np.sqrt(np.mean((self.warp(self.mean(moved)) - start) ** 2))
        return effects / (effects.sum() or 1)

    def _loss(self, values: Floats) -> Floats:
        return self.sign * values / self.unit

    def _losses(self, forecast: Forecast) -> Forecast:
        mean, *ends = map(self._loss, forecast)
        return Forecast(mean, np.minimum(*ends), np.maximum(*ends))


def learn(forecaster: Forecaster, box: Box, sign: float, unit: float) -> Model | None:
    """None if there are too few distinct points, or their values are all equal."""
    if forecaster.settings < FEWEST:
        return None
    y = forecaster.modelled / unit
    return Model(forecaster, box, sign, unit) if np.ptp(y) > ROUND_OFF * np.abs(y).max() else None
