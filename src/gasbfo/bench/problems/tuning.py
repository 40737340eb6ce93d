"""Real model tuning on scikit-learn's bundled data. All but XGBoost take milliseconds, and score the loss itself."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy from xgboost import QuantileDMatrix, train

from gasbfo.bench.problems.holdout import holdout, pick
from gasbfo.bench.problems.problem import Params, Problem
from gasbfo.extras import needs_extra
from gasbfo.space.parameters import Choice, Float, Int

with needs_extra("bench"):
    from sklearn import datasets
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
    from sklearn.metrics import log_loss
    from sklearn.model_selection import StratifiedKFold
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import SVR
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def svr_diabetes(seed: int) -> Problem:
    space = {
        "kernel": Choice(["rbf", "poly", "sigmoid"]),
        "C": Float(1e-2, 1e2, log=True),
        "gamma": Float(1e-4, 1, log=True),
        "epsilon": Float(1e-2, 1, log=True),
        "coef0": Float(-1, 1),
        "degree": Int(1, 4),
    }
    return holdout("diabetes", space, lambda params: SVR(max_iter=3000, **pick(params, *space)), seed, "SVR")


def knn_digits(seed: int) -> Problem:
    space = {
        "n_components": Int(2, 50),
        "whiten": Choice([False, True]),
        "n_neighbors": Int(1, 40, log=True),
        "weights": Choice(["uniform", "distance"]),
        "metric": Choice(["euclidean", "manhattan", "chebyshev", "cosine"]),
    }

    def build(params: Params) -> Any:
        neighbours = KNeighborsClassifier(algorithm="brute", **pick(params, "n_neighbors", "weights", "metric"))
        return make_pipeline(PCA(svd_solver="full", **pick(params, "n_components", "whiten")), neighbours)

    return holdout("digits", space, build, seed, "PCA and KNeighborsClassifier")


def sgd_cancer(seed: int) -> Problem:
    space = {
        "loss": Choice(["log_loss", "modified_huber"]),
        "learning_rate": Choice(["constant", "invscaling", "optimal"]),
        "average": Choice([False, True]),
        "alpha": Float(1e-6, 1, log=True),
        "l1_ratio": Float(0, 1),
        "eta0": Float(1e-4, 10, log=True),
        "max_iter": Int(1, 50, log=True),
    }
    fixed = {"penalty": "elasticnet", "tol": None, "random_state": 0}
    return holdout(
        "breast_cancer",
        space,
        lambda params: SGDClassifier(**fixed, **pick(params, *space)),
        seed,
        "elastic-net SGDClassifier",
    )


def _choice(data: str, models: Mapping[str, tuple[Any, Params]], space: Mapping[str, Any], seed: int) -> Problem:
    """Choose among `models`, each a class with its fixed arguments, and tune the one chosen."""
    space = {
        **space,
        "n_neighbors": Int(1, 60, log=True, when={"model": ["knn"]}),
        "weights": Choice(["uniform", "distance"], when={"model": ["knn"]}),
        "max_depth": Int(1, 12, when={"model": ["tree"]}),
        "min_samples_leaf": Int(1, 40, log=True, when={"model": ["tree"]}),
    }

    def build(params: Params) -> Any:
        model, fixed = models[params["model"]]
        return model(**fixed, **pick(params, *space))

    return holdout(data, {"model": Choice(list(models)), **space}, build, seed, "models")


def choose_classifier(data: str, seed: int) -> Problem:
    models: dict[str, tuple[Any, Params]] = {
        "logistic": (LogisticRegression, {"max_iter": 40}),
        "lda": (LinearDiscriminantAnalysis, {"solver": "lsqr"}),
        "knn": (KNeighborsClassifier, {}),
        "tree": (DecisionTreeClassifier, {"random_state": 0}),
    }
    space = {
        "C": Float(1e-4, 1e4, log=True, when={"model": ["logistic"]}),
        "shrinkage": Float(1e-4, 1, log=True, when={"model": ["lda"]}),
    }
    return _choice(data, models, space, seed)


def choose_regressor(seed: int) -> Problem:
    models: dict[str, tuple[Any, Params]] = {
        "ridge": (Ridge, {}),
        "svr": (SVR, {"max_iter": 3000}),
        "knn": (KNeighborsRegressor, {}),
        "tree": (DecisionTreeRegressor, {"random_state": 0}),
    }
    space = {
        "alpha": Float(1e-4, 1e4, log=True, when={"model": ["ridge"]}),
        "C": Float(1e-2, 1e2, log=True, when={"model": ["svr"]}),
        "epsilon": Float(1e-2, 1, log=True, when={"model": ["svr"]}),
        "kernel": Choice(["linear", "rbf"], when={"model": ["svr"]}),
        "gamma": Float(1e-4, 10, log=True, when={"kernel": ["rbf"]}),
    }
    return _choice("diabetes", models, space, seed)


def xgboost(seed: int) -> Problem:
    """The paper's tuning case. The folds are the same for every seed, so that one best-known loss serves all."""
    X, y = datasets.load_breast_cancer(return_X_y=True)
    splits = StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
    with needs_extra("bench"):
        folds = [(QuantileDMatrix(X[seen], y[seen], nthread=1), X[unseen], y[unseen]) for seen, unseen in splits]
    space = {
        "learning_rate": Float(1e-3, 1, log=True),
        "max_depth": Int(1, 12),
        "min_child_weight": Float(0.1, 20, log=True),
        "subsample": Float(0.3, 1),
        "colsample_bytree": Float(0.1, 1),
        "reg_lambda": Float(1e-3, 100, log=True),
    }

    def loss(params: Params) -> float:
        settings = {"objective": "binary:logistic", "nthread": 1, "seed": 0, **params}
        losses = [log_loss(truth, train(settings, seen, 100).inplace_predict(rows)) for seen, rows, truth in folds]
        return float(np.mean(losses))

    description = "XGBoost with 100 trees on 569 rows and 30 numeric features; minimise five-fold log-loss."
    return Problem(space, loss, optimum=None, description=description)
