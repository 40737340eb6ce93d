"""A table of the properties of a Choice's labels."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.known.table_values import ChoiceFinder, as_doubles, as_list, as_number, is_blank, marks_of
from gasbfo.known.tables import (
    Frame,
    Series,
    array_frame,
    as_frame,
    as_series,
    distinct_cells,
    existing_file,
    is_data_frame,
    is_pandas_frame,
    is_path,
    is_series,
    pandas_frame,
    sentence,
)
from gasbfo.space.axes import Categorical
from gasbfo.space.descriptors import Descriptors
from gasbfo.space.messages import listed, shown, suggestion
from gasbfo.space.parameters import Choice
from gasbfo.store.cells import FAILURES, Marks, marks_in, read_truth, readings, split_unit, usual_marks
from gasbfo.store.columns import peeled
from gasbfo.store.header import Numbered, body_rows, filled_rows, fitted, grid_name
from gasbfo.store.sheets import ALIGNED, MAX_COLUMNS, Cell, Grid, Uncalculated, read_grids
from gasbfo.store.units import is_unit

MOST_CELLS = 5_000_000  # a fingerprint of 2,048 bits for 2,000 molecules fits; each cell is kept as a Python float

MOST_DESCRIPTORS = 20_000  # each is compared with every other

_NAME = "the table of descriptors"
_NO_HEADING = re.compile(r"|Unnamed: \d+")  # the second is pandas' name for the first


class _Matches(NamedTuple):
    """The choices that one column holds."""

    column: int
    labels: list[Any]  # its cells
    rows: dict[int, list[int]]  # by level


def read_descriptors(source: Any, choices: Sequence[Any]) -> Descriptors:
    """The numeric columns of a table, with a row for each choice in their order."""
    if isinstance(source, Descriptors):
        if len(source.rows) != len(choices) or any(len(row) != len(source.names) for row in source.rows):
            raise ValueError(
                f"{_NAME} needs {len(choices):,} rows of {len(source.names):,} values, one for each choice."
            )
        return source
    axis = Categorical(Choice(tuple(choices)))
    if is_path(source):
        return _from_file(existing_file(source), axis)
    if isinstance(source, np.ndarray | list | tuple) and not all(isinstance(row, Mapping) for row in source[:1]):
        frame = array_frame(_NAME, source)
        _refuse_large(_NAME, frame.length * len(frame.headings))
        if frame.length != len(choices):
            raise ValueError(f"{_NAME} has {frame.length:,} rows, and needs one for each of {len(choices):,} choices.")
        return _described(_NAME, frame, _Matches(-1, [], {row: [row] for row in range(frame.length)}), axis, "")
    if hasattr(source, "isna") and hasattr(source, "to_frame"):  # a single column of pandas
        source = source.to_frame()
    frame, matches = max(_arrangements(source, axis), key=lambda each: len(each[1].rows))
    return _described(_NAME, frame, matches, axis, "")


def _arrangements(source: Any, axis: Categorical) -> Iterator[tuple[Frame, _Matches]]:
    """Each way to read a table in memory, the likeliest first, until one has every choice."""
    for frame, label_columns in _frames(source):
        _refuse_large(_NAME, frame.length * len(frame.headings))
        matches = _label_column(frame, label_columns, axis, "")
        yield frame, matches
        if len(matches.rows) == axis.levels:
            return


def _frames(source: Any) -> Iterator[tuple[Frame, Sequence[int]]]:
    """Frames, each with the columns that may hold its labels."""
    if is_pandas_frame(source):
        frame = _with_labels(as_series(source.index), "", pandas_frame(source))
        if source.index.name is not None or list(source.index) != list(range(len(source))):
            yield frame, [0]  # somebody chose this index
        yield frame, range(len(frame.headings))
    elif isinstance(source, Mapping) and not is_data_frame(source):
        rows = [row.to_dict() if hasattr(row, "to_dict") else row for row in source.values()]
        _refuse_large(_NAME, sum(len(row) for row in rows if isinstance(row, Mapping) or is_series(row)))
        are_named = all(isinstance(row, Mapping) for row in rows)
        labels = list(source)
        by_label = (as_frame if are_named else array_frame)(_NAME, rows)
        yield _with_labels(labels, "label", by_label, named=True), [0]
        if are_named:  # a dict of columns, each by label
            labels = list(dict.fromkeys(label for row in rows for label in row))
            frame = _with_labels(labels, "label", as_frame(_NAME, dict(zip(source, rows, strict=True))), named=True)
            yield frame, range(len(frame.headings))
        elif all(map(is_series, rows)):
            frame = as_frame(_NAME, source)
            yield frame, [i for i in range(len(frame.headings)) if _has_words(frame.column(i))] or [0]
    else:
        frame = as_frame(_NAME, source)
        yield frame, range(len(frame.headings))


def _with_labels(labels: Series, heading: str, frame: Frame, *, named: bool = False) -> Frame:
    """The frame with the labels as its first column. If `named`, errors call a row by its label."""
    return Frame(
        [heading, *frame.headings],
        frame.length,
        lambda index: frame.column(index - 1) if index else labels,
        (lambda row: f"row {shown(labels[row])}") if named else frame.row_name,
    )


def _has_words(series: Series) -> bool:
    return any(isinstance(cell, str) for cell in series)


def _from_file(path: Path, axis: Categorical) -> Descriptors:
    """From the worksheet, or the way of splitting text, that has the most choices in one column."""
    found: list[tuple[Grid, list[Numbered], _Matches]] = []
    faults: list[ValueError] = []
    for grid in read_grids(path):
        try:
            rows = _grid_rows(grid_name(path, grid), grid)
        except ValueError as fault:
            faults.append(fault)  # another reading of the file may yet make sense
            continue
        width = max((len(cells) for _, cells in rows), default=0)
        if width > 1:
            matches = _label_column(_grid_frame(rows, [""] * width), range(width), axis, grid.delimiter)
            found.append((grid, rows, matches))
            if len(matches.rows) == axis.levels and (grid.delimiter or _has_numbers(rows)):
                found.reverse()  # it wins a tie
                break
    else:
        if faults or not found:
            raise faults[0] if faults else ValueError(f"{path} needs a column of labels, and columns of numbers.")
    grid, rows, matches = max(found, key=lambda each: len(each[2].rows))
    name = grid_name(path, grid)
    _refuse_missing(name, matches, axis)
    headings = _headings(rows, matches, grid.delimiter)
    for row in (row for same in matches.rows.values() for row in same):
        fitted(name, rows[row], len(headings), grid.delimiter)
    return _described(name, _grid_frame(rows, headings), matches, axis, grid.delimiter)


def _grid_rows(name: str, grid: Grid) -> list[Numbered]:
    rows, cells = [], 0
    for row in body_rows(name, filled_rows(grid), [], MOST_CELLS):
        if not grid.delimiter and len(row[1]) == MAX_COLUMNS and row[1][-1] != "":
            raise ValueError(f"{name} has {MAX_COLUMNS:,} columns or more, too many for a workbook. Save it as CSV.")
        rows.append(row)
        cells += len(row[1])
        _refuse_large(name, cells)
    return rows


def _grid_frame(rows: list[Numbered], headings: list[str]) -> Frame:
    def column(index: int) -> Series:
        return [cells[index] if index < len(cells) else "" for _, cells in rows]

    return Frame(headings, len(rows), column, lambda row: f"row {rows[row][0]}")


def _has_numbers(rows: list[Numbered]) -> bool:
    return any(_is_number(cell) for _, cells in rows for cell in cells)


def _is_number(cell: Cell) -> bool:
    return not isinstance(cell, str) or bool(readings(cell))


def _headings(rows: list[Numbered], matches: _Matches, delimiter: str) -> list[str]:
    """The row above the choices that has the most words beside the labels. Titles have fewer, and data has none."""

    def likeness(cells: list[Cell]) -> tuple[int, int]:
        filled = [cell for index, cell in enumerate(cells) if index != matches.column and cell != ""]
        return sum(not _is_number(cell) and not is_blank(cell) for cell in filled), len(filled)

    first = min(same[0] for same in matches.rows.values())
    header = max((cells for _, cells in rows[:first]), key=likeness, default=[])
    width = len(rows[first][1]) if delimiter else max(len(cells) for _, cells in rows)
    if not any(likeness(header)):
        return [f"column {index + 1}" for index in range(width)]
    lacks_corner = delimiter == ALIGNED and len(header) == width - 1  # as pandas and R print a table
    padding = 0 if delimiter else width - len(header)
    return [*[""] * lacks_corner, *map(str, header), *[""] * padding]


def _label_column(frame: Frame, indices: Sequence[int], axis: Categorical, delimiter: str) -> _Matches:
    """The first of these columns that holds the most choices. Row numbers come last, as they fit by chance."""
    finder, best = ChoiceFinder(axis), _Matches(0, [], {})
    has_numbers = any(readings(str(plain)) for plain in axis.plains)
    for index in sorted(indices, key=lambda index: index < 2 and _counts_rows(frame, index)):
        cells = distinct_cells(frame.column(index))
        if isinstance(cells.distinct, np.ndarray) and not has_numbers:
            continue
        labels = as_list(cells.distinct)
        marks = marks_of(marks_in(labels) or usual_marks(set(), delimiter))
        found = [_level(finder, label, marks) for label in labels]
        exact: dict[int, list[int]] = {}
        loose: dict[int, list[int]] = {}
        for row, code in enumerate(cells.codes.tolist()):
            if (level := found[code]) is not None:
                (exact if finder.is_exact(labels[code], level) else loose).setdefault(level, []).append(row)
        rows = loose | exact  # beside CO, Co is a further label
        if len(rows) > len(best.rows) or not best.labels:
            best = _Matches(index, labels, rows)
        if len(rows) == axis.levels:
            break
    return best


def _level(finder: ChoiceFinder, label: Any, marks: Marks) -> int | None:
    with suppress(ValueError):  # what may be either of two choices is neither
        return finder.find(label, marks)
    return None


def _counts_rows(frame: Frame, index: int) -> bool:
    """Whether a column is the index that pandas and R write, under no heading."""
    if not _NO_HEADING.fullmatch(frame.headings[index]):
        return False
    counts = [str(cell) for cell in frame.column(index) if cell != ""]
    return bool(counts) and any(counts == [str(row + start) for row in range(len(counts))] for start in (0, 1))


def _described(name: str, frame: Frame, matches: _Matches, axis: Categorical, delimiter: str) -> Descriptors:
    _refuse_missing(name, matches, axis)
    rows = [row for level in range(axis.levels) for row in matches.rows[level]]
    is_row_name = [index < 2 and bool(_NO_HEADING.fullmatch(heading)) for index, heading in enumerate(frame.headings)]
    indices = [index for index in range(len(frame.headings)) if index != matches.column and not is_row_name[index]]
    columns = {index: _taken(frame.column(index), rows) for index in indices}
    proven = {index: set() if isinstance(cells, np.ndarray) else marks_in(cells) for index, cells in columns.items()}
    usual = usual_marks(set().union(*proven.values()), delimiter)
    numeric = {}
    for index, cells in columns.items():
        numbers, faults = _numbers(cells, frame.headings[index], marks_of(proven[index] or usual))
        if faults and not _is_text(cells, numbers, faults):
            place, cause = next(iter(faults.items()))
            where = f"{name}, {frame.row_name(rows[place])}, column {frame.headings[index]!r}"
            raise ValueError(f"{where}: {sentence(cause)}")
        if not faults and (frame.headings[index] or not np.isnan(numbers).all()):  # a row may end in its delimiter
            numeric[index] = np.where(np.isfinite(numbers), numbers, np.nan)
    if all(np.isnan(numbers).all() for numbers in numeric.values()):
        raise ValueError(f"{name} has no column of numbers among {listed(filter(None, frame.headings))}.")
    if len(numeric) > MOST_DESCRIPTORS:
        raise ValueError(f"{name} has more than {MOST_DESCRIPTORS:,} columns, which is the limit.")
    table = _once_each(name, frame, matches, axis, np.column_stack(list(numeric.values())))
    cells = np.where(np.isnan(table), None, table)  # type: ignore[call-overload]
    return Descriptors(tuple(frame.headings[index] for index in numeric), tuple(map(tuple, cells.tolist())))


def _taken(series: Series, rows: list[int]) -> Series:
    if isinstance(series, np.ndarray):
        return series[rows] if series.dtype.kind in "fiub" else series[rows].tolist()
    return [series[row] for row in rows]


def _numbers(cells: Series, heading: str, marks: Marks) -> tuple[Floats, dict[int, str]]:
    """The cells as numbers, and the faults of those that are none, by place."""
    if isinstance(cells, np.ndarray):
        return as_doubles(cells), {}
    numbers, faults, unit = np.full(len(cells), np.nan), {}, _unit(cells, heading)
    for place, cell in enumerate(cells):
        is_word = isinstance(cell, str | bool | np.bool_)
        if is_word and (truth := read_truth(str(cell))) is not None:
            numbers[place] = truth
        elif not (is_word and math.isinf(FAILURES.get(str(cell).casefold(), 0.0))):
            try:
                numbers[place] = as_number(cell, marks, unit) + 0.0
            except (ValueError, OverflowError) as error:
                faults[place] = str(error)
    return numbers, faults


def _unit(cells: Series, heading: str) -> str:
    """The unit in a column's heading, or else the one that its first number has."""
    *_, (_, bracketed) = peeled(heading)
    first = next((cell for cell in cells if not is_blank(cell)), "")
    written = split_unit(first)[1] if isinstance(first, str) else ""
    return bracketed[0] if bracketed else written if written and is_unit(written) else ""


