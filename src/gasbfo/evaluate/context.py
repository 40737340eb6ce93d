"""What an objective can learn about the evaluation that it is running."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gasbfo.evaluate.signals import interruptible
from gasbfo.store.results import Returned, as_returned


class RunningTrial(NamedTuple):
    number: int
    """The trial's number, which stays the same when an interrupted trial runs again."""
    slot: int
    """No two evaluations of a study hold the same slot on one machine. A sole run has 0 to workers - 1."""


_running: ContextVar[RunningTrial] = ContextVar("running_trial")


def current_trial() -> RunningTrial:
    """Inside an objective: the trial's number and the worker's slot, for naming checkpoints and picking a GPU."""
    try:
        return _running.get()
    except LookupError:
        raise RuntimeError("current_trial() works only inside an objective that minimize is running") from None


@dataclass(frozen=True)
class Evaluation:
    """An objective as a backend's job: it takes (trial, parameters), and sets `current_trial` during the call."""

    objective: Callable[[Any], Any]

    def __call__(self, job: tuple[RunningTrial, Any]) -> Returned:
        trial, params = job
        token = _running.set(trial)
        try:
            return as_returned(interruptible(self.objective, _fresh(params)))
        finally:
            _running.reset(token)


def _fresh(value: Any) -> Any:
    """New containers around the same objects, so that changing a choice such as [64, 64] changes no stored point."""
    if type(value) is dict:
        return {key: _fresh(item) for key, item in value.items()}
    if type(value) in (list, tuple, set):
        return type(value)(map(_fresh, value))
    return value.copy() if isinstance(value, np.ndarray) else value
