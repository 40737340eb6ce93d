"""Opinions, from natural units to curves in the unit box."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gasbfo.advice.trends import Opinion
from gasbfo.arrays import Floats
from gasbfo.space.axes import Axis, Categorical
from gasbfo.space.space import Space
from gasbfo.surrogate.effects import Curve, Effect, Outlook

GRID = 257  # positions at which a number's curve is kept: finer than anyone's knowledge of a range


def outlooks(space: Space, opinions: Iterable[Opinion]) -> tuple[Outlook, ...]:
    """One for each source that says something of today's space."""
    by_source: dict[str, list[Effect]] = {}
    for opinion in opinions:
        if found := effect(space, opinion):
            by_source.setdefault(opinion.source, []).append(found)
    return tuple(Outlook(source, tuple(effects), space.active) for source, effects in by_source.items())


def effect(space: Space, opinion: Opinion) -> Effect | None:
    """None if it tells no two points of today's space apart."""
    if not all(name in space.without_fidelity(space.axes) for name in opinion.names):
        return None
    curves = []
    for name in opinion.names:
        axis = space.axes[name]
        values = _values(axis)
        scores = (
            _trend(axis, values, opinion.scores) if opinion.parameter else _inside(axis, values, opinion.region[name])
        )
        curves.append(Curve(space.names.index(name), axis.encode(values), scores))
    if not any(np.ptp(curve.scores) for curve in curves) or not all(curve.scores.any() for curve in curves):
        return None
    if opinion.parameter:
        (curve,) = curves
        average = np.interp(np.linspace(0, 1, GRID), curve.positions, curve.scores).mean()
        return Effect((curve,), opinion.importance, float(average))
    first, *others = curves
    return Effect((Curve(first.axis, first.positions, -first.scores), *others), opinion.importance, 0.0)


def _values(axis: Axis) -> list[Any]:
    """All of an axis's values, or enough of them, in the order of their positions."""
    if isinstance(axis, Categorical):
        return axis.values((np.arange(axis.levels) + 0.5) / axis.levels).tolist()
    return sorted(set(axis.values(np.linspace(0, 1, GRID)).tolist()))


def _trend(axis: Axis, values: list[Any], scores: Sequence[tuple[Any, float]]) -> Floats:
    if isinstance(axis, Categorical) and not axis.ordered:
        by_level = {axis.find(value): score for value, score in scores}
        return np.array([by_level.get(axis.find(value), 0.0) for value in values])
    logarithmic = not isinstance(axis, Categorical) and axis.parameter.log
    placed = sorted(pair for pair in scores if type(pair[0]) in (int, float) and (pair[0] > 0 or not logarithmic))
    if not placed:
        return np.zeros(len(values))
    at, (knots, heights) = np.array(values, dtype=float), np.array(placed, dtype=float).T
    if isinstance(axis, Categorical):  # its scale is the order of its numbers, and those beyond the knots are left out
        return np.interp(_places(at, at), _places(knots, at), heights, left=0.0, right=0.0)
    return np.interp(np.log(at), np.log(knots), heights) if logarithmic else np.interp(at, knots, heights)


def _places(numbers: Floats, rising: Floats) -> Floats:
    """Where the numbers lie among the `rising` ones, counted in those. The first and the last step go on."""
    below, above = np.minimum(numbers - rising[0], 0), np.maximum(numbers - rising[-1], 0)
    first_step, last_step = np.diff(rising)[[0, -1]]
    return np.interp(numbers, rising, np.arange(len(rising))) + below / first_step + above / last_step


def _inside(axis: Axis, values: list[Any], part: list[Any]) -> Floats:
    if isinstance(axis, Categorical):
        levels = set(map(axis.find, part))
        return np.array([axis.find(value) in levels for value in values], dtype=float)
    if len(part) != 2 or not all(type(end) in (int, float) for end in part):  # it was a Choice then
        return np.zeros(len(values))
    return np.array([part[0] <= value <= part[1] for value in values], dtype=float)
