"""A parameter's value, a metric's value or a state, from a cell or a command line."""

import math
import re
import unicodedata

from gasbfo.space.parameters import Choice, Parameter
from gasbfo.store.numbers import Marks, read_number
from gasbfo.store.sheets import Cell, plain_text
from gasbfo.store.table_out import spell
from gasbfo.store.trial import State

FAILURES = {
    **dict.fromkeys(("failed", "fail", "nan", "-nan", "+nan", "nan(ind)", "-nan(ind)"), math.nan),
    **dict.fromkeys(("inf", "+inf", "infinity", "+infinity"), math.inf),
    **dict.fromkeys(("-inf", "-infinity"), -math.inf),
}
BLANKS = {"-", "--", "\u2013", "\u2014", "n/a", "na", "<na>", "#n/a", "nan", "null", "none"}  # for "does not apply"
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


def read_state(cell: Cell) -> State | None:
    """What a word such as PRUNED, TrialState.FAIL or "failed (leak)" says of a trial; None if it is no such word."""
    text = re.sub(r"^\w*(?:state|status|statustype)\.", "", str(cell).casefold())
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
