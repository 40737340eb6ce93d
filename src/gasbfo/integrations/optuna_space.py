"""A space for an Optuna study, whose parameters show themselves only as its objective runs."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial

from gasbfo.space.parameters import Choice, Float, Int, Parameter

MOST_PARENT_LEVELS = 32  # with more, values that happen to be all different would explain anything
SETTLED = 5  # trials in a row with a new range


def parameter(distribution: BaseDistribution) -> Parameter:
    if isinstance(distribution, CategoricalDistribution):
        choices = distribution.choices
        return Choice([choice for i, choice in enumerate(choices) if distribution.to_internal_repr(choice) == i])
    if isinstance(distribution, IntDistribution):
        return Int(distribution.low, distribution.high, log=distribution.log, step=distribution.step)
    if isinstance(distribution, FloatDistribution):
        return Float(distribution.low, distribution.high, log=distribution.log, step=distribution.step)
    raise TypeError(f"{distribution!r} is not a float, integer or categorical distribution")


class Layout:
    """The parameters, conditions and constraints that explain the completed trials."""

    def __init__(self, trials: Sequence[FrozenTrial]) -> None:
        seen: dict[str, list[BaseDistribution]] = {}
        for trial in trials:
            for name, distribution in trial.distributions.items():
                seen.setdefault(name, []).append(distribution)
        self.distributions = {name: _range_to_search(history) for name, history in seen.items()}
        self.constraints = sorted({key for trial in trials for key in trial.constraints})
        self._conditions: dict[str, tuple[str, list[Any]]] = {}
        for name, history in seen.items():
            if len(history) < len(trials) and (condition := self._condition(name, trials)):
                self._conditions[name] = condition
        self.spec: dict[str, Parameter] = {name: parameter(each) for name, each in self.distributions.items()}
        for name, (parent, values) in self._conditions.items():
            self.spec[name] = replace(self.spec[name], when={parent: values})

    @classmethod
    def declared(cls, distributions: Mapping[str, BaseDistribution]) -> Layout:
        """As the user expects it, until completed trials show otherwise."""
        layout = cls([])
        layout.distributions = dict(distributions)
        layout.spec = {name: parameter(each) for name, each in distributions.items()}
        return layout

    def explains(self, trial: FrozenTrial) -> bool:
        """Whether another completed trial leaves all this as it is."""
        return (
            all(self.distributions.get(name) == each for name, each in trial.distributions.items())
            and trial.constraints.keys() <= set(self.constraints)
            and all(self._expected(name, trial.params) == (name in trial.params) for name in self.distributions)
        )

    def _expected(self, name: str, params: Mapping[str, Any]) -> bool:
        if name not in self._conditions:
            return True
        parent, values = self._conditions[name]
        return parent in params and params[parent] in values

    def _condition(self, name: str, trials: Sequence[FrozenTrial]) -> tuple[str, list[Any]] | None:
        """The earlier parameter with the fewest levels whose value tells whether a trial has this one."""
        having = [trial.params for trial in trials if name in trial.params]
        lacking = [trial.params for trial in trials if name not in trial.params]
        names = list(self.distributions)
        found = []
        for parent in names[: names.index(name)]:
            levels = parent_levels(self.distributions[parent])
            if len(levels) > 1 and all(parent in params for params in having):
                values = [level for level in levels if any(params[parent] == level for params in having)]
                if values and not any(parent in params and params[parent] in values for params in lacking):
                    found.append((len(levels), parent, values))
        return min(found, key=lambda each: each[0])[1:] if found else None


def parent_levels(distribution: BaseDistribution) -> Sequence[Any]:
    """The values of a parameter that could be another's condition."""
    match parameter(distribution):
        case Choice(choices=choices):
            return choices
        case Int(low=low, high=high, step=step) if high - low < step * MOST_PARENT_LEVELS:
            return range(low, high + 1, step)
    return ()


def _range_to_search(history: list[BaseDistribution]) -> BaseDistribution:
    """The latest range if it has taken over, as after an edit; else one that covers all, as for low = f(other)."""
    latest = history[-1]
    since = history[history.index(latest) :]
    taken_over = len(since) >= SETTLED and since.count(latest) == len(since)
    if taken_over or not isinstance(latest, FloatDistribution | IntDistribution):
        return latest
    alike: list[Any] = [each for each in history if type(each) is type(latest)]
    cover = copy(latest)
    cover.low, cover.high = min(each.low for each in alike), max(each.high for each in alike)
    return cover
