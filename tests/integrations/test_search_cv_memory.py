"""GasbfoSearchCV's storage, guesses, related and callback."""

import pickle
import subprocess
import sys
import threading
from typing import ClassVar

import numpy as np
import pytest
from joblib import parallel_config
from scipy import sparse, stats
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor

import gasbfo
from gasbfo.integrations.sklearn import GasbfoSearchCV

X, Y = make_regression(40, 5, noise=30, random_state=0)


class Dial(BaseEstimator):
    """Scores best at a = 0.3. It counts its fits, of which some can be made to fail."""

    fitted: ClassVar[list] = []
    raises: ClassVar = staticmethod(lambda dial: None)

    def __init__(self, a=0.0, b=None):
        self.a, self.b = a, b

    def fit(self, x, y, sample_weight=None):
        if error := Dial.raises(self):
            raise error
        Dial.fitted.append(self.a)
        return self

    def score(self, x, y, sample_weight=None):
        return -((self.a - 0.3) ** 2) + y.mean() / 1e4


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setattr(Dial, "fitted", [])
    options = {"n_iter": 4, "cv": 2, "refit": False, "storage": tmp_path / "search.db"}
    return GasbfoSearchCV(Dial(), {"a": stats.uniform()}, **options)


def scores(search):
    return {name: list(column) for name, column in search.cv_results_.items() if not name.endswith("_time")}


def test_a_resumed_search_has_the_whole_table_and_fits_nothing_twice(stored, monkeypatch):
    stored.set_params(n_iter=8, random_state=0, return_train_score=True, refit=True)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Dial, "raises", lambda dial: len(Dial.fitted) == 6 and KeyboardInterrupt())
        stored.fit(X, Y)
    resumed = clone(stored).fit(X, Y)
    assert len(Dial.fitted) == 8 * 2 + 1
    again = clone(stored).fit(X, Y)
    assert len(Dial.fitted) == 8 * 2 + 2  # only the refit
    unbroken = clone(stored).set_params(storage=None).fit(X, Y)
    assert scores(resumed) == scores(again) == scores(unbroken)
    assert (again.best_score_, again.best_estimator_.a) == (unbroken.best_score_, unbroken.best_params_["a"])
    assert (again.storage_, unbroken.storage_) == (stored.storage, None)
    with gasbfo.Study.open(stored.storage) as study:
        assert study.best.params == again.best_params_


@pytest.mark.filterwarnings("ignore:One or more of the")
def test_failures_and_several_scores_survive_a_resume(stored, monkeypatch):
    stored.set_params(scoring={"near": Dial.score, "far": lambda model, x, y: model.a}, refit="near", random_state=0)
    monkeypatch.setattr(Dial, "raises", lambda dial: OSError("disk"))
    with pytest.raises(ValueError, match="All 4 candidates failed"):
        stored.fit(X, Y)
    monkeypatch.setattr(Dial, "raises", lambda dial: dial.a > 0.5 and ValueError("a is too large"))
    with pytest.warns(FitFailedWarning):
        before = stored.fit(X, Y).cv_results_
    after = stored.set_params(error_score=-9, return_train_score=True).fit(X, Y).cv_results_
    assert stored.multimetric_ and len(after["params"]) == 4
    np.testing.assert_array_equal(after["mean_test_far"], np.nan_to_num(before["mean_test_far"], nan=-9))
    with gasbfo.Study.open(stored.storage) as study:
        assert {trial.message for trial in study.trials if trial.state == "failed"} == {"ValueError: a is too large"}


@pytest.mark.parametrize(
    ("options", "data", "part"),
    [
        ({}, {"y": Y + 1}, "data"),
        ({}, {"X": X[::-1]}, "data"),
        ({}, {"sample_weight": np.arange(40.0)}, "data"),
        ({"estimator__b": lambda: 1}, {}, "estimator"),
        ({"scoring": lambda model, x, y: model.a}, {}, "scoring"),
        ({"cv": KFold(2, shuffle=True, random_state=1)}, {}, "splits"),
        ({"param_distributions": {"a": stats.expon()}}, {}, "distributions"),
    ],
)
def test_another_problem_gets_a_file_of_its_own(stored, caplog, options, data, part):
    first, data = stored.fit(X, Y), {"X": X, "y": Y} | data
    other = clone(stored).set_params(n_iter=3, random_state=5, **options).fit(**data)
    assert f"differs in its {part}, so" in caplog.text
    assert other.storage_ != first.storage_ and len(Dial.fitted) == (4 + 3) * 2
    assert scores(clone(other).fit(**data)) == scores(other) and len(Dial.fitted) == (4 + 3) * 2
    with gasbfo.Study.open(first.storage_) as study:
        assert (study.budget, study.finished) == (4, 4)


