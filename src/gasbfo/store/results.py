"""What counts as a result: the one judge for functions, programs, tables and `tell`."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from numbers import Integral
from os import PathLike, fspath
from typing import Any, NamedTuple

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.space.expressions.grammar import refuse_bare_names
from gasbfo.space.goals import VALUE, Goals
from gasbfo.space.matches import as_numbers, sum_of
from gasbfo.space.messages import listed, naming, shown, suggestion
from gasbfo.store.definition import Definition
from gasbfo.store.trial import Note, Trial

STANDARD_ERROR = "standard_error"

_FAILURE_WORDS = re.compile(
    r"fail|error|exception|diverg|abort|crash|time.?out|invalid|\bnan\b|\bn/a\b|<NA>|\bNaT\b", re.IGNORECASE
)
_LONGEST_TEXT = 1000  # characters of a result that a message keeps
MOST_NOTES = 100  # of a trial
_MOST_ITEMS = 100  # of a list that are looked at; a study has far fewer objectives

# A number, a flag, a text or None as itself, and any other object as the text of its repr.
type Entry = float | int | bool | str | None
# Finds an earlier result of the same objective, if there is one.
type Precedent = Callable[[], Trial | None]


class Misfit(TypeError, ValueError):
    """A result cannot fit the study at any point, so that more evaluations would only repeat the mistake."""


class Returned(NamedTuple):
    """What an evaluation gave, as plain data. It crosses between processes, whatever objects it came with."""

    named: dict[str, Entry] | None  # of a mapping or a named tuple
    items: list[Entry] | None  # of a sequence, or the one bare value
    text: str
    curves: Mapping[str, Floats] = frozendict()  # the entries that a study matches
    notes: Mapping[str, Note] = frozendict()  # the entries that are texts or paths

    def __repr__(self) -> str:
        return self.text

    @property
    def entries(self) -> list[Entry]:
        return self.items or list((self.named or {}).values())

    @property
    def tells_of_failure(self) -> bool:
        """Whether it looks like an objective's own way of saying that it has no result."""
        labels = [name for name, entry in (self.named or {}).items() if entry and isinstance(entry, str)]
        return any(map(_tells_of_failure, [*self.entries, *labels])) or not (self.entries or self.curves)

    @property
    def measurements(self) -> tuple[float, ...]:
        """Its numbers, without flags and counts."""
        return tuple(entry for entry in self.entries if isinstance(entry, float))


def as_returned(value: Any, curves: Sequence[str] = ()) -> Returned:
    """`curves` names the entries that are arrays. If there is only one, the value may be that array itself."""
    if isinstance(value, Returned):
        return value
    text = shown(value, _LONGEST_TEXT)
    if hasattr(value, "keys"):
        return _of_mapping({str(name): each for name, each in dict(value).items()}, text, curves)
    if curves:
        is_bare = len(curves) == 1 and not hasattr(value, "_asdict")
        return _of_mapping({curves[0]: value} if is_bare else getattr(value, "_asdict", dict)(), text, curves)
    is_sequence = isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0
    if is_sequence and not isinstance(value, set | frozenset):
        items = [_entry(each) for each, _ in zip(value, range(_MOST_ITEMS), strict=False)]
    else:
        items = [_entry(value)]
    fields = getattr(value, "_fields", None)
    return Returned(dict(zip(fields, items, strict=False)) if fields else None, items, text)


def _of_mapping(entries: Mapping[str, Any], text: str, curves: Sequence[str]) -> Returned:
    arrays = {}
    for name in (name for name in curves if name in entries):
        with suppress(TypeError):  # it then stays an entry, and is refused as one
            arrays[name] = as_numbers(entries[name], name)
    named = {name: _entry(each) for name, each in entries.items() if name not in arrays}
    texts = [(name, fspath(each)) for name, each in entries.items() if isinstance(each, str | PathLike)]
    return Returned(named, None, text, arrays, {name: str(each) for name, each in texts[:MOST_NOTES]})


def read_notes(notes: Mapping[str, Any]) -> dict[str, Note]:
    """Numbers and flags as they are, and anything else as its text."""
    if not isinstance(notes, Mapping):
        raise TypeError(f'notes must be like {{"checkpoint": "best.pt"}}, not {shown(notes)}')
    scalars = {str(name): note.item() if isinstance(note, np.generic) else note for name, note in notes.items()}
    return {name: note if _is_plain_number(note) else str(note) for name, note in scalars.items()}


