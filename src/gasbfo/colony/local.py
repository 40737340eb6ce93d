"""The strain of precision: a warped model of the nearest results, in a metric that it learns."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony import models
from gasbfo.colony.climb import Climb, mutated
from gasbfo.colony.newton import newton_step
from gasbfo.colony.state import Bet
from gasbfo.colony.strain import Offer, Scene
from gasbfo.surrogate.kernel import Prior

LENGTH, NUGGET, TREND, WARP, ROT, EVEN, FIRM = 0.8, -9.0, -4.0, 0.0, 0.55, 2.5, 0.1
KNN, BOLD, SIZE, QSIZE, WIDEST, ROUNDS, M, GREED = 1.4, 1.5, 6, 1.0, 0.15, 2, 40, 0.0
CAP = 150
APPETITE = 1.0


class Local:
    """Closes in on the best point with a model of its neighbours, along the valley that they lie in."""

    name = "local"

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    @staticmethod
    def appetite(scene: Scene) -> float:
        return APPETITE

    def offer(self, rng: np.random.Generator) -> Offer:
        return self.descend(int(self.scene.ranked[0]), rng).offer()

    def learn(self, bet: Bet, row: int) -> None:
        pass

    def descend(self, row: int, rng: np.random.Generator) -> Climb:
        scene, box, d = self.scene, self.scene.box, self.scene.box.d
        kernel = models.kernel_of(scene, Prior(LENGTH, NUGGET, TREND, None, WARP, ROT, EVEN, FIRM))
        centre = scene.archive.x[row]
        logs, directions = kernel.metric(models.hyperparameters(scene, self.name, kernel))
        shape = directions * np.exp(logs.mean() - logs)
        wide = kernel.embed(scene.archive.x)
        distance = np.linalg.norm((wide - wide[row]) @ shape, axis=1)
        rows = models.nearest(scene, distance)[: int(min(max(SIZE * d + 10, QSIZE * (d + 1) * (d + 2) * 0.75), CAP))]
        unit = max(float(distance[rows[len(rows) // 2]]), 1e-12) / d**0.5 * 2
        y, typical = models.relative(scene.values.objective[rows])
        model = models.learn(scene, self.name, kernel, scene.archive.x[rows], y, centre, unit)
        own = (scene.values.objective[row] - scene.values.objective[rows].min()) / typical
        model = models.expecting(scene, model, own)
        self.typical, self.own = typical, own

        radius = max(min(float(distance[rows[min(int(KNN * d) + 2, len(rows) - 1)]]), WIDEST * d**0.5), 1e-12)
        self.radius = radius
        moving = box.free & ~box.categorical & box.active(centre)
        by_axis = shape[kernel.label == 0]
        metric = by_axis @ by_axis.T
        spread = (directions * np.exp(logs - logs.mean()))[kernel.label == 0].T * moving / max(moving.sum(), 1) ** 0.5

        def scatter(x: Floats, reach: float) -> Floats:
            lengths = radius * reach * np.exp(rng.uniform(-2, 0, (len(x), 1)))
            away = x - centre + lengths * rng.standard_normal((len(x), len(spread))) @ spread
            size = np.sqrt((((away * moving) @ metric) * away * moving).sum(1, keepdims=True))
            return mutated(scene, centre + away / np.where(moving, np.maximum(size / radius, 1), 1), rng)

        start = box.snap(centre)
        step = newton_step(model.gradient(start[None])[0], model.hessian(start), metric, start, moving, radius)
        line = start + np.array([[1.0], [0.7], [0.4], [0.15]]) * step
        climb = Climb(scene, model, float(model.warp(own)), start, 0.1 if rng.random() < GREED else BOLD)
        climb.add(np.vstack([line, scatter(line[np.arange(M) % 4], 1.0)]))
        climb.follow_limits(metric, moving, radius)
        for i in range(ROUNDS):
            climb.breed(M, lambda x: scatter(x, 0.6 * 0.6**i))
        return climb