def test_nested_cross_validation_resumes_each_outer_fold(stored):
    plain = cross_val_score(clone(stored).set_params(refit=True, random_state=0, storage=None), X, Y, cv=3)
    stored.set_params(refit=True, random_state=0)
    with parallel_config("threading"):
        outer = cross_validate(stored, X, Y, cv=3, n_jobs=3, return_estimator=True, error_score="raise")
    assert len({search.storage_ for search in outer["estimator"]}) == 3
    Dial.fitted.clear()
    assert cross_val_score(stored, X, Y, cv=3).tolist() == outer["test_score"].tolist() == plain.tolist()
    assert len(Dial.fitted) == 3


def test_unseeded_folds_sparse_data_and_estimators_as_choices_resume(stored):
    branches = [{"model": [Ridge()], "model__alpha": [0.1, 1, 10]}, {"model": [DecisionTreeRegressor(random_state=0)]}]
    stored.set_params(estimator=Pipeline([("model", Ridge())]), param_distributions=branches)
    stored.set_params(cv=KFold(2, shuffle=True), refit=True)
    data = sparse.csr_matrix(X)
    before = clone(stored).fit(data, Y)
    after = clone(stored).fit(data, Y)
    assert after.storage_ == stored.storage and repr(scores(after)) == repr(scores(before))
    assert isinstance(after.best_estimator_["model"], Ridge) and stored.cv.random_state is None


@pytest.mark.needs(module="pandas")
def test_a_problem_is_known_again_in_another_process():
    script = """
import pandas as pd
from gasbfo.integrations.sklearn_storage import _digest
from sklearn.metrics import make_scorer
from sklearn.preprocessing import FunctionTransformer
frame = pd.DataFrame({"n": [1.5, 2], "text": ["a", "b"], "kind": pd.Categorical(["u", "v"])})
found = _digest("all", [frame, frame.n, {"r2", "f1", "d2"}, FunctionTransformer(lambda x: x), make_scorer(min)])
assert _digest("data", frame) != _digest("data", frame.assign(text=["a", "c"]))
"""
    exec(script, here := {})
    there = subprocess.run([sys.executable, "-c", script + "print(found)"], capture_output=True, text=True)
    assert there.stdout.strip() == here["found"], there.stderr


def test_files_and_options_that_cannot_be_used_are_refused(stored):
    for options, cause in [
        ({"callback": lambda study: None}, "two arguments"),
        ({"related": GridSearchCV(Dial(), {})}, "only fitted searches"),
        ({"guesses": {"c": 1}}, "'c'"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            clone(stored).set_params(**options).fit(X, Y)
    gasbfo.minimize(lambda p: p["a"], {"a": (0.0, 1.0)}, 2, objectives={"score": "max"}, storage=stored.storage)
    with pytest.raises(ValueError, match="no GasbfoSearchCV made"):
        stored.fit(X, Y)
    stored.set_params(storage=stored.storage.with_stem("lists"), param_distributions={"a": [1, 2, 3]}).fit(X, Y)
    with pytest.raises(ValueError, match="holds another study"):
        stored.set_params(param_distributions={"a": [10, 20, 30]}).fit(X, Y)


@pytest.mark.parametrize(
    ("distributions", "guess"),
    [
        ({"a": stats.expon(), "b": [8, 2, 4]}, {"a": 0.31, "b": 4}),
        ([{"b": ["x"], "a": stats.uniform()}, {"b": ["y"], "a": stats.norm()}], {"a": 0.31, "b": "y"}),
    ],
)
def test_guesses_are_in_the_estimators_own_terms(distributions, guess):
    for given in (guess, [gasbfo.Guess(guess, 0.9)]):
        search = GasbfoSearchCV(Dial(), distributions, n_iter=3, cv=2, guesses=given, random_state=0)
        assert pytest.approx(guess) in clone(search).fit(X, Y).cv_results_["params"]


@pytest.mark.parametrize("kind", ["search", "study"])
def test_related_results_survive_cloning_and_pickling_and_stay_out_of_the_table(kind):
    if kind == "search":
        related, distribution = GridSearchCV(Dial(), {"a": np.arange(20) / 10}, cv=2).fit(X, Y), stats.expon()
    else:
        related, distribution = gasbfo.Study({"a": (0.0, 2.0)}), stats.uniform(0, 2)
        for a in np.arange(20) / 10:
            related.tell({"a": a}, abs(a - 0.3))
    search = GasbfoSearchCV(Dial(), {"a": distribution}, n_iter=2, cv=2, related=[related], random_state=0)
    assert clone(search).related is search.related
    search = pickle.loads(pickle.dumps(clone(search))).fit(X, Y)
    assert search.best_params_["a"] == pytest.approx(0.3) and len(search.cv_results_["params"]) == 2


def test_a_callback_sees_each_candidate_may_stop_and_is_not_sent_to_workers():
    seen, unpicklable = [], threading.Lock()

    def callback(study, trial):
        with unpicklable:
            seen.append(trial.value)
        pickle.dumps(search)  # as each fit in another process does
        return study.finished == 3

    search = GasbfoSearchCV(Dial(), {"a": stats.uniform()}, cv=2, callback=callback)
    assert seen == search.fit(X, Y).cv_results_["mean_test_score"].tolist() and len(seen) == 3
