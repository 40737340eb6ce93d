"""What a cell or an argument holds: a number, a choice or a state. Where it has two readings, nothing is guessed."""

import math
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

from gasbfo.space.parameters import Choice, Parameter
from gasbfo.store.sheets import Cell, plain_text
from gasbfo.store.table_out import spell
from gasbfo.store.trial import Note, State
lazy from gasbfo.store.units import same_unit

FAILURES = {
    **dict.fromkeys(("failed", "fail", "nan", "-nan", "+nan", "nan(ind)", "-nan(ind)"), math.nan),
    **dict.fromkeys(("inf", "+inf", "infinity", "+infinity"), math.inf),
    **dict.fromkeys(("-inf", "-infinity"), -math.inf),
}
BLANKS = {"-", "--", "\u2013", "\u2014", "n/a", "na", "<na>", "#n/a", "nan", "null", "none"}  # for "does not apply"
_ASCII = {0x2212: "-"} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}  # the minus sign; full-width forms
_EXPONENT = r"(?:[eEdD][+-]?\d+)?"
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}"
    )
    for mark, group in (".,", ",.")
}
# Most decimals, as programs write them. With three digits after it, the mark may be a thousands separator.
_PLAIN_DECIMAL = re.compile(r"-?[0-9]+([.,])(?:[0-9]{4,}|[0-9]{1,2})(?:e[+-]?[0-9]+)?")
_USUAL_MARK = {",": ".", ";": ","}  # by delimiter
_SAME_NUMBER = 1e-9  # the share by which a respelled number may differ; spreadsheets keep ten digits or more
_WITH_UNIT = re.compile(rf"([$€£¥]?) ?([-+.,]*\d(?:[\d.,'\u2019]|\s(?=\d))*{_EXPONENT})\s*(\D.*)?")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_STOPPED = ("pruned", "stopped", "earlystopped")
# The words of Optuna, Ax, Ray Tune, W&B, MLflow, Hyperopt, SMAC, Katib, Slurm and people.
_STATE_WORDS: dict[State, str] = {
    "complete": "complete completed finished done ok success successful succeeded terminated converged passed pass "
    "valid good measured",
    # A run that was stopped early has a value from an early step, which says nothing unless that step is known.
    "failed": "failed fail failure error errored crashed crash killed pruned stopped earlystopped aborted abort "
    "interrupted timeout timedout memout outofmemory oom nodefail bootfail deadline preempted diverged notconverged "
    "unconverged invalid infeasible incomplete bad",
    "pending": "pending running waiting queued scheduled staged candidate dispatched submitted new created planned "
    "todo started active inprogress ongoing paused suspended preempting stopping completing requested",
    "dropped": "dropped abandoned cancelled canceled usercanceled syscanceled skipped stale deleted discarded excluded",
}
_STATES = {word: state for state, words in _STATE_WORDS.items() for word in words.split()}


class Marks(NamedTuple):
    """What is known of the decimal mark in a column."""

    seen: set[str]
    stated: bool = False  # the user named it
    remedy: str = "name the decimal mark with --decimal . or --decimal ,"  # for a number with two readings


TYPED = Marks({"."})  # on a command line


