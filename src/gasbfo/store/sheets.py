"""Grids of cells, to and from CSV and xlsx files."""

import csv
import io
import operator
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
lazy from xml.etree import ElementTree

lazy from openpyxl import Workbook, load_workbook
lazy from openpyxl.cell import WriteOnlyCell

from gasbfo.files import whole_file
from gasbfo.wording import without_terminal_codes

MAX_BYTES = 200_000_000  # of a CSV file, or of a workbook once unpacked
MAX_ROWS = 200_000
MAX_COLUMNS = 2_000

Cell = str | float | int | bool  # "" is an empty cell
UNCLOSED = "\uffff"  # put after a CSV file's last line, so it ends a cell whose quotation mark is left open
ALIGNED = " "  # the delimiter of columns that any run of white space keeps apart

# Where a formula could start: also after a delimiter, as a spreadsheet may split at another one than ours.
_FORMULA = re.compile(r"""(?<![^,;\t\n])(?=['" ]*[=+\-@])""")
_DISARMED = re.compile(r"""(?<![^,;\t\n])'(?=['" ]*[=+\-@])""")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# A cell between spaces: one word, or else words that single spaces join. A bracket stays with the word before it.
_ALIGNED_CELLS = (
    re.compile(r'"([^"]*)"|(\S+(?:\s[(\[][^()\[\]]*[)\]])*)'),
    re.compile(r'"([^"]*)"|(\S+(?: \S+)*)'),
)
# In a number format: text, and characters that are escaped or only take up room; colours and currencies.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?![<>=])[^\]]*\]')
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d*\.?\d+)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


class Uncalculated(str):
    """A formula whose value the workbook does not hold."""

    @property
    def fault(self) -> str:
        return (
            f"{self!r} was never calculated. Open the workbook in a spreadsheet program, let it recalculate, and "
            "save it once"
        )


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
    content = _workbook_bytes(rows) if _is_workbook(path) else csv_text(rows, decimal).encode("utf-8-sig")
    with whole_file(path) as draft:
        draft.write_bytes(content)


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
    return _CONTROL.sub(" ", without_terminal_codes(text))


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
        reader = csv.reader(chain(_lines(text), [UNCLOSED]), delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                if row != [UNCLOSED]:
                    yield [_DISARMED.sub("", cell) if "'" in cell else cell for cell in row]
        except csv.Error as error:
            raise ValueError(f"{path}, line {reader.line_num}: {error}. Is a quotation mark left open?") from None

    for delimiter in ",;\t|":
        yield Grid("", delimiter, rows(delimiter))
    for cell in _ALIGNED_CELLS:
        yield Grid("", ALIGNED, _aligned_rows(text, cell))


def _lines(text: str) -> Iterator[str]:
    """One line at a time. A StringIO would copy the text, at four bytes a character."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _aligned_rows(text: str, cell: re.Pattern[str]) -> Iterator[list[Cell]]:
    """Comments among the data are skipped. One above them may be the header."""
    under_data = False
    for line in _lines(text):
        is_comment = line.lstrip().startswith(("#", "%"))
        if is_comment and (under_data or not line.strip("#% \t\n")):
            yield []
        else:
            yield [quoted or word for quoted, word in cell.findall(re.sub(r"^\s*[#%]+\s", "", line))]
        under_data |= not is_comment and line.lstrip("+-. \t")[:1].isdecimal()


def _worksheets(path: Path) -> Iterator[Grid]:
    def value(cell: Any, written: Any) -> Cell:
        has_no_value = cell.value is None and cell.data_type != "str"  # "str": it came to empty text
        if written.data_type == "f" and (stale or has_no_value):
            return Uncalculated(getattr(written.value, "text", None) or written.value)
        if cell.value is None:
            return ""
        if cell.data_type == "n" and _is_percentage(cell.value, cell.number_format):
            return f"{cell.value * 100:.15g}%"
        return cell.value if isinstance(cell.value, Cell) else str(cell.value)

    def rows(values: Any, formulas: Any) -> Iterator[list[Cell]]:
        values.reset_dimensions()  # some programs state a sheet's size wrongly
        formulas.reset_dimensions()
        try:
            for cells, written in zip(values.iter_rows(), formulas.iter_rows(), strict=True):
                yield list(map(value, cells[:MAX_COLUMNS], written, strict=False))
        except (SyntaxError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path} is a damaged workbook ({error}).") from None

    content = io.BytesIO(path.read_bytes())
    try:
        archive = zipfile.ZipFile(content)
        _refuse_large(path, sum(member.file_size for member in archive.infolist()))
        stale = _awaits_calculation(archive)
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            values, formulas = (load_workbook(content, read_only=True, data_only=only) for only in (True, False))
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise ValueError(f"{path} is not an .xlsx workbook, or has a password ({error}).") from None
    for sheet in values.worksheets:
        yield Grid(sheet.title, "", rows(sheet, formulas[sheet.title]))


def _awaits_calculation(archive: zipfile.ZipFile) -> bool:
    """Whether what a workbook stores for its formulas are mere placeholders, as libraries write them."""
    # Not from openpyxl, which takes a missing fullCalcOnLoad to be set.
    parts = [name for name in archive.namelist() if re.fullmatch(r"[^/]*/?workbook\d*\.xml", name)]
    settings = [each for name in parts for each in ElementTree.fromstring(archive.read(name)).iterfind("{*}calcPr")]
    return any(
        each.get("fullCalcOnLoad") in ("1", "true") or each.get("calcCompleted") in ("0", "false") for each in settings
    )


def _is_percentage(number: float, number_format: str) -> bool:
    """Whether a format shows this number multiplied by 100. It may have a section for each range of numbers."""
    if "%" not in number_format:
        return False
    sections = _LITERAL.sub("", number_format).split(";")[:3]  # a fourth is for text
    by_sign = [number > 0 or (number == 0 and len(sections) < 3), number < 0]
    for section, applies in zip(sections[:-1], by_sign, strict=False):
        if condition := _CONDITION.search(section):
            applies = _COMPARISONS[condition[1]](number, float(condition[2]))
        if applies:
            return "%" in section
    return "%" in sections[-1]


def _workbook_bytes(rows: Iterable[Sequence[Cell]]) -> bytes:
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
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