def joined_notes(earlier: Mapping[str, Note], given: Mapping[str, Any]) -> dict[str, Note]:
    """A trial's notes with further ones, as a user gives them."""
    if len(joined := {**earlier, **read_notes(given)}) > MOST_NOTES:
        raise ValueError(f"A trial takes at most {MOST_NOTES} notes.")
    return joined


def _is_plain_number(note: Any) -> bool:
    """Whether JSON can hold it."""
    return type(note) in (bool, int, float) and abs(note) < 2**63


def summed(goals: Goals, returned: Returned) -> tuple[Returned, str]:
    """The result with each curve's sum of squares among its entries; and why a curve cannot be compared, or ""."""
    entries = dict(returned.named or {})
    for name in goals.matches.curves:
        if name in returned.curves:
            if fault := goals.matches[name].fault(returned.curves[name]):
                return returned, f"The simulated {name!r} {fault}."
            entries[sum_of(name)] = goals.matches[name].sum_of_squares(returned.curves[name])
        elif name in entries and entries[name] is not None:
            raise TypeError(f"The curve {name!r} must be an array of real numbers, not {entries[name]}.")
        elif name in entries and (returned.curves or numbers_in(entries)):
            entries.setdefault(sum_of(name), None)  # not measured yet
        elif sum_of(name) not in entries:
            kind = ValueError if returned.tells_of_failure else Misfit
            raise kind(f"The result has no curve {name!r}: it is {shown(returned)}.")
    return returned._replace(named=entries) if goals.matches.curves else returned, ""


def read_metrics(definition: Definition, value: Any, precedent: Precedent | None = None) -> dict[str, float]:
    """The measured metrics in a result. NaN and infinity pass, and entries that are no numbers are left out.

    A needed metric may be None, for "not measured yet", as long as another is a number.
    """
    returned, goals = as_returned(value), definition.goals
    entries = by_name(goals, returned)
    metrics = numbers_in(goals.without_formulas(entries))
    if definition.metrics == (VALUE,) and (sole := _sole_metric(returned, precedent)) and sole in metrics:
        metrics[VALUE] = metrics[sole]
    accounted = set(metrics)
    if not accounted.isdisjoint(definition.metrics):
        accounted |= {name for name, entry in entries.items() if entry is None}
    for name in goals.objective_inputs:
        if name not in accounted:
            raise _refusal(definition, returned, name, metrics)
    _refuse_misread_names(goals, metrics)
    if all(math.isfinite(metrics[name]) for name in goals.objective_inputs if name in metrics):
        for name in definition.metrics:
            if name not in accounted:
                raise _refusal(definition, returned, name, metrics)
    return metrics


def by_name(goals: Goals, value: Any) -> dict[str, Entry]:
    """A result's entries under their own names, or else under those that their order gives them."""
    returned = as_returned(value)
    if returned.named is not None and (returned.items is None or returned.named.keys() >= set(goals.objective_inputs)):
        return returned.named
    return _in_order(goals, returned)


def numbers_in(entries: Mapping[str, Entry]) -> dict[str, float]:
    return {name: float(entry) for name, entry in entries.items() if isinstance(entry, float | int)}


def unnamed(goals: Goals) -> tuple[str, ...]:
    """The metrics that bare numbers stand for: the measured objectives, or the one metric that the formulas read."""
    names = goals.objective_inputs or goals.measured
    if len(names) == 1:
        return names
    return tuple(name for name in goals.names if name in names) if set(names) <= set(goals.names) else ()


def _in_order(goals: Goals, returned: Returned) -> dict[str, Entry]:
    """A flag is no number here, since nothing names it as the objective."""
    names, items = unnamed(goals), returned.items or []
    numbers = [float(item) for item in items if type(item) in (float, int)]  # type: ignore[arg-type]
    if numbers and len(numbers) == len(items) == len(names):
        return dict(zip(names, numbers, strict=True))
    is_one_number = len(numbers) == len(items) == 1
    if is_one_number and not math.isfinite(numbers[0]) and goals.decisive:  # a failure, however many metrics there are
        return dict.fromkeys(goals.objective_inputs or goals.decisive, numbers[0])
    bare = f"{len(names)} numbers ({listed(names)})" if len(names) > 1 else "a number"
    wanted = f"{bare} or a dict of metrics" if names else f"a dict of metrics ({listed(goals.measured)})"
    hint = " Is a return statement missing?" if returned.text == "None" else ""
    kind = TypeError if is_one_number or returned.tells_of_failure else Misfit  # one number may be a penalty
    raise kind(f"The objective must return {wanted}, not {shown(returned)}.{hint}")


