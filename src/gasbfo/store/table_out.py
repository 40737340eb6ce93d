"""Trials as a table."""

import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from gasbfo.space.plain import from_plain, to_plain
from gasbfo.store.definition import Definition
from gasbfo.store.sheets import Cell, write_grid
from gasbfo.store.trial import Point, Trial, partly_measured

OWN = ("trial", "state", "feasible", "source", "finished", "message", "waits_for")  # the last, only if one does
STEPS = ("last_step", "last_value", "step_0_value")  # the last, if a trial counts from 0, which its cost depends on
NOTE = "note:"  # before a note's name, so that it is not read back as a metric or a remark
FORECAST = ("expected", "low", "high")  # what follows a metric's name in the columns of its predictions

Expected = Mapping[str, Mapping[int, Sequence[float]]]  # by metric and trial number, a value for each of `FORECAST`


class Headings(NamedTuple):
    """Column headings by what they hold. Where names clash, the parameter keeps its own."""

    own: dict[str, str]  # those that hold no result: `OWN`, `STEPS`, the cost, and each needed metric's predictions
    metrics: dict[str, str]
    errors: dict[str, str]
    notes: Mapping[str, str] = frozendict()


def headings(
    definition: Definition, metrics: Sequence[str], predicted: Sequence[str] = (), notes: Sequence[str] = ()
) -> Headings:
    """`metrics` are further ones with results, and `predicted` further ones with predictions."""
    taken = {name.casefold() for name in definition.space.names}

    def claim(name: str, prefix: str) -> str:
        while name.casefold() in taken:
            name = f"{prefix}_{name}"
        taken.add(name.casefold())
        return name

    needed = {name: claim(name, "metric") for name in definition.metrics}
    own = {name: claim(name, "trial") for name in (OWN + STEPS if definition.steps else OWN)}
    named = needed | {name: claim(name, "metric") for name in metrics if name not in needed}
    errors = {name: claim(f"{heading}_se", "metric") for name, heading in named.items()}
    for name in dict.fromkeys([*definition.goals.predicted, *predicted]):
        own |= {f"{name}_{part}": claim(f"{name}_{part}", "predicted") for part in FORECAST}
    if definition.has_cheap_trials:  # last, as many a metric has this name
        own["cost"] = claim("cost", "trial")
    return Headings(own, named, errors, {name: claim(NOTE + name, "trial") for name in notes})


def headings_of(definition: Definition, trials: Sequence[Trial]) -> Headings:
    """Those of a table of these trials."""
    metrics = dict.fromkeys(name for trial in trials for name in trial.metrics)
    notes = dict.fromkeys(name for trial in trials for name in trial.notes)
    return headings(definition, list(metrics), notes=list(notes))


def _forecast_headings(definition: Definition, metric: str) -> list[str]:
    own = headings(definition, (), predicted=[metric]).own
    return [own[f"{metric}_{part}"] for part in FORECAST]


def columns_of(definition: Definition, trials: Sequence[Trial]) -> dict[str, list[Any]]:
    """Values by heading; None where there is none."""
    names = headings_of(definition, trials)
    columns: dict[str, list[Any]] = {names.own["trial"]: [trial.number for trial in trials]}
    columns |= {name: [trial.point.get(name) for trial in trials] for name in definition.space.names}
    for name, heading in names.metrics.items():
        columns[heading] = [trial.metrics.get(name) for trial in trials]
        if any(name in trial.errors for trial in trials):
            columns[names.errors[name]] = [trial.errors.get(name) for trial in trials]
    for name in ("state", "feasible", "source", "cost"):  # in this order, by which `columns.cost_column` knows the last
        if name in names.own:
            columns[names.own[name]] = [getattr(trial, name) for trial in trials]
    if definition.steps:
        columns[names.own["last_step"]] = [trial.step for trial in trials]
        columns[names.own["last_value"]] = [trial.reports.get(trial.step or 0) for trial in trials]
        if any(0 in trial.reports for trial in trials):
            columns[names.own["step_0_value"]] = [trial.reports.get(0) for trial in trials]
    for name, heading in names.notes.items():
        columns[heading] = [trial.notes.get(name) for trial in trials]
    if waiting := {trial.number: ", ".join(trial.waits_for) for trial in partly_measured(trials)}:
        columns[names.own["waits_for"]] = [waiting.get(trial.number) for trial in trials]
    columns[names.own["finished"]] = [_moment(trial.finished_at) for trial in trials]
    return columns | {names.own["message"]: [trial.message for trial in trials]}


def grid_of(definition: Definition, trials: Sequence[Trial], expected: Expected = frozendict()) -> list[Sequence[Cell]]:
    """The header and the rows. A table of pending trials is a form, with only the columns to read and to fill in."""
    columns = columns_of(definition, trials)
    if all(trial.state == "pending" for trial in trials):
        own = headings_of(definition, trials).own
        for name in own.keys() & {"state", "feasible", "source", "finished", "cost", *STEPS}:
            columns.pop(own[name], None)
    full = {trial.number for trial in trials if trial.cost >= 1}  # predictions are of the full level
    for metric, by_trial in expected.items():  # last, where they move no column that a program counts on
        for place, heading in enumerate(_forecast_headings(definition, metric)):
            known = {number: forecast[place] for number, forecast in by_trial.items() if number in full}
            columns[heading] = [known.get(trial.number) for trial in trials]
    cells = {
        heading: ["" if value is None else spell(value) for value in values] for heading, values in columns.items()
    }
    return _grid(definition, cells | _parameter_cells(definition, [trial.point for trial in trials]))


def forecast_grid(
    definition: Definition, points: Sequence[Point], forecasts: Mapping[str, Sequence[Sequence[float]]]
) -> list[Sequence[Cell]]:
    """The header and the rows for some points. By metric, `forecasts` has each point's values for `FORECAST`."""
    cells = _parameter_cells(definition, points)
    for metric, rows in forecasts.items():
        for place, heading in enumerate(_forecast_headings(definition, metric)):
            cells[heading] = [row[place] for row in rows]
    return _grid(definition, cells)


def _parameter_cells(definition: Definition, points: Sequence[Point]) -> dict[str, list[Cell]]:
    """Only an inactive parameter's cell is empty, since None may be a choice."""
    return {name: [spell(point[name]) if name in point else "" for point in points] for name in definition.space.names}


def _grid(definition: Definition, cells: Mapping[str, Sequence[Cell]]) -> list[Sequence[Cell]]:
    units = {name: unit for name, p in definition.space.parameters.items() if (unit := p.unit)}
    header = [f"{heading} [{units[heading]}]" if heading in units else heading for heading in cells]
    return [header, *zip(*cells.values(), strict=True)]


def write_table(
    path: Path, definition: Definition, trials: Sequence[Trial], decimal: str = ".", expected: Expected = frozendict()
) -> None:
    check_target(path, decimal)
    write_grid(path, grid_of(definition, trials, expected), decimal)


def check_decimal(decimal: str) -> None:
    if decimal not in (".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")


def check_target(path: Path, decimal: str) -> None:
    check_decimal(decimal)
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise ValueError(f"{path}: a table's name must end in .csv or .xlsx.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent}.")
    if not os.access(path.parent, os.W_OK):
        raise PermissionError(f"The folder {path.parent} cannot be written to.")
    if os.path.lexists(path):
        raise FileExistsError(
            f"{path} exists, and may hold results that were not imported. Remove it, or name another."
        )


def spell(value: Any) -> Cell:
    """A value as a cell shows it."""
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    plain = to_plain(value)
    return plain if isinstance(plain, Cell) else repr(from_plain(plain))


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
