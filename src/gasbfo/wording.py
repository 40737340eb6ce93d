"""Pieces of text that messages, tables and the report share."""

import re

_TERMINAL_CODES = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?"  # colours, and moves of the cursor
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?"  # titles and links
    r"|\x1b[ -/]*[0-~]"  # character sets and the like
)


def without_terminal_codes(text: str) -> str:
    return _TERMINAL_CODES.sub("", text)


def plural(number: int, one: str, several: str = "") -> str:
    """The form that agrees with the number. By default the plural adds an s."""
    return one if number == 1 else several or f"{one}s"


def count(number: int, one: str, several: str = "") -> str:
    """As in "1 trial" and "2 trials are"."""
    return f"{number:,} {plural(number, one, several)}"
