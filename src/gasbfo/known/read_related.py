"""Earlier studies and tables, as far as they bear on this study."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count as counting
from pathlib import Path
from typing import Any

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.known.points import EMPTY, Column, Points
from gasbfo.known.related import RelatedStudy
from gasbfo.known.related_results import CHEAP, Results, no_shared_parameter
from gasbfo.known.related_studies import OPTUNA_ADVICE, is_optuna_study, is_result, is_study, study_results
from gasbfo.known.related_tables import table_results
from gasbfo.known.table_values import (
    UNKNOWN,
    ChoiceFinder,
    Labelled,
    TableValues,
    active_rows,
    as_list,
    label_column,
    number_column,
    parents_first,
    rows_of,
)
from gasbfo.known.tables import existing_file, is_data_frame, is_path, is_series
from gasbfo.space.axes import LARGEST_BOUND, Categorical
from gasbfo.space.constraints.forms import parse
from gasbfo.space.goals import Goals
from gasbfo.space.messages import listed, shown
from gasbfo.space.plain import from_plain, to_plain
from gasbfo.space.space import Space
from gasbfo.store.definition import Definition
from gasbfo.wording import count

MOST_RELATED = 100
MOST_ROWS_LOST = 0.5  # the share of a source's rows past which an unusable parameter goes, rather than they

_SQLITE = b"SQLite format 3\0"  # how a study's file begins, whatever its name


def related_sources(sources: Any) -> list[tuple[str, Any]]:
    """One source, a list of them or a dict of them by name, as pairs whose names differ. Nothing is read."""
    if sources is None:
        return []
    if isinstance(sources, Mapping) and not _is_columns(sources):
        named = [(str(name), source) for name, source in sources.items()]
    else:
        if isinstance(sources, set | frozenset):
            raise TypeError("related must be a list, as a set has no order.")
        many = list(sources) if isinstance(sources, list | tuple | Iterator) else [sources]
        many = [many] if _is_rows(many) else many
        named = [(_name(source, place), source) for place, source in enumerate(many, 1)]
    if len(named) > MOST_RELATED:
        raise ValueError(f"There are {len(named):,} related studies, and the limit is {MOST_RELATED}.")
    unique: dict[str, Any] = {}
    for name, source in named:
        spellings = (name if copy == 1 else f"{name} ({copy})" for copy in counting(1))
        unique[next(each for each in spellings if each not in unique)] = source
    return list(unique.items())


def read_one(name: str, source: Any, definition: Definition) -> RelatedStudy:
    """A source's usable results. A path that leads to nothing raises FileNotFoundError."""
    results = _results(name, source, definition)
    notes = list(results.table.header.notes)
    columns, unusable = _parameters(results, definition.space, notes)
    metrics = _metrics(results, columns, definition)
    losses, taken = _losses(results, metrics, definition.goals, notes)

    table = np.column_stack(list(losses.values()))
    has_result = np.isfinite(table).any(axis=1) & ~np.isinf(table).any(axis=1)
    usable = results.complete & has_result & ~unusable
    kept = _at_dearest_level(columns, definition.space, usable, notes)
    lost = {"without a result": results.complete & ~has_result, CHEAP: usable & ~kept}
    left_out = results.left_out + Counter({why: int(rows.sum()) for why, rows in lost.items()})
    settings = definition.space.without_fidelity(columns)
    if not settings:
        raise no_shared_parameter(name, [*columns, *results.further], definition.space)
    points = Points({parameter: rows_of(column, kept) for parameter, column in settings.items()})
    feasible = results.feasible & ~_breaks_constraints(columns, metrics, definition, kept)

    notes += _differences(results, points, definition.space, taken)
    if left_out:
        notes.append(f"Rows left out: {', '.join(f'{rows:,} {state}' for state, rows in sorted(left_out.items()))}.")
    if not kept.any():
        notes.append("It has no result that can be used.")
    kept_losses = {objective: loss[kept] for objective, loss in losses.items()}
    return RelatedStudy(name, points, kept_losses, feasible[kept], tuple(notes))


def _at_dearest_level(columns: dict[str, Column], space: Space, rows: Bools, notes: list[str]) -> Bools:
    """Those of the rows that are at our full level, or else nearest to it, as results of two levels do not compare."""
    levels = space.fidelity
    if not (levels and levels.name in columns and rows.any()):
        return rows
    plains, codes = columns[levels.name]
    values = [from_plain(plain) for plain in as_list(plains)]
    costs = np.minimum([*map(levels.cost, values), 1.0], 1.0)[codes]  # the last is an empty cell's
    dearest = rows & (costs == costs[rows].max())
    if costs[dearest].max() < 1:
        notes.append(f"It has no result at the full level, so those at {shown(values[codes[dearest][0]])} are used.")
    return dearest


