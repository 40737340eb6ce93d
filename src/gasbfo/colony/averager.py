"""The strain for noisy objectives. It evaluates where a result would most improve the final recommendation."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony import estimate, models
from gasbfo.colony.climb import mutated
from gasbfo.colony.limits import Limits
from gasbfo.colony.polish import polished
from gasbfo.colony.response import learned, readings
from gasbfo.colony.revisit import askable, nearest_feasible
from gasbfo.colony.state import Bet
from gasbfo.colony.strain import Offer, Scene
from gasbfo.surrogate.acquisition import log_expected_improvement
from gasbfo.surrogate.gp import GP

NAME = "averager"
MOST_ROWS = 300
MATTERS = 30.0
EVERY, LAST, BATCH, KAPPA, POOL, RIVALS, WIDE, EARLY, POWER = 8, 1, 2.0, 0.7, 150, 50, 15.0, 0.0, 1.0


class Averager:
    """Under noise, locates the optimum from a model of all results, so that no lucky draw leads the search."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    @staticmethod
    def appetite(scene: Scene) -> float:
        """It takes over once the noise blurs the order of the best results. Until then the others are quicker."""
        archive, noise = scene.archive, scene.noise
        if not noise.noisy or archive.y.shape[1] > 1:
            return 0.0
        y = np.sort(archive.y[noise.usable, 0])[1 : scene.box.d + 5]
        return np.inf if len(y) and y[-1] - y[0] < MATTERS * noise.level[0] else 0.0

    def learn(self, bet: Bet, row: int) -> None:
        pass

    def offer(self, rng: np.random.Generator) -> Offer:
        scene, box, archive, noise = self.scene, self.scene.box, self.scene.archive, self.scene.noise
        if not self.appetite(scene):
            return Offer(scene.tried[:0], np.empty(0), np.empty(0))
        leader = scene.ranked[noise.usable[scene.ranked]][0]
        centre = archive.x[leader]
        data = readings(archive, noise, 0).around(centre, MOST_ROWS)
        response = learned(scene, NAME, estimate.PRIOR, data, centre)
        doubted = response.wild & (noise.point[data.rows] == noise.point[leader])
        if doubted.any() and noise.worth_repeating and self._unrepeated(leader):  # a fluke, or a narrow dip?
            return Offer(centre[None], np.zeros(1), np.zeros(1), repeats=True)
        order = np.lexsort((response.smoothed, ~noise.usable[data.rows]))
        elite = data.x[order[: max(noise.usable[data.rows].sum(), 1)]]
        start = nearest_feasible(box, elite[0], rng)
        model, limits = models.expecting(scene, response.model, 0.0), Limits(scene, start)
        unit = float(model.predict(start[None])[1][0])

        def merit(x: Floats) -> Floats:
            mean, sd = model.predict(x)
            return limits.log_chance(x) - (mean + estimate.CAUTION * sd) / unit

        left = round(len(scene.tried) / scene.progress) - len(scene.tried)
        greedy = left <= LAST or (scene.turns(NAME) + 1) % (EVERY // 2 if limits.each else EVERY) == 0
        x = box.repair(np.vstack([start, self._scatter(model, start, elite, POOL, rng)]), start)
        best = polished(box, merit, x[merit(x).argmax()], 20 if greedy else 4)
        if greedy:
            return Offer(best[None], np.zeros(1), np.zeros(1), repeats=noise.worth_repeating)
        kappa = KAPPA + EARLY * (1 - scene.progress)

        def strongest(x: Floats, count: int) -> Floats:
            x = np.vstack([best, x])
            mean, sd, cov = model.joint(x, 1)
            doubt = np.sqrt(np.maximum(sd**2 + sd[0] ** 2 - 2 * cov[:, 0], 1e-300))
            promise = log_expected_improvement(mean, kappa * doubt, mean[0]) + limits.log_chance(x)
            return x[np.argsort(-promise)[:count]]

        leaders = strongest(x, POOL // 4)
        a, b = leaders[rng.integers(len(leaders), size=(2, POOL // 2))]
        mix = best + (a - best) * rng.uniform(0.3, 1.3, (len(a), 1)) + (b - best) * rng.normal(0, 0.4, (len(a), 1))
        mix = box.repair(np.where(box.categorical, a, mix), start)
        rivals = np.vstack([best, strongest(np.vstack([leaders, mix]), RIVALS)])
        twice = np.tile(rivals, (2, 1))
        beyond = best + (twice - best) * WIDE ** rng.random((len(twice), 1))
        x, k = np.vstack([rivals, box.repair(np.where(box.categorical, twice, beyond), start)]), len(rivals)
        mean, sd, cov = model.joint(x, k)
        shift = (cov - cov[:, :1]) ** 2 / (sd**2 + model.noise**2 / BATCH)[:, None]
        doubt = np.sqrt(np.maximum(sd[:k] ** 2 + sd[0] ** 2 - 2 * cov[:k, 0], 0)) + 1e-6 * sd[0]
        chance = limits.log_chance(x)
        weight = np.exp(chance[:k] - 0.5 * ((mean[:k] - mean[0]).clip(0) / (kappa * doubt)) ** 2) / doubt**POWER
        return Offer(x, np.log(shift @ weight + 1e-300) + chance, np.zeros(len(x)), repeats=noise.worth_repeating)

    def _unrepeated(self, row: int) -> bool:
        x = self.scene.archive.x[row]
        return (self.scene.tried == x).all(1).sum() == 1 and askable(self.scene.box, x[None])[0]

    def _scatter(self, model: GP, centre: Floats, elite: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Points at all distances from the centre, along single axes, near other good results, and anywhere."""
        box, k = self.scene.box, count // 6
        lengths = np.exp(model.theta[: box.d]).clip(0.05, 2) * ~box.categorical / box.d**0.5
        others = elite[(len(elite) * rng.random(k) ** 2).astype(int)]
        x = np.vstack([np.tile(centre, (2 * k, 1)), others])
        near = x + lengths * rng.standard_normal(x.shape) * np.exp(rng.uniform(-4.5, -0.3, (len(x), 1)))
        single = np.tile(centre, (2 * k, 1))
        single[np.arange(2 * k), rng.integers(box.d, size=2 * k)] = rng.random(2 * k)
        return np.vstack([mutated(self.scene, near, rng), single, rng.random((k, box.d))])
