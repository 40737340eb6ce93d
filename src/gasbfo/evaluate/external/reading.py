"""A program's output in pieces of bounded size, however long its lines are."""

import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

_PIECE = 2**14  # Short, as a pattern such as .*Cd takes a time that grows with the square of it.
_MARGIN = 2**10  # How far to either side of its number a pattern can see in a line that is longer than a piece.


class Window(NamedTuple):
    """A line, or a part of a long one. Parts overlap, and each position of the line is `own` to one of them."""

    text: str
    own: range


def pieces(path: Path, start: int = 0) -> Iterator[str]:
    """The text from the byte `start` on."""
    with _open_text(path, start) as file:
        while piece := file.read(_PIECE):
            yield piece


def windows(path: Path) -> Iterator[Window]:
    with _open_text(path) as file:
        overlap = ""
        while text := overlap + (piece := file.readline(_PIECE)):
            goes_on = len(piece) == _PIECE and not piece.endswith("\n")
            yield Window(text, range(_MARGIN if overlap else 0, len(text) - _MARGIN if goes_on else len(text) + 1))
            overlap = text[-2 * _MARGIN :] if goes_on else ""


def last_line_start(path: Path) -> int:
    """The first byte of the last line that is not blank."""
    with path.open("rb") as file:
        end = _seek_back(file, file.seek(0, os.SEEK_END), lambda block: len(block.rstrip()))
        return _seek_back(file, end, lambda block: max(block.rfind(b"\n"), block.rfind(b"\r")) + 1)


def last_line(path: Path) -> str:
    """The last line that is not blank, or the start of it, for a message."""
    return next(pieces(path, last_line_start(path)), "").strip()


def _seek_back(file: BinaryIO, end: int, find: Callable[[bytes], int]) -> int:
    """The last position before `end` that `find` tells in a block, where it gives 0 for none."""
    while end:
        start = file.seek(max(0, end - _PIECE))
        if found := find(file.read(end - start)):
            return start + found
        end = start
    return 0


def _open_text(path: Path, start: int = 0) -> io.TextIOWrapper:
    file = path.open("rb")
    file.seek(start)
    return io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
