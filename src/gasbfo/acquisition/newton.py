"""Steps to the minimum of a quadratic model, within a trust region and the box."""

import numpy as np
from scipy.linalg import eigh

from gasbfo.arrays import Bools, Floats

SHIFTS = np.geomspace(1e-4, 1.5, 40)[:, None]  # Levenberg-Marquardt's, as shares of the one that surely fits the radius
ROUNDS = 4  # of pinning axes to the bounds; later ones seldom change the step
ROUND_OFF = 1e-12


def newton_step(gradient: Floats, hessian: Floats, metric: Floats, x: Floats, free: Bools, radius: float) -> Floats:
    """The step s from x (d,) along the free axes, with s @ metric @ s at most about radius squared."""
    step = np.zeros(len(x))
    free = free & ~((x <= 0) & (gradient > 0)) & ~((x >= 1) & (gradient < 0))
    for _ in range(ROUNDS):
        if not free.any():
            break
        block = np.ix_(free, free)
        step[free] = 0
        curvatures, directions = eigh(hessian[block], metric[block], check_finite=False)
        slopes = (gradient + hessian @ step)[free] @ directions
        shifts = max(0, -curvatures[0]) + SHIFTS * (np.linalg.norm(slopes) / radius + np.finfo(float).tiny)
        path = -slopes / (curvatures + shifts)  # ever shorter steps
        step[free] = directions @ path[(np.vecdot(path, path) <= radius**2).argmax()]
        inside = (x + step).clip(0, 1) - x
        pinned = free & (np.abs(inside - step) > ROUND_OFF)
        if not pinned.any():
            break
        step, free = inside, free & ~pinned
    return step
