"""Steps to the minimum of a quadratic model, within a trust region and the box."""

import numpy as np
from scipy.linalg import eigh

from gasbfo.arrays import Bools, Floats

SHIFTS = np.geomspace(1e-4, 1.5, 40)


def newton_step(gradient: Floats, hessian: Floats, metric: Floats, x: Floats, free: Bools, radius: float) -> Floats:
    """The step s from x (d,) along the free axes, with s @ metric @ s at most about radius squared."""
    step = np.zeros(len(x))
    free = free & ~((x <= 0) & (gradient > 0)) & ~((x >= 1) & (gradient < 0))
    for _ in range(4):
        if not free.any():
            break
        block = np.ix_(free, free)
        step[free] = 0
        curvatures, directions = eigh(hessian[block], metric[block], check_finite=False)
        slopes = (gradient + hessian @ step)[free] @ directions
        shifts = max(0, -curvatures[0]) + SHIFTS[:, None] * (np.linalg.norm(slopes) / radius + 1e-300)
        path = -slopes / (curvatures + shifts)
        step[free] = directions @ path[((path * path).sum(1) <= radius**2).argmax()]
        inside = (x + step).clip(0, 1) - x
        stopped = free & (np.abs(inside - step) > 1e-12)
        if not stopped.any():
            break
        step, free = inside, free & ~stopped
    return step
