"""The unit box before constraints: its levels, its conditions and the values that are held."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.domain import Domain
from gasbfo.space.axes import ROUNDING, Axis, Categorical, Stepped, domain
from gasbfo.space.conditions import Conditions

MOST_LEVELS = 2**53  # `levels` says no more than this: doubles tell no more positions apart


class UnconstrainedBox:
    """Methods take (m, d) arrays; `snap` and `active` also take one point, (d,).

    Level i of k lies at (i + 0.5) / k, except on a log scale, where levels crowd towards 1.
    """

    def __init__(self, axes: Mapping[str, Axis], conditions: Conditions, held: Mapping[int, float] | None) -> None:
        self._axes_by_name, self._names = axes, list(axes)
        self._axes: list[Any] = list(axes.values())
        self._conditions = conditions
        self._held = dict(held or {})
        self.d = len(axes)
        self.levels = np.array([min(axis.levels, MOST_LEVELS) for axis in self._axes], dtype=np.intp)
        self.resolution = np.where(self.levels > 0, self.levels, np.inf)  # how many values each axis offers
        self.categorical = np.array([isinstance(axis, Categorical) and not axis.ordered for axis in self._axes])
        self.free = np.array([axis.levels != 1 and j not in self._held for j, axis in enumerate(self._axes)])
        self._uneven = [j for j, axis in enumerate(self._axes) if isinstance(axis, Stepped) and axis.parameter.log]
        self._even = np.array([j for j in np.flatnonzero(self.levels) if j not in self._uneven], dtype=np.intp)
        self._counts = np.array([float(self._axes[j].levels) for j in self._even])
        self.rows = np.empty((0, self.d))  # the points that it lists, if it is a table's
        self.resting = self._round(np.full(self.d, 0.5))  # where an inactive axis lies

    @cached_property
    def domain(self) -> Domain:
        return domain(self._axes_by_name)

    @cached_property
    def stretch(self) -> Ints:
        return self.domain.stretch

    @cached_property
    def size(self) -> float:
        """The number of distinct points, feasible or not; inf if an axis is continuous."""
        return self._conditions.count(self._held)

    def snap(self, u: Floats) -> Floats:
        """The nearest point that the space holds, whether or not it is feasible."""
        u = self._round(u)
        if self._held:
            u[..., list(self._held)] = list(self._held.values())
        return np.where(self.active(u), u, self.resting) if self._conditions.rules else u

    def _round(self, u: Floats) -> Floats:
        u = np.fmin(np.fmax(u, 0.0), 1.0)
        if len(self._even):
            level = np.floor(u[..., self._even] * self._counts)
            level = np.minimum(level, self._counts - 1)
            u[..., self._even] = (level + 0.5) / self._counts
        for j in self._uneven:
            u[..., j] = self._axes[j].position(self._axes[j].level(u[..., j]))
        return u

    def active(self, u: Floats) -> Bools:
        return self._conditions.active(np.asarray(u))

    def excludes(self, u: Floats) -> Bools:
        """(m,) which points lie beyond the bounds, or differ from a value that is held."""
        nearest = u.clip(0, 1)
        nearest[:, list(self._held)] = list(self._held.values())
        return ((np.abs(nearest - u) > ROUNDING) & self.active(u)).any(1)

    def continuous(self, u: Floats) -> Bools:
        """The axes along which u can move by any amount."""
        return (self.levels == 0) & self.free & self.active(u)

    def shifted(self, u: Floats, j: int, levels: Floats | float) -> Floats:
        """Positions on discrete axis j, that many levels from the positions u, and within the axis."""
        return self._axes[j].shifted(u, levels)
