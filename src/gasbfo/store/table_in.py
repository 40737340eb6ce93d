"""A table's rows as points and outcomes. A bad cell is named by row and column."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from gasbfo.store.cells import BLANKS, read_metric, read_parameter
from gasbfo.store.definition import Definition
from gasbfo.store.header import Table, find_table, fold, unit_of
from gasbfo.store.numbers import Marks, marks_in, read_number
from gasbfo.store.outcomes import Outcome, failure, read_outcome
from gasbfo.store.sheets import Cell
from gasbfo.store.table_out import check_decimal, spell
from gasbfo.store.trial import Point, Trial

PROBLEMS_SHOWN = 10
_USUAL_MARK = {",": ".", ";": ","}  # by delimiter
_NOTES = ("note", "notes", "comment", "comments")


class Row(NamedTuple):
    where: str
    number: int | None  # the trial that it names
    values: Point  # of the parameters whose cells are filled
    outcome: Outcome | None  # None: no result yet


def read_rows(
    path: str | PathLike[str],
    definition: Definition,
    trials: Mapping[int, Trial],
    *,
    sheet: str | None,
    decimal: str | None,
    numbered: bool,
) -> tuple[list[Row], list[str]]:
    """The rows, and remarks on how they were read."""
    if decimal is not None:
        check_decimal(decimal)
    table = find_table(Path(path), definition, sheet)
    reader = _Reader(table, definition, trials, decimal, numbered)
    rows, problems = [], []
    for number, cells in table.rows:
        try:
            rows.append(reader.row(f"row {number}", cells))
        except ValueError as error:
            problems.append(str(error).rstrip(".") + ".")
            if len(problems) == PROBLEMS_SHOWN:
                break
    if problems:
        raise ValueError(f"Nothing was imported from {table.name}. " + " ".join(p[0].upper() + p[1:] for p in problems))
    return rows, reader.notes


class _Reader:
    def __init__(
        self, table: Table, definition: Definition, trials: Mapping[int, Trial], decimal: str | None, numbered: bool
    ) -> None:
        self._table, self._definition, self._trials, self._numbered = table, definition, trials, numbered
        self.notes = [f"Row {table.units_row} was read as units."] if table.units_row else []
        columns = [[cells[index] for _, cells in table.rows] for index in range(len(table.header))]
        seen = [marks_in(column) for column in columns]
        numeric = [index for (kind, _), index in table.columns.items() if kind != "own"]
        usual = set().union(*(seen[index] for index in numeric)) or {_USUAL_MARK.get(table.delimiter, ".")}
        if table.delimiter == "," or not table.delimiter:
            usual = {"."}
        self._marks = [Marks({decimal}, stated=True) if decimal else Marks(own or usual) for own in seen]
        taken = set(table.columns.values())
        others = [i for i, column in enumerate(columns) if i not in taken and any(cell != "" for cell in column)]
        self._measured = [i for i in others if self._is_metric(i, columns[i])]
        self._remarks = [i for i in others if i not in self._measured]
        if self._measured:
            self.notes.append(f"Kept as further metrics: {', '.join(table.header[i] for i in self._measured)}.")

    def row(self, where: str, cells: list[Cell]) -> Row:
        number = self._number(where, cells)
        known = self._trials[number].point if number is not None and number in self._trials else {}
        values = {}
        for name, axis in self._definition.space.axes.items():
            with self._cell(where, cells, "parameter", name) as (cell, marks, _):
                if name in known and cell != "" and str(cell) == str(spell(known[name])):
                    values[name] = known[name]  # as it was written out, even if that choice is gone since
                elif cell != "":
                    try:
                        values[name] = axis.check(read_parameter(cell, axis.parameter, marks), True)
                    except ValueError:
                        if not (axis.parameter.when and str(cell).casefold() in BLANKS):
                            raise
        return Row(where, number, values, self._outcome(where, cells))

    def _number(self, where: str, cells: list[Cell]) -> int | None:
        with self._cell(where, cells, "own", "trial") as (cell, marks, _):
            if cell == "" or not self._numbered:
                return None
            try:
                number = read_number(cell, marks)
            except ValueError:
                number = math.nan
            if number % 1 != 0:
                raise ValueError(f"{cell!r} is not a trial number. To ignore this column, use --new")
            return int(number)

    def _outcome(self, where: str, cells: list[Cell]) -> Outcome | None:
        needed, metrics, errors = self._definition.metrics, {}, {}
        for name in needed:
            with self._cell(where, cells, "metric", name) as (cell, marks, unit):
                if cell != "":
                    metrics[name] = read_metric(cell, marks, unit)
            with self._cell(where, cells, "error", name) as (cell, marks, unit):
                if cell != "":
                    errors[name] = read_number(cell, marks, unit)
        with self._cell(where, cells, "own", "message") as (message, marks, _):
            if self._table.delimiter == "," and str(message).isdecimal() and not marks.stated:
                self._refuse_split_number(cells)
            texts = [str(message), *(self._remark(i, cells[i]) for i in self._remarks if cells[i] != "")]
            note = "; ".join(filter(None, texts))
        broken = not all(map(math.isfinite, metrics.values()))
        with self._cell(where, cells, "own", "state") as (state, _, _):
            state = fold(str(state))
            if state == "failed" and not broken and len(metrics) == len(needed):
                raise ValueError("it says failed, but the row has a result. Clear one or the other")
        if state == "dropped":
            return Outcome("dropped", {}, {}, note)
        if broken or state == "failed":
            return failure(note or "failed")
        if len(metrics) < len(needed):
            if metrics:
                self.notes.append(f"{where.capitalize()} waits for its {next(n for n in needed if n not in metrics)}.")
            return None
        further = {
            self._table.header[i]: read_metric(cells[i], self._marks[i]) for i in self._measured if cells[i] != ""
        }
        try:
            return read_outcome(self._definition, further | metrics, errors, note)
        except ValueError as error:
            raise ValueError(f"{where}: {error}") from None

    def _refuse_split_number(self, cells: list[Cell]) -> None:
        """In a batch sheet the message follows the result, so 61,5 typed in a text editor would pass for 61."""
        index = self._table.columns["own", "message"]
        if index and str(cells[index - 1]).lstrip("+-").isdecimal():
            raise ValueError(
                f"{cells[index - 1]},{cells[index]} may be one number, split at its decimal comma. "
                "Write it with a point; or, if the message is meant, add --decimal ."
            )

    def _remark(self, index: int, cell: Cell) -> str:
        heading = self._table.header[index]
        return f"{heading}: {cell}" if heading and fold(heading) not in _NOTES else str(cell)

    def _is_metric(self, index: int, column: list[Cell]) -> bool:
        heading = self._table.header[index]
        try:
            for cell in column:
                if cell != "":
                    read_metric(cell, self._marks[index])
        except ValueError:
            return False
        return bool(heading) and fold(heading) not in _NOTES and self._table.header.count(heading) == 1

    @contextmanager
    def _cell(self, where: str, cells: list[Cell], kind: str, name: str) -> Iterator[tuple[Cell, Marks, str]]:
        """A cell, what is known of its column's decimal mark, and the unit in its heading. Errors get its place."""
        index = self._table.columns.get((kind, name))
        if index is None:
            yield "", Marks(set()), ""
            return
        heading = self._table.header[index]
        try:
            yield cells[index], self._marks[index], unit_of(heading)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{where}, column {heading!r}: {error}") from None
