"""Which parameters exist at a point, given the values of those that they depend on."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.space.axes import MOST_CHOICES, Axis, Categorical, Continuous
from gasbfo.space.messages import naming, shown, suggestion

MOST_BRANCHES = 10_000  # counting gives up past this many distinct combinations of conditions


class Conditions:
    """A parameter is active when each of its parents is active and has one of the listed values."""

    def __init__(self, axes: Mapping[str, Axis]) -> None:
        names = list(axes)
        self._axes: list[Any] = list(axes.values())
        self.rules: dict[int, dict[int, Floats]] = {}  # child -> parent -> the parent's levels; parents come first
        for child, (name, axis) in enumerate(axes.items()):
            with naming(name):
                when = _checked(axis.parameter.when, axes)
            axis.parameter = replace(axis.parameter, when=when or None)
            for parent, values in when.items():
                j = names.index(parent)
                levels = self._axes[j].level(self._axes[j].encode(values))
                self.rules.setdefault(child, {})[j] = np.unique(levels)
        try:
            order = list(TopologicalSorter(self.rules).static_order())
        except CycleError as error:
            circle = " -> ".join(repr(names[j]) for j in error.args[1])
            raise ValueError(f"The conditions form a circle: {circle}") from None
        self.rules = {child: self.rules[child] for child in order if child in self.rules}
        self.order = self._families_together()

    def _families_together(self) -> list[int]:
        """Every axis, each child as soon as possible after its last parent."""
        order: dict[int, None] = {}
        stack = [j for j in reversed(range(len(self._axes))) if j not in self.rules]
        while stack:
            j = stack.pop()
            order[j] = None
            stack += [child for child, rule in self.rules.items() if j in rule and rule.keys() <= order.keys()]
        return list(order)

    def active(self, u: Floats) -> Bools:
        active = np.ones(u.shape, dtype=bool)
        for child in self.rules:
            self.update(child, u, active)
        return active

    def update(self, child: int, u: Floats, active: Bools) -> None:
        """Set one axis's flags, given its parents'."""
        for parent, levels in self.rules.get(child, {}).items():
            level = self._axes[parent].level(u[..., parent])
            place = np.minimum(levels.searchsorted(level), len(levels) - 1)
            nearest = levels[place]
            active[..., child] &= active[..., parent] & (nearest == level)

    def count(self, held: Mapping[int, float]) -> float:
        """The number of distinct points; `held` gives the positions of axes that cannot move."""
        branches: Counter[frozenset[int]] = Counter({frozenset(): 1})  # axes ruled out so far -> points
        for j in self.order:
            children = {child: set(rule[j].tolist()) for child, rule in self.rules.items() if j in rule}
            outcomes = self._outcomes(j, children, held.get(j))
            grown: Counter[frozenset[int]] = Counter()
            for out, points in branches.items():
                if j in out:
                    grown[out.union(children) - {j}] += points
                elif not outcomes:
                    return math.inf
                else:
                    for ruled_out, levels in outcomes.items():
                        grown[out | ruled_out] += points * levels
            branches = grown
            if len(branches) > MOST_BRANCHES:
                return math.inf
        total = branches.total()
        return total if total < 1e300 else math.inf

    def _outcomes(self, j: int, children: dict[int, set[float]], held: float | None) -> Counter[frozenset[int]]:
        """How many levels of axis j rule out each set of children. Empty if the axis is continuous and free."""
        axis = self._axes[j]
        named: Sequence[float] = list(set().union(*children.values()))
        if held is not None:
            named = axis.level(np.array([held])).tolist() if children else [0.0]
        outcomes = Counter(frozenset(c for c, levels in children.items() if level not in levels) for level in named)
        if held is None:
            outcomes[frozenset(children)] += axis.levels - len(named)
        return +outcomes


def _checked(when: Any, axes: Mapping[str, Axis]) -> dict[str, list[Any]]:
    if when is None:
        return {}
    if not isinstance(when, Mapping):
        raise TypeError(f'when must be like {{"booster": ["dart"]}}, not {shown(when)}')
    checked = {}
    for parent, values in when.items():
        if parent not in axes:
            raise ValueError(f"its condition names {shown(parent)}, which is no parameter.{suggestion(parent, axes)}")
        axis = axes[parent]
        if isinstance(axis, Continuous):
            raise ValueError(f"its condition names {parent!r}, which needs to be a Choice, an Int or to have a step")
        one_tuple = isinstance(values, tuple) and isinstance(axis, Categorical) and axis.find(values) is not None
        if one_tuple or not isinstance(values, list | tuple | set | frozenset | range | np.ndarray):
            values = [values]
        if not 0 < len(values) <= MOST_CHOICES:
            raise ValueError(f"its condition needs from 1 to {MOST_CHOICES:,} values of {parent!r}")
        with naming(parent, "in its condition on"):
            values = [axis.check(value, outside=False) for value in values]
        checked[parent] = [values[i] for i in np.argsort(axis.encode(values))]
    return checked
