"""What an objective can learn about the evaluation that it is running, and tell of it meanwhile."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from gasbfo.evaluate.jobs import Listener, current_listener
from gasbfo.evaluate.signals import came_from_handler, interruptible, uninterrupted
from gasbfo.store import steps as stepping
from gasbfo.store.results import Misfit, Returned, as_returned, joined_notes
from gasbfo.store.trial import Note


class Pruned(Exception):
    """Ends an evaluation early. `report` raises it: let it pass, and tidy up in `finally`. You may raise it too."""


class News(NamedTuple):
    """All that a running evaluation has told so far."""

    reports: dict[int, float]
    notes: dict[str, Note]


class CutShort(NamedTuple):
    """How an evaluation ended that gave no result: pruned, unless there is a `fault`."""

    fault: str = ""
    is_misfit: bool = False  # the fault is in how the objective reports, and would be there at any point


@dataclass
class RunningTrial:
    number: int
    """The trial's number, which stays the same when an interrupted trial runs again."""
    slot: int
    """No two evaluations of a study hold the same slot on one machine. A sole run has 0 to workers - 1."""
    steps: int | None = None
    """How many steps a full evaluation has."""
    cutoffs: stepping.Cutoffs = field(default_factory=dict, repr=False)
    sign: float = field(default=1.0, repr=False)  # of the objective: 1 to minimise
    curves: tuple[str, ...] = field(default=(), repr=False)  # the metrics that are arrays

    def __post_init__(self) -> None:
        self.cut_short: CutShort | None = None
        self._news = News({}, {})
        self._latest: int | None = None
        self._listener: Listener | None = None

    def report(self, value: float, step: int) -> None:
        """Tell the objective's value so far, at a step from 1 to `steps`.

        Raises:
            Pruned: The evaluation should end here.
        """
        if self.cut_short and self.cut_short.fault:
            raise Pruned(self.cut_short.fault)
        try:
            step, value = stepping.read_report(value, step, self._latest, self.steps)
        except Misfit as mistake:
            self._end(CutShort(str(mistake), is_misfit=True))
        if fault := stepping.diverged(step, value):
            self._end(CutShort(fault))
        assert self.steps
        previous, self._latest = self._latest, step
        if step == self.steps:  # also if it went on against advice
            self.cut_short = None
        elif stepping.is_cut(self.cutoffs, self.sign, previous, step, value, self.steps):
            self.cut_short = CutShort()
        if self.cut_short or stepping.is_kept(previous, step, self.steps):
            self._send(self._news._replace(reports=stepping.continued(self._news.reports, {step: value}, self.steps)))
        if self.cut_short:
            raise Pruned(f"Trial {self.number} is pruned at step {step}.")

    def note(self, /, **notes: Any) -> None:
        """Keep notes of your own with the trial, such as checkpoint="run7/best.pt"."""
        self._send(self._news._replace(notes=joined_notes(self._news.notes, notes)))

    def start_over(self) -> None:
        """Another attempt at the trial begins, whose steps count from the start and replace those so far."""
        self.cut_short, self._latest = None, None

    def _send(self, news: News) -> None:
        self._news = news
        if self._listener:
            uninterrupted(self._listener, news)  # it may be writing to the study

    def _end(self, how: CutShort) -> NoReturn:
        self.cut_short = how
        raise Pruned(how.fault) from None


_running: ContextVar[RunningTrial] = ContextVar("running_trial")


def current_trial() -> RunningTrial:
    """Inside an objective: its trial, which has a `number` and a `slot`, and can `report` steps and `note` things."""
    try:
        return _running.get()
    except LookupError:
        raise RuntimeError("current_trial() works only inside an objective that minimize is running") from None


@dataclass(frozen=True)
class Evaluation:
    """An objective as a backend's job: it takes (trial, parameters), and sets `current_trial` during the call."""

    objective: Callable[[Any], Any]

    def __call__(self, job: tuple[RunningTrial, Any]) -> Returned | CutShort:
        """Once it is cut short, whatever the objective returns or raises is no result."""
        trial, params = replace(job[0]), job[1]  # a job that is submitted again starts afresh
        trial._listener = current_listener()
        with _running.set(trial):
            try:
                value = interruptible(self.objective, _fresh(params))
            except (Exception, SystemExit) as error:
                is_signal = isinstance(error, SystemExit) and came_from_handler(error)
                if is_signal or not (trial.cut_short or isinstance(error, Pruned)):
                    raise
                return trial.cut_short or CutShort()
        return trial.cut_short or as_returned(value, trial.curves)


def _fresh(value: Any) -> Any:
    """New containers around the same objects, so that changing a choice such as [64, 64] changes no stored point."""
    if type(value) is dict:
        return {key: _fresh(item) for key, item in value.items()}
    if type(value) in (list, tuple, set):
        return type(value)(map(_fresh, value))
    return value.copy() if isinstance(value, np.ndarray) else value
