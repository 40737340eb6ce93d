"""A parameter's or a metric's value, from a cell or a command line."""

import math
import unicodedata

from gasbfo.space.parameters import Choice, Parameter
from gasbfo.store.numbers import Marks, read_number
from gasbfo.store.sheets import Cell, plain_text
from gasbfo.store.table_out import spell

FAILURES = {"failed": math.nan, "fail": math.nan, "nan": math.nan, "inf": math.inf, "-inf": -math.inf}
BLANKS = {"-", "--", "\u2013", "\u2014", "n/a", "na", "#n/a", "nan", "null", "none"}  # for "does not apply"
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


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


def read_parameter(cell: Cell, parameter: Parameter, marks: Marks) -> object:
    """The value that the cell spells. Text that is none of the choices is returned, for the space to refuse."""
    if not isinstance(parameter, Choice):
        return read_number(cell, marks, parameter.unit)
    text = str(cell)
    labels = [plain_text(str(spell(choice))).strip() for choice in parameter.choices]
    for fits in (
        lambda label, _: label == text,
        lambda label, _: _words(label) == _words(text),
        lambda _, choice: isinstance(choice, bool) and _TRUTHS.get(text.casefold()) is choice,
        lambda label, _: _same_number(label, cell, marks),
    ):
        matches = [choice for label, choice in zip(labels, parameter.choices, strict=True) if fits(label, choice)]
        if len(matches) > 1:
            raise ValueError(f"{cell!r} may be the choice {matches[0]!r} or {matches[1]!r}")
        if matches:
            return matches[0]
    return cell


def _words(text: str) -> list[str]:
    return unicodedata.normalize("NFKC", text).casefold().split()


def _same_number(label: str, cell: Cell, marks: Marks) -> bool:
    """Spreadsheets respell whatever looks like a number: 0.50 as 0,5, or the text 007 as 7."""
    try:
        return math.isclose(float(label), read_number(cell, marks), rel_tol=1e-9)
    except ValueError:
        return False
