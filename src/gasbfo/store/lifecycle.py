"""Recording, filling in, correcting and dropping results, for `tell` and for imported tables alike."""

import math
import time
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from msgspec.structs import replace

from gasbfo.arrays import Floats
from gasbfo.space.goals import Goals
from gasbfo.space.matches import sum_of
from gasbfo.space.messages import listed
from gasbfo.store import steps
from gasbfo.store.definition import Definition
from gasbfo.store.history import Change
from gasbfo.store.results import (
    Precedent,
    as_returned,
    by_name,
    joined_notes,
    numbers_in,
    read_metrics,
    summed,
    unnamed,
)
from gasbfo.store.trial import Note, Point, State, Trial


class TrialResult(NamedTuple):
    """How an evaluation ended. Its numbers are all finite."""

    state: State
    metrics: dict[str, float]
    errors: dict[str, float]
    message: str
    curves: Mapping[str, Floats] = frozendict()
    notes: Mapping[str, Note] = frozendict()


def failure(message: object) -> TrialResult:
    return TrialResult("failed", {}, {}, str(message))


def pruned(message: object = "") -> TrialResult:
    return TrialResult("pruned", {}, {}, str(message))


def read_result(
    definition: Definition, value: Any, error: Any = None, message: str = "", precedent: Precedent | None = None
) -> TrialResult:
    """Validate what was told. NaN or infinity in an objective or a constrained metric makes it a failure."""
    goals = definition.goals
    returned, fault = summed(goals, as_returned(value, goals.matches.curves))
    curves = {name: curve.ravel() for name, curve in returned.curves.items()}
    notes = {name: note for name, note in returned.notes.items() if name not in definition.metrics}
    if fault:
        return TrialResult("failed", {}, {}, fault, curves, notes)
    metrics = read_metrics(definition, returned, precedent)
    finite = {name: number for name, number in metrics.items() if math.isfinite(number)}
    if broken := [name for name in goals.decisive if name in metrics and name not in finite]:
        return TrialResult("failed", finite, {}, str(message) or f"{broken[0]} is {metrics[broken[0]]}", curves, notes)
    return TrialResult("complete", finite, _read_errors(goals, metrics, error), str(message), curves, notes)


def _told(goals: Goals, value: Any) -> dict[str, Any]:
    """A result's entries by name, with its curves, each of which comes with its sum of squares if it has one."""
    returned = as_returned(value, goals.matches.curves)
    comparable = {name: curve for name, curve in returned.curves.items() if not goals.matches[name].fault(curve)}
    sums = {sum_of(name): goals.matches[name].sum_of_squares(curve) for name, curve in comparable.items()}
    return {**by_name(goals, returned), **returned.notes, **returned.curves, **sums}


def amended(definition: Definition, trial: Trial, value: Any, error: Any) -> TrialResult:
    """A trial's result with a new value, some new metrics, or new standard errors."""
    goals, errors = definition.goals, trial.errors if error is None else error
    was_pruned = trial.state == "pruned" or (trial.state == "dropped" and trial.reports and not trial.message)
    if value is None and was_pruned and not trial.metrics:
        return pruned(trial.message)
    lacking = [name for name in definition.metrics if name not in trial.metrics]
    kept = trial.metrics | dict.fromkeys(lacking if trial.waits_for else ())
    if value is None and lacking and (not trial.waits_for or len(lacking) == len(definition.metrics)):
        return TrialResult("failed", goals.without_formulas(trial.metrics), {}, trial.message)
    told = {} if value is None else _told(goals, value)
    if told and not goals.without_formulas(told):
        name = next(iter(told))
        raise ValueError(f"{name!r} is worked out as {goals.formulas[name]}. Correct what that reads instead.")
    note = "" if trial.state in ("failed", "pruned") else trial.message
    return read_result(definition, kept | told, errors, note)


def objection(definition: Definition, trial: Trial, value: Any) -> str:
    """Why a result does not fill in a partly measured trial; empty if it does."""
    told = numbers_in(_told(definition.goals, value))
    for name in definition.metrics:
        if name in told and name in trial.metrics and told[name] != trial.metrics[name]:
            return f"has {name} = {trial.metrics[name]!r} already, not {told[name]!r}"
    if told.keys().isdisjoint(trial.waits_for):
        return f"waits for {listed(trial.waits_for)}, but this result has numbers for {listed(told) or 'nothing'}"
    return ""


def filled_in(definition: Definition, trial: Trial, value: Any, error: Any, message: str) -> TrialResult:
    """A partly measured trial's result, with the numbers that were told since."""
    entries = _told(definition.goals, value)
    told = {name: entry for name, entry in entries.items() if name not in definition.metrics and entry is not None}
    told |= numbers_in(entries)
    result = read_result(definition, dict.fromkeys(trial.waits_for) | trial.metrics | told, error, message)
    notes = dict.fromkeys(filter(None, [trial.message, result.message]))
    return result._replace(errors=trial.errors | result.errors, message="; ".join(notes))


