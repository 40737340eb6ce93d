"""Thin shells for Optuna, SciPy and scikit-learn."""
