"""Problems by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

from gasbfo.bench.names import find
from gasbfo.bench.problems import applied
from gasbfo.bench.problems.functions import OTHER_FUNCTIONS, PAPER_FUNCTIONS, Classic
from gasbfo.bench.problems.problem import Problem, noisy, padded

Factory = Callable[[int], Problem]
NOISE_LEVELS = {"low": 0.02, "high": 0.2}
REAL_TASKS = (
    *("xgboost-cancer", "xgboost-diabetes", "xgboost-wine", "forest-digits", "boosting-diabetes", "mlp-digits"),
    *("mlp-diabetes", "svc-digits", "svr-diabetes", "knn-digits", "sgd-cancer", "choose-cancer"),
)


def _lazy(name: str, *arguments: object) -> Factory:
    """A factory whose module, and so its libraries, load when it is called."""
    return lambda seed: resolve_name(f"gasbfo.bench.problems.{name}")(*arguments, seed)


def _unshifted(classic: Classic, seed: int) -> Problem:
    return replace(replace(classic, shift=0.0)(seed), start_at_centre=False)


def _noisy(name: str, level: float, seed: int) -> Problem:
    return noisy(PROBLEMS[name](seed), level, seed)


def _coco(prefix: str, factory: str, functions: int, dimensions: tuple[int, ...]) -> dict[str, Factory]:
    return {f"{prefix}-f{f}-d{d}": _lazy(f"coco:{factory}", f, d) for d in dimensions for f in range(1, functions + 1)}


NAMED: dict[str, Factory] = {
    **PAPER_FUNCTIONS,
    "xgboost": _lazy("tuning:xgboost"),
    "airfoil": _lazy("airfoil:airfoil"),
    "airfoil-levels": _lazy("airfoil:airfoil_levels"),
    **{f"{name}-unshifted": partial(_unshifted, f) for name, f in PAPER_FUNCTIONS.items() if f.shift},
    **OTHER_FUNCTIONS,
    "branin2-in-30": lambda seed: padded(OTHER_FUNCTIONS["branin2"](seed), 30, seed),
    "pid3": applied.pid,
    "predator4": applied.predator_fit,
    "decay5": applied.decay_fit,
    "feedback8": applied.feedback,
    "peaks9": applied.peaks_fit,
    "bounded14": applied.bounded_fit,
    "welded-beam": applied.welded_beam,
    "pressure-vessel": applied.pressure_vessel,
    "spring": applied.spring,
    **{
        f"{name}-noise-{label}": partial(_noisy, name, level)
        for name in ("branin2", "styblinski4", "hartmann6", "feedback8")
        for label, level in NOISE_LEVELS.items()
    },
    "svr-diabetes": _lazy("tuning:svr_diabetes"),
    "knn-digits": _lazy("tuning:knn_digits"),
    "sgd-cancer": _lazy("tuning:sgd_cancer"),
    "choose-cancer": _lazy("tuning:choose_classifier", "breast_cancer"),
    "choose-digits": _lazy("tuning:choose_classifier", "digits"),
    "choose-diabetes": _lazy("tuning:choose_regressor"),
    **{f"real-{name}": _lazy("real:task", name) for name in REAL_TASKS},
    "zdt1": _lazy("fronts:zdt", 0.5, 6),
    "zdt2": _lazy("fronts:zdt", 2.0, 4),
    "truss": _lazy("fronts:truss"),
    "dtlz2": _lazy("fronts:dtlz2"),
    "bowls": _lazy("fronts:bowls"),
}
# Prefix: factory, number of functions, dimensions.
COCO_SUITES = {
    "bbob": ("bbob", 24, (2, 3, 5, 10, 20, 40)),
    "failing": ("failing_bbob", 24, (2, 3, 5, 10)),
    "mixint": ("mixint", 24, (5, 10, 20, 40)),
    "constrained": ("constrained", 54, (2, 3, 5, 10, 20, 40)),
}
PROBLEMS = NAMED | {name: f for prefix, suite in COCO_SUITES.items() for name, f in _coco(prefix, *suite).items()}


def get_problem(name: str, seed: int = 0) -> Problem:
    """A built-in problem, or `module:function` for a function that takes a seed and returns a Problem."""
    problem = find("problem", name, PROBLEMS)(seed)
    if not isinstance(problem, Problem):
        raise TypeError(f"{name} must return a Problem, but returned {type(problem).__name__}.")
    return problem