def _refuse_misread_names(goals: Goals, metrics: Iterable[str]) -> None:
    """A metric such as lift-off must not have been read as arithmetic."""
    texts = [("Constraint", text, text) for text in goals.constraints]
    texts += [("Formula", name, text) for name, text in goals.formulas.items()]
    try:
        for kind, label, text in texts:
            with naming(label, kind):
                refuse_bare_names(text, (), metrics)
    except ValueError as error:
        raise Misfit(str(error)) from None


def _sole_metric(returned: Returned, precedent: Precedent | None) -> str | None:
    """Where no objective is named: the only number of a result, unless it may be what is left of a failed one."""
    named = returned.named or {}
    numbers = [name for name, entry in named.items() if isinstance(entry, float | int)]
    if VALUE in named or len(numbers) != 1 or isinstance(named[numbers[0]], bool):
        return None
    (name,) = numbers
    if earlier := precedent and precedent():
        return name if earlier.metrics.get(name) == earlier.metrics.get(VALUE) else None
    is_alone, is_count = len(named) == 1, isinstance(named[name], int)
    others = returned._replace(named={key: entry for key, entry in named.items() if key != name})
    return name if is_alone or not (is_count or others.tells_of_failure) else None


def _refusal(definition: Definition, returned: Returned, name: str, metrics: dict[str, float]) -> Exception:
    """Why a result lacks a metric that the study needs."""
    named = returned.named or {}
    if name in named:
        return TypeError(f"The metric {name!r} must be a number, not {shown(named[name])}.")
    if name in definition.goals.names:
        fault = f"The result has no metric {name!r}; it has {listed(named) or 'none'}."
        hint = _objective_hint(name, [each for each in metrics if not isinstance(named.get(each), bool)])
    else:
        goals = definition.goals
        readers = [f"Formula {shown(each)}" for each in goals.formulas if name in goals.inputs([each])]
        readers += [f"Constraint {shown(text)}" for text in goals.constraints if name in text]
        fault = (
            f"{readers[0]}: {name!r} is neither a parameter nor among the numbers that the "
            f"objective returned, {listed(metrics)}."
        )
        hint = suggestion(name, [*metrics, *definition.space.names])
    return Misfit(fault + hint) if hint and not returned.tells_of_failure else ValueError(fault + hint)


def _objective_hint(name: str, numbers: list[str]) -> str:
    if name == VALUE and numbers:
        return f' Say which to optimise, as in objectives={{"{numbers[0]}": "min"}}.'
    if not name.isidentifier() and set(re.findall(r"\w+", name)) & set(numbers):
        return " An objective is the name of one metric: work it out in the objective, or name it in formulas."
    return suggestion(name, numbers)


def _tells_of_failure(entry: Entry) -> bool:
    if isinstance(entry, str):
        return bool(_FAILURE_WORDS.search(entry))
    return not math.isfinite(entry) if isinstance(entry, float) else not entry


def _entry(value: Any) -> Entry:
    """The one real number in a scalar, a tensor, or an array or list of one element. A masked one is NaN."""
    if isinstance(value, list | tuple) and len(value) == 1:
        value = value[0]
    if value is None or type(value) in (float, bool):
        return value
    if type(value).__name__ == "NAType":  # pandas' own None
        return None
    if isinstance(value, str):
        return value[:_LONGEST_TEXT]
    # These would turn into numbers that nobody measured: a status code, a count of ticks, a hidden fill value.
    if isinstance(value, Enum | bytes) or getattr(getattr(value, "dtype", None), "kind", "") in ("m", "M", "U", "S"):
        return shown(value)
    if hasattr(value, "mask") and np.ma.is_masked(value) and value.size == 1:
        return math.nan
    try:
        scalar = value.item() if hasattr(value, "item") else value
        if isinstance(scalar, str | bytes):
            return shown(value)
        number = float(scalar)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
    except TypeError, ValueError, RuntimeError:
        return shown(value)
    return scalar if isinstance(scalar, bool) else int(scalar) if isinstance(scalar, Integral) else number
