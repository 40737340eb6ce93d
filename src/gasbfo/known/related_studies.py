"""The results of a gasbfo study or an Optuna study, under this study's names."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.known.related_results import CHEAP, Results, StandIn, no_shared_parameter
from gasbfo.known.tables import Frame, Table
from gasbfo.space.goals import VALUE
from gasbfo.space.messages import listed
from gasbfo.store.columns import fold
from gasbfo.store.definition import Definition, Unstorable
from gasbfo.store.file import DAMAGED, Database, NotAStudy, address
from gasbfo.store.header import Header
from gasbfo.store.history import History
from gasbfo.store.sheets import MAX_ROWS
from gasbfo.store.trial import Trial
from gasbfo.store.units import same_unit

OPTUNA_ADVICE = "Pass the study itself: optuna.load_study(study_name=..., storage=...)."

_OPTUNA_STATES = {"FAIL": "failed", "PRUNED": "pruned", "RUNNING": "pending", "WAITING": "pending"}


class _Record(NamedTuple):
    """A study in its own names, with only its trials that are complete at the full level."""

    units: dict[str, str]  # by parameter
    directions: dict[str, str]  # "min" or "max" by objective
    points: list[Mapping[str, Any]]
    metrics: list[Mapping[str, Any]]
    feasible: list[bool]
    left_out: Counter[str]  # the other trials, by state


def is_study(source: Any) -> bool:
    return hasattr(type(source), "definition") and hasattr(type(source), "trials")


def is_result(source: Any) -> bool:
    return all(name in getattr(source, "__dict__", ()) for name in ("study", "trials", "objectives"))


def is_optuna_study(source: Any) -> bool:
    return hasattr(type(source), "get_trials") and hasattr(source, "study_name")


def study_results(name: str, source: Any, definition: Definition) -> Results:
    """From a `Study`, a `Result`, an Optuna study, or the path of a study's file."""
    if is_optuna_study(source):
        return _matched(name, _of_optuna(source, definition), definition)
    theirs: Definition | None
    if isinstance(source, Path):
        theirs, trials = _stored(source)
    else:
        study = source.study if is_result(source) else source  # a pickled result has none
        theirs, trials = None if study is None else study.definition, source.trials
    if theirs and theirs.id == definition.id:
        raise ValueError(f"{name} is this study itself, or a copy of it. Its trials are in use already.")
    directions = theirs.goals.objectives if theirs else source.objectives
    return _matched(name, _of_trials(trials, theirs, directions), definition)


def _stored(path: Path) -> tuple[Definition, list[Trial]]:
    file = Database(path, create=False)
    try:
        with closing(History(file, Unstorable())) as history, history.reading():
            if not history.defined:
                raise file.fault(DAMAGED, "its definition is missing")
            return history.definition, list(history.trials.values())
    except NotAStudy:
        if _is_optunas(path):
            raise ValueError(f"{path} is Optuna's storage. {OPTUNA_ADVICE}") from None
        raise


def _is_optunas(path: Path) -> bool:
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{address(path)}?mode=ro", uri=True)) as db:
        return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'trial_params'").fetchone())
    return False


def _of_trials(trials: Sequence[Trial], theirs: Definition | None, directions: dict[str, str]) -> _Record:
    def is_excused(trial: Trial) -> bool:
        """A study also calls infeasible what lies beyond its bounds, or is not fully measured."""
        if theirs is None:
            return False
        return not (theirs.inside(trial.point) and all(name in trial.metrics for name in theirs.metrics))

    complete = [trial for trial in trials if trial.state == "complete" and not trial.is_cheap]
    if theirs:
        units = {name: parameter.unit for name, parameter in theirs.space.parameters.items()}
    else:
        units = {name: "" for trial in trials for name in trial.point}
    return _Record(
        units,
        directions,
        [trial.point for trial in complete],
        [trial.metrics for trial in complete],
        [trial.feasible or is_excused(trial) for trial in complete],
        Counter(CHEAP if t.is_cheap else t.state for t in trials if t.state != "complete" or t.is_cheap),
    )


