"""Under noise, the trial to recommend: the best by a model of all results, not by its own draw."""

import sys
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, stdtrit

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.colony.magnitudes import moderated
from gasbfo.colony.noise import Noise, noise_in
from gasbfo.colony.response import WILD, Response, readings
from gasbfo.colony.values import modelled
from gasbfo.surrogate.archive import Archive
from gasbfo.surrogate.kernel import Kernel, Prior

PRIOR = Prior(length=0.5, nugget=-3.0, trend=-2.0, additive=-6.0, warp=2.0, evenness=3.0, firmness=0.05)
CAUTION = 0.5  # standard deviations of an estimate that count against it
MOST_ROWS = 800
CONFIRMED = 3  # results at one point, before they may overrule the model
SWAMPED = 1e-3  # results within this share of their told error show no shape that a model could follow
COVERAGE = 0.95
MISFIT = 0.05  # an allowance in the interval for the model's own error, as a share of its noise variance


class Estimate(NamedTuple):
    """A row of the archive, and the estimate of its true loss with an interval."""

    row: int
    mean: float
    low: float
    high: float


def estimate_best(categories: Ints, archive: Archive, feasible: Bools) -> Estimate | None:
    """The best of the `feasible` rows (n,), or None unless the objective is noisy. `categories` is as for a Kernel."""
    with np.errstate(all="ignore"):
        archive, units = moderated(archive)
        values = modelled(archive, [0])
        noise = noise_in(archive, values.failed if values else np.isnan(archive.y[:, 0]))
        rows = np.flatnonzero(noise.usable & feasible)
        if not noise.noisy or archive.y.shape[1] > 1 or not len(rows):
            return None
        data, centre = readings(archive, noise, 0), archive.x[rows[archive.y[rows, 0].argmin()]]
        if np.ptp(data.y) < SWAMPED * noise.told[0]:
            rows = rows[[archive.y[rows, 0].argmin()]]
            mean, sd = archive.y[rows, 0], noise.told / data.count.sum() ** 0.5
        else:
            kernel = Kernel(categories, data.suited(PRIOR))
            response = Response(kernel, kernel.centre, data.around(centre, MOST_ROWS), centre, 15)
            mean, sd = _beliefs(response, archive, noise, rows)
    i = int((mean + CAUTION * sd).argmin())
    freedom = np.inf if noise.told[0] else max(len(data.y) / 3, noise.repeats)
    middle, reach = float(mean[i]), float(stdtrit(freedom, (1 + COVERAGE) / 2)) * float(sd[i])
    largest = sys.float_info.max
    figures = (figure * float(units[0]) for figure in (middle, middle - reach, middle + reach))
    return Estimate(int(rows[i]), *(min(max(figure, -largest), largest) for figure in figures))


def _beliefs(response: Response, archive: Archive, noise: Noise, rows: Ints) -> tuple[Floats, Floats]:
    """The true values at these rows, and their standard deviations.

    A model takes for noise all that it cannot follow. What repeats do not show to be noise belongs to the point, so
    the point's own results correct the model by that share.
    """
    model = response.model
    w, doubt = model.predict(archive.x[rows])
    mean, slope = response.natural(w + model.noise**2 / 2 * (model.offset is not None)), response.slope(w)
    unit = model.noise * slope  # from here on, values count in the model's noise
    point = np.unique(noise.point[rows], return_inverse=True)[1]
    count = np.bincount(point)[point]
    residual = (archive.y[rows, 0] - mean) / unit
    offset = np.bincount(point, residual)[point] / count
    own = np.bincount(point, (residual - offset) ** 2)[point] / np.maximum(count - 1, 1)

    at_most = noise.scatter[0] * np.sqrt(noise.repeats / chdtri(noise.repeats, 0.95)) if noise.repeats else 0.0
    chance = np.minimum((max(at_most, noise.told[0]) / unit) ** 2, 1)
    spread = np.fmax(np.maximum(chance, own), (archive.error[rows, 0] / unit) ** 2) / count
    misfit = np.maximum(1 - chance, (offset**2 - WILD**2 * spread) * (count >= CONFIRMED))
    weight = misfit / (misfit + spread + 1e-300)
    limit = np.where(count >= CONFIRMED, np.inf, WILD / (1 - weight))
    mean = mean + unit * weight * offset.clip(-limit, limit)
    unseen = (doubt / model.noise) ** 2 + MISFIT / (1 + MISFIT * count)
    return mean, unit * np.sqrt((1 - weight) ** 2 * unseen + weight * spread)
