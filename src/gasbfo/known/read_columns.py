"""Columns of numbers, such as a curve and its grid, from a table with or without a header."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.known.table_values import TableValues, is_blank
from gasbfo.known.tables import ExactFirst, Frame, Table, existing_file
from gasbfo.space.matches import MOST_POINTS
from gasbfo.space.parameters import Float
from gasbfo.space.space import Space
from gasbfo.store.cells import FAILURES, readings
from gasbfo.store.columns import Column
from gasbfo.store.header import HEADER_WITHIN, Header, Numbered, body_rows, filled_rows, fitted, grid_name, scan_table
from gasbfo.store.sheets import ALIGNED, Cell, read_grids

type ColumnName = str | int  # a heading, or a place that counts from 1


def read_columns(path: Path, names: Sequence[ColumnName], sheet: str | None = None) -> list[Floats]:
    """The columns that are named, all of one length. An empty cell is NaN."""
    path, distinct = existing_file(path), list(dict.fromkeys(names))
    collect = partial(_numbers, path)
    if all(isinstance(name, str) for name in names):
        columns = _Nearest.of_points(Space({name: Float(0, 1) for name in distinct}))
        found = scan_table(path, columns, collect, sheet=sheet, most_rows=MOST_POINTS, remedy="Name one as sheet")
    elif all(isinstance(name, int) and name > 0 for name in names):
        found = collect(*_body_by_place(path, list(map(int, distinct)), sheet))
    else:
        raise ValueError(f"Name the columns of {path} all by heading, or all by number from 1, not as {list(names)}.")
    if not len(found[str(names[0])]):
        raise ValueError(f"{path} has no rows of numbers.")
    return [found[str(name)] for name in names]


class _Nearest(ExactFirst):
    """Where a heading is repeated, as a grid's is before each curve, the one that leads the first column counts."""

    def find(self, header: Sequence[str]) -> dict[int, Column]:
        found = super().find(header)
        first = min((i for i, column in found.items() if column.role[1] == self.space.names[0]), default=0)
        leading = {header[i]: i for i in found if i < first}
        return {i: column for i, column in found.items() if leading.get(header[i], i) == i}


def _numbers(path: Path, header: Header, body: Iterator[Numbered]) -> dict[str, Floats]:
    top = list(islice(body, 1))
    if top and (block := _plain_block(path, header, top[0][0])) is not None:
        return {name: block[:, index].copy() for (_, name), index in header.columns.items()}
    numbers, rows = [], []
    for row in chain(top, body):
        numbers.append(row[0])
        rows.append(fitted(header.name, row, len(header.headings), header.delimiter))
    frame = Frame(header.headings, len(rows), lambda i: [row[i] for row in rows], lambda row: f"row {numbers[row]}")
    values, found = TableValues(Table(header, frame)), {}
    for (_, name), index in header.columns.items():
        column = values.numbers(index)
        values.refuse(index, column, np.ones(len(rows), dtype=bool))
        found[name] = column.values[column.codes]
    return found


def _plain_block(path: Path, header: Header, first_row: int) -> Floats | None:
    """The body if it is nothing but numbers with decimal points, as programs write it. This is ten times as fast."""
    if header.delimiter not in (",", "\t", ALIGNED):  # beside semicolons, 1.234 may be a thousand
        return None
    delimiter = None if header.delimiter == ALIGNED else header.delimiter
    with suppress(ValueError):
        block = np.loadtxt(
            path,
            delimiter=delimiter,
            comments=None,
            skiprows=first_row - 1,
            ndmin=2,
            encoding="utf-8-sig",
        )
        if block.shape[1] == len(header.headings) and len(block) <= MOST_POINTS:
            return block
    return None


def _body_by_place(path: Path, places: list[int], sheet: str | None) -> tuple[Header, Iterator[Numbered]]:
    """The rows from the first that has only numbers, under the first way to split the file that gives one."""
    for grid in read_grids(path):
        if sheet is not None and grid.name.casefold() != sheet.casefold():
            continue
        rows, name = filled_rows(grid), grid_name(path, grid)
        top = list(islice(rows, HEADER_WITHIN))
        start = next((i for i, (_, cells) in enumerate(top) if _is_data(cells, max(places))), None)
        if start is None:
            continue
        width = len(top[start][1]) if grid.delimiter else max(len(cells) for _, cells in top[start:])
        while start and _is_flawed_data(top[start - 1][1], width):  # to be refused, and not taken for a title
            start -= 1
        if grid.delimiter == "," and places == [1] and _may_be_decimals([cells for _, cells in top[start:]]):
            raise ValueError(f"{name} may be two columns, or one with decimal commas. Give it a header, and name that.")
        columns = {("parameter", str(place)): place - 1 for place in places}
        header = Header(name, grid.delimiter, [str(i + 1) for i in range(width)], columns, {}, False, [])
        repeated = top[start - 1][1] if start else []
        return header, body_rows(name, chain(top[start:], rows), repeated, MOST_POINTS)
    where = "" if sheet is None else f" on a sheet {sheet!r}"
    raise ValueError(
        f"{path} has no row of {max(places)} or more numbers{where}. If it has text too, name columns by their heading."
    )


def _is_number(cell: Cell) -> bool:
    if not isinstance(cell, str):
        return not isinstance(cell, bool)
    return cell.casefold() in FAILURES or (not re.search(r"\s", cell) and bool(readings(cell)))


def _is_data(cells: list[Cell], least_width: int) -> bool:
    are_numbers = all(_is_number(cell) or is_blank(cell) for cell in cells)
    return len(cells) >= least_width and are_numbers and any(map(_is_number, cells))


def _is_flawed_data(cells: list[Cell], width: int) -> bool:
    is_labelled = str(cells[0]).endswith((":", "="))  # as in "Points: 281"
    return len(cells) == width and any(map(_is_number, cells)) and not is_labelled


def _may_be_decimals(rows: list[list[Cell]]) -> bool:
    """Whether rows that were split at commas could each be one number."""
    lines = [",".join(map(str, cells)) for cells in rows]
    return any("," in line for line in lines) and all("," in readings(line) for line in lines)
