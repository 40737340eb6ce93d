"""Users' text made fit to show: without a terminal's codes, in its own direction, and short but still distinct."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from unicodedata import east_asian_width

from markupsafe import Markup, escape

from gasbfo.store.sheets import plain_text

_OPEN, _CLOSE, _LEFT_TO_RIGHT = "\u2068", "\u2069", "\u200e"  # Unicode's isolate, its end, and its mark
_CODES = re.compile(
    r"\\(?:x1b|033|u001b)\[[\d;]*[mK]"  # colours, as repr and JSON spell them
    r"|[\u202a-\u202e]"  # overrides, which would reverse the rest of our line
)
_ISOLATES = re.compile("[\u2066-\u2069]")
_ISOLATED = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
_LETTER = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"  # written right to left
_WORD = rf"[{_LETTER}][{_LETTER}\d_\u200c\u200d]*"
_PHRASE = re.compile(rf"({_WORD}(?:[-./…'\" ]{_WORD})*)")
_BDI = Markup("<bdi>{}</bdi>")
SHORTEST = 5  # characters, below which a label says nothing


def clean(text: str) -> str:
    return _ISOLATES.sub("", plain_text(_CODES.sub("", text)))


def cut(text: str, longest: int) -> str:
    """On one line."""
    return _cut(" ".join(clean(text).split()), longest)


def prose(text: str) -> str:
    """Sentences of a user's, each line of which keeps its own direction wherever it is quoted."""
    return "\n".join(f"{_OPEN}{line}{_CLOSE}" if _PHRASE.search(line) else line for line in clean(text).split("\n"))


def markup(text: str) -> Markup:
    """Escaped for the page. Right-to-left names and prose are set apart, or they would pull our numbers in."""
    if text.isascii() and text.isprintable() and "\\" not in text:  # nearly all cells of a large table
        return escape(text)
    parts = enumerate(map(clean, _ISOLATED.split(text)))
    return Markup().join(_BDI.format(part) if place % 2 else isolated(part) for place, part in parts)


def isolated(text: str) -> Markup:
    """As `markup`, but no character is removed, so that a copy is exact."""
    return Markup().join(_BDI.format(part) if place % 2 else part for place, part in enumerate(_PHRASE.split(text)))


def drawn(text: str) -> str:
    """For a figure: not read as mathematics, and with each right-to-left name closed off."""
    return _PHRASE.sub(rf"{_LEFT_TO_RIGHT}\1{_LEFT_TO_RIGHT}", clean(text)).replace("$", r"\$")


def breadth(text: str) -> float:
    """In small letters. A capital takes more room, and a Chinese character is square."""
    return sum(1.7 if east_asian_width(char) in "WF" else 1.25 if char.isupper() else 1 for char in text)


def shortened(texts: Iterable[str], longest: int) -> dict[str, str]:
    """A label for each text. Those that begin alike lose part of their start, so that no two labels are equal."""
    lines = {text: " ".join(clean(text).split()) for text in texts}
    labels = _apart(list(dict.fromkeys(lines.values())), longest)
    return {text: labels[line] for text, line in lines.items()}


def _apart(lines: list[str], longest: int) -> dict[str, str]:
    alike = defaultdict(list)
    for line in lines:
        alike[_cut(line, longest)].append(line)
    labels = {}
    for label, group in alike.items():
        if len(group) == 1:
            labels[group[0]] = label
        elif longest < SHORTEST:
            labels |= {line: f"{label}{number}" for number, line in enumerate(group, 1)}
        else:
            head = group[0][: longest // 4] + "…"
            room, shared = longest - len(head), _shared(group)
            # Go on from the word that differs, or earlier if the ends then still fit whole.
            word = len(re.split(r"[\W_]", group[0][:shared])[-1])
            start = min(shared - min(word, room // 3), max(map(len, group)) - room)
            ends = _apart([line[start:] for line in group], room)
            labels |= {line: head + ends[line[start:]] for line in group}
    if len(set(labels.values())) < len(labels):  # two groups met, having lost what told them apart
        return {line: f"{label} ({number})" for number, (line, label) in enumerate(labels.items(), 1)}
    return labels


def _cut(line: str, longest: int) -> str:
    return line if len(line) <= longest else line[: longest - 1] + "…"


def _shared(lines: list[str]) -> int:
    """The length of their common start."""
    columns = zip(min(lines), max(lines), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], columns)))
