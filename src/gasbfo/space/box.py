"""The space as the search sees it: a unit box whose axes are continuous, ordered or categorical."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.space.axes import Axis, Continuous, Stepped
from gasbfo.space.conditions import Conditions
from gasbfo.space.constraints.feasibility import Feasibility
from gasbfo.space.constraints.forms import Text
from gasbfo.space.constraints.repair import Projector
from gasbfo.space.messages import listed
from gasbfo.space.parameters import Float
from gasbfo.space.unconstrained import MOST_LEVELS, UnconstrainedBox
lazy from gasbfo.space.constraints.sieve import Levels, Sieve, Sifted

SAME = 1e-11  # points this near on every axis of the unit box differ by round-off alone
LARGEST_GRID = 200_000
EFFORT = 20_000_000  # the sieve's cells times their axes: a few seconds
CALL = 5  # a call of a constraint function costs about as much as so many of those
FEW = 8  # feasible points; a search that has met no more may have missed whole regions


class Box(UnconstrainedBox):
    """The box under the space's constraints. Methods take (m, d) arrays."""

    def __init__(
        self,
        axes: Mapping[str, Axis],
        conditions: Conditions,
        feasibility: Feasibility | None = None,
        held: Mapping[int, float] | None = None,
    ) -> None:
        super().__init__(axes, conditions, held)
        self.feasibility = feasibility
        self.constrained = feasibility is not None
        if feasibility:
            self._projector = Projector(self, feasibility)
            self._witnesses = self._find_feasible(feasibility)

    @classmethod
    def unit(cls, d: int) -> Box:
        axes = {f"x{j}": Continuous(Float(0.0, 1.0)) for j in range(d)}
        return cls(axes, Conditions(axes))

    def holding(self, positions: Mapping[int, float]) -> Box:
        """The box with these axes held too. Raises ValueError if no feasible point is found there."""
        return Box(self._axes_by_name, self._conditions, self.feasibility, self._held | dict(positions))

    def feasible(self, u: Floats) -> Bools:
        """(m,)"""
        u = np.atleast_2d(u)
        if self.feasibility is None:
            return np.ones(len(u), dtype=bool)
        return self.feasibility.holds(u)

    def repair(self, u: Floats, anchor: Floats | None = None) -> Floats:
        """Snapped and feasible rows, in order; those that cannot be repaired cheaply are left out.

        An infeasible row moves to the nearest point just inside the boundary, or, failing that, to where the line to
        the feasible `anchor` (one point, or one for each row) crosses it.
        """
        u, repaired = self.repair_rows(u, anchor)
        return u[repaired] if self.constrained else u

    def repair_rows(self, u: Floats, anchor: Floats | None = None) -> tuple[Floats, Bools]:
        """As `repair`, but every row is returned, with (m,) flags that say which are feasible."""
        start = self.snap(np.atleast_2d(u))
        if self.feasibility is None:
            return start, np.ones(len(start), dtype=bool)
        anchors = self._witnesses[np.arange(len(start)) % len(self._witnesses)] if anchor is None else anchor
        return self._projector.repair(start, np.broadcast_to(anchors, start.shape), self._witnesses.mean(axis=0))

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """n feasible points: uniform where enough of the box is feasible, and spread over the region otherwise."""
        u = self.snap(rng.random((n, self.d)))
        if self.feasibility is None or n == 0:
            return u
        found = u[self.feasible(u)]
        if len(found) < n and not self.feasibility.rows.equality.any():
            u = self.snap(rng.random((min(8 * n, 4_000), self.d)))
            found = np.vstack([found, u[self.feasible(u)]])
        return found[:n] if len(found) >= n else np.vstack([found, self._scatter(n - len(found), found, rng)])

    def _scatter(self, n: int, found: Floats, rng: np.random.Generator) -> Floats:
        """Points in a region too small to hit by chance. Repair finds its boundary, and mixing those fills it."""
        assert self.feasibility
        edge = np.vstack([found, self.repair(rng.random((n, self.d))), self._witnesses])
        edge = rng.permutation(np.unique(edge, axis=0))
        u = edge[np.arange(n) % len(edge)]
        loose, mixed = ~self.feasibility.involved, self.feasibility.involved & ~self.categorical
        for reach in (1.0, 0.5):
            others = edge[rng.integers(len(edge), size=n)]
            tries = u + reach * rng.random((n, 1)) * (others - u) * mixed
            tries += 0.1 * np.ptp(edge, axis=0) * rng.normal(size=u.shape) * mixed * (rng.random((n, 1)) < 0.5)
            tries, repaired = self.repair_rows(np.where(loose, rng.random(u.shape), tries), u)
            u = np.where(repaired[:, None], tries, u)
        return u

    def neighbours(self, u: Floats) -> Floats:
        """The feasible points one level up or down an ordered axis from u, or at another level of a categorical one."""
        u = self.snap(u)
        blocks = [np.empty((0, self.d))]
        for j in np.flatnonzero((self.levels > 0) & self.free & self.active(u)).tolist():
            if self.categorical[j]:
                positions = self._axes[j].position(np.arange(self.levels[j]))
            else:
                positions = self.shifted(u[j], j, np.array([-1.0, 1.0]))
            blocks.append(_spread(u[None], j, positions[positions != u[j]]))
        rows = self.snap(np.vstack(blocks))
        return rows[self.feasible(rows)]

    def grid(self) -> Floats:
        """Every feasible point of a finite space. The array is shared, and read-only."""
        return self._grid

    @cached_property
    def _grid(self) -> Floats:
        rows = self._listing()
        rows = rows[self.feasible(rows)]
        rows.flags.writeable = False
        return rows

    @cached_property
    def listed(self) -> Sifted:
        """As `grid`, for any space: the feasible points that a bounded search finds, and whether they are all."""
        return Sifted(self.grid(), complete=True) if self.size <= LARGEST_GRID else self._sift(self.free)

    def _sift(self, moving: Bools) -> Sifted:
        """The feasible points that differ from the resting one on the discrete ones among these axes."""
        columns = np.flatnonzero(moving & (self.levels > 0)).tolist()
        if not columns or not self.feasibility:
            return Sifted(np.empty((0, self.d)), complete=False)
        axes = {self._names[j]: self._axes[j] for j in columns}
        exact = bool(self.levels[moving].all())

        def placed(levels: Levels) -> Floats:
            nonlocal exact
            u = np.tile(self.resting, (len(levels), 1))
            for j, level in zip(columns, levels.T, strict=True):
                u[:, j] = self._axes[j].position(level.astype(float))
                exact &= bool((self._axes[j].level(u[:, j]) == level).all() and level.max(initial=0) < MOST_LEVELS)
            return self.snap(u)

        texts = [each for each in self.feasibility.constraints if isinstance(each, Text)]
        named = {name for each in texts for name in each.names}
        stepped = {name: axis for name, axis in axes.items() if isinstance(axis, Stepped)}
        sieve = Sieve(
            counts={name: axis.levels for name, axis in axes.items()},
            statements=[part for each in texts for part in each.expression.parts],
            ordered={name: axis for name, axis in stepped.items() if name in named and not axis.parameter.when},
            feasible=lambda levels: self.feasible(placed(levels)),
        )
        cost = self.d + len(sieve.statements) + CALL * self.feasibility.calls_functions
        levels, complete = sieve.sift(LARGEST_GRID // len(columns), EFFORT // cost)
        return Sifted(np.unique(placed(levels), axis=0), complete and exact)

    def _listing(self) -> Floats:
        if self.size > LARGEST_GRID:
            raise ValueError(f"Only a space of at most {LARGEST_GRID:,} points can be listed")
        rows = self.snap(self.resting[None])
        for j in self._conditions.order:
            active = self.active(rows)[:, j]
            if self.free[j] and active.any():
                positions = self._axes[j].position(np.arange(self.levels[j]))
                rows = self.snap(np.vstack([rows[~active], _spread(rows[active], j, positions)]))
        return rows

    def _find_feasible(self, feasibility: Feasibility) -> Floats:
        """Some feasible points, the same in every run. The search is bounded, whatever the constraints."""
        rng = np.random.default_rng(0)
        found = np.empty((0, self.d))
        never_met = np.ones(len(feasibility.rows.owner), dtype=bool)
        for count in (64, 512, 4_096, 32_768, 65_536):
            if self.size <= min(4 * count, LARGEST_GRID):
                found = rng.permutation(self.grid())
                if not len(found):
                    never_met &= ~feasibility.met(feasibility.residuals(self._listing())).any(axis=0)
                break
            u = rng.random((min(count, 1_000_000 // (self.d + len(never_met))), self.d))
            u[1::3] = 1.5 * u[1::3] - 0.25  # reaches faces and corners too
            u, batch = self.snap(u), min(count, self._projector.capacity, 1_024)
            projected, repaired = self._projector.project(u[:batch], iterations=60)
            met = feasibility.met(feasibility.residuals(np.vstack([projected, u])))
            found = np.vstack([found, projected[repaired], u[batch:][met[len(projected) + batch :].all(axis=1)]])
            never_met &= ~met.any(axis=0)
            if len(found) >= FEW or (len(found) and count > 512):
                break
        if len(found) < FEW and self.size > LARGEST_GRID:
            found = np.vstack([found, rng.permutation(self._sift(self.free & feasibility.involved).found)])
        if not len(found):
            labels = feasibility.labels(never_met if never_met.any() else ~never_met)
            held = ", with the fixed values," if self._held else ""
            culprits = listed(labels) + (" together" if len(labels) > 1 else "")
            hint = " A tiny region is found only if constraints return numbers." * feasibility.calls_functions
            raise ValueError(f"No feasible point was found: nothing within the bounds{held} meets {culprits}.{hint}")
        return found[:64]


def _spread(rows: Floats, j: int, positions: Floats) -> Floats:
    """Each row at each of the positions on axis j."""
    spread = np.repeat(rows, len(positions), axis=0)
    spread[:, j] = np.tile(positions, len(rows))
    return spread
