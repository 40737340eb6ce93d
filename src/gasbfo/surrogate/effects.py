"""What an opinion expects of each point, as arrays. It needs no SciPy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gasbfo.arrays import Bools, Floats

# An outlook's standard deviation over the space, if it tells of all that matters; it is that of a model's full reply.
FULL_SPREAD = 0.7
SAMPLES = 256  # along an axis, to measure it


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
    is_region: bool = False

    def scores(self, x: Floats, active: Bools) -> Floats:
        """(m,) at the points x (m, d), whose parameters exist where `active` (m, d)."""
        scores, exists = np.ones(len(x)), np.ones(len(x), dtype=bool)
        for curve in self.curves:
            scores *= np.interp(x[:, curve.axis], curve.positions, curve.scores)
            exists &= active[:, curve.axis]
        return np.where(exists, scores, self.absent)

    @property
    def variance(self) -> float:
        """Of a trend's importance times its score, over the box."""
        (curve,) = self.curves
        evenly = (np.arange(SAMPLES) + 0.5) / SAMPLES
        return self.importance**2 * float(np.interp(evenly, curve.positions, curve.scores).var())


@dataclass(frozen=True, eq=False)
class Outlook:
    """All the k opinions of one source."""

    source: str
    effects: tuple[Effect, ...]
    active: Callable[[Floats], Bools]  # as `Space.active`

    @cached_property
    def _spread(self) -> float:
        return sum(effect.variance for effect in self.effects if not effect.is_region) ** 0.5

    @cached_property
    def regions(self) -> list[Effect]:
        return [effect for effect in self.effects if effect.is_region]

    @property
    def fullness(self) -> float:
        """From 0 to 1: how much of the results' variation its trends claim to explain."""
        return min(self._spread / FULL_SPREAD, 1.0)

    def parts(self, x: Floats) -> Floats:
        """(m, k) what each opinion adds to the loss at the points x (m, d). Many opinions share the full spread."""
        active, shrinkage = self.active(x), max(self._spread / FULL_SPREAD, 1.0)
        return np.column_stack([-each.importance / shrinkage * each.scores(x, active) for each in self.effects])

    def avoidance(self, x: Floats) -> Floats:
        """(m,) the importances of the regions that each point lies in, added up."""
        active = self.active(x)
        return sum((-each.importance * each.scores(x, active) for each in self.regions), np.zeros(len(x)))

    def grades(self, x: Floats) -> Floats:
        """(m,) lower where it expects better results."""
        return self.parts(x).sum(1)
