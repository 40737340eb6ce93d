"""Hyperparameters by Newton's method on the restricted likelihood, with the average information as its curvature.

That is AI-REML (Gilmour, Thompson and Cullis, 1995). One step costs about as much as building the model, and a few
suffice, so a search can take one with every result.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from gasbfo.arrays import Floats
from gasbfo.gp.regression import GP

STRIDE = 1.0  # about the most that one step changes a log lengthscale, since the curvature holds no further
LONGEST_STRIDE = 3.0  # and any other hyperparameter: a log variance has further to go, and the loss is flatter in it
RIDGE = 0.01  # share of the curvature's diagonal that is added, for hyperparameters that do the same
REACH = (-20.0, 14.0)  # from the prior's mean; beyond, covariances lose all their digits
SHORTEST_RETRY = 0.1  # share of a step that did harm
CONVERGED = 0.1  # a gain in log density that changes no prediction worth the name


def loss(gp: GP) -> float:
    """The negative log posterior of the hyperparameters, up to a constant."""
    half_log_determinant = -np.log(gp.root.diagonal()).sum() - np.log(gp.basis_root.diagonal()).sum()
    log_jacobian = -(np.log(gp.warp.offset) + _jacobian_points(gp)).sum()
    return 0.5 * gp.freedom * np.log(gp.variance) + half_log_determinant - log_jacobian + gp.penalty[0]


def _jacobian_points(gp: GP) -> Floats:
    """The warped values at which the warp's slope counts: all but the least, which the mean uses up.

    Ties with the least count as the next value up, or the likelihood would grow without bound as the warp sharpens.
    """
    ranked = np.sort(gp.warped)
    runner_up = min(np.searchsorted(ranked, ranked[0], "right"), len(ranked) - 1)
    rest, floor = ranked[1:], ranked[runner_up]
    return np.maximum(rest, floor)


def derivatives(gp: GP) -> tuple[Floats, Floats]:
    """The gradient of `loss`, and a positive definite estimate of its Hessian: twice the average information.

    The information itself understates the curvature while the model fits badly, and steps would overshoot.
    """
    prior, alpha = gp.prior, gp.alpha
    projection = gp.root.T @ gp.root - gp.basis_gain @ gp.basis_gain.T  # P, with alpha = P y
    # A column for each hyperparameter, with K' the covariance's derivative: tr(P K') in row 0, and K' alpha below it.
    columns = np.empty((1 + len(alpha), len(gp.theta)))
    traces, variates = columns[0], columns[1:]
    columns[:, prior.lengthscales], columns[:, prior.rotation] = _by_metric(gp, projection)
    noise = gp.nugget * gp.noise_shares
    traces[prior.variances] = [projection.diagonal() @ noise, *(np.vdot(projection, part) for part in gp.parts[1:])]
    variates[:, prior.variances] = np.transpose([noise * alpha, *(part @ alpha for part in gp.parts[1:])])
    traces[prior.offset] = 2 * np.exp(-_jacobian_points(gp)).sum()
    variates[:, prior.offset] = -2 * np.exp(-gp.warped)[:, None]

    fit = alpha @ variates / gp.variance
    information = variates.T @ (projection @ variates) / gp.variance - np.outer(fit, fit) / max(gp.freedom, 1)
    return 0.5 * (traces - fit) + gp.penalty[1], information + prior.precision


def _by_metric(gp: GP, projection: Floats) -> tuple[Floats, Floats]:
    """The columns of `derivatives` for the lengthscales, and for the rotation."""
    metric, z, alpha = gp.prior.metric, gp.whitened, gp.alpha
    # A small change E of the inner product of whitened points changes K[i, j] by the sum over a and b of
    # E[a, b] (by_product[i, j] z[i, a] z[j, b] + by_norm[i, j] z[i, a] z[i, b] + by_norm[j, i] z[j, a] z[j, b]).
    by_product, by_norm = gp.kernel.slopes(gp.features, gp.features)
    squares = metric.products(z, z)
    traces = metric.products(z, (projection * by_product) @ z).sum(0) + 2 * np.vecdot(projection, by_norm) @ squares
    variates = metric.products(z, (by_product * alpha) @ z)
    variates += (by_norm @ alpha)[:, None] * squares + (by_norm.T * alpha) @ squares
    return metric.chain(np.vstack([traces, variates]), gp.log_lengthscales, gp.directions)


def fitted(gp: GP, steps: int) -> GP:
    """The model after `steps` Newton steps, or fewer if they stop paying."""
    for _ in range(steps):
        gp, gain = _newton_step(gp)
        if gain < CONVERGED:
            break
    return gp


def _newton_step(gp: GP) -> tuple[GP, float]:
    """The model after a damped step, which is shortened or left out if it does harm; and what that gained."""
    prior, (gradient, curvature) = gp.prior, derivatives(gp)
    damping = np.abs(gradient) / STRIDE + RIDGE * curvature.diagonal()
    damping[prior.variances] /= 2
    damping[prior.rotation] += prior.metric.d
    _, step, failed = lapack.dposv(curvature + np.diag(damping), gradient)
    if failed or not np.isfinite(step).all():
        return gp, 0.0
    step /= max(1, np.abs(step[prior.lengthscales]).max() / STRIDE, np.abs(step).max() / LONGEST_STRIDE)
    before = loss(gp)
    for _ in range(2):
        moved = replace(gp, theta=(gp.theta - step).clip(prior.centre + REACH[0], prior.centre + REACH[1]))
        gain, promised = before - loss(moved), gradient @ step
        if gain >= 0:
            return moved, gain
        step *= max(0.5 * promised / (promised - gain), SHORTEST_RETRY)  # to the minimum of a parabola
    return gp, 0.0
