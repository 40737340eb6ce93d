"""Planning cells and running them."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import product
from typing import Any

from threadpoolctl import threadpool_limits

from gasbfo.bench.cell import Cell, Key, Results
from gasbfo.bench.experiments import Experiment
from gasbfo.bench.methods.catalogue import get_method
from gasbfo.bench.problems.catalogue import get_problem
from gasbfo.bench.run import BudgetSpent, Run
from gasbfo.evaluate.backends import open_backend, run_jobs
from gasbfo.evaluate.jobs import describe
from gasbfo.llm.model import LLM


def stored_names(methods: Iterable[str], model: str | None) -> dict[str, str]:
    """Each method's name in the results. Without a model, those that need one are left out."""
    chosen = {name: get_method(name) for name in methods}
    if model is None:
        return {name: name for name, method in chosen.items() if not method.needs_model}
    return {name: f"{name}@{model}" if method.tokens else name for name, method in chosen.items()}


def keys(experiment: Experiment, model: str | None = None) -> list[Key]:
    """The experiment's cells, seed by seed, so that an unfinished experiment is still a balanced one."""
    names = stored_names(experiment.methods, model)
    return [
        Key(problem, names[method], budget, seed)
        for seed, problem, method, budget in product(
            range(experiment.seeds), experiment.problems, names, experiment.budgets
        )
        if budget <= experiment.caps.get(method, budget)
    ]


def plan(wanted: Iterable[Key], results: Results, *, rerun: bool = False) -> list[Key]:
    """The cells left to run: those missing or failed. One long run of an anytime method serves its shorter ones."""
    todo: dict[Key, Key] = {}
    for key in wanted:
        anytime = get_method(key.method).anytime and not _is_noisy(key.problem)
        cell = results.load(key, anytime=anytime)  # also for a rerun: another's file is refused before any cost
        if rerun or cell is None or cell.error:
            run = key._replace(budget=0) if anytime else key
            todo[run] = max(key, todo.get(run, key))
    return list(todo.values())


@cache
def _is_noisy(problem: str) -> bool:
    return bool(get_problem(problem).noise)


def execute(
    todo: Sequence[Key], results: Results, *, llm: LLM | None = None, workers: int | None = None, executor: Any = None
) -> Iterator[Cell]:
    """Run cells, and yield each once it is saved. One whose process dies is saved as a failure."""
    job = partial(run_cell, llm=llm)
    with open_backend(job, workers=workers, executor=executor) as backend:
        for key, result in run_jobs(backend, todo):
            cell = Cell(*key, error=result.error) if result.error else result.value
            results.save(cell)
            yield cell


def estimate_tokens(todo: Iterable[Key]) -> dict[Key, float]:
    """Roughly what each cell that uses a model will spend, were there no caps."""
    paid = {key: tokens for key in todo if "@" in key.method and (tokens := get_method(key.method).tokens)}
    dimensions = {problem: len(get_problem(problem).space) for problem in {key.problem for key in paid}}
    return {key: key.budget * tokens(dimensions[key.problem]) for key, tokens in paid.items()}


def run_cell(key: Key, llm: LLM | None = None) -> Cell:
    """Run one cell on one thread. If the method crashes, the cell keeps the error and the evaluations before it."""
    problem, method = get_problem(key.problem, key.seed), get_method(key.method).load()
    error = None
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        run = Run(problem, key.budget, key.seed, llm if "@" in key.method else None)
        try:
            with suppress(BudgetSpent):
                method(run)
        except Exception as crash:
            error = describe(crash)
    return Cell(
        *key,
        optimum=None if problem.optimum is None else float(problem.optimum),
        reference=problem.reference,
        values=[None if truth is None else [truth[name] for name in problem.objectives] for truth in run.truth],
        feasible=[bool(run.violation(truth) == 0) for truth in run.truth],
        cpu=[round(seconds, 5) for seconds in run.cpu],
        wall=run.wall,
        recommended=_recommended(run) if problem.noise else None,
        notes={name: float(value) for name, value in run.notes.items()},
        transcript=run.transcript,
        error=error,
        slots=run.slots if run.spent > len(run.slots) else [],
    )


def _recommended(run: Run) -> float | None:
    """The true value at the method's recommendation, or else at its best observation."""
    observed = [(seen["value"], i) for i, seen in enumerate(run.seen) if seen and not run.violation(seen)]
    if run.recommendation is not None:
        truth = run.measure(run.recommendation)
    else:
        truth = run.truth[min(observed)[1]] if observed else None
    return truth["value"] if truth else None
