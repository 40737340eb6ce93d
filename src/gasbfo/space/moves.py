"""Moves that mend linearised constraints, for m points at once.

Each constraint is scaled to a unit normal, so its residual is a signed distance: positive where it is broken.
"""

import numpy as np

from gasbfo.arrays import Bools, Floats, Ints


def shortest_move(normals: Floats, distance: Floats, equality: Bools, u: Floats) -> tuple[Floats, Bools]:
    """The least move with distance + normals @ move <= 0 (== 0 for equalities) that keeps u in the unit box.

    Shapes are (m, k, a), (m, k), (m, k) and (m, a). Also returns the (m, k) constraints that the move ends on.
    It is an active-set method: each round takes in the most broken inequalities, lets go of those that pull
    outwards, and pins the axes that have left the box to their bounds.
    """
    m, k, a = normals.shape
    moves, touching = np.zeros((m, a)), np.zeros((m, k), dtype=bool)
    rows = np.arange(m)
    active = equality | _most_broken(np.where(equality, 0.0, distance))
    pinned, move = np.zeros((m, a), dtype=bool), np.zeros((m, a))
    for _ in range(min(k, a, 8) + 4):
        held = move * pinned
        system = normals * (active[:, :, None] & ~pinned[:, None, :])
        wanted = (distance + np.einsum("mka,ma->mk", normals, held)) * active
        gram = system @ system.transpose(0, 2, 1) + 1e-13 * np.eye(k)
        multipliers = wanted / gram[:, 0] if k == 1 else np.linalg.solve(gram, wanted[..., None])[..., 0]
        unbounded = held - np.einsum("mka,mk->ma", system, multipliers)
        furthest_down, furthest_up = -u, 1 - u
        move = np.maximum(unbounded, furthest_down)
        move = np.minimum(move, furthest_up)
        moves[rows], touching[rows] = move, active
        released = active & ~equality & (multipliers < 0)
        settled = ~released.any(axis=1, keepdims=True)
        outside = (move != unbounded) & settled
        added = _most_broken(np.where(active, 0.0, distance + np.einsum("mka,ma->mk", normals, move))) & settled
        going = (released | added).any(axis=1) | outside.any(axis=1)
        if not going.any():
            break
        active, pinned, move = ((active & ~released) | added)[going], (pinned | outside)[going], move[going]
        rows, normals, distance, equality, u = rows[going], normals[going], distance[going], equality[going], u[going]
    return moves, touching


def _most_broken(distance: Floats) -> Bools:
    return distance >= np.maximum(0.5 * distance.max(axis=1, keepdims=True), 1e-15)


def level_moves(per_level: Floats, distance: Floats, equality: Bools, can_rise: Bools, can_fall: Bools) -> Ints:
    """(m, a) moves of -1, 0 or 1 level, given the (m, k, a) change of distance that one level up makes.

    Greedy: each round takes the single move that leaves least broken.
    """
    m, _, a = per_level.shape
    effects = np.concatenate([per_level, -per_level], axis=2)
    allowed = np.hstack([can_rise, can_fall])
    moves, rows, distance = np.zeros((m, a), dtype=np.intp), np.arange(m), distance[..., None].copy()

    def broken(distance: Floats) -> Floats:
        return np.square(np.where(equality[:, None], distance, np.maximum(distance, 0.0))).sum(axis=1)

    for _ in range(a):
        after = np.where(allowed[rows], broken(distance[rows] + effects[rows]), np.inf)
        better = after.min(axis=1) < broken(distance[rows])[:, 0] * (1 - 1e-9)
        rows, best = rows[better], after.argmin(axis=1)[better]
        if not len(rows):
            break
        moves[rows, best % a] = np.where(best < a, 1, -1)
        distance[rows, :, 0] += effects[rows, :, best]
        allowed[rows, best % a] = allowed[rows, best % a + a] = False
    return moves
