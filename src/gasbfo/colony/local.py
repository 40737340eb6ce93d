"""The strain of precision: a warped model of the nearest results, in a metric that it learns."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony import models
from gasbfo.colony.climb import Climb, mutated
from gasbfo.colony.newton import newton_step
from gasbfo.colony.state import Bet
from gasbfo.colony.strain import Offer, Scene
from gasbfo.surrogate.kernel import Prior

LENGTH, NUGGET, TREND, WARP, ROT, EVEN, FIRM = 0.8, -9.0, -6.0, -0.5, 2.5, 3.5, 0.15
KNN, BOLD, SIZE, QSIZE, WIDEST, ROUNDS, M, GREED = 1.7, 2.0, 14, 1.0, 0.15, 2, 40, 0.0
CAP = 200
PERIOD = 0
AMPLE = 0.5
REACH = 0
WNUGGET, WWARP, WFIRST, WLAST, WTHIN, WSIZE, WBOLD, WAPP = -6.0, -1.0, 0.1, 0.006, 0.3, 8, 2.0, 1.6
SHRINK, CYCLE, FADE, GRACE = 0.7, 8, 4, 0.5
APPETITE = 2.2


class Local:
    """Closes in on the best point with a model of its neighbours, along the valley that they lie in."""

    name = "local"
    wide = False

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    @staticmethod
    def appetite(scene: Scene) -> float:
        return APPETITE

    def offer(self, rng: np.random.Generator) -> Offer:
        return self.descend(int(self.scene.ranked[0]), rng).offer()

    def learn(self, bet: Bet, row: int) -> None:
        pass

    def misses(self, row: int) -> int:
        later = zip(self.scene.archive.source[row + 1 :], self.scene.values.y[row + 1 :], strict=True)
        return sum(source == "local" and y > 0 for source, y in later) * (not self.wide)

    def descend(self, row: int, rng: np.random.Generator) -> Climb:
        scene, box, d = self.scene, self.scene.box, self.scene.box.d
        kernel = models.kernel_of(
            scene,
            Prior(LENGTH, WNUGGET if self.wide else NUGGET, TREND, None, WWARP if self.wide else WARP, ROT, EVEN, FIRM),
        )
        centre = scene.archive.x[row]
        logs, directions = kernel.metric(models.hyperparameters(scene, self.name, kernel))
        shape = directions * np.exp(logs.mean() - logs)
        wide = kernel.embed(scene.archive.x)
        distance = np.linalg.norm((wide - wide[row]) @ shape, axis=1)
        rows = models.nearest(scene, distance)[: int(min(max(SIZE * d + 10, QSIZE * (d + 1) * (d + 2) * 0.75), CAP))]
        step = (
            WFIRST
            * (WLAST / WFIRST)
            ** (scene.archive.source.count("wide") / (PERIOD * d + 10) % 1 if PERIOD else scene.progress)
            * d**0.5
        )
        if self.wide:
            rows = models.thinned(scene, WTHIN * step, 400)
            rows = rows[np.argsort(distance[rows])][: 40 + WSIZE * d]
        elif REACH:
            rows = rows[: max(3 * d + 5, (distance[rows] < REACH * distance[rows[min(2 * d, len(rows) - 1)]]).sum())]
        unit = max(float(distance[rows[len(rows) // 2]]), 1e-12) / d**0.5 * 2
        y, typical = models.relative(scene.values.objective[rows])
        model = models.learn(
            scene,
            self.name,
            kernel,
            scene.archive.x[rows],
            y,
            centre,
            unit,
            (distance[rows] / unit / d**0.5 * 2) ** FADE + 1e-3 if FADE else None,
        )
        own = (scene.values.objective[row] - scene.values.objective[rows].min()) / typical
        model = models.expecting(scene, model, own)
        self.typical, self.own = typical, own

        radius = max(
            min(
                float(
                    distance[
                        rows[
                            min(
                                int(
                                    KNN
                                    * d
                                    * np.clip(len(scene.tried) * (1 / scene.progress - 1) / (10 * d), 0.5, 8) ** AMPLE
                                )
                                + 2,
                                len(rows) - 1,
                            )
                        ]
                    ]
                ),
                WIDEST * d**0.5,
            ),
            1e-12,
        )
        radius = step if self.wide else radius
        radius = max(radius * SHRINK ** (max(self.misses(row) - GRACE * d - 2, 0) % CYCLE), 1e-10)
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
        climb = Climb(
            scene, model, float(model.warp(own)), start, 0.1 if rng.random() < GREED else WBOLD if self.wide else BOLD
        )
        climb.add(np.vstack([line, scatter(line[np.arange(M) % 4], 1.0)]))
        climb.follow_limits(metric, moving, radius)
        for i in range(ROUNDS):
            climb.breed(M, lambda x: scatter(x, 0.6 * 0.6**i))
        return climb


class Wide(Local):
    name = "wide"
    wide = True

    @staticmethod
    def appetite(scene: Scene) -> float:
        return WAPP
