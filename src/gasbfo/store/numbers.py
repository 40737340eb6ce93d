"""Numbers as people write them. Where a spelling has two readings, nothing is guessed."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from gasbfo.store.sheets import Cell

_ASCII = {0x2212: "-"} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}  # the minus sign; full-width forms
_EXPONENT = r"(?:[eEdD][+-]?\d+)?"
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}"
    )
    for mark, group in (".,", ",.")
}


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
    found = (readings(cell) for cell in cells if isinstance(cell, str))
    return {mark for fits in found if len(fits) == 1 for mark in fits}


def read_number(cell: Cell, marks: Marks, unit: str = "") -> float:
    """The number in a cell, which may end in its `unit`.

    1,234 is read as a decimal only if the comma is the only mark seen, and as a thousand only if the user stated that
    the point is the mark.
    """
    if not isinstance(cell, str | bool):
        return float(cell)
    text = str(cell).strip().removesuffix(unit)
    fits = readings(text)
    if len(set(fits.values())) == 1:
        return next(iter(fits.values()))
    if not fits:
        hint = "; write it without the % sign or format" if text.endswith("%") else ""
        raise ValueError(f"{cell!r} is not a number{hint}")
    if len(marks.seen) == 1 and (marks.stated or min(marks.seen) in text):
        return fits[min(marks.seen)]
    low, high = sorted(fits.values(), key=abs)
    raise ValueError(f"{cell!r} may be {low:g} or {high:g}; name the decimal mark with --decimal . or --decimal ,")
