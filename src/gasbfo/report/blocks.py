"""What a section is made of. All text is plain: the template escapes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from gasbfo.report.picture import Picture


class Cell(NamedTuple):
    text: str = ""
    exact: str = ""  # the unrounded value, shown on hover and used for sorting
    numeric: bool = False
    note: str = ""  # small print below the text
    colour: str = ""  # of a dot before the text


class Gauge(NamedTuple):
    """A cell that shows a place, and a stretch around it, within a range. Positions run from 0 to 1."""

    low: str
    high: str
    at: float
    start: float
    end: float


Row = Sequence[str | Cell | Gauge]


@dataclass
class Table:
    kind: ClassVar = "table"
    head: Sequence[str]
    rows: Sequence[Row]
    sortable: bool = False
    marks: Mapping[int, str] = frozendict()  # a class for some rows
    picks: Sequence[str] = ()  # for each row, the text to copy when it is picked


@dataclass
class Chart:
    kind: ClassVar = "chart"
    name: str
    caption: str
    draw: Callable[[], Picture]


@dataclass
class Verbatim:
    kind: ClassVar = "verbatim"
    text: str
    copyable: bool = False


@dataclass
class Heading:
    kind: ClassVar = "heading"
    text: str


@dataclass
class Fold:
    """Blocks that show when their summary is clicked."""

    kind: ClassVar = "fold"
    summary: str
    blocks: Sequence[Block]
    open: bool = False


Tone = Literal["plain", "good", "heed"]
Block = str | Table | Chart | Verbatim | Heading | Fold


@dataclass
class Section:
    name: str
    question: str
    answer: str
    blocks: Sequence[Block] = ()
    tone: Tone = "plain"