def readings(text: str) -> dict[str, float]:
    """The number that `text` is under each decimal mark that fits it."""
    if text.isdecimal():  # most cells, and several times faster
        return dict.fromkeys(_SPELLINGS, float(text))
    if plain := _PLAIN_DECIMAL.fullmatch(text):
        return {plain[1]: float(text.replace(",", "."))}
    text = " ".join(text.translate(_ASCII).split())
    return {
        mark: float(re.sub(rf"[^-+\de{mark}]", "", text.lower().replace("d", "e")).replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def marks_in(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks that some of the cells prove."""
    found = (readings(cell) or readings(split_unit(cell)[0]) for cell in cells if isinstance(cell, str))
    return {mark for fits in found if len(fits) == 1 for mark in fits}


def usual_marks(proven: set[str], delimiter: str) -> set[str]:
    """The decimal marks for a column that proves none, given those that the table's other numbers prove."""
    usual = proven or {_USUAL_MARK.get(delimiter, ".")}
    return usual | {"."} if delimiter in (",", "") else usual


def read_truth(cell: Cell) -> bool | None:
    return _TRUTHS.get(str(cell).casefold())


def read_number(cell: Cell, marks: Marks, unit: str = "") -> float:
    """The number in a cell, which may end in its `unit`.

    1,234 is read as a decimal only if the comma is the only mark seen, and as a thousand only if the user stated that
    the point is the mark.
    """
    if not isinstance(cell, str | bool):
        return float(cell)
    text, written_unit = str(cell), ""
    if not (fits := readings(text)):
        text, written_unit = split_unit(text)
        fits = readings(text)
    if not fits:
        hint = "; write a negative one as -1.5" if re.fullmatch(r"\([\d.,]+\)|[\d.,]+-", str(cell)) else ""
        raise ValueError(f"{cell!r} is not a number{hint}")
    if written_unit and not (unit and same_unit(written_unit, unit)):
        wanted = f" in {unit}" if unit else ""
        extra = "the % sign or format" if written_unit == "%" else repr(written_unit)
        remedy = "" if unit else f"; write it without {extra}, or put that in brackets in its heading"
        raise ValueError(f"{cell!r} is not a number{wanted}{remedy}")
    if len(set(fits.values())) == 1:
        return next(iter(fits.values()))
    if len(marks.seen) == 1 and (marks.stated or min(marks.seen) in text):
        return fits[min(marks.seen)]
    low, high = sorted(fits.values(), key=abs)
    raise ValueError(f"{cell!r} may be {low:g} or {high:g}; {marks.remedy}")


def split_unit(text: str) -> tuple[str, str]:
    """A number's text, and the unit after it or the currency before it."""
    match = _WITH_UNIT.fullmatch(text.translate(_ASCII).strip())
    return (match[2], match[1] + (match[3] or "")) if match and match[3] != "-" else (text, "")


def read_state(cell: Cell) -> State | None:
    """What a word such as PRUNED, TrialState.FAIL or "failed (leak)" says of a trial; None if it is no such word."""
    return _STATES.get(_state_word(cell))


def says_stopped(cell: Cell) -> bool:
    """Whether a state is a word for a run that was stopped early on purpose."""
    return _state_word(cell) in _STOPPED


def _state_word(cell: Cell) -> str:
    text = re.sub(r"^\w*(?:state|status|statustype)\.", "", " ".join(_words(str(cell))))
    return re.sub(r"[\s_.+-]", "", re.split(r"[(:,;]| by ", text)[0])


def read_note(cell: Cell, decimal: str) -> Note:
    """A cell of text as the number or the flag that we would write just so. 007 and 1.10 stay text."""
    text = str(cell)
    if text in ("True", "False"):
        return text == "True"
    for kind in (int, float):
        with suppress(ValueError):
            number = kind(text.replace(decimal, "."))
            if str(number).replace(".", decimal) == text and abs(number) < 2**63:
                return number
    return text


def read_metric(cell: Cell, marks: Marks, unit: str = "") -> float:
    if str(cell).casefold() in FAILURES:
        return FAILURES[str(cell).casefold()]
    try:
        return read_number(cell, marks, unit)
    except ValueError as error:
        hint = (
            "" if any(map(str.isdigit, str(cell))) else ". Write 'failed' for a failure, or nothing for no result yet"
        )
        raise ValueError(f"{error}{hint}") from None


def read_parameter(cell: Cell, parameter: Parameter, marks: Marks, unit: str = "") -> object:
    """The value that the cell spells. Text that is none of the choices is returned, for the space to refuse."""
    unit = unit or parameter.unit
    if not isinstance(parameter, Choice):
        return read_number(cell, marks, unit)
    level = Labels(parameter.choices).find(cell, marks, unit)
    return cell if level is None else parameter.choices[level]


class Labels:
    """Finds the choice that a cell spells, in a time that does not grow with the number of choices."""

    def __init__(self, choices: Sequence[Any]) -> None:
        self._choices = choices
        self.texts = [plain_text(str(spell(choice))).strip() for choice in choices]
        self._by_text = _places(self.texts)

    def find(self, cell: Cell, marks: Marks, unit: str = "") -> int | None:
        """The choice's place in the list. An exact spelling comes first, then another case, a truth or a number."""
        text = str(cell)
        levels = (
            self._by_text.get(text)
            or self._by_words.get(" ".join(_words(text)))
            or self._by_truth.get(read_truth(text))
            or self._same_numbers(cell, marks, unit)
        )
        if len(levels) > 1:
            raise ValueError(f"{cell!r} may be the choice {self._choices[levels[0]]!r} or {self._choices[levels[1]]!r}")
        return levels[0] if levels else None

    @cached_property
    def _by_words(self) -> dict[str, list[int]]:
        return _places(" ".join(_words(text)) for text in self.texts)

    @cached_property
    def _by_truth(self) -> dict[bool | None, list[int]]:
        return {choice: [level] for level, choice in enumerate(self._choices) if isinstance(choice, bool)}

    @cached_property
    def _numbers(self) -> list[tuple[float, int]]:
        """The labels that are numbers, in rising order, each with its place."""
        numbers = []
        for level, text in enumerate(self.texts):
            with suppress(ValueError):
                numbers.append((float(text), level))
        return sorted(pair for pair in numbers if math.isfinite(pair[0]))

    def _same_numbers(self, cell: Cell, marks: Marks, unit: str) -> list[int]:
        """Spreadsheets respell whatever looks like a number: 0.50 as 0,5, or the text 007 as 7."""
        try:
            number = read_number(cell, marks, unit) if self._numbers else math.nan
        except ValueError:
            return []
        if not math.isfinite(number):
            return []
        slack = _SAME_NUMBER * abs(number)
        start = bisect_left(self._numbers, number - slack, key=itemgetter(0))
        end = bisect_right(self._numbers, number + slack, key=itemgetter(0))
        return sorted(level for _, level in self._numbers[start:end])


def _places(keys: Iterable[str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, key in enumerate(keys):
        places.setdefault(key, []).append(place)
    return places


def _words(text: str) -> list[str]:
    return unicodedata.normalize("NFKC", text).casefold().split()
