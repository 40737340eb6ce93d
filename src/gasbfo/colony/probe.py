"""The strain that finds out whether an objective is noisy, with at most two evaluations if it is not."""

from functools import cached_property

import numpy as np

from gasbfo.arrays import Floats, Ints
from gasbfo.colony.averager import Averager
from gasbfo.colony.design import untried
from gasbfo.colony.response import learned, readings
from gasbfo.colony.revisit import askable
from gasbfo.colony.strain import Offer, Strain
from gasbfo.surrogate.fitting import converged, loss
from gasbfo.surrogate.gp import GP
from gasbfo.surrogate.kernel import Prior

NAME = "probe"
PRIOR = Prior(nugget=-5.0, trend=-4.0, warp=1.0, evenness=3.0)
STALL = 3  # results without a new best before noise is looked for
GROWTH = 1.25  # of the archive, between two looks
REPEATS, MOST = 3, 5  # under noise: repeats that show its level, and the most probes
LATEST = 0.95  # share of the budget after which it is too late to ask
FEWEST, ROWS = 25, 60  # results: to justify a repeat at once, and at most in the model that looks
MATTERS = 0.2  # a nugget counts from this share of the spread of the best few results
HINT, PROOF = 1.0, 4.0  # log odds for noise: for a step aside, and for a repeat where no axis is continuous
ASIDE = (1e-9, 1e-7)  # the length of the step aside
STEEP = 500  # a step aside that is this much steeper than the slopes to its neighbours is no slope
NEIGHBOURS = 10


class Probe(Strain):
    """Checks whether the objective is noisy, by a tiny step aside from a good point, and then by repeating it.

    A rugged objective is smooth at that scale, so it is spared the repeat.
    """

    def appetite(self) -> float:
        return 0.0 if self.point is None else np.inf

    def offer(self, rng: np.random.Generator) -> Offer:
        x = self.scene.tried[:0] if self.point is None else self.point[None]
        return Offer(x, np.zeros(len(x)), np.zeros(len(x)), repeats=True)

    @cached_property
    def point(self) -> Floats | None:
        """The point that would tell, if it is time for one."""
        scene, archive, noise = self.scene, self.scene.archive, self.scene.noise
        spent = archive.source.count(NAME)
        if NAME in archive.pending_source or scene.progress > LATEST:
            return None
        if noise.noisy:
            return self._to_measure() if spent < MOST else None
        if spent > 1 or noise.repeats or (archive.error == 0).any():
            return None
        return self._after(archive.source.index(NAME)) if spent else self._on_suspicion(may_step=True)

    def _after(self, row: int) -> Floats | None:
        """The repeat that the step aside in this row calls for, if any."""
        archive = self.scene.archive
        distance = np.linalg.norm(archive.x[:row] - archive.x[row], axis=1)
        failed, near = self.scene.values.failed, np.argsort(distance, kind="stable")
        near = near[~failed[near]][:NEIGHBOURS]
        if len(near) < 2 or not distance.all():
            return None
        slopes = (
            np.abs(archive.y[near] - archive.y[row]) / distance[near, None] if not failed[row] else np.zeros((2, 1))
        )
        if (slopes[0] > STEEP * slopes[1:].max(0)).any():
            return self._first_askable(np.array([row]))
        # Noise in whole counts may tie by chance, and an evaluation may fail by chance.
        return None if slopes[0].any() else self._on_suspicion(may_step=False)

    def _on_suspicion(self, *, may_step: bool) -> Floats | None:
        scene, n = self.scene, len(self.scene.archive.x)
        rows = scene.ranked[~scene.values.failed[scene.ranked]]
        if len(rows) < scene.settings.design + STALL:
            return None
        for j, y in enumerate(scene.archive.y.T):
            last, centre = scene.state.fits.get(f"{NAME} {j}"), scene.archive.x[rows[0]]
            if (last and n < GROWTH * last.size) or np.nanargmin(y) >= n - STALL:
                continue
            data = readings(scene.archive, scene.noise, j).around(centre, ROWS)
            model = learned(scene, f"{NAME} {j}", PRIOR, data, centre).model
            odds = _odds(model) if model.noise > MATTERS * np.unique(model.warp(model.y))[:5][-1] > 0 else 0.0
            if odds > HINT and (x := self._first_askable(_off_the_floor(y, rows)[:20])) is not None:
                if may_step and (aside := self._aside(x)) is not None:
                    return aside
                if _convincing(model, odds):
                    return x
        return None

    def _to_measure(self) -> Floats | None:
        """One pair can make noise seem far slighter than it is, so repeat the best before the search relies on that."""
        scene, noise = self.scene, self.scene.noise
        if noise.told.any() or noise.repeats >= REPEATS or len(noise.level) > 1 or Averager(scene).appetite():
            return None
        return self._first_askable(scene.ranked[:1])

    def _first_askable(self, rows: Ints) -> Floats | None:
        x = self.scene.archive.x[rows]
        return next(iter(x[askable(self.scene.box, x)]), None)

    def _aside(self, x: Floats) -> Floats | None:
        """An untried point next to x, on a far finer scale than the search has looked at, if the space has one."""
        box, tried = self.scene.box, self.scene.tried
        distance = np.linalg.norm(tried - x, axis=1)
        step = np.clip(1e-6 * distance[distance > 0].min(initial=1.0), *ASIDE)
        axes = np.diag((box.levels == 0) & box.free & box.active(x)) * np.where(x < 0.5, step, -step)
        near = box.repair(x + np.vstack([axes.sum(0), axes, -axes]), x)
        near = near[untried(near, tried) & (np.abs(near - x).max(1) < 100 * ASIDE[1])]
        return near[0] if len(near) else None


def _off_the_floor(y: Floats, rows: Ints) -> Ints:
    """The rows, without the first ones if several share that value: at a floor, such as no errors, noise hides."""
    tied = y[rows] == y[rows[0]]
    return rows[~tied] if tied.sum() > 2 else rows


def _convincing(model: GP, odds: float) -> bool:
    """Noise puts most results off the model, where a kink puts a few; and it seldom leaves two results equal."""
    residual, sd = model.surprises()
    needed = PROOF if len(np.unique(model.y.round(12))) == len(sd) else 4 * PROOF
    return len(sd) >= FEWEST and odds > needed and bool(np.median(np.abs(residual) / sd) > 0.5)


def _odds(model: GP) -> float:
    """The log of how much better noise explains the results than a model that passes through them all."""
    theta = model.theta.copy()
    theta[model.kernel.variances.start] = PRIOR.nugget
    exact = GP(model.kernel, theta, model.x, model.y, model.origin, shares=1e-7 * model.shares)
    return loss(converged(exact, 8)) - loss(model)
