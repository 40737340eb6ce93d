"""Confidence intervals for a fit's parameters, from the slopes of a model of its residuals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import ndtri, stdtrit

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.space.matches import Matches
from gasbfo.space.space import Space
from gasbfo.surrogate.calibration.model import MOST_AXES, TINY, VectorModel, distinct, neighbours
from gasbfo.surrogate.calibration.scatter import scatter

LEVEL = 0.975  # of each end
BOUNDED, UNBOUNDED = 0.5, 5.0  # standard deviations of a prior, in ranges: like the bounds, and like none
WIDEST = 0.5  # an interval that would reach this share of the range to each side says nothing
FAINT = 3e-4  # the share of the steepest slope below which another counts as none
EXACT = 1e-6  # residuals below this share of the slopes are round-off, and no noise
FIXED = 1e-6  # where all trials lie within so little along a direction, an equality holds them
SETTLED = 4.0  # variances; a fit that is expected to gain more lies two standard errors from the best one


class Slopes(NamedTuple):
    """Of N residuals along k axes."""

    values: Floats  # (k, N)
    errors: Floats  # (k, k) their covariance, summed over the residuals
    fixed: Floats  # (f, k) orthonormal directions in which constraints allow no move


class Intervals(NamedTuple):
    """Along the k `axes` of the unit box that have a value in the fit."""

    axes: Ints
    low: Floats  # (k,) NaN if the noise is not known
    high: Floats
    undetermined: Bools  # (k,)
    is_settled: bool
    is_systematic: bool
    fitted: float  # how many parameters the data determine, in effect


def intervals(
    space: Space, matches: Matches, x: Floats, coordinates: Floats, row: int, residuals_of: Callable[[int], Floats]
) -> Intervals | None:
    """For the fit in this row of the points x (n, d), or None if there are too few results.

    The residuals' `coordinates` are (n, r), and `residuals_of` gives all those (N,) of a row.
    """
    sums, domain = np.vecdot(coordinates, coordinates), space.domain
    if not len(axes := np.flatnonzero(_numbers(space, x[row]))):
        return Intervals(axes, x[row, axes], x[row, axes], axes > 0, is_settled=True, is_systematic=False, fitted=0)
    usable = np.flatnonzero(np.isfinite(coordinates[:, 0]))
    usable = usable[np.lexsort((sums[usable], usable != row))]
    rows = neighbours(domain, x, coordinates, row, distinct(domain, x, usable))
    if len(rows) < len(axes) + 2 or domain.d > MOST_AXES:
        return None

    unit, residuals = np.abs(coordinates[rows]).max() or 1.0, residuals_of(row)
    weights, errors = VectorModel(domain, x[rows], coordinates[None, rows] / unit).slopes_at(x[row])
    _, spreads, directions = np.linalg.svd(x[np.ix_(rows, axes)] - x[row, axes])
    fixed = directions[(spreads < FIXED) & bool(space.constraints)]
    allowed = np.eye(len(axes)) - fixed.T @ fixed
    values = np.zeros((len(axes), len(residuals)))
    for other, weight in zip(rows.tolist(), weights[axes].T @ allowed, strict=True):  # one by one, as they may be long
        values += np.outer(weight, residuals_of(other) - residuals)
    slopes = Slopes(values, allowed @ errors[np.ix_(axes, axes)] @ allowed * unit**2, fixed)

    found, variance = _linearised(matches, axes, x[row, axes], residuals, slopes)
    as_good = x[np.ix_(usable[sums[usable] <= sums[row] + variance], axes)]  # as in another basin that fits as well
    low, high = np.minimum(found.low, as_good.min(0)), np.maximum(found.high, as_good.max(0))
    return found._replace(low=np.where(found.undetermined, 0, low), high=np.where(found.undetermined, 1, high))


def _numbers(space: Space, x: Floats) -> Bools:
    """(d,) the axes of the Floats and Ints that are fitted at x."""
    box = Space(space.parameters).box()
    is_fidelity = np.array([bool(space.fidelity and name == space.fidelity.name) for name in space.names])
    return box.free & box.active(x) & (np.array(space.domain.labels) == 0) & ~is_fidelity


def _linearised(matches: Matches, axes: Ints, x: Floats, residuals: Floats, slopes: Slopes) -> tuple[Intervals, float]:
    """By the sandwich formula, since the weights need not suit the noise. Also a low variance of a residual."""
    information = slopes.values @ slopes.values.T
    steepest = np.trace(information) + TINY**0.5
    curvatures, directions = np.linalg.eigh(information + steepest * slopes.fixed.T @ slopes.fixed)
    curvatures = np.maximum(curvatures, EXACT**2 * steepest)
    turned = directions.T @ slopes.values
    # The slopes' own errors would seem to pin every direction, so they are taken off.
    doubts = np.vecdot(directions, slopes.errors @ directions, axis=0).clip(0)
    trusted = (curvatures - doubts - FAINT**2 * steepest).clip(0)

    round_off = EXACT**2 * steepest / len(residuals)
    stiffness = curvatures + max(np.mean(residuals**2) / BOUNDED**2, FAINT**2 * steepest)
    root = np.sqrt(stiffness / steepest)
    target = -(turned @ residuals) / steepest / root
    step = lsq_linear(root[:, None] * directions.T, target, bounds=(-x, 1 - x), method="bvls").x  # Gauss-Newton's
    left, leverages = residuals + step @ slopes.values, 1 / stiffness @ turned**2
    noise = scatter(list(matches.values()), left, leverages)
    variances = np.maximum(noise.variances, round_off)
    variance = round_off if np.isnan(variances).any() else variances.mean()
    unbounded = np.sqrt(directions**2 @ (variance / (trusted + variance / UNBOUNDED**2)))

    precisions = trusted + variance / BOUNDED**2
    shares = ((directions * np.sqrt(trusted / curvatures) / precisions) @ turned) ** 2 * variances  # (k, N)
    spread = shares.sum(1) + directions**2 @ (variance / precisions / BOUNDED) ** 2
    quantile = stdtrit((spread / (shares @ (1 / noise.freedom) + TINY)).clip(1, 1e6), LEVEL)
    reach = quantile * spread**0.5
    found = Intervals(
        axes,
        low=np.minimum(x + step - reach, x),
        high=np.maximum(x + step + reach, x),
        undetermined=ndtri(LEVEL) * unbounded > WIDEST,
        is_settled=residuals @ residuals - left @ left < SETTLED * variance,
        is_systematic=noise.is_systematic and bool(np.mean(left**2) > round_off),
        fitted=leverages.sum(),
    )
    return found, float(np.nan_to_num(np.quantile(variances, 0.1)))
