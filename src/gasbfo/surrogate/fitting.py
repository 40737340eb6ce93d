"""Hyperparameters by Newton's method on the restricted likelihood, with the average information as its curvature.

One step costs about as much as building the model, and a few suffice, so a search can take one with every result.
"""

import numpy as np
from scipy.linalg import lapack

from gasbfo.arrays import Floats
from gasbfo.surrogate.gp import GP
from gasbfo.surrogate.kernel import Kernel

STRIDE = 1.0  # about the most that one step changes a log lengthscale


def loss(model: GP) -> float:
    """The negative log posterior of the hyperparameters, up to a constant."""
    value = (len(model.y) - 1) * np.log(model.variance) + np.log(model.mass) + 2 * model.kernel.penalty(model.theta)[0]
    if model.offset is not None:
        value += 2 * np.log(model.offset + _stretched(model.y)).sum()
    return float(0.5 * value - np.log(model.root.diagonal()).sum())


def _stretched(y: Floats) -> Floats:
    """The values at which the warp's Jacobian is taken: all but the least, which the mean uses up.

    Ties with the least count as the next value up, or the likelihood would grow without bound as the warp sharpens.
    """
    ranked = np.sort(y)
    return np.maximum(ranked[1:], ranked[min(np.searchsorted(ranked, ranked[0], "right"), len(y) - 1)])


def derivatives(model: GP) -> tuple[Floats, Floats]:
    """The gradient of `loss`, and a positive definite estimate of its Hessian: twice the average information.

    The information itself understates the curvature while the model fits badly, and steps would overshoot.
    """
    kernel, alpha = model.kernel, model.alpha
    projection = model.root.T @ model.root - np.outer(model.ones / model.mass, model.ones)
    # For each hyperparameter, with K' the covariance's derivative: the trace of projection @ K', and K' @ alpha.
    by_length, by_turn = _by_metric(model, projection)
    traces = [by_length[0], [model.nugget * (projection.diagonal() @ model.shares)]]
    pushes = [by_length[1:], model.nugget * model.shares * alpha]
    for amplitude, part in zip(model.amplitudes, model.parts, strict=True):
        traces.append([amplitude * np.vdot(projection, part)])
        pushes.append(amplitude * (part @ alpha))
    if model.offset is not None:
        change = model.offset / (model.offset + model.y)
        traces.append([2 * (model.offset / (model.offset + _stretched(model.y))).sum()])
        pushes.append(-2 * change)
    push = np.column_stack([*pushes, by_turn[1:]])
    fit = alpha @ push / model.variance
    gradient = 0.5 * (np.concatenate([*traces, by_turn[0]]) - fit)
    white = model.root @ push
    constant = model.ones @ push
    information = (white.T @ white - np.outer(constant, constant) / model.mass) / model.variance
    information -= np.outer(fit, fit) / max(len(alpha) - 1, 1)
    return gradient + kernel.penalty(model.theta)[1], information + kernel.precision


def _by_metric(model: GP, projection: Floats) -> tuple[Floats, Floats]:
    """Traces (row 0) and pushes (n rows more) for the d lengthscales, and for the off-diagonal terms."""
    kernel, z, alpha = model.kernel, model.z, model.alpha
    rotated = len(kernel.pairs[0]) > 0

    def product(a: Floats, b: Floats) -> Floats:
        return (a[:, :, None] * b[:, None]).reshape(len(a), -1) if rotated else a * b

    # A small change E of the inner product of whitened points changes K[i, j] by the sum over a and b of
    # E[a, b] (cross[i, j] z[i, a] z[j, b] + own[i, j] z[i, a] z[i, b] + own[j, i] z[j, a] z[j, b]).
    cross, own = model.slope, -0.5 * model.slope
    if model.trend:
        linear, bowl, quadratic = model.trend
        cross, own = cross + (linear + 2 * quadratic * model.parts[0]), own + bowl * model.squares
    squares = product(z, z)
    trace = product(z, (projection * cross) @ z).sum(0) + 2 * (projection * own).sum(1) @ squares
    push = product(z, (cross * alpha) @ z) + (own @ alpha)[:, None] * squares + (own.T * alpha) @ squares
    both = -2 * np.vstack([trace, push])
    turns = both[:, :0]
    if rotated:  # through the matrix exponential, from the principal directions to the axes
        gaps = np.maximum(np.abs(model.logs[:, None] - model.logs), 1e-8)
        full = model.directions @ (both.reshape(-1, *gaps.shape) * (np.sinh(gaps) / gaps)) @ model.directions.T
        a, b = kernel.pairs
        both, turns = np.einsum("ijj->ij", full), full[:, a, b] + full[:, b, a]
    return np.add.reduceat(both, np.flatnonzero(kernel.label == 0), axis=1), turns


def improved(model: GP) -> GP:
    """The model after one damped Newton step, which is shortened or left out if it does harm."""
    gradient, curvature = derivatives(model)
    kernel = model.kernel
    damping = np.abs(gradient) / STRIDE + 0.01 * curvature.diagonal()
    damping[kernel.variances] *= 0.5
    damping[kernel.turns] += kernel.d
    _, step, failed = lapack.dposv(curvature + np.diag(damping), gradient)
    if failed or not np.isfinite(step).all():
        return model
    step /= max(1, np.abs(step[: kernel.d]).max() / STRIDE, np.abs(step).max() / 3)
    before = loss(model)
    for _ in range(2):
        better = model.refitted((model.theta - step).clip(kernel.centre - 20, kernel.centre + 14))
        harm, promised = loss(better) - before, gradient @ step
        if harm <= 0:
            return better
        step *= max(0.5 * promised / (promised + harm), 0.1)
    return model


def converged(model: GP, steps: int) -> GP:
    """The model after `steps` Newton steps, or fewer if they stop paying."""
    for _ in range(steps):
        last, model = model, improved(model)
        if steps == 1 or not loss(last) - loss(model) > 0.1:
            break
    return model


def fit(kernel: Kernel, x: Floats, y: Floats, start: Floats | None = None, steps: int = 10) -> GP:
    """A fitted GP, from the hyperparameters `start` or the prior's mean."""
    return converged(GP(kernel, kernel.centre if start is None else start, x, y), steps)
