"""The strain that finds out whether an objective is noisy, with at most two evaluations if it is not."""

from functools import cached_property

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony.averager import Averager
from gasbfo.colony.design import untried
from gasbfo.colony.response import Response, learned, readings
from gasbfo.colony.revisit import askable
from gasbfo.colony.state import Bet
from gasbfo.colony.strain import Offer, Scene
from gasbfo.surrogate.fitting import converged, loss
from gasbfo.surrogate.gp import GP
from gasbfo.surrogate.kernel import Prior

NAME = "probe"
PRIOR = Prior(nugget=-5.0, trend=-4.0, warp=1.0, evenness=3.0)
STALL = 3  # results without a new best before noise is looked for
GROWTH = 1.25  # of the archive, between two looks
REPEATS, MOST = 3, 5  # under noise: repeats that show its level, and the most probes
LATEST = 0.95  # share of the budget after which it is too late to ask
ROWS = 60  # in the model that looks
MATTERS = 0.2  # a nugget counts from this share of the spread of the best few results
HINT, PROOF = 1.0, 8.0  # log odds for noise: for a step aside, and for a repeat where no axis is continuous
ASIDE = (1e-9, 1e-7)  # the length of the step aside
STEEP = 500  # a step aside that is this much steeper than any other slope is no slope


class Probe:
    """Checks whether the objective is noisy, by a tiny step aside from a good point, and then by repeating it.

    A rugged objective is smooth at that scale, so it is spared the repeat.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    def appetite(self, scene: Scene) -> float:
        return 0.0 if self.point is None else np.inf

    def offer(self, rng: np.random.Generator) -> Offer:
        x = self.scene.tried[:0] if self.point is None else self.point[None]
        return Offer(x, np.zeros(len(x)), np.zeros(len(x)), repeats=True)

    def learn(self, bet: Bet, row: int) -> None:
        pass

    @cached_property
    def point(self) -> Floats | None:
        """The point that would tell, if it is time for one."""
        scene, archive = self.scene, self.scene.archive
        spent = archive.source.count(NAME)
        if NAME in archive.pending_source:
            return None
        if scene.noise.noisy:
            return self._to_measure() if spent < MOST else None
        if spent > 1 or (archive.error == 0).any():
            return None
        if scene.noise.repeats > spent:  # the user's own repeats agreed
            return None
        if not spent:
            return self._on_suspicion()
        row = archive.source.index(NAME)
        distance = np.linalg.norm(archive.x[:row] - archive.x[row], axis=1)
        change = np.abs(archive.y[:row] - archive.y[row])
        twin = int(distance.argmin()) if row else None
        if twin is None or distance[twin] == 0:
            return None
        slope = np.nan_to_num(np.delete(change / distance[:, None], twin, 0)).max(0, initial=0.0)
        if (change[twin] > STEEP * slope * distance[twin]).any() and askable(scene.box, archive.x[[row]])[0]:
            return archive.x[row]
        # Noise in whole counts ties by chance, and an evaluation may fail by chance.
        return None if (change[twin] > 0).any() or len(archive.x) < 1.5 * row else self._on_suspicion()

    def _to_measure(self) -> Floats | None:
        """One pair can make noise seem far slighter than it is, so repeat the best before the search relies on that."""
        scene, noise = self.scene, self.scene.noise
        if noise.told.any() or noise.repeats >= REPEATS or len(noise.level) > 1 or Averager.appetite(scene):
            return None
        x = scene.archive.x[scene.ranked[:1]]
        return x[0] if askable(scene.box, x)[0] else None

    def _on_suspicion(self) -> Floats | None:
        scene, archive = self.scene, self.scene.archive
        n, ok = len(archive.x), ~scene.values.failed
        if scene.progress > LATEST:
            return None
        for j, y in enumerate(archive.y.T):
            last = scene.state.fits.get(f"{NAME} {j}")
            if (last and n < GROWTH * last.size) or ok.sum() < scene.settings.design + STALL:
                continue
            if np.nanargmin(y) >= n - STALL:
                continue
            rows = scene.ranked[ok[scene.ranked]][:20]
            centre = archive.x[rows[0]]
            data = readings(archive, scene.noise, j).around(centre, ROWS)
            response = learned(scene, f"{NAME} {j}", PRIOR, data, centre)
            least = np.sort(response.model.warp(response.model.y))[:5]
            if response.model.noise > MATTERS * least[-1] > 0 and (odds := _odds(response)) > HINT:
                for x in archive.x[rows[askable(scene.box, archive.x[rows])][:1]]:
                    if (aside := self._aside(x)) is not None:
                        return aside
                    if not scene.noise.repeats and odds > PROOF and _everywhere(response.model):
                        return x
        return None

    def _aside(self, x: Floats) -> Floats | None:
        """An untried point next to x, on a far finer scale than the search has looked at, if the space has one."""
        box, tried = self.scene.box, self.scene.tried
        distance = np.linalg.norm(tried - x, axis=1)
        step = np.clip(1e-6 * distance[distance > 0].min(initial=1.0), *ASIDE)
        axes = np.diag((box.levels == 0) & box.free & box.active(x)) * np.where(x < 0.5, step, -step)
        near = box.repair(x + np.vstack([axes.sum(0), axes, -axes]), x)
        near = near[untried(near, tried) & (np.abs(near - x).max(1) < 100 * ASIDE[1])]
        return near[0] if len(near) else None


def _everywhere(model: GP) -> bool:
    """Whether most results are as far off as noise would put them. A kink also earns a nugget, from a few."""
    residual, sd = model.surprises()
    return len(sd) >= 25 and bool(np.median(np.abs(residual) / sd) > 0.5)


def _odds(response: Response) -> float:
    """The log of how much better noise explains the results than a model that passes through them all."""
    model = response.model
    theta = model.theta.copy()
    theta[model.kernel.variances.start] = PRIOR.nugget
    exact = GP(model.kernel, theta, model.x, model.y, model.origin, shares=1e-7 * model.shares)
    return loss(converged(exact, 8)) - loss(model)