def _is_columns(source: Mapping[Any, Any]) -> bool:
    """Whether a dict is one table, rather than a row of one or sources by name."""

    def is_column(value: Any) -> bool:
        if isinstance(value, Mapping):  # as pandas' to_dict gives it
            return not any(is_series(cell) or isinstance(cell, Mapping) for cell in value.values())
        return is_series(value) and not (isinstance(value, list | tuple) and _is_rows(value))

    return bool(source) and all(map(is_column, source.values()))


def _is_rows(items: list[Any] | tuple[Any, ...]) -> bool:
    return bool(items) and all(isinstance(item, Mapping) for item in items) and not any(map(_is_columns, items))


def _name(source: Any, place: int) -> str:
    if is_path(source):
        return Path(source).name
    if is_optuna_study(source):
        return f"study {place}" if source.study_name.startswith("no-name-") else source.study_name
    if is_study(source) or is_result(source):
        path = getattr(source.study if is_result(source) else source, "path", None)
        return path.name if path else f"study {place}"
    return f"table {place}"


def _results(name: str, source: Any, definition: Definition) -> Results:
    if is_path(source):
        if "://" in str(source):
            raise ValueError(f"{name} must be the path of a file, not an address. For Optuna's: {OPTUNA_ADVICE}")
        path = existing_file(source)
        with path.open("rb") as file:
            is_stored_study = file.read(len(_SQLITE)) == _SQLITE or path.suffix.lower() == ".db"
        return (study_results if is_stored_study else table_results)(name, path, definition)
    if is_study(source) or is_result(source) or is_optuna_study(source):
        return study_results(name, source, definition)
    if isinstance(source, Mapping) or is_series(source) or is_data_frame(source):
        return table_results(name, source, definition)
    raise TypeError(f"{name} must be a study, its file, an Optuna study or a table, not {shown(source)}.")


def _parameters(results: Results, space: Space, notes: list[str]) -> tuple[dict[str, Column], Bools]:
    """The shared parameters' columns, and the rows with a value that has no place on our axis."""
    table, values = results.table, TableValues(results.table)
    shared = {name: index for (kind, name), index in table.header.columns.items() if kind == "parameter"}
    columns: dict[str, Column] = {}
    unusable_rows = np.zeros(table.frame.length, dtype=bool)
    for name in (name for name in parents_first(space) if name in shared):
        index, axis = shared[name], space.axes[name]
        rows = results.complete & active_rows(space, name, columns, table.frame.length)
        if isinstance(axis, Categorical):
            labelled = values.labels(index, axis)
            if not results.is_study:
                values.refuse(index, labelled, rows)
            columns[name] = _labels(labelled, axis, rows, is_study=results.is_study)
            continue
        column = values.numbers(index)
        if not results.is_study:
            values.refuse(index, column, rows)
        has_no_place = (np.abs(column.values) > LARGEST_BOUND) | ((column.values <= 0) & axis.parameter.log)
        unusable = rows & (has_no_place[column.codes] | column.faulty())
        if unusable.any():
            fault = f"Its {name!r} is not {'a number above 0' if axis.parameter.log else 'a finite number'}"
            fault += f" in {count(int(unusable.sum()), 'row')}"
            if unusable.sum() > MOST_ROWS_LOST * results.complete.sum() and len(shared) > 1:
                notes.append(f"{fault}, so it is not used.")
                del shared[name]
                continue
            notes.append(f"{fault}, left out for that.")
            unusable_rows |= unusable
        columns[name] = number_column(column.values, np.where(rows & ~unusable, column.codes, EMPTY))
    return {name: columns[name] for name in space.names if name in columns}, unusable_rows


def _labels(column: Labelled, axis: Categorical, rows: Bools, *, is_study: bool) -> Column:
    """Our labels in our order, then the others as they come."""
    levels = column.levels.copy()
    if is_study:
        finder = ChoiceFinder(axis)
        is_exact = [
            level >= 0 and finder.is_exact(cell, level) for cell, level in zip(column.cells, levels, strict=True)
        ]
        is_absent = np.array([isinstance(cell, float) and np.isnan(cell) for cell in column.cells], dtype=bool)
        # A study's "none" is a label, and if it has both CO and Co, they are two.
        is_taken = np.isin(levels, levels[is_exact]) & np.logical_not(is_exact)
        levels[is_taken | ((levels == EMPTY) & ~is_absent)] = UNKNOWN
    elif (none := axis.find(None)) is not None:  # pandas writes None as an empty cell
        levels[levels == EMPTY] = none
    others: dict[str, tuple[int, Any]] = {}
    for code in np.flatnonzero(levels == UNKNOWN).tolist():
        plain = to_plain(column.cells[code])
        levels[code] = others.setdefault(repr(plain), (axis.levels + len(others), plain))[0]
    plains = [*axis.plains, *(plain for _, plain in others.values())]
    return label_column(plains, np.where(rows, levels[column.codes], EMPTY))


