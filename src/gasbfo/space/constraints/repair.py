"""Moving infeasible points onto the boundary of the feasible region, where optima usually lie.

Constraints are only ever evaluated at points of the space: inside the bounds, and on the steps.
"""

from functools import cached_property

import numpy as np

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.space.constraints.feasibility import PROBES, Feasibility
from gasbfo.space.moves import level_moves, shortest_move
from gasbfo.space.unconstrained import UnconstrainedBox

MARGIN = 1e-11  # how far inside an inequality to aim, in the unit box
ON_BOUNDARY = 1e-8  # a point further inside than this is brought back
DIFFERENCE = 1e-8  # the step of finite differences on a continuous axis
LONGEST_STEP = 0.5  # on any axis, where constraints are curved
STRETCHES = np.array([1.0, 0.25, 2.0, 4.0])  # multiples of a step that are tried when it gains little
# One iteration on a batch costs at most this many calls of Python constraints, or arrays of this many numbers.
MOST_CALLS = 300
MOST_CELLS = 500_000


class Projector:
    """Gauss-Newton on the broken constraints, for a batch of snapped rows."""

    def __init__(self, box: UnconstrainedBox, feasibility: Feasibility) -> None:
        self._box, self._feasibility = box, feasibility
        self._axes = np.flatnonzero(feasibility.involved & box.free & ~box.categorical)
        self._discrete = box.levels[self._axes] > 0

    @cached_property
    def capacity(self) -> int:
        """How many rows one call works on. Of more infeasible rows than that, it takes an even selection."""
        k, a = len(self._feasibility.rows.owner), len(self._axes)
        evaluations = 1 if self._slopes is not None else a + 1
        most = MOST_CELLS // (evaluations * (self._box.d + k) + k * (k + a))
        return max(4, min(most, MOST_CALLS // evaluations) if self._feasibility.calls_functions else most)

    def repair(self, u: Floats, anchors: Floats, middle: Floats) -> tuple[Floats, Bools]:
        """The rows, and which of them are now feasible."""
        found, feasible = self.project(u)
        if not feasible.all() and not self._feasibility.rows.equality.any():  # a line leaves an equality at once
            most = MOST_CALLS // 8 if self._feasibility.calls_functions else self.capacity
            rest = _evenly(np.flatnonzero(~feasible), most)
            found[rest], feasible[rest] = self._bisect(u[rest], self._box.snap(anchors[rest]), middle)
        return found, feasible

    def project(self, u: Floats, iterations: int = 10) -> tuple[Floats, Bools]:
        """As `repair`, with no need of a known feasible point."""
        found, residuals = u.copy(), self._feasibility.residuals(u)
        feasible = self._feasibility.all_met(residuals)
        rows = _evenly(np.flatnonzero(~feasible), self.capacity)
        u, residuals = u[rows], residuals[rows]
        overshot = np.zeros(residuals.shape, dtype=bool)
        least, stalled = np.full(len(rows), np.inf), np.zeros(len(rows))
        for iteration in range(iterations if len(self._axes) else 0):
            if not len(rows):
                break
            before = u
            with np.errstate(all="ignore"):
                u, residuals, overshot, miss = self._step(u, residuals, overshot, iteration)
            met = self._feasibility.all_met(residuals)
            found[rows[met]], feasible[rows[met]] = u[met], True
            stalled = np.where(miss < 0.9 * least, 0, stalled + 1)
            hopeful = stalled < 4 if self._discrete.any() else (stalled < 2) & (u != before).any(axis=1)
            going = (~met | overshot.any(axis=1)) & hopeful
            rows, u, residuals, overshot = rows[going], u[going], residuals[going], (overshot & met[:, None])[going]
            least, stalled = np.fmin(least, miss)[going], stalled[going]
        return found, feasible

    def _step(
        self, u: Floats, residuals: Floats, overshot: Bools, iteration: int
    ) -> tuple[Floats, Floats, Bools, Floats]:
        """The next rows, their residuals, the constraints that they are too far inside of, and how far off they are.

        Rounding undoes part of a step, so with discrete axes the iterations take turns: all axes, twice the
        continuous ones (if any), then single levels.
        """
        axes, discrete, equality = self._axes, self._discrete, self._feasibility.rows.equality
        jacobian = self._jacobian(u, residuals, DIFFERENCE) if self._slopes is None else self._slopes
        norms = np.sqrt(np.einsum("mka,mka->mk", jacobian, jacobian))
        usable = np.isfinite(norms) & (norms > 0) & np.isfinite(residuals)
        scale = np.where(usable, 1 / norms, 0.0)
        normals = np.where(usable[..., None], jacobian * scale[..., None], 0.0)
        distance = np.where(usable, residuals * scale, 0.0)
        move = np.zeros(u.shape)
        if discrete.any() and iteration % 4 == 3:
            move[:, axes[discrete]] = self._by_levels(u, normals[..., discrete], distance, residuals)
            touching = np.zeros_like(overshot)
        else:
            if not discrete.all() and iteration % 4:
                normals = normals * ~discrete
            aim = distance + MARGIN * (usable & ~equality)
            move[:, axes], touching = shortest_move(normals, aim, equality | overshot, u[:, axes])
            touching &= (normals[..., ~discrete] != 0).any(axis=2)  # on steps alone, the boundary cannot be met
        if self._slopes is None:
            move /= np.maximum(np.abs(move).max(axis=1, keepdims=True) / LONGEST_STEP, 1.0)

        def missed(residuals: Floats, rows: Bools | slice = slice(None)) -> Floats:
            distance = residuals * scale[rows]
            is_tight, either_side, beyond = equality | touching[rows], np.abs(distance), np.maximum(distance, 0.0)
            return np.where(is_tight, either_side, beyond).sum(axis=-1)

        after = self._box.snap(u + move)
        reached = self._feasibility.residuals(after)
        miss = missed(reached)
        slow = ~(miss <= 0.2 * missed(residuals) + ON_BOUNDARY)
        if self._slopes is None and slow.any():
            tries = self._box.snap(u[slow] + STRETCHES[:, None, None] * move[slow])
            results = self._feasibility.residuals(tries.reshape(-1, self._box.d)).reshape(*tries.shape[:2], -1)
            misses = np.fmin(missed(results, slow), np.inf)
            best = misses.argmin(axis=0), np.arange(slow.sum())
            after[slow], reached[slow], miss[slow] = tries[best], results[best], misses[best]
        return after, reached, touching & ~equality & (reached * scale < -ON_BOUNDARY), miss

    def _by_levels(self, u: Floats, normals: Floats, distance: Floats, residuals: Floats) -> Floats:
        axes = self._axes[self._discrete]
        up, down = (np.column_stack([self._box.shifted(u[:, j], j, sign) - u[:, j] for j in axes]) for sign in (1, -1))
        # On steps a point may lie exactly on the boundary. That is allowed, unless the inequality is strict.
        distance = np.where(self._feasibility.met(residuals), np.minimum(distance, 0.0), distance)
        distance += np.where((residuals > 0) & (distance < MARGIN), MARGIN, 0.0)
        per_level = normals * np.maximum(up, -down)[:, None, :]
        levels = level_moves(per_level, distance, self._feasibility.rows.equality, up > 0, down < 0)
        return up * (levels > 0) + down * (levels < 0)

    def _jacobian(self, u: Floats, residuals: Floats, step: float) -> Floats:
        """(m, k, a) finite differences towards the middle of the box, over at least one level of a discrete axis."""
        box, axes = self._box, self._axes
        here = u[:, axes]
        inwards = np.where(here < 0.5, 1.0, -1.0)
        there = here + step * inwards
        for i in np.flatnonzero(self._discrete):
            there[:, i] = box.shifted(here[:, i], int(axes[i]), inwards[:, i] * np.ceil(step * box.levels[axes[i]]))
        moved = np.repeat(u.T[:, None, :], len(axes), axis=1)  # (d, a, m): each parameter's values are contiguous
        moved[axes, np.arange(len(axes))] = there.T
        changed = self._feasibility.residuals(moved.reshape(box.d, -1).T).reshape(len(axes), len(u), -1)
        return (changed - residuals).transpose(1, 2, 0) / (there - here)[:, None, :]

    @cached_property
    def _slopes(self) -> Floats | None:
        """The (1, k, a) Jacobian if it is the same throughout the box, as for linear constraints; else None."""
        if not len(self._axes):
            return None
        u = self._box.snap(np.random.default_rng(0).random((PROBES, self._box.d)))
        residuals = self._feasibility.residuals(u)
        with np.errstate(all="ignore"):
            slopes = self._jacobian(u[:1], residuals[:1], 0.25)
            error = residuals - residuals[0] - (u - u[0])[:, self._axes] @ slopes[0].T
            return slopes if (np.abs(error) <= 1e-10 * np.abs(slopes[0]).sum(axis=1)).all() else None

    def _bisect(self, u: Floats, anchors: Floats, middle: Floats) -> tuple[Floats, Bools]:
        """Where the line from each row to a point by its anchor enters the region, and whether that is a new point.

        Anchors usually lie on the boundary, from where a line to an infeasible row leaves at once. So the line
        starts further in: towards the region's `middle`, by about as far as the row is from the anchor.
        """
        box, loose = self._box, ~self._feasibility.involved
        anchors = np.where(loose, u, anchors)
        inwards = np.where(loose | box.categorical, 0.0, middle - anchors)
        share = np.linalg.norm(u - anchors, axis=1) / np.maximum(np.linalg.norm(inwards, axis=1), 1e-300)
        deeper = box.snap(anchors + np.minimum(share, 1.0)[:, None] * inwards)
        found = np.where(self._feasibility.holds(deeper)[:, None], deeper, anchors)
        start, inside, moved = found.copy(), np.zeros((len(u), 1)), np.zeros(len(u), dtype=bool)
        for halvings in range(1, 15):
            halfway = box.snap(start + (inside + 0.5**halvings) * (u - start))
            feasible = self._feasibility.holds(halfway)
            found[feasible] = halfway[feasible]
            inside[feasible] += 0.5**halvings
            moved |= feasible
        return found, moved & (found != anchors).any(axis=1)


def _evenly(rows: Ints, most: int) -> Ints:
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]
