"""The strain for noisy objectives. It evaluates where a result would most improve the final recommendation."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony import estimate, models
from gasbfo.colony.climb import mutated
from gasbfo.colony.limits import Limits
from gasbfo.colony.polish import nearest_feasible, polished
from gasbfo.colony.response import learned, readings
from gasbfo.colony.state import Bet
from gasbfo.colony.strain import Offer, Scene
from gasbfo.surrogate.acquisition import log_expected_improvement
from gasbfo.surrogate.gp import GP

NAME = "averager"
MOST_ROWS = 300
MATTERS, TOP = 100.0, 1.0
EVERY, LAST, BATCH, KAPPA, POOL, RIVALS, WIDE, MODE = 8, 1, 4.0, 0.7, 150, 50, 15.0, 0
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(10)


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
        y = np.sort(archive.y[noise.usable, 0])[: int(TOP * scene.box.d) + 4]
        return np.inf if len(y) and y[-1] - y[0] < MATTERS * noise.level[0] else 0.0

    def learn(self, bet: Bet, row: int) -> None:
        pass

    def offer(self, rng: np.random.Generator) -> Offer:
        scene, box, archive = self.scene, self.scene.box, self.scene.archive
        allowed = scene.noise.usable
        good = scene.ranked[allowed[scene.ranked]][:5]
        centre = archive.x[good[0]]
        data = readings(archive, scene.noise, 0).around(centre, MOST_ROWS)
        response = learned(scene, NAME, estimate.PRIOR, data, centre)
        order = np.argsort(response.smoothed, kind="stable")
        elite = data.x[order[allowed[data.rows[order]]]]
        model = models.expecting(scene, response.model, 0.0)
        start = nearest_feasible(box, elite[0], rng)
        limits = Limits(scene, start)

        left = round(len(scene.tried) / scene.progress) - len(scene.tried)
        turn = scene.turns(NAME)
        greedy = left <= LAST or turn % EVERY == EVERY - 1
        x = box.repair(np.vstack([start, self._scatter(model, start, elite, POOL, rng)]), start)
        mean, sd, cov = model.joint(x, 1)
        best = polished(
            box,
            lambda x: limits.log_chance(x) - model.predict(x)[0] / sd[0],
            x[(mean / sd[0] - limits.log_chance(x)).argmin()],
            20 if greedy else 4,
        )
        if greedy:
            return Offer(best[None], np.zeros(1), np.zeros(1), repeats=scene.noise.worth_repeating)

        def promise(mean: Floats, sd: Floats, cov: Floats) -> Floats:
            doubt = np.sqrt(np.maximum(sd**2 + sd[0] ** 2 - 2 * cov[:, 0], 1e-300))
            return log_expected_improvement(mean, KAPPA * doubt, mean[0])

        leaders = x[np.argsort(-promise(mean, sd, cov))[: POOL // 4]]
        a, b = leaders[rng.integers(len(leaders), size=(2, POOL // 2))]
        mix = best + (a - best) * rng.uniform(0.3, 1.3, (len(a), 1)) + (b - best) * rng.normal(0, 0.4, (len(a), 1))
        x = box.repair(np.vstack([best, start, leaders, np.where(box.categorical, a, mix)]), start)
        rivals = x[np.append(0, np.argsort(-promise(*model.joint(x, 1)))[:RIVALS])]
        twice = np.tile(rivals, (2, 1))
        beyond = best + (twice - best) * WIDE ** rng.random((len(twice), 1))
        x = np.vstack([rivals, box.repair(np.where(box.categorical, twice, beyond), start)])
        mean, sd, cov = model.joint(x, len(rivals))
        shift = cov / np.sqrt(sd**2 + model.noise**2 / min(BATCH, max(left - LAST, 1)))[:, None]
        behind = mean[: len(rivals)] - mean[0]
        if MODE == 0:
            gain = -(behind + NODES[:, None, None] * (shift - shift[:, :1])).min(2).T @ WEIGHTS
        else:
            doubt = np.sqrt(np.maximum(sd[: len(rivals)] ** 2 + sd[0] ** 2 - 2 * cov[: len(rivals), 0], 1e-300))
            gain = (shift - shift[:, :1]) ** 2 @ (np.exp(-0.5 * (behind / doubt / KAPPA) ** 2) / (doubt + 1e-6 * sd[0]))
        return Offer(x, np.log(gain.clip(1e-300)) + limits.log_chance(x), mean * 0, repeats=scene.noise.worth_repeating)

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
