"""A swarm's search of a surrogate for the points that promise most."""

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.arrays import Bools, Floats
from gasbfo.colony.design import untried
from gasbfo.colony.limits import Limits
from gasbfo.colony.sqp import constrained_minimum
from gasbfo.colony.strain import Offer, Scene
from gasbfo.surrogate.acquisition import log_expected_improvement
from gasbfo.surrogate.gp import GP

PARENTS = 4
APART = 0.15  # of the distance within which the anchor has d + 1 neighbours
MARGINS = np.array([1.0, 2.5, 0.3, 1.7, 4.0])  # standard deviations by which mended candidates clear limits, in turn


class Climb:
    """Keeps every candidate that it has priced. `best` is the value to beat, in the model's warped units."""

    def __init__(self, scene: Scene, model: GP, best: float, anchor: Floats, boldness: float = 1.0) -> None:
        self.scene, self.model, self.best, self.anchor, self.boldness = scene, model, best, anchor, boldness
        self.boldness *= min(1, scene.remaining / (2 * scene.box.d + 4))  # what is learnt last cannot be used
        self.x, self.price, self.mean = np.empty((0, scene.box.d)), np.empty(0), np.empty(0)
        self.limits = Limits(scene, anchor)
        self.spacing = 0.0  # kept from pending points, or a sure model would put a whole batch on one spot
        if len(scene.archive.pending):
            distances = np.sort(np.linalg.norm(scene.archive.x - anchor, axis=1))
            self.spacing = APART * distances[: scene.box.d + 2][-1]

    def add(self, x: Floats) -> None:
        """Price candidates (m, d), once rounded and repaired. One that may break a limit is priced again, mended."""
        x, mean, sd = self._price(x)
        if mean.size:
            excess = mean + np.resize(MARGINS, len(x))[:, None] * sd
            if (risky := (excess > 0).any(1)).any():
                self._price(self.limits.mended(x[risky], excess[risky]))

    def follow_limits(self, metric: Floats, free: Bools, radius: float) -> None:
        """Price the model's constrained minimum within a trust region, which sampling would never hit."""
        box, x = self.scene.box, self.anchor
        if not (self.limits.each or box.feasibility):
            return
        whole = box.levels > 0
        if box.feasibility:
            free = free & ~(whole & box.feasibility.involved)
        for axes in (free, free & ~whole):  # the second pass corrects for rounding, and for the expansion's error
            x = box.snap(constrained_minimum(box, self.model, self.limits.each, self.anchor, x, metric, axes, radius))
        line = self.anchor + np.array([[1.0], [0.5], [0.2]]) * (x - self.anchor)
        self.add(np.repeat(line, len(MARGINS), axis=0))

    def _price(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """The candidates as they were kept, and the limits' means and standard deviations there."""
        scene, limits = self.scene, self.limits
        excess = doubt = np.empty(0)
        x = scene.box.repair(x, self.anchor)
        if scene.box.levels.any():
            x = x[untried(x, self.model.x)]
        if self.spacing:
            x = x[cdist(x, scene.archive.pending).min(1) > self.spacing]
        if len(x):
            mean, sd = self.model.predict(x)
            price = log_expected_improvement(mean, self.boldness * sd, self.best)
            if limits.each:
                excess, doubt = limits.predict(x)
                if limits.broken_at_anchor:  # any feasible point is a gain
                    price = np.where(scene.crowded(x), -np.inf, 0.0)
                elif scene.state.idle < scene.settings.patience:  # or else leave the turn to another strain
                    price[limits.reckless(excess, doubt)] = -np.inf
                price += limits.weighed(excess, doubt)
            self.x, self.mean = np.vstack([self.x, x]), np.append(self.mean, mean)
            self.price = np.append(self.price, price)
        return x, excess, doubt

    def leaders(self, count: int) -> Floats:
        """The best candidates so far, or the anchor if there is none."""
        return self.x[np.argsort(-self.price)[:count]] if len(self.x) else self.anchor[None]

    def parents(self, count: int) -> Floats:
        """`count` copies of the leaders and of their centroid, for the next generation to move on from."""
        parents = self.leaders(PARENTS)
        centroid = np.where(self.scene.box.categorical, parents[0], parents.mean(0))
        parents = np.vstack([parents[0], centroid, parents])
        return parents[np.arange(count) % len(parents)]

    def offer(self) -> Offer:
        kept = self.price > -np.inf if self.limits.each else slice(None)
        return Offer(self.x[kept], self.price[kept], self.mean[kept])


def mutated(scene: Scene, x: Floats, rng: np.random.Generator) -> Floats:
    """Half of the points (m, d) move a level along one discrete axis, which a short step would never do."""
    box = scene.box
    axes = np.flatnonzero((box.levels > 1) & box.free)
    if not len(axes):
        return x
    x, chosen = x.copy(), rng.choice(axes, len(x) // 2)
    rows = rng.permutation(len(x))[: len(chosen)]
    for j in np.unique(chosen).tolist():
        some = rows[chosen == j]
        if box.categorical[j]:
            x[some, j] = rng.random(len(some))
        else:
            x[some, j] = box.shifted(x[some, j].clip(0, 1), j, rng.choice([-1.0, 1.0], len(some)))
    return x
