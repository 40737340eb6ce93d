"""The strain for parameters that act one by one: it may move any one of them across its whole range."""

import numpy as np

from gasbfo.colony import models
from gasbfo.colony.climb import Climb
from gasbfo.colony.state import Bet
from gasbfo.colony.strain import Offer, Scene
from gasbfo.surrogate.kernel import Prior

LENGTH, NUGGET, TREND, ADD, WARP, EVEN, FIRM = 0.35, -9.0, -4.0, 1.0, 1.5, 20.0, 0.06
THIN, BOLD, M, CAP = 0.0015, 1.5, 120, 200
APPETITE = 1.3


class Additive:
    """Changes one parameter of the best point at a time, over its whole range."""

    leap = False

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    @staticmethod
    def appetite(scene: Scene) -> float:
        return APPETITE

    def learn(self, bet: Bet, row: int) -> None:
        pass

    def offer(self, rng: np.random.Generator) -> Offer:
        scene, box, d = self.scene, self.scene.box, self.scene.box.d
        rows = models.thinned(scene, THIN * d**0.5, CAP)
        x = scene.archive.x[rows]
        kernel = models.kernel_of(scene, Prior(LENGTH, NUGGET, TREND, ADD, WARP, None, EVEN, FIRM))
        model = models.learn(scene, "additive", kernel, x, models.relative(scene.values.objective[rows])[0], x[0])
        model = models.expecting(scene, model, model.y[0])
        best = box.snap(x[0])
        climb = Climb(scene, model, float(model.warp(model.y[0])), best, LBOLD if self.leap else BOLD)
        axes = np.flatnonzero(box.free & box.active(best))
        if not len(axes):
            return climb.offer()
        axis = rng.permutation(axes)[np.arange(M) % len(axes)]
        moved = np.tile(best, (M, 1))
        far = (np.arange(M) + rng.random(M)) / M * 1.06 - 0.03
        moved[np.arange(M), axis] = np.where(rng.random(M) < 0.8, far, best[axis] + 0.03 * rng.standard_normal(M))
        if self.leap:
            spans = np.abs(moved[np.arange(M), axis] - best[axis])
            climb.add(moved[spans > SHORTEST])
            return climb.offer()
        climb.add(moved)
        for _ in range(2):
            leaders = climb.leaders(8)
            changed = leaders != best
            i = np.arange(24) % len(leaders)
            refined = leaders[i] + changed[i] * 0.02 * rng.standard_normal((24, d)) * rng.random((24, 1))
            hopeful = climb.x[np.argsort(climb.mean)[:12]]
            merged = [leaders[0]]
            for point in hopeful:
                merged.append(np.where(merged[-1] != best, merged[-1], point))
            climb.add(np.vstack([refined, *merged[1:]]))
        return climb.offer()


LBOLD, SHORTEST, LAPP = 1.5, 0.06, 0.3


class Leaper(Additive):
    leap = True

    @staticmethod
    def appetite(scene: Scene) -> float:
        return LAPP
