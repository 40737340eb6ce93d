"""The tasks of the `real` experiment: tuning jobs with the wide ranges of tutorials.

Only the numbers of trees and epochs, and the widths of layers, are cut, to keep a mean evaluation within 30 ms.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any
from zlib import crc32

from gasbfo.bench.problems import tuning
from gasbfo.bench.problems.holdout import Loss, error_rate, holdout, log_loss, pick, squared_error
from gasbfo.bench.problems.problem import Params, Problem
from gasbfo.extras import needs_extra
from gasbfo.space.parameters import Choice, Float, Int

with needs_extra("bench"):
    from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.svm import SVC
    from xgboost import XGBClassifier, XGBRegressor

SPLIT = 0  # the same rows for every seed, so that one best-known loss serves all


def task(name: str, seed: int) -> Problem:
    """The seed leaves the task as it is, and changes only what the methods draw."""
    problem = _TASKS[name](SPLIT)
    return replace(problem, optimum=None, shared_design=False, seed_offset=crc32(name.encode()))


def _trees(data: str, model: Any, space: Params, loss: Loss, seed: int, **fixed: Any) -> Problem:
    """Trees need no scaler, so all parameters are the model's own."""

    def build(params: Params) -> Any:
        return model(random_state=0, **fixed, **params)

    return holdout(data, space, build, seed, model.__name__, loss=loss, scaled=False)


def _xgboost_cancer(seed: int) -> Problem:
    space = {
        "n_estimators": Int(10, 80),
        "learning_rate": Float(1e-3, 1, log=True),
        "max_depth": Int(1, 10),
        "min_child_weight": Float(0.1, 20, log=True),
        "subsample": Float(0.3, 1),
        "colsample_bytree": Float(0.2, 1),
        "gamma": Float(1e-8, 10, log=True),
        "reg_alpha": Float(1e-8, 10, log=True),
        "reg_lambda": Float(1e-8, 10, log=True),
    }
    return _trees("breast_cancer", XGBClassifier, space, log_loss, seed, n_jobs=1)


def _xgboost_diabetes(seed: int) -> Problem:
    space = {
        "n_estimators": Int(10, 150, log=True),
        "learning_rate": Float(5e-3, 0.5, log=True),
        "max_depth": Int(2, 10),
        "min_child_weight": Int(1, 50, log=True),
        "subsample": Float(0.2, 1),
        "colsample_bytree": Float(0.2, 1),
        "reg_alpha": Float(1e-3, 100, log=True),
        "reg_lambda": Float(1e-3, 100, log=True),
    }
    return _trees("diabetes", XGBRegressor, space, squared_error, seed, n_jobs=1)


def _xgboost_wine(seed: int) -> Problem:
    space = {
        "n_estimators": Choice([10, 25, 50, 100]),
        "learning_rate": Float(0.01, 1, log=True),
        "max_depth": Int(1, 9),
        "min_child_weight": Int(1, 10),
        "subsample": Float(0.5, 1),
        "colsample_bytree": Float(0.1, 1),
        "gamma": Float(0, 5),
    }
    return _trees("wine", XGBClassifier, space, log_loss, seed, n_jobs=1)


def _forest_digits(seed: int) -> Problem:
    space = {
        "criterion": Choice(["gini", "entropy"]),
        "max_depth": Int(2, 32, log=True),
        "max_features": Float(0.05, 1),
        "min_samples_split": Int(2, 20),
        "min_samples_leaf": Int(1, 20),
        "bootstrap": Choice([True, False]),
    }
    return _trees("digits", RandomForestClassifier, space, error_rate, seed, n_estimators=10)


def _boosting_diabetes(seed: int) -> Problem:
    space = {
        "learning_rate": Float(0.01, 1, log=True),
        "max_leaf_nodes": Int(2, 64, log=True),
        "min_samples_leaf": Int(2, 100, log=True),
        "l2_regularization": Float(1e-6, 100, log=True),
        "max_bins": Choice([15, 31, 63, 127, 255]),
    }
    return _trees("diabetes", HistGradientBoostingRegressor, space, squared_error, seed, max_iter=15)


def _mlp(data: str, model: Any, space: Params, loss: Loss, seed: int) -> Problem:
    space = {
        "activation": Choice(["relu", "tanh", "logistic"]),
        "alpha": Float(1e-6, 10, log=True),
        "batch_size": Choice([32, 64, 128, 256]),
        **space,
    }

    def build(params: Params) -> Any:
        layers = (params["width"],) * params["layers"]
        return model(hidden_layer_sizes=layers, max_iter=8, random_state=0, **pick(params, *space))

    shape = {"layers": Int(1, 3), "width": Int(8, 128, log=True)}
    return holdout(data, shape | space, build, seed, model.__name__, loss=loss)


def _mlp_digits(seed: int) -> Problem:
    space = {
        "learning_rate_init": Float(1e-4, 1, log=True),
        "solver": Choice(["adam", "sgd"]),
        "momentum": Float(0.1, 0.99, when={"solver": ["sgd"]}),
    }
    return _mlp("digits", MLPClassifier, space, error_rate, seed)


def _mlp_diabetes(seed: int) -> Problem:
    return _mlp("diabetes", MLPRegressor, {"learning_rate_init": Float(1e-5, 0.1, log=True)}, squared_error, seed)


def _svc_digits(seed: int) -> Problem:
    space = {
        "kernel": Choice(["linear", "rbf", "poly", "sigmoid"]),
        "C": Float(1e-3, 1e3, log=True),
        "gamma": Float(1e-5, 10, log=True, when={"kernel": ["rbf", "poly", "sigmoid"]}),
        "degree": Int(2, 5, when={"kernel": ["poly"]}),
        "coef0": Float(-1, 1, when={"kernel": ["poly", "sigmoid"]}),
    }

    def build(params: Params) -> Any:
        return SVC(max_iter=3000, **pick(params, *space))  # ends the rare fit that does not converge

    return holdout("digits", space, build, seed, "SVC", loss=error_rate)


_TASKS: dict[str, Callable[[int], Problem]] = {
    "xgboost-cancer": _xgboost_cancer,
    "xgboost-diabetes": _xgboost_diabetes,
    "xgboost-wine": _xgboost_wine,
    "forest-digits": _forest_digits,
    "boosting-diabetes": _boosting_diabetes,
    "mlp-digits": _mlp_digits,
    "mlp-diabetes": _mlp_diabetes,
    "svc-digits": _svc_digits,
    "svr-diabetes": tuning.svr_diabetes,
    "knn-digits": tuning.knn_digits,
    "sgd-cancer": tuning.sgd_cancer,
    "choose-cancer": partial(tuning.choose_classifier, "breast_cancer"),
}
