"""Following a pattern through a log. Its last place decides, whether or not the pattern matches there."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from gasbfo.evaluate.external.numerals import NO_NUMBER, whole_number
from gasbfo.evaluate.external.pattern_parts import Items, Parts, has_letters
from gasbfo.evaluate.external.reading import Window

_NO_NUMBER = re.compile(NO_NUMBER)
_ALARM = re.compile(rf"{NO_NUMBER}|\b(?i:not|n/a|none|null|undefined|invalid|error|fail\w*|overflow\w*)\b")
_WORD_OR_NOTHING = re.compile(r"""[-.,;/()\[\]'"]*([^\W\d]|$)""")
_ALARM_REACH = 3  # Words, as in "Cd computation has failed".


@dataclass(slots=True)
class Place:
    """Where in a line the number is, or should be."""

    line: str
    start: int
    end: int
    match: re.Match[str] | None = None
    """None where only the pattern's text stands."""
    extent: slice | None = None
    """The part of the line in which the number may go on, beyond what the pattern took."""

    @property
    def seen(self) -> str:
        if self.extent is None:
            return self.line[self.start : self.end]
        return whole_number(self.line[self.extent], self.start - self.extent.start, self.end - self.extent.start)

    @property
    def excerpt(self) -> str:
        return self.line[max(0, self.start - 100) : self.start + 100].strip()

    def is_shaped_like(self, other: Place) -> bool:
        """Whether it is the same line but for its numbers, or such a line cut short."""
        opening, other_opening = (re.sub(r"[\W\d]+", "", place.line[: place.start]) for place in (self, other))
        return opening == other_opening and len(self.line[self.end :].split()) <= len(other.line[other.end :].split())


class Tracker:
    """`last` is the pattern's last place in the lines seen so far.

    A place is where the pattern's label stands: its text before the group, or else its text after the group. A
    pattern with no text has its places where it matches, or would if NaN and the like were numbers.
    """

    def __init__(self, pattern: re.Pattern[str]) -> None:
        parts = Parts(pattern)
        self.pattern, self._key = pattern, parts.key(parts.whole)
        self.last: Place | None = None
        self._result: Place | None = None
        self._place_of: Callable[[re.Match[str]], Place | None]
        lead = parts.without_last_gap(parts.before)
        label: Items
        if has_letters(lead):
            label, self._place_of = parts.loosened(lead), self._after_label
        elif has_letters(parts.after):
            label, self._place_of = parts.loosened(parts.after), self._before_label
        else:
            label, self._place_of = parts.without_number(), lambda mark: Place(mark.string, *mark.span(1))
        self._label, self._label_key = parts.compile(label), parts.key(label)
        self._lead = parts.compile(lead) if lead else None
        self._says_what_follows = bool(parts.after) and not parts.is_gap(parts.after[0])

    def see(self, window: Window) -> None:
        line, own = window
        start = 1 if own.start else 0  # So that ^ does not match in the middle of a long line.
        matched_to = -1
        if self._key.search(line):
            for match in self.pattern.finditer(line, start):
                if (place := self._matched(match)).start in own and not self._is_word_of_a_sentence(place):
                    self.last = self._result = place
                    matched_to = max(match.end(1), place.end)
        if self._label_key.search(line):
            for label in self._label.finditer(line, start):
                other = self._place_of(label) if label.end() > matched_to else None
                if other and other.start in own and other.start >= matched_to:
                    self.last = other

    def _matched(self, match: re.Match[str]) -> Place:
        line = match.string
        start, end = match.span(1)
        if start == end:  # The group is empty, or in a branch that was not taken.
            return Place(line, match.end(), match.end())
        leads = self._lead.finditer(line, match.start(), start) if self._lead else ()
        lead_end = max((lead.end() for lead in leads), default=start if self._lead else 0)
        if self._lead and (skipped := _NO_NUMBER.search(line, lead_end, start)):  # Cd.*?(\d+) in "Cd = NaN at step 7"
            return Place(line, *skipped.span())
        limit = end if self._says_what_follows and match.end() > end else None
        return Place(line, start, end, match, slice(lead_end, limit))

    def _is_word_of_a_sentence(self, place: Place) -> bool:
        """Whether a group such as (\\S+) took a word or a full stop, where the label only happens to stand."""
        has_digits = any(map(str.isdigit, place.line[place.start : place.end]))
        return place.match is not None and not has_digits and self._is_mention(place)

    def _after_label(self, label: re.Match[str]) -> Place | None:
        line, end = label.string, label.end()
        word = re.compile(r"\s*(\S*)").match(line, end)
        assert word
        place = Place(line, *word.span(1))
        is_longer_name = re.fullmatch(r"\w\w", line[end - 1 : end + 1]) and not _NO_NUMBER.match(line, end)
        return None if is_longer_name or self._is_mention(place) else place

    def _before_label(self, label: re.Match[str]) -> Place | None:
        line = label.string
        before = line[: label.start()].rstrip()
        word = "".join(before.rsplit(maxsplit=1)[-1:])
        place = Place(line, len(before) - len(word), len(before))
        borders = (line[border - 1 : border + 1] for border in label.span())
        is_longer_name = any(map(str.isalpha, (pair for pair in borders if len(pair) == 2)))
        return None if (is_longer_name and not _NO_NUMBER.search(word)) or self._is_mention(place) else place

    def _is_mention(self, place: Place) -> bool:
        """Whether the label stands in a header or a sentence, as in "Wrote Cd to forces.dat". In doubt, it does not."""
        line = place.line
        is_assignment = line[: place.start].rstrip().endswith(("=", ":")) or line[place.end :].lstrip().startswith("=")
        words = line[place.start :].split(maxsplit=_ALARM_REACH)[:_ALARM_REACH]
        if is_assignment or not _WORD_OR_NOTHING.match(line[place.start : place.end]) or _ALARM.search(" ".join(words)):
            return False
        return self._result is None or not place.is_shaped_like(self._result)
