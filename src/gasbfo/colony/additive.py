"""The strain for parameters that act one by one. Its model is mostly a sum of one function for each axis."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony import models
from gasbfo.colony.climb import Climb
from gasbfo.colony.strain import Offer, Strain
from gasbfo.surrogate.kernel import Prior

PRIOR = Prior(nugget=-9.0, trend=-4.0, additive=1.0, warp=1.5, evenness=20.0, firmness=0.06)
APPETITE = 1.3
BOLDNESS = 1.5
MOVES, REFINED = 120, 24


class Additive(Strain):
    """Changes a few parameters of the best point at a time, each over its whole range."""

    def appetite(self) -> float:
        return APPETITE

    def relief(self) -> float:
        return 0.3

    def offer(self, rng: np.random.Generator) -> Offer:
        climb, moved = self._single_moves(rng)
        climb.add(moved)
        best = climb.anchor
        for _ in range(2):
            leaders = climb.leaders(8)
            some = leaders[np.arange(REFINED) % len(leaders)]
            refined = some + (some != best) * 0.02 * rng.standard_normal(some.shape) * rng.random((REFINED, 1))
            merged = [leaders[0]]
            for point in climb.x[np.argsort(climb.mean, kind="stable")[:12]]:  # gains on different axes add up
                merged.append(np.where(merged[-1] != best, merged[-1], point))
            climb.add(np.vstack([refined, *merged[1:]]))
        return climb.offer()

    def _single_moves(self, rng: np.random.Generator) -> tuple[Climb, Floats]:
        """A climb from the best point, and copies of that point that each differ on one axis."""
        scene, box = self.scene, self.scene.box
        model = models.whole(scene, "additive", PRIOR, models.thinned(scene, 0.0015 * box.d**0.5, models.LARGEST))
        best = box.snap(model.x[0])
        climb = Climb(scene, models.expecting(scene, model, model.y[0]), float(model.warp(model.y[0])), best, BOLDNESS)
        axis = np.resize(rng.permutation(np.flatnonzero(box.free & box.active(best))), MOVES)
        moves = np.arange(MOVES)
        anywhere = (moves + rng.random(MOVES)) / MOVES * 1.06 - 0.03  # the ends included
        nearby = best[axis] + 0.03 * rng.standard_normal(MOVES)
        moved = np.tile(best, (MOVES, 1))
        moved[moves, axis] = np.where(rng.random(MOVES) < 0.8, anywhere, nearby)
        return climb, moved
