"""Models of where the search must not go: constraints on metrics, and regions where evaluations fail."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.colony import models
from gasbfo.colony.classifier import Classifier
from gasbfo.colony.state import Fit
from gasbfo.colony.strain import Scene
from gasbfo.colony.values import without_penalties
from gasbfo.space.moves import shortest_move
from gasbfo.surrogate.gp import GP
from gasbfo.surrogate.kernel import Prior

LENGTH, NUGGET, TREND, WARP, EVEN = 0.5, -12.0, -1.0, 1.0, 1.0
CLEN, CNUG, CTREND, CEVEN, CFIRM = 0.35, -6.0, -1.0, 1.0, 0.3
CAUTION, WARY = 2.0, 0.5
SIZE = 6
MOST_MODELS = 30  # of constraints in one ask


@dataclass(frozen=True)
class Limit:
    """It is met where `sign * (model - edge)` is at most 0. `weight` multiplies the log of that chance."""

    model: GP
    edge: float = 0.0
    sign: float = 1.0
    blur: float = 0.0  # noise that decides with the model whether it is met
    weight: float = 1.0

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        mean, sd = self.model.predict(x)
        return self.sign * (mean - self.edge), np.hypot(sd, self.blur)

    def gradient(self, x: Floats) -> Floats:
        return self.sign * self.model.gradient(x)

    def hessian(self, x: Floats) -> Floats:
        return self.sign * self.model.hessian(x)


class Limits:
    """The k limits that some trial has broken, modelled most closely around `anchor`."""

    def __init__(self, scene: Scene, anchor: Floats) -> None:
        self.scene, self.anchor = scene, anchor
        self.each: list[Limit] = []
        if scene.values.broken.any():
            self._distance = cdist(anchor[None], scene.archive.x)[0]
            self.each = self._constraints() + self._failures()

    @property
    def broken_at_anchor(self) -> bool:
        return bool(self.each) and bool(self.scene.values.broken[self._distance.argmin()])

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """Means and standard deviations (m, k). A limit is met at or below 0."""
        mean, sd = np.transpose([limit.predict(x) for limit in self.each], (1, 2, 0))
        return mean, sd

    def log_chance(self, x: Floats) -> Floats:
        """(m,) what to add to the log of an acquisition at x (m, d): how likely it is that all limits are met."""
        return self.weighed(*self.predict(x)) if self.each else np.zeros(len(x))

    def weighed(self, mean: Floats, sd: Floats) -> Floats:
        """`log_chance`, from what `predict` gave."""
        return log_ndtr(-mean / sd) @ [limit.weight for limit in self.each]

    def mended(self, x: Floats, excess: Floats) -> Floats:
        """The points (m, d), moved along continuous axes just far enough to remove any excess (m, k) above 0."""
        box = self.scene.box
        moving = box.free & (box.levels == 0) & box.active(x)
        slopes = np.stack([limit.gradient(x) for limit in self.each], 1) * moving[..., None, :]
        size = np.linalg.norm(slopes, axis=2)
        scale = np.where(size > np.abs(excess), 1 / size, 0.0)  # further away than the box is wide, it is left out
        return x + shortest_move(slopes * scale[..., None], excess * scale, np.zeros(excess.shape, bool), x)[0]

    def _constraints(self) -> list[Limit]:
        scene = self.scene
        known = ~scene.values.failed
        g = scene.archive.g[known]
        columns = np.flatnonzero((g > 0).any(0))
        if not len(columns):
            return []
        if len(columns) > MOST_MODELS:
            nearest = np.where(g[:, columns] > 0, self._distance[known, None], np.inf).min(0)
            columns = columns[np.argsort(nearest, kind="stable")[:MOST_MODELS]]
        rows = self._around(known, min(SIZE * scene.box.d + 30, 150))
        limits = []
        for j in columns.tolist():
            name, column = f"constraint {j}", scene.archive.g[:, j]
            met = column[known & (column <= 0)]
            if len(met) > 1 and np.ptp(met) == 0:  # a flag, or a violation that is cut off at 0
                limits.append(self._classified(name, known & (column <= 0), known & (column > 0), 1.0))
            elif np.ptp(column[rows]) > 0:
                limits.append(self._regressed(name, rows, column[rows]))
        return limits

    def _failures(self) -> list[Limit]:
        failed = self.scene.values.failed
        if not failed.any():
            return []
        return [
            self._classified("failure", ~failed, failed, CAUTION + WARY * failed[self.scene.settings.design :].sum())
        ]

    def _regressed(self, name: str, rows: Ints, g: Floats) -> Limit:
        """The model warps the longer tail of the values, as much as makes them most likely."""
        scene = self.scene
        if (g == 0).sum() > 2:  # a count that is just allowed, or a constraint that does not apply
            g = np.where(g == 0, -0.5 * np.median(np.abs(g[g != 0])), g)
        g = _without_cliffs(g)
        sign = 1.0 if g.max() + g.min() >= 2 * np.median(g) else -1.0
        y = models.relative(np.append(sign * g, 0.0))[0]
        kernel = models.kernel_of(scene, Prior(LENGTH, NUGGET, TREND, None, WARP, None, EVEN))
        model = models.learn(scene, name, kernel, scene.archive.x[rows], y[:-1], self.anchor)
        return Limit(model, float(model.warp(y[-1])), sign)

    def _classified(self, name: str, good: Bools, bad: Bools, weight: float) -> Limit:
        scene, n = self.scene, len(self.scene.archive.x)
        most = min(4 * scene.box.d + 30, 80)
        rows = np.append(self._around(good, most), self._around(bad, most))
        kernel = models.kernel_of(scene, Prior(CLEN, CNUG, CTREND, None, None, None, CEVEN, CFIRM))
        theta = models.hyperparameters(scene, name, kernel)
        model = Classifier(kernel, theta, scene.archive.x[rows], np.where(bad[rows], 1.0, -1.0))
        if (last := scene.state.fits.get(name)) is None or last.size != n:
            scene.state.fits[name] = Fit(model.improved(), n)
        return Limit(model, blur=model.noise, weight=weight)

    def _around(self, among: Bools, most: int) -> Ints:
        """At most `most` of these rows: half are the nearest, and the others thin out with distance."""
        rows = np.flatnonzero(among)
        if len(rows) <= most:
            return rows
        rows = rows[np.argsort(self._distance[rows], kind="stable")]
        near, rest = rows[: most // 2], rows[most // 2 :: 1 + len(rows) // (8 * most)]
        x, weight = self.scene.archive.x[rest], 1 / np.sqrt(self._distance[rest] + 1e-12)
        gap, chosen = cdist(x, self.scene.archive.x[near]).min(1), []
        for _ in range(most - len(near)):
            chosen.append(i := int((gap * weight).argmax()))
            gap = np.minimum(gap, cdist(x[i : i + 1], x)[0])
            gap[i] = -1
        return np.append(near, rest[chosen])


def _without_cliffs(g: Floats) -> Floats:
    """Values such as 1e50, of either sign, brought near the others. Each stays on its side of 0."""
    near = -without_penalties(-without_penalties(g))
    return np.where((g > 0) == (near > 0), near, np.copysign(0.1 * np.ptp(near), g))
