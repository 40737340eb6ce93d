"""Tune six XGBoost hyperparameters on the breast-cancer data that comes with scikit-learn."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from xgboost import XGBClassifier

import gasbfo

SPACE = {
    "learning_rate": gasbfo.Float(0.01, 1, log=True),
    "max_depth": gasbfo.Int(1, 10),
    "min_child_weight": gasbfo.Float(0.1, 10, log=True),
    "subsample": gasbfo.Float(0.4, 1),
    "colsample_bytree": gasbfo.Float(0.2, 1),
    "reg_lambda": gasbfo.Float(0.01, 10, log=True),
}

features, labels = load_breast_cancer(return_X_y=True)


def log_loss(params, split_seed=0):
    """Five-fold cross-validated log-loss."""
    model = XGBClassifier(n_jobs=1, random_state=0, **params)
    folds = StratifiedKFold(5, shuffle=True, random_state=split_seed)
    return -cross_val_score(model, features, labels, cv=folds, scoring="neg_log_loss").mean()


if __name__ == "__main__":
    print(f"Log-loss with XGBoost's defaults: {log_loss({}):.4f}\n")
    result = gasbfo.minimize(log_loss, SPACE, budget=50, seed=0)
    print(result)
    if result.success:
        # The best of many scores on the same folds is flattering, so compare again on another split.
        print(f"\nOn other folds: {log_loss({}, 1):.4f} with the defaults, {log_loss(result.x, 1):.4f} tuned")
