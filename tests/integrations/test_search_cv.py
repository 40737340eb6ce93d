import pickle

import numpy as np
import pytest
from joblib import parallel_config
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import gasbfo
from gasbfo.integrations.sklearn import GasbfoSearchCV

X, Y = make_regression(40, 5, noise=30, random_state=0)


class Dial(BaseEstimator):
    """Scores best at a = 0.3, and cannot be fitted above `most`."""

    def __init__(self, a=0.0, b=None, most=np.inf):
        self.a, self.b, self.most = a, b, most

    def fit(self, x, y):
        if self.a > self.most:
            raise ValueError("a is too large")
        return self

    def score(self, x, y):
        return -((self.a - 0.3) ** 2)


def test_it_is_the_same_search_as_minimize_with_the_table_of_a_randomized_search():
    options = {"n_iter": 14, "cv": 2, "random_state": 3, "return_train_score": True}
    search = GasbfoSearchCV(Ridge(), {"alpha": stats.loguniform(1e-3, 1e3)}, **options).fit(X, Y)
    own = gasbfo.minimize(
        lambda p: cross_val_score(Ridge(**p), X, Y, cv=2).mean(),
        {"alpha": gasbfo.Float(1e-3, 1e3, log=True)},
        budget=14,
        seed=3,
        objectives={"score": "max"},
    )
    assert search.cv_results_["params"] == [trial.params for trial in own.trials]
    assert search.best_params_ == own.best.params and search.best_estimator_.alpha == own.best.params["alpha"]
    peer = RandomizedSearchCV(Ridge(), {"alpha": stats.loguniform(1e-3, 1e3)}, **options).fit(X, Y)
    assert search.cv_results_.keys() == peer.cv_results_.keys()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_it_works_cloned_in_a_pipeline_and_nested():
    search = GasbfoSearchCV(Ridge(), {"alpha": gasbfo.Float(0.1, 10)}, n_iter=3, cv=2, random_state=0)
    assert clone(search).get_params()["param_distributions"] == search.param_distributions
    assert cross_val_score(make_pipeline(StandardScaler(), search), X, Y, cv=2).min() > 0.5


def test_a_list_of_dicts_chooses_among_estimators_and_stops_when_all_are_tried():
    branches = [
        {"model": [Ridge()], "model__alpha": [10, 0.1, 1], "scale": ["passthrough", StandardScaler()]},
        {"model": [DecisionTreeRegressor()], "model__max_depth": (2, None)},
    ]
    search = GasbfoSearchCV(Pipeline([("scale", None), ("model", Ridge())]), branches, cv=2).fit(X, Y)
    assert len({repr(params) for params in search.cv_results_["params"]}) == len(search.cv_results_["params"]) == 8
    assert isinstance(search.best_estimator_["model"], Ridge)


@pytest.mark.parametrize(
    ("given", "kind", "low", "high"),
    [
        (stats.uniform(1, 2), float, 1, 3),
        (stats.randint(2, 5), int, 2, 4),
        (stats.expon(scale=100), float, 0, 700),
        (stats.poisson(4), int, 0, 12),
        (stats.loguniform(1, 10, loc=-5), float, -4, 5),
        (np.arange(5, 50), int, 5, 49),
    ],
)
def test_scipy_distributions_and_arrays(given, kind, low, high):
    search = GasbfoSearchCV(Dial(), {"a": given}, n_iter=5, cv=2).fit(X, Y)
    assert all(type(p["a"]) is kind and low <= p["a"] <= high for p in search.cv_results_["params"])


class Sampler:
    def __init__(self, draw):
        self.draw = draw

    def rvs(self, random_state):
        return self.draw(random_state)