def _is_text(cells: Series, numbers: Floats, faults: dict[int, str]) -> bool:
    """Whether most of a column is words. Among names and catalogue codes, a few may look like numbers."""
    unread = [cells[place] for place in faults]
    words = sum(not isinstance(cell, Uncalculated) and not readings(str(cell)) for cell in unread)
    return words > int(np.isfinite(numbers).sum()) + len(unread) - words


def _once_each(name: str, frame: Frame, matches: _Matches, axis: Categorical, table: Floats) -> Floats:
    """The first row of each choice, from a table that has all their rows in order."""
    starts = np.cumsum([0, *(len(matches.rows[level]) for level in range(axis.levels))])
    for level in np.flatnonzero(np.diff(starts) > 1).tolist():
        first, *others = table[starts[level] : starts[level + 1]]
        for row, other in zip(matches.rows[level][1:], others, strict=True):
            if not np.array_equal(first, other, equal_nan=True):
                where = f"{frame.row_name(matches.rows[level][0])} and {frame.row_name(row)}"
                raise ValueError(
                    f"{name} has {shown(axis.parameter.choices[level])} twice, with other numbers: {where}."
                )
    return table[starts[:-1]]


def _refuse_missing(name: str, matches: _Matches, axis: Categorical) -> None:
    if missing := [choice for level, choice in enumerate(axis.parameter.choices) if level not in matches.rows]:
        further = [label for label in matches.labels if axis.find(label) is None]
        raise ValueError(f"{name} has no row for {listed(missing)}.{suggestion(missing[0], further)}")


def _refuse_large(name: str, cells: int) -> None:
    if cells > MOST_CELLS:
        raise ValueError(f"{name} has more than {MOST_CELLS:,} cells, which is the limit.")
