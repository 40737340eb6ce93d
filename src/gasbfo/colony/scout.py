"""The strain that leaves the best basin, to descend the most promising other one."""

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.colony.design import spread
from gasbfo.colony.local import Local
from gasbfo.colony.state import Bet
from gasbfo.colony.strain import Offer

APART, HOPE, PATIENCE = 0.1, 0.025, 1.0


class Scout(Local):
    """Descends another basin once the best one has little left to give."""

    name = "scout"

    def offer(self, rng: np.random.Generator) -> Offer:
        scene, state = self.scene, self.scene.state
        rows = scene.ranked[:600]
        x = scene.archive.x[rows]
        apart = APART * scene.box.d**0.5
        alone = ~np.tril(cdist(x, x) < apart, -1).any(1) & ~np.isin(scene.archive.number[rows], state.exhausted)
        alone[0] = False
        for row in rows[alone & ~scene.values.failed[rows]][:1].tolist():
            number = int(scene.archive.number[row])
            if state.base[0] != number:
                state.base = (number, 0)
            climb = self.descend(row, rng)
            gain = np.exp(climb.price.max(initial=-np.inf)) * (climb.model.offset + self.own) * self.typical
            if gain < HOPE * scene.values.y[row] or state.base[1] > PATIENCE * scene.box.d + 2:
                self._abandon()
            return climb.offer()
        point = spread(scene.box, scene.tried, rng)
        x = x[:0] if point is None else point[None]
        return Offer(x, np.zeros(len(x)), np.zeros(len(x)))

    def misses(self, row: int) -> int:
        return self.scene.state.base[1]

    def learn(self, bet: Bet, row: int) -> None:
        scene, (number, misses) = self.scene, self.scene.state.base
        if (scene.values.y[row] < scene.values.y[scene.archive.number == number]).any():
            self._abandon()
        scene.state.base = (number, misses + 1)

    def _abandon(self) -> None:
        state = self.scene.state
        if state.base[0] not in state.exhausted:
            state.exhausted = [*state.exhausted[-500:], state.base[0]]
