"""Moving infeasible points onto the boundary of the feasible region.

Constraints are only ever evaluated at points of the space: inside the bounds, and on the steps.
"""

from typing import TYPE_CHECKING

import numpy as np

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.space.feasibility import Feasibility

if TYPE_CHECKING:
    from gasbfo.space.box import Box

MARGIN = 1e-11  # how far inside an inequality to land, in the unit box
DIFFERENCE = 1e-8  # the step of finite differences on a continuous axis
MOST_CALLS = 200  # evaluations of Python constraints for one Jacobian of a batch
MOST_CELLS = 300_000  # numbers in the points behind one Jacobian of a batch


def project(box: "Box", feasibility: Feasibility, u: Floats, patient: bool = False) -> tuple[Floats, Bools, Bools]:
    """Gauss-Newton from snapped rows: the rows, which of them are now feasible, and which were worked on.

    To bound the cost, only an even selection of the infeasible rows is worked on if there are very many.
    """
    u = u.copy()
    residuals = feasibility.residuals(u)
    done = feasibility.met(residuals).all(axis=1)
    axes = np.flatnonzero(feasibility.involved & box.free & ~box.categorical)
    most = MOST_CALLS if feasibility.calls_functions else MOST_CELLS // max(box.d, residuals.shape[1])
    most = max(4, most * (4 if patient else 1) // (len(axes) + 1))
    rows = np.flatnonzero(~done)
    if len(rows) > most:
        rows = rows[np.arange(most) * len(rows) // most]
    tried = np.zeros(len(u), dtype=bool)
    tried[rows] = True
    residuals = residuals[rows]
    for iteration in range((40 if patient else 10) if len(axes) else 0):
        if not len(rows):
            break
        before = u[rows]
        with np.errstate(all="ignore"):
            u[rows] = after = _step(box, feasibility, before, residuals, axes, iteration)
        residuals = feasibility.residuals(after)
        done[rows] = feasibility.met(residuals).all(axis=1)
        going = ~done[rows] & ((after != before).any(axis=1) | box.levels[axes].any())
        rows, residuals = rows[going], residuals[going]
    return u, done, tried


def _step(box: "Box", feasibility: Feasibility, u: Floats, residuals: Floats, axes: Ints, iteration: int) -> Floats:
    """Solve the linearised constraints. Rounding undoes part of that, so the steps take turns at making up for it."""
    discrete = box.levels[axes] > 0
    jacobian, steps = _jacobian(box, feasibility, u, residuals, axes)
    norms = np.sqrt(np.einsum("mka,mka->mk", jacobian, jacobian))
    usable = np.isfinite(norms) & (norms > 0) & np.isfinite(residuals)
    jacobian = np.where(usable[..., None], jacobian / norms[..., None], 0.0)
    equality = feasibility.rows.equality
    distance = np.where(usable, residuals / norms + MARGIN * ~equality, 0.0)
    u = u.copy()
    if discrete.any() and iteration % 4 == 3:
        _nudge(box, u, jacobian * np.abs(steps)[:, None, :], distance, equality, axes)
    else:
        if not discrete.all() and iteration % 4:
            jacobian = jacobian * ~discrete
        u[:, axes] += _shortest_move(jacobian, distance, equality, u[:, axes])
    return box.snap(u)


def _jacobian(box: "Box", feasibility: Feasibility, u: Floats, residuals: Floats, axes: Ints) -> tuple[Floats, Floats]:
    """(m, k, a) finite differences towards the middle of the box, and the (m, a) steps that they took."""
    here = u[:, axes]
    inwards = np.where(here < 0.5, 1.0, -1.0)
    there = here + DIFFERENCE * inwards
    for i in np.flatnonzero(box.levels[axes]):
        there[:, i] = box.shifted(here[:, i], axes[i], inwards[:, i] * np.ceil(DIFFERENCE * box.levels[axes[i]]))
    moved = np.repeat(u.T[:, None, :], len(axes), axis=1)  # (d, a, m), so that each parameter's values are contiguous
    moved[axes, np.arange(len(axes))] = there.T
    changed = feasibility.residuals(moved.reshape(box.d, -1).T).reshape(len(axes), len(u), -1)
    return (changed - residuals).transpose(1, 2, 0) / (there - here)[:, None, :], there - here


def _shortest_move(jacobian: Floats, distance: Floats, equality: Bools, u: Floats) -> Floats:
    """The least move with distance + jacobian @ move <= 0 (or == 0) that stays in the box, by an active-set method.

    Each round takes in the most broken inequality, lets go of those that pull outwards, and pins the axes that
    have left the box to their bounds.
    """
    m, k, a = jacobian.shape
    result = np.zeros((m, a))
    rows = np.arange(m)
    active = equality | (distance >= np.maximum(np.where(equality, 0.0, distance).max(axis=1, keepdims=True), 1e-300))
    pinned, move = np.zeros((m, a), dtype=bool), np.zeros((m, a))
    for _ in range(min(k, a) + 4):
        held = np.where(pinned, move, 0.0)
        system = jacobian * (active[:, :, None] & ~pinned[:, None, :])
        wanted = (distance + np.einsum("mka,ma->mk", jacobian, held)) * active
        gram = system @ system.transpose(0, 2, 1) + 1e-13 * np.eye(k)
        multipliers = wanted / gram[:, 0] if k == 1 else np.linalg.solve(gram, wanted[..., None])[..., 0]
        free_move = held - np.einsum("mka,mk->ma", system, multipliers)
        result[rows] = move = np.minimum(np.maximum(free_move, -u), 1 - u)
        released = active & ~equality & (multipliers < 0)
        settled = ~released.any(axis=1, keepdims=True)
        outside = (move != free_move) & settled
        left = np.where(active, 0.0, distance + np.einsum("mka,ma->mk", jacobian, move))
        added = (left >= np.maximum(left.max(axis=1, keepdims=True), MARGIN / 2)) & settled
        going = (released | added).any(axis=1) | outside.any(axis=1)
        if not going.any():
            break
        active, pinned = ((active & ~released) | added)[going], (pinned | outside)[going]
        rows, jacobian, distance, u, move = rows[going], jacobian[going], distance[going], u[going], move[going]
    return result


def _nudge(box: "Box", u: Floats, per_level: Floats, distance: Floats, equality: Bools, axes: Ints) -> None:
    """In place: single moves of one level, each the one that leaves least broken by the linear model."""
    discrete = box.levels[axes] > 0
    axes, rows = axes[discrete], np.arange(len(u))
    effects = np.concatenate([per_level[..., discrete], -per_level[..., discrete]], axis=2)  # (m, k, 2a)

    def broken(distance: Floats) -> Floats:
        return np.square(np.where(equality[:, None], distance, np.maximum(distance, 0.0))).sum(axis=1)

    targets = np.column_stack([box.shifted(u[:, j], j, sign) for sign in (1.0, -1.0) for j in axes])
    blocked = targets == np.tile(u[:, axes], 2)
    for _ in range(len(axes)):
        after = np.where(blocked, np.inf, broken(distance[..., None] + effects))
        best = after.argmin(axis=1)
        better = rows[after[rows, best] < broken(distance[..., None])[:, 0] * (1 - 1e-9)]
        if not len(better):
            break
        best = best[better]
        u[better, axes[best % len(axes)]] = targets[better, best]
        distance[better] += effects[better, :, best]
        blocked[better, best] = blocked[better, (best + len(axes)) % (2 * len(axes))] = True


def bisect(box: "Box", u: Floats, anchors: Floats) -> tuple[Floats, Bools]:
    """The last feasible point on the line from each anchor to its row, and whether it is a new one."""
    assert box.feasibility
    found, inside, reach = anchors.copy(), np.zeros((len(u), 1)), 1.0
    for _ in range(0 if box.feasibility.rows.equality.any() else 16):
        reach /= 2
        middle = box.snap(anchors + (inside + reach) * (u - anchors))
        feasible = box.feasible(middle)
        found[feasible] = middle[feasible]
        inside[feasible] += reach
    return found, (found != anchors).any(axis=1)
