"""A number that constraints confine to a few values, as `x in (1, 5, 9)` does, is searched as the list of them."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gasbfo.arrays import Bools
from gasbfo.space.axes import Axis, Categorical, Continuous, Listed, Stepped
from gasbfo.space.expression import Expression
from gasbfo.space.grammar import names_in
from gasbfo.space.sieve import Sieve
from gasbfo.space.spans import Span, may_hold

RARE = 0.01  # values that fill more of their axis than this are found by sampling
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
    """The axes, with a list in place of each that is so confined. Those that conditions name keep their levels."""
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
            values = _steps(name, axis, rule) if isinstance(axis, Stepped) else _constants(name, axis, rule)
            result[name] = Listed(axis, values) if values else axis
    return result


def _steps(name: str, axis: Stepped, rule: Rule) -> list[Any]:
    """All the steps that meet the rule, or none if they are not few."""
    sieve = Sieve(
        {name: axis.levels}, rule.statements, {name: axis}, lambda levels: rule.holds(name, axis.at(levels[:, 0]))
    )
    levels, complete = sieve.sift(MOST_VALUES, EFFORT)
    return sorted(axis.at(levels[:, 0]).tolist()) if complete and len(levels) <= MOST_VALUES else []


def _constants(name: str, axis: Continuous, rule: Rule) -> list[Any]:
    """The numbers written in the rule that meet it, or none if something between them might."""
    low, high = axis.parameter.low, axis.parameter.high
    nodes = (node for statement in rule.statements for node in ast.walk(statement))
    sizes = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, int | float)]
    written = np.array(sizes, dtype=float)
    marks = np.unique(np.clip([low, high, *written, *-written], low, high)) + 0.0
    between = Span(np.nextafter(marks[:-1], np.inf), np.nextafter(marks[1:], -np.inf))
    return [] if may_hold(rule.statements, {name: between}).any() else marks[rule.holds(name, marks)].tolist()
