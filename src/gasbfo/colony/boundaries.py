"""Models of single limits: a constraint on a metric, or the edge of a region where evaluations fail."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.colony import models
from gasbfo.colony.classifier import Classifier
from gasbfo.colony.state import Fit
from gasbfo.colony.strain import Scene
from gasbfo.colony.values import without_penalties
from gasbfo.surrogate.fitting import loss
from gasbfo.surrogate.gp import GP
from gasbfo.surrogate.kernel import Prior

METRIC = Prior(length=0.5, nugget=-12.0, trend=-1.0, warp=1.0, evenness=1.0, firmness=0.1)
REGION = Prior(length=0.35, nugget=-6.0, trend=-1.0, evenness=1.0, firmness=0.3)
EVIDENCE = 3.0  # the log odds at which a metric counts as noisy rather than rough
WARINESS = 1.0  # the weight that a region gains from each trial that was lost in it


@dataclass(frozen=True)
class Boundary:
    """The limit is met where `sign * (model - edge)` is at most 0."""

    model: GP
    blur: Callable[[Floats], Floats | float]  # the standard deviation of what the model leaves out, at points (m, d)
    weight: float  # on the log of the chance of meeting it; it grows as trials are lost
    edge: float = 0.0
    sign: float = 1.0

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        mean, sd = self.model.predict(x)
        return self.sign * (mean - self.edge), np.hypot(sd, self.blur(x))

    def gradient(self, x: Floats) -> Floats:
        return self.sign * self.model.gradient(x)

    def hessian(self, x: Floats) -> Floats:
        return self.sign * self.model.hessian(x)


def regressed(scene: Scene, anchor: Floats, column: int, rows: Ints) -> Boundary:
    """A model of one constraint's values, with their longer tail compressed as much as makes them most likely.

    What a smooth function cannot fit is taken for roughness, which fades towards the anchor, unless noise of an even
    size explains it better.
    """
    name, x, g = f"constraint {column}", scene.archive.x[rows], _smoothed(scene.archive.g[rows, column])
    sign = 1.0 if g.max() + g.min() >= 2 * np.median(g) else -1.0
    levels = models.relative(np.append(sign * g, 0.0))[0]
    y, zero = levels[:-1], levels[-1]
    distance = cdist(anchor[None], x)[0]
    nearest = 0.2 * distance[distance > 0].min(initial=1.0)
    typical = np.exp(np.log(distance + nearest).mean())

    def roughness(q: Floats) -> Floats:
        return (cdist(anchor[None], q)[0] + nearest) / typical

    kernel = models.kernel_of(scene, METRIC)
    theta, shares = models.hyperparameters(scene, name, kernel), roughness(x) ** 2
    rough = loss(GP(kernel, theta, x, y, anchor, 1.0, shares)) < loss(GP(kernel, theta, x, y, anchor)) + EVIDENCE
    model = models.learn(scene, name, kernel, x, y, anchor, 1.0, shares if rough else None)
    recent = np.asarray((scene.archive.g[:-21:-1] > 0).any(1))
    weight = 1 + 0.1 * (recent @ 0.8 ** np.arange(len(recent))) ** 2
    return Boundary(
        model, lambda q: model.noise * (roughness(q) if rough else 1.0), weight, float(model.warp(zero)), sign
    )


def classified(scene: Scene, name: str, rows: Ints, bad: Bools) -> Boundary:
    """A model of the region in which the archive's rows are `bad` (n,). Strays lower its weight."""
    kernel, n = models.kernel_of(scene, REGION), len(bad)
    theta = models.hyperparameters(scene, name, kernel)
    model = Classifier(kernel, theta, scene.archive.x[rows], np.where(bad[rows], 1.0, -1.0))
    if (last := scene.state.fits.get(name)) is None or last.size != n:
        scene.state.fits[name] = Fit(model.improved(), n)
    lost = bad[scene.settings.design :].sum() * model.explained[bad[rows]].mean()
    return Boundary(model, lambda _: model.noise, (1 + WARINESS * lost) / (1 + 20 * model.stray))


def _smoothed(g: Floats) -> Floats:
    """Values that a model can follow, each on its own side of 0."""
    if (g == 0).sum() > 2:  # a count that is just allowed, or a constraint that does not apply
        g = np.where(g == 0, -0.5 * np.median(np.abs(g[g != 0])), g)
    near = -without_penalties(-without_penalties(g))
    return np.where((g > 0) == (near > 0), near, np.copysign(0.1 * np.ptp(near), g))
