"""Where the search should not go: past a constraint on a metric, or into a region where evaluations fail."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_ndtr

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.colony.boundaries import Boundary, classified, regressed
from gasbfo.colony.strain import Scene
from gasbfo.colony.values import is_flag
from gasbfo.space.moves import shortest_move

MOST_CONSTRAINTS = 30  # that are modelled in one ask: those broken nearest to the anchor
CLEARANCE = 0.4  # standard deviations inside a limit, below which a point is reckless


class Limits:
    """The boundaries of the k limits that some trial has broken, modelled most closely around `anchor` (d,)."""

    def __init__(self, scene: Scene, anchor: Floats) -> None:
        self.scene, self.anchor = scene, anchor
        self.each: list[Boundary] = []
        if scene.values.broken.any():
            self._distance = cdist(anchor[None], scene.archive.x)[0]
            self.each = self._constraints()
            if (failed := scene.values.failed).any():
                self.each.append(self._region("failure", ~failed, failed))

    @property
    def broken_at_anchor(self) -> bool:
        return bool(self.each) and bool(self.scene.values.broken[self._distance.argmin()])

    def log_chance(self, x: Floats) -> Floats:
        """(m,) what to add to the log of an acquisition at x (m, d), for the chance that all limits are met."""
        return self.weighed(*self.predict(x)) if self.each else np.zeros(len(x))

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """Means and standard deviations (m, k). A limit is met at or below 0."""
        mean, sd = np.transpose([boundary.predict(x) for boundary in self.each], (1, 2, 0))
        return mean, sd

    def weighed(self, mean: Floats, sd: Floats) -> Floats:
        """`log_chance`, from what `predict` gave."""
        return log_ndtr(-mean / sd) @ [boundary.weight for boundary in self.each]

    def reckless(self, mean: Floats, sd: Floats) -> Bools:
        """(m,) points too likely to break a limit. Near convergence, their hope of a gain would outbid any risk."""
        return np.asarray((mean / sd > self._boldest).any(1))

    @cached_property
    def _boldest(self) -> Floats:
        """(k,) always a little bolder than the anchor, so that the search can move on from there."""
        mean, sd = self.predict(self.anchor[None])
        return np.maximum(-CLEARANCE, mean[0] / sd[0] + 0.2)

    def mended(self, x: Floats, excess: Floats) -> Floats:
        """The points (m, d), moved along continuous axes just far enough to remove any excess (m, k) above 0."""
        box = self.scene.box
        moving = box.free & (box.levels == 0) & box.active(x)
        slopes = np.stack([boundary.gradient(x) for boundary in self.each], 1) * moving[..., None, :]
        size = np.linalg.norm(slopes, axis=2)
        scale = np.where(size > np.abs(excess), 1 / size, 0.0)  # a boundary that is a box's width away is left out
        return x + shortest_move(slopes * scale[..., None], excess * scale, np.zeros(excess.shape, bool), x)[0]

    def _constraints(self) -> list[Boundary]:
        scene, measured = self.scene, ~self.scene.values.failed
        g = scene.archive.g
        unmet = (g > 0) & measured[:, None]
        if not unmet.any():
            return []
        nearest = np.where(unmet, self._distance[:, None], np.inf).min(0)
        columns = np.argsort(nearest, kind="stable")[: min(unmet.any(0).sum(), MOST_CONSTRAINTS)]
        rows = self._around(measured, min(6 * scene.box.d + 30, 150))
        found = []
        for j in np.sort(columns).tolist():
            if is_flag(g[measured, j]):
                found.append(self._region(f"flag {j}", measured & ~unmet[:, j], unmet[:, j]))
            elif np.ptp(g[rows, j]) > 0:
                found.append(regressed(scene, self.anchor, j, rows))
        return found

    def _region(self, name: str, good: Bools, bad: Bools) -> Boundary:
        most = min(4 * self.scene.box.d + 30, 80)
        return classified(self.scene, name, np.append(self._around(good, most), self._around(bad, most)), bad)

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
