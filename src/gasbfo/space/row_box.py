"""A box that holds only the rows of a table."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.space.box import SAME, Box
lazy from gasbfo.space.constraints.sieve import Sifted

CHUNK = 256  # points that are matched at once, to bound the memory


class RowBox(Box):
    """Its points are the `rows` (m, d), and any other is repaired to the nearest of them.

    The `repeatable` (r, d) ones stay as they are, though nothing is moved to them. `total` rows are left in all.
    """

    def __init__(self, whole: Box, rows: Floats, repeatable: Floats, total: int) -> None:
        super().__init__(whole._axes_by_name, whole._conditions, held=whole._held)
        self.rows, self._repeatable, self.constrained = rows, repeatable, True
        self.domain = whole.domain  # which is slow to work out anew for each ask, with many descriptors
        self.resolution = np.minimum(self.resolution, total ** (1 / max(self.free.sum(), 1)))

    def nearest(self, u: Floats) -> Ints:
        """(k,) the row nearest to each point (k, d). Two labels lie a whole range apart."""
        numbers, found = ~self.categorical, [np.empty(0, dtype=np.intp)]
        rows = self.rows[:, numbers]
        for start in range(0, len(u), CHUNK):
            some = u[start : start + CHUNK]
            squares = np.vecdot(rows, rows) - 2 * some[:, numbers] @ rows.T  # less each point's own square
            for j in np.flatnonzero(self.categorical).tolist():
                squares += some[:, j, None] != self.rows[:, j]
            found.append(squares.argmin(1))
        return np.concatenate(found)

    def repair_rows(self, u: Floats, anchor: Floats | None = None) -> tuple[Floats, Bools]:
        u = self.snap(np.atleast_2d(u))
        repaired = self.rows[self.nearest(u)]
        for repeat in self._repeatable:
            repaired[np.abs(u - repeat).max(1) <= SAME] = repeat
        return repaired, np.ones(len(u), dtype=bool)

    def holding(self, positions: Mapping[int, float]) -> Box:
        return self  # a point with those values is repaired to a row that has them, if one is near

    def feasible(self, u: Floats) -> Bools:
        return np.abs(self.repair(u) - u).max(1) <= SAME

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.choice(self.rows, n)

    def continuous(self, u: Floats) -> Bools:
        return np.zeros(u.shape, dtype=bool)

    @cached_property
    def listed(self) -> Sifted:
        return Sifted(self.rows, complete=True)
