import pickle

import numpy as np
import optuna
import pytest
from optuna.testing import pytest_samplers

import gasbfo
from gasbfo.integrations.optuna import GasbfoPruner, GasbfoSampler
from gasbfo.integrations.optuna_space import Layout

optuna.logging.set_verbosity(optuna.logging.ERROR)


class TestOptunasOwn(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.MultiObjectiveSamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return lambda: GasbfoSampler(seed=0)


def bowl(trial):
    return (trial.suggest_float("x", -5, 5) - 1) ** 2 + (trial.suggest_float("y", -5, 5) + 2) ** 2


def run(objective, n_trials, *, n_jobs=1, seed=0, **options):
    study = optuna.create_study(sampler=GasbfoSampler(seed=seed), load_if_exists=True, **options)
    study.optimize(objective, n_trials=n_trials, n_jobs=n_jobs, catch=ArithmeticError)
    return study


def distinct(study):
    return len({repr(sorted(trial.params.items())) for trial in study.trials})


def archive(study):
    """What the search knows at the next trial."""
    study.ask()
    study.sampler.infer_relative_search_space(study, study.trials[-1])
    return study.sampler._mirror._study.archive()


def test_after_its_random_first_trial_it_is_the_same_search_as_minimize():
    study = optuna.create_study(sampler=GasbfoSampler(seed=4, budget=22), direction="maximize")
    study.optimize(lambda trial: -bowl(trial), n_trials=22)
    own = gasbfo.minimize(
        lambda p: bowl(optuna.trial.FixedTrial(p)), {"x": (-5, 5), "y": (-5, 5)}, 22, seed=4, x0=study.trials[0].params
    )
    assert [trial.params for trial in study.trials] == [trial.params for trial in own.trials]
    study.optimize(lambda trial: -bowl(trial), n_trials=2)  # past the budget
    assert distinct(study) == 24


def test_constraints_and_several_objectives_reach_the_search():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.set_constraint("not too far", x - 0.6)
        return x, x**2

    known = archive(run(objective, 13, directions=["minimize", "maximize"]))
    x = known.x[:, 0]
    np.testing.assert_allclose(np.hstack([known.y, known.g]), np.column_stack([x, -(x**2), x - 0.6]), atol=1e-12)
    assert len(x) == 13


def mirrored(study):
    """The inner study, at the next trial."""
    archive(study)
    return study.sampler._mirror._study


def training(steps, sign=1):
    def objective(trial):
        final = bowl(trial)
        for step in steps:
            trial.report(sign * (final + 1 / (step + 1)), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return sign * final

    return objective


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_a_pruned_trial_counts_with_the_value_it_was_heading_for_and_never_as_the_best(direction, sign):
    study = optuna.create_study(sampler=GasbfoSampler(seed=0), direction=direction)
    curves = [
        ("COMPLETE", {0: 9, 1: 5, 2: 4}),
        ("COMPLETE", {0: 7, 1: 3, 2: 2}),
        ("PRUNED", {0: 20}),
        ("PRUNED", {0: np.nan, 1: 8}),
        ("PRUNED", {0: 30, 7: 6}),  # further than any before
        ("PRUNED", {0: -100}),
    ]
    for i, (state, curve) in enumerate(curves):
        trial = study.ask()
        trial.suggest_float("x", 0, 1)
        for step, value in curve.items():
            trial.report(sign * value, step)
        if i < 3:
            trial.set_constraint("size", -1)
        study.tell(trial, sign * curve[2] if state == "COMPLETE" else None, optuna.trial.TrialState[state])
    known = archive(study)
    assert known.y[:, 0].tolist() == [4, 2, 15, 7, 6, 3]
    assert np.isnan(known.g[:, 0]).tolist() == [False] * 3 + [True] * 3


def test_pruned_trials_inform_a_resumed_study_with_threads_and_more_steps():
    storage, pruner = optuna.storages.InMemoryStorage(), optuna.pruners.MedianPruner(2)
    run(training(range(4)), 8, storage=storage, study_name="s", pruner=pruner)
    study = run(training(range(1, 10)), 8, n_jobs=2, seed=1, storage=storage, study_name="s", pruner=pruner)
    assert any(trial.state.name == "PRUNED" for trial in study.trials)
    known = archive(study)
    assert np.isfinite(known.y).sum() == 16 and known.y.min() == study.best_value


@pytest.mark.parametrize("first", [0, 1])
def test_under_our_pruner_the_search_has_the_steps_and_ends_with_a_full_trial(first):
    study = optuna.create_study(sampler=GasbfoSampler(seed=0, budget=10), pruner=GasbfoPruner(8))
    study.optimize(training(range(first, first + 8)), 10)
    inner = mirrored(study)
    assert {trial.state for trial in inner.trials} == {"complete", "pruned"} and inner.trials[-1].state == "complete"
    for ours, theirs in zip(inner.trials, study.trials[:10], strict=True):
        assert (ours.point, ours.state) == (theirs.params, theirs.state.name.lower())
        assert ours.reports == dict(enumerate(theirs.intermediate_values.values(), 1))
        assert ours.cost == len(ours.reports) / 8


def test_a_pruned_setting_is_not_tried_again_while_others_are_left():
    def objective(trial):
        n = trial.suggest_int("n", 0, 24)
        trial.report(-n if n % 2 else n, 1)  # the odd ones look best, but never get further
        if trial.number and n % 2:
            raise optuna.TrialPruned
        trial.report(n, 8)
        return n

    assert distinct(run(objective, 25)) == 25


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_our_pruner_applies_the_searchs_cutoffs(direction, sign):
    study = run(training(range(16), sign), 30, pruner=GasbfoPruner(16), direction=direction)
    states = [trial.state.name for trial in study.trials]
    assert states.count("PRUNED") >= 5 and states.count("COMPLETE") >= 2
    assert abs(study.best_value) < 1

    def prunes(value):
        trial = optuna.trial.create_trial(
            value=0, intermediate_values={3: sign * value}, system_attrs={"gasbfo:cutoffs": [[2, sign * 5.0]]}
        )
        return study.pruner.prune(study, trial)

    assert [prunes(value) for value in (4.0, 6.0, np.nan)] == [False, True, True]
    with pytest.raises(ValueError, match="Step 16 was reported, but GasbfoPruner has steps=16"):
        study.pruner.prune(study, optuna.trial.create_trial(value=0, intermediate_values={0: 1.0, 16: 1.0}))


@pytest.mark.parametrize("reports", [[], [-100, np.nan], [np.inf]])
def test_trials_that_are_pruned_without_a_value_are_failures_even_if_they_end_early(reports):
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if trial.number and x > 0.7:
            for step, value in enumerate(reports):
                trial.report(value, step)
            raise optuna.TrialPruned
        if trial.number and x < 0.2:
            raise ArithmeticError
        return x + trial.suggest_float("y", 0, 1)

    study = run(objective, 14, pruner=optuna.pruners.HyperbandPruner(max_resource=9))
    known = archive(study)
    assert np.isnan(known.y[:, 0]).tolist() == [trial.state.name != "COMPLETE" for trial in study.trials[:14]]
    assert np.isnan(known.y).sum() >= 4 and not len(known.pending)


def test_with_several_objectives_a_pruned_trial_is_a_failure():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if trial.number == 2:
            raise optuna.TrialPruned
        return x, 1 - x

    study = run(objective, 4, directions=["minimize"] * 2, pruner=GasbfoPruner(8))
    assert [trial.state for trial in mirrored(study).trials] == ["complete", "complete", "failed", "complete"]


def test_conditions_are_learned_and_no_setting_is_tried_twice():
    def objective(trial):
        if trial.suggest_categorical("model", ["svm", "tree"]) == "tree":
            return trial.suggest_int("depth", 1, 40)
        if trial.suggest_categorical("kernel", ["rbf", "poly"]) == "poly":
            return trial.suggest_int("degree", 1, 40)
        return 20

    study = run(objective, 0)
    for start in ({"model": "tree"}, {"model": "svm", "kernel": "rbf"}, {"model": "svm", "kernel": "poly"}):
        study.enqueue_trial(start)
    study.optimize(objective, n_trials=20)
    conditions = {name: parameter.when for name, parameter in Layout(study.trials).spec.items()}
    assert conditions == {
        "model": None,
        "depth": {"model": ["tree"]},
        "kernel": {"model": ["svm"]},
        "degree": {"kernel": ["poly"]},
    }
    assert distinct(study) == 20


def test_a_resumed_study_goes_on_from_the_stored_trials(tmp_path):
    options = {"storage": f"sqlite:///{tmp_path}/study.db", "study_name": "bowl"}
    run(bowl, 4, **options)
    study = run(bowl, 8, **options)
    assert distinct(study) == len(archive(study).x) == 12


def test_an_edited_objective_keeps_the_earlier_trials():
    study = run(bowl, 6)
    study.optimize(lambda t: t.suggest_float("x", 0, 2) + t.suggest_float("y", -5, 5) + t.suggest_int("n", 0, 9), 8)
    assert archive(study).x.shape == (14, 3)
    assert study.sampler._mirror.layout.spec["x"] == gasbfo.Float(0, 2)


def test_threads_get_distinct_points():
    study = run(bowl, 18, n_jobs=3)
    assert distinct(study) == len(archive(study).x) == 18


def test_trials_that_others_are_running_are_avoided():
    def objective(trial):
        return trial.suggest_int("n", 0, 5)

    storage = optuna.storages.InMemoryStorage()
    first = run(objective, 1, storage=storage, study_name="shared")
    second = optuna.load_study(study_name="shared", storage=storage, sampler=GasbfoSampler(seed=0))
    for study in (first, second, second, first, second):
        objective(study.ask())
    assert distinct(first) == 6


def test_enqueued_values_are_kept_and_a_pickled_study_goes_on():
    study = pickle.loads(pickle.dumps(run(bowl, 3)))
    study.enqueue_trial({"x": 1.0})
    study.enqueue_trial({"x": 1.0, "y": -2.0})
    study.optimize(bowl, n_trials=3)
    assert archive(study).x[3:5, 0].tolist() == [0.6, 0.6]
    assert study.best_value == 0


def test_bad_options_are_refused_at_once():
    with pytest.raises(ValueError, match="budget"):
        GasbfoSampler(budget=0)


def test_history_helps_under_a_partial_fixed_sampler():
    def valley(trial):
        x, y = trial.suggest_float("x", -5, 5), trial.suggest_float("y", -5, 5)
        return (x - y) ** 2 + 0.1 * (y + 2) ** 2

    study = optuna.create_study(sampler=GasbfoSampler(seed=0))
    study.optimize(valley, n_trials=25)
    with pytest.warns(optuna.exceptions.ExperimentalWarning):
        study.sampler = optuna.samplers.PartialFixedSampler({"y": 3}, study.sampler)
    study.optimize(valley, n_trials=6)
    assert min(abs(trial.params["x"] - 3) for trial in study.trials[25:]) < 0.2
