"""A replacement for scikit-learn's `RandomizedSearchCV`."""

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from gasbfo.extras import needs_extra
from gasbfo.integrations.sklearn_space import Candidates
from gasbfo.study.study import Study, StudyFinished

with needs_extra("sklearn"):
    from joblib import effective_n_jobs
    from sklearn.exceptions import FitFailedWarning
    from sklearn.model_selection import RandomizedSearchCV
    from sklearn.model_selection._search import BaseSearchCV
    from sklearn.utils import check_random_state


class GasbfoSearchCV(BaseSearchCV):
    """Searches an estimator's parameters by cross-validation, each candidate chosen from the scores so far.

    The arguments and attributes are those of `RandomizedSearchCV`, except that `n_iter` is 50 by default, and
    `param_distributions` may also hold `gasbfo.Float`, `Int` and `Choice`. With several scores, `refit` names the
    one to maximise. `strategy`, `description` and `llm` are those of `gasbfo.minimize`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = RandomizedSearchCV._parameter_constraints

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 50,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        strategy: Any = "default",
        description: str | None = None,
        llm: Any = None,
    ) -> None:
        super().__init__(
            estimator=estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.param_distributions = param_distributions
        self.n_iter = n_iter
        self.random_state = random_state
        self.strategy = strategy
        self.description = description
        self.llm = llm

    def _run_search(self, evaluate_candidates: Callable[..., Any], *, callback_ctx: Any) -> None:
        if isinstance(self.scoring, list | tuple | set | dict):
            self._score(dict.fromkeys(self.scoring))  # refuses a bad refit before any fit
        candidates, splits = Candidates(self.param_distributions), _FrozenSplits(self._checked_cv_orig)
        size = math.ceil(effective_n_jobs(self.n_jobs) / self.n_splits_)  # enough candidates to keep every job busy
        options = {"strategy": self.strategy, "description": self.description, "llm": self.llm}
        search = callback_ctx.subcontext(task_name="search", max_subtasks=math.ceil(self.n_iter / size))
        search.call_on_fit_task_begin(estimator=self)
        log = self._log = _Log(self.n_splits_)
        try:
            with Study(
                candidates.spec, budget=self.n_iter, seed=self._seed(), objectives={"score": "max"}, **options
            ) as study:
                while trials := _ask(study, size):
                    batch = search.subcontext(
                        task_name="batch", max_subtasks=len(trials) * self.n_splits_, sequential_subtasks=False
                    ).call_on_fit_task_begin(estimator=self)
                    settings = [candidates.settings(trial.point) for trial in trials]
                    fits = log.evaluate(evaluate_candidates, settings, cv=splits, callback_ctx=batch)
                    batch.call_on_fit_task_end(estimator=self)
                    for trial, folds in zip(trials, fits, strict=True):
                        study.tell(trial, self._mean_score(folds))
        finally:
            del self._log
        log.results.update(super()._format_results(log.settings, self.n_splits_, log.finish(self.error_score)))
        search.call_on_fit_task_end(estimator=self)

    def _format_results(self, candidate_params: Any, n_splits: int, out: Any, more_results: Any = None) -> Any:
        """scikit-learn calls this on all results after every batch. We fill in its table once, at the end."""
        self._log.reported = out
        return self._log.results

    def _mean_score(self, folds: list[dict[str, Any] | None]) -> float:
        """A failed fit is a failure to the search, whatever `error_score` puts in the table."""
        if any(fold is None or fold["fit_error"] is not None for fold in folds):
            return np.nan
        return float(np.mean([self._score(fold["test_scores"]) for fold in folds if fold]))

    def _score(self, scores: Any) -> Any:
        if not isinstance(scores, dict):
            return scores
        if len(scores) == 1:
            return next(iter(scores.values()))
        if not isinstance(self.refit, str) or self.refit not in scores:
            raise ValueError(f"With several scores, refit must name the one to maximise: one of {list(scores)}")
        return scores[self.refit]

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))


def _ask(study: Study, count: int) -> list[Any]:
    trials = []
    with suppress(StudyFinished):
        for _ in range(count):
            trials.append(study.ask())
    return trials


class _FrozenSplits:
    """The same folds for every batch, even from a splitter that shuffles without a seed."""

    def __init__(self, cv: Any) -> None:
        self._cv = cv
        self._splits: list[Any] | None = None

    def split(self, *args: Any, **kwargs: Any) -> list[Any]:
        if self._splits is None:
            self._splits = list(self._cv.split(*args, **kwargs))
        return self._splits


class _Log:
    """Every candidate and its fits. scikit-learn raises at a batch whose fits all fail, and forgets that batch."""

    def __init__(self, n_splits: int) -> None:
        self.results: dict[str, Any] = {}  # becomes cv_results_
        self.reported: list[dict[str, Any]] = []  # the fits that scikit-learn has kept
        self.settings: list[dict[str, Any]] = []
        self._n_splits = n_splits
        self._fits: list[dict[str, Any] | None] = []  # None for those that it has not
        self._first_error: ValueError | None = None

    def evaluate(self, evaluate_candidates: Callable[..., Any], settings: list[Any], **options: Any) -> list[Any]:
        """Each candidate's fits."""
        count = len(settings) * self._n_splits
        fits: list[Any] = [None] * count
        try:
            evaluate_candidates(settings, **options)
            fits = self.reported[-count:]
        except ValueError as error:
            if not str(error).startswith(f"\nAll the {count} fits failed"):
                raise
            self._first_error = self._first_error or error
        self.settings += settings
        self._fits += fits
        return [fits[start : start + self._n_splits] for start in range(0, count, self._n_splits)]

    def finish(self, error_score: Any) -> list[dict[str, Any]]:
        """All fits, with `error_score` for the forgotten ones."""
        if self._first_error is None:
            return self.reported
        if not self.reported:
            raise ValueError(f"All {len(self.settings)} candidates failed. The first:{self._first_error}")
        warnings.warn(
            f"Every fit failed for {self._fits.count(None) // self._n_splits} of {len(self.settings)} candidates, "
            f"whose scores are set to {error_score}. The first:{self._first_error}",
            FitFailedWarning,
            stacklevel=2,
        )
        scores = self.reported[0]["test_scores"]
        scores = dict.fromkeys(scores, error_score) if isinstance(scores, dict) else error_score
        failed = {"fit_time": 0.0, "score_time": 0.0, "test_scores": scores, "train_scores": scores}
        stand_in = {key: failed.get(key, value) for key, value in self.reported[0].items()}
        return [fit or stand_in for fit in self._fits]
