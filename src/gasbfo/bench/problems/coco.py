"""COCO's bbob, bbob-mixint and bbob-constrained suites. A seed picks the instance."""

from contextlib import chdir
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.bench.problems.problem import Metrics, Problem, failing, on_unit_box
from gasbfo.extras import needs_extra
from gasbfo.space.parameters import Float, Int

with needs_extra("bench"):
    import cocoex


def bbob(function: int, d: int, seed: int) -> Problem:
    bare = cocoex.BareProblem("bbob", function, d, seed + 1)
    return on_unit_box(
        lambda u: bare(10 * u - 5), d, optimum=bare.best_value(), argmin=(bare.best_parameter() + 5) / 10
    )


def failing_bbob(function: int, d: int, seed: int) -> Problem:
    problem = bbob(function, d, seed)
    assert problem.argmin is not None
    return failing(problem, problem.argmin, seed)


def mixint(function: int, d: int, seed: int) -> Problem:
    coco, optimum = _instance("bbob-mixint", function, d, seed)
    space = {
        f"x{i}": Int(int(low), int(high)) if i < coco.number_of_integer_variables else Float(float(low), float(high))
        for i, (low, high) in enumerate(zip(coco.lower_bounds, coco.upper_bounds, strict=True))
    }
    return Problem(space, lambda params: coco([params[name] for name in space]), optimum)


def constrained(function: int, d: int, seed: int) -> Problem:
    coco, optimum = _instance("bbob-constrained", function, d, seed)
    names = tuple(f"g{i}" for i in range(coco.number_of_constraints))

    def metrics(u: Floats) -> Metrics:
        x = 10 * u - 5
        return {"value": coco(x), **dict(zip(names, coco.constraint(x), strict=True))}

    return on_unit_box(metrics, d, optimum=optimum, constraints=names)


def _instance(suite: str, function: int, d: int, seed: int) -> tuple[Any, float]:
    """A COCO problem and its least value."""
    coco = cocoex.Suite(suite, f"instances:{seed + 1}", f"dimensions:{d} function_indices:{function}")[0]
    # These suites reveal their optimum only as a file in the working directory.
    with TemporaryDirectory() as folder, chdir(folder):
        coco._best_parameter("print")
        argmin = np.loadtxt("._bbob_problem_best_parameter.txt")
    return coco, float(coco(argmin))
