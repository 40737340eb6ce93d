"""Rounding for display that never carries a value across a limit."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from gasbfo.report import words
from gasbfo.space.constraints.forms import parse
from gasbfo.space.goals import Goals
from gasbfo.space.parameters import Choice
from gasbfo.space.space import Space
from gasbfo.store.trial import Point, Trial

ALL_DIGITS = 17  # of a float
MORE_DIGITS = 3  # at each try: one at a time would cost a large table of mixtures a second


class Rounding:
    """A reader who copies what is shown must meet the bounds, steps and constraints that the trial met, and no more."""

    def __init__(self, space: Space, constraints: list[str]) -> None:
        self._space = space
        self._limits = Goals(None, constraints).bind(space)
        self._limited = {name for text in constraints for name in parse(text, space.axes).names}

    @cached_property
    def _has_functions(self) -> bool:
        return bool(self._space.to_plain()["functions"])

    def trial(self, trial: Trial, digits: int) -> Trial:
        """The trial with the values to show: these digits, and more of those that a limit needs."""
        point, metrics = self._rounded(trial.point, digits, digits), self._rounded(trial.metrics, digits, digits)
        if self._limited and trial.state == "complete" and self._space.encodable(trial.point):
            met = trial.feasible or self._meets(trial.point, trial.metrics)
            for more in range(digits + MORE_DIGITS, ALL_DIGITS + MORE_DIGITS, MORE_DIGITS):
                if self._meets(point, metrics) == met:
                    break
                point, metrics = self._rounded(trial.point, digits, more), self._rounded(trial.metrics, digits, more)
        errors = {name: words.rounded(error, digits) for name, error in trial.errors.items()}
        reports = {step: words.rounded(trial.reports[step], digits) for step in trial.reports.keys() & {0, trial.step}}
        cost = words.rounded(trial.cost, digits)
        return replace(trial, point=point, metrics=metrics, errors=errors, reports=reports, cost=cost)

    def recommended(self, trial: Trial, digits: int) -> Trial:
        """As `trial`. A constraint that is a function cannot be asked, so under one the setting is shown whole."""
        shown = self.trial(trial, digits)
        return replace(shown, point=trial.point) if self._has_functions else shown

    def values(self, values: Mapping[str, Any], digits: int = words.FEW_DIGITS) -> Point:
        """For a setting that is no trial, such as a region's centre."""
        return self._rounded(values, digits, digits)

    def _meets(self, point: Point, metrics: Mapping[str, float]) -> bool:
        return bool((self._limits.violations(point, metrics) <= 0).all())

    def _rounded(self, values: Mapping[str, Any], digits: int, if_limited: int) -> Point:
        return {
            name: self._one(name, value, if_limited if name in self._limited else digits)
            for name, value in values.items()
        }

    def _one(self, name: str, value: Any, digits: int) -> Any:
        parameter = self._space.parameters.get(name)
        if not isinstance(value, float) or isinstance(parameter, Choice):
            return value
        near = words.rounded(value, digits)
        if parameter is None:
            return near
        low, high = parameter.low, parameter.high
        crosses = (low <= near <= high) != (low <= value <= high)
        too_coarse = abs(near - value) > 0.001 * (high - low) and not parameter.log  # as 1000.123 in [1000, 1001]
        off_step = parameter.step and abs(near - value) > 1e-9 * parameter.step
        if (crosses or too_coarse or off_step) and digits < ALL_DIGITS:
            return self._one(name, value, digits + 1)
        return near
