"""A table in any of the forms that users hand over, kept by column."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gasbfo.space.messages import shown
from gasbfo.store.columns import Column, Columns
from gasbfo.store.header import Header, Numbered, fitted, read_header, scan_table

ROWS_AT_ONCE = 10_000  # of a file that are held as Python objects, which take several times the room of an array

type Series = list[Any] | NDArray[Any]  # a column's cells


class Cells(NamedTuple):
    """A column's `distinct` cells, and for each row the index of its own. Only numbers come as an array."""

    distinct: Series
    codes: NDArray[np.int32]


@dataclass(frozen=True)
class Frame:
    """Columns under headings whose meaning is not known yet. Each is fetched only when it is needed."""

    headings: list[str]
    length: int
    column: Callable[[int], Series]
    row_name: Callable[[int], str] = "row {} (counting from 0)".format


class Table(NamedTuple):
    header: Header
    frame: Frame

    def cells(self, index: int) -> Cells:
        return distinct_cells(self.frame.column(index))

    def fault(self, row: int, index: int, cause: object) -> ValueError:
        where = f"{self.header.name}, {self.frame.row_name(row)}, column {self.frame.headings[index]!r}"
        return ValueError(f"{where}: {sentence(cause)}")


class ExactFirst(Columns):
    """Beside a heading that is a name exactly, one that differs in case or separators is a further column."""

    def find(self, header: Sequence[str]) -> dict[int, Column]:
        found = super().find(header)
        exact = {column.role for index, column in found.items() if header[index] == column.role[1]}
        return {i: each for i, each in found.items() if each.role not in exact or header[i] == each.role[1]}


def sentence(cause: object) -> str:
    return str(cause) if str(cause).endswith((".", "?")) else f"{cause}."


def is_path(source: Any) -> bool:
    return isinstance(source, str | PathLike)


