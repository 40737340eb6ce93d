"""The strain for noisy objectives. It evaluates where a result would most improve the final recommendation."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony import estimate, models
from gasbfo.colony.climb import mutated
from gasbfo.colony.limits import Limits
from gasbfo.colony.polish import polished
from gasbfo.colony.response import learned, readings
from gasbfo.colony.revisit import askable, nearest_feasible
from gasbfo.colony.strain import Offer, Strain
from gasbfo.surrogate.acquisition import log_expected_improvement
from gasbfo.surrogate.gp import GP

NAME = "averager"
MOST_ROWS = 500
MATTERS = 30.0  # noise matters once the best results lie within so many of its standard deviations
GREEDY = 8  # every so many turns, and in the last, the model's minimum is evaluated, so that it can be recommended
RESOLVED = 0.6  # the share of the model's doubt that further results can be expected to resolve
BROOD, RIVALS = 25, 50  # candidates of each kind; and points that might be better than the model's minimum
WIDE = 15.0  # a result may be taken up to so many times further out than a rival
BATCH = 2.0  # a candidate is judged as if it were evaluated so many times


class Averager(Strain):
    """Under noise, locates the optimum from a model of all results, so that no lucky draw leads the search."""

    def appetite(self) -> float:
        """It takes over once the noise blurs the order of the best results. Until then the others are quicker."""
        scene, archive, noise = self.scene, self.scene.archive, self.scene.noise
        if not noise.noisy or archive.y.shape[1] > 1:
            return 0.0
        y = np.sort(archive.y[noise.usable, 0])[1 : scene.box.d + 5]
        return np.inf if len(y) and y[-1] - y[0] < MATTERS * noise.level[0] else 0.0

    def offer(self, rng: np.random.Generator) -> Offer:
        scene, box, noise = self.scene, self.scene.box, self.scene.noise
        if not self.appetite():
            return Offer(scene.tried[:0], np.empty(0), np.empty(0))
        leader = scene.ranked[noise.usable[scene.ranked]][0]
        centre = scene.archive.x[leader]
        data = readings(scene.archive, noise, 0).around(centre, MOST_ROWS)
        response = learned(scene, NAME, estimate.PRIOR, data, centre)
        wild = response.wild[noise.point[data.rows] == noise.point[leader]]
        if wild.all() and noise.worth_repeating and self._unconfirmed(centre):
            return self._offer(centre[None], np.zeros(1))  # a fluke, or a narrow dip?

        usable = noise.usable[data.rows]
        elite = data.x[np.lexsort((response.model.smoothed, ~usable))[: max(usable.sum(), 1)]]
        start = nearest_feasible(box, elite[0], rng)
        model, limits = models.expecting(scene, response.model, 0.0), Limits(scene, start)
        unit = float(model.predict(start[None])[1][0])

        def merit(x: Floats) -> Floats:
            """Doubt counts against a point once it nears the noise, which keeps the minimum among the results."""
            mean, sd = model.predict(x)
            return limits.log_chance(x) - (mean + np.hypot(sd, model.noise)) / unit

        last = scene.remaining <= 1
        greedy = last or (scene.turns(NAME) + 1) % (GREEDY // 2 if limits.each else GREEDY) == 0
        x = box.repair(np.vstack([start, self._scatter(model, start, elite, rng)]), start)
        best = polished(box, merit, x[merit(x).argmax()], 20 if greedy else 4)
        if greedy:
            return self._offer(best[None], np.zeros(1))
        rivals = _strongest(model, limits, best, x, RIVALS)
        a, b = rivals[rng.integers(len(rivals), size=(2, 3 * BROOD))]
        mix = best + (a - best) * rng.uniform(0.3, 1.3, (len(a), 1)) + (b - best) * rng.normal(0, 0.4, (len(a), 1))
        mix = box.repair(np.where(box.categorical, a, mix), start)
        rivals = np.vstack([best, _strongest(model, limits, best, np.vstack([rivals, mix]), RIVALS)])
        twice = np.tile(rivals, (2, 1))
        beyond = best + (twice - best) * WIDE ** rng.random((len(twice), 1))
        x = np.vstack([rivals, box.repair(np.where(box.categorical, twice, beyond), start)])
        return self._offer(x, _log_lesson(model, limits, x, len(rivals)))

    def _offer(self, x: Floats, prices: Floats) -> Offer:
        return Offer(x, prices, np.zeros(len(x)), repeats=self.scene.noise.worth_repeating)

    def _unconfirmed(self, x: Floats) -> bool:
        return int((self.scene.tried == x).all(1).sum()) < estimate.CONFIRMED and askable(self.scene.box, x[None])[0]

    def _scatter(self, model: GP, centre: Floats, elite: Floats, rng: np.random.Generator) -> Floats:
        """Points at all distances from the centre, along single axes, near other good results, and anywhere."""
        box, k = self.scene.box, BROOD
        lengths = np.exp(model.theta[: box.d]).clip(0.05, 2) * ~box.categorical / box.d**0.5
        others = elite[(len(elite) * rng.random(k) ** 2).astype(int)]
        x = np.vstack([np.tile(centre, (2 * k, 1)), others])
        near = x + lengths * rng.standard_normal(x.shape) * np.exp(rng.uniform(-4.5, -0.3, (len(x), 1)))
        single = np.tile(centre, (2 * k, 1))
        single[np.arange(2 * k), rng.integers(box.d, size=2 * k)] = rng.random(2 * k)
        return np.vstack([mutated(self.scene, near, rng), single, rng.random((k, box.d))])


def _against_first(model: GP, x: Floats, count: int) -> tuple[Floats, Floats, Floats, Floats]:
    """For each point (m, d): how far it trails the first, and the standard deviation of that difference; the
    covariances (m, count) of its value with the first `count` differences; and its own standard deviation.
    """
    mean, sd, covariance = model.joint(x, count)
    doubt = np.sqrt(np.maximum(sd**2 + sd[0] ** 2 - 2 * covariance[:, 0], 0)) + 1e-6 * sd[0]
    return mean - mean[0], doubt, covariance - covariance[:, :1], sd


def _strongest(model: GP, limits: Limits, best: Floats, x: Floats, count: int) -> Floats:
    """The points (m, d) that are expected to beat `best` by most."""
    behind, doubt, _, _ = _against_first(model, np.vstack([best, x]), 1)
    promise = log_expected_improvement(behind[1:], RESOLVED * doubt[1:], 0.0) + limits.log_chance(x)
    return x[np.argsort(-promise)[:count]]


def _log_lesson(model: GP, limits: Limits, x: Floats, count: int) -> Floats:
    """(m,) what a result at each point teaches about the contest between x[0] and its rivals, the first `count`.

    It is the variance that the result removes from each difference, times the rate at which that lowers the expected
    loss from choosing wrongly. A knowledge gradient would see nothing in one noisy result, as it changes no choice.
    """
    behind, doubt, covariance, sd = _against_first(model, x, count)
    chance = limits.log_chance(x)
    rate = np.exp(chance - 0.5 * (behind.clip(0) / (RESOLVED * doubt)) ** 2) / doubt
    return np.log(covariance**2 @ rate[:count] / (sd**2 + model.noise**2 / BATCH) + 1e-300) + chance
