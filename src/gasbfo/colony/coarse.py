"""The strain that sees past ripples: it models well-spaced results, and takes finer detail for noise."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony import models
from gasbfo.colony.climb import Climb, mutated
from gasbfo.colony.state import Bet
from gasbfo.colony.strain import Offer, Scene
from gasbfo.surrogate.kernel import Prior

LENGTH, NUGGET, TREND, WARP, ROT, EVEN, FIRM = 0.35, -4.0, -4.0, 1.0, None, 25.0, 0.1
FIRST, LAST, THIN, SIZE, BOLD, ROUNDS, M, GREED = 0.1, 0.025, 0.3, 8, 1.0, 2, 40, 0.7
BEST = 0
APPETITE = 0.4


class Coarse:
    """Follows the broad shape of the landscape, and takes ripples for noise."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    @staticmethod
    def appetite(scene: Scene) -> float:
        return APPETITE

    def learn(self, bet: Bet, row: int) -> None:
        pass

    def offer(self, rng: np.random.Generator) -> Offer:
        scene, box, d = self.scene, self.scene.box, self.scene.box.d
        step = FIRST * (LAST / FIRST) ** scene.progress
        rows = models.thinned(scene, THIN * step * d**0.5, min(40 + SIZE * d, 200))
        x = scene.archive.x[rows]
        kernel = models.kernel_of(scene, Prior(LENGTH, NUGGET, TREND, None, WARP, ROT, EVEN, FIRM))
        model = models.learn(scene, "coarse", kernel, x, models.relative(scene.values.objective[rows])[0], x[0])
        smooth = np.where(scene.values.broken[rows], np.inf, model.warp(model.y) - model.nugget * model.alpha)
        elite = box.snap(x[np.argsort(smooth)[:5]])
        model = models.expecting(scene, model, model.y[0])
        moving = box.free & ~box.categorical

        def move(x: Floats, reach: float) -> Floats:
            g = model.gradient(x)
            g /= np.maximum(np.linalg.norm(g, axis=1, keepdims=True), 1e-300)
            heading = rng.standard_normal(x.shape) * rng.random((len(x), 1)) - g * d**0.5 * rng.random((len(x), 1))
            return mutated(scene, x + step * reach * heading * moving, rng)

        greedy = rng.random() < GREED
        climb = Climb(scene, model, 0.0 if BEST else float(smooth.min()), elite[0], 0.05 if greedy else BOLD)
        seeds = np.vstack([np.where(box.categorical, elite[0], elite.mean(0)), elite[0], elite])
        climb.add(np.vstack([seeds[:1], move(seeds[np.arange(M) % len(seeds)], 1.0)]))
        for i in range(ROUNDS + greedy):
            climb.breed(M, lambda x: move(x, 0.7 * (0.5 if greedy else 0.8) ** i))
        return climb.offer()
