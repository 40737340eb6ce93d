"""The strain that leaves the best basin, to descend the most promising other one."""

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.colony.local import Local
from gasbfo.colony.strain import Offer

APART, HOPE = 0.12, 0.003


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
            climb = self.descend(row, rng)
            model = climb.model
            gain = np.exp(climb.price.max(initial=-np.inf)) * (model.offset + self.own) * self.typical
            if gain < HOPE * scene.values.y[row]:
                state.exhausted = [*state.exhausted[-200:], int(scene.archive.number[row])]
                state.fits.pop(self.name, None)
            return climb.offer()
        return Offer(x[:0], np.empty(0), np.empty(0))
