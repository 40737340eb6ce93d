"""Numbers as people write them. Where a spelling has two readings, nothing is guessed."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gasbfo.space.parameters import Choice, Int, Parameter
from gasbfo.store.sheets import Cell
from gasbfo.store.units import same_unit

_ASCII = {0x2212: "-"} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}  # the minus sign; full-width forms
_EXPONENT = r"(?:[eEdD][+-]?\d+)?"
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}"
    )
    for mark, group in (".,", ",.")
}
_WITH_UNIT = re.compile(rf"([$€£¥]?) ?([-+.,]*\d(?:[\d.,'\u2019]|\s(?=\d))*{_EXPONENT})\s*(\D.*)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}(?:\.\d+)?")


class Marks(NamedTuple):
    """What is known of the decimal mark in a column."""

    seen: set[str]
    stated: bool = False  # the user named it


TYPED = Marks({"."})  # on a command line


def readings(text: str) -> dict[str, float]:
    """The number that `text` is under each decimal mark that fits it."""
    text = " ".join(text.translate(_ASCII).split())
    return {
        mark: float(re.sub(rf"[^-+\de{mark}]", "", text.lower().replace("d", "e")).replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def marks_in(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks that some of the cells prove."""
    found = (readings(cell) or readings(_split_unit(cell)[0]) for cell in cells if isinstance(cell, str))
    return {mark for fits in found if len(fits) == 1 for mark in fits}


def read_number(cell: Cell, marks: Marks, unit: str = "") -> float:
    """The number in a cell, which may end in its `unit`.

    1,234 is read as a decimal only if the comma is the only mark seen, and as a thousand only if the user stated that
    the point is the mark.
    """
    if not isinstance(cell, str | bool):
        return float(cell)
    text, written_unit = str(cell), ""
    if not (fits := readings(text)):
        text, written_unit = _split_unit(text)
        fits = readings(text)
    if not fits:
        hint = "; write a negative one as -1.5" if re.fullmatch(r"\([\d.,]+\)|[\d.,]+-", str(cell)) else ""
        raise ValueError(f"{cell!r} is not a number{hint}")
    if written_unit and not (unit and same_unit(written_unit, unit)):
        wanted = f" in {unit}" if unit else ""
        extra = "the % sign or format" if written_unit == "%" else repr(written_unit)
        remedy = "" if unit else f"; write it without {extra}, or put that in brackets in its heading"
        raise ValueError(f"{cell!r} is not a number{wanted}{remedy}")
    if len(set(fits.values())) == 1:
        return next(iter(fits.values()))
    if len(marks.seen) == 1 and (marks.stated or min(marks.seen) in text):
        return fits[min(marks.seen)]
    low, high = sorted(fits.values(), key=abs)
    raise ValueError(f"{cell!r} may be {low:g} or {high:g}; name the decimal mark with --decimal . or --decimal ,")


@dataclass
class CutNumbers:
    """Finds numbers that their own comma cut in two, which pushes the rest of the row one cell to the right.

    5,120 is more often two numbers than one, so something else must be amiss too. Columns are given by position.
    """

    rows: Sequence[Sequence[Cell]]  # each as wide as the header
    widths: Sequence[int]  # the cells that each had in the file
    parameters: Mapping[int, Parameter]
    needed: Set[int]  # the columns of parameters and results
    counts: Set[int]  # those that number the rows
    notes: Set[int]
    wordy: Set[int]  # further ones that mostly hold words
    decimal_commas: bool  # whether there may be any

    def in_row(self, row: int) -> dict[int, str]:
        """The suspects, by the column where each starts."""
        cells, width = list(map(str, self.rows[row])), self.widths[row]
        starts = [i for i, cell in enumerate(cells[:-1]) if cell.lstrip("+-").isdecimal() and i not in self.counts]
        pairs = {index: f"{cells[index]},{_split_unit(cells[index + 1])[0]}" for index in starts}
        return {
            index: pair
            for index, pair in pairs.items()
            if (self._are_thousands(index, pair, cells, width) or self._is_decimal(index, pair, cells, width))
            and self._rest_fits(index, cells)
        }

    def _are_thousands(self, index: int, pair: str, cells: list[str], width: int) -> bool:
        if not _THOUSANDS.fullmatch(pair):
            return False
        fits_cut, fits_whole = (self._is_inside(index, readings(text)["."]) for text in (cells[index], pair))
        if fits_cut != fits_whole:
            return fits_whole
        after = index + 1
        is_padded = cells[after][0] == "0" and after in self.needed and not self._is_choice(after)  # as in 1,050
        all_overflow = width > len(cells) and cells[-1] != "" and index in self._always_thousands
        return is_padded or all_overflow or self._is_pushed(index, cells, width, self.notes | self.wordy)

    def _is_decimal(self, index: int, pair: str, cells: list[str], width: int) -> bool:
        if not (self.decimal_commas and cells[index + 1][:1].isdecimal()):
            return False
        if isinstance(self.parameters.get(index), Int) or not self._is_pushed(index, cells, width, self.notes):
            return False
        number = readings(pair).get(",")
        goes_on_with_points = any(marks_in([cell]) == {"."} for cell in cells[index:])
        return number is not None and self._is_inside(index, number) and not goes_on_with_points

    def _is_pushed(self, index: int, cells: list[str], width: int, for_words: Set[int]) -> bool:
        """Whether the row is longer than others, or has a number where words belong, to the right of this column."""
        if width > len(cells) and cells[-1] and width > self._least_width:
            return True
        spare = for_words | {width - 1} if width > self._usual_width else for_words
        return index <= max(self.needed) and any(
            index < i < len(cells) and readings(cells[i]) for i in spare - self.needed
        )

    def _rest_fits(self, index: int, cells: list[str]) -> bool:
        """Whether the later parameters would still be numbers, with the two cells joined."""
        moved = [*cells[1:], ""]
        later = (i for i in self.parameters if i > index and not self._is_choice(i))
        return all(not moved[i] or readings(_split_unit(moved[i])[0]) for i in later)

    def _is_choice(self, index: int) -> bool:
        return isinstance(self.parameters.get(index), Choice)

    def _is_inside(self, index: int, number: float) -> bool:
        parameter = self.parameters.get(index)
        if isinstance(parameter, Choice):
            return any(number in readings(str(choice)).values() for choice in parameter.choices)
        return parameter is None or parameter.low <= number <= parameter.high

    @cached_property
    def _least_width(self) -> int:
        return min(self.widths)

    @cached_property
    def _usual_width(self) -> int:
        return Counter(sorted(self.widths)).most_common(1)[0][0]

    @cached_property
    def _always_thousands(self) -> set[int]:
        starts = range(len(self.rows[0]) - 1)
        return {i for i in starts if all(_THOUSANDS.fullmatch(f"{row[i]},{row[i + 1]}") for row in self.rows)}


def _split_unit(text: str) -> tuple[str, str]:
    """A number's text, and the unit after it or the currency before it."""
    match = _WITH_UNIT.fullmatch(text.translate(_ASCII).strip())
    return (match[2], match[1] + (match[3] or "")) if match and match[3] != "-" else (text, "")
