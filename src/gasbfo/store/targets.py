"""Which trial a caller means: by the trial itself, its number, or its point."""

from collections.abc import Container
from numbers import Integral
from typing import Any

from gasbfo.space.plain import to_plain
from gasbfo.store.definition import Definition
from gasbfo.store.history import Change, History
from gasbfo.store.lifecycle import begin, objection
from gasbfo.store.results import by_name, numbers_in
from gasbfo.store.trial import Point, Trial, partly_measured, point_key


def stored(change: Change, target: Any) -> Trial:
    """A trial as it stands now, from an earlier copy of it or its number."""
    if not isinstance(target, Trial | Integral) or isinstance(target, bool):
        raise TypeError(f"Expected a trial or its number, not {target!r}.")
    if not isinstance(target, Trial):
        return change.get(int(target))
    trial = change.get(target.number)
    if trial.state == "pending" and trial is not target and not holds(trial.point, target.point):
        raise ValueError(f"This study's trial {trial.number} is another point: is that trial another study's?")
    return trial


def awaiting(change: Change, definition: Definition, target: Any, our_owners: Container[str | None]) -> Trial:
    """The pending trial that a result belongs to. A point that none waits at gets a new one."""
    if not isinstance(target, Trial | Integral):
        point = definition.told(target)
        return _pending_at(change, point) or begin(change, definition, point, "user")
    trial = stored(change, target)
    if trial.state == "pending":
        return trial
    if getattr(target, "owner", None) in our_owners:
        # Someone told or dropped it while our run was evaluating it. Our result was paid for too.
        return begin(change, definition, trial.asked or trial.point, trial.source)
    raise ValueError(
        f"Trial {trial.number} is {trial.state} already. Use correct to change its result, "
        "or tell its point to add a replicate."
    )


def to_fill(
    change: Change, history: History, target: Any, value: Any, our_owners: Container[str | None]
) -> Trial | None:
    """The partly measured trial that a result adds to, if any.

    At a point, or from a run of ours, a result that does not fit one is a replicate. Otherwise it is refused.
    """
    definition = history.definition
    if not isinstance(target, Trial | Integral):
        if len(definition.metrics) < 2:  # then no result is a part of one, and a long history need not be searched
            return None
        point = definition.told(target)
        waiting = partly_measured(trial for trial in history.finished if trial.point == point)
        fitting = [trial for trial in waiting if not objection(definition, trial, value)]
        return fitting[0] if fitting and not _pending_at(change, point) else None
    trial = stored(change, target)
    if _was_completed_by_a_step(definition, trial, value):
        return trial
    if not partly_measured([trial]):
        return None
    if not (reason := objection(definition, trial, value)):
        return trial
    if getattr(target, "owner", None) in our_owners:
        return None
    raise ValueError(f"Trial {trial.number} {reason}. Use correct to change what it has.")


def _was_completed_by_a_step(definition: Definition, trial: Trial, value: Any) -> bool:
    """Whether a result only repeats the value of the trial's last step, perhaps with further metrics."""
    if trial.state != "complete" or not definition.steps or definition.steps not in trial.reports:
        return False
    told = numbers_in(by_name(definition.goals, value))
    return all(told.get(name) == trial.metrics.get(name) for name in definition.metrics)


def holds(point: Point, values: Point) -> bool:
    """Whether the point has these values, for those of the parameters that it has."""
    return all(name not in point or to_plain(point[name]) == to_plain(value) for name, value in values.items())


def _pending_at(change: Change, point: Point) -> Trial | None:
    """The oldest pending trial at this point, looking first among those asked by hand."""
    key = point_key(point)
    matches = [trial for trial in change.pending() if point_key(trial.point) == key]
    return min(matches, key=lambda trial: (trial.owner is not None, trial.point != point), default=None)
