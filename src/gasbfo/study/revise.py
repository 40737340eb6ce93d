"""Squaring a definition with the stored one, and changing that while keeping its trials."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from gasbfo.space import goals as problems
from gasbfo.space.constraints.forms import Function
from gasbfo.space.marks import marks_of
from gasbfo.space.matches import sum_of
from gasbfo.space.messages import shown
from gasbfo.space.parameters import Choice
from gasbfo.space.space import Space
from gasbfo.store.definition import Definition, Unstorable, as_stored
from gasbfo.store.history import Change, History
from gasbfo.store.trial import Point, Trial
from gasbfo.study.attaching import Attaching
from gasbfo.study.choices import Successors
from gasbfo.study.setup import checked_steps

AS_SHOWN = 1e-5  # numbers that differ by this share are one, saved with the six digits that a spreadsheet shows
HOW_TO_CHANGE = (
    "Use another file for a new study; or keep the trials and change this one, with "
    "Study.open(path).change_space(...) or `gasbfo change study.toml`."
)


def unstorable(space: Space) -> Unstorable:
    return Unstorable(space, [each for each in space.constraints if isinstance(each, Function)], marks_of(space.axes))


def establish(change: Change, history: History, wanted: Definition, attaching: Attaching, *, seed_given: bool) -> None:
    """Create the study, or check that the stored one is the same and take on what may change freely."""
    wanted = attaching.attach(change, wanted, history.definition if history.defined else None)
    wanted = replace(wanted, marks=history.own.marks)
    if not history.defined:
        change.definition = wanted
        return
    stored = history.definition
    assert history.file
    if difference := _difference(stored, wanted):
        raise ValueError(f"{history.file.path} holds another study: {difference}. {HOW_TO_CHANGE}")
    if seed_given and wanted.seed != stored.seed:
        raise ValueError(
            f"{history.file.path} holds a study with seed {stored.seed}, not {wanted.seed}. "
            "Leave the seed out to go on with it, or use another file."
        )
    if wanted.space.undescribed:  # another process may have heard a model's since this one looked
        wanted = wanted.described({name: each for name, each in stored.space.tables.items() if each.labelled_by})
    given = {
        "budget": wanted.budget,
        "description": wanted.description,
        "strategy": None if wanted.strategy == "default" else wanted.strategy,
        "x0": wanted.x0 or None,
    }
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    changes |= {"related": wanted.related, "candidates": wanted.candidates}
    update(change, history, space=wanted.space, marks=stored.marks or wanted.marks, **changes)
    if wanted.marks and stored.space is not wanted.space:  # the trials were read with labels for their objects
        successors = Successors(stored, wanted)
        for trial in history.trials.values():
            change.put(structs.replace(trial, point=successors.of(trial.point)))
    constrained = wanted.space.constraints or wanted.goals.constraints
    conditional = any(parameter.when for parameter in wanted.space.parameters.values())
    if history.own.functions or (constrained and conditional):
        rejudge(change, history)


def update(change: Change, history: History, **fields: Any) -> None:
    """Store the fields of the definition that differ, and note the old ones in the audit log."""
    old, new = history.definition, replace(history.definition, **fields)
    if new.dump() != old.dump():
        before, after = old.to_plain(), new.to_plain()
        changed = {name: before[name] for name in before if as_stored(before[name]) != as_stored(after[name])}
        change.record("redefined", changed)
        change.definition = new
        if "strategy" in changed or old.space.domain != new.space.domain:
            change.search = b""


def rejudge(change: Change, history: History) -> None:
    """Check the trials against constraints that were absent, others, or wrongly lapsed when they were told."""
    definition = change.definition or history.definition
    for trial in history.finished:
        if (judged := definition.judge(change.trials.get(trial.number, trial))).feasible != trial.feasible:
            change.put(judged)


def redefined(old: Definition, spec: Any, constraints: Any, objectives: Any, formulas: Any, steps: Any) -> Definition:
    """The definition with another space or other goals. What is None stays."""
    if constraints is None:
        if old.space.missing_functions:
            old.require_whole()
        constraints = [each if isinstance(each, Function) else each.label for each in old.space.constraints]
        constraints = [old.goals.as_written.get(each, each) for each in [*constraints, *old.goals.constraints]]
    kept = list(old.space.declared.values()) if old.space.is_array else old.space.declared
    objectives = old.goals.declared if objectives is None else objectives
    formulas = old.goals.given_formulas if formulas is None else formulas
    space, goals = problems.define(kept if spec is None else spec, objectives, constraints, formulas)
    if space.is_array != old.space.is_array:
        raise ValueError("A space of named parameters and an array space cannot be changed into each other")
    steps = old.steps if steps is None else None if steps is False else steps
    return replace(old, space=space, goals=goals, steps=checked_steps(steps, goals))


def redefine(change: Change, history: History, new: Definition, past: Mapping[str, Any], *, new_space: bool) -> None:
    """Store a `redefined` definition, and carry the trials over."""
    old, space, goals = history.definition, new.space, new.goals
    for name in past.keys() - space.axes.keys():
        raise ValueError(f"past names {name!r}, which is not a parameter of the new space")
    for name in (
        name for name in space.without_fidelity(space.axes) if new.candidates and new.candidates == old.candidates
    ):
        was, now = (each.space.parameters.get(name) for each in (old, new))
        if was is None or isinstance(was, Choice) != isinstance(now, Choice):
            raise ValueError(f"The candidates have no column for {name!r} as it is now. Give a table that has one.")
    own = unstorable(space)
    new = replace(new, marks=own.marks if new_space else old.marks)
    successors = Successors(old, new)
    for trial in history.trials.values():
        point = _carried(space, successors.of(trial.point), past)
        if inactive := {name: value for name, value in trial.point.items() if name not in point}:
            change.record("deactivated", old.space.params_to_plain(inactive), trial.number)
        asked = trial.asked and _carried(space, successors.of(trial.asked), past)
        metrics = _summed_anew(old, new, trial, history)
        change.put(_judged_anew(old, new, structs.replace(trial, point=point, asked=asked, metrics=metrics)))
    completed = [trial for trial in change.trials.values() if trial.state == "complete"]
    for name in goals.objective_inputs:
        if completed and name not in old.metrics and not any(name in trial.metrics for trial in completed):
            raise ValueError(f"No trial has the metric {name!r}, so none would count. Start a new study for it.")
    x0 = [dict(past) | successors.of(point) for point in old.x0]
    x0 = [space.check(point, outside=True) for point in x0 if point.keys() == space.axes.keys() and new.allows(point)]
    update(
        change,
        history,
        space=space,
        goals=goals,
        x0=x0,
        marks=new.marks,
        related=new.related,
        candidates=new.candidates,
        steps=new.steps,
    )
    if change.definition:
        change.search = b""
        history.own = own
    else:
        change.trials.clear()


def _summed_anew(old: Definition, new: Definition, trial: Trial, history: History) -> dict[str, float]:
    """A trial's metrics, with its curves compared to the new measurements. A sum that cannot be worked out goes."""
    metrics = dict(trial.metrics)
    for name in new.goals.matches.curves if trial.state != "failed" else ():
        before, now = old.goals.matches.get(name), new.goals.matches[name]
        has_moved = before is not None and now.is_elsewhere_than(before)
        if before is None or has_moved or not now.is_like(before):
            metrics.pop(sum_of(name), None)
            curve = None if has_moved else history.curves(trial.number).get(name)
            if curve is not None and curve.size == now.values.size and not now.fault(curve.reshape(now.shape)):
                metrics[sum_of(name)] = now.sum_of_squares(curve)
    return metrics


