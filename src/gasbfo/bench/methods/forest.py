"""SMAC3's hyperparameter facade: a random forest, on its own kinds of parameter."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gasbfo.bench.run import Run
from gasbfo.extras import needs_extra
from gasbfo.space.parameters import Choice, Int

with needs_extra("bench"):
    import ConfigSpace
    from joblib import parallel_config
    from smac import HyperparameterOptimizationFacade, Scenario
    from smac.runhistory import TrialValue


def smac(run: Run) -> None:
    space = ConfigSpace.ConfigurationSpace(seed=run.seed)
    space.add([_hyperparameter(name, parameter) for name, parameter in run.space.parameters.items()])
    for name, parameter in run.space.parameters.items():
        for parent, values in dict(parameter.when or {}).items():
            space.add(ConfigSpace.InCondition(space[name], space[parent], list(values)))
    starts = [ConfigSpace.Configuration(space, params) for params in run.design]

    # SMAC would otherwise start a thread for each core at every prediction.
    with TemporaryDirectory() as folder, parallel_config("sequential"):
        scenario = Scenario(
            space, output_directory=Path(folder), deterministic=True, n_trials=run.budget, seed=run.seed
        )
        design = HyperparameterOptimizationFacade.get_initial_design(scenario, n_configs=0, additional_configs=starts)
        facade = HyperparameterOptimizationFacade(scenario, initial_design=design, logging_level=False)
        while run.left:
            trial = facade.ask()
            metrics = run.evaluate(dict(trial.config))
            facade.tell(trial, TrialValue(metrics["value"] if metrics else run.worst()), save=False)


def _hyperparameter(name: str, parameter: Any) -> Any:
    if isinstance(parameter, Choice):
        return ConfigSpace.Categorical(name, list(parameter.choices))
    kind = ConfigSpace.Integer if isinstance(parameter, Int) else ConfigSpace.Float
    return kind(name, (parameter.low, parameter.high), log=parameter.log)
