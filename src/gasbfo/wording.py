"""Pieces of text that messages, tables and the report share."""

import re

LONGEST_LINE = 300  # characters of another program's text: room for a sentence or two
_TERMINAL_CODES = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?"  # colours, and moves of the cursor
    r"|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?"  # titles and links
    r"|\x1b[ -/]*[0-~]"  # character sets and the like
)


def without_terminal_codes(text: str) -> str:
    return _TERMINAL_CODES.sub("", text)


def one_line(text: str, limit: int = LONGEST_LINE) -> str:
    """`text` on one line of at most `limit` printable characters, so that it cannot steer a terminal."""
    start = without_terminal_codes(text[: 4 * limit])  # room for the blanks and codes that go
    line = " ".join("".join(c if c.isprintable() else " " for c in start).split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def plural(number: int, one: str, several: str = "") -> str:
    """The form that agrees with the number. By default the plural adds an s."""
    return one if number == 1 else several or f"{one}s"


def count(number: int, one: str, several: str = "") -> str:
    """As in "1 trial" and "2 trials are"."""
    return f"{number:,} {plural(number, one, several)}"
