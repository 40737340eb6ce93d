"""What a table's columns hold, as numbers and labels. Each distinct cell is read once."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from functools import cached_property
from graphlib import TopologicalSorter
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gasbfo.arrays import Bools, Floats
from gasbfo.known.points import EMPTY, Column
from gasbfo.known.tables import Cells, Series, Table
from gasbfo.space.axes import Categorical
from gasbfo.space.messages import shown
from gasbfo.space.space import Space
from gasbfo.store.cells import BLANKS, Labels, Marks, marks_in, read_number, usual_marks
from gasbfo.store.sheets import Cell, Uncalculated
from gasbfo.store.table_out import spell

_REMEDY = "write it without a thousands separator, or with a fourth decimal"
_EXACT_POWERS = 22  # doubles hold the powers of ten up to this one exactly

type ReadText = Callable[[Cell, Marks, str], float]
type Codes = NDArray[np.int32]


class Numbers(NamedTuple):
    """A column's distinct cells as `values`, NaN where one is empty or has a fault, and each row's index in them."""

    values: Floats
    codes: Codes
    faults: dict[int, str]  # by index in `values`
    precision: float  # of the type that held them, as a share of a value

    def faulty(self) -> Bools:
        return np.isin(self.codes, list(self.faults))


class Labelled(NamedTuple):
    """A column's distinct cells, and for each the level of its choice, or `EMPTY` or `UNKNOWN`."""

    cells: list[Any]
    levels: Codes
    codes: Codes
    faults: dict[int, str]  # by index in `cells`


UNKNOWN = -2  # the level of a label that is none of the choices


class TableValues:
    def __init__(self, table: Table) -> None:
        self._table = table

    def numbers(self, index: int, read: ReadText = read_number) -> Numbers:
        distinct, codes = cells = self._table.cells(index)
        if isinstance(distinct, np.ndarray):
            precision = float(np.finfo(distinct.dtype if distinct.dtype.kind == "f" else float).eps)
            return Numbers(as_doubles(distinct), codes, {}, precision)
        marks, unit = self._marks(cells), self._table.header.units.get(index, "")
        values, faults = np.full(len(distinct), np.nan), {}
        for code, cell in enumerate(distinct):
            try:
                values[code] = as_number(cell, marks, unit, read)
            except (ValueError, OverflowError) as error:
                faults[code] = str(error)
        return Numbers(values, codes, faults, float(np.finfo(float).eps))

    def labels(self, index: int, axis: Categorical) -> Labelled:
        distinct, codes = cells = self._table.cells(index)
        marks, unit = self._marks(cells), self._table.header.units.get(index, "")
        finder, values = ChoiceFinder(axis), as_list(distinct)
        levels, faults = np.full(len(values), UNKNOWN, np.int32), {}
        for code, cell in enumerate(values):
            try:
                level = finder.find(cell, marks, unit)
            except ValueError as error:
                faults[code] = str(error)
                continue
            if level is not None or is_blank(cell):
                levels[code] = EMPTY if level is None else level
        return Labelled(values, levels, codes, faults)

    def refuse(self, index: int, column: Numbers | Labelled, rows: Bools) -> None:
        """Raise the first fault of a column in these rows."""
        faulty = rows & np.isin(column.codes, list(column.faults))
        if faulty.any():
            row = int(faulty.argmax())
            raise self._table.fault(row, index, column.faults[int(column.codes[row])])

    def _marks(self, cells: Cells) -> Marks:
        return marks_of(_proven(cells.distinct) or (self._usual_marks if _has_marks(cells.distinct) else {"."}))

    @cached_property
    def _usual_marks(self) -> set[str]:
        header = self._table.header
        numeric = [index for (kind, _), index in header.columns.items() if kind != "own"]
        proven = [_proven(self._table.cells(index).distinct) for index in numeric]
        return usual_marks(set().union(*proven), header.delimiter)


class ChoiceFinder:
    """Finds the choice that a cell is, or else the one that it spells."""

    def __init__(self, axis: Categorical) -> None:
        self._axis, self._labels = axis, Labels(axis.parameter.choices)

    def find(self, cell: Any, marks: Marks, unit: str = "") -> int | None:
        _refuse_uncalculated(cell)
        level = self._axis.find(cell)
        if level is not None or _is_missing(cell):
            return level
        return self._labels.find(_spelled(cell), marks, unit)

    def is_exact(self, cell: Any, level: int) -> bool:
        return self._axis.find(cell) == level or _spelled(cell) == self._labels.texts[level]


def marks_of(seen: set[str]) -> Marks:
    return Marks(seen, remedy=_REMEDY)


