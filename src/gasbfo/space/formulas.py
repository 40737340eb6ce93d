"""A study's formulas: metrics that are worked out from parameters, measured metrics and each other."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.space.axes import Axis
from gasbfo.space.constraints.forms import check_use
from gasbfo.space.expressions.arithmetic import IF_ACTIVE
from gasbfo.space.expressions.expression import Formula
from gasbfo.space.expressions.grammar import refuse_bare_names, spelled, substituted
from gasbfo.space.messages import naming, shown

MOST_FORMULAS = 1_000


def formula_texts(given: Any) -> dict[str, str]:
    """The argument `formulas`, checked for its form."""
    if not isinstance(given, Mapping | None):
        raise TypeError(f'formulas must be like {{"rate": "made / hours"}}, not {shown(given)}')
    texts = dict(given or {})
    if len(texts) > MOST_FORMULAS:
        raise ValueError(f"There are {len(texts):,} formulas; the limit is {MOST_FORMULAS:,}")
    for name, text in texts.items():
        if not isinstance(name, str) or not name.strip():
            raise TypeError(f"A formula's name must be text, not {shown(name)}")
        if not isinstance(text, str):
            raise TypeError(f'Formula {name!r} must be text, such as "made / hours", not {shown(text)}')
    return texts


class Formulas:
    """Each is written out in parameters and measured metrics alone. An inactive parameter counts as 0."""

    def __init__(self, texts: Mapping[str, str], axes: Mapping[str, Axis]) -> None:
        self._axes = axes
        self._written_out: dict[str, Formula] = {}
        declared = {name: self._parse(name, text, texts) for name, text in texts.items()}
        for name in _inputs_first(declared):
            formula = declared[name]
            numbers = formula.arithmetic - {compared for compared, _ in formula.literals}
            conditional = (each for each in numbers if each in axes and axes[each].parameter.when)
            text = substituted(formula.text, {each: f"{IF_ACTIVE}({spelled(each)})" for each in conditional})
            with naming(name, "Formula"):
                self._written_out[name] = Formula(self.write_out(text), axes)

    def _parse(self, name: str, text: str, texts: Mapping[str, str]) -> Formula:
        with naming(name, "Formula"):
            if name in self._axes:
                raise ValueError("a parameter has that name. Give the formula another")
            refuse_bare_names(text, self._axes, texts)
            formula = Formula(text, self._axes)
            check_use(formula, self._axes)
        return formula

    def write_out(self, text: str) -> str:
        """The text with each formula in place of its name."""
        return substituted(text, {name: f"({formula.text})" for name, formula in self._written_out.items()})

    def inputs(self, name: str) -> tuple[str, ...]:
        """The measured metrics that a name rests on: a formula's, none for a parameter, and else itself."""
        read = self._written_out[name].names if name in self._written_out else [name]
        return tuple(each for each in read if each not in self._axes)

    def values(self, name: str, columns: Mapping[str, Any]) -> Floats:
        """(m,) a formula at m points; NaN where it is undefined or infinite, or a metric that it reads is unknown.

        A parameter is inactive, and a metric unknown, where its column holds None or NaN, or is left out.
        """
        formula = self._written_out[name]
        size = max(map(len, columns.values()), default=1)
        read = {each: columns.get(each, np.full(size, np.nan)) for each in formula.names}
        conditional = (each for each in read if each in self._axes and self._axes[each].parameter.when)
        values = formula.values(read, {each: self._is_inactive(each, read[each]) for each in conditional})
        known = np.isfinite(np.broadcast_to(values, size))
        for metric in self.inputs(name):  # a comparison would turn an unknown one into a 0
            known &= np.isfinite(np.asarray(read[metric], dtype=float))
        return np.where(known, values, np.nan)

    def at(self, name: str, known: Mapping[str, Any]) -> float:
        """As `values`, from one trial's parameters and metrics."""
        columns = {each: np.fromiter([known[each]], object) for each in self._written_out[name].names if each in known}
        try:
            return float(self.values(name, columns)[0])
        except ValueError, TypeError:  # a label from an earlier space, where there are numbers now
            return np.nan

    def _is_inactive(self, parameter: str, column: Any) -> Bools:
        may_be_none = any(choice is None for choice in getattr(self._axes[parameter].parameter, "choices", ()))
        blank = (np.isnan(value) if isinstance(value, float) else value is None and not may_be_none for value in column)
        return np.fromiter(blank, bool)


def _inputs_first(formulas: Mapping[str, Formula]) -> list[str]:
    reads = {name: [each for each in formula.names if each in formulas] for name, formula in formulas.items()}
    try:
        return list(TopologicalSorter(reads).static_order())
    except CycleError as error:
        circle = error.args[1][::-1]
        raise ValueError(f"Formula {circle[0]!r} depends on itself: {' reads '.join(map(repr, circle))}") from None
