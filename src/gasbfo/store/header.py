"""Finding a study's columns in a table, under titles and however they are spelled."""

import difflib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gasbfo.space.parameters import Choice
from gasbfo.store.cells import BLANKS, FAILURES
from gasbfo.store.definition import Definition
from gasbfo.store.sheets import MAX_ROWS, UNCLOSED, Cell, Grid, read_grids
from gasbfo.store.table_out import headings

HEADER_WITHIN = 100  # rows

Role = tuple[str, str]  # ("parameter" | "metric" | "error" | "own", name)

_UNIT = re.compile(r"(.{1,200}?)\s*[(\[]([^\[\]]{0,50})[)\]]", re.DOTALL)
_AMOUNT = re.compile(r"(?<![\w^)/-])-?\d+(?![\d/])")  # a number, unlike the digits in m2, s-1 or 1/s


class Table(NamedTuple):
    name: str  # the file, and the worksheet if it is a workbook
    delimiter: str
    header: list[str]
    columns: dict[Role, int]
    rows: list[tuple[int, list[Cell]]]  # with their numbers as a spreadsheet shows them; no empty ones
    units_row: int | None  # the row under the header, if it held units; they are in `header` now


def fold(text: str) -> str:
    """A name without letter case and separators."""
    return re.sub(r"[\s_.\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", text)).casefold()


def find_table(path: Path, definition: Definition, sheet: str | None) -> Table:
    roles = _Roles(definition)
    tables: list[Table] = []
    nearest: tuple[int, str] = (0, f"{path} has no header row. It needs the columns {', '.join(roles.required)}.")
    sheets = []
    for grid in read_grids(path):
        sheets.append(grid.name)
        if sheet is not None and grid.name.casefold() != sheet.casefold():
            continue
        name = f"{path}, sheet {grid.name!r}" if grid.name else str(path)
        numbered = enumerate(grid.rows, 1)
        for number, cells in islice(numbered, HEADER_WITHIN):
            header = [str(cell).strip() for cell in cells]
            found = [roles.of(heading) for heading in header]
            if missing := roles.missing(found, header):
                problem = (
                    f"{name}, row {number}: there is no column {missing!r} among {', '.join(filter(None, header))}."
                )
                nearest = max(nearest, (len(set(found) - {None}), problem), key=lambda pair: pair[0])
                continue
            rows, units_row = _body(grid, name, header, numbered), None
            if rows and (united := _with_units(definition, header, found, rows[0][1])):
                header, units_row = united, rows.pop(0)[0]
            columns = _columns(f"{name}, row {units_row or number}", definition, header, found)
            tables.append(Table(name, grid.delimiter, header, columns, rows, units_row))
            break
        if tables and grid.delimiter:
            break
    if sheet is not None and sheet.casefold() not in map(str.casefold, sheets):
        raise ValueError(f"{path} has no sheet {sheet!r}; it has {', '.join(filter(None, sheets)) or 'none'}.")
    if not tables:
        raise ValueError(nearest[1])
    filled = [table for table in tables if table.rows] or tables[:1]
    if len(filled) > 1:
        raise ValueError(f"Both {filled[0].name} and {filled[1].name} have the study's columns. Pick one with --sheet.")
    return filled[0]


