"""What a study is after: the metrics to minimise or maximise, constraints on metrics, and formulas for metrics."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.space.axes import Axis
from gasbfo.space.constraints.forms import as_list, parse
from gasbfo.space.constraints.rounding import leeway
from gasbfo.space.expressions.expression import Expression
from gasbfo.space.expressions.grammar import refuse_bare_names
from gasbfo.space.formulas import Formulas, formula_texts
from gasbfo.space.matches import SUM_OF_SQUARES, Match, Matches
from gasbfo.space.messages import naming, shown
from gasbfo.space.space import Space

MOST_OBJECTIVES = 4
ROUND_OFF = 1e-12  # as a share of its target, a miss that a few thousand floating-point operations may leave
VALUE = "value"  # the metric's name when the objective returns a bare number

_SIGNS = {"min": 1.0, "minimize": 1.0, "minimise": 1.0, "max": -1.0, "maximize": -1.0, "maximise": -1.0}

type Objectives = Mapping[str, str | Match] | str | Match


class Goals:
    """`objectives` is like {"drag": "min"}; None, "min" or "max" mean the one number that the objective returns.

    Those that are a `Match` become one objective, a formula that sums their squared residuals.
    """

    def __init__(
        self,
        objectives: Any = None,
        metric_constraints: Any = (),
        formulas: Any = None,
        as_written: Mapping[str, str] = frozendict(),
    ) -> None:
        signs = _signs(objectives)
        self.names = tuple(signs)
        self.signs: Floats = np.array(list(signs.values()))  # 1 to minimise, -1 to maximise
        self.objectives = {name: "min" if sign > 0 else "max" for name, sign in signs.items()}
        self.constraints: tuple[str, ...] = tuple(as_list(metric_constraints))
        self.given_formulas = formula_texts(formulas)
        self.matches = Matches(_matches(objectives))
        if self.matches and SUM_OF_SQUARES in self.given_formulas:
            raise ValueError(f"Formula {SUM_OF_SQUARES!r}: the matches' sum has that name. Give the formula another")
        self.formulas = self.given_formulas | ({SUM_OF_SQUARES: self.matches.formula} if self.matches else {})
        # The space holds a constraint such as cost <= 10 with its formulas written out; here is the user's text.
        self.as_written = dict(as_written)
        self._parse({})
        # One for each entry of `violations`: a chain such as 1 < a < 2 has two.
        self.constraint_labels = tuple(each.text for each in self._expressions for _ in each.equality)

    @property
    def declared(self) -> dict[str, str | Match]:
        """As `objectives`, but with the matches in place of their sum, so that they make these goals again."""
        return _with_matches(self.objectives, self.matches.declared())

    def bind(self, space: Space) -> Goals:
        """Learn which names are parameters, so that an inactive one is not taken for a missing metric."""
        for name in self.matches.keys() & space.axes.keys():
            raise ValueError(f"Match {name!r}: a parameter has that name. Give the metric another")
        self._parse(space.axes)
        return self

    def _parse(self, axes: Mapping[str, Axis]) -> None:
        self._parameters = frozenset(axes)
        self._expressions = [parse(text, axes) for text in self.constraints]
        self._formulas = Formulas(self.formulas, axes)
        limited = (name for each in self._expressions for name in each.names if name not in axes)
        self._judged = tuple(dict.fromkeys([*self.names, *limited]))
        self.objective_inputs = self.inputs(self.names)
        self.decisive = self.inputs(self._judged)  # the measured metrics without which a trial cannot be judged
        self.measured = self.inputs([*self._judged, *self.formulas])  # those, and what other formulas read
        self.predicted = tuple(dict.fromkeys([*self._judged, *self.measured]))  # what a sheet shows predictions of

    def inputs(self, metrics: Iterable[str]) -> tuple[str, ...]:
        """The measured metrics that these rest on, each once. One that is no formula rests on itself."""
        each = (self._formulas.inputs(name) if name in self.formulas else [name] for name in metrics)
        return tuple(dict.fromkeys(name for names in each for name in names))

    def formula_values(self, name: str, columns: Mapping[str, Any]) -> Floats:
        """(n,) a formula's values from n values of each parameter and measured metric. See `Formulas.values`."""
        return self._formulas.values(name, columns)

    def with_formulas(self, params: Mapping[str, Any], metrics: Mapping[str, float]) -> dict[str, float]:
        """The metrics with each formula worked out anew. One that has no value here is left out."""
        measured = self.without_formulas(metrics)
        values = {name: self._formulas.at(name, measured | dict(params)) for name in self.formulas}
        return measured | {name: value for name, value in values.items() if not math.isnan(value)}

    def without_formulas[T](self, metrics: Mapping[str, T]) -> dict[str, T]:
        return {name: value for name, value in metrics.items() if name not in self.formulas}

    def undefined(self, metrics: Mapping[str, float]) -> list[str]:
        """The objectives and limited metrics whose formulas came to no number, though all their inputs are there."""
        lacking = (name for name in self._judged if name not in metrics)
        return [name for name in lacking if metrics.keys() >= set(self.inputs([name]))]

    def can_judge(self, metrics: Mapping[str, float]) -> bool:
        """Whether every objective and limited metric is known."""
        return all(name in metrics for name in self._judged)

    def losses(self, metrics: Mapping[str, float]) -> Floats:
        """(m,), all to be minimised; NaN for an unknown one."""
        return self.signs * [metrics.get(name, np.nan) for name in self.names]

    def standard_errors(
        self, params: Mapping[str, Any], metrics: Mapping[str, float], errors: Mapping[str, float]
    ) -> Floats:
        """(m,) of the objectives: as told, or else carried through a formula from independent inputs, or else NaN."""

        def carried(name: str) -> float:
            known = {**metrics, **params}
            shifts = []
            for metric in (each for each in self.inputs([name]) if each in errors and each in metrics):
                moved = (known | {metric: metrics[metric] + side * errors[metric]} for side in (-1, 1))
                below, above = (self._formulas.at(name, each) for each in moved)
                shifts.append((above - below) / 2)
            return math.hypot(*shifts) if shifts else math.nan

        return np.array([errors[name] if name in errors else carried(name) for name in self.names])

    def violations(self, params: Mapping[str, Any], metrics: Mapping[str, float]) -> Floats:
        """(k,) met at <= 0, and NaN where a constraint reads a metric that is still unknown.

        One that lapses, as it reads an inactive parameter, gives 0. One that is undefined gives 1.
        """
        known = {**metrics, **params}
        blocks = [np.empty(0)]
        for expression in self._expressions:
            read = expression.names.keys() - self._parameters
            if missing := read - metrics.keys():
                is_unknown = not metrics.keys() >= set(self.inputs(missing))
                blocks.append(np.full(len(expression.equality), np.nan if is_unknown else 1.0))
            else:
                measured = {name: float(metrics[name]) for name in read}
                blocks.append(np.nan_to_num(_excess(expression, known, measured), nan=1.0))
        return np.concatenate(blocks)

    def to_plain(self) -> dict[str, Any]:
        plain: dict[str, Any] = {"objectives": [list(pair) for pair in self.objectives.items()]}
        plain["constraints"] = list(self.constraints)
        if self.given_formulas:
            plain |= {"formulas": self.given_formulas, "as_written": self.as_written}
        return plain | (
            {"matches": {name: each.to_plain() for name, each in self.matches.items()}} if self.matches else {}
        )

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Goals:
        matches = {name: Match(**each) for name, each in plain.get("matches", {}).items()}
        objectives = _with_matches(dict(plain["objectives"]), matches)
        return cls(objectives, plain["constraints"], plain.get("formulas"), plain.get("as_written", {}))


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