def _judged_anew(old: Definition, new: Definition, trial: Trial) -> Trial:
    """The trial under the new formulas. A new one may not replace a measurement by another number."""
    measured = old.goals.without_formulas(trial.metrics)
    worked_out = new.goals.with_formulas(trial.point, measured)
    for name in measured.keys() & new.goals.formulas.keys():
        if not math.isclose(measured[name], worked_out.get(name, math.nan), rel_tol=AS_SHOWN):
            raise ValueError(
                f"Formula {name!r}: trial {trial.number} has a measured {name} of {measured[name]!r}, which would be "
                "lost. Give the formula another name."
            )
    changed = [name for name, text in old.goals.formulas.items() if new.goals.formulas.get(name) != text]
    errors = {name: error for name, error in trial.errors.items() if name not in changed}
    return new.judge(structs.replace(trial, metrics=new.goals.without_formulas(measured), errors=errors))


def _carried(space: Space, point: Point, past: Mapping[str, Any]) -> Point:
    """An earlier point in the new space. One that has no place there, such as a removed choice, stays as it was."""
    filled = point | {name: value for name, value in past.items() if name not in point}
    if not space.encodable(point):
        return filled
    for name in point.keys() - space.axes.keys():
        raise ValueError(
            f"The parameter {name!r} cannot be removed, as the results so far depend on it. "
            "Hold it at one value instead, with ask(fixed=...) or by making its bounds equal."
        )
    try:
        return space.check(filled, outside=True)
    except ValueError as error:
        if missing := [name for name in space.names if name not in filled]:
            hint = f"past={{{missing[0]!r}: ...}} or --past {missing[0]}=..."
            raise ValueError(f"{error} in the trials so far. Say what it was, with {hint}") from None
        raise ValueError(f"A trial so far does not fit the new space. {error}") from None


