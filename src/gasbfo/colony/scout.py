"""The strain that leaves the best basin, to descend the most promising other one."""

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.colony import local
from gasbfo.colony.design import spread
from gasbfo.colony.state import Bet
from gasbfo.colony.strain import Offer

APART = 0.1  # a start has no better result within this share of the box's diagonal
HOPE = 0.025  # a descent ends when it expects to gain less than this share of its lag behind the best
HOLE = 0.13  # a point this far from every result, as a share of the diagonal, is tried before any descent
REMEMBERED = 500


class Scout(local.Local):
    """Descends another basin once the best one has little left to give."""

    name = "scout"

    def appetite(self) -> float:
        return 0.0

    def relief(self) -> float:
        """It tires of searching, and stops when a find would come too late to be refined."""
        scene = self.scene
        tired = 1 + scene.archive.source[-200:].count(self.name) / (4 * scene.box.d)
        return 0.0 if scene.closing else 3 / tired

    def offer(self, rng: np.random.Generator) -> Offer:
        scene, state = self.scene, self.scene.state
        row, d = self._start(), scene.box.d
        if row is None or 4**d <= len(scene.tried) + scene.remaining:  # with few parameters, the box can be covered
            point = spread(scene.box, scene.tried, rng)
            x = scene.tried[:0] if point is None else point[None]
            if row is None or cdist(x, scene.tried).min(1).sum() > HOLE * d**0.5:
                return Offer(x, np.zeros(len(x)), np.zeros(len(x)))
        if state.base[0] != scene.archive.number[row]:
            state.base = (int(scene.archive.number[row]), 0)
        climb, worth = self.descend(row, rng)
        gain = worth * np.exp(climb.price.max(initial=-np.inf))
        if gain < HOPE * scene.values.y[row] or self.misses(row) > d + 2:
            self._leave()
        return climb.offer()

    def misses(self, row: int) -> int:
        return self.scene.state.base[1]

    def learn(self, bet: Bet, row: int) -> None:
        scene, (number, misses) = self.scene, self.scene.state.base
        if (scene.values.y[row] < scene.values.y[scene.archive.number == number]).any():
            self._leave()
        scene.state.base = (number, misses + 1)

    def _start(self) -> int | None:
        """The best row, after the best of all, that leads its own neighbourhood and has not been left."""
        scene = self.scene
        rows = scene.ranked[:REMEMBERED]
        x = scene.archive.x[rows]
        led = np.tril(cdist(x, x) < APART * scene.box.d**0.5, -1).any(1)
        usable = ~(led | scene.values.failed[rows] | np.isin(scene.archive.number[rows], scene.state.exhausted))
        return next(iter(rows[1:][usable[1:]].tolist()), None)

    def _leave(self) -> None:
        state = self.scene.state
        if state.base[0] not in state.exhausted:
            state.exhausted = [*state.exhausted[-REMEMBERED:], state.base[0]]
