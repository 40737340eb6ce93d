"""The probability of feasibility, and the move that raises it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from gasbfo.arrays import Floats
from gasbfo.space.box import Box
from gasbfo.space.moves import shortest_move
from gasbfo.surrogate.constraints import Constraint
from gasbfo.surrogate.surrogate import Posterior

MARGINS = np.array([1.0, 2.5, 0.3, 1.7, 4.0])  # standard deviations inside a limit; taken in turn, to try each risk


@dataclass(frozen=True)
class Feasibility:
    """The probability that all constraints are met and the evaluation succeeds, each to the power of its weight."""

    constraints: Sequence[Constraint]

    def __call__(self, posterior: Posterior) -> Floats:
        weights = [constraint.weight for constraint in self.constraints]
        return log_ndtr(-posterior.violation / posterior.violation_sd) @ weights


def moved_inside(box: Box, constraints: Sequence[Constraint], posterior: Posterior) -> Floats:
    """The points that may break a limit, moved along continuous axes until they just clear it.

    An optimum often lies on a limit, which sampling alone would never hit.
    """
    excess = posterior.violation + np.resize(MARGINS, len(posterior.x))[:, None] * posterior.violation_sd  # (m, k)
    risky = (excess > 0).any(1)
    x, excess = posterior.x[risky], excess[risky]
    if not len(x):
        return x
    moving = box.continuous(x)
    slopes = np.stack([constraint.gradient(x) for constraint in constraints], 1) * moving[..., None, :]  # (m, k, d)
    steepness = np.linalg.norm(slopes, axis=2)
    scale = np.where(steepness > np.abs(excess), 1 / steepness, 0.0)  # a limit that is a box's width away is left out
    return x + shortest_move(slopes * scale[..., None], excess * scale, np.zeros(excess.shape, bool), x)[0]
