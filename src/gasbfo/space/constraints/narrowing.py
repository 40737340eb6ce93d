"""A number that constraints confine to a few values, as `x in (1, 5, 9)` does, is searched as the list of them.

One that they confine to a sliver of its range is searched over that sliver.
"""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gasbfo.arrays import Bools
from gasbfo.space.axes import Axis, Categorical, Continuous, Listed, Stepped
from gasbfo.space.constraints.sieve import Sieve
from gasbfo.space.expressions.expression import Expression
from gasbfo.space.expressions.grammar import names_in
from gasbfo.space.expressions.spans import Span, may_hold

RARE = 0.01  # values that fill more of their axis than this are found by sampling
SLIVER = 1e-6  # on less of an axis than this, the search's finest steps and tolerances are too coarse
PROBES = 300  # enough to see at once that most axes need no closer look
MOST_VALUES = 10_000  # in a list; with more, no budget would miss one
EFFORT = 1_000_000  # cells; about 0.1 s, which every process that opens the study may have to spend


class Rule:
    """The parts of constraints that read one name and no other."""

    def __init__(self) -> None:
        self.parts: list[tuple[Expression, int]] = []

    @property
    def statements(self) -> list[ast.expr]:
        return [expression.parts[part] for expression, part in self.parts]

    def holds(self, name: str, values: NDArray[Any]) -> Bools:
        return np.asarray(np.all([expression.holds(part, {name: values}) for expression, part in self.parts], axis=0))


def narrowed(axes: Mapping[str, Axis], expressions: Sequence[Expression]) -> dict[str, Axis]:
    """The axes, each narrowed if it is so confined. Those that conditions name keep their levels."""
    rules: dict[str, Rule] = {}
    for expression in expressions:
        for part, statement in enumerate(expression.parts):
            if len(names := set(names_in(statement))) == 1:
                rules.setdefault(names.pop(), Rule()).parts.append((expression, part))
    parents = {parent for axis in axes.values() for parent in axis.parameter.when or ()}
    result = dict(axes)
    for name, rule in rules.items():
        axis = axes[name]
        if name in parents or isinstance(axis, Categorical | Listed):
            continue
        if rule.holds(name, axis.values((np.arange(PROBES) + 0.5) / PROBES)).mean() <= RARE:
            result[name] = _steps(name, axis, rule) if isinstance(axis, Stepped) else _reals(name, axis, rule)
    return result


def _steps(name: str, axis: Stepped, rule: Rule) -> Axis:
    """The steps that meet the rule, if they are few."""
    sieve = Sieve(
        {name: axis.levels}, rule.statements, {name: axis}, lambda levels: rule.holds(name, axis.at(levels[:, 0]))
    )
    levels, complete = sieve.sift(MOST_VALUES, EFFORT)
    few = complete and 0 < len(levels) <= MOST_VALUES
    return Listed(axis, sorted(axis.at(levels[:, 0]).tolist())) if few else axis


def _reals(name: str, axis: Continuous, rule: Rule) -> Axis:
    """The range is cut at the numbers written in the rule. These, or a sliver between them, may be all that is left."""
    low, high = axis.parameter.low, axis.parameter.high
    nodes = (node for statement in rule.statements for node in ast.walk(statement))
    sizes = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, int | float)]
    written = np.array(sizes, dtype=float)
    marks = np.unique(np.clip([low, high, *written, *-written], low, high)) + 0.0
    between = Span(np.nextafter(marks[:-1], np.inf), np.nextafter(marks[1:], -np.inf))
    gaps = np.flatnonzero(np.broadcast_to(may_hold(rule.statements, {name: between}), len(between.low)))
    met = marks[rule.holds(name, marks)]
    if not len(gaps):
        return Listed(axis, met.tolist()) if len(met) else axis
    kept = [*met.tolist(), *marks[gaps].tolist(), *marks[gaps + 1].tolist()]
    return Continuous(axis.parameter, (min(kept), max(kept))) if np.ptp(axis.encode(kept)) < SLIVER else axis
