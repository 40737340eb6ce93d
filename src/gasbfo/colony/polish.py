"""The last digits of a candidate: a quasi-Newton climb along its continuous axes."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import fmin_l_bfgs_b

from gasbfo.arrays import Floats
from gasbfo.space.box import Box

NUDGE = 1e-4  # for finite differences
STRIDE = 0.03  # the length of the first step


def polished(box: Box, price: Callable[[Floats], Floats], start: Floats, calls: int) -> Floats:
    """A feasible point (d,) priced no lower than the feasible `start`, for about so many calls of `price`."""
    moving = (box.levels == 0) & box.free & box.active(start)
    k = int(moving.sum())
    best, most = start, -np.inf

    def cost(u: Floats) -> tuple[float, Floats]:
        nonlocal best, most
        u = u * STRIDE
        up, down = np.minimum(u + NUDGE, 1), np.maximum(u - NUDGE, 0)
        x = np.tile(start, (2 * k + 1, 1))
        x[:, moving] = np.vstack([u, u + np.diag(up - u), u + np.diag(down - u)])
        x, feasible = box.repair_rows(x, start)
        prices = price(x)
        if feasible[0] and prices[0] > most:
            best, most = x[0], prices[0]
        if not np.isfinite(prices).all():
            return np.inf, np.zeros(k)
        return -prices[0], STRIDE * (prices[k + 1 :] - prices[1 : k + 1]) / (up - down)

    if k:
        bounds = [(0, 1 / STRIDE)] * k
        fmin_l_bfgs_b(cost, start[moving] / STRIDE, bounds=bounds, maxfun=calls, maxls=5, pgtol=0)
    return best
