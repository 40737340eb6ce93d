"""Confidence intervals for a fit's parameters, from the slopes of a model of its residuals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import stdtrit

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.space.matches import Matches
from gasbfo.space.space import Space
from gasbfo.surrogate.archive import Archive
from gasbfo.surrogate.calibration.model import MOST_AXES, TINY, VectorModel, neighbours
from gasbfo.surrogate.calibration.scatter import scatter
from gasbfo.surrogate.training import TrainingSet

LEVEL = 0.975  # of each end
SPACING, POOL = 1e-3, 300  # results that are closer show rounding, not slopes; so many of the best are looked at
SUSPICION = 2.0  # times the expected square of a slope's error, which is taken off what the data seem to tell
BOUNDED, UNBOUNDED = 0.5, 5.0  # standard deviations of a prior, in ranges: like the bounds, and like none
WIDEST = 0.5  # an interval that would reach this share of the range to each side says nothing
FAINT = 1e-4  # the share of the steepest slope below which another counts as none, where the noise is not known
SETTLED = 4.0  # variances; a fit that is expected to gain more lies two standard errors from the best one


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
    space: Space, matches: Matches, archive: Archive, row: int, residuals_of: Callable[[int], Floats]
) -> Intervals | None:
    """For the fit in this row, or None if there are too few results. `residuals_of` gives all those (N,) of a row."""
    assert archive.residuals
    coordinates, centre, domain = archive.residuals.coordinates, archive.x[row], space.domain
    axes = np.flatnonzero(_numbers(space, centre))
    usable = np.flatnonzero(np.isfinite(coordinates[:, 0]))
    usable = usable[np.lexsort((archive.y[usable, 0], usable != row))]
    if row not in usable or domain.d > MOST_AXES:
        return None
    distinct = usable[TrainingSet.of(archive.x[usable], archive.y[usable, 0]).thinned(SPACING, POOL, domain.stretch).rows]
    rows = neighbours(domain, archive.x, coordinates, row, distinct)
    if len(rows) < len(axes) + 2:
        return None

    unit = np.abs(coordinates[rows]).max() or 1.0
    weights, errors = VectorModel(domain, archive.x[rows], coordinates[None, rows] / unit).slopes_at(centre)
    residuals = residuals_of(row)
    slopes = np.zeros((len(axes), len(residuals)))
    for other, weight in zip(rows[1:].tolist(), weights[axes].T[1:], strict=True):  # one by one, as they may be long
        slopes += np.outer(weight, residuals_of(other) - residuals)
    errors = errors[np.ix_(axes, axes)] * unit**2

    found = _linearised(matches, centre[axes], residuals, slopes, errors)
    low, high, undetermined, variance = found[:4]
    as_good = usable[archive.y[usable, 0] <= archive.y[row, 0] + variance]  # as in another basin that fits as well
    low = np.minimum(low, archive.x[np.ix_(as_good, axes)].min(0, initial=np.inf))
    high = np.maximum(high, archive.x[np.ix_(as_good, axes)].max(0, initial=-np.inf))
    return Intervals(axes, np.where(undetermined, 0, low), np.where(undetermined, 1, high), undetermined, *found[4:])


def _numbers(space: Space, x: Floats) -> Bools:
    """(d,) the axes of the Floats and Ints that are fitted at x."""
    box = Space(space.parameters).box()
    is_fidelity = np.array([bool(space.fidelity and name == space.fidelity.name) for name in space.names])
    return box.free & box.active(x) & (np.array(space.domain.labels) == 0) & ~is_fidelity


def _linearised(
    matches: Matches, x: Floats, residuals: Floats, slopes: Floats, errors: Floats
) -> tuple[Floats, Floats, Bools, float, bool, bool, float]:
    """By the sandwich formula, since the weights need not suit the noise. The slopes are (k, N), their errors (k, k)."""
    seeming, identity = slopes @ slopes.T, np.eye(len(x))
    faint = FAINT**2 * np.trace(seeming) + TINY
    variance = max(np.mean(residuals**2), FAINT**4 * faint)
    fitting = np.linalg.solve(seeming + min(variance / BOUNDED**2, faint) * identity + FAINT * faint * identity, slopes)
    leverages = np.vecdot(fitting, slopes, axis=0)
    step = _bounded_step(seeming + variance / BOUNDED**2 * identity, slopes @ residuals, x)
    left = residuals + step @ slopes
    noise = scatter(list(matches.values()), left, leverages)
    is_known = not np.isnan(noise.variances).any()
    variance = max(noise.variances.mean(), FAINT**4 * faint) if is_known else faint

    # What is left of the information once the slopes' own errors are taken off, which alone would seem to pin all.
    curvatures, directions = np.linalg.eigh(seeming)
    doubts = np.vecdot(directions, errors @ directions, axis=0).clip(0)
    trusted = (curvatures - SUSPICION * doubts).clip(0)
    loose = directions**2 @ (variance / (trusted + variance / UNBOUNDED**2))
    if not is_known:
        unknown = np.full(len(x), np.nan)
        return unknown, unknown, 2 * loose**0.5 > WIDEST, 0.0, True, False, leverages.sum()

    precisions = trusted + variance / BOUNDED**2
    shrunk = np.sqrt(trusted / np.maximum(curvatures, TINY)) / precisions
    shares = ((directions * shrunk) @ directions.T @ slopes) ** 2 * noise.variances  # (k, N) of each one's variance
    spread = shares.sum(1) + directions**2 @ (variance / precisions / BOUNDED) ** 2
    freedom = 1 / (shares @ (1 / noise.freedom) / spread + TINY)
    quantile = stdtrit(freedom.clip(1, 1e6), LEVEL)
    reach = quantile * spread**0.5
    low, high = np.minimum(x + step - reach, x), np.maximum(x + step + reach, x)
    is_settled = residuals @ residuals - left @ left < SETTLED * variance
    as_good = np.quantile(noise.variances, 0.1)
    return low, high, quantile * loose**0.5 > WIDEST, as_good, is_settled, noise.is_systematic, leverages.sum()


def _bounded_step(hessian: Floats, gradient: Floats, x: Floats) -> Floats:
    """The Gauss-Newton step from x (k,) within the box."""
    root = np.linalg.cholesky(hessian / hessian.max() + 1e-14 * np.eye(len(x))).T
    target = -np.linalg.solve(root.T, gradient / hessian.max())
    return lsq_linear(root, target, bounds=(-x, 1 - x), method="bvls", tol=1e-14).x
