"""Opinions, from natural units to curves in the unit box."""

import math
from collections.abc import Iterable, Sequence
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from gasbfo.advice.trends import Opinion
from gasbfo.arrays import Floats
from gasbfo.space.axes import ROUNDING, Axis, Categorical, Continuous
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
    if not space.without_fidelity(space.axes).keys() >= set(opinion.names):
        return None
    curves = []
    for name in opinion.names:
        axis = space.axes[name]
        values = _values(axis, [value for value, _ in opinion.scores] or opinion.region.get(name, []))
        if opinion.parameter:
            scores = _trend(axis, values, opinion.scores)
        else:
            scores = _inside(axis, values, opinion.region[name], name in opinion.ranges)
        curves.append(Curve(space.names.index(name), axis.encode(values), scores))
    if not any(np.ptp(curve.scores) for curve in curves) or not all(curve.scores.any() for curve in curves):
        return None
    if opinion.parameter:
        (curve,) = curves
        average = np.trapezoid(np.pad(curve.scores, 1, mode="edge"), [0, *curve.positions, 1])
        return Effect((curve,), opinion.importance, float(average))
    first, *others = curves
    return Effect((Curve(first.axis, first.positions, -first.scores), *others), opinion.importance, 0.0, is_region=True)


def positions(axis: Axis, values: Sequence[Any]) -> Floats:
    """Where these values lie on today's axis, beyond 0 or 1 if out of bounds. NaN for those that have no place."""
    if isinstance(axis, Categorical) and not axis.ordered:
        return axis.position(np.array([axis.find(value) for value in values], dtype=float))
    placed, found = [_has_place(axis, value) for value in values], np.full(len(values), np.nan)
    numbers = list(compress(values, placed))
    if isinstance(axis, Categorical):
        found[placed] = (_places(np.array(numbers, dtype=float), _rising(axis)) + 0.5) / axis.levels
    else:
        with np.errstate(all="ignore"):  # steps on a log scale, of which a tiny number may lie infinitely many away
            found[placed] = axis.encode(numbers)
    return found


def _values(axis: Axis, named: Sequence[Any]) -> list[Any]:
    """Enough of an axis's values, in the order of their positions: a grid, those named, and their neighbours.

    So a peak or a region is kept however narrow it is, and a long list of labels costs no more than those named.
    """
    grid, marks = np.linspace(0, 1, GRID), positions(axis, named)
    marks = np.clip(marks[~np.isnan(marks)], 0, 1)
    if isinstance(axis, Continuous):
        values = axis.values(np.clip([*grid, *marks - ROUNDING, *marks + ROUNDING], 0, 1)).tolist()
        low, high = values[0], values[GRID - 1]
        values = [value for value in named if _is_number(value) and low <= value <= high] + values  # with no rounding
    else:
        values = axis.values(np.array([*grid, *marks, *axis.shifted(marks, -1), *axis.shifted(marks, 1)])).tolist()
    return [values[i] for i in np.unique(axis.encode(values), return_index=True)[1]]


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _has_place(axis: Axis, value: Any) -> bool:
    """On an ordered axis. The value may have been said of an earlier space."""
    return _is_number(value) and (isinstance(axis, Categorical) or not axis.parameter.log or value > 0)


def _rising(axis: Categorical) -> Floats:
    return np.sort(np.array(axis.plains, dtype=float))


def _trend(axis: Axis, values: list[Any], scores: Sequence[tuple[Any, float]]) -> Floats:
    if isinstance(axis, Categorical) and not axis.ordered:
        by_level = {axis.find(value): score for value, score in scores}
        return np.array([by_level.get(axis.find(value), 0.0) for value in values])
    logarithmic = not isinstance(axis, Categorical) and axis.parameter.log
    placed = sorted(pair for pair in scores if _has_place(axis, pair[0]))
    if not placed:
        return np.zeros(len(values))
    at, (knots, heights) = np.array(values, dtype=float), np.array(placed, dtype=float).T
    if isinstance(axis, Categorical):  # its scale is the order of its numbers, and those beyond the knots are left out
        rising = _rising(axis)
        return np.interp(_places(at, rising), _places(knots, rising), heights, left=0.0, right=0.0)
    return np.interp(np.log(at), np.log(knots), heights) if logarithmic else np.interp(at, knots, heights)


def _places(numbers: Floats, rising: Floats) -> Floats:
    """Where the numbers lie among the `rising` ones, counted in those. The first and the last step go on."""
    below, above = np.minimum(numbers - rising[0], 0), np.maximum(numbers - rising[-1], 0)
    first_step, last_step = np.diff(rising)[[0, -1]]
    return np.interp(numbers, rising, np.arange(len(rising))) + below / first_step + above / last_step


def _inside(axis: Axis, values: list[Any], part: list[Any], is_range: bool) -> Floats:
    """The part may have been said of another kind of parameter than today's."""
    if is_range:
        return np.array([_is_number(value) and part[0] <= value <= part[1] for value in values], dtype=float)
    if isinstance(axis, Continuous):
        return np.zeros(len(values))
    return np.isin(axis.encode(values), positions(axis, part)).astype(float)