def _of_optuna(study: Any, definition: Definition) -> _Record:
    directions = ["max" if direction.name == "MAXIMIZE" else "min" for direction in study.directions]
    names: Sequence[str] = study.metric_names or [f"values_{place}" for place in range(len(directions))]
    if not study.metric_names and len(directions) == 1:
        names = [VALUE]
    elif not study.metric_names and len(directions) == len(definition.goals.names):
        names = definition.goals.names  # by position, as in Optuna's exports
    trials = study.get_trials(deepcopy=False)
    complete = [trial for trial in trials if trial.state.name == "COMPLETE"]
    return _Record(
        {name: "" for trial in trials for name in trial.params},
        dict(zip(names, directions, strict=True)),
        [trial.params for trial in complete],
        [trial.user_attrs | dict(zip(names, trial.values, strict=True)) for trial in complete],
        [not any(excess > 0 for excess in _optuna_constraints(trial)) for trial in complete],
        Counter(_OPTUNA_STATES[trial.state.name] for trial in trials if trial.state.name != "COMPLETE"),
    )


def _optuna_constraints(trial: Any) -> Iterable[float]:
    """Optuna 5 names them. Before that, samplers kept a list."""
    named = getattr(trial, "constraints", None)
    return named.values() if named else trial.system_attrs.get("constraints") or ()


def _matched(name: str, record: _Record, definition: Definition) -> Results:
    if len(record.points) > MAX_ROWS:
        raise ValueError(f"{name} has more than {MAX_ROWS:,} results, which is the limit.")
    table = _parameters(name, record, definition)

    def measured(metric: str) -> Floats:
        values = (metrics.get(metric) for metrics in record.metrics)
        return np.array([value if isinstance(value, float | Real) else np.nan for value in values], dtype=float)

    def stand_in() -> StandIn:
        if len(record.directions) > 1 or len(definition.goals.names) > 1:
            ours = listed(definition.goals.names)
            raise ValueError(f"{name} shares no objective: it has {listed(record.directions)}, and not {ours}.")
        [(objective, direction)] = record.directions.items()
        return StandIn(objective, measured(objective), direction)

    reported = dict.fromkeys([*record.directions, *(metric for metrics in record.metrics for metric in metrics)])
    theirs = _same_names([*definition.metrics, *definition.goals.formulas], list(reported))
    return Results(
        table,
        is_study=True,
        complete=np.ones(len(record.points), dtype=bool),
        feasible=np.array(record.feasible, dtype=bool),
        metrics={ours: measured(metric) for ours, metric in theirs.items()},
        directions={ours: record.directions[metric] for ours, metric in theirs.items() if metric in record.directions},
        stand_in=stand_in,
        left_out=record.left_out,
        further=[parameter for parameter in record.units if parameter not in table.frame.headings],
    )


def _parameters(name: str, record: _Record, definition: Definition) -> Table:
    """The shared parameters as a table, without those in another unit."""
    space = definition.space
    # A study that learns its parameters from its trials has none before the first.
    shared = _same_names(space.names, record.units or ([] if record.points else space.names))
    if not shared:
        raise no_shared_parameter(name, record.units, space)
    headings, columns, units, notes = list(shared.values()), {}, {}, []
    for index, (ours, theirs) in enumerate(shared.items()):
        our_unit, their_unit = space.parameters[ours].unit, record.units.get(theirs)
        if our_unit and their_unit and not same_unit(our_unit, their_unit):
            notes.append(f"Its {theirs!r} is in {their_unit} and not in {our_unit}, so it is not used.")
        else:
            columns["parameter", ours], units[index] = index, our_unit
    if not columns:
        raise ValueError(f"{name} shares no parameter that can be used. {' '.join(notes)}")
    points = record.points
    frame = Frame(headings, len(points), lambda index: [point.get(headings[index], np.nan) for point in points])
    return Table(Header(name, "", headings, columns, units, False, notes), frame)


def _same_names(ours: Sequence[str], theirs: Iterable[str]) -> dict[str, str]:
    """Their name for each of ours that has one: the same, or else the only one but for case and separators."""
    spare: dict[str, list[str]] = {}
    exact = set()
    for name in theirs:
        if name in ours:
            exact.add(name)
        else:
            spare.setdefault(fold(name), []).append(name)
    wanted = Counter(fold(name) for name in ours if name not in exact)
    alike = {folded: names[0] for folded, names in spare.items() if len(names) == wanted[folded] == 1}
    return {name: name if name in exact else alike[fold(name)] for name in ours if name in exact or fold(name) in alike}