def _read_errors(goals: Goals, metrics: dict[str, float], error: Any) -> dict[str, float]:
    """One for a metric that is not measured yet is left out."""
    if error is None:
        return {}
    if not isinstance(error, Mapping):
        names = unnamed(goals) or goals.names
        if len(names) > 1:
            raise TypeError(f"With several objectives, give standard errors by name, as in {{{names[0]!r}: 0.1}}.")
        error = {names[0]: error}
    error = {name: size for name, size in error.items() if name in metrics or name not in goals.measured}
    for name, size in error.items():
        if name not in metrics and name not in goals.formulas:
            raise ValueError(f"A standard error was given for {name!r}, which is not among the metrics.")
        if not isinstance(size, Real):
            raise TypeError(
                f"The standard error of {name} must be a number, not {size!r}. Record failures with fail()."
            )
        if size < 0 or math.isinf(size):
            raise ValueError(f"The standard error of {name} must be finite and at least 0, not {size!r}.")
    return {name: float(size) for name, size in error.items() if not math.isnan(size)}


def begin(change: Change, definition: Definition, point: Point, source: str, **fields: Any) -> Trial:
    """A new pending trial."""
    is_array = definition.space.is_array
    cost = definition.level_cost(point)
    return change.put(Trial(change.next_number, point, "pending", source, is_array=is_array, cost=cost, **fields))


def noted(trial: Trial, notes: Mapping[str, Any]) -> Trial:
    return replace(trial, notes=joined_notes(trial.notes, notes))


def reported(definition: Definition, trial: Trial, reports: Mapping[int, float]) -> Trial:
    """The trial with further reports. One that is no finite number is left out."""
    finite = {step: value for step, value in reports.items() if math.isfinite(value)}
    if not (finite and definition.steps):
        return trial
    return replace(trial, reports=steps.continued(trial.reports, finite, definition.steps), restarted=False)


def report(change: Change, definition: Definition, trial: Trial, value: Any, step: Any) -> Trial:
    """Add a step to a pending trial, which may prune it or fail it. The last completes it, if no metric is due."""
    latest, goals = None if trial.restarted else trial.step, definition.goals
    step, value = steps.read_report(value, step, latest, definition.steps)
    assert definition.steps
    trial = reported(definition, trial, {step: value})
    if fault := steps.diverged(step, value):
        return finish(change, definition, trial, failure(fault), trial.point)
    if steps.is_cut(trial.cutoffs, goals.signs[0], latest, step, value, definition.steps):
        return finish(change, definition, trial, pruned(), trial.point)
    if step == definition.steps and definition.metrics == goals.names:
        return finish(change, definition, trial, read_result(definition, value), trial.point)
    return change.put(trial)


def finish(change: Change, definition: Definition, trial: Trial, result: TrialResult, point: Point) -> Trial:
    """Give a trial its result, at `point` if another point than the asked one was evaluated."""
    if point != trial.point:
        trial = replace(trial, point=point, asked=trial.asked or trial.point)
    if result.curves:
        change.curves[trial.number] = dict(result.curves)
    trial = replace(
        trial,
        state=result.state,
        metrics=result.metrics,
        errors=result.errors,
        message=result.message,
        notes=trial.notes | dict(result.notes),
        cutoffs={},
        restarted=False,
        owner=None,
        finished_at=trial.finished_at or time.time(),
        order=trial.order or change.next_order,
    )
    return change.put(definition.judge(trial))


def correct(change: Change, definition: Definition, trial: Trial, result: TrialResult, point: Point) -> Trial:
    """Replace a trial's result, keeping the earlier one in the audit log."""
    if trial.order is None and not result.metrics:
        remedy = "give one to bring it back" if trial.state == "dropped" else "tell it one"
        raise ValueError(f"Trial {trial.number} has no result to correct yet: {remedy}.")
    _supersede(change, definition, "corrected", trial)
    return finish(change, definition, trial, result, point)


def fill(change: Change, definition: Definition, trial: Trial, result: TrialResult, point: Point) -> Trial:
    """Give a partly measured trial its fuller result. It keeps its place in the order, and is not charged again."""
    _supersede(change, definition, "filled", trial)
    return finish(change, definition, trial, result, point)


def drop(change: Change, definition: Definition, trial: Trial) -> Trial:
    """Take a trial out of the search, the results and the budget. It stays in the list, under its number."""
    if trial.state == "dropped":
        return trial
    _supersede(change, definition, "dropped", trial)
    return change.put(replace(trial, state="dropped", feasible=False, owner=None))


def _supersede(change: Change, definition: Definition, kind: str, trial: Trial) -> None:
    before = {"state": trial.state, "point": definition.space.params_to_plain(trial.point), "metrics": trial.metrics}
    change.record(kind, {**before, "errors": trial.errors, "message": trial.message}, trial.number)
    if trial.state != "pending":
        change.search = b""  # the colony's state assumes that results are only ever added
