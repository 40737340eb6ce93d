"""Going back to a tried point, which may break today's bounds, constraints or held values."""

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.colony.design import SAME
from gasbfo.space.box import Box


def askable(box: Box, x: Floats) -> Bools:
    """Which of the points (m, d) could be asked for as they are."""
    return (np.abs(box.snap(x) - x).max(1) < SAME) & box.feasible(x)


def nearest_feasible(box: Box, x: Floats, rng: np.random.Generator) -> Floats:
    """The point (d,) once repaired or, if it cannot be, any feasible one."""
    repaired = box.repair(x)
    return repaired[0] if len(repaired) else box.sample(1, rng)[0]
