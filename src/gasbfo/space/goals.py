"""What a study is after: the metrics to minimise or maximise, and constraints on metrics."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.space.constraints.forms import as_list, parse
from gasbfo.space.constraints.rounding import leeway
from gasbfo.space.expressions.expression import Expression
from gasbfo.space.expressions.grammar import refuse_bare_names
from gasbfo.space.messages import shown
from gasbfo.space.space import Space

MOST_OBJECTIVES = 4
ROUND_OFF = 1e-12  # as a share of its target, a miss that a few thousand floating-point operations may leave
VALUE = "value"  # the metric's name when the objective returns a bare number

_SIGNS = {"min": 1.0, "minimize": 1.0, "minimise": 1.0, "max": -1.0, "maximize": -1.0, "maximise": -1.0}


class Goals:
    """`objectives` is like {"drag": "min"}; None, "min" or "max" mean the one number that the objective returns."""

    def __init__(self, objectives: Any = None, metric_constraints: Any = ()) -> None:
        signs = _signs(objectives)
        self.names = tuple(signs)
        self.signs: Floats = np.array(list(signs.values()))  # 1 to minimise, -1 to maximise
        self.objectives = {name: "min" if sign > 0 else "max" for name, sign in signs.items()}
        self.constraints: tuple[str, ...] = tuple(as_list(metric_constraints))
        self._expressions = [Expression(text, {}) for text in self.constraints]
        # One for each entry of `violations`: a chain such as 1 < a < 2 has two.
        self.constraint_labels = tuple(each.text for each in self._expressions for _ in each.equality)
        self._parameters: frozenset[str] = frozenset()

    def bind(self, space: Space) -> Goals:
        """Learn which names are parameters, so that an inactive one is not taken for a missing metric."""
        self._parameters = frozenset(space.names)
        self._expressions = [parse(text, space.axes) for text in self.constraints]
        return self

    def losses(self, metrics: Mapping[str, float]) -> Floats:
        """(m,), all to be minimised."""
        return self.signs * [metrics[name] for name in self.names]

    def violations(self, params: Mapping[str, Any], metrics: Mapping[str, float]) -> Floats:
        """(k,) finite numbers, met at <= 0.

        One that lapses, as it reads an inactive parameter, gives 0. One that is undefined, or whose metric is
        missing, gives 1.
        """
        known = {**metrics, **params}
        blocks = [np.empty(0)]
        for expression in self._expressions:
            missing = expression.names.keys() - known.keys()
            if missing - self._parameters:
                blocks.append(np.ones(len(expression.equality)))
            else:
                measured = {name: float(metrics[name]) for name in expression.names.keys() - self._parameters}
                blocks.append(_excess(expression, known, measured))
        return np.nan_to_num(np.concatenate(blocks), nan=1.0) if self.constraints else blocks[0]

    def to_plain(self) -> dict[str, Any]:
        return {"objectives": [list(pair) for pair in self.objectives.items()], "constraints": list(self.constraints)}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Goals:
        return cls(dict(plain["objectives"]), plain["constraints"])


def _excess(expression: Expression, known: Mapping[str, Any], measured: Mapping[str, float]) -> Floats:
    """An inequality must hold as it stands. An equality could hardly do so, and holds within the metrics' rounding."""
    residuals = expression.at(known)
    if not any(expression.equality):
        return residuals
    slack = leeway(measured, residuals, lambda name, value: expression.at({**known, name: value}))
    gap = np.where(np.abs(residuals) <= slack + ROUND_OFF * np.array(expression.targets), 0.0, np.abs(residuals))
    return np.where(expression.equality, gap, residuals)


def split_constraints(constraints: Any, spec: Any) -> tuple[list[Any], list[str]]:
    """The constraints on parameters alone, and those that name a metric. `spec` is anything that `Space` takes."""
    space = spec if isinstance(spec, Space) else Space(spec)
    on_parameters, on_metrics = [], []
    for constraint in as_list(constraints):
        others = parse(constraint, space.axes).names.keys() - space.names if isinstance(constraint, str) else set()
        # In an array space, x7 past the last parameter is a slip rather than a metric, and Space will say so.
        if others and not (space.is_array and any(re.fullmatch(r"x\d+", name) for name in others)):
            on_metrics.append(constraint)
        else:
            on_parameters.append(constraint)
    return on_parameters, on_metrics


def define(spec: Any, objectives: Any = None, constraints: Any = ()) -> tuple[Space, Goals]:
    """A study's space and goals, from the arguments as users give them."""
    space = spec if isinstance(spec, Space) else Space(spec)
    given = as_list(constraints)
    for text in (each for each in given if isinstance(each, str)):
        refuse_bare_names(text, space.names, _signs(objectives))
    on_parameters, on_metrics = split_constraints(given, space)
    if on_parameters:
        space = Space(space, on_parameters)
    return space, Goals(objectives, on_metrics).bind(space)


def pareto_mask(losses: Floats) -> Bools:
    """(n,) which rows of (n, m) finite losses no other row dominates. Equal rows are all kept."""
    front = np.zeros(len(losses), dtype=bool)
    left = np.lexsort(losses.T)
    while len(left):  # the first in lexical order is never dominated
        rest, first = losses[left], losses[left[0]]
        front[left[(rest == first).all(axis=1)]] = True
        left = left[(rest < first).any(axis=1)]
    return front


def _signs(objectives: Any) -> dict[str, float]:
    if objectives is None or (isinstance(objectives, str) and objectives.lower() in _SIGNS):
        objectives = {VALUE: objectives or "min"}
    if not isinstance(objectives, Mapping):
        raise TypeError(f'objectives must be like {{"drag": "min", "lift": "max"}}, not {shown(objectives)}')
    if not 0 < len(objectives) <= MOST_OBJECTIVES:
        raise ValueError(f"There must be from 1 to {MOST_OBJECTIVES} objectives, not {len(objectives)}")
    for name, direction in objectives.items():
        if not isinstance(name, str) or not name.strip():
            raise TypeError(f"An objective's name must be text, not {shown(name)}")
        if str(direction).lower() not in _SIGNS:
            raise ValueError(f"Objective {name!r}: the direction must be 'min' or 'max', not {shown(direction)}")
    return {name: _SIGNS[str(direction).lower()] for name, direction in objectives.items()}
