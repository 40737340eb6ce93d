"""GasbfoSearchCV's trends, regions and language model, in the estimator's own names and values."""

import pickle

import numpy as np
import pytest
from provider_mocks import KEY, MockProvider, advice
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from gasbfo import LLM, Avoid, Guess, Trend
from gasbfo.integrations.sklearn import GasbfoSearchCV

X, Y = make_classification(30, 4, random_state=0)
PIPELINE = Pipeline([("scale", "passthrough"), ("svc", SVC())])
KERNELS = [
    {"svc__kernel": ["linear"], "svc__C": stats.loguniform(0.01, 1)},
    {"svc__kernel": ["rbf", "poly"], "svc__C": stats.expon(scale=10)},
]


def fit(distributions, n_iter=3, **options):
    return clone(GasbfoSearchCV(PIPELINE, distributions, n_iter=n_iter, cv=2, random_state=0, **options)).fit(X, Y)


def stored_opinions(distributions, said):
    seen = []
    fit(distributions, 1, guesses=said, callback=lambda study, _: seen.extend(study.events("opinion")))
    return [
        {each.data["parameter"]: dict(each.data["scores"])} if each.data["parameter"] else each.data["region"]
        for each in seen
    ]


def test_objects_as_choices_survive_cloning_even_if_they_look_alike():
    alike = [FunctionTransformer(lambda x: x), FunctionTransformer(lambda x: -x)]
    said = [Guess({"scale": alike[1]}), Trend("scale", {StandardScaler(): 1, alike[0]: -1}), Avoid({"scale": alike[0]})]
    search = fit({"scale": [StandardScaler(), MinMaxScaler(), *alike]}, guesses=said)
    assert search.cv_results_["params"][0]["scale"] is alike[1]
    trend, region = search.advice_[0].trends
    assert trend.scores[1] == (alike[0], -1) and isinstance(trend.scores[0][0], StandardScaler)
    assert region.region == {"scale": [alike[0]]}
    assert search.usage_ is None


def test_a_distribution_is_advised_and_accounted_for_in_its_values():
    said = [Trend("svc__C", {1: -1, 20: 1}), Avoid({"svc__C": (0.5, 2)}), {"svc__C": 15}]
    space = {"svc__C": stats.expon(scale=10)}
    trend, region = stored_opinions(space, said)
    assert list(trend["svc__C quantile"]) == pytest.approx(1 - np.exp([-0.1, -2]))
    assert region["svc__C quantile"] == pytest.approx(1 - np.exp([-0.05, -0.2]))
    (account,) = fit(space, guesses=said).advice_
    assert (account.suggestions[0].values, account.suggestions[0].trial) == (pytest.approx({"svc__C": 15}), 0)
    assert account.trends[0].parameter == "svc__C"
    np.testing.assert_allclose(account.trends[0].scores, [(1, -1), (20, 1)])
    assert account.trends[1].region["svc__C"] == pytest.approx([0.5, 2])


def test_advice_applies_in_each_dict_of_a_list_that_it_bears_on():
    assert stored_opinions(KERNELS, Trend("svc__kernel", {"linear": -1, "rbf": 1})) == [
        {"1.svc__kernel": {"rbf": 1}},
        {"branch": {"0": -1, "1": 0.5}},
    ]
    names = [list(each) for each in stored_opinions(KERNELS, Trend("svc__C", {0.1: -1, 10: 1}))]
    assert names == [["0.svc__C"], ["1.svc__C quantile"]]
    assert stored_opinions(KERNELS, Avoid({"svc__kernel": "linear"})) == [
        {"branch": ["0"], "0.svc__kernel": ["linear"]}
    ]
    (region,) = stored_opinions(KERNELS, Avoid({"svc__C": (5, 50)}))
    assert list(region) == ["branch", "1.svc__C quantile"]


@pytest.mark.parametrize(
    ("said", "words"),
    [
        (Trend("svc_C", {1: 1, 2: 0}), "Did you mean 'svc__C'"),
        (Avoid({"gamma": (0, 1)}), "names 'gamma'"),
        ({"C": 1}, "names 'C'"),
        (Trend("svc__kernel", {"sigmoid": 1}), "has 'sigmoid'"),
        (Avoid({"svc__kernel": "sigmoid"}), "not among its choices"),
    ],
)
def test_advice_that_fits_nothing_is_refused(said, words):
    with pytest.raises(ValueError, match=words):
        fit(KERNELS, guesses=said)


def test_scores_in_pairs_are_refused_rather_than_taken_for_quantiles():
    with pytest.raises(TypeError, match="must be a dict"):
        fit(KERNELS, guesses=Trend("svc__C", [(1, 1), (2, 0)]))


def test_a_model_is_paid_once_across_fits_and_its_key_is_not_kept(tmp_path):
    with MockProvider(lambda call: advice({"svc__C": 7, "svc__gamma quantile": 0.5})) as mock:
        options = {"llm": LLM("local", base_url=mock.url, api_key=KEY), "storage": tmp_path / "s.db"}
        space = {"svc__C": stats.loguniform(0.1, 100), "svc__gamma": stats.expon()}
        fit(space, 2, description="Thirty rows", **options)
        search = fit(space, 4, **options)
    (call,) = mock.calls
    assert "Thirty rows" in call.prompt and "0.5 is 0.6931" in call.prompt
    expected = pytest.approx({"svc__C": 7, "svc__gamma": np.log(2)})
    assert [search.cv_results_["params"][0], search.advice_[0].suggestions[0].values] == [expected] * 2
    assert search.usage_.tokens == search.advice_[0].tokens > 0
    assert KEY.encode() not in pickle.dumps(search) + (tmp_path / "s.db").read_bytes()
    assert search.llm.api_key == KEY
