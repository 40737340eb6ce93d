"""Numbers as people write them. Where a spelling has two readings, nothing is guessed."""

import re
from collections.abc import Iterable

from gasbfo.store.sheets import Cell

_EXPONENT = r"(?:[eEdD][+-]?\d+)?"
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}"
    )
    for mark, group in (".,", ",.")
}


def readings(text: str) -> dict[str, float]:
    """The number that `text` is under each decimal mark that fits it."""
    text = " ".join(text.replace("\u2212", "-").split())
    return {
        mark: float(re.sub(rf"[^-+\de{mark}]", "", text.lower().replace("d", "e")).replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def marks_in(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks that some of the cells prove."""
    found = (readings(cell) for cell in cells if isinstance(cell, str))
    return {mark for fits in found if len(fits) == 1 for mark in fits}


def read_number(cell: Cell, marks: set[str], unit: str = "", *, stated: bool = False) -> float:
    """The number in a cell, which may end in its `unit`.

    1,234 is read as a decimal only if the comma is the sole one of `marks`, and as a thousand only if the user
    `stated` that the point is.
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
    if len(marks) == 1 and (stated or min(marks) in text):
        return fits[min(marks)]
    low, high = sorted(fits.values(), key=abs)
    raise ValueError(f"{cell!r} may be {low:g} or {high:g}; name the decimal mark with --decimal . or --decimal ,")
