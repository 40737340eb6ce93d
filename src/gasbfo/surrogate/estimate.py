"""Under noise, the trial to recommend: the best by a model of all results, not by its own draw."""

import sys
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, stdtrit

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.domain import Domain
from gasbfo.gp.kernels import Matern, additive, trend
from gasbfo.gp.prior import Prior
from gasbfo.surrogate.archive import Archive
from gasbfo.surrogate.fitter import OUTLYING, Fitter
from gasbfo.surrogate.observations import CONFIRMED, Observations
from gasbfo.surrogate.surrogate import Surrogate

# Under noise few details can be learnt, so it starts smooth, with much noise and hardly any warp.
NOISY = Prior(
    Matern() + trend(-2.0) + additive(-6.0, bands=2), lengthscale=0.5, evenness=3.0, log_noise=-3.0, log_offset=3.0
)
STEPS = 15  # of fitting, by when it has converged
MOST_ROWS = 800  # keeps the estimate to about a second
CAUTION = 0.5  # standard deviations that count against an estimate, so that the better known of two wins
SWAMPED = 1e-3  # results within this share of their told error show no shape that a model could follow
COVERAGE = 0.95
RESULTS_PER_FREEDOM = 3  # the model's shape uses up the others
MISFIT = 0.05  # an allowance in the interval for the model's own error, as a share of its noise variance


class Estimate(NamedTuple):
    """A row of the archive, and the estimate of its true loss with an interval."""

    row: int
    mean: float
    low: float
    high: float


@np.errstate(all="ignore")
def estimate_best(domain: Domain, archive: Archive, feasible: Bools) -> Estimate | None:
    """The best of the `feasible` rows (n,), or None unless there is one objective and it is noisy."""
    observations = Observations(archive)
    rows = np.flatnonzero(observations.feasible_on_average & feasible)
    if not observations.noise.noisy or archive.y.shape[1] > 1 or not len(rows):
        return None
    mean, sd, multiple = estimate_rows(domain, observations, rows, feasible[rows])
    best = int((mean + CAUTION * sd).argmin())
    figures = (mean[best] + multiple * sd[best] * np.array([0, -1, 1])) * observations.units[0]
    return Estimate(int(rows[best]), *figures.clip(-sys.float_info.max, sys.float_info.max).tolist())


@np.errstate(all="ignore")
def estimate_rows(
    domain: Domain, observations: Observations, rows: Ints, feasible: Bools
) -> tuple[Floats, Floats, float]:
    """The means and standard deviations (k,) of the true losses at these rows, and how many of those make an interval.

    The model is closest around the best of the rows that are `feasible` (k,).
    """
    archive, noise, data = observations.archive, observations.noise, observations.objective(0)
    if np.ptp(data.y) < SWAMPED * noise.told[0]:
        mean, sd = archive.y[rows, 0], np.full(len(rows), noise.told[0] / (~observations.failed).sum() ** 0.5)
    else:
        values = archive.y[rows, 0]
        best_first = np.lexsort((values, ~feasible))
        best_row = rows[best_first[0]]
        centre = archive.x[best_row]
        surrogate = Surrogate.fit(Fitter(domain, STEPS), "", NOISY, [data.around(centre, MOST_ROWS)], centre)
        mean, sd = _true_values(surrogate, observations, rows)
    freedom = np.inf if noise.told[0] else max(len(data) / RESULTS_PER_FREEDOM, noise.repeats)
    return mean, sd, float(stdtrit(freedom, (1 + COVERAGE) / 2))


def _true_values(surrogate: Surrogate, observations: Observations, rows: Ints) -> tuple[Floats, Floats]:
    """The means and standard deviations of the true values at these rows.

    A model takes for noise all that it cannot follow. What repeats do not show to be noise belongs to the point, so
    the point's own results correct the model by that share.
    """
    archive, noise, gp = observations.archive, observations.noise, surrogate.objective
    prediction = surrogate.predict(archive.x[rows]).objective
    mean = gp.warp.inverse(prediction.mean + gp.noise**2 / 2)  # of a log-normal
    unit = gp.noise * gp.warp.slope(prediction.mean)  # from here on, values count in the model's noise

    point = np.unique_inverse(noise.point[rows]).inverse_indices
    count = np.bincount(point)[point]
    residual = (archive.y[rows, 0] - mean) / unit
    offset = np.bincount(point, residual)[point] / count  # the point's mean residual
    squares = (residual - offset) ** 2
    scatter, freedom = np.bincount(point, squares), np.maximum(count - 1, 1)
    own_variance = scatter[point] / freedom

    most_scatter = noise.scatter[0] * np.sqrt(noise.repeats / chdtri(noise.repeats, COVERAGE)) if noise.repeats else 0.0
    random_share = np.minimum((max(most_scatter, noise.told[0]) / unit) ** 2, 1)
    seen_variance, told_variance = np.maximum(random_share, own_variance), (archive.error[rows, 0] / unit) ** 2
    variance = np.fmax(seen_variance, told_variance)
    offset_variance = variance / count
    confirmed = count >= CONFIRMED
    misfit = np.maximum(1 - random_share, (offset**2 - OUTLYING**2 * offset_variance) * confirmed)
    weight = misfit / (misfit + offset_variance + sys.float_info.min)
    limit = np.where(confirmed, np.inf, OUTLYING / (1 - weight))
    model_variance = (prediction.sd / gp.noise) ** 2 + MISFIT / (1 + MISFIT * count)
    variance = (1 - weight) ** 2 * model_variance + weight * offset_variance
    return mean + unit * weight * offset.clip(-limit, limit), unit * np.sqrt(variance)
