"""What a cell or an argument holds: a number, a choice or a state. Where it has two readings, nothing is guessed."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from gasbfo.space.parameters import Choice, Parameter
from gasbfo.store.sheets import Cell, plain_text
from gasbfo.store.table_out import spell
from gasbfo.store.trial import State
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
_WITH_UNIT = re.compile(rf"([$€£¥]?) ?([-+.,]*\d(?:[\d.,'\u2019]|\s(?=\d))*{_EXPONENT})\s*(\D.*)?")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# The words of Optuna, Ax, Ray Tune, W&B, MLflow, Hyperopt, SMAC, Katib, Slurm and people.
_STATE_WORDS: dict[State, str] = {
    "complete": "complete completed finished done ok success successful succeeded terminated converged passed pass "
    "valid good measured",
    # A run that was stopped early has a value from an early step, which cannot be compared with final ones.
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


TYPED = Marks({"."})  # on a command line


def readings(text: str) -> dict[str, float]:
    """The number that `text` is under each decimal mark that fits it."""
    if text.isdecimal():  # most cells, and several times faster
        return dict.fromkeys(_SPELLINGS, float(text))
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
    raise ValueError(f"{cell!r} may be {low:g} or {high:g}; name the decimal mark with --decimal . or --decimal ,")


def split_unit(text: str) -> tuple[str, str]:
    """A number's text, and the unit after it or the currency before it."""
    match = _WITH_UNIT.fullmatch(text.translate(_ASCII).strip())
    return (match[2], match[1] + (match[3] or "")) if match and match[3] != "-" else (text, "")


def read_state(cell: Cell) -> State | None:
    """What a word such as PRUNED, TrialState.FAIL or "failed (leak)" says of a trial; None if it is no such word."""
    text = re.sub(r"^\w*(?:state|status|statustype)\.", "", " ".join(_words(str(cell))))
    return _STATES.get(re.sub(r"[\s_.+-]", "", re.split(r"[(:,;]| by ", text)[0]))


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
    text = str(cell)
    labels = [plain_text(str(spell(choice))).strip() for choice in parameter.choices]
    for fits in (
        lambda label, _: label == text,
        lambda label, _: _words(label) == _words(text),
        lambda _, choice: isinstance(choice, bool) and _TRUTHS.get(text.casefold()) is choice,
        lambda label, _: _same_number(label, cell, marks, unit),
    ):
        matches = [choice for label, choice in zip(labels, parameter.choices, strict=True) if fits(label, choice)]
        if len(matches) > 1:
            raise ValueError(f"{cell!r} may be the choice {matches[0]!r} or {matches[1]!r}")
        if matches:
            return matches[0]
    return cell


def _words(text: str) -> list[str]:
    return unicodedata.normalize("NFKC", text).casefold().split()


def _same_number(label: str, cell: Cell, marks: Marks, unit: str) -> bool:
    """Spreadsheets respell whatever looks like a number: 0.50 as 0,5, or the text 007 as 7."""
    try:
        return math.isclose(float(label), read_number(cell, marks, unit), rel_tol=1e-9)
    except ValueError:
        return False
