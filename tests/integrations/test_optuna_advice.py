"""GasbfoSampler's guesses and language model."""

import pickle

import optuna
import pytest
from optuna.distributions import FloatDistribution
from provider_mocks import KEY, Fail, MockProvider, advice

from gasbfo import LLM, Avoid, Guess, Trend
from gasbfo.integrations.optuna import GasbfoSampler

optuna.logging.set_verbosity(optuna.logging.ERROR)

SAID = [{"x": 1.5, "y": -2.5}, {"x": -3.0, "y": 3.0}]


@pytest.fixture
def mock():
    with MockProvider(lambda call: advice(*SAID)) as server:
        yield server


def model(mock, **options):
    return LLM("local", base_url=mock.url, **options)


def bowl(trial):
    return (trial.suggest_float("x", -5, 5) - 1) ** 2 + (trial.suggest_float("y", -5, 5) + 2) ** 2


def growing(trial):
    """It gains a parameter with each of its third to fifth trials."""
    return bowl(trial) + sum(trial.suggest_float(f"z{i}", 0, 0.1) for i in range(2, min(trial.number, 4) + 1))


def branching(trial):
    if trial.suggest_categorical("model", ["tree", "svm"]) == "tree":
        return trial.suggest_int("depth", 1, 40)
    return trial.suggest_float("C", 1e-3, 1e3, log=True)


def run(objective, n_trials, *, n_jobs=1, storage=None, direction=None, seed=0, **options):
    sampler = GasbfoSampler(seed=seed, **options)
    study = optuna.create_study(
        sampler=sampler, storage=storage, study_name="s", direction=direction, load_if_exists=True
    )
    study.optimize(objective, n_trials=n_trials, n_jobs=n_jobs, catch=ArithmeticError)
    return study


def tries(study, values):
    """The numbers of the trials that have these values."""
    return [t.number for t in study.trials if {name: t.params.get(name) for name in values} == pytest.approx(values)]


def test_guesses_are_the_first_trials_surest_first_and_each_is_tried_once():
    study = run(growing, 9, guesses=[Guess(SAID[1], 0.2, by="lab"), Guess(SAID[0], 0.9, by="lab")])
    assert study.trials[0].params == SAID[0]
    assert [tries(study, each) for each in SAID] == [[0], [1]]
    (account,) = study.sampler.advice(study)
    assert account.source == "guess:lab" and account.evaluations >= 2
    assert [(each.values, each.trial) for each in account.suggestions] == [(SAID[1], 1), (SAID[0], 0)]


def test_guesses_for_different_parameters_share_the_first_trial():
    assert run(bowl, 1, guesses=[{"x": 1.0}, {"y": -2.0}]).best_value == 0


def test_a_guess_that_fails_is_not_tried_again():
    study = run(lambda trial: 1 / (bowl(trial) - 0.5), 5, guesses=SAID)
    assert study.trials[0].state.name == "FAIL"
    assert [tries(study, each) for each in SAID] == [[0], [1]]


@pytest.mark.parametrize("second", [{"model": "svm", "C": 7.0}, {"C": 7.0}])
def test_a_guess_for_a_branch_that_no_trial_has_taken_is_tried_whole(second, caplog):
    study = run(branching, 9, guesses=[Guess({"model": "tree", "depth": 17}, 0.9), second])
    assert tries(study, {"depth": 17})[0] == 0
    assert tries(study, {"C": 7.0}) == tries(study, {"model": "svm"})[:1] != []
    assert not caplog.text


def test_threads_start_from_different_guesses():
    guesses = [{"x": float(i), "y": -float(i)} for i in range(3)]
    study = run(bowl, 8, n_jobs=3, guesses=guesses)
    assert [len(tries(study, each)) for each in guesses] == [1, 1, 1]


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_trends_and_regions_shape_the_very_first_trial_and_are_accounted_for(direction):
    guesses = [Trend("x", {-5: -1, 5: 1}), Avoid({"x": (0, 5), "y": (-1, 5)})]
    studies = [run(bowl, 1, seed=seed, direction=direction, guesses=guesses) for seed in range(6)]
    assert all(study.trials[0].params["x"] > 0 and study.trials[0].params["y"] < -1 for study in studies)
    trend, region = studies[0].sampler.advice(studies[0])[0].trends
    assert (trend.scores, region.region) == ([(-5, -1), (5, 1)], {"x": [0, 5], "y": [-1, 5]})


def test_a_trend_joins_when_its_parameter_appears():
    study = run(branching, 9, guesses=[Guess({"model": "tree"}), Trend("C", {1e-3: 1, 1e3: -1})])
    assert study.trials[tries(study, {"model": "svm"})[0]].params["C"] < 0.1
    assert [each.parameter for each in study.sampler.advice(study)[0].trends] == ["C"]