class _Roles:
    """What headings mean."""

    def __init__(self, definition: Definition) -> None:
        names = headings(definition, ())
        self._exact: dict[str, Role] = {name: ("parameter", name) for name in definition.space.names}
        for kind, named in (("metric", names.metrics), ("error", names.errors), ("own", names.own)):
            self._exact |= {heading: (kind, name) for name, heading in named.items()}
        self._folded: dict[str, Role | None] = {}
        for heading, role in self._exact.items():  # a spelling that fits two names means neither
            self._folded[fold(heading)] = None if fold(heading) in self._folded else role
        self._folded.setdefault(fold(f"{names.own['trial']} number"), ("own", "trial"))
        self._parameters = [name for name, parameter in definition.space.parameters.items() if not parameter.when]
        self._metrics = names.metrics
        self.required = [*self._parameters, *names.metrics.values()]

    def of(self, heading: str) -> Role | None:
        for text in (heading, _split_unit(heading)[0]):
            if role := self._exact.get(text) or self._folded.get(fold(text)):
                return role
        return None

    def missing(self, found: Sequence[Role | None], header: Sequence[str]) -> str | None:
        """A column that this row lacks. With trial numbers parameters may be left out, but not misspelled."""
        strangers = [fold(heading) for heading, role in zip(header, found, strict=True) if role is None]
        for name in self._parameters:
            if ("parameter", name) not in found and (
                ("own", "trial") not in found or difflib.get_close_matches(fold(name), strangers, 1)
            ):
                return name
        return next((heading for name, heading in self._metrics.items() if ("metric", name) not in found), None)


def _split_unit(heading: str) -> tuple[str, str]:
    match = _UNIT.fullmatch(heading)
    return (match[1], match[2]) if match else (heading, "")


def unit_of(heading: str) -> str:
    return _split_unit(heading)[1].strip()


def _with_units(
    definition: Definition, header: list[str], found: list[Role | None], cells: list[Cell]
) -> list[str] | None:
    """The header with each column's unit in brackets, if these cells are a row of units and cannot be a trial."""
    united = list(header)
    for index, (role, cell) in enumerate(zip(found, cells, strict=True)):
        unit = str(cell).strip("[]() ")
        if role is None or not unit or unit.casefold() in BLANKS:
            continue
        kind, name = role
        numeric = kind != "own" and not (kind == "parameter" and isinstance(definition.space.parameters[name], Choice))
        if not numeric or _AMOUNT.search(unit) or unit.casefold() in FAILURES:
            return None
        united[index] = f"{_split_unit(header[index])[0]} [{unit}]"
    return united if united != header else None


def _columns(where: str, definition: Definition, header: list[str], found: list[Role | None]) -> dict[Role, int]:
    columns: dict[Role, int] = {}
    for index, (heading, role) in enumerate(zip(header, found, strict=True)):
        if role is None:
            continue
        if role in columns:
            raise ValueError(f"{where}: the columns {header[columns[role]]!r} and {heading!r} both mean {role[1]}.")
        columns[role] = index
        expected = getattr(definition.space.parameters[role[1]], "unit", "") if role[0] == "parameter" else ""
        stated = "" if heading == role[1] else unit_of(heading)
        if expected and stated and _bare(stated) != _bare(expected):
            raise ValueError(f"{where}: the column {heading!r} is in {stated}, but the study's unit is {expected}.")
    return columns


def _bare(unit: str) -> str:
    return re.sub(r"[\s\u00b0]", "", unicodedata.normalize("NFKC", unit))


def _body(
    grid: Grid, name: str, header: list[str], numbered: Iterator[tuple[int, list[Cell]]]
) -> list[tuple[int, list[Cell]]]:
    rows: list[tuple[int, list[Cell]]] = []
    for number, raw in numbered:
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in raw]
        filled = [cell for cell in cells if cell != ""]
        if filled and str(filled[-1]).endswith(UNCLOSED):
            raise ValueError(f"{name}, row {number}: a quotation mark is left open, and takes in the rest of the file.")
        if not filled or cells == header or (len(filled) == 1 and str(cells[0]).startswith("#")):
            continue
        if grid.delimiter and any(cell != "" for cell in cells[len(header) :]):
            raise ValueError(
                f"{name}, row {number}: it has {len(cells)} cells under {len(header)} headings. "
                f"A cell that contains {grid.delimiter!r} needs quotation marks."
            )
        if len(rows) == MAX_ROWS:
            raise ValueError(f"{name} has more than {MAX_ROWS:,} rows, which is the limit.")
        rows.append((number, (cells + [""] * len(header))[: len(header)]))
    return rows
