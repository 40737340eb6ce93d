"""What an evaluation is expected to gain."""

import numpy as np
from scipy.special import erfcx

from gasbfo.arrays import Floats


def log_expected_improvement(mean: Floats, sd: Floats, best: float) -> Floats:
    """log E[max(best - f, 0)], which keeps its order where the expectation itself would underflow."""
    z = (best - mean) / sd
    tail = np.minimum(np.abs(z), 1e6)
    # h(z) = pdf(z) + z cdf(z) = h(-|z|) + max(z, 0), and h(-|z|) is a Mills ratio times the density.
    ratio = np.maximum(1 - tail * np.sqrt(np.pi / 2) * erfcx(tail / np.sqrt(2)), 0.5 / (tail * tail + 3))
    below = np.log(ratio / np.sqrt(2 * np.pi)) - 0.5 * z * z
    return np.log(sd) + np.where(z > 0, np.log(np.abs(z) + np.exp(below) + 1e-300), below)
