"""The report's own model of an objective: how well it predicts, and which parameters move it."""

from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Floats, Ints
from gasbfo.space.box import Box
from gasbfo.surrogate.fitting import fit
from gasbfo.surrogate.gp import GP
from gasbfo.surrogate.kernel import Kernel

FEWEST = 8  # distinct points
MOST = 250
FOLDS = 5
STEPS = 6
SKEWED = 4  # the worst value lies this many times further from the best than the median does
GOOD = 0.8  # the cross-validated R² from which no other scale is tried
IDLE = 0.005  # an importance that rounds to 0%
TRUSTED = 0.3  # the cross-validated R² from which a model's conclusions are stated


@dataclass(frozen=True)
class Scale:
    """Losses to the values that are modelled, and back. A `knee` makes it logarithmic above that excess."""

    low: float
    span: float
    knee: float = 0.0

    def forward(self, loss: Floats) -> Floats:
        excess = (loss - self.low) / self.span
        return np.log1p(np.maximum(excess / self.knee, -0.99)) if self.knee else excess

    def back(self, modelled: Floats) -> Floats:
        return self.low + self.span * (self.knee * np.expm1(np.minimum(modelled, 50)) if self.knee else modelled)


@dataclass(frozen=True)
class Model:
    gp: GP
    scale: Scale
    observed: Floats  # (k,) the losses that it was fitted to
    predicted: Floats  # (k,) each by a model that was fitted without its fold
    r2: float  # of those predictions, on the modelled scale
    importance: Floats  # (d,) shares that add up to 1

    @property
    def trusted(self) -> bool:
        return self.r2 >= TRUSTED

    def scatter(self, loss: float) -> float:
        """The standard deviation of what the model cannot explain, around this loss."""
        there = self.scale.forward(np.array([loss]))
        return float(self.scale.back(there + self.gp.noise)[0] - self.scale.back(there)[0])

    def predict(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """The loss at x (m, d), and the ends of a band of two standard deviations."""
        mean, sd = self.gp.predict(x)
        return self.scale.back(mean), self.scale.back(mean - 2 * sd), self.scale.back(mean + 2 * sd)


def learn(x: Floats, loss: Floats, box: Box, categories: Ints) -> Model | None:
    """None if there are too few distinct points, or their values are all equal."""
    if len(x) < FEWEST:
        return None
    x, repeat = np.unique(x, axis=0, return_inverse=True)
    loss = np.bincount(repeat, loss) / np.bincount(repeat)
    kept = _spread_out(x, int(loss.argmin()))
    x, loss = x[kept], loss[kept]
    if len(x) < FEWEST or np.ptp(loss) <= 1e-14 * np.abs(loss).max():
        return None
    kernel, scale = Kernel(categories), Scale(loss.min(), np.ptp(loss))
    r2, predicted = _validate(kernel, x, scale.forward(loss))
    middle = float(np.median(scale.forward(loss)))
    if 0 < middle < 1 / SKEWED and r2 < GOOD:
        warped = Scale(scale.low, scale.span, middle / 2)
        warped_r2, warped_predicted = _validate(kernel, x, warped.forward(loss))
        if warped_r2 > r2:
            scale, r2, predicted = warped, warped_r2, warped_predicted
    gp = fit(kernel, x, scale.forward(loss), steps=2 * STEPS)
    return Model(gp, scale, loss, scale.back(predicted), r2, _total_effects(gp, box))


def _spread_out(x: Floats, first: int) -> list[int]:
    """Rows, each as far as can be from those before it. A search's cluster at its best would flatter any model."""
    kept, distance = [first], np.full(len(x), np.inf)
    while len(kept) < min(MOST, len(x)):
        distance = np.minimum(distance, ((x - x[kept[-1]]) ** 2).sum(1))
        if len(kept) >= 5 * FEWEST and distance.max() < 0.01**2:
            break
        kept.append(int(distance.argmax()))
    return kept


def _validate(kernel: Kernel, x: Floats, y: Floats) -> tuple[float, Floats]:
    """R² and the held-out predictions. Each fold fits its own hyperparameters, or noise would seem predictable."""
    fold, predicted = np.arange(len(y)) % FOLDS, np.empty(len(y))
    for out in (fold == k for k in range(FOLDS)):
        predicted[out] = fit(kernel, x[~out], y[~out], steps=STEPS).predict(x[out])[0]
    return float(1 - np.mean((y - predicted) ** 2) / y.var()), predicted


def _total_effects(gp: GP, box: Box) -> Floats:
    """How far the mean moves when one parameter is drawn anew (root mean square), scaled to add up to 1.

    These are the roots of Sobol's total indices, which would make a parameter with a tenth of the effect seem idle.
    """
    rng, n = np.random.default_rng(0), int(np.clip(12_000 // box.d, 32, 2_000))
    base, other = box.sample(n, rng), rng.permutation(box.sample(n, rng))
    start, effects = gp.predict(base)[0], np.zeros(box.d)
    for j in np.flatnonzero(box.free):
        moved = box.snap(np.where(np.arange(box.d) == j, other, base))
        effects[j] = np.sqrt(np.mean((gp.predict(moved)[0] - start) ** 2))
    return effects / (effects.sum() or 1)
