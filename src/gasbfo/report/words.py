"""Values as people read them."""

from collections.abc import Iterable, Mapping
from typing import Any

from gasbfo.report.blocks import Cell
from gasbfo.space.space import Space
from gasbfo.store.sheets import plain_text
from gasbfo.store.table_out import spell


def value(of: Any, digits: int = 6) -> str:
    return f"{of:.{digits}g}" if isinstance(of, float) else str(spell(of))


def distinct(numbers: list[float], fewest: int = 4) -> list[str]:
    """With as many digits as it takes to tell them apart."""
    spellings = (
        [repr(float(value(number, digits))).removesuffix(".0") for number in numbers] for digits in range(fewest, 18)
    )
    return next(texts for texts in spellings if len(set(texts)) == len(set(numbers)))


def cell(of: Any, longest: int = 200) -> Cell:
    if type(of) is float:  # most cells of a large table
        return Cell(value(of), repr(of), True)
    text, exact = cut(value(of), longest), cut(str(spell(of)), 10 * longest)
    return Cell(text, exact if exact != text else "", isinstance(of, int | float) and not isinstance(of, bool))


def cut(text: str, longest: int) -> str:
    text = " ".join(plain_text(text).split())
    return text if len(text) <= longest else text[: longest - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def series(items: Iterable[str], most: int = 5, last: str = "and") -> str:
    """As in "a, b and c"."""
    words = list(items)
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} others"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def unit(space: Space, name: str) -> str:
    """With a space before it, or empty."""
    return f" {getattr(space.parameters.get(name), 'unit', '')}".rstrip()


def heading(space: Space, name: str) -> str:
    return f"{name} [{units.strip()}]" if (units := unit(space, name)) else name


def setting(space: Space, point: Mapping[str, Any], most: int = 8) -> str:
    parts = [f"{name} = {cut(value(each, 4), 60)}{unit(space, name)}" for name, each in list(point.items())[:most]]
    return ", ".join(parts) + ", …" * (len(point) > most)
