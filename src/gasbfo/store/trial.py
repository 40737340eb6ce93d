"""What a study remembers: trials and events."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from gasbfo.space.plain import to_plain

State = Literal["pending", "complete", "pruned", "failed", "dropped"]
Point = dict[str, Any]
Note = str | int | float | bool

CONTROL = "control"  # the source of a setting that is run again, to tell an outage from a failing region
CHECK = "check"  # the source of a setting that trends expect to be bad, tried in case they are wrong
RELATED = "related"  # the source of a setting that did well in a related study
MODEL, GUESS = "model:", "guess"  # how the sources of the trials that advice bought begin
NUMBERS_SHOWN = 12  # of trials in a sentence, which then still fits a line


class Trial(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    """One evaluation, in natural units, as it stood when it was read."""

    number: int
    point: Point  # by name, also in an array space; inactive parameters are absent
    state: State
    source: str  # who proposed it: a strain, "design", "x0", "user", ...
    value: float | None = None  # the sole objective, in the user's sign
    metrics: dict[str, float] = {}
    errors: dict[str, float] = {}  # standard errors that were told, by metric
    feasible: bool = False  # complete, at the full level, inside today's space, and meeting every constraint
    message: str = ""  # why it failed, or a note
    owner: str | None = None  # the run that is evaluating it; None if it was asked by hand
    asked_at: float | None = None  # Unix time; None if it was told without being asked
    finished_at: float | None = None
    order: int | None = None  # rises in the order in which trials finished
    asked: Point | None = None  # the point that was asked, if another was evaluated
    origin: str = ""  # fingerprint of the table row that it was imported from
    is_array: bool = False
    waits_for: tuple[str, ...] = ()  # the metrics that a partly measured trial still lacks
    cost: float = 1.0  # in full evaluations; for a pending trial, the most that it may come to
    reports: dict[int, float] = {}  # the objective so far, by step
    cutoffs: dict[int, float | None] = {}  # while it is pending: see `steps.Cutoffs`
    restarted: bool = False  # it was issued again since its latest report, so its steps may begin anew
    notes: dict[str, Note] = {}  # the user's own, such as a checkpoint's path

    @property
    def step(self) -> int | None:
        """The latest step that it reported."""
        return max(self.reports, default=None)

    @property
    def is_cheap(self) -> bool:
        """Whether it has a result from below the full level of a `Fidelity`."""
        return self.state == "complete" and self.cost < 1

    @property
    def params(self) -> Any:
        """A fresh copy of what the objective receives: a dict, or a 1-D array in an array space."""
        return np.array(list(self.point.values()), dtype=float) if self.is_array else dict(self.point)


class Event(Struct, frozen=True):
    """One entry of the audit log, such as a model's reply or a correction."""

    kind: str
    data: dict[str, Any]
    trial: int | None
    time: float


def is_written_off(trial: Trial) -> bool:
    """Whether it failed and was then dropped, as after an outage. Its point is still to be tried."""
    return trial.state == "dropped" and trial.order is not None and not trial.metrics


def partly_measured(trials: Iterable[Trial]) -> list[Trial]:
    """A dropped trial keeps its `waits_for`, so that it can come back as it was, but is not among them."""
    return [trial for trial in trials if trial.waits_for and trial.state == "complete"]


def describe_waiting(trials: Iterable[Trial]) -> str:
    """As in "trials 0, 3 wait for purity; trial 5 waits for yield". Empty if none is partly measured."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for trial in sorted(partly_measured(trials), key=lambda trial: trial.number):
        groups.setdefault(trial.waits_for, []).append(str(trial.number))
    parts = []
    for metrics, numbers in groups.items():
        more = f" and {len(numbers) - NUMBERS_SHOWN:,} more" * (len(numbers) > NUMBERS_SHOWN)
        noun, verb = ("trial", "waits") if len(numbers) == 1 else ("trials", "wait")
        parts.append(f"{noun} {', '.join(numbers[:NUMBERS_SHOWN])}{more} {verb} for {' and '.join(metrics)}")
    return "; ".join(parts)


def point_key(point: Point) -> str:
    """Equal for points that agree to ten digits, which survive a spreadsheet."""
    return repr(
        sorted((name, f"{v + 0.0:.10g}" if isinstance(v, float) else repr(to_plain(v))) for name, v in point.items())
    )
