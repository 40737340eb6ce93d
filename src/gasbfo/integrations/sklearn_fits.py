"""Each candidate's fits: how they are got from scikit-learn, kept with the study, and made into its table."""

import json
import math
import warnings
from collections.abc import Callable
from typing import Any

from sklearn.exceptions import FitFailedWarning

from gasbfo.store.trial import Trial
from gasbfo.study.study import Study

FITS = "fits"  # the kind of event that holds a candidate's
Fit = dict[str, Any]  # scikit-learn's record of one candidate on one fold


class Fits:
    """scikit-learn raises at a batch whose fits all fail, and forgets that batch. It knows none of an earlier run."""

    def __init__(self, evaluate_candidates: Callable[..., Any], n_splits: int) -> None:
        self.reported: list[Fit] = []  # the fits that scikit-learn has kept
        self._evaluate_candidates, self._n_splits = evaluate_candidates, n_splits
        self._forgotten, self._first_error = 0, ""

    def evaluate(self, settings: list[Any], **options: Any) -> list[list[Fit]]:
        """Each candidate's fits."""
        count = len(settings) * self._n_splits
        try:
            self._evaluate_candidates(settings, **options)
            fits = self.reported[-count:]
        except ValueError as error:
            if not str(error).startswith(f"\nAll the {count} fits failed"):
                raise
            self._forgotten, self._first_error = self._forgotten + len(settings), self._first_error or str(error)
            fits = [{"fit_time": 0.0, "score_time": 0.0, "fit_error": str(error)}] * count
        return [fits[start : start + self._n_splits] for start in range(0, count, self._n_splits)]

    def whole(self, candidates: list[list[Fit]], error_score: Any, *, with_train: bool) -> list[Fit]:
        """All their fits in a row, with `error_score` for the failed ones."""
        fits = [fit for folds in candidates for fit in folds]
        scores = next((fit["test_scores"] for fit in fits if not fit["fit_error"]), None)
        if scores is None:
            raise ValueError(f"All {len(candidates)} candidates failed. The first:{self._first_error}")
        if self._forgotten:
            warnings.warn(
                f"Every fit failed for {self._forgotten} of {len(candidates)} candidates, "
                f"whose scores are set to {error_score}. The first:{self._first_error}",
                FitFailedWarning,
                stacklevel=2,
            )

        def completed(fit: Fit) -> Fit:
            """An earlier run may have had no train scores, or failures that this one would have raised."""
            score = error_score if fit["fit_error"] and error_score != "raise" else math.nan
            stand_in = dict.fromkeys(scores, score) if isinstance(scores, dict) else score
            kinds = ["test_scores", "train_scores"] if with_train else ["test_scores"]
            times = {name: fit[name] for name in ("fit_time", "score_time")}
            return times | {kind: stand_in if fit["fit_error"] else fit.get(kind, stand_in) for kind in kinds}

        return [completed(fit) for fit in fits]

    def hand_over(self, table: dict[str, Any], fits: list[Fit]) -> None:
        """Set the two variables from which `BaseSearchCV.fit` goes on. It has no way in but to fit a candidate."""
        function = self._evaluate_candidates
        variables = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        variables["results"].cell_contents, variables["all_out"].cell_contents = table, fits


def keep(study: Study, trial: Trial, folds: list[Fit]) -> None:
    """As text, in which NaN and infinity survive."""
    names = ("fit_time", "score_time", "test_scores", "train_scores")
    plain = [
        {name: fit[name] for name in names if name in fit} | {"fit_error": bool(fit["fit_error"])} for fit in folds
    ]
    study.record(FITS, {"folds": json.dumps(plain, default=float)}, trial.number)


def kept(study: Study) -> list[tuple[Trial, list[Fit]]]:
    """The finished candidates of all runs."""
    folds = {event.trial: event.data["folds"] for event in study.events(FITS)}
    finished = (trial for trial in study.trials if trial.state in ("complete", "failed"))
    return [(trial, json.loads(folds[trial.number])) for trial in finished if trial.number in folds]