def existing_file(source: str | PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Name a file in it.")
    return path


def is_series(value: Any) -> bool:
    """Whether it is a run of cells, such as a list, an array or a column of a data frame."""
    if isinstance(value, str | bytes | Mapping) or is_data_frame(value):
        return False
    return isinstance(value, Sequence) or bool(getattr(value, "shape", None))


def is_data_frame(source: Any) -> bool:
    return hasattr(source, "columns") and hasattr(source, "to_dict")


def is_pandas_frame(source: Any) -> bool:
    return is_data_frame(source) and hasattr(source, "iloc")


def file_table(path: Path, columns: Columns, most_rows: int) -> Table:
    return scan_table(path, columns, _collected, most_rows=most_rows)


def frame_table(name: str, frame: Frame, columns: Columns, most_rows: int) -> Table:
    if frame.length > most_rows:
        raise ValueError(f"{name} has more than {most_rows:,} rows, which is the limit.")
    return Table(read_header(columns, frame.headings, name, name), frame)


def as_frame(name: str, source: Any) -> Frame:
    """A data frame, an array with named fields, a dict of columns or a list of rows that are dicts."""
    if is_pandas_frame(source):
        named_levels = [level for level in source.index.names if level is not None and level not in source.columns]
        return pandas_frame(source.reset_index(named_levels) if named_levels else source)
    if is_data_frame(source):
        source = source.to_dict()
    elif isinstance(source, np.ndarray) and source.dtype.names:
        source = {field: source[field] for field in source.dtype.names}
    if isinstance(source, Mapping):
        return _of_columns(name, source)
    if isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        keys = list(dict.fromkeys(key for row in source for key in row))
        return Frame(list(map(_heading, keys)), len(source), lambda i: [row.get(keys[i], np.nan) for row in source])
    raise TypeError(
        f"{name} must be a table: a CSV or xlsx file, a data frame, a list of dicts or a dict of columns, "
        f"not {shown(source)}."
    )


def pandas_frame(source: Any) -> Frame:
    """Its columns, without the index."""
    return Frame(
        list(map(_heading, source.columns)),
        len(source),
        lambda index: as_series(source.iloc[:, index]),
        lambda row: f"row {source.index[row]}",
    )


def array_frame(name: str, source: Any) -> Frame:
    """A 2-D array or a list of rows, with the columns' numbers as headings. A flat one is a single column."""
    if isinstance(source, np.ndarray):
        if source.ndim not in (1, 2):
            raise ValueError(f"{name} must be a 2-D array, but its shape is {source.shape}.")
        array = np.asarray(source[:, None] if source.ndim == 1 else source)
        return Frame(_counted(array.shape[1]), len(array), lambda index: array[:, index])
    rows = [as_series(row) if is_series(row) else [row] for row in source]
    if len(widths := {len(row) for row in rows}) > 1:
        raise ValueError(f"{name} has rows of {min(widths)} and of {max(widths)} values.")
    return Frame(_counted(max(widths, default=0)), len(rows), lambda index: [row[index] for row in rows])


def as_series(values: Any) -> Series:
    if hasattr(values, "isna"):  # pandas, which has several marks for a missing value
        array = values.to_numpy()
        return array if _is_numeric(array) else np.where(values.isna(), np.nan, values.to_numpy(dtype=object))
    if hasattr(values, "to_numpy"):
        return values.to_numpy()
    return values if isinstance(values, np.ndarray) and values.ndim == 1 else list(values)


def distinct_cells(series: Series) -> Cells:
    if isinstance(series, np.ndarray) and _is_numeric(series):
        numbers, ranks = np.unique(series, return_inverse=True)
        return Cells(numbers, ranks.astype(np.int32))
    cells = series.tolist() if isinstance(series, np.ndarray) else series
    kinds = set(map(type, cells))
    are_numbers = all(issubclass(kind, int | float | np.number) and kind is not bool for kind in kinds)
    if are_numbers and _is_numeric(array := np.array(cells)):
        return distinct_cells(array)
    # True equals 1 and is another label; and objects need not be hashable.
    keys = cells if kinds == {str} else [(type(c), c) if isinstance(c, str | int | float) else id(c) for c in cells]
    code_of: dict[Any, int] = {}
    codes = np.array([code_of.setdefault(key, len(code_of)) for key in keys], dtype=np.int32)
    firsts = np.unique(codes, return_index=True)[1]
    return Cells([cells[row] for row in firsts.tolist()], codes)


def _is_numeric(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "fiu"


def _counted(width: int) -> list[str]:
    return [str(index) for index in range(width)]


def _heading(key: Any) -> str:
    """A key of several levels is joined as Optuna joins it."""
    return "_".join(filter(None, map(str, key))) if isinstance(key, tuple) else str(key).strip()


def _of_columns(name: str, source: Mapping[Any, Any]) -> Frame:
    if source and all(isinstance(column, Mapping) for column in source.values()):  # as pandas' to_dict gives them
        rows = dict.fromkeys(row for column in source.values() for row in column)
        source = {key: [column.get(row, np.nan) for row in rows] for key, column in source.items()}
    length = max((len(column) for column in source.values() if is_series(column)), default=0)
    for key, column in source.items():
        if not is_series(column):
            raise TypeError(f"{name}: the column {key!r} must be a list of values, not {shown(column)}.")
        if len(column) != length:
            raise ValueError(f"{name}: the column {key!r} has {len(column):,} values, and another has {length:,}.")
    columns = list(source.values())
    return Frame(list(map(_heading, source)), length, lambda index: as_series(columns[index]))


def _collected(header: Header, body: Iterator[Numbered]) -> Table:
    """A file's rows as arrays: of packed text, or for a worksheet of its cells as they are."""
    width = len(header.headings)
    kind = np.dtypes.StringDType() if header.delimiter else np.dtype(object)
    blocks, numbers = [np.empty((0, width), kind)], []
    for rows in batched(body, ROWS_AT_ONCE, strict=False):
        blocks.append(np.array([fitted(header.name, row, width, header.delimiter) for row in rows], kind))
        numbers += [number for number, _ in rows]

    def column(index: int) -> Series:
        return [cell for block in blocks for cell in block[:, index].tolist()]

    return Table(header, Frame(header.headings, len(numbers), column, lambda row: f"row {numbers[row]}"))
