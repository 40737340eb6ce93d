"""A table of the only points that can be run."""

from dataclasses import replace
from typing import Any

import numpy as np

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.known.points import EMPTY, Column, Points, full_level_column
from gasbfo.known.table_values import (
    UNKNOWN,
    TableValues,
    active_rows,
    label_column,
    number_column,
    parents_first,
    rows_of,
)
from gasbfo.known.tables import (
    ExactFirst,
    Frame,
    Table,
    array_frame,
    as_frame,
    existing_file,
    file_table,
    frame_table,
    is_path,
    is_series,
    sentence,
)
from gasbfo.space.axes import ROUNDING, Categorical, Stepped, make_axis
from gasbfo.space.messages import listed, shown, suggestion
from gasbfo.space.parameters import Float, Int
from gasbfo.space.space import Space

MOST_CANDIDATES = 5_000_000
MOST_CELLS = 50_000_000  # rows times parameters; each takes up to 12 bytes
ROUND_OFF = 4  # units in the last place that a few operations leave, as in np.linspace

_NAME = "The table of candidates"
_REMEDY = "Widen the space, and keep such rows out with a constraint if they must not be run"
_NO_VALUE = "the cell is empty, and a candidate needs a value there"


def read_candidates(source: Any, space: Space) -> Points:
    """A table's distinct rows in their order, at the full level. Constraints are not checked."""
    table = _table(source, space)
    if not table.frame.length:
        raise ValueError(f"{table.header.name} has no rows.")
    values, in_full = TableValues(table), full_level_column(space, table.frame.length)
    columns: dict[str, Column] = {}
    for name in parents_first(space):
        active, axis = active_rows(space, name, columns, table.frame.length), space.axes[name]
        index = table.header.columns.get(("parameter", name))
        if not active.any():
            nothing: Any = [] if isinstance(axis, Categorical) else np.empty(0)
            columns[name] = Column(nothing, np.full(len(active), EMPTY, np.int32))
        elif index is None and name in in_full:
            columns[name] = in_full[name]
        elif index is None:
            headings = table.frame.headings
            among = f"{listed(headings)}.{suggestion(name, headings)}"
            raise ValueError(f"{table.header.name}: there is no column {name!r} among {among}")
        elif isinstance(axis, Categorical):
            columns[name] = _labels(table, values, index, axis, active)
        else:
            columns[name] = _numbers(table, values, index, axis.parameter, active)
    firsts = _first_appearances(list(columns.values()))
    if levels := space.fidelity:
        firsts = firsts[Points(columns).values(levels.name, space, firsts) == levels.full]
        if not len(firsts):
            raise ValueError(
                f"{table.header.name} has no row at the full level, {levels.name} = {shown(levels.full)}. "
                "Leave that column out, as the search chooses the level."
            )
    is_cut = len(firsts) < table.frame.length
    return Points({name: rows_of(columns.pop(name), firsts) if is_cut else columns[name] for name in space.names})


def _table(source: Any, space: Space) -> Table:
    columns, most_rows = ExactFirst.of_points(space), min(MOST_CANDIDATES, MOST_CELLS // len(space.names))
    if is_path(source):
        return file_table(existing_file(source), columns, most_rows)
    return frame_table(_NAME, _frame(source, space), columns, most_rows)


def _frame(source: Any, space: Space) -> Frame:
    has_names = getattr(getattr(source, "dtype", None), "names", None)
    if has_names or not is_series(source) or all(hasattr(row, "keys") for row in source):
        return as_frame(_NAME, [] if is_series(source) and not len(source) else source)
    frame = array_frame(_NAME, source)
    if len(frame.headings) != len(space.names):
        raise ValueError(
            f"{_NAME} needs a column for each of {listed(space.names)}, in that order, but has {len(frame.headings)}."
        )
    return replace(frame, headings=list(space.names))


def _labels(table: Table, values: TableValues, index: int, axis: Categorical, active: Bools) -> Column:
    column = values.labels(index, axis)
    values.refuse(index, column, active)
    levels = column.levels[column.codes]
    if (none := axis.find(None)) is not None:  # pandas writes None as an empty cell
        levels[levels == EMPTY] = none
    if (bad := active & np.isin(levels, (EMPTY, UNKNOWN))).any():
        row = int(bad.argmax())
        if levels[row] == EMPTY:
            raise table.fault(row, index, _NO_VALUE)
        try:
            axis.index(column.cells[column.codes[row]])
        except ValueError as error:
            raise table.fault(row, index, f"{sentence(error)} {_REMEDY}") from None
    return label_column(axis.plains, np.where(active, levels, EMPTY))


def _numbers(table: Table, values: TableValues, index: int, parameter: Float | Int, active: Bools) -> Column:
    column = values.numbers(index)
    values.refuse(index, column, active)
    axis = make_axis(parameter)  # as declared: the space's own may be narrowed by constraints
    assert not isinstance(axis, Categorical)
    numbers, codes = column.values, column.codes
    nearest, slack = _nearest(numbers, axis if isinstance(axis, Stepped) else None, parameter, column.precision)
    is_doubtful = ~(np.abs(numbers - nearest) <= slack)
    rows = np.flatnonzero(active & is_doubtful[codes])
    # The axis has the last word on each doubtful number, in the order in which they first appear.
    for row in np.sort(rows[np.unique(codes[rows], return_index=True)[1]]).tolist():
        number = float(numbers[codes[row]])
        if np.isnan(number):
            raise table.fault(row, index, _NO_VALUE)
        try:
            nearest[codes[row]] = axis.check(number, outside=False)
        except ValueError as error:
            is_outside = np.isfinite(number) and not parameter.low <= number <= parameter.high
            raise table.fault(row, index, f"{error}. {_REMEDY}" if is_outside else error) from None
    return number_column(nearest, np.where(active, codes, EMPTY))


def _nearest(numbers: Floats, steps: Stepped | None, parameter: Float | Int, precision: float) -> tuple[Floats, Floats]:
    """The nearest values that a parameter takes, and how far round-off alone may put a number from each."""
    low, high = parameter.low, parameter.high
    nearest = np.clip(np.nan_to_num(numbers, nan=low), low, high)
    if steps:
        levels = np.minimum(np.rint((nearest - low) / steps.step), float(steps.levels - 1))
        nearest = steps.at(levels).astype(float)
    size = nearest if parameter.log else np.full_like(nearest, max(abs(low), abs(high)))
    slack = ROUND_OFF * precision * size
    if isinstance(parameter, Int):  # floats hold whole numbers exactly, until they are too large for that
        return nearest, np.where(np.abs(nearest) * precision < 1, 0.0, slack)
    return nearest, slack + (ROUNDING * steps.step if steps else 0.0)


def _first_appearances(columns: list[Column]) -> Ints:
    """The rows that repeat no earlier one, in their order."""
    length = len(columns[0].codes)
    keys, key_count = np.zeros(length, np.int64), 1  # rows that agree in the columns so far have one key
    for values, codes in columns:
        radix = len(values) + 1
        if key_count * radix > np.iinfo(np.int64).max:
            distinct, keys = np.unique(keys, return_inverse=True)
            key_count = len(distinct)
            if key_count == length:
                break
        keys, key_count = keys * radix + (codes - EMPTY), key_count * radix
    return np.sort(np.unique(keys, return_index=True)[1])
