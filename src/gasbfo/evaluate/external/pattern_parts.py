"""Taking a pattern apart, to find a metric's place also where it holds no number.

`re` has no public way to do that, so this works on the trees of its parser: lists of (operation, argument).
"""

import re
from collections.abc import Iterator
from itertools import groupby
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from gasbfo.evaluate.external.numerals import NO_NUMBER

type Items = list[tuple[Any, Any]]

_REPEATS = (_parser.MAX_REPEAT, _parser.MIN_REPEAT, _parser.POSSESSIVE_REPEAT)
_NO_NUMBER: Items = list(_parser.parse(NO_NUMBER))
_BITS_OF_NUMBERS = ("1", "11", "111", ".", "-", ".1", "1.1", "e-1", "e-01", "E-01", "1.1e-01", "1.1E-01")


class Parts:
    """What stands `before` and `after` a pattern's one group."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._tree = _parser.parse(pattern.pattern, pattern.flags)
        self.whole: Items = list(self._tree)
        self.before, self.after = self._split(self.whole) or ([], [])

    def compile(self, items: Items) -> re.Pattern[str]:
        return _compiler.compile(self._nested(items))

    def key(self, items: Items) -> re.Pattern[str]:
        """The longest fixed text in any match, which rules a line out quickly."""
        runs = [list(run) for is_fixed, run in groupby(items, lambda item: item[0] is _parser.LITERAL) if is_fixed]
        return self.compile(max(runs, key=len, default=[]))

    def is_gap(self, item: tuple[Any, Any]) -> bool:
        """Whether it is filling, such as \\s* or .*?, and not text that names the number."""
        return self._takes(item, " ") and (item[0] in _REPEATS or not any(self._takes(item, sign) for sign in "=:"))

    def without_last_gap(self, items: Items) -> Items:
        while items and self.is_gap(items[-1]):
            items = items[:-1]
        if items and items[-1][0] is _parser.BRANCH:
            branches = [self._nested(self.without_last_gap(list(branch))) for branch in items[-1][1][1]]
            return [*items[:-1], (_parser.BRANCH, (None, branches))]
        return items

    def loosened(self, items: Items) -> Items:
        """The same, but the other numbers of the line may have diverged too."""
        loose: Items = []
        for is_numeric, run in groupby(items, self._is_numeric):
            if is_numeric:
                loose.append((_parser.BRANCH, (None, [self._nested(list(run)), self._nested(_NO_NUMBER)])))
            else:
                loose.extend(run)
        return loose

    def without_number(self) -> Items:
        """The pattern with a mark such as NaN in its group."""
        group = (_parser.SUBPATTERN, (1, 0, 0, self._nested(_NO_NUMBER)))
        return [*self.loosened(self.before), group, *self.loosened(self.after)]

    def _split(self, items: Items) -> tuple[Items, Items] | None:
        for index, (operation, argument) in enumerate(items):
            before, after = _looking_at(items[:index]), _looking_at(items[index + 1 :])
            if operation is _parser.SUBPATTERN and argument[0] == 1:
                return before, after
            for inner in _children(argument):
                if halves := self._split(inner):
                    if operation is _parser.SUBPATTERN:  # It sets flags, which both halves keep.
                        halves = self._flagged(halves[0], argument), self._flagged(halves[1], argument)
                    return before + halves[0], halves[1] + after
        return None

    def _flagged(self, items: Items, group: Any) -> Items:
        return [(_parser.SUBPATTERN, (*group[:3], self._nested([item]))) for item in items]

    def _is_numeric(self, item: tuple[Any, Any]) -> bool:
        return any(self._takes(item, bit) for bit in _BITS_OF_NUMBERS) and not self._takes(item, "N")

    def _takes(self, item: tuple[Any, Any], text: str) -> bool:
        return bool(self.compile([item]).fullmatch(text))

    def _nested(self, items: Items) -> Any:
        return _parser.SubPattern(self._tree.state, items)


def has_letters(items: Items) -> bool:
    """Whether they spell out some text, and do not only count columns or take an exponent."""
    for operation, argument in items:
        if operation is _parser.LITERAL:
            found = chr(argument).isalpha()
        elif operation is _parser.IN:  # [Cc]
            found = all(has_letters([member]) for member in argument)
        else:
            found = operation not in (*_REPEATS, _parser.ASSERT_NOT) and any(map(has_letters, _children(argument)))
        if found:
            return True
    return False


def _looking_at(items: Items) -> Items:
    """With (?<=text) and (?=text) as plain text, where that is all there is."""
    return list(items[0][1][1]) if len(items) == 1 and items[0][0] is _parser.ASSERT else items


def _children(argument: Any) -> Iterator[Items]:
    if isinstance(argument, _parser.SubPattern):
        yield list(argument)
    elif isinstance(argument, tuple | list):
        for part in argument:
            yield from _children(part)