@pytest.mark.parametrize(
    ("given", "values"),
    [
        (stats.rv_discrete(values=([1, 4, 9, 16], [0.5, 0.3, 0.2, 0.0])), [1, 4, 9]),
        (stats.rv_discrete(values=([1, 4], [0.5, 0.5]))(loc=10), [11, 14]),
        (stats.bernoulli(0.5, loc=2), [2, 3]),
        (Sampler(lambda rng: 2 ** rng.randint(4)), [1, 2, 4, 8]),
        (Sampler(lambda rng: (8,) * rng.randint(1, 3)), [(8,), (8, 8)]),
        (["l1", "l2", "l2", None, None], ["l1", "l2", None]),
        ([1, 1], [1]),
        (np.array([0.5, 0.5, 2.0]), [0.5, 2.0]),
        ([(1, 2), tuple([1, 2]), {"k": 1}, {"k": 1}], [(1, 2), {"k": 1}]),  # noqa: C409
        ([len, len, abs], [len, abs]),
    ],
)
def test_it_takes_what_a_randomized_search_takes_and_tries_each_value_once(given, values):
    RandomizedSearchCV(Dial(), {"b": given}, n_iter=1, cv=2).fit(X, Y)
    search = GasbfoSearchCV(Dial(), {"b": given}, n_iter=9, cv=2).fit(X, Y)
    assert sorted(repr(p["b"]) for p in search.cv_results_["params"]) == sorted(map(repr, values))


@pytest.mark.parametrize(
    "given",
    [
        Sampler(lambda rng: rng.uniform(-1, 1)),
        stats.norm,
        stats.uniform,
        stats.rv_histogram(np.histogram([0, 0.3, 0.5, 1], bins=2), density=False),
    ],
)
def test_distributions_that_are_unfrozen_or_only_draw_are_searched_in_order(given):
    search = GasbfoSearchCV(Dial(), {"a": given}, n_iter=20, cv=2, random_state=0).fit(X, Y)
    assert search.best_params_["a"] == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(
    ("distributions", "count"),
    [
        ({}, 1),
        ([{}, {"b": [1, 2]}], 3),
        ({"b": stats.dirichlet([1, 1])}, 5),
        ({"b": stats.uniform([0, 1], 1)}, 5),
        ({"b": range(10**9)}, 5),
        ({"b": Sampler(lambda rng: Ridge(rng.uniform()))}, 5),
    ],
)
def test_empty_dicts_vectors_objects_and_long_ranges(distributions, count):
    search = GasbfoSearchCV(Dial(), distributions, n_iter=5, cv=2).fit(X, Y)
    assert len(search.cv_results_["params"]) == count


def test_every_candidate_gets_the_same_folds():
    search = GasbfoSearchCV(
        Dial(), {"a": [1, 2, 3]}, cv=KFold(2, shuffle=True), scoring=lambda model, x, y: y.sum()
    ).fit(X, Y)
    assert np.ptp(search.cv_results_["split0_test_score"]) == 0


@pytest.mark.filterwarnings("ignore:One or more of the")
@pytest.mark.parametrize("scoring", [None, {"near": Dial.score, "far": lambda model, x, y: model.a}])
def test_failed_candidates_stay_in_the_table(scoring):
    refit = "near" if scoring else True
    search = GasbfoSearchCV(Dial(most=0.5), {"a": stats.uniform()}, n_iter=12, cv=2, scoring=scoring, refit=refit)
    with pytest.warns(FitFailedWarning, match="(?s)of 12 candidates.*a is too large"):
        results = search.fit(X, Y).cv_results_
    np.testing.assert_array_equal(
        np.isnan(results[f"mean_test_{'near' if scoring else 'score'}"]), results["param_a"] > 0.5
    )
    assert abs(search.best_params_["a"] - 0.3) < 0.11


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "(?s)All 2 candidates failed.*a is too large"),
        ({"error_score": "raise"}, "^a is too large"),
        ({"scoring": ["r2", "explained_variance"], "refit": False}, "refit must name"),
        ({"param_distributions": {"a": 3}}, "'a'"),
        ({"n_iter": 0}, "n_iter"),
    ],
)
def test_errors_name_their_cause(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        GasbfoSearchCV(Dial(most=0), {"a": [1, 2]}, cv=2).set_params(**options).fit(X, Y)


def test_batches_for_many_jobs_and_grouped_folds():
    search = GasbfoSearchCV(Dial(), {"a": stats.uniform()}, n_iter=13, cv=GroupKFold(2), n_jobs=6)
    with parallel_config("threading"):
        results = search.fit(X, Y, groups=np.arange(40) % 4).cv_results_
    assert len(set(results["param_a"])) == 13
    np.testing.assert_allclose(results["mean_test_score"], -((results["param_a"] - 0.3) ** 2))
