"""A table's rows as points and outcomes. A bad cell is named by row and column."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from gasbfo.store.cells import BLANKS, read_metric, read_parameter, read_state
from gasbfo.store.columns import is_note, is_state
from gasbfo.store.definition import Definition
from gasbfo.store.header import Table, find_table
from gasbfo.store.numbers import CutNumbers, Marks, marks_in, read_number, readings
from gasbfo.store.outcomes import Outcome, failure, read_outcome
from gasbfo.store.sheets import Cell, Uncalculated
from gasbfo.store.table_out import check_decimal, spell
from gasbfo.store.trial import Point, State, Trial

PROBLEMS_SHOWN = 10
_USUAL_MARK = {",": ".", ";": ","}  # by delimiter
_GRAVEST_FIRST: tuple[State, ...] = ("dropped", "failed", "pending", "complete")


class Row(NamedTuple):
    file: str  # its name, without the folder
    exported: bool  # by another tool
    where: str
    number: int | None  # the trial that it names
    values: Point  # of the parameters whose cells are filled
    outcome: Outcome | None  # None: no result yet
    overruled: Outcome | None  # what its numbers would be, if its state did not say that they are no result
    details: dict[str, Cell]  # its further cells, by heading; no notes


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
    reader = _Reader(Path(path).name, table, definition, trials, decimal, numbered)
    rows, problems = [], []
    for position, (number, cells) in enumerate(table.rows):
        try:
            reader.refuse_cut_numbers(f"row {number}", position)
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
        self,
        file: str,
        table: Table,
        definition: Definition,
        trials: Mapping[int, Trial],
        decimal: str | None,
        numbered: bool,
    ) -> None:
        self._file, self._table, self._definition = file, table, definition
        self._trials, self._numbered = trials, numbered
        self.notes = list(table.notes)
        columns = [[cells[index] for _, cells in table.rows] for index in range(len(table.header))]
        seen = [marks_in(column) for column in columns]
        numeric = [index for (kind, _), index in table.columns.items() if kind != "own"]
        usual = set().union(*(seen[index] for index in numeric)) or {_USUAL_MARK.get(table.delimiter, ".")}
        if table.delimiter == "," or not table.delimiter:
            usual.add(".")
        self._marks = [Marks({decimal}, stated=True) if decimal else Marks(own or usual) for own in seen]
        taken = set(table.columns.values())
        others = [i for i, column in enumerate(columns) if i not in taken and any(cell != "" for cell in column)]
        # A state may also be solid or liquid.
        self._states = [i for i in others if is_state(table.header[i]) and any(map(read_state, columns[i]))]
        counts = (
            {0} if not table.header[0] and all(str(cell).isdecimal() for cell in columns[0]) else set()
        )  # by pandas
        others = [i for i in others if i not in self._states and i not in counts]
        self._details = [i for i in others if not is_note(table.header[i])]
        self._measured = [i for i in self._details if self._is_metric(i, columns[i])]
        self._remarks = [i for i in others if i not in self._measured]
        if self._measured:
            self.notes.append(f"Kept as further metrics: {', '.join(table.header[i] for i in self._measured)}.")
        parameters = definition.space.parameters
        self._cut_numbers = CutNumbers(
            [cells for _, cells in table.rows],
            table.widths,
            parameters={i: parameters[name] for (kind, name), i in table.columns.items() if kind == "parameter"},
            needed=set(numeric),
            counts=counts | {i for role, i in table.columns.items() if role == ("own", "trial")},
            notes={i for i in others if i not in self._details}
            | {i for role, i in table.columns.items() if role == ("own", "message")},
            wordy={i for i in self._details if _mostly_words(columns[i])},
            decimal_commas=decimal != ".",
        )

    def refuse_cut_numbers(self, where: str, position: int) -> None:
        if self._table.delimiter == "," and (suspects := self._cut_numbers.in_row(position)):
            headings = " or ".join(repr(self._table.header[index]) for index in suspects)
            raise ValueError(
                f"{where}, column {headings}: {' or '.join(suspects.values())} may be one number, cut at its comma. "
                "Write numbers without commas; if they are two, give the first a decimal point"
            )

    def row(self, where: str, cells: list[Cell]) -> Row:
        number = self._number(where, cells)
        known = self._trials[number].point if number is not None and number in self._trials else {}
        values = {}
        for name, axis in self._definition.space.axes.items():
            with self._cell(where, cells, "parameter", name) as (cell, marks, unit):
                if name in known and cell != "" and str(cell) == str(spell(known[name])):
                    values[name] = known[name]  # as it was written out, even if that choice is gone since
                elif cell != "":
                    try:
                        values[name] = axis.check(read_parameter(cell, axis.parameter, marks, unit), True)
                    except ValueError:
                        if not (axis.parameter.when and str(cell).casefold() in BLANKS):
                            raise
                elif self._table.exported and any(choice is None for choice in getattr(axis.parameter, "choices", ())):
                    values[name] = None  # as pandas writes it
        details = {self._table.header[i]: self._detail(i, cells[i]) for i in self._details if cells[i] != ""}
        return Row(self._file, self._table.exported, where, number, values, *self._outcomes(where, cells), details)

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

    def _outcomes(self, where: str, cells: list[Cell]) -> tuple[Outcome | None, Outcome | None]:
        """The row's outcome, and the one that its state overruled."""
        state, word = self._state(where, cells)
        with self._cell(where, cells, "own", "message") as (message, _, _):
            texts = [str(message), *(self._remark(i, cells[i]) for i in self._remarks if cells[i] != "")]
            note = "; ".join(filter(None, texts))
        # "pending" is what we export, and people fill in the result beside it.
        if state in (None, "complete") or word.casefold() == "pending":
            outcome = self._result(where, cells, note)
            has_ended = self._table.exported and state != "pending"  # pandas writes NaN as an empty cell
            return outcome or (failure("; ".join(filter(None, ["no result", note]))) if has_ended else None), None
        try:
            written = self._result(where, cells, note, quietly=True)
        except ValueError:  # whatever stands there, it is not used
            written = None
        overruled = written if written and written.state == "complete" else None
        if state == "pending":
            return None, overruled
        if state == "dropped":
            return Outcome("dropped", {}, {}, note), None if word == "dropped" else overruled
        if word != "failed":
            return failure("; ".join(filter(None, [word, note]))), overruled
        for index in self._states:
            if overruled and self._table.header[index] == "state":  # as we export it, so the result was added since
                raise ValueError(
                    f"{where}, column 'state': it says failed, but the row has a result. Clear one of them"
                )
        return failure(note or word), overruled

    def _state(self, where: str, cells: list[Cell]) -> tuple[State | None, str]:
        """What the row says became of its evaluation, and in which word."""
        said = {}
        for index in self._states:
            word = str(cells[index])
            if state := read_state(word):
                said[state] = word
            elif word and word.casefold() not in BLANKS:
                raise ValueError(
                    f"{where}, column {self._table.header[index]!r}: it is not clear whether {word!r} has a result. "
                    "Write complete, failed, running or dropped"
                )
        return next(((state, said[state]) for state in _GRAVEST_FIRST if state in said), (None, ""))

    def _result(self, where: str, cells: list[Cell], note: str, *, quietly: bool = False) -> Outcome | None:
        """The outcome that the row's numbers give."""
        needed, metrics, errors = self._definition.metrics, {}, {}
        for name in needed:
            with self._cell(where, cells, "metric", name) as (cell, marks, unit):
                if cell != "":
                    metrics[name] = read_metric(cell, marks, unit)
            with self._cell(where, cells, "error", name) as (cell, marks, own_unit):
                if cell != "" and str(cell).casefold() not in BLANKS:
                    errors[name] = read_number(cell, marks, own_unit or unit)
        if not all(map(math.isfinite, metrics.values())):
            return failure(note or "failed")
        if len(metrics) < len(needed):
            if metrics and not quietly and not self._table.exported:
                self.notes.append(f"{where.capitalize()} waits for its {next(n for n in needed if n not in metrics)}.")
            return None
        further = {
            self._table.header[i]: read_metric(cells[i], self._marks[i]) for i in self._measured if cells[i] != ""
        }
        try:
            return read_outcome(self._definition, further | metrics, errors, note)
        except ValueError as error:
            raise ValueError(f"{where}: {error}") from None

    def _detail(self, index: int, cell: Cell) -> Cell:
        return read_metric(cell, self._marks[index]) if index in self._measured else cell

    def _remark(self, index: int, cell: Cell) -> str:
        heading = self._table.header[index]
        return str(cell) if is_note(heading) else f"{heading}: {cell}"

    def _is_metric(self, index: int, column: list[Cell]) -> bool:
        heading = self._table.header[index]
        try:
            for cell in column:
                if cell != "":
                    read_metric(cell, self._marks[index])
        except ValueError:
            return False
        return self._table.header.count(heading) == 1

    @contextmanager
    def _cell(self, where: str, cells: list[Cell], kind: str, name: str) -> Iterator[tuple[Cell, Marks, str]]:
        """A cell, what is known of its column's decimal mark, and its column's unit. Errors get its place."""
        index = self._table.columns.get((kind, name))
        if index is None:
            yield "", Marks(set()), ""
            return
        heading = self._table.header[index]
        try:
            if isinstance(cells[index], Uncalculated):
                raise ValueError(
                    f"{cells[index]!r} was never calculated. Open the workbook in a spreadsheet program, let it "
                    "recalculate, and save it once"
                )
            yield cells[index], self._marks[index], self._table.units[index]
        except (ValueError, TypeError) as error:
            raise ValueError(f"{where}, column {heading!r}: {error}") from None


def _mostly_words(column: list[Cell]) -> bool:
    texts = [str(cell) for cell in column if cell != "" and str(cell).casefold() not in BLANKS]
    return 2 * sum(not readings(text) for text in texts) >= len(texts)