def _difference(stored: Definition, wanted: Definition) -> str:
    """What first makes these two problems differ, or "". Notes and descriptors may differ, and a unit be added."""
    old, new = stored.space.to_plain(), wanted.space.to_plain()
    if stored.space.names != wanted.space.names or old["array"] != new["array"]:
        return f"its parameters are {', '.join(stored.space.names)}, not {', '.join(wanted.space.names)}"
    for before, after in zip(old["parameters"], new["parameters"], strict=True):
        free = {"note", "descriptors"} | (set() if before["unit"] else {"unit"})
        for key in before | after:
            was, now = before.get(key), after.get(key)
            if key not in free and as_stored(was) != as_stored(now):
                return f"its parameter {before['name']!r} has {key} {shown(was)}, not {shown(now)}"
    if changed := stored.changed_choice(wanted.marks):
        name, level = changed
        return f"choice {level + 1} of its parameter {name!r} was another object, though it has the same label"
    if list(stored.goals.objectives.items()) != list(wanted.goals.objectives.items()):
        return f"its objectives are {stored.goals.objectives}, not {wanted.goals.objectives}"
    for name in stored.goals.matches | wanted.goals.matches:
        earlier, given = (each.goals.matches.get(name) for each in (stored, wanted))
        if not (earlier and given and given.is_like(earlier)):
            return f"its measurements of {name!r}, or their errors or weights, are others"
        if given.is_elsewhere_than(earlier):
            return f"its measurements of {name!r} were taken at other places"
    if stored.steps != wanted.steps:
        return f"it has steps={stored.steps}, not {wanted.steps}"
    for name in stored.goals.formulas | wanted.goals.formulas:
        was, now = (each.goals.formulas.get(name) for each in (stored, wanted))
        if was != now:
            return f"its formula for {name!r} is {shown(was) if was else 'none'}, not {shown(now) if now else 'none'}"
    texts = [
        [each.goals.as_written.get(text, text) for text in [*plain["constraints"], *each.goals.constraints]]
        for plain, each in ((old, stored), (new, wanted))
    ]
    if texts[0] != texts[1]:
        return f"its constraints are {texts[0]}, not {texts[1]}"
    if old["functions"] != new["functions"]:
        return f"it has {old['functions']} constraint(s) that are functions, not {new['functions']}"
    return ""
