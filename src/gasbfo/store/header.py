"""Finding a study's table in a file: its header under any titles, the rows that belong to that, and its body."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from gasbfo.space.parameters import Choice
from gasbfo.store.cells import BLANKS, FAILURES, read_state
from gasbfo.store.columns import Column, Columns, Role, fold, is_state, peeled, stacked
from gasbfo.store.definition import Definition
from gasbfo.store.sheets import ALIGNED, MAX_ROWS, UNCLOSED, Cell, Grid, Uncalculated, read_grids
from gasbfo.store.units import is_unit, same_unit

HEADER_WITHIN = 100  # rows
SUBHEADERS = 3  # rows at most: descriptions, types and units

_AMOUNT = re.compile(r"(?<![\w^)/*-])-?\d+(?![\d/])")  # a number, unlike the digits in m2, s-1 or 1/s
_RULE = re.compile(r"[-=+:|\u2500-\u257f ]*|```\w*")  # a line that is drawn across a table, or a code fence
_PROSE = re.compile(r"[^\W\d]{3} .*[^\W\d]{3}")
# What Summit, Orange, pandas, Polars, R and people write under a heading to give its type or its part.
_TAG = re.compile(
    r"(?i)(?:(?:type|(?:meta)?data|meta|strategy|[uf]?int(?:eger)?|float|double|dbl|real|num(?:ber|erical|eric)?"
    r"|[fiu](?=\d)|str(?:ing)?|chr|text|name|label|object|bool(?:ean)?|lgl|logical|fct|factor|enum|choice"
    r"|cat(?:egory|egorical)?|nominal|ordinal|continuous|discrete|class|feature|input|output|param(?:eter)?|variable"
    r"|response|result|target|objective|constraint|metric|m(?:ax|in)imi[sz]e|max|units?)(?:8|16|32|64)?[ ,/:_-]*){1,4}"
)

Numbered = tuple[int, list[Cell]]  # a row, with its number as a spreadsheet shows it


class Header(NamedTuple):
    name: str  # the file, and the worksheet if it is a workbook
    delimiter: str
    headings: list[str]
    columns: dict[Role, int]
    units: dict[int, str]  # by position: as the table states it, or else the study
    exported: bool  # by another tool, as its headings show
    notes: list[str]


class Table(NamedTuple):
    """The fields of a `Header`, with the body."""

    name: str
    delimiter: str
    header: list[str]
    columns: dict[Role, int]
    units: dict[int, str]
    exported: bool
    notes: list[str]
    rows: list[Numbered]  # no empty ones, and each as wide as the header
    widths: list[int]  # the cells that each of them had in the file


def find_table(path: Path, definition: Definition, sheet: str | None) -> Table:
    def collect(header: Header, body: Iterator[Numbered]) -> Table:
        written = list(body)
        rows = [(row[0], fitted(header.name, row, len(header.headings), header.delimiter)) for row in written]
        return Table(*header, rows, [len(cells) for _, cells in written])

    return scan_table(path, Columns.of_trials(definition), collect, sheet=sheet, remedy="Pick one with --sheet")


def scan_table[T](
    path: Path,
    columns: Columns,
    collect: Callable[[Header, Iterator[Numbered]], T],
    *,
    sheet: str | None = None,
    most_rows: int = MAX_ROWS,
    remedy: str = "Save the one that you mean as a file of its own",
) -> T:
    """What `collect` makes of the table, whose rows it gets one by one. `remedy` is for two worksheets that fit."""
    finder = _Finder(columns, most_rows)
    filled: dict[str, T] = {}
    empty: dict[str, T] = {}
    faults: list[ValueError] = []
    sheets = []
    for grid in read_grids(path):
        sheets.append(grid.name)
        if sheet is not None and grid.name.casefold() != sheet.casefold():
            continue
        try:
            if found := finder.table(grid, grid_name(path, grid)):
                header, first, rest = found
                (filled if first else empty)[header.name] = collect(header, chain(first, rest))
        except ValueError as fault:
            if not grid.delimiter:
                raise
            faults.append(fault)  # text may yet make sense when it is split in another way
            continue
        if found and grid.delimiter:
            break
    if sheet is not None and sheet.casefold() not in map(str.casefold, sheets):
        raise ValueError(f"{path} has no sheet {sheet!r}; it has {', '.join(filter(None, sheets)) or 'none'}.")
    if not (filled or empty):
        needs = f"{path} has no header row. It needs the columns {', '.join(columns.required)}."
        raise faults[0] if faults else ValueError(finder.nearest_miss or needs)
    if len(filled) > 1:
        one, other, *_ = filled
        raise ValueError(f"Both {one} and {other} have the study's columns. {remedy}.")
    return next(iter((filled or empty).values()))


def grid_name(path: Path, grid: Grid) -> str:
    return f"{path}, sheet {grid.name!r}" if grid.name else str(path)


def possible_headers(rows: Iterator[Numbered]) -> Iterator[tuple[Numbered, list[str]]]:
    """Each of the first rows with its headings: on their own, and then joined with the row above."""
    above: list[str] = []
    for row in islice(rows, HEADER_WITHIN):
        texts = list(map(str, row[1]))
        yield row, texts
        yield row, [stacked(*pair) for pair in zip_longest(above, texts, fillvalue="")]
        above = texts


def read_header(columns: Columns, headings: list[str], name: str, where: str, delimiter: str = "") -> Header:
    """What these headings mean. Two for one thing are refused, and so is a unit that is not the study's."""
    found = columns.find(headings)
    by_role = _by_role(where, headings, found)
    units = {
        index: _agreed(columns, where, headings[index], column, column.units) or columns.unit(column.role)
        for index, column in found.items()
    }
    notes = [
        f"The column {headings[index]!r} was read as {column.role[1]}."
        for index, column in found.items()
        if column.role[0] == "metric" and fold(column.role[1]) not in fold(headings[index])
    ]
    return Header(name, delimiter, headings, by_role, units, any(each.prefixed for each in found.values()), notes)


