"""Finding feasible points too rare to hit by chance, by halving ranges of levels and dropping the hopeless halves."""

import ast
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gasbfo.arrays import Bools
from gasbfo.space.axes import Stepped
from gasbfo.space.expressions.spans import may_hold, widened

BATCH = 32_768  # levels, over all axes, in the cells that are judged at once: enough to hide NumPy's overhead

Levels = NDArray[Any]  # (m, a) whole numbers


class Sifted(NamedTuple):
    found: NDArray[Any]
    complete: bool  # whether there are no others


class Sieve(NamedTuple):
    """A search of the a axes in `counts`, each with that many levels."""

    counts: Mapping[str, int]
    statements: list[ast.expr]  # all hold at a feasible point
    ordered: Mapping[str, Stepped]  # the axes by whose values they may rule out a range
    feasible: Callable[[Levels], Bools]

    def sift(self, most: int, effort: int) -> Sifted:
        """The feasible levels. It gives up once it has more than `most`, or has judged `effort` cells."""
        counts = list(self.counts.values())
        last = np.array([[count - 1 for count in counts]], dtype=np.int64 if max(counts) < 2**62 else object)
        cells, found, size = [(0 * last, last)], [last[:0]], max(BATCH // len(counts), 64)
        while cells and most >= 0 and effort > 0:
            low, high = cells.pop()
            effort -= max(len(low), size // 32)  # a small batch costs about as much as one of this size
            hopeful = self._hopeful(low, high)
            single = (low == high).all(axis=1)
            if len(points := low[hopeful & single]):
                found.append(points[self.feasible(points)])
                most -= len(found[-1])
            low, high = self._halved(low[hopeful & ~single], high[hopeful & ~single])
            cells += [(low[i : i + size], high[i : i + size]) for i in range(0, len(low), size)]
        return Sifted(np.vstack(found), complete=not cells)

    def _hopeful(self, low: Levels, high: Levels) -> Any:
        spans = {
            name: widened(axis.at(low[:, j]), axis.at(high[:, j]))
            for j, name in enumerate(self.counts)
            if (axis := self.ordered.get(name))
        }
        return may_hold(self.statements, spans)

    def _halved(self, low: Levels, high: Levels) -> tuple[Levels, Levels]:
        """Each cell is cut across its longest axis, first among those that can rule something out."""
        width = high - low
        telling = width * np.array([name in self.ordered for name in self.counts])
        cut = np.arange(len(low)), np.where(telling.any(axis=1), telling.argmax(axis=1), width.argmax(axis=1))
        lower_end, upper_start = high.copy(), low.copy()
        half = width[cut] // 2
        middle = low[cut] + half
        lower_end[cut] = middle
        upper_start[cut] = lower_end[cut] + 1
        return np.vstack([low, upper_start]), np.vstack([lower_end, high])
