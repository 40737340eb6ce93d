"""Numbers as solvers print them, and what they print in place of one."""

import re

# Fortran writes 1.0D+03, and drops the letter from a three-digit exponent: 1.0-100.
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))(?:[edq]([-+]?\d+)|([-+]\d{3}))?", re.IGNORECASE)
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)
# All that belongs to a number in running text, also what spoils it: a decimal comma, 1.#QNAN, a cut exponent.
_IN_TEXT = re.compile(
    rf"(?<![\d.])(?:(?<!,)[-+]?\d+,\d+(?![,.\d])|(?!(?<=\w)[-+]){_NUMBER.pattern}(?:#\w*|(?:e|[ed][-+])(?!\w))?)",
    re.IGNORECASE,
)
NO_NUMBER = r"(?i:(?<![a-z*])[-+]?(?:[qs]?nan[qs]?(?:\(\w*\))?|inf(?:inity)?|1\.#\w+|\*{3,}|diverg\w+)(?![a-z*]))"


def parse_number(text: str) -> float | None:
    """A number as C or Fortran prints it, or None."""
    text = text.strip()
    if (match := _NUMBER.fullmatch(text)) and (not match[3] or "." in match[1]):
        return float(f"{match[1]}e{match[2] or match[3] or 0}")
    return float(text) if _NOT_FINITE.fullmatch(text) else None


def whole_number(text: str, start: int, end: int) -> str:
    """`text[start:end]`, with the rest of a number that it is part of: 1.5 or 07 of 1.5e-07, or 0 of 0,5."""
    for number in _IN_TEXT.finditer(text):
        if number.start() <= start < number.end():
            return text[number.start() : max(end, number.end())]
    return text[start:end]
