"""Under noise, the trial to recommend: the best by a model of all results, not by its own draw."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from gasbfo.arrays import Bools, Ints
from gasbfo.colony.archive import Archive
from gasbfo.colony.noise import noise_in
from gasbfo.colony.response import Response, readings
from gasbfo.colony.values import modelled
from gasbfo.surrogate.kernel import Kernel, Prior

PRIOR = Prior(nugget=-3.0, trend=-4.0, additive=-2.0, warp=2.0, evenness=3.0, firmness=0.2)
MOST_ROWS = 600
COVERAGE = 0.95


class Estimate(NamedTuple):
    """A row of the archive, and the estimate of its true loss with an interval."""

    row: int
    mean: float
    low: float
    high: float


def estimate_best(categories: Ints, archive: Archive, feasible: Bools) -> Estimate | None:
    """The best of the `feasible` rows (n,), or None unless the objective is noisy. `categories` is as for a Kernel."""
    values = modelled(archive, [0])
    noise = noise_in(archive, values.failed if values else np.isnan(archive.y[:, 0]))
    if not noise.noisy or archive.y.shape[1] > 1:
        return None
    allowed = noise.usable & feasible
    if not allowed.any():
        return None
    data = readings(archive, noise, 0)
    centre = archive.x[allowed][archive.y[allowed, 0].argmin()]
    kernel = Kernel(categories, data.suited(PRIOR))
    with np.errstate(all="ignore"):
        response = Response(kernel, kernel.centre, data.around(centre, MOST_ROWS), centre, 15)
        rows = np.flatnonzero(allowed)
        mean, sd = response.model.predict(archive.x[rows])
    i = int(mean.argmin())
    reach = stdtrit(max(len(response.data.y) // 3, 2), (1 + COVERAGE) / 2) * sd[i]
    return Estimate(int(rows[i]), *response.natural(mean[i] + np.array([0, -reach, reach])).tolist())