@pytest.mark.parametrize(
    ("objective", "n_trials", "said", "words"),
    [
        (bowl, 1, {"x": 1.0, "rate": 2}, "names 'rate', which no trial has had"),
        (branching, 1, [{"model": "tree"}, Trend("depht", {1: 1, 9: 0})], "Did you mean 'depth'?"),
        (branching, 10, Avoid({"gamma": (0, 1)}), "names 'gamma'"),
        (bowl, 3, {"x": 99}, "Guess 1 is left out"),
        (branching, 3, Trend("model", {"forest": 1}), "'forest' is not among its choices"),
    ],
)
def test_advice_that_cannot_apply_is_reported_once(objective, n_trials, said, words, caplog):
    study = run(objective, n_trials, guesses=said)
    assert words in caplog.text
    study.optimize(objective, 2)
    assert len(caplog.records) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"guesses": [1.0, 2.0]},
        {"guesses": Guess({"x": 1}, 7)},
        {"guesses": Trend("x", {1: 5})},
        {"guesses": Avoid({})},
        {"description": 3},
        {"llm": "no-provider"},
        {"search_space": {"x": (0, 1)}},
    ],
)
def test_bad_advice_is_refused_at_once(options):
    with pytest.raises((TypeError, ValueError)):
        GasbfoSampler(**options)


def test_a_guess_that_is_added_on_resuming_is_tried_though_the_earlier_ones_lost():
    storage, bad = optuna.storages.InMemoryStorage(), [{"x": -5.0, "y": float(y)} for y in (3, 4, 5)]
    run(bowl, 12, storage=storage, guesses=bad)
    study = run(bowl, 2, storage=storage, guesses=[*bad, SAID[0]])
    assert [tries(study, each) for each in [*bad, SAID[0]]] == [[0], [1], [2], [12]]


def test_a_model_is_paid_once_though_the_space_grows_and_the_process_restarts(mock, tmp_path):
    options = {"storage": f"sqlite:///{tmp_path}/s.db", "direction": "maximize", "description": "A shallow bowl"}
    run(growing, 4, llm=model(mock, api_key=KEY), **options)
    assert len(mock.checks) == 1
    study = run(growing, 4, llm=model(mock, api_key=KEY), **options)
    (call,) = mock.calls
    assert "A shallow bowl" in call.prompt and "maximise" in call.prompt
    assert [tries(study, each) for each in SAID] == [[1], [2]]

    reader = GasbfoSampler()
    (account,) = reader.advice(study)
    assert (account.source, [each.trial for each in account.suggestions]) == ("model:local", [1, 2])
    assert account.tokens == reader.usage(study).tokens == 120 + 2 * 11
    assert KEY.encode() not in (tmp_path / "s.db").read_bytes() + pickle.dumps(study.sampler)


def test_a_model_that_gave_nothing_is_not_asked_again_at_each_rebuild(mock):
    mock.script = lambda call: advice()
    storage = optuna.storages.InMemoryStorage()
    run(growing, 2, storage=storage, llm=model(mock))
    first = len(mock.calls)
    run(growing, 6, storage=storage, llm=model(mock))
    assert len(mock.calls) == first > 0


def test_processes_share_a_models_advice_and_its_caps(mock):
    storage = optuna.storages.InMemoryStorage()
    first, second = (run(bowl, n, storage=storage, seed=n, llm=model(mock)) for n in (1, 0))
    second.optimize(bowl, 1)
    first.optimize(bowl, 3)
    assert len(mock.calls) == 1 and [tries(first, each) for each in SAID] == [[1], [2]]
    run(bowl, 1, storage=storage, llm=model(mock, max_tokens=200))
    assert len(mock.checks) == 2


def test_with_a_declared_space_a_model_advises_the_first_trials_of_all_threads(mock):
    space = dict.fromkeys("xy", FloatDistribution(-5, 5))
    study = run(bowl, 6, n_jobs=2, llm=model(mock), search_space=space)
    assert sorted(number for each in SAID for number in tries(study, each)) == [0, 1]
    assert len(mock.calls) == 1


def test_a_pickled_study_goes_on_with_its_advice(mock):
    study = pickle.loads(pickle.dumps(run(bowl, 2, llm=model(mock), guesses={"x": 0.0, "y": 0.0})))
    study.optimize(bowl, 3)
    assert [len(tries(study, each)) for each in [*SAID, {"x": 0.0, "y": 0.0}]] == [1, 1, 1]
    assert len(mock.calls) == 1


def test_a_rejected_key_is_refused_before_the_first_evaluation(mock):
    mock.on_check, evaluated = Fail("key"), []
    with pytest.raises(ValueError, match="API key"):
        run(lambda trial: evaluated.append(bowl(trial)), 3, llm=model(mock))
    assert not evaluated
