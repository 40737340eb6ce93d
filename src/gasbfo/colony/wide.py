"""The local strain at a scale that the budget sets, for ridges, steps and ripples on which that one collapses."""

from dataclasses import replace

import numpy as np

from gasbfo.arrays import Floats, Ints
from gasbfo.colony import local, models

PRIOR = replace(local.PRIOR, length=1.3, nugget=-4.5, warp=-1.0)
APPETITE = 2.0
FIRST, LAST = 0.13, 0.004  # its radius, as shares of the box's diagonal


class Wide(local.Local):
    """Takes longer steps around the best point, which shorten only as the budget is spent."""

    name = "wide"
    prior = PRIOR

    def appetite(self) -> float:
        return APPETITE

    def relief(self) -> float:
        return 1.0

    def neighbours(self, distance: Floats) -> Ints:
        rows = models.thinned(self.scene, 0.3 * self.scene.length(FIRST, LAST), 2 * models.LARGEST)
        return rows[np.argsort(distance[rows], kind="stable")][: min(40 + 8 * self.scene.box.d, models.LARGEST)]

    def radius(self, row: int, distances: Floats) -> float:
        return self.scene.length(FIRST, LAST)
