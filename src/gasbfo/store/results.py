"""What counts as a result: the one judge for functions, programs, tables and `tell`."""

import math
import re
from collections.abc import Callable, Iterable
from enum import Enum
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from gasbfo.space.expressions.grammar import refuse_bare_names
from gasbfo.space.goals import VALUE
from gasbfo.space.messages import listed, shown, suggestion
from gasbfo.store.definition import Definition
from gasbfo.store.trial import Trial

STANDARD_ERROR = "standard_error"

_FAILURE_WORDS = re.compile(
    r"fail|error|exception|diverg|abort|crash|time.?out|invalid|\bnan\b|\bn/a\b|<NA>|\bNaT\b", re.IGNORECASE
)
_LONGEST_TEXT = 1000  # characters of a result that a message keeps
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

    def __repr__(self) -> str:
        return self.text

    @property
    def entries(self) -> list[Entry]:
        return self.items or list((self.named or {}).values())

    @property
    def tells_of_failure(self) -> bool:
        """Whether it looks like an objective's own way of saying that it has no result."""
        labels = [name for name, entry in (self.named or {}).items() if entry and isinstance(entry, str)]
        return any(map(_tells_of_failure, [*self.entries, *labels])) or not self.entries

    @property
    def measurements(self) -> tuple[float, ...]:
        """Its numbers, without flags and counts."""
        return tuple(entry for entry in self.entries if isinstance(entry, float))


def as_returned(value: Any) -> Returned:
    if isinstance(value, Returned):
        return value
    text = shown(value, _LONGEST_TEXT)
    if hasattr(value, "keys"):
        return Returned({str(name): _entry(each) for name, each in dict(value).items()}, None, text)
    is_sequence = isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0
    if is_sequence and not isinstance(value, set | frozenset):
        items = [_entry(each) for each, _ in zip(value, range(_MOST_ITEMS), strict=False)]
    else:
        items = [_entry(value)]
    fields = getattr(value, "_fields", None)
    return Returned(dict(zip(fields, items, strict=False)) if fields else None, items, text)


def read_metrics(definition: Definition, value: Any, precedent: Precedent | None = None) -> dict[str, float]:
    """The metrics in a result. NaN and infinity pass, and entries that are no numbers are left out."""
    returned, names = as_returned(value), definition.goals.names
    if returned.named is not None and (returned.items is None or set(names) <= returned.named.keys()):
        metrics = {name: float(entry) for name, entry in returned.named.items() if isinstance(entry, float | int)}
        if definition.metrics == (VALUE,) and (sole := _sole_metric(returned, precedent)):
            metrics[VALUE] = metrics[sole]
    else:
        metrics = read_in_order(names, returned)
    for name in names:
        if name not in metrics:
            raise _refusal(definition, returned, name, metrics)
    for constraint in definition.goals.constraints:
        try:
            refuse_bare_names(constraint, (), metrics)
        except ValueError as error:
            raise Misfit(str(error)) from None
    if all(math.isfinite(metrics[name]) for name in names):
        for name in definition.metrics:
            if name not in metrics:
                raise _refusal(definition, returned, name, metrics)
    return metrics


def read_in_order(names: tuple[str, ...], value: Any) -> dict[str, float]:
    """A bare number, or one for each objective. A flag is no number here, since nothing names it as the objective."""
    returned = as_returned(value)
    items = returned.items or []
    numbers = [float(item) for item in items if type(item) in (float, int)]  # type: ignore[arg-type]
    if len(numbers) == len(items) == len(names):
        return dict(zip(names, numbers, strict=True))
    if len(numbers) == len(items) == 1 and not math.isfinite(numbers[0]):
        return dict.fromkeys(names, numbers[0])  # one NaN is a failure, however many objectives there are
    may_be_a_penalty = len(numbers) == len(items) == 1
    wanted = f"{len(names)} numbers ({listed(names)})" if len(names) > 1 else "a number"
    hint = " Is a return statement missing?" if items == [None] else ""
    kind = TypeError if may_be_a_penalty or returned.tells_of_failure else Misfit
    raise kind(f"The objective must return {wanted} or a dict of metrics, not {shown(returned)}.{hint}")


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
        hint = _objective_hint(name, [each for each in metrics if not isinstance(named[each], bool)])
    else:
        constraint = next(text for text in definition.goals.constraints if name in text)
        fault = (
            f"Constraint {shown(constraint)}: {name!r} is neither a parameter nor among the numbers that the "
            f"objective returned, {listed(metrics)}."
        )
        hint = suggestion(name, [*metrics, *definition.space.names])
    return Misfit(fault + hint) if hint and not returned.tells_of_failure else ValueError(fault + hint)


def _objective_hint(name: str, numbers: list[str]) -> str:
    if name == VALUE and numbers:
        return f' Say which to optimise, as in objectives={{"{numbers[0]}": "min"}}.'
    if not name.isidentifier() and set(re.findall(r"\w+", name)) & set(numbers):
        return " An objective is the name of one metric: work it out in the objective, and return it."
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