def _metrics(results: Results, columns: dict[str, Column], definition: Definition) -> dict[str, Floats]:
    """All that is known of each row by a metric's name. Our formulas give those that the source lacks."""
    goals, points = definition.goals, Points(columns)
    known: dict[str, Any] = dict(results.metrics)
    for name, (_, codes) in columns.items() if goals.formulas else ():
        known[name] = np.where(codes == EMPTY, np.array(None), points.values(name, definition.space, slice(None)))
    worked_out = {}
    for name in goals.formulas:
        with suppress(ValueError, TypeError):  # it reads a label that is no number
            worked_out[name] = goals.formula_values(name, known)
    return {name: values for name, values in worked_out.items() if not np.isnan(values).all()} | results.metrics


def _losses(
    results: Results, metrics: dict[str, Floats], goals: Goals, notes: list[str]
) -> tuple[dict[str, Floats], str | None]:
    """Each objective's losses, and the source's name for the result that stood in for ours, if one did."""
    directions, taken = goals.objectives | results.directions, None
    measured = {name: metrics[name] for name in goals.names if name in metrics}
    if not measured:
        objective = goals.names[0]
        taken, measured[objective], directions[objective] = results.stand_in()
        if taken != objective:
            notes.append(f"Its {taken!r} was taken for {objective!r}.")
    losses = {}
    for name, our_direction in goals.objectives.items():
        if name not in measured:
            notes.append(f"It has no {name!r}.")
        elif directions[name] != our_direction:
            notes.append(f"It {directions[name]}imised its {taken or name!r}, so that counts as good.")
        values = measured.get(name, np.full(len(results.complete), np.nan))
        losses[name] = np.where(np.isnan(values), np.nan, (values if directions[name] == "min" else -values) + 0.0)
    return losses, taken


def _breaks_constraints(
    columns: dict[str, Column], metrics: dict[str, Floats], definition: Definition, rows: Bools
) -> Bools:
    """Which of these rows are known to break one of our constraints on metrics."""
    space, broken = definition.space, np.zeros(len(rows), dtype=bool)
    for text in definition.goals.constraints:
        names = parse(text, space.axes).names.keys()
        if not names <= columns.keys() | metrics.keys():
            continue
        alone = Goals(definition.goals.objectives, [text]).bind(space)
        measured = {name: metrics[name] for name in names if name not in columns}
        known = rows & ~np.isnan(np.array(list(measured.values()))).any(axis=0)
        for row in np.flatnonzero(known & ~broken).tolist():
            plain = {
                name: values[codes[row]]
                for name, (values, codes) in columns.items()
                if name in names and codes[row] != EMPTY
            }
            params = space.params_from_plain(plain)
            if space.encodable(params):
                violations = alone.violations(params, {name: values[row] for name, values in measured.items()})
                broken[row] = (violations > 0).any()
    return broken


def _differences(results: Results, points: Points, space: Space, taken: str | None) -> Iterator[str]:
    """Notes on how the source's parameters differ from ours."""
    table = results.table
    named = table.frame.headings if results.is_study else ()
    shared = {name for kind, name in table.header.columns if kind == "parameter"} | set(named)
    if lacking := [name for name in space.without_fidelity(space.axes) if name not in shared]:
        yield f"It lacks {listed(lacking)}."
    if further := [name for name in results.further if results.is_study or name != taken]:
        yield f"Its further {'parameters' if results.is_study else 'columns'} are ignored: {listed(further)}."
    for name, (values, codes) in points.columns.items():
        axis = space.axes[name]
        if not axis.parameter.when and (rows := int((codes == EMPTY).sum())):
            yield f"Its {name!r} has no value in {count(rows, 'row')}, still used."
        if isinstance(axis, Categorical):
            ours = set(map(repr, axis.plains))
            if others := [from_plain(plain) for plain in values if repr(plain) not in ours]:
                yield f"Its {name!r} has other labels: {listed(others)}."
        else:
            is_beyond = np.less(values, axis.parameter.low) | np.greater(values, axis.parameter.high)
            if rows := int(np.isin(codes, np.flatnonzero(is_beyond)).sum()):
                yield f"Its {name!r} is beyond this study's bounds in {count(rows, 'row')}, still used."
