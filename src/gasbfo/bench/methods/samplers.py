"""Optuna's samplers, with their own support for categories, conditions, constraints and several objectives."""

from typing import Any

from gasbfo.bench.problems.problem import Metrics, Params
from gasbfo.bench.run import Run
from gasbfo.extras import needs_extra
from gasbfo.space.parameters import Choice, Int

with needs_extra("bench"):
    import optuna


def optuna_gp(run: Run, workers: int = 1, penalty: bool = False) -> None:
    _drive(run, optuna.samplers.GPSampler(seed=run.seed), workers, penalty)


def optuna_tpe(run: Run, workers: int = 1, penalty: bool = False) -> None:
    conditional = any(parameter.when for parameter in run.space.parameters.values())
    grouping = {"multivariate": True, "group": True} if conditional else {}
    _drive(run, optuna.samplers.TPESampler(seed=run.seed, **grouping), workers, penalty)  # type: ignore[arg-type]


def _drive(run: Run, sampler: Any, workers: int, penalty: bool) -> None:
    """Optuna ignores failed trials. With `penalty` it is told the worst value so far instead, as users often do."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=sampler, directions=["minimize"] * len(run.problem.objectives))
    if run.problem.shared_design:
        for params in run.design:
            study.enqueue_trial(params)

    def ask() -> tuple[Any, Params]:
        trial = study.ask()
        return trial, _suggest(trial, run)

    def tell(trial: Any, metrics: Metrics | None) -> None:
        if metrics is not None:
            for name in run.problem.constraints:
                trial.set_constraint(name, metrics[name])
            study.tell(trial, [metrics[name] for name in run.problem.objectives])
        elif penalty and any(run.seen):
            study.tell(trial, run.worst())
        else:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)

    run.in_rounds(ask, tell, workers)


def _suggest(trial: Any, run: Run) -> Params:
    params: Params = {}
    for name, parameter in run.space.parameters.items():
        if any(params.get(parent) not in values for parent, values in dict(parameter.when or {}).items()):
            continue
        if isinstance(parameter, Choice):
            params[name] = trial.suggest_categorical(name, parameter.choices)
        else:
            suggest = trial.suggest_int if isinstance(parameter, Int) else trial.suggest_float
            params[name] = suggest(name, parameter.low, parameter.high, log=parameter.log, step=parameter.step)
    return params
