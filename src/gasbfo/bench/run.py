"""The evaluation ledger: what a method is given, and the only way for it to evaluate."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.bench.problems.problem import LEVEL, Metrics, Params, Problem
from gasbfo.llm.model import LLM
from gasbfo.space.fidelity import Levels
from gasbfo.space.space import Space

DESIGN_SIZE = 10
SEED_LIMIT = 2**31  # some libraries keep their seed in a 32-bit integer
ROUNDING = 1e-9  # of a sum of costs


class BudgetSpent(BaseException):
    """Ends a method that asks for one evaluation too many. No library's `except Exception` can swallow it."""


class Run:
    """Counts, times and records evaluations. A method starts with `design`, then evaluates until it is stopped."""

    def __init__(self, problem: Problem, budget: int, seed: int, llm: LLM | None = None) -> None:
        seed = (seed + problem.seed_offset) % SEED_LIMIT
        self.problem, self.budget, self.seed, self.llm = problem, budget, seed, llm
        self.space = Space(dict(problem.space))
        self.levels = Levels(LEVEL, problem.fidelity) if problem.fidelity else None
        self.d = len(problem.space)
        self.rng = np.random.default_rng([seed, 101])
        self.unit_design = _latin_hypercube(self.d, seed, problem.start_at_centre)[:budget]
        self.design = [self.space.decode(u) for u in self.unit_design]
        self.notes: dict[str, float] = {}
        self.transcript: list[dict[str, Any]] = []
        self.recommendation: Params | None = None
        self.points: list[Params] = []
        self.seen: list[Metrics | None] = []
        self.truth: list[Metrics | None] = []
        self.cpu: list[float] = []
        self.spent = 0.0  # in full evaluations
        self.slots: list[int] = []  # the unit of the budget in which each full evaluation ended
        self._noise = np.random.default_rng([seed, 102])
        self._cpu_origin, self._wall_origin = time.process_time(), time.perf_counter()

    @property
    def left(self) -> int:
        """How many full evaluations the budget still has room for."""
        return int(self.budget - self.spent + ROUNDING)

    @property
    def wall(self) -> float:
        return time.perf_counter() - self._wall_origin

    def evaluate(self, params: Params) -> Metrics | None:
        """The metrics at a point, by name, or None if the evaluation failed.

        If the problem has a fidelity, the point may name a "level". Below the full one, only its cost is recorded.
        """
        if not self.left:
            raise BudgetSpent
        with self._off_the_clock():
            params, level = dict(params), {}
            if self.levels and LEVEL in params:
                level = {LEVEL: params.pop(LEVEL)}
            params = self.space.check(params)
            truth = seen = self.measure(params | level)
            if truth is not None and self.problem.noise:
                seen = truth | {"value": truth["value"] + self.problem.noise * self._noise.normal()}
            cost = self.levels.cost(level[LEVEL]) if self.levels and level else 1.0
            self.spent += cost
            if cost < 1:
                self.notes["cheap_evaluations"] = self.notes.get("cheap_evaluations", 0) + 1
                return seen
            self.slots.append(math.ceil(self.spent - ROUNDING) - 1)
            self.points.append(params)
            self.truth.append(truth)
            self.seen.append(seen)
        self.cpu.append(time.process_time() - self._cpu_origin)
        return seen

    def value(self, u: Floats) -> float:
        """Evaluate a point of the unit box. A failure counts as the worst value so far."""
        if self.problem.objectives != ("value",):
            raise ValueError(f"This method takes one objective, named value, not {', '.join(self.problem.objectives)}.")
        metrics = self.evaluate(self.decode(u))
        return self.worst() if metrics is None else metrics["value"]

    def decode(self, u: Floats) -> Params:
        with self._off_the_clock():
            return self.space.decode(np.clip(np.ravel(u), 0, 1))

    def start(self) -> tuple[Floats, Floats]:
        """Evaluate the shared design. Returns its points in the unit box and their values."""
        return self.unit_design.copy(), np.array([self.value(u) for u in self.unit_design])

    def worst(self) -> float:
        return max((metrics["value"] for metrics in self.seen if metrics), default=0.0)

    def violation(self, metrics: Metrics | None) -> float:
        return np.inf if metrics is None else sum(max(metrics[name], 0.0) for name in self.problem.constraints)

    def in_rounds(self, ask: Callable[[], tuple[Any, Params] | None], tell: Callable[..., None], workers: int) -> None:
        """Drive an ask-and-tell method as `workers` workers with equal evaluation times would, until it asks None."""
        while batch := list(islice(iter(ask, None), min(workers, self.left))):
            for ticket, params in batch:
                tell(ticket, self.evaluate(params))

    def measure(self, params: Params) -> Metrics | None:
        """The true metrics, free of charge: for scoring, never for a method."""
        returned = self.problem.function({LEVEL: self.levels.full} | params if self.levels else params)
        named = returned if isinstance(returned, Mapping) else {"value": returned}
        metrics = {name: float(value) for name, value in named.items()}
        return metrics if np.isfinite(list(metrics.values())).all() else None

    @contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        cpu, wall = time.process_time(), time.perf_counter()
        try:
            yield
        finally:
            self._cpu_origin += time.process_time() - cpu
            self._wall_origin += time.perf_counter() - wall


def _latin_hypercube(d: int, seed: int, start_at_centre: bool) -> Floats:
    """One point in each tenth of each axis. The first may be the centre, where users of local methods start."""
    rng = np.random.default_rng([seed, d, 100])
    strata = rng.permuted(np.tile(np.arange(DESIGN_SIZE), (d, 1)), axis=1).T
    if not start_at_centre:
        return (strata + rng.random(strata.shape)) / DESIGN_SIZE
    strata = (strata - strata[0] + DESIGN_SIZE // 2) % DESIGN_SIZE
    points = (strata + rng.random(strata.shape)) / DESIGN_SIZE
    points[0] = 0.5
    return points
