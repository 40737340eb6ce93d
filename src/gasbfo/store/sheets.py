"""Grids of cells, to and from CSV and xlsx files."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

lazy from openpyxl import Workbook, load_workbook
lazy from openpyxl.cell import WriteOnlyCell

MAX_BYTES = 200_000_000  # of a CSV file, or of a workbook once unpacked
MAX_ROWS = 200_000
MAX_COLUMNS = 2_000

Cell = str | float | int | bool  # "" is an empty cell
UNCLOSED = "\uffff"  # put after a CSV file's last line, so it ends a cell whose quotation mark is left open

# Where a formula could start: also after a delimiter, as a spreadsheet may split at another one than ours.
_FORMULA = re.compile(r"""(?<![^,;\t\n])(?=['" ]*[=+\-@])""")
_DISARMED = re.compile(r"""(?<![^,;\t\n])'(?=['" ]*[=+\-@])""")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Grid(NamedTuple):
    """One reading of a file: a worksheet, or a CSV file split at one delimiter. Row 1 comes first."""

    name: str
    delimiter: str  # "" for a worksheet
    rows: Iterator[list[Cell]]


def read_grids(path: Path) -> Iterator[Grid]:
    """Every way to read the file. The caller keeps the one that has its header."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path}: {path.suffix} files cannot be read. Save it as .xlsx or as CSV UTF-8.")
    _refuse_large(path, path.stat().st_size)
    yield from _worksheets(path) if _is_workbook(path) else _splits(path)


def write_grid(path: Path, rows: Iterable[Sequence[Cell]], decimal: str = ".") -> None:
    """Write a workbook or a CSV file, by the name's ending. The mark before a CSV file tells Excel its encoding."""
    if _is_workbook(path):
        _write_workbook(path, rows)
    else:
        path.write_text(csv_text(rows, decimal), encoding="utf-8-sig", newline="")


def csv_text(rows: Iterable[Sequence[Cell]], decimal: str = ".") -> str:
    """CSV with numbers at full precision, and an apostrophe before text that a spreadsheet would run."""

    def spell(cell: Cell) -> str:
        if not isinstance(cell, str):
            return str(cell).replace(".", decimal)
        return _FORMULA.sub("'", plain_text(cell))

    out = io.StringIO()
    writer = csv.writer(out, delimiter=";" if decimal == "," else ",", lineterminator="\n")
    writer.writerows(map(spell, row) for row in rows)
    return out.getvalue()


def plain_text(text: str) -> str:
    """Text without the control characters that a terminal would obey and a workbook cannot hold."""
    return _CONTROL.sub(" ", text)


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _refuse_large(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path} holds {size:,} bytes, and the limit is {MAX_BYTES:,}.")


def _splits(path: Path) -> Iterator[Grid]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: this is not UTF-8 text. Save it as CSV UTF-8 or as .xlsx.") from None

    def rows(delimiter: str) -> Iterator[list[Cell]]:
        reader = csv.reader(io.StringIO(f"{text}\n{UNCLOSED}"), delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                if row != [UNCLOSED]:
                    yield [_DISARMED.sub("", cell) for cell in row]
        except csv.Error as error:
            raise ValueError(f"{path}, line {reader.line_num}: {error}. Is a quotation mark left open?") from None

    for delimiter in ",;\t|":
        yield Grid("", delimiter, rows(delimiter))


def _worksheets(path: Path) -> Iterator[Grid]:
    def value(cell: Any, formula: Any) -> Cell:
        if cell.value is None:  # a formula that was never calculated must not pass for an empty cell
            return formula if isinstance(formula, str) and cell.data_type != "str" else ""
        if cell.data_type == "n" and "%" in re.sub(r'".*?"|\\.', "", cell.number_format):
            return f"{cell.value * 100:.15g}%"
        return cell.value if isinstance(cell.value, Cell) else str(cell.value)

    def rows(values: Any, formulas: Any) -> Iterator[list[Cell]]:
        values.reset_dimensions()  # some programs state a sheet's size wrongly
        formulas.reset_dimensions()
        try:
            for cells, written in zip(values.iter_rows(), formulas.iter_rows(values_only=True), strict=True):
                yield list(map(value, cells[:MAX_COLUMNS], written, strict=False))
        except (SyntaxError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path} is a damaged workbook ({error}).") from None

    content = io.BytesIO(path.read_bytes())
    try:
        _refuse_large(path, sum(member.file_size for member in zipfile.ZipFile(content).infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            values, formulas = (load_workbook(content, read_only=True, data_only=only) for only in (True, False))
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise ValueError(f"{path} is not an .xlsx workbook, or has a password ({error}).") from None
    for sheet in values.worksheets:
        yield Grid(sheet.title, "", rows(sheet, formulas[sheet.title]))


def _write_workbook(path: Path, rows: Iterable[Sequence[Cell]]) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("trials")
    sheet.freeze_panes = "A2"

    def cell(value: Cell) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, plain_text(value))
        text.data_type = "s"  # else "=..." is a formula
        return text if value else None

    for row in rows:
        sheet.append([cell(value) for value in row])
    book.save(path)
