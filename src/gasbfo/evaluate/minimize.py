"""`minimize`: a study, a backend and the loop, in one call."""

import inspect
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

from gasbfo.evaluate.backends import open_backend
from gasbfo.evaluate.context import Evaluation
from gasbfo.evaluate.loop import Run
from gasbfo.evaluate.options import check_arguments, check_workers, suggest
from gasbfo.evaluate.signals import end_by
from gasbfo.evaluate.stopping import Limits
from gasbfo.study.identity import Identity
from gasbfo.study.study import Study
lazy from gasbfo.colony.settings import Settings
lazy from gasbfo.result import Result
lazy from gasbfo.space.goals import Objectives
lazy from gasbfo.store.trial import Trial

# What other optimizers' keywords are called here.
_ELSEWHERE = {
    **dict.fromkeys(("n_trials", "n_calls", "n_iter", "max_evals", "maxfev", "maxiter"), "budget"),
    **dict.fromkeys(("direction", "directions", "maximize"), 'objectives="max", or objectives={"METRIC": "max"}'),
    **dict.fromkeys(("verbose", "disp", "show_progress_bar"), "progress"),
    "n_jobs": "workers",
    "random_state": "seed",
    "args": "a lambda or functools.partial",
}


def minimize(
    objective: Callable[[Any], Any],
    space: Any,
    budget: int | None = None,
    *,
    seed: int | None = None,
    x0: Any = None,
    objectives: Objectives | None = None,
    constraints: Any = (),
    formulas: Mapping[str, str] | None = None,
    strategy: str | Settings | Mapping[str, Any] = "default",
    description: str | None = None,
    llm: Any = None,
    storage: str | PathLike[str] | None = None,
    workers: int | None = None,
    executor: Any = None,
    timeout: float | None = None,
    max_time: float | None = None,
    target: float | None = None,
    patience: int | None = None,
    callback: Callable[[Study, Trial], Any] | None = None,
    progress: bool | None = None,
    **study_options: Any,
) -> Result[Study]:
    """Search `space` for the point at which `objective` is lowest.

    Args:
        objective: Takes a point, and returns a number or a mapping of named metrics, in which the key
            "standard_error" tells a known noise level. Raising, or returning NaN, records a failure.
        space: A list of (low, high) pairs, for points that are 1-D arrays; or a dict of `Float`, `Int` and `Choice`,
            for points that are dicts.
        budget: The total cost in full evaluations, counting those already in `storage`.
        seed: Makes a sequential run repeatable.
        x0: One point or several, evaluated first.
        objectives: The metrics to optimise, such as {"drag": "min"} or {"yield": "max"}.
        constraints: Such as "a + b <= 1" or "lift >= 0.4"; also functions and SciPy's constraint objects.
        formulas: Metrics that are worked out from parameters and other metrics, such as {"rate": "made / hours"}.
        strategy: "default", "paper", a dict of settings that differ from the default's, or `Settings`.
        description: The problem in words, for the language model.
        llm: "provider:model" or an `LLM`. Without it, nothing leaves the machine.
        storage: A file that keeps the study. The same call again resumes it.
        workers: How many evaluations run at once: in local processes, or on `executor`.
        executor: A `concurrent.futures` executor, a Dask client or a submitit executor. It is left open.
        timeout: Seconds after which one evaluation is killed and recorded as a failure.
        max_time: Seconds after which this call starts no more evaluations.
        target: Stop at a value this good.
        patience: Stop after this many evaluations in a row without progress.
        callback: Called with the study and each finished trial. Returning True or raising StopIteration stops the run.
        progress: Whether to show a progress bar. By default, only on a terminal or in a notebook.
        study_options: Any other keyword of `Study`, such as `steps` or `guesses`.

    Returns:
        The result, also after Ctrl-C. Its `message` says why the run stopped. A signal such as SIGTERM ends the
        process once the results are saved.
    """
    if not callable(objective):
        raise TypeError(f"objective must be a function that takes a point, not {objective!r}")
    check_arguments("objective", objective, 1, "the point as its one argument, as in lambda p: f(p['a'], p['b'])")
    if inspect.iscoroutinefunction(objective):
        raise TypeError("objective must be a plain function: wrap an async one as lambda p: asyncio.run(f(p))")
    if progress not in (None, True, False):
        raise TypeError(f"progress must be True, False or None, not {progress!r}")
    for name in study_options.keys() - inspect.signature(Study).parameters.keys():
        known = {**inspect.signature(minimize).parameters, **inspect.signature(Study).parameters}
        del known["study_options"]
        hint = f"use {_ELSEWHERE[name]}" if name in _ELSEWHERE else suggest(name, known)
        raise TypeError(f"minimize has no option {name!r}: {hint}")
    check_workers(workers, timeout)
    limits = Limits(max_time, target, patience, callback)
    step = f"gasbfo.Study.open({str(storage)!r}).change_objective(objective)"
    with (
        open_backend(Evaluation(objective), workers=workers, executor=executor, timeout=timeout) as backend,
        Study.evaluating(
            Identity.of_function(objective),
            step,
            space,
            budget=budget,
            seed=seed,
            x0=x0,
            objectives=objectives,
            constraints=constraints,
            formulas=formulas,
            strategy=strategy,
            description=description,
            llm=llm,
            storage=storage,
            **study_options,
        ) as study,
    ):
        run = Run(study, backend, limits, progress)
        try:
            return run.finish()
        finally:
            if run.signals.fatal:
                end_by(run.signals.fatal)
