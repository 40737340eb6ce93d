"""scikit-learn's `param_distributions` as a space."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from scipy import stats

from gasbfo.space.axes import MOST_CHOICES, Categorical, make_axis
from gasbfo.space.messages import naming, shown
from gasbfo.space.parameters import Choice, Float, Int, Parameter
from gasbfo.space.plain import is_data, to_plain

BRANCH = "branch"  # picks one of a list of dicts
TAIL = 1e-3  # the probability left out at each end of a distribution that is searched by its quantiles
DRAWS = 1_000  # from one that has none: these reach about as far into its tails

# The parameter to search, and the distribution whose quantile it is, unless its values are the estimator's own.
Searched = tuple[Parameter, Any]


class Candidates:
    """`spec` is what to search, and `settings` turns one of its points into arguments for `set_params`."""

    def __init__(self, distributions: Mapping[str, Any] | list[Mapping[str, Any]]) -> None:
        branches = [distributions] if isinstance(distributions, Mapping) else distributions
        if not branches or not all(isinstance(branch, Mapping) for branch in branches):
            raise TypeError(f"param_distributions must be a dict or a list of dicts, not {shown(distributions)}")
        several = len(branches) > 1
        self.branching = several or not branches[0]  # an empty dict is one candidate: the estimator as it is
        labels = [str(index) for index in range(len(branches))]  # as numbers, they would have an order
        self.spec: dict[str, Parameter] = {BRANCH: Choice(labels)} if self.branching else {}
        self.branches: list[dict[str, tuple[str, Any]]] = [{} for _ in branches]  # our name and Searched's second
        for index, branch in enumerate(branches):
            prefix = f"{index}." * several
            parents = {name for given in branch.values() for name in getattr(given, "when", None) or ()}
            for name, given in branch.items():
                with naming(name):
                    parameter, distribution = _parameter(given, name in parents)
                if several:
                    when = {prefix + parent: values for parent, values in (parameter.when or {}).items()}
                    parameter = replace(parameter, when=when | {BRANCH: labels[index]})
                key = prefix + name + " quantile" * (distribution is not None)  # so no table's column is taken for it
                self.spec[key], self.branches[index][name] = parameter, (key, distribution)

    def settings(self, point: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: point[key] if distribution is None else float(distribution.ppf(point[key]))
            for name, (key, distribution) in self.branches[int(point[BRANCH]) if self.branching else 0].items()
            if key in point
        }

    def point(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The reverse of `settings`, in the branch that they fit best. Names that it lacks stay as they are."""
        index = max(range(len(self.branches)), key=lambda index: self._agreement(self.branches[index], settings))
        point: dict[str, Any] = {BRANCH: str(index)} if self.branching else {}
        for name, value in settings.items():
            key, distribution = self.branches[index].get(name, (name, None))
            is_coded = distribution is not None and isinstance(value, Real)
            point[key] = float(np.clip(distribution.cdf(value), TAIL, 1 - TAIL)) if is_coded else value
        return point

    def quantiles(self) -> dict[str, list[str]]:
        """What the parameters that are quantiles stand for, which `spec` does not say."""
        coded = (pair for branch in self.branches for pair in branch.values() if pair[1] is not None)
        return {key: [f"{x:.10g}" for x in each.ppf(np.linspace(TAIL, 1 - TAIL, 9))] for key, each in coded}

    def _agreement(self, branch: Mapping[str, tuple[str, Any]], settings: Mapping[str, Any]) -> tuple[int, int]:
        """How many of the settings a branch allows, and then how nearly it has the same names."""
        shared = {name: make_axis(self.spec[key]) for name, (key, _) in branch.items() if name in settings}
        allowed = [
            axis.find(settings[name]) is not None if isinstance(axis, Categorical) else isinstance(settings[name], Real)
            for name, axis in shared.items()
        ]
        return sum(allowed), -len(branch.keys() ^ settings.keys())


def _parameter(given: Any, is_parent: bool) -> Searched:
    if isinstance(given, Parameter):
        return given, None
    if hasattr(given, "rvs"):
        return _distribution(given, is_parent)
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(f"it must be a Float, Int or Choice, a list, or a distribution with rvs, not {shown(given)}")
    return _listed(given.tolist() if isinstance(given, np.ndarray) and given.ndim == 1 else given, is_parent)


def _listed(given: Iterable[Any], is_parent: bool) -> Searched:
    """Repeats only weigh a random search's draws, so each value is kept once."""
    if isinstance(given, range) and len(given) > MOST_CHOICES and not is_parent:
        return Int(min(given[0], given[-1]), max(given[0], given[-1]), step=abs(given.step)), None
    values = list({_identity(value): value for value in given}.values())
    return Choice(values), None


def _identity(value: Any) -> str | int:
    plain = to_plain(value)
    return repr(plain) if is_data(plain) else id(value)


def _distribution(given: Any, is_parent: bool) -> Searched:
    """One of SciPy's, frozen or not, is known by its quantiles; anything else by what it draws."""
    family = getattr(given, "dist", given)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete) or np.ndim(given.support()[0]):
        return _drawn(given, is_parent)
    low, high = given.support()
    if hasattr(family, "xk"):  # a table of values and their chances
        return Choice((family.xk[family.pk > 0] + (low - family.xk[0])).tolist()), None
    if isinstance(family, type(stats.randint)):
        return Int(low, high), None
    if isinstance(family, stats.rv_discrete):
        low, high = given.ppf([TAIL, 1 - TAIL])
        return _drawn(given, is_parent) if low % 1 else (Int(low, high), None)
    if isinstance(family, type(stats.uniform)):
        return Float(low, high), None
    unshifted = low > 0 and np.isclose(given.median() ** 2 / low, high, atol=0)
    if isinstance(family, type(stats.loguniform)) and unshifted:
        return Float(low, high, log=True), None
    values = ", ".join(f"{share:g} is {given.ppf(share):.4g}" for share in (TAIL, 0.1, 0.25, 0.5, 0.75, 0.9, 1 - TAIL))
    return Float(TAIL, 1 - TAIL, note=f"A quantile of a {family.name} distribution: {values}"), given


def _drawn(sampler: Any, is_parent: bool) -> Searched:
    """Only values that it gave are searched, as nothing says that those between them are allowed."""
    rng = np.random.RandomState(0)  # the kind of generator that scikit-learn passes
    draws = [sampler.rvs(random_state=rng) for _ in range(DRAWS)]
    return _listed(draws, is_parent)
