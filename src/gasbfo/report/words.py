"""Values as people read them."""

import json
import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from gasbfo.report.blocks import Cell
from gasbfo.report.text import cut, shortened
from gasbfo.space.parameters import Choice
from gasbfo.space.space import Space
from gasbfo.store.table_out import spell
from gasbfo.wording import count

DIGITS = 6  # in tables
FEW_DIGITS = 4  # in sentences
LONGEST_CELL = 200


def rounded(number: float, digits: int) -> float:
    """Whole numbers of the type int stay as they are, and so does what would round up to infinity."""
    near = float(f"{number:.{digits}g}")
    return near if isinstance(number, float) and math.isfinite(near) else number


def value(of: Any, digits: int = DIGITS) -> str:
    return f"{of:.{digits}g}" if isinstance(of, float) else str(spell(of))


def exact(of: Any) -> str:
    """With all of its digits, and no more."""
    short = value(of)
    return repr(float(of)) if isinstance(of, float) and float(short) != of else short


def distinct(numbers: list[float], fewest: int = FEW_DIGITS) -> list[str]:
    """With as many digits as it takes to tell them apart."""
    spellings = ([exact(rounded(number, digits)) for number in numbers] for digits in range(fewest, 18))
    return next(texts for texts in spellings if len(set(texts)) == len(set(numbers)))


def cell(of: Any, shown: str | None = None) -> Cell:
    if type(of) is float:  # most cells of a large table
        return Cell(shown or value(of), repr(of), True)
    text, whole = shown or cut(value(of), LONGEST_CELL), cut(value(of), 10 * LONGEST_CELL)
    return Cell(text, whole if whole != text else "", isinstance(of, int | float) and not isinstance(of, bool))


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def cost(amount: float) -> str:
    """As in "12.5 full evaluations"."""
    text = f"{amount:,.2f}".rstrip("0").rstrip(".") if amount >= 1 else f"{amount:.2g}"
    return f"{text} full evaluation{'s' * (text != '1')}"


def series(items: Iterable[str], most: int = 5, last: str = "and") -> str:
    """As in "a, b and c"."""
    words = list(items)
    if len(words) > most + 1:
        words = [*words[:most], count(len(words) - most, "other")]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def unit(space: Space, name: str) -> str:
    """With a space before it, or empty."""
    return f" {space.parameters[name].unit}".rstrip() if name in space.parameters else ""


def heading(space: Space, name: str) -> str:
    return f"{name} [{units.strip()}]" if (units := unit(space, name)) else name


def level(space: Space, name: str, of: Any, longest: int = 60) -> str:
    """A parameter's or a metric's value, unrounded. A long label is cut so that it differs from the other choices."""
    text = exact(of)
    if isinstance(of, float):
        return text
    return _labels(space, name, longest).get(text) or cut(text, longest)


@lru_cache(maxsize=64)  # a table asks for each of its cells, and a Choice may have thousands of labels
def _labels(space: Space, name: str, longest: int) -> dict[str, str]:
    parameter = space.parameters.get(name)
    return shortened(map(exact, parameter.choices), longest) if isinstance(parameter, Choice) else {}


def setting(space: Space, values: Mapping[str, Any], most: int = 8) -> str:
    """As in "x = 0.5 m, y = 2". Round the values first."""
    parts = [f"{name} = {level(space, name, each)}{unit(space, name)}" for name, each in list(values.items())[:most]]
    return ", ".join(parts) + ", …" * (len(values) > most)


def to_copy(space: Space, point: Mapping[str, Any], indent: int | None = None) -> str:
    """A setting as JSON in full precision. What the page would leave out or change is written as an escape."""
    text = json.dumps(space.params_to_plain(point), indent=indent, ensure_ascii=False)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char == "\n" else json.dumps(char)[1:-1] for char in text)
