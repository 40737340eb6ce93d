"""A table's rows as points and results. A bad cell is named by row and column."""

import math
import re
import statistics
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from gasbfo.space.parameters import Choice, Int
from gasbfo.store.cells import (
    BLANKS,
    Marks,
    marks_in,
    read_metric,
    read_note,
    read_number,
    read_parameter,
    read_state,
    readings,
    says_stopped,
    split_unit,
    usual_marks,
)
from gasbfo.store.columns import fold, is_note, is_state, note_name, peeled
from gasbfo.store.definition import Definition
from gasbfo.store.header import Table, find_table
from gasbfo.store.lifecycle import TrialResult, failure, pruned, read_result
from gasbfo.store.results import MOST_NOTES, read_notes
from gasbfo.store.sheets import Cell, Uncalculated, plain_text
from gasbfo.store.table_out import check_decimal, headings, spell
from gasbfo.store.trial import Note, Point, State, Trial

PROBLEMS_SHOWN = 10
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}(?:\.\d+)?")
_GRAVEST_FIRST: tuple[State, ...] = ("dropped", "failed", "pending", "complete")


class Row(NamedTuple):
    file: str  # its name, without the folder
    exported: bool  # by another tool
    where: str
    number: int | None  # the trial that it names
    values: Point  # of the parameters whose cells are filled
    result: TrialResult | None  # None: no result yet
    overruled: TrialResult | None  # what its numbers would be, if its state did not say that they are no result
    details: dict[str, Cell]  # its further cells, by heading; no notes
    implied: Point  # what a new trial has for a column that the table lacks: the full level
    reports: dict[int, float]  # by step, as far as a table holds them
    notes: dict[str, Note]

    @property
    def step(self) -> int | None:
        return max(self.reports, default=None)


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
    cut_numbers = _CutNumbers(table, definition, decimal)
    rows, problems = [], []
    for (number, cells), width in zip(table.rows, table.widths, strict=True):
        try:
            cut_numbers.refuse(f"row {number}", cells, width)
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
        usual = usual_marks(set().union(*(seen[index] for index in numeric)), table.delimiter)
        self._marks = [Marks({decimal}, stated=True) if decimal else Marks(own or usual) for own in seen]
        taken = set(table.columns.values())
        others = [i for i, column in enumerate(columns) if i not in taken and any(cell != "" for cell in column)]
        self._noted = {name: i for i in others if (name := note_name(table.header[i]))}
        others = [i for i in others if not note_name(table.header[i])]
        self._decimal = decimal or ("," if table.delimiter == ";" else ".")
        levels = definition.space.fidelity
        self._implied = {levels.name: levels.full} if levels and ("parameter", levels.name) not in table.columns else {}
        if worked_out := _formula_columns(table, definition, others):
            self.notes.append(f"Worked out by formula, not read: {', '.join(table.header[i] for i in worked_out)}.")
            others = [i for i in others if i not in worked_out]
        # A state may also be solid or liquid.
        self._states = [i for i in others if is_state(table.header[i]) and any(map(read_state, columns[i]))]
        others = [i for i in others if i not in self._states and not _counts_rows(table, i)]
        self._details = [i for i in others if not is_note(table.header[i])]
        self._measured = [i for i in self._details if self._is_metric(i, columns[i])]
        self._remarks = [i for i in others if i not in self._measured]
        if self._measured:
            self.notes.append(f"Kept as further metrics: {', '.join(table.header[i] for i in self._measured)}.")

    def row(self, where: str, cells: list[Cell]) -> Row:
        number = self._number(where, cells)
        trial = None if number is None else self._trials.get(number)
        known = trial.point if trial else {}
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
        reports, notes = self._reports(where, cells, trial), self._notes(where, cells, trial)
        result, overruled = self._results(where, cells, has_step=bool(reports))
        if result and result.state == "complete":
            self._refuse_lost_level(where, cells, known | values)
        place = self._file, self._table.exported, where
        return Row(*place, number, values, result, overruled, details, self._implied, reports, notes)

    def _reports(self, where: str, cells: list[Cell], trial: Trial | None) -> dict[int, float]:
        steps = self._definition.steps or 0
        with self._cell(where, cells, "own", "last_step") as (cell, marks, _):
            if _is_blank(cell):
                return {}
            step = read_number(cell, marks)
            if not (step % 1 == 0 and 0 <= step <= steps) and not (trial and trial.step == step):
                raise ValueError(f"{cell!r} is not a step from 0 to {steps:,}")
        # Without a column of its own, the value so far stands where a final one would.
        has_own_column = ("own", "last_value") in self._table.columns
        last = ("own", "last_value") if has_own_column else ("metric", self._definition.goals.names[0])
        reports = {}
        for at, role in ((0, ("own", "step_0_value")), (int(step), last)):
            with self._cell(where, cells, *role) as (cell, marks, unit):
                if not _is_blank(cell) and math.isfinite(value := read_metric(cell, marks, unit)):
                    reports[at] = value
        return reports if step in reports else {}

    def _notes(self, where: str, cells: list[Cell], trial: Trial | None) -> dict[str, Note]:
        """Those that the row's trial does not have already, as a cell may have lost a note's type or its blanks."""
        had = {name: plain_text(str(note)).strip() for name, note in trial.notes.items()} if trial else {}
        written = {name: cells[i] for name, i in self._noted.items() if cells[i] != ""}
        if len(written.keys() | had.keys()) > MOST_NOTES:
            raise ValueError(f"{where}: a trial takes at most {MOST_NOTES} notes")
        new = {name: cell for name, cell in written.items() if str(cell) != had.get(name)}
        is_text = bool(self._table.delimiter)
        return read_notes({name: read_note(cell, self._decimal) if is_text else cell for name, cell in new.items()})

    def _refuse_lost_level(self, where: str, cells: list[Cell], point: Point) -> None:
        """A cheap result in an export must not pass for a full one in a study that lacks its level."""
        with self._cell(where, cells, "own", "cost") as (cell, marks, _):
            if self._definition.level_cost(point) == 1 and not _is_blank(cell) and read_number(cell, marks) < 1:
                raise ValueError(
                    "this result is from a cheaper level, but would count as a full one here. Delete the row, or "
                    "clear this cell if that is right"
                )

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

    def _results(self, where: str, cells: list[Cell], has_step: bool) -> tuple[TrialResult | None, TrialResult | None]:
        """The row's result, and the one that its state overruled."""
        state, word = self._state(where, cells)
        with self._cell(where, cells, "own", "message") as (message, _, _):
            texts = [str(message), *(self._remark(i, cells[i]) for i in self._remarks if cells[i] != "")]
            note = "; ".join(filter(None, texts))
        # We export "pending" beside a trial's number, and people fill in the result without changing it.
        if state in (None, "complete") or (word.casefold() == "pending" and ("own", "trial") in self._table.columns):
            result = self._result(where, cells, note, whole=self._table.exported)
            has_ended = self._table.exported and state != "pending"  # pandas writes NaN as an empty cell
            return result or (failure("; ".join(filter(None, ["no result", note]))) if has_ended else None), None
        try:
            written = self._result(where, cells, note, whole=True)
        except ValueError:  # whatever stands there, it is not used
            written = None
        overruled = written if written and written.state == "complete" else None
        if state == "pending":
            return None, overruled
        if state == "dropped":
            return TrialResult("dropped", {}, {}, note), None if word == "dropped" else overruled
        # Without a step, only our own word beside a trial's number says more than that there is no result.
        if says_stopped(word) and (has_step or (word == "pruned" and ("own", "trial") in self._table.columns)):
            if overruled and ("own", "feasible") in self._table.columns:  # our export, which had no result there
                raise ValueError(f"{where}: its state says pruned, but the row has a result. Clear one of them")
            return pruned(note), overruled
        if word != "failed":
            return failure("; ".join(filter(None, [word, note]))), overruled
        if overruled and "state" in self._table.header:  # as we export it, so the result was added since
            raise ValueError(f"{where}, column 'state': it says failed, but the row has a result. Clear one of them")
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

    def _result(self, where: str, cells: list[Cell], note: str, *, whole: bool) -> TrialResult | None:
        """The result that the row's numbers give. With `whole`, a row that lacks some of them gives none."""
        needed, metrics, errors = self._definition.metrics, {}, {}
        for name in needed:
            with self._cell(where, cells, "metric", name) as (cell, marks, unit):
                if cell != "":
                    metrics[name] = read_metric(cell, marks, unit)
            with self._cell(where, cells, "error", name) as (cell, marks, own_unit):
                if not _is_blank(cell):
                    errors[name] = read_number(cell, marks, own_unit or unit)
        finite = {name: number for name, number in metrics.items() if math.isfinite(number)}
        if not (metrics.keys() - finite.keys()).isdisjoint(self._definition.goals.decisive):
            return failure(note or "failed")._replace(metrics=finite)
        further = {
            self._table.header[i]: read_metric(cells[i], self._marks[i]) for i in self._measured if cells[i] != ""
        }
        if not (metrics if needed else further) or (whole and len(metrics) < len(needed)):
            return None
        try:
            return read_result(self._definition, further | dict.fromkeys(needed) | metrics, errors, note)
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
            if isinstance(cell := cells[index], Uncalculated):
                raise ValueError(cell.fault)
            yield cells[index], self._marks[index], self._table.units[index]
        except (ValueError, TypeError) as error:
            raise ValueError(f"{where}, column {heading!r}: {error}") from None


