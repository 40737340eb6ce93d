"""Finding a study's table in a file: its header under any titles, the rows that belong to that, and its body."""

import re
from collections.abc import Iterator
from itertools import islice, zip_longest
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


class Table(NamedTuple):
    name: str  # the file, and the worksheet if it is a workbook
    delimiter: str
    header: list[str]
    columns: dict[Role, int]
    units: dict[int, str]  # by position: as the table states it, or else the study
    exported: bool  # by another tool, as its headings show
    rows: list[Numbered]  # no empty ones, and each as wide as the header
    widths: list[int]  # the cells that each of them had in the file
    notes: list[str]


def find_table(path: Path, definition: Definition, sheet: str | None) -> Table:
    finder = _Finder(definition)
    tables: list[Table] = []
    faults: list[ValueError] = []
    sheets = []
    for grid in read_grids(path):
        sheets.append(grid.name)
        if sheet is not None and grid.name.casefold() != sheet.casefold():
            continue
        try:
            table = finder.table(grid, f"{path}, sheet {grid.name!r}" if grid.name else str(path))
        except ValueError as fault:
            if not grid.delimiter:
                raise
            faults.append(fault)  # text may yet make sense when it is split in another way
            continue
        tables += [table] if table else []
        if table and grid.delimiter:
            break
    if sheet is not None and sheet.casefold() not in map(str.casefold, sheets):
        raise ValueError(f"{path} has no sheet {sheet!r}; it has {', '.join(filter(None, sheets)) or 'none'}.")
    if not tables:
        needs = f"{path} has no header row. It needs the columns {', '.join(finder.columns.required)}."
        raise faults[0] if faults else ValueError(finder.nearest_miss or needs)
    filled = [table for table in tables if table.rows] or tables[:1]
    if len(filled) > 1:
        raise ValueError(f"Both {filled[0].name} and {filled[1].name} have the study's columns. Pick one with --sheet.")
    return filled[0]


class _Finder:
    def __init__(self, definition: Definition) -> None:
        self._parameters = definition.space.parameters
        self.columns = Columns(definition)
        self.nearest_miss = ""  # what is wrong with the row that came closest to being a header
        self._most_found = 0

    def table(self, grid: Grid, name: str) -> Table | None:
        """The table in a grid, or None if that has no header."""
        rows = _filled_rows(grid)
        above: list[str] = []
        for number, cells in islice(rows, HEADER_WITHIN):
            texts = list(map(str, cells))
            for header in (texts, [stacked(*pair) for pair in zip_longest(above, texts, fillvalue="")]):
                if self._is_header(f"{name}, row {number}", header):
                    body = _body(name, rows, cells)
                    if grid.delimiter == ALIGNED and _has_row_numbers(header, body):
                        header = ["", *header]
                    return self._assemble(name, grid.delimiter, number, header, body)
            above = texts
        return None

    def _is_header(self, where: str, header: list[str]) -> bool:
        found = self.columns.find(header)
        missing = self.columns.missing(found, header)
        roles = len({column.role for column in found.values()})
        if missing and roles > self._most_found:
            self._most_found = roles
            self.nearest_miss = f"{where}: there is no column {missing!r} among {', '.join(filter(None, header))}."
        return not missing

    def _assemble(self, name: str, delimiter: str, number: int, header: list[str], body: list[Numbered]) -> Table:
        found = self.columns.find(header)
        columns = _by_role(f"{name}, row {number}", header, found)
        units = {index: self.columns.unit(column.role) for index, column in found.items()}
        for index, column in found.items():
            units[index] = self._agreed(f"{name}, row {number}", header[index], column, column.units) or units[index]
        notes = [
            f"The column {header[index]!r} was read as {column.role[1]}."
            for index, column in found.items()
            if column.role[0] == "metric" and fold(column.role[1]) not in fold(header[index])
        ]
        for _ in range(SUBHEADERS):
            if not body or not self._is_subheader(header, found, body[0][1]):
                break
            number, written = body[0]
            cells = _fitted(f"{name}, row {number}", written, len(header), delimiter)
            body = [row for row in body if row[1] != written]
            notes.append(f"Row {number} was read as part of the header.")
            for index, column in found.items():
                stated = self._units_in(str(cells[index]), column)
                units[index] = self._agreed(f"{name}, row {number}", header[index], column, stated) or units[index]
        rows = [(number, _fitted(f"{name}, row {number}", cells, len(header), delimiter)) for number, cells in body]
        exported = any(column.prefixed for column in found.values())
        return Table(name, delimiter, header, columns, units, exported, rows, [len(cells) for _, cells in body], notes)

    def _agreed(self, where: str, heading: str, column: Column, stated: tuple[str, ...]) -> str:
        """The unit among those stated for a column, or "" if none is. It must be the study's."""
        expected = self.columns.unit(column.role)
        was_capitalised = heading.isupper() and not column.role[1].isupper()  # VOLUME [ML] is no megalitres
        if was_capitalised and expected and expected.upper() in stated:
            return expected
        agreeing = [unit for unit in stated if not expected or same_unit(unit, expected)]
        if stated and not agreeing:
            raise ValueError(f"{where}: the column {heading!r} is in {stated[0]}, but the study's unit is {expected}.")
        return agreeing[0] if agreeing else ""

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


def _filled_rows(grid: Grid) -> Iterator[Numbered]:
    for number, raw in enumerate(grid.rows, 1):
        cells = [cell.strip() if type(cell) is str else cell for cell in raw]
        filled = [str(cell) for cell in cells if cell != ""]
        is_drawn = all(map(_RULE.fullmatch, filled)) and any(len(cell) > 1 for cell in filled)
        if filled and not is_drawn:
            yield number, cells


def _body(name: str, rows: Iterator[Numbered], header: list[Cell]) -> list[Numbered]:
    body: list[Numbered] = []
    for number, cells in rows:
        filled = [cell for cell in cells if cell != ""]
        if str(filled[-1]).endswith(UNCLOSED):
            raise ValueError(f"{name}, row {number}: a quotation mark is left open, and takes in the rest of the file.")
        if cells == header or (len(filled) == 1 and str(cells[0]).startswith("#")):
            continue
        if len(body) == MAX_ROWS:
            raise ValueError(f"{name} has more than {MAX_ROWS:,} rows, which is the limit.")
        body.append((number, cells))
    return body


def _has_row_numbers(header: list[str], body: list[Numbered]) -> bool:
    """Whether the rows start with a count that has no heading, as pandas and R print them."""
    firsts = [cells[0] for _, cells in body]
    counts_rows = any(firsts == [str(i + start) for i in range(len(body))] for start in range(min(2, len(body))))
    return counts_rows and all(len(cells) == len(header) + 1 for _, cells in body)


def _fitted(where: str, cells: list[Cell], width: int, delimiter: str) -> list[Cell]:
    """A row as wide as its header. Only empty cells are added or cut."""
    count = f"{where}: it has {len(cells)} cells under {width} headings."
    if delimiter == ALIGNED and len(cells) != width:
        raise ValueError(f'{count} Between spaces, write "" for an empty cell, and quote a cell that holds a space.')
    if delimiter and any(cell != "" for cell in cells[width:]):
        raise ValueError(
            f"{count} Write numbers without thousands separators, and quote a cell that holds {delimiter!r}."
        )
    return (cells + [""] * width)[:width]
