"""Steps to the minimum of a model within its limits, the constraints on parameters, a trust region and the box."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize

from gasbfo.arrays import Bools, Floats
from gasbfo.colony.boundaries import Boundary
from gasbfo.space.box import Box
from gasbfo.surrogate.gp import GP

PENALTY = 100.0  # on breaking a constraint, with every slope scaled to 1
MOST_AXES = 100  # the solver's time grows with their cube
DIFFERENCE = 1e-7  # the step of finite differences


def constrained_minimum(
    box: Box,
    model: GP,
    limits: Sequence[Boundary],
    centre: Floats,
    x: Floats,
    metric: Floats,
    free: Bools,
    radius: float,
) -> Floats:
    """The best point of the models' quadratic expansions at x (d,), within `radius` of `centre` in the metric.

    Only free axes move. Where the constraints cannot all be met, the point breaks the worst one least.
    """
    if not 0 < free.sum() <= MOST_AXES:
        return x
    squares, directions = eigh(metric[np.ix_(free, free)], check_finite=False)
    basis = np.zeros((box.d, len(squares)))  # the step is basis @ z, and z + offset lies in the unit ball
    basis[free] = directions * radius / np.sqrt(squares)
    offset = (x - centre)[free] @ directions * np.sqrt(squares) / radius

    parts: list[GP | Boundary] = [model, *limits]
    value = np.array([0.0] + [limit.predict(x[None])[0][0] for limit in limits])
    slope = np.array([part.gradient(x[None])[0] for part in parts]) @ basis
    bend = basis.T @ np.array([part.hessian(x) for part in parts]) @ basis
    scale = 1 / (np.linalg.norm(slope, axis=1) + 0.1 * np.linalg.norm(bend, axis=(1, 2)) + 1e-300)
    value, slope, bend = value * scale, slope * scale[:, None], bend * scale[:, None, None]
    near = np.append(False, np.abs(value[1:]) < 1e3)
    exact = _Exact(box, x, basis, free)
    width = np.linalg.norm(basis[free], axis=1)
    walls = np.vstack([basis[free], -basis[free]]) / np.tile(width, 2)[:, None]
    room = np.append(x[free] / width, (1 - x[free]) / width)
    walls, room = walls[room < 2], room[room < 2]

    # The unknowns v are z and a slack, by which every constraint may be broken.
    def cost(v: Floats) -> tuple[float, Floats]:
        turn = bend[0] @ v[:-1]
        return (slope[0] + 0.5 * turn) @ v[:-1] + PENALTY * v[-1], np.append(slope[0] + turn, PENALTY)

    def excess(z: Floats) -> Floats:
        return np.append((value + (slope + 0.5 * bend @ z) @ z)[near], exact.excess(z))

    def margins(v: Floats) -> Floats:
        z = v[:-1]
        return np.concatenate([v[-1] - excess(z), room + walls @ z, [1 - (z + offset) @ (z + offset), v[-1]]])

    def margin_slopes(v: Floats) -> Floats:
        z = v[:-1]
        soft = np.vstack([(slope + bend @ z)[near], exact.slopes(z)])
        by_slack = np.concatenate([np.ones(len(soft)), np.zeros(len(room) + 1), [1.0]])
        return np.column_stack([np.vstack([-soft, walls, -2 * (z + offset), 0 * z]), by_slack])

    start = np.append(0 * offset, excess(0 * offset).max(initial=0))
    constraints = {"type": "ineq", "fun": margins, "jac": margin_slopes}
    options = {"maxiter": 30, "ftol": 1e-9}
    z = minimize(cost, start, jac=True, method="SLSQP", constraints=constraints, options=options).x[:-1]
    return x + basis @ z if np.linalg.norm(z + offset) < 2 else x


class _Exact:
    """The constraints on parameters along x + basis @ z, scaled to unit slopes. An equality counts on both sides."""

    def __init__(self, box: Box, x: Floats, basis: Floats, free: Bools) -> None:
        self.feasibility, self.x, self.basis = box.feasibility, x, basis
        self.mixing = np.empty((0, 0))
        if self.feasibility:
            self.axes = np.flatnonzero(free & self.feasibility.involved)
            size = np.linalg.norm(self._jacobian(x), axis=1)
            rows, equality = np.diag(1 / np.where(size > 0, size, 1.0)), self.feasibility.rows.equality
            usable = (size > 0) & np.isfinite(size)
            usable &= equality | (self._residuals(x[None])[0] > -5 * size)  # the others are out of reach
            self.mixing = np.vstack([rows[usable], -rows[usable & equality]])

    def excess(self, z: Floats) -> Floats:
        if not len(self.mixing):
            return np.empty(0)
        return self.mixing @ self._residuals((self.x + self.basis @ z)[None])[0]

    def slopes(self, z: Floats) -> Floats:
        if not len(self.mixing):
            return np.empty((0, len(z)))
        return self.mixing @ self._jacobian(self.x + self.basis @ z)

    def _residuals(self, u: Floats) -> Floats:
        assert self.feasibility
        return np.nan_to_num(self.feasibility.residuals(u.clip(0, 1)), nan=1.0, posinf=1.0, neginf=-1.0)

    def _jacobian(self, u: Floats) -> Floats:
        u = u.clip(0, 1)
        steps = np.where(u < 0.5, DIFFERENCE, -DIFFERENCE)
        residuals = self._residuals(np.vstack([u, u + np.diag(steps)[self.axes]]))
        return (residuals[1:] - residuals[0]).T / steps[self.axes] @ self.basis[self.axes]
