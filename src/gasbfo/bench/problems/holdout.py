"""A model that is trained on half of a bundled data set, and scored on the other half, as a problem."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.bench.problems.problem import Params, Problem
from gasbfo.extras import needs_extra
from gasbfo.space.parameters import Choice

with needs_extra("bench"):
    from sklearn import datasets, metrics, preprocessing
    from sklearn.base import is_classifier
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline

Loss = Callable[[Any, Floats, Floats], float]
"""Of a fitted model, on held-out rows and their targets."""

MOST_ROWS = 600  # cuts only the digits, to a size that trains in milliseconds
_SCALERS = {
    "standard": preprocessing.StandardScaler,
    "minmax": preprocessing.MinMaxScaler,
    "maxabs": preprocessing.MaxAbsScaler,
}


def squared_error(model: Any, X: Floats, y: Floats) -> float:
    """The Brier score of a classifier, or the variance that a regressor leaves unexplained."""
    if not is_classifier(model):
        return 1 - model.score(X, y)
    return np.sum((model.predict_proba(X) - (y[:, None] == model.classes_)) ** 2, axis=1).mean()


def error_rate(model: Any, X: Floats, y: Floats) -> float:
    return np.mean(model.predict(X) != y)


def log_loss(model: Any, X: Floats, y: Floats) -> float:
    return metrics.log_loss(y, model.predict_proba(X), labels=model.classes_)


def holdout(
    data: str,
    space: Mapping[str, Any],
    build: Callable[[Params], Any],
    seed: int,
    what: str,
    *,
    loss: Loss = squared_error,
    scaled: bool = True,
) -> Problem:
    """The seed splits the rows. If they are `scaled`, the choice of a scaler joins the space."""
    X, y = getattr(datasets, f"load_{data}")(return_X_y=True)
    y = (y - y.mean()) / y.std() if data == "diabetes" else y
    train_X, test_X, train_y, test_y = train_test_split(X[:MOST_ROWS], y[:MOST_ROWS], test_size=0.5, random_state=seed)

    def function(params: Params) -> float:
        model = make_pipeline(_SCALERS[params["scaler"]](), build(params)) if scaled else build(params)
        return loss(model.fit(train_X, train_y), test_X, test_y)

    scaler = {"scaler": Choice(list(_SCALERS))} if scaled else {}
    rows = f"{len(train_X)} scaled rows" if scaled else f"{len(train_X)} rows"
    description = f"{what} on {rows} of scikit-learn's {data} data; minimise the held-out loss."
    return Problem({**scaler, **space}, function, description=description)


def pick(params: Params, *names: str) -> Params:
    return {name: params[name] for name in names if name in params}
