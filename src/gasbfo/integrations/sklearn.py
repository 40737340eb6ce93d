"""A replacement for scikit-learn's `RandomizedSearchCV`."""

import math
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import partial
from numbers import Integral
from os import PathLike
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np

from gasbfo.evaluate.stopping import Limits, Watch
from gasbfo.extras import needs_extra
from gasbfo.integrations.sklearn_advice import in_estimators_terms, in_our_terms
from gasbfo.integrations.sklearn_space import Candidates
from gasbfo.llm.model import without_keys
from gasbfo.store.trial import Trial
from gasbfo.study.study import Study, StudyFinished

with needs_extra("sklearn"):
    from joblib import effective_n_jobs
    from sklearn.base import BaseEstimator, clone
    from sklearn.model_selection import RandomizedSearchCV, check_cv
    from sklearn.model_selection._search import BaseSearchCV
    from sklearn.utils import check_random_state, indexable

    from gasbfo.integrations.sklearn_fits import Fit, Fits, keep, kept
    from gasbfo.integrations.sklearn_storage import open_study

GOAL = frozendict(score="max")


class GasbfoSearchCV(BaseSearchCV):
    """Searches an estimator's parameters by cross-validation, each candidate chosen from the scores so far.

    The arguments and attributes are those of `RandomizedSearchCV`, except that `n_iter` is 50 by default, and
    `param_distributions` may also hold `gasbfo.Float`, `Int` and `Choice`. With several scores, `refit` names the
    one to maximise. `strategy`, `description`, `llm`, `storage`, `guesses`, `related` and `callback` are those of
    `gasbfo.minimize`, and `related` also takes fitted searches. If `storage` holds a search of other data, a file
    beside it is used: `storage_` names it. After a fit, `advice_` and `usage_` are as in a `Result`.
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
        storage: str | PathLike[str] | None = None,
        guesses: Any = None,
        related: Any = None,
        callback: Callable[[Study, Trial], Any] | None = None,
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
        self.storage = storage
        self.guesses = guesses
        self.related = related
        self.callback = callback

    def __sklearn_clone__(self) -> Self:
        """`related` is shared, as a clone of a fitted search would have lost its results.

        So are guesses and the objects that they choose from, since two that look alike are known only by identity.
        """
        names = ["related", *(() if self.guesses is None else ("guesses", "param_distributions"))]
        bare = object.__new__(type(self))
        bare.__dict__ = self.__dict__ | dict.fromkeys(names)
        twin = super(GasbfoSearchCV, bare).__sklearn_clone__()
        twin.__dict__ |= {name: getattr(self, name) for name in names}
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "_fitting" in state or "storage_" in state:  # until then, a pickle is how it reaches the worker that fits it
            state["llm"] = without_keys(self.llm)
        if "_fitting" in state:  # scikit-learn sends the search along with every fit to its workers
            return state | {"_fitting": None, "_fits": None, "callback": None, "related": None}
        return state | {"related": _each(self.related, _without_file)}

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, or go on with the search in `storage`. The arguments are those of `RandomizedSearchCV.fit`."""
        self._fitting = X, y, params
        try:
            return super().fit(X, y, **params)
        finally:
            del self._fitting
            self.__dict__.pop("_fits", None)

    def _run_search(self, evaluate_candidates: Callable[..., Any], *, callback_ctx: Any) -> None:
        if isinstance(self.scoring, list | tuple | set | dict):
            self._score(dict.fromkeys(self.scoring))  # refuses a bad refit before any fit
        limits = Limits(callback=self.callback)
        candidates, splits = Candidates(self.param_distributions), self._splits()
        size = math.ceil(effective_n_jobs(self.n_jobs) / self.n_splits_)  # enough candidates to keep every job busy
        search = callback_ctx.subcontext(task_name="search", max_subtasks=math.ceil(self.n_iter / size))
        search.call_on_fit_task_begin(estimator=self)
        fits = self._fits = Fits(evaluate_candidates, self.n_splits_)
        with self._study(candidates, splits) as study, study.owner() as owner:
            self.storage_, watch, cv = study.path, Watch(study, limits), check_cv(splits)
            while not watch.stop(resuming=False) and (trials := _ask(study, size, owner)):
                batch = search.subcontext(
                    task_name="batch", max_subtasks=len(trials) * self.n_splits_, sequential_subtasks=False
                ).call_on_fit_task_begin(estimator=self)
                settings = [candidates.settings(trial.point) for trial in trials]
                results = zip(trials, fits.evaluate(settings, cv=cv, callback_ctx=batch), strict=True)
                told = [self._tell(study, trial, folds) for trial, folds in results]
                batch.call_on_fit_task_end(estimator=self)
                for trial in told if self.callback else ():
                    watch.call_back(trial)
            self._tabulate(study, candidates)
        search.call_on_fit_task_end(estimator=self)

    def _splits(self) -> list[Any]:
        """The same folds for every batch, even from a splitter that shuffles without a seed."""
        (x, y, params), cv = self._fitting, self._checked_cv_orig
        if self.storage is not None and getattr(cv, "random_state", 0) is None:
            cv = copy(cv)
            cv.random_state = 0  # and for every run, or none could be resumed
        return list(cv.split(*indexable(x, y), **self._get_routed_params_for_fit(params).splitter.split))

    def _study(self, candidates: Candidates, splits: list[Any]) -> Study:
        create = partial(
            Study,
            candidates.spec,
            budget=self.n_iter,
            seed=self._seed(),
            objectives=GOAL,
            guesses=in_our_terms(candidates, self.guesses),
            related=_each(self.related, partial(self._as_result, candidates)),
            strategy=self.strategy,
            description=self.description,
            llm=self.llm,
        )
        if self.storage is None:
            return create()
        is_one_score = self.scoring is None or isinstance(self.scoring, str)
        problem = {
            "data": self._fitting,
            "estimator": clone(self.estimator),
            "scoring": (self.scoring, self.refit if isinstance(self.refit, str) and not is_one_score else None),
            "splits": splits,
            "distributions": candidates.quantiles(),
        }
        return open_study(self.storage, problem, lambda path: create(storage=path))

    def _as_result(self, candidates: Candidates, source: Any) -> Any:
        """A fitted search, ours or another's, as a study's result. Any other source as it is."""
        if not isinstance(source, BaseEstimator):
            return source
        if not hasattr(source, "cv_results_"):
            raise ValueError(f"related takes only fitted searches, but this {type(source).__name__} has no results.")
        table = source.cv_results_
        columns = [f"mean_test_{name}" for name in ("score", self.refit, getattr(source, "refit", None))]
        if not (column := next((name for name in columns if name in table), None)):
            raise ValueError("The related search has several scores, and refit names none of them.")
        trials = [
            Trial(number, candidates.point(settings), "complete", "user", score, {"score": score}, feasible=True)
            for number, (settings, score) in enumerate(zip(table["params"], table[column].tolist(), strict=True))
        ]
        return SimpleNamespace(study=None, trials=trials, objectives=GOAL)

    def _tell(self, study: Study, trial: Trial, folds: list[Fit]) -> Trial:
        """A failed fit is a failure to the search, whatever `error_score` puts in the table."""
        if error := next((fold["fit_error"] for fold in folds if fold["fit_error"]), None):
            keep(study, trial, folds)
            return study.fail(trial, error.strip().splitlines()[-1])
        score = float(np.mean([self._score(fold["test_scores"]) for fold in folds]))
        keep(study, trial, folds)
        return study.tell(trial, score)

    def _tabulate(self, study: Study, candidates: Candidates) -> None:
        finished = kept(study)
        try:
            fits = self._fits.whole(
                [each for _, each in finished], self.error_score, with_train=self.return_train_score
            )
        except ValueError:  # all failed, so the fault is hardly theirs: a later run tries them again
            for trial, _ in finished:
                study.drop(trial)
            raise
        settings = [candidates.settings(trial.point) for trial, _ in finished]
        self._fits.hand_over(super()._format_results(settings, self.n_splits_, fits), fits)
        result, rows = study.result(estimate=False), {trial.number: row for row, (trial, _) in enumerate(finished)}
        self.advice_, self.usage_ = in_estimators_terms(candidates, result.advice, rows), result.usage

    def _format_results(self, candidate_params: Any, n_splits: int, out: Any, more_results: Any = None) -> Any:
        """scikit-learn calls this on all results after every batch. We fill in its table once, at the end."""
        self._fits.reported = out
        return {}

    def _score(self, scores: Any) -> Any:
        if not isinstance(scores, dict):
            return scores
        if len(scores) == 1:
            return next(iter(scores.values()))
        if not isinstance(self.refit, str) or self.refit not in scores:
            raise ValueError(f"With several scores, refit must name the one to maximise: one of {list(scores)}")
        return scores[self.refit]

    def _seed(self) -> int | None:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        if self.storage is not None:  # a stored study keeps its own
            return None
        return int(check_random_state(self.random_state).randint(2**31 - 1))


def _ask(study: Study, count: int, owner: str) -> list[Trial]:
    trials = []
    with suppress(StudyFinished):
        for _ in range(count):
            trials.append(study.ask(owner=owner))
    return trials


def _each(related: Any, convert: Callable[[Any], Any]) -> Any:
    """One source, a list of them or a dict of them, with each converted."""
    if type(related) is dict:
        return {name: convert(source) for name, source in related.items()}
    return type(related)(map(convert, related)) if type(related) in (list, tuple) else convert(related)


def _without_file(source: Any) -> Any:
    return source.result(estimate=False) if isinstance(source, Study) else source
