"""A trust region at a scale that the budget sets, for ridges, steps and ripples on which a shrinking one collapses."""

from dataclasses import replace

from gasbfo.arrays import Floats
from gasbfo.colony.strain import MOST_ROWS
from gasbfo.colony.trust_region import TrustRegionStrain
from gasbfo.surrogate.training import TrainingSet

FIRST, LAST = 0.13, 0.004  # its radius, as shares of the diagonal: from a basin's width to a ripple's
THINNING = 0.3  # results closer than this share of it would show the detail that it is to ignore
ROWS, ROWS_PER_AXIS = 40, 8  # fewer than a quadratic needs, as they lie further apart


class Wide(TrustRegionStrain):
    """Takes longer steps around the best point, which shorten only as the budget is spent."""

    prior = replace(TrustRegionStrain.prior, lengthscale=1.3, log_noise=-4.5, log_offset=-1.0)  # detail is noise
    share = 2.0  # about as many landscapes are rough as smooth

    def share_once_converged(self) -> float:
        return 0.4  # little beside what goes to other basins, but a ripple or a step may hide better ground nearby

    def training_set(self, row: int) -> tuple[TrainingSet, int]:
        thinned = self.thinned(THINNING * self.context.length(FIRST, LAST), 2 * MOST_ROWS)
        return thinned, ROWS + ROWS_PER_AXIS * self.box.d

    def radius(self, row: int, distances: Floats) -> float:
        return self.context.length(FIRST, LAST)
