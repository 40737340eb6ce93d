"""The report's view of an objective's surrogate: how well it predicts, and which parameters move it."""

from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.gp.prior import Prior
from gasbfo.gp.regression import GP, Prediction
from gasbfo.space.box import Box
from gasbfo.surrogate.fitter import Fitter
from gasbfo.surrogate.surrogate import Surrogate
from gasbfo.surrogate.training import TrainingSet

LINEAR, WARPED = Prior(), Prior(log_offset=0.0)
FEWEST = 8  # distinct points
MOST = 250
FOLDS = 5
STEPS = 6
SKEWED = 4  # the worst value lies this many times further from the best than the median does
GOOD = 0.8  # the cross-validated R² from which no other scale is tried
IDLE = 0.005  # an importance that rounds to 0%
TRUSTED = 0.3  # the cross-validated R² from which a model's conclusions are stated


@dataclass(frozen=True)
class Model:
    surrogate: Surrogate
    logarithmic: bool
    predicted: Floats  # (k,) its losses, each by a model that was fitted without its fold
    r2: float  # of those predictions, on the modelled scale
    importance: Floats  # (d,) shares that add up to 1

    @property
    def gp(self) -> GP:
        return self.surrogate.objective

    @property
    def trusted(self) -> bool:
        return self.r2 >= TRUSTED

    def scatter(self, loss: float) -> float:
        """The standard deviation of what the model cannot explain, around this loss."""
        return float(self.gp.noise * self.gp.warp.slope(self.gp.warp(loss)))

    def predict(self, x: Floats) -> Prediction:
        return self.surrogate.predict(x).objective


def learn(x: Floats, loss: Floats, box: Box) -> Model | None:
    """None if there are too few distinct points, or their values are all equal."""
    if len(x) < FEWEST:
        return None
    x, repeat = np.unique(x, axis=0, return_inverse=True)
    loss = np.bincount(repeat, loss) / np.bincount(repeat)
    data = TrainingSet.of(x, loss)[np.array(_spread_out(x, int(loss.argmin())))]
    if len(data) < FEWEST or np.ptp(data.y) <= 1e-14 * np.abs(data.y).max():
        return None
    surrogate, predicted, r2 = _validated(LINEAR, data, box)
    logarithmic = False
    if r2 < GOOD and 0 < np.median(data.y) - data.y.min() < np.ptp(data.y) / SKEWED:
        warped = _validated(WARPED, data, box)
        if logarithmic := warped[-1] > r2:
            surrogate, predicted, r2 = warped
    return Model(surrogate, logarithmic, predicted, r2, _total_effects(surrogate, box))


def _spread_out(x: Floats, first: int) -> list[int]:
    """Rows, each as far as can be from those before it. A search's cluster at its best would flatter any model."""
    kept, distance = [first], np.full(len(x), np.inf)
    while len(kept) < min(MOST, len(x)):
        distance = np.minimum(distance, ((x - x[kept[-1]]) ** 2).sum(1))
        if len(kept) >= 5 * FEWEST and distance.max() < 0.01**2:
            break
        kept.append(int(distance.argmax()))
    return kept


def _validated(prior: Prior, data: TrainingSet, box: Box) -> tuple[Surrogate, Floats, float]:
    """The surrogate, held-out predictions and their R². Each fold is fitted anew, or noise would seem predictable."""

    def fit(part: TrainingSet, steps: int) -> Surrogate:
        return Surrogate.fit(Fitter(box.domain, steps), "", prior, [part], part.x[0])

    fold, predicted = np.arange(len(data)) % FOLDS, np.empty(len(data))
    for out in (fold == k for k in range(FOLDS)):
        predicted[out] = fit(data[~out], STEPS).predict(data.x[out]).objective.unwarped()
    surrogate = fit(data, 2 * STEPS)
    gp = surrogate.objective
    return surrogate, predicted, float(1 - np.mean((gp.warped - gp.warp(predicted)) ** 2) / gp.warped.var())


def _total_effects(surrogate: Surrogate, box: Box) -> Floats:
    """How far the mean moves when one parameter is drawn anew (root mean square), scaled to add up to 1.

    These are the roots of Sobol's total indices, which would make a parameter with a tenth of the effect seem idle.
    """
    rng, n = np.random.default_rng(0), int(np.clip(12_000 // box.d, 32, 2_000))
    base, other = box.sample(n, rng), rng.permutation(box.sample(n, rng))
    start, effects = surrogate.predict(base).objective.mean, np.zeros(box.d)
    for j in np.flatnonzero(box.free):
        moved = box.snap(np.where(np.arange(box.d) == j, other, base))
        effects[j] = np.sqrt(np.mean((surrogate.predict(moved).objective.mean - start) ** 2))
    return effects / (effects.sum() or 1)