def _agreed(columns: Columns, where: str, heading: str, column: Column, stated: tuple[str, ...]) -> str:
    """The unit among those stated for a column, or "" if none is. It must be the study's."""
    expected = columns.unit(column.role)
    was_capitalised = heading.isupper() and not column.role[1].isupper()  # VOLUME [ML] is no megalitres
    if was_capitalised and expected and expected.upper() in stated:
        return expected
    agreeing = [unit for unit in stated if not expected or same_unit(unit, expected)]
    if stated and not agreeing:
        raise ValueError(f"{where}: the column {heading!r} is in {stated[0]}, but the study's unit is {expected}.")
    return agreeing[0] if agreeing else ""


class _Finder:
    def __init__(self, columns: Columns, most_rows: int) -> None:
        self.columns, self._most_rows = columns, most_rows
        self._parameters = columns.space.parameters
        self.nearest_miss = ""  # what is wrong with the row that came closest to being a header
        self._most_found = 0

    def table(self, grid: Grid, name: str) -> tuple[Header, list[Numbered], Iterator[Numbered]] | None:
        """A grid's header, the first row under that if there is one, and the other rows. None if it has no header."""
        rows = filled_rows(grid)
        for (number, cells), headings in possible_headers(rows):
            where = f"{name}, row {number}"
            if self._is_header(where, headings):
                body = body_rows(name, rows, cells, self._most_rows)
                top = list(islice(body, HEADER_WITHIN))
                if grid.delimiter == ALIGNED and _has_row_numbers(headings, top):
                    headings = ["", *headings]
                header = read_header(self.columns, headings, name, where, grid.delimiter)
                return header, *self._past_subheaders(header, chain(top, body))
        return None

    def _is_header(self, where: str, header: list[str]) -> bool:
        found = self.columns.find(header)
        missing = self.columns.missing(found, header)
        roles = len({column.role for column in found.values()})
        if missing and roles > self._most_found:
            self._most_found = roles
            self.nearest_miss = f"{where}: there is no column {missing!r} among {', '.join(filter(None, header))}."
        return not missing

    def _past_subheaders(self, header: Header, body: Iterator[Numbered]) -> tuple[list[Numbered], Iterator[Numbered]]:
        """The first row of data, if any, and the others. The rows before it add their units to the header."""
        headings, found = header.headings, self.columns.find(header.headings)
        subheaders: list[list[Cell]] = []
        rows = (row for row in body if row[1] not in subheaders)  # they may be repeated, as the header may
        for row in rows:
            number, written = row
            if len(subheaders) == SUBHEADERS or not self._is_subheader(headings, found, written):
                return [row], rows
            subheaders.append(written)
            cells = fitted(header.name, row, len(headings), header.delimiter)
            header.notes.append(f"Row {number} was read as part of the header.")
            for index, column in found.items():
                stated = self._units_in(str(cells[index]), column)
                if unit := _agreed(self.columns, f"{header.name}, row {number}", headings[index], column, stated):
                    header.units[index] = unit
        return [], rows

    def _is_subheader(self, header: list[str], found: dict[int, Column], cells: list[Cell]) -> bool:
        """Whether a row says something about the study's columns, and cannot be a trial."""
        for index, (heading, cell) in enumerate(zip(header, cells, strict=False)):
            if index not in found and is_state(heading) and read_state(cell) and not _TAG.fullmatch(str(cell)):
                return False
        said = {found[index].role: cell for index, cell in enumerate(cells) if index in found and not _is_blank(cell)}
        said.pop(("own", "message"), None)
        all_dashes = not said and any(index in found and cell in ("-", "[-]") for index, cell in enumerate(cells))
        return all_dashes or (bool(said) and all(self._describes(role, cell) for role, cell in said.items()))

    def _describes(self, role: Role, cell: Cell) -> bool:
        """Whether a cell is a unit, a tag or a description, and no value for its column."""
        if not isinstance(cell, str) or isinstance(cell, Uncalculated) or _AMOUNT.search(cell):
            return False
        parameter = self._parameters[role[1]] if role[0] == "parameter" else None
        if not isinstance(parameter, Choice):
            return cell.casefold() not in FAILURES
        if fold(cell) in (fold(str(choice)) for choice in parameter.choices):
            return False
        are_amounts = parameter.unit or all(type(choice) in (int, float) for choice in parameter.choices)
        return bool(are_amounts or _is_remark(_bare(cell), role) or _PROSE.search(cell))

    def _units_in(self, cell: str, column: Column) -> tuple[str, ...]:
        """What a cell under a heading gives as the column's unit."""
        text = _bare(cell)
        *_, (words, bracketed) = peeled(text)
        if bracketed and not words.endswith("/"):
            return bracketed
        if named := re.fullmatch(r"(?:.+ )?in (\S+(?: \S+)?)", text):
            return (named[1],)
        if _is_blank(text) or _is_remark(text, column.role):
            return ()
        if not _PROSE.search(text):
            return (text,)
        endings = (text, text.split()[-1]) if self.columns.unit(column.role) else ()
        return tuple(filter(is_unit, endings))[:1]


