"""Trends and regions to avoid from text, as a study file's keys and a command's arguments have them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import msgspec

from gasbfo.advice.trends import Avoid, Trend
from gasbfo.cli.toml_tables import convert
from gasbfo.space.axes import Categorical, make_axis
from gasbfo.space.messages import naming
from gasbfo.space.parameters import Choice, Parameter
from gasbfo.store.cells import TYPED, Labels, read_number

TO = ".."  # between the ends of a range
_MARKS = TYPED._replace(remedy="write it with a decimal point, and without a thousands separator")


class TrendTable(msgspec.Struct, frozen=True):
    parameter: str
    scores: dict[str, Any] | list[Any] = {}
    importance: float = Trend.importance
    by: str = ""
    note: str = ""


class AvoidTable(msgspec.Struct, frozen=True):
    region: dict[str, Any]
    importance: float = Avoid.importance
    by: str = ""
    note: str = ""


def trend_table(table: Any, parameters: Mapping[str, Parameter], homes: dict[str, str]) -> Trend:
    """A `[[trends]]` table. `homes` says where the keys of other tables belong."""
    misplaced = {name.lower(): f'in parameter = "{name}", with scores = {{ ... }}' for name in parameters}
    given = convert(table, TrendTable, "trends", homes | misplaced)
    with naming(given.parameter, "trends: parameter"):
        pairs = _undotted(given.scores) if isinstance(given.scores, dict) else given.scores
        scores = read_scores(parameters.get(given.parameter), pairs)
    return Trend(given.parameter, scores, given.importance, by=given.by, note=given.note)


def avoid_table(table: Any, parameters: Mapping[str, Parameter], homes: dict[str, str]) -> Avoid:
    """An `[[avoid]]` table."""
    misplaced = {name.lower(): f"inside region = {{ {name} = ... }}" for name in parameters}
    given = convert(table, AvoidTable, "avoid", homes | misplaced)
    region = {}
    for name, part in given.region.items():
        with naming(name, "avoid: parameter"):
            region[name] = read_part(parameters.get(name), part)
    return Avoid(region, given.importance, by=given.by, note=given.note)


def read_scores(parameter: Parameter | None, pairs: Iterable[Any]) -> list[Any]:
    """Pairs of a value and its score, with each text read. What is amiss is left for the study to refuse."""
    read = _reader(parameter)
    return [(read(pair[0]), pair[1]) if isinstance(pair, list | tuple) and len(pair) == 2 else pair for pair in pairs]


def read_part(parameter: Parameter | None, given: Any) -> Any:
    """One parameter's part of a region: a list of labels or ends, one value, or the text LOW..HIGH."""
    read = _reader(parameter)
    if isinstance(given, list):
        return list(map(read, given))
    if parameter is None or not isinstance(given, str) or TO not in given:
        return read(given)
    if isinstance(parameter, Choice) and (given in parameter.choices or not _is_ordered(parameter)):
        return read(given)
    low, _, high = (end.strip() for end in given.partition(TO))
    if high.startswith("."):
        raise ValueError(f"{given!r} has two readings: write a range as LOW..HIGH, as in 0..0.5")
    ends = [read_number(end, _MARKS, parameter.unit) for end in (low, high) if end]
    bounds = parameter.choices if isinstance(parameter, Choice) else (parameter.low, parameter.high)
    return ends[0] if low else min(*bounds, *ends), ends[-1] if high else max(*bounds, *ends)


def _undotted(table: dict[str, Any], start: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads the key 0.5, without quotes, as the key 5 of a table 0. This gives it back as it was written."""
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from _undotted(value, f"{start}{key}.")
        else:
            yield start + key, value


def _reader(parameter: Parameter | None) -> Callable[[Any], Any]:
    """From text to the parameter's values. Anything else, and text that spells no label, stays as it is."""
    choices = parameter.choices if isinstance(parameter, Choice) else ()
    labels, takes_any_number = Labels(choices), not isinstance(parameter, Choice) or _is_ordered(parameter)

    def read(value: Any) -> Any:
        if parameter is None or not isinstance(value, str):
            return value
        if (level := labels.find(value, _MARKS, parameter.unit)) is not None:
            return choices[level]
        return read_number(value, _MARKS, parameter.unit) if takes_any_number else value

    return read


def _is_ordered(parameter: Choice) -> bool:
    axis = make_axis(parameter)
    return isinstance(axis, Categorical) and axis.ordered
