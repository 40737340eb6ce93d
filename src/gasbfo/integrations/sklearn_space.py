"""scikit-learn's `param_distributions` as a space."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from gasbfo.space.messages import naming, shown
from gasbfo.space.parameters import Choice, Float, Int, Parameter

BRANCH = "branch"  # picks one of a list of dicts
TAIL = 1e-3  # the probability left out at each end of a distribution that is searched by its quantiles


class Candidates:
    """`spec` is what to search, and `settings` turns one of its points into arguments for `set_params`."""

    def __init__(self, distributions: Mapping[str, Any] | list[Mapping[str, Any]]) -> None:
        branches = [distributions] if isinstance(distributions, Mapping) else distributions
        if not branches or not all(isinstance(branch, Mapping) for branch in branches):
            raise TypeError(f"param_distributions must be a dict or a list of dicts, not {shown(distributions)}")
        several = len(branches) > 1
        self.spec: dict[str, Parameter] = {BRANCH: Choice(range(len(branches)))} if several else {}
        self._readers: dict[str, tuple[str, Callable[[Any], Any] | None]] = {}
        for index, branch in enumerate(branches):
            prefix = f"{index}." * several
            parents = {name for given in branch.values() for name in getattr(given, "when", None) or ()}
            for name, given in branch.items():
                with naming(name):
                    parameter, read = _parameter(given, name in parents)
                if several:
                    when = {prefix + parent: values for parent, values in (parameter.when or {}).items()}
                    parameter = replace(parameter, when=when | {BRANCH: index})
                self.spec[prefix + name], self._readers[prefix + name] = parameter, (name, read)

    def settings(self, point: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: read(point[key]) if read else point[key]
            for key, (name, read) in self._readers.items()
            if key in point
        }


def _parameter(given: Any, is_parent: bool) -> tuple[Parameter, Callable[[Any], Any] | None]:
    """The parameter to search, and the function from its values to the estimator's, unless they are the same."""
    if isinstance(given, Parameter):
        return given, None
    if hasattr(given, "ppf") and hasattr(given, "dist"):
        return _distribution(given)
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(
            f"it must be a Float, Int or Choice, a list, or a frozen scipy.stats distribution, not {shown(given)}"
        )
    values = given.tolist() if isinstance(given, np.ndarray) and given.ndim == 1 else list(given)
    if len(values) > 2 and not is_parent and all(isinstance(v, Real) and not isinstance(v, bool) for v in values):
        ordered = sorted({repr(value): value for value in values}.values())  # numbers keep their order in the search
        return Int(0, len(ordered) - 1, note=f"an index into {shown(ordered, 400)}"), ordered.__getitem__
    return Choice(values), None


def _distribution(frozen: Any) -> tuple[Parameter, Callable[[Any], Any] | None]:
    low, high = frozen.support()
    kind = getattr(frozen.dist, "name", "")
    if kind == "randint":
        return Int(low, high), None
    if kind == "uniform":
        return Float(low, high), None
    if kind in ("loguniform", "reciprocal") and low > 0 and np.isclose(frozen.median() ** 2 / low, high, atol=0):
        return Float(low, high, log=True), None
    if hasattr(frozen.dist, "pmf"):
        low, high = frozen.ppf([TAIL, 1 - TAIL])
        if not hasattr(frozen.dist, "xk"):
            return Int(low, high), None
        return Choice(frozen.dist.xk), None
    return Float(TAIL, 1 - TAIL, note=f"a quantile of a {kind} distribution"), lambda q: float(frozen.ppf(q))