class _CutNumbers:
    """Finds numbers that their own comma cut in two, which pushes the rest of the row one cell to the right.

    5,120 is more often two numbers than one, so something else must be amiss too.
    """

    def __init__(self, table: Table, definition: Definition, decimal: str | None) -> None:
        self._table, self._decimal_commas = table, decimal != "."
        parameters, columns = definition.space.parameters, table.columns
        self._parameters = {i: parameters[name] for (kind, name), i in columns.items() if kind == "parameter"}
        self._needed = {i for (kind, _), i in columns.items() if kind != "own"}
        further = set(range(len(table.header))) - self._needed
        self._counts = {i for i in further if i == columns.get(("own", "trial")) or _counts_rows(table, i)}
        self._notes = {i for i in further if i == columns.get(("own", "message")) or is_note(table.header[i])}
        any_type = {i for i in further if note_name(table.header[i])}
        self._wordy = {i for i in further - any_type if _mostly_words(cells[i] for _, cells in table.rows)}
        self._least_width = min(table.widths, default=0)
        self._usual_width = statistics.mode(sorted(table.widths) or [0])

    def refuse(self, where: str, row: list[Cell], width: int) -> None:
        """`width` is the number of cells that the row had in the file."""
        if self._table.delimiter != ",":
            return
        cells, suspects = list(map(str, row)), {}
        for index, (first, second) in enumerate(pairwise(cells)):
            if index in self._counts or not (first.lstrip("+-").isdecimal() and second[:1].isdecimal()):
                continue
            pair = f"{first},{split_unit(second)[0]}"
            is_suspect = self._are_thousands(index, pair, cells, width) or self._is_decimal(index, pair, cells, width)
            if is_suspect and self._rest_fits(index, cells):
                suspects[repr(self._table.header[index])] = pair
        if suspects:
            raise ValueError(
                f"{where}, column {' or '.join(suspects)}: {' or '.join(suspects.values())} may be one number, cut at "
                "its comma. Write numbers without commas; if they are two, give the first a decimal point"
            )

    def _are_thousands(self, index: int, pair: str, cells: list[str], width: int) -> bool:
        if not _THOUSANDS.fullmatch(pair):
            return False
        fits_cut, fits_whole = (self._is_inside(index, readings(text)["."]) for text in (cells[index], pair))
        if fits_cut != fits_whole:
            return fits_whole
        after = index + 1
        is_padded = cells[after][0] == "0" and after in self._needed and not self._is_choice(after)  # as in 1,050
        all_overflow = width > len(cells) and cells[-1] != "" and index in self._always_thousands
        return is_padded or all_overflow or self._is_pushed(index, cells, width, self._notes | self._wordy)

    def _is_decimal(self, index: int, pair: str, cells: list[str], width: int) -> bool:
        may_have_decimals = self._decimal_commas and not isinstance(self._parameters.get(index), Int)
        if not may_have_decimals or not self._is_pushed(index, cells, width, self._notes):
            return False
        number = readings(pair).get(",")
        goes_on_with_points = any(marks_in([cell]) == {"."} for cell in cells[index:])
        return number is not None and self._is_inside(index, number) and not goes_on_with_points

    def _is_pushed(self, index: int, cells: list[str], width: int, for_words: set[int]) -> bool:
        """Whether the row is longer than others, or has a number where words belong, to the right of this column."""
        if width > len(cells) and cells[-1] and width > self._least_width:
            return True
        spare = for_words | {width - 1} if width > self._usual_width else for_words
        return index <= max(self._needed) and any(
            index < i < len(cells) and readings(cells[i]) for i in spare - self._needed
        )

    def _rest_fits(self, index: int, cells: list[str]) -> bool:
        """Whether the later parameters would still be numbers, with the two cells joined."""
        moved = [*cells[1:], ""]
        later = (i for i in self._parameters if i > index and not self._is_choice(i))
        return all(not moved[i] or readings(split_unit(moved[i])[0]) for i in later)

    def _is_choice(self, index: int) -> bool:
        return isinstance(self._parameters.get(index), Choice)

    def _is_inside(self, index: int, number: float) -> bool:
        parameter = self._parameters.get(index)
        if isinstance(parameter, Choice):
            return any(number in readings(str(choice)).values() for choice in parameter.choices)
        return parameter is None or parameter.low <= number <= parameter.high

    @cached_property
    def _always_thousands(self) -> set[int]:
        starts = range(len(self._table.header) - 1)
        return {i for i in starts if all(_THOUSANDS.fullmatch(f"{row[i]},{row[i + 1]}") for _, row in self._table.rows)}


def _formula_columns(table: Table, definition: Definition, among: list[int]) -> list[int]:
    formulas = definition.goals.formulas
    written = headings(definition, list(formulas)).metrics
    names = {fold(written[name]) for name in formulas}
    return [index for index in among if any(fold(name) in names for name, _ in peeled(table.header[index]))]


def _counts_rows(table: Table, index: int) -> bool:
    """Whether a column is the index that pandas writes, under no heading."""
    return index == 0 and not table.header[0] and all(str(cells[0]).isdecimal() for _, cells in table.rows)


def _is_blank(cell: Cell) -> bool:
    return str(cell).casefold() in ("", *BLANKS)


def _mostly_words(column: Iterable[Cell]) -> bool:
    texts = [str(cell) for cell in column if not _is_blank(cell)]
    return 2 * sum(not readings(text) for text in texts) >= len(texts)
