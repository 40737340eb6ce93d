"""The strain that leaves the best basin, to descend the most promising other one."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.acquisition.swarm import Candidates
from gasbfo.colony.design import spread
from gasbfo.colony.trust_region import TrustRegionStrain
from gasbfo.surrogate.training import TrainingSet

SHARE = 3.0  # most of what is freed
APART = 0.17  # a start has no better result within this share of the diagonal, or it would be the same basin
HOPELESS = 0.025  # a descent ends when it expects to gain less than this share of its regret
GRID = 4  # with a budget for so many points along every axis, the box can be covered
COVERING = 3  # and then every so many turns fill a gap, which could hide a basin
FEWEST = 4  # results in a model
REMEMBERED = 500  # starts, to bound the time and the state


class Scout(TrustRegionStrain):
    """Descends another basin once the best one has little left to give."""

    # A descent has too few results of its own to learn a rotation or a warp from.
    prior = replace(TrustRegionStrain.prior, lengthscale=0.7, rotated=False, log_offset=2.0)
    leaves = True

    def share_once_converged(self) -> float:
        return 0.0 if self.context.closing else SHARE

    def propose(self, rng: np.random.Generator) -> Candidates:
        context, d, row = self.context, self.box.d, self._start()
        coverable = GRID**d <= len(context.tried) + context.remaining
        if row is None or (coverable and self.turns % COVERING == 0):
            return Candidates.of(spread(self.box, context.tried, rng))
        descent = context.state.descent
        if descent.start != self.archive.number[row]:
            descent.start, descent.misses = int(self.archive.number[row]), 0
        candidates = self.descend(row, rng)
        expected_gain = np.exp(candidates.log_acquisition.max(initial=-np.inf))
        if expected_gain < HOPELESS * self.observations.regret[row] or descent.misses > d + 2:
            self._leave()
        return candidates

    def training_set(self, row: int) -> tuple[TrainingSet, int]:
        """Better results than the start are left out, or the model would lead back to their basin."""
        data, most = super().training_set(row)
        worse = data.y >= self.observations.values[row]
        return data[worse] if worse.sum() >= FEWEST else data, most

    def misses(self, row: int) -> int:
        return self.context.state.descent.misses

    def observe(self, row: int) -> None:
        if self.archive.source[row] != self.name:
            return
        descent, regret = self.context.state.descent, self.observations.regret
        if (regret[row] < regret[self.archive.number == descent.start]).any():  # the descent goes on from there
            self._leave()
        descent.misses += 1

    def _start(self) -> int | None:
        """The best row, after the best of all, that leads its own neighbourhood and has not been left."""
        rows = self.observations.ranked[:REMEMBERED]
        x = self.archive.x[rows]
        led = np.tril(cdist(x, x) < APART * self.box.d**0.5, -1).any(1)
        left = np.isin(self.archive.number[rows], self.context.state.descent.left)
        usable = ~(led | left | self.observations.failed[rows] | self.observations.outside[rows])
        return next(iter(rows[1:][usable[1:]].tolist()), None)

    def _leave(self) -> None:
        descent = self.context.state.descent
        if descent.start not in descent.left:
            descent.left = [*descent.left[-REMEMBERED:], descent.start]
