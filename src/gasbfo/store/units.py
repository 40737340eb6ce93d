"""Whether two spellings mean one unit. Nothing is ever converted, and a word that pint lacks equals only itself."""

import math
import re
import unicodedata
from functools import cache, lru_cache
from typing import Any, NamedTuple

lazy import pint

LONGEST = 60  # characters; "milligrams per kilogram per day" is half that

_WORD = re.compile(r"[^\W\d]+")
_POWER = re.compile(r"(?<=[^\W\d])(?:\^|\*\*)?(-?\d)(?![\d^]|\*\*|\.\d)")  # m2, s-1, m^3
# What pint's parser may see. It computes whatever arithmetic it is given, and 9**9**9 takes hours.
_PRODUCT = re.compile(r"(?:1 ?/)?(?:[^\W\d](?:\*\*-?\d)?|[%°/() ]|\*(?!\*))+")
_RESPELLINGS = (
    (re.compile(r"(?i)(?:° ?|\bo|\bdeg(?:rees?)?[ ._]*)(c|f)(?:elsius|ahrenheit)?\b"), lambda m: f"°{m[1].upper()}"),
    (re.compile(r"[ .-]+%"), "%"),
    (re.compile(r"[\u00b7\u22c5]|\.(?=[^\W\d])"), "*"),
    (re.compile(r"\br(?:ev)?/min\b"), "rpm"),
    (re.compile(r"^/"), "1/"),
)
_LOOKALIKES = str.maketrans({"\u00ba": "°", "\u02da": "°", "\u207b": "-", "\u2212": "-"})


class _Measure(NamedTuple):
    size: float  # in base units
    base: Any  # those units
    zero: float  # where its scale starts, in base units
    ratio_of: frozenset[Any]  # the dimensions that cancel, which tell g/kg from mL/L


def same_unit(first: str, second: str) -> bool:
    """Whether a number means the same in both, as in mg/mL and g/L."""
    first, second = _tidy(first), _tidy(second)
    if first == second:
        return True
    ours, theirs = _measure(first), _measure(second)
    if ours is None or theirs is None:
        return False
    same_kind = (ours.base, ours.ratio_of) == (theirs.base, theirs.ratio_of)
    return same_kind and math.isclose(ours.size, theirs.size) and math.isclose(ours.zero, theirs.zero)


def is_unit(text: str) -> bool:
    return _measure(_tidy(text)) is not None


def _tidy(unit: str) -> str:
    unit = " ".join(unicodedata.normalize("NFKC", unit.translate(_LOOKALIKES)).split())
    for spelling, usual in _RESPELLINGS:
        unit = spelling.sub(usual, unit)
    return unit


@lru_cache
def _measure(unit: str) -> _Measure | None:
    expression = _POWER.sub(r"**\1", unit)
    if len(unit) > LONGEST or not _PRODUCT.fullmatch(expression):
        return None
    registry = _registry()
    try:
        expression = _WORD.sub(lambda word: _known_case(word[0]), expression)
        parsed = registry.parse_units(expression)
        size, base = registry.get_root_units(parsed)
        zero = registry.Quantity(0.0, parsed).to_root_units().magnitude
        words = _WORD.findall(expression) if parsed.dimensionless else []
        ratio_of = frozenset(registry.get_dimensionality(word) for word in words if word in registry)
        return _Measure(float(size), base, zero, frozenset(filter(None, ratio_of)))
    except Exception:  # pint passes on the errors of Python's tokenizer, and its own failed assertions
        return None


def _known_case(word: str) -> str:
    """RPM and Hours in lower case, but never a word with a prefix: MOhm is not mohm."""
    readings = _registry().parse_unit_name
    is_plain_name = len(word) > 2 and any(not prefix for prefix, _, _ in readings(word.lower()))
    return word.lower() if is_plain_name and not readings(word) else word


@cache
def _registry() -> Any:
    return pint.UnitRegistry()