def define(spec: Any, objectives: Any = None, constraints: Any = (), formulas: Any = None) -> tuple[Space, Goals]:
    """A study's space and goals, from the arguments as users give them."""
    space = spec if isinstance(spec, Space) else Space(spec)
    texts, given, as_written = formula_texts(formulas), as_list(constraints), {}
    parsed, metrics = Formulas(texts, space.axes), [*_signs(objectives), *texts]
    for place, text in enumerate(given):
        if not isinstance(text, str):
            continue
        with naming(text, "Constraint"):
            refuse_bare_names(text, space.names, metrics)
        read = parse(text, space.axes).names
        if read.keys() & texts.keys() and not any(map(parsed.inputs, read)):  # so it can be kept before asking
            given[place] = parsed.write_out(text)
            as_written[given[place]] = text
    on_parameters, on_metrics = split_constraints(given, space)
    if on_parameters:
        space = Space(space, on_parameters)
    return space, Goals(objectives, on_metrics, texts, as_written).bind(space)


def pareto_mask(losses: Floats) -> Bools:
    """(n,) which rows of (n, m) finite losses no other row dominates. Equal rows are all kept."""
    front = np.zeros(len(losses), dtype=bool)
    left = np.lexsort(losses.T)
    while len(left):  # the first in lexical order is never dominated
        rest, first = losses[left], losses[left[0]]
        front[left[(rest == first).all(axis=1)]] = True
        left = left[(rest < first).any(axis=1)]
    return front


def _matches(objectives: Any) -> dict[str, Match]:
    given = objectives if isinstance(objectives, Mapping) else {VALUE: objectives}
    return {name: each for name, each in given.items() if isinstance(each, Match)}


def _with_matches(directions: Mapping[str, str], matches: Mapping[str, Match]) -> dict[str, str | Match]:
    objectives: dict[str, str | Match] = {}
    for name, direction in directions.items():
        objectives |= matches if matches and name == SUM_OF_SQUARES else {name: direction}
    return objectives


def _signs(objectives: Any) -> dict[str, float]:
    if isinstance(objectives, Match | None) or (isinstance(objectives, str) and objectives.lower() in _SIGNS):
        objectives = {VALUE: objectives or "min"}
    if not isinstance(objectives, Mapping):
        raise TypeError(f'objectives must be like {{"drag": "min", "lift": "max"}}, not {shown(objectives)}')
    signs = {}
    for name, direction in objectives.items():
        if not isinstance(name, str) or not name.strip():
            raise TypeError(f"An objective's name must be text, not {shown(name)}")
        if isinstance(direction, Match):
            name, direction = SUM_OF_SQUARES, "min"
        if str(direction).lower() not in _SIGNS:
            raise ValueError(f"Objective {name!r}: the direction must be 'min' or 'max', not {shown(direction)}")
        signs[name] = _SIGNS[str(direction).lower()]
    if not 0 < len(signs) <= MOST_OBJECTIVES:
        raise ValueError(f"There must be from 1 to {MOST_OBJECTIVES} objectives, not {len(signs)}")
    return signs
