"""A `method` for `scipy.optimize.minimize`."""

import inspect
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, OptimizeWarning

from gasbfo.arrays import Floats
from gasbfo.evaluate.minimize import minimize
from gasbfo.space.space import Space
from gasbfo.store.trial import Trial
from gasbfo.study.study import Study

EVALUATIONS_PER_PARAMETER = 50
_UNUSED = {"jac", "hess", "hessp", "tol"}  # SciPy hands these to every method
_OPTIONS = inspect.signature(minimize).parameters.keys() | inspect.signature(Study).parameters.keys()
_OPTIONS -= {"objective", "space", "objectives", "study_options"}


def method(
    fun: Callable[..., Any],
    x0: Any,
    args: tuple[Any, ...] = (),
    *,
    bounds: Any = None,
    constraints: Any = (),
    callback: Callable[..., Any] | None = None,
    maxfev: int | None = None,
    maxiter: int | None = None,
    disp: bool = False,
    **options: Any,
) -> OptimizeResult:
    """Use as `scipy.optimize.minimize(f, x0, method=method, bounds=bounds, options={"maxfev": 100})`.

    An iteration is one evaluation, so `maxiter` stands in for a missing `maxfev`. Other options, such as `seed`,
    `storage`, `workers` and `llm`, are those of `gasbfo.minimize`, whose result is the field `details`.
    """
    if unknown := options.keys() - _OPTIONS - _UNUSED:
        warnings.warn(f"Unknown solver options: {', '.join(sorted(unknown))}", OptimizeWarning, stacklevel=3)
    x0 = np.atleast_1d(np.asarray(x0, dtype=float))
    space = Space(_pairs(bounds, len(x0)), constraints)
    budget = next((limit for limit in (maxfev, maxiter) if limit is not None), EVALUATIONS_PER_PARAMETER * len(x0))
    relay = callback and _Relay(callback)
    chosen: dict[str, Any] = {"budget": budget, "progress": bool(disp)}
    chosen |= {name: options[name] for name in options.keys() & _OPTIONS}
    objective = partial(_with_arguments, fun, args) if args else fun
    result = minimize(objective, space, x0=_start(space, x0), callback=relay, **chosen)
    stopped = bool(relay and relay.stopped)
    return OptimizeResult(
        x=x0 if result.x is None else result.x,
        fun=np.nan if result.fun is None else result.fun,
        nfev=result.nfev,
        nit=result.nfev,
        success=result.success and not stopped,
        status=99 if stopped else int(not result.success),
        message=result.message,
        details=result,
    )


def _with_arguments(fun: Callable[..., Any], args: tuple[Any, ...], x: Floats) -> Any:
    return fun(x, *args)


def _pairs(bounds: Any, d: int) -> Any:
    if bounds is None:
        raise ValueError("gasbfo searches a box, so it needs bounds: a finite (low, high) pair for each parameter")
    pairs = np.column_stack([bounds.lb, bounds.ub]).tolist() if isinstance(bounds, Bounds) else list(bounds)
    if len(pairs) not in (1, d):
        raise ValueError(f"There are bounds for {len(pairs)} parameters, but x0 has {d}")
    return pairs * (d // len(pairs))


def _start(space: Space, x0: Floats) -> list[dict[str, Any]]:
    """x0, or a feasible point near it: SciPy demands an x0, and does not demand that it be feasible."""
    if not np.isfinite(x0).all():
        raise ValueError(f"x0 must be finite, not {x0}")
    point = space.check(x0, outside=True)
    u = space.encode([point])
    box = space.box()
    if np.array_equal(box.snap(u), u) and box.feasible(u).all():
        return [point]
    return [space.decode(row) for row in box.repair(u)]


class _Relay:
    """Calls a SciPy callback with the best point so far, in whichever of SciPy's two forms it takes."""

    def __init__(self, callback: Callable[..., Any]) -> None:
        self._callback = callback
        self.stopped = False
        try:
            self._takes_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}
        except ValueError:  # a builtin without a signature
            self._takes_result = False

    def __call__(self, study: Study, trial: Trial) -> None:
        if (best := study.best) is None:
            return
        try:
            if self._takes_result:
                self._callback(intermediate_result=OptimizeResult(x=best.params, fun=best.value, nfev=study.finished))
            else:
                self._callback(best.params)
        except StopIteration:
            self.stopped = True
            raise
