"""What an opinion expects of each point, as arrays. It needs no SciPy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Curve:
    """Scores at rising positions along one axis. Between them it is straight, and beyond them level."""

    axis: int
    positions: Floats  # (k,)
    scores: Floats  # (k,)


@dataclass(frozen=True, eq=False)
class Effect:
    """The product of its curves: a trend has one, and a region one for each of its parameters."""

    curves: tuple[Curve, ...]
    importance: float
    absent: float  # its score where one of its parameters does not exist

    def scores(self, x: Floats, active: Bools) -> Floats:
        """(m,) at the points x (m, d), whose parameters exist where `active` (m, d)."""
        scores, exists = np.ones(len(x)), np.ones(len(x), dtype=bool)
        for curve in self.curves:
            scores *= np.interp(x[:, curve.axis], curve.positions, curve.scores)
            exists &= active[:, curve.axis]
        return np.where(exists, scores, self.absent)


@dataclass(frozen=True, eq=False)
class Outlook:
    """All the k opinions of one source."""

    source: str
    effects: tuple[Effect, ...]
    active: Callable[[Floats], Bools]  # as `Space.active`

    def parts(self, x: Floats) -> Floats:
        """(m, k) what each opinion adds to the loss at the points x (m, d)."""
        active = self.active(x)
        return np.column_stack([-effect.importance * effect.scores(x, active) for effect in self.effects])