def is_blank(cell: Any) -> bool:
    return _is_missing(cell) or (isinstance(cell, str) and cell.strip().casefold() in ("", *BLANKS))


def as_number(cell: Any, marks: Marks, unit: str = "", read: ReadText = read_number) -> float:
    """NaN for a cell that is blank."""
    _refuse_uncalculated(cell)
    if is_blank(cell):
        return math.nan
    if isinstance(cell, str):
        return read(cell.strip(), marks, unit)
    if isinstance(cell, bool) or not isinstance(cell, Real | Decimal):
        raise ValueError(f"{shown(cell)} is not a number")
    return float(str(cell)) if isinstance(cell, np.float32) else float(cell)


def as_doubles(numbers: NDArray[Any]) -> Floats:
    """A float32 that stands for a short decimal becomes that: 0.1, and not 0.10000000149."""
    doubles = numbers.astype(float)
    if numbers.dtype.kind == "f" and numbers.dtype.itemsize < doubles.dtype.itemsize:
        sure_digits = np.finfo(numbers.dtype).precision
        with np.errstate(all="ignore"):
            magnitude = np.floor(np.log10(np.abs(doubles)))
            for digits in (sure_digits + 1, sure_digits):
                scale = 10.0 ** np.clip(digits - 1 - magnitude, 0, _EXACT_POWERS)
                short = np.rint(numbers * scale) / scale
                doubles = np.where(short.astype(numbers.dtype) == numbers, short, doubles)
    return doubles + 0.0  # without -0.0


def as_list(series: Series) -> list[Any]:
    if not isinstance(series, np.ndarray):
        return series
    return (as_doubles(series) if series.dtype.kind == "f" else series).tolist()


def number_column(values: Floats, codes: Codes) -> Column:
    """The values that these codes use, once each and in rising order. NaN becomes `EMPTY`."""
    kept = _used(len(values), codes) & ~np.isnan(values)
    rising, ranks = values[kept] + 0.0, np.arange(kept.sum())
    if not (rising[1:] > rising[:-1]).all():
        rising, ranks = np.unique(rising, return_inverse=True)
    return Column(rising, _recoded(kept, ranks, codes))


def label_column(plains: list[Any], codes: Codes) -> Column:
    """The labels that these codes use, in their order."""
    kept = _used(len(plains), codes)
    return Column([plains[code] for code in np.flatnonzero(kept)], _recoded(kept, np.arange(kept.sum()), codes))


def rows_of(column: Column, rows: NDArray[Any]) -> Column:
    values, codes = column
    return label_column(values, codes[rows]) if isinstance(values, list) else number_column(values, codes[rows])


def parents_first(space: Space) -> Iterator[str]:
    conditions = {name: list(parameter.when or ()) for name, parameter in space.parameters.items()}
    return iter(TopologicalSorter(conditions).static_order())


def active_rows(space: Space, name: str, columns: Mapping[str, Column], length: int) -> Bools:
    """The rows in which a parameter exists, as far as these columns of its parents tell."""
    active = np.ones(length, dtype=bool)
    for parent, allowed in (space.parameters[name].when or {}).items():
        if parent in columns:
            values, codes = columns[parent]
            if isinstance(values, list):
                keys = {repr(space.params_to_plain({parent: value})[parent]) for value in allowed}
                fits = np.array([repr(plain) in keys for plain in values], dtype=bool)
            else:
                fits = np.isin(values, allowed)
            active &= np.isin(codes, np.flatnonzero(fits))
    return active


def _used(size: int, codes: Codes) -> Bools:
    used = np.zeros(size + 1, dtype=bool)  # the last place is EMPTY's
    used[codes] = True
    return used[:size]


def _recoded(kept: Bools, ranks: NDArray[Any], codes: Codes) -> Codes:
    new_codes = np.full(len(kept) + 1, EMPTY, np.int32)  # the last place is EMPTY's
    new_codes[:-1][kept] = ranks
    return new_codes[codes]


def _proven(distinct: Series) -> set[str]:
    return marks_in(_texts(distinct))


def _has_marks(distinct: Series) -> bool:
    return any("." in text or "," in text for text in _texts(distinct))


def _texts(distinct: Series) -> Iterable[str]:
    return () if isinstance(distinct, np.ndarray) else (cell for cell in distinct if isinstance(cell, str))


def _spelled(cell: Any) -> Cell:
    return cell.strip() if isinstance(cell, str) else spell(cell)


def _is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float | np.floating) and math.isnan(cell))


def _refuse_uncalculated(cell: Any) -> None:
    if isinstance(cell, Uncalculated):
        raise ValueError(cell.fault)
