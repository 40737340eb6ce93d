"""The strain that finds out whether an objective is noisy, with at most two evaluations if it is not."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gasbfo.acquisition.swarm import Candidates, untried
from gasbfo.arrays import Floats, Ints
from gasbfo.colony.design import askable
from gasbfo.colony.strain import Strain
from gasbfo.gp.fitting import fitted, loss
from gasbfo.gp.kernels import Matern, trend
from gasbfo.gp.prior import Prior
from gasbfo.gp.regression import GP
from gasbfo.surrogate.surrogate import Surrogate

EARLIEST = 13  # results; in fewer, noise cannot be told from shape
STALL = 3  # results without a new best before noise is looked for, as it does no harm while the search gains
GROWTH = 1.25  # of the archive between two looks, so that their number grows with log n
LATEST = 0.95  # share of the budget after which the answer would come too late to use
REPEATS, MOST_TURNS = 3, 5  # under noise: repeats that show its level, and the most probes
ROWS, STEPS = 60, 10  # results in the model that looks, which is enough to see noise; and steps of fitting it
MATTERS, LEADERS = 0.2, 5  # noise counts from this share of the spread of so many best results
EXACT = 1e-7  # share of the noise that is left in a model that passes through all results
HINT, PROOF = 1.0, 4.0  # log odds for noise: for a step aside, and for a repeat without one
PER_TIE = 12.0  # and more by the root of the number of ties, which noise leaves only in counts
FEWEST, SCATTERED = 25, 0.5  # that also takes so many results, half of them so many standard deviations off the model
ON_THE_FLOOR = 8  # results that tie for the best: they hide noise from the model, and one more gains nothing
ASIDE, FINER = (1e-9, 1e-7), 1e-6  # a step aside is within these, and this share of the way to the nearest result
FARTHEST = 1e-5  # once repaired; beyond, it would measure a slope
STEEP, NEIGHBOURS = 500, 10  # if it is this much steeper than the slopes to so many neighbours, it is no slope


class Probe(Strain):
    """Checks whether the objective is noisy, by a tiny step aside from a good point, and then by repeating it.

    A rugged objective is smooth at that scale, so it is spared the repeat.
    """

    prior = Prior(Matern() + trend(-4.0), evenness=3.0, log_noise=-5.0, log_offset=2.0)  # between exact and noisy

    def takes_over(self) -> bool:
        return self._point is not None

    def propose(self, rng: np.random.Generator) -> Candidates:
        return Candidates.of(self.archive.x[:0] if self._point is None else self._point[None], repeats=True)

    @cached_property
    def _point(self) -> Floats | None:
        """The point that would tell, if it is time for one."""
        archive, observations, noise = self.archive, self.observations, self.observations.noise
        if self.name in archive.pending_source or self.context.progress > LATEST:
            return None
        if noise.noisy:  # one pair can make it seem far slighter than it is, so measure it before relying on that
            measured = noise.told.any() or noise.repeats >= REPEATS or self.turns >= MOST_TURNS
            needless = measured or observations.blurred or len(noise.level) > 1
            return None if needless else self._first_askable(observations.ranked[:1])
        if self.turns > 1 or noise.repeats or (archive.error == 0).any():
            return None
        return self._after(archive.source.index(self.name)) if self.turns else self._on_suspicion(may_step=True)

    def _after(self, row: int) -> Floats | None:
        """The repeat that the step aside in this row calls for, if any."""
        archive, failed = self.archive, self.observations.failed
        distance = np.linalg.norm(archive.x[:row] - archive.x[row], axis=1)
        near = np.argsort(distance, kind="stable")
        worked = ~failed[near]
        near = near[worked][:NEIGHBOURS]
        if len(near) < 2 or not distance.all():
            return None
        slopes = np.abs(archive.y[near] - archive.y[row]) / distance[near, None]
        if failed[row] or not slopes[0].any():  # an evaluation may fail by chance, and noise in counts may tie
            return self._on_suspicion(may_step=False)
        return self._first_askable(np.array([row])) if (slopes[0] > STEEP * slopes[1:].max(0)).any() else None

    def _on_suspicion(self, *, may_step: bool) -> Floats | None:
        observations, n = self.observations, len(self.archive.x)
        rows = observations.best_first(~observations.failed)
        if len(rows) < EARLIEST:
            return None
        for j, y in enumerate(self.archive.y.T):
            name, centre = f"{self.name} {j}", self.archive.x[rows[0]]
            last_look = self.context.state.fits.get(name)
            if (
                observations.has_y[:, j].sum() < EARLIEST
                or (last_look and n < GROWTH * last_look.size)
                or np.nanargmin(y) >= n - STALL
            ):
                continue
            data = observations.objective(j).around(centre, ROWS)
            gp = Surrogate.fit(replace(self.fitter, steps=STEPS), name, self.prior, [data], centre).objective
            odds = _log_odds_of_noise(gp)
            tied = y[rows] == y[rows[0]]  # at a floor, such as no errors, noise hides
            suspect = odds > HINT or tied.sum() >= ON_THE_FLOOR
            if suspect and (x := self._first_askable(rows[~tied] if tied.sum() > 2 else rows)) is not None:
                if may_step and (aside := self._aside(x)) is not None:
                    return aside
                if _convincing(gp, odds):
                    return x
        return None

    def _first_askable(self, rows: Ints) -> Floats | None:
        x = self.archive.x[rows[:ROWS]]
        return next(iter(x[askable(self.box, x)]), None)

    def _aside(self, x: Floats) -> Floats | None:
        """An untried point next to x, on a far finer scale than the search has looked at, if the space has one."""
        box, tried = self.box, self.context.tried
        distance = np.linalg.norm(tried - x, axis=1)
        length = np.clip(FINER * distance[distance > 0].min(initial=1.0), *ASIDE)
        inwards = np.diag(box.continuous(x)) * np.where(x < 0.5, length, -length)
        near = box.repair(x + np.vstack([inwards.sum(0), inwards, -inwards]), x)
        return next(iter(near[untried(near, tried) & (np.abs(near - x).max(1) < FARTHEST)]), None)


def _log_odds_of_noise(gp: GP) -> float:
    """How much better noise explains the results than a model that passes through them all; 0 if it is slight."""
    if not gp.noise > MATTERS * np.unique(gp.warped)[:LEADERS][-1] > 0:
        return 0.0
    theta = gp.theta.copy()
    theta[gp.prior.noise] = gp.prior.centre[gp.prior.noise]
    return loss(fitted(replace(gp, theta=theta, noise_shares=EXACT * gp.noise_shares), STEPS)) - loss(gp)


def _convincing(gp: GP, odds: float) -> bool:
    """Noise puts most results off the model, where a kink puts a few; and it seldom leaves two results equal."""
    residual, sd = gp.leave_one_out()
    ties = len(sd) - len(np.unique(np.float32(gp.warped)))
    scattered = np.median(np.abs(residual) / sd) > SCATTERED
    return bool(len(sd) >= FEWEST and odds > PROOF + PER_TIE * ties**0.5 and scattered)
