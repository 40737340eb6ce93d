"""scikit-learn's `param_distributions` as a space."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from scipy import stats

from gasbfo.space.axes import MOST_CHOICES
from gasbfo.space.messages import naming, shown
from gasbfo.space.parameters import Choice, Float, Int, Parameter
from gasbfo.space.plain import is_data, to_plain

BRANCH = "branch"  # picks one of a list of dicts
TAIL = 1e-3  # the probability left out at each end of a distribution that is searched by its quantiles
DRAWS = 1_000  # from one that has none: these reach about as far into its tails

# The parameter to search, and the function from its values to the estimator's, unless they are the same.
Searched = tuple[Parameter, Callable[[Any], Any] | None]


class Candidates:
    """`spec` is what to search, and `settings` turns one of its points into arguments for `set_params`."""

    def __init__(self, distributions: Mapping[str, Any] | list[Mapping[str, Any]]) -> None:
        branches = [distributions] if isinstance(distributions, Mapping) else distributions
        if not branches or not all(isinstance(branch, Mapping) for branch in branches):
            raise TypeError(f"param_distributions must be a dict or a list of dicts, not {shown(distributions)}")
        several = len(branches) > 1
        branching = several or not branches[0]  # an empty dict is one candidate: the estimator as it is
        labels = [str(index) for index in range(len(branches))]  # as numbers, they would have an order
        self.spec: dict[str, Parameter] = {BRANCH: Choice(labels)} if branching else {}
        self._readers: dict[str, tuple[str, Callable[[Any], Any] | None]] = {}
        for index, branch in enumerate(branches):
            prefix = f"{index}." * several
            parents = {name for given in branch.values() for name in getattr(given, "when", None) or ()}
            for name, given in branch.items():
                with naming(name):
                    parameter, read = _parameter(given, name in parents)
                if several:
                    when = {prefix + parent: values for parent, values in (parameter.when or {}).items()}
                    parameter = replace(parameter, when=when | {BRANCH: labels[index]})
                self.spec[prefix + name], self._readers[prefix + name] = parameter, (name, read)

    def settings(self, point: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: read(point[key]) if read else point[key]
            for key, (name, read) in self._readers.items()
            if key in point
        }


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
    if len(values) > 2 and not is_parent and all(map(_is_number, values)):
        ordered = sorted(values)  # numbers keep their order in the search
        return Int(0, len(ordered) - 1, note=f"an index into {shown(ordered, 400)}"), ordered.__getitem__
    return Choice(values), None


def _identity(value: Any) -> str | int:
    plain = to_plain(value)
    return repr(plain) if is_data(plain) else id(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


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
    return Float(TAIL, 1 - TAIL, note=f"a quantile of a {family.name} distribution"), lambda q: float(given.ppf(q))


def _drawn(sampler: Any, is_parent: bool) -> Searched:
    """Only values that it gave are searched, as nothing says that those between them are allowed."""
    rng = np.random.RandomState(0)  # the kind of generator that scikit-learn passes
    draws = [sampler.rvs(random_state=rng) for _ in range(DRAWS)]
    return _listed(draws, is_parent)
