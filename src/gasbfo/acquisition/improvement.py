"""Expected improvement."""

import numpy as np
from scipy.special import erfcx

from gasbfo.arrays import Floats
from gasbfo.surrogate.surrogate import Posterior, Surrogate

FARTHEST = 1e6  # standard deviations; further out, the square of z decides the order alone


class ExpectedImprovement:
    """On the `incumbent`, in its units. The model's standard deviation counts `boldness` times."""

    def __init__(self, surrogate: Surrogate, incumbent: float, boldness: float = 1.0) -> None:
        warp = surrogate.objective.warp
        self._best, self._boldness = float(warp(incumbent)), boldness
        self._log_unit = float(np.log(warp.slope(warp(incumbent))))

    def __call__(self, posterior: Posterior) -> Floats:
        objective = posterior.objective
        return log_expected_improvement(objective.mean, self._boldness * objective.sd, self._best) + self._log_unit


def log_expected_improvement(mean: Floats, sd: Floats, best: Floats | float) -> Floats:
    """log E[max(best - f, 0)], which keeps its order where the expectation would underflow (Ament and others, 2023)."""
    z = (best - mean) / sd
    tail = np.minimum(np.abs(z), FARTHEST)
    # h(z) = pdf(z) + z cdf(z) = h(-|z|) + max(z, 0), and h(-|z|) is the density times this ratio.
    ratio = 1 - tail * np.sqrt(np.pi / 2) * erfcx(tail / np.sqrt(2))
    ratio = np.maximum(ratio, 0.5 / (tail * tail + 3))  # a lower bound, for where that difference loses its digits
    log_tail = np.log(ratio / np.sqrt(2 * np.pi)) - 0.5 * z * z
    return np.log(sd) + np.where(z > 0, np.log(np.abs(z) + np.exp(log_tail)), log_tail)
