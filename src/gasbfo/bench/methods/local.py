"""Peers that search a continuous box. Each starts from the design's best point, and restarts when it converges."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy.optimize import Bounds, NonlinearConstraint, minimize
lazy import cma
lazy from pybads import BADS

from gasbfo.arrays import Floats
from gasbfo.bench.run import Run

FIRST_STEP = 0.2
MARGIN = 1e-5  # COBYQA nears a constraint from either side: without this, its answer is often just infeasible


def random_search(run: Run) -> None:
    if run.problem.shared_design:
        for params in run.design:
            run.evaluate(params)
    while True:
        run.evaluate(run.decode(run.rng.random(run.d)))


def cobyqa(run: Run) -> None:
    """SciPy's COBYQA, with its own handling of constraints."""

    @cache
    def measured(*u: float) -> Floats:
        """The value and then the constraints, billed once however often COBYQA asks for either."""
        value, metrics = run.value(np.array(u)), run.seen[-1]
        return np.array([value, *(metrics[name] if metrics else 1.0 for name in run.problem.constraints)])

    values = [measured(*u)[0] for u in run.unit_design]
    limits = [NonlinearConstraint(lambda u: measured(*u)[1:], -np.inf, -MARGIN)] if run.problem.constraints else []
    for start in _starts(run, values):
        minimize(
            lambda u: measured(*u)[0],
            start,
            method="COBYQA",
            bounds=Bounds(np.zeros(run.d), np.ones(run.d)),
            constraints=limits,
            options={"initial_tr_radius": FIRST_STEP, "final_tr_radius": 1e-5},
        )


def pybads(run: Run) -> None:
    """PyBADS, which gets the design as training data and is told whether the problem is noisy."""
    noisy = bool(run.problem.noise)
    points, values = run.start()
    low, high = np.zeros(run.d), np.ones(run.d)
    for start in _starts(run, values):
        options = {"display": "off", "uncertainty_handling": noisy, "random_seed": _seed(run)}
        if noisy:
            options["max_fun_evals"] = run.left
        bads = BADS(run.value, start, low, high, low, high, options=options, precomputed_evaluations=(points, values))
        found = bads.optimize()
        if noisy:
            run.recommendation = run.decode(found["x"])
            return


def cma_es(run: Run, population: int = 10) -> None:
    """pycma's CMA-ES, with the paper's population."""
    for start in _starts(run, run.start()[1]):
        cma.fmin2(run.value, start, FIRST_STEP, _cma_options(run) | {"popsize": population})


def lq_cma_es(run: Run) -> None:
    """pycma's CMA-ES on a linear-quadratic surrogate."""
    for start in _starts(run, run.start()[1]):
        cma.fmin_lq_surr2(run.value, start, FIRST_STEP, _cma_options(run))


def _cma_options(run: Run) -> dict[str, Any]:
    return {"bounds": [0, 1], "seed": _seed(run), "verbose": -9, "tolx": 1e-5}


def _seed(run: Run) -> int:
    return int(run.rng.integers(1, 2**31))


def _starts(run: Run, values: Any) -> Iterator[Floats]:
    """The best point of the evaluated design, feasible ones first; then random points while the budget lasts."""
    start = run.unit_design[np.lexsort((values, [run.violation(metrics) for metrics in run.seen]))[0]]
    while run.left:
        yield start
        start = run.rng.random(run.d)