def _bare(cell: str) -> str:
    """Text without the brackets around it."""
    return cell[1:-1].strip() if cell[:1] + cell[-1:] in ("[]", "()", "<>") else cell


def _is_blank(cell: Cell) -> bool:
    return _bare(str(cell)).casefold() in ("", *BLANKS)


def _is_remark(text: str, role: Role) -> bool:
    """Whether the text under a heading is a tag, or the column's name over again."""
    is_name = text.isalpha() and len(role[1]) > 2 and fold(text).startswith(fold(role[1]))  # temperature under temp
    return is_name or bool(_TAG.fullmatch(text))


def _by_role(where: str, header: list[str], found: dict[int, Column]) -> dict[Role, int]:
    columns: dict[Role, int] = {}
    for index, (role, _, _) in found.items():
        if role in columns:
            raise ValueError(
                f"{where}: the columns {header[columns[role]]!r} and {header[index]!r} both mean {role[1]}."
            )
        columns[role] = index
    return columns


def filled_rows(grid: Grid) -> Iterator[Numbered]:
    for number, raw in enumerate(grid.rows, 1):
        cells = [cell.strip() if type(cell) is str else cell for cell in raw]
        filled = [str(cell) for cell in cells if cell != ""]
        is_drawn = all(map(_RULE.fullmatch, filled)) and any(len(cell) > 1 for cell in filled)
        if filled and not is_drawn:
            yield number, cells


def body_rows(name: str, rows: Iterator[Numbered], header: list[Cell], most_rows: int) -> Iterator[Numbered]:
    """The rows that are neither comments nor the header over again."""
    kept = 0
    for number, cells in rows:
        filled = [cell for cell in cells if cell != ""]
        if str(filled[-1]).endswith(UNCLOSED):
            raise ValueError(f"{name}, row {number}: a quotation mark is left open, and takes in the rest of the file.")
        if cells == header or (len(filled) == 1 and str(cells[0]).startswith("#")):
            continue
        if kept == most_rows:
            raise ValueError(f"{name} has more than {most_rows:,} rows, which is the limit.")
        kept += 1
        yield number, cells


def _has_row_numbers(header: list[str], body: list[Numbered]) -> bool:
    """Whether the rows start with a count that has no heading, as pandas and R print them."""
    firsts = [cells[0] for _, cells in body]
    counts_rows = any(firsts == [str(i + start) for i in range(len(body))] for start in range(min(2, len(body))))
    return counts_rows and all(len(cells) == len(header) + 1 for _, cells in body)


def fitted(name: str, row: Numbered, width: int, delimiter: str) -> list[Cell]:
    """A row's cells, as many as its header has. Only empty ones are added or cut."""
    number, cells = row
    if len(cells) == width:
        return cells
    count = f"{name}, row {number}: it has {len(cells)} cells under {width} headings."
    if delimiter == ALIGNED:
        raise ValueError(f'{count} Between spaces, write "" for an empty cell, and quote a cell that holds a space.')
    if delimiter and any(cell != "" for cell in cells[width:]):
        raise ValueError(
            f"{count} Write numbers without thousands separators, and quote a cell that holds {delimiter!r}."
        )
    return (cells + [""] * width)[:width]
