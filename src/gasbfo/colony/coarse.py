"""The strain that sees past ripples: the paper's run and tumble, on a model that takes fine detail for noise."""

from dataclasses import replace

import numpy as np

from gasbfo.colony import models
from gasbfo.colony.chemotaxis import directions
from gasbfo.colony.climb import Climb, mutated
from gasbfo.colony.strain import Offer, Strain
from gasbfo.pheromone.field import Field
from gasbfo.surrogate.kernel import Prior

PRIOR = Prior(nugget=-4.0, trend=-4.0, warp=1.0, evenness=25.0)
APPETITE = 0.8
FIRST, LAST = 0.1, 0.012  # an agent's longest step, as shares of the box's diagonal
GREED = 0.7  # the share of its turns that go to the model's minimum


class Coarse(Strain):
    """Agents that run and tumble on the landscape's broad shape, drawn by the pheromone field."""

    def appetite(self) -> float:
        return APPETITE

    def offer(self, rng: np.random.Generator) -> Offer:
        scene, box, agents = self.scene, self.scene.box, self.scene.settings.agents
        step = scene.length(FIRST, LAST)
        rows = models.thinned(scene, 0.3 * step, min(40 + 8 * box.d, models.LARGEST))
        model = models.whole(scene, "coarse", PRIOR, rows)
        smooth = np.where(scene.values.broken[rows], np.inf, model.smoothed)
        elite = box.snap(model.x[np.argsort(smooth, kind="stable")[:5]])
        model = models.expecting(scene, model, model.y[0])
        greedy = rng.random() < GREED
        climb = Climb(scene, model, float(smooth.min()), elite[0], 0.05 if greedy else 1.0)

        field = Field(scene.state.channel.field.regions, box.d)
        centroid = np.where(box.categorical, elite[0], elite.mean(0))
        starts = np.vstack([centroid, elite, box.snap(field.centres)])
        climb.add(np.delete(starts, np.s_[1 : 1 + len(elite)], axis=0))
        x, pulled, guarded = starts[np.arange(agents) % len(starts)], np.zeros(0, dtype=bool), 0
        for reach in (1.0, 0.5, 0.25, 0.12) if greedy else (1.0, 0.7, 0.5):
            pull = field.pull(x)
            heading, refused = directions(pull, model.gradient(x), scene.settings, rng)
            moved = x + step * reach * rng.random((agents, 1)) * heading * (box.free & ~box.categorical)
            climb.add(mutated(scene, moved, rng))
            x, pulled, guarded = climb.parents(agents), np.append(pulled, pull.any(1)), guarded + int(refused.sum())
        return replace(climb.offer(), pulled=pulled, guarded=guarded)
