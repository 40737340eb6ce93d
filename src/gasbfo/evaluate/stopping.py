"""When a run stops before its budget, and why."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gasbfo.counts import check_count
from gasbfo.evaluate.options import check_arguments, check_number, check_seconds
from gasbfo.redaction import blank
from gasbfo.store.results import Misfit, Returned
lazy from gasbfo.evaluate.context import CutShort
lazy from gasbfo.store.trial import Trial
lazy from gasbfo.study.study import Study

# If a third of the space fails, this many independent points all fail in one run of 59,000.
_HOPELESS_FAILURES = 10
_CLOSING_ROUNDS = 2.5  # full evaluations' time before `max_time`, which is spent in full: their times vary by setting
_TIMED_COST = 0.5  # in full evaluations, from which a run's pace is more than its start-up


class Stop(NamedTuple):
    reason: str
    success: bool = True
    is_limit: bool = False  # of time or patience, which leaves room to round the run off


@dataclass(frozen=True)
class Limits:
    """The stopping options of `minimize`, besides the budget."""

    max_time: float | None = None
    target: float | None = None
    patience: int | None = None
    callback: Callable[[Study, Trial], Any] | None = None

    def __post_init__(self) -> None:
        check_seconds("max_time", self.max_time)
        check_number("target", self.target)
        check_count("patience", self.patience)
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"callback must be a function of the study and the finished trial, not {self.callback!r}")
        if self.callback is not None:
            check_arguments("callback", self.callback, 2, "two arguments, the study and the finished trial")


class Watch:
    """Follows one run's results, and says when a limit is reached. A resumed run counts the earlier results too."""

    def __init__(self, study: Study, limits: Limits) -> None:
        if study.budget is None and limits == Limits() and not study.definition.candidates:
            raise ValueError("budget is missing: give the number of evaluations, or max_time, target or patience")
        if limits.target is not None and len(study.goals.names) > 1:
            raise ValueError("target needs a single objective; with several, stop by budget, max_time or patience")
        self._study, self._limits = study, limits
        self._start = time.monotonic()
        self._stop: Stop | None = None
        self._front: list[np.ndarray] = []
        self._stale = 0.0  # in full evaluations
        self._first_error = ""
        self._failures, self._cost = 0, 0.0  # of this run
        self._refused: set[tuple[float, ...]] = set()
        self._any_complete = self._any_pruned = False
        finished = (trial for trial in study.trials if trial.state in ("complete", "pruned", "failed"))
        for trial in sorted(finished, key=lambda trial: trial.order or 0):
            self._follow(trial)

    def see(self, trial: Trial) -> None:
        """Take in a trial that this run finished."""
        self._follow(trial)
        self._cost += trial.cost
        if trial.state == "failed":
            self._failures += 1
            self._first_error = self._first_error or trial.message

    def call_back(self, trial: Trial) -> None:
        assert self._limits.callback is not None
        try:
            answer = self._limits.callback(self._study, trial)
        except StopIteration:
            answer = True
        if answer is True or answer is np.True_:  # Not any true value: `file.write(...)` returns a count.
            self._stop = self._stop or Stop("The callback asked to stop.")

    def refused(self, why: Exception, returned: Returned | CutShort) -> None:
        """What an objective returned was no result, which may be how it fails.

        It is not if it can fit at no point, or if its numbers vary, as a penalty value does not.
        """
        if isinstance(returned, Returned) and returned.measurements and not returned.tells_of_failure:
            self._refused.add(returned.measurements)
        if not self._any_complete and (isinstance(why, Misfit) or len(self._refused) > 1):
            self._stop = Stop(blank(f"The objective's result does not fit the study: {why}"), False)

    def stop(self, *, resuming: bool) -> Stop | None:
        """Why no further evaluation should start, if so. `resuming` is for an earlier run's, or a control."""
        limits = self._limits
        if self._stop is not None:
            return self._stop
        if self._failures >= _HOPELESS_FAILURES and (hopeless := self.all_failed()):
            return hopeless
        if limits.max_time is not None and time.monotonic() - self._start >= limits.max_time:
            return Stop(f"The time limit was reached (max_time={limits.max_time:g} s).", is_limit=True)
        if resuming:
            return None
        if limits.target is not None and self._reached(limits.target):
            return Stop(f"The target of {limits.target:g} was reached.")
        if limits.patience is not None and self._stale >= limits.patience:
            return Stop(
                f"No progress in the last {self._stale:.0f} evaluations (patience={limits.patience}).", is_limit=True
            )
        return None

    def is_closing(self, workers: int) -> bool:
        """Whether, at the pace so far, too little time is left to follow up a cheap trial."""
        if self._limits.max_time is None or self._cost < _TIMED_COST:
            return False
        elapsed = time.monotonic() - self._start
        return self._limits.max_time - elapsed < _CLOSING_ROUNDS * elapsed * workers / self._cost

    def all_failed(self) -> Stop | None:
        if self._any_complete or self._any_pruned or not self._failures:
            return None
        resume = " Once the cause is mended, run it again: if a failed setting then works, none of them is charged."
        hint = resume if self._study.path else ""
        return Stop(
            f"Every evaluation failed ({self._failures} tried).{hint} The first error: {self._first_error}", False
        )

    def _reached(self, target: float) -> bool:
        best, goals = self._study.best, self._study.goals
        return best is not None and goals.losses(best.metrics)[0] <= goals.signs[0] * target

    def _follow(self, trial: Trial) -> None:
        """Progress is a feasible result that no earlier one equals or beats in every objective."""
        if trial.state == "complete" and not self._any_complete:  # One outside today's space can be no control.
            self._any_complete = self._study.definition.allows(trial.point)
        self._any_pruned |= trial.state == "pruned"
        self._stale += trial.cost
        if self._limits.patience is not None and trial.feasible:
            losses = self._study.goals.losses(trial.metrics)
            if not any(np.all(earlier <= losses) for earlier in self._front):
                self._front = [earlier for earlier in self._front if np.any(earlier < losses)] + [losses]
                self._stale = 0
