"""Trends and bad regions as people and models state them, and their checks."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from numbers import Real
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gasbfo.space.axes import Axis, Categorical, Continuous, Stepped, finite_number
from gasbfo.space.messages import naming, shown
from gasbfo.space.space import Space

MOST_SCORES = 10_000  # in one trend: every label of a long list, and still quick to check

type Verdict = Literal["borne out", "refuted", "untested"]


@dataclass(frozen=True)
class Trend:
    """How one parameter's values compare. It shapes the search for as long as the results bear it out.

    Args:
        parameter: Its name.
        scores: {value: score} or (value, score) pairs, from -1 (bad) to 1 (good), whatever the objective's sign.
            Between numbers, scores are interpolated on the parameter's own scale. A label that is left out scores 0.
        importance: From 0 to 1: how much the parameter matters. 0 takes an earlier trend back, and needs no scores.
        by: Whose trend it is. Each name earns its own trust.
        note: The reason, for the record.
    """

    parameter: str
    scores: Mapping[Any, float] | Iterable[tuple[Any, float]]
    importance: float = 0.5
    _: KW_ONLY
    by: str = ""
    note: str = ""


@dataclass(frozen=True)
class Avoid:
    """A region where you expect bad results. Unlike a constraint, it is believed only while the results allow.

    Args:
        region: For one or more parameters, a number's (low, high), or a label or a list of them. All hold at once.
            For a Choice of three or more numbers, too, a tuple is a range.
        importance: From 0 to 1: how bad it is there. 0 takes it back. For `by` and `note`, see `Trend`.
    """

    region: Mapping[str, Any]
    importance: float = 1.0
    _: KW_ONLY
    by: str = ""
    note: str = ""


class Opinion(Struct, frozen=True):
    """A checked `Trend` or `Avoid`: the "opinion" event. A source's latest on a parameter or a region stands."""

    source: str
    parameter: str  # of a trend; empty for a region
    scores: list[tuple[Any, float]]  # of a trend: values and their scores, numbers in rising order
    region: dict[str, list[Any]]  # to avoid: the two ends of each number, and the labels of each Choice
    importance: float
    note: str = ""
    since: int = 0  # the number of the first trial that could use it
    declared: bool = False  # with the study, which says it again whenever it is opened
    ranges: list[str] = []  # the parameters for which the region has two ends
    # In an account: what the results say of each scored value, or of the region, from -1 to 1. None is no result.
    observed: list[float | None] = []
    verdict: Verdict = "untested"

    @property
    def key(self) -> tuple[str, str, str]:
        """The same in whatever order the space lists its parameters and labels."""
        region = {name: sorted(map(repr, self.region[name])) for name in sorted(self.region)}
        return self.source, self.parameter, repr((region, sorted(self.ranges)))

    @property
    def names(self) -> list[str]:
        return [self.parameter] if self.parameter else list(self.region)

    def to_plain(self, space: Space) -> Opinion:
        """With values that JSON can hold."""
        return self._converted(space.params_to_plain)

    def from_plain(self, space: Space) -> Opinion:
        return self._converted(space.params_from_plain)

    def _converted(self, convert: Any) -> Opinion:
        scores = [(convert({self.parameter: value})[self.parameter], score) for value, score in self.scores]
        region = {name: [convert({name: value})[name] for value in values] for name, values in self.region.items()}
        return replace(self, scores=scores, region=region)


def checked(space: Space, said: Trend | Avoid, source: str, note: str) -> Opinion:
    """Raises ValueError or TypeError, with the cause."""
    importance = between("importance", said.importance, 0, 1)
    if isinstance(said, Trend):
        if not isinstance(said.parameter, str):
            raise TypeError(f"it needs a parameter's name, not {shown(said.parameter)}")
        axis = _axis(space, said.parameter)
        with naming(said.parameter):
            scores = _scores(axis, said.scores) if importance else []
        return Opinion(source, said.parameter, scores, {}, importance, note)
    if not isinstance(said.region, Mapping) or not said.region:
        raise TypeError(f'a region is like {{"solvent": "THF", "temperature": (100, 150)}}, not {shown(said.region)}')
    axes, region = {name: _axis(space, name) for name in said.region}, {}
    for name in (name for name in space.names if name in axes):
        with naming(name):
            region[name] = _part(axes[name], said.region[name])
    for name in region:
        for parent, allowed in (space.parameters[name].when or {}).items():
            if parent in region and not any(_holds(axes[parent], region[parent], value) for value in allowed):
                raise ValueError(f"{name!r} does not exist when {parent!r} is in {shown(region[parent])}")
    ranges = [name for name in region if not isinstance(axes[name], Categorical)]
    return Opinion(source, "", [], region, importance, note, ranges=ranges)


def between(what: str, number: Any, low: float, high: float) -> float:
    if isinstance(number, bool) or not isinstance(number, Real) or not low <= float(number) <= high:
        raise ValueError(f"{what} must be a number from {low} to {high}, not {shown(number)}")
    return float(number)


def _axis(space: Space, name: str) -> Axis:
    if not space.without_fidelity(dict.fromkeys(space.check_names([name]))):
        raise ValueError(f"{name!r} is the Fidelity, which the search chooses")
    return space.axes[name]


def _scores(axis: Axis, given: Any) -> list[tuple[Any, float]]:
    pairs = given.items() if hasattr(given, "items") else given.tolist() if isinstance(given, np.ndarray) else given
    pairs = list(islice(pairs, MOST_SCORES + 1)) if isinstance(pairs, Iterable) else []
    if not 0 < len(pairs) <= MOST_SCORES or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs
    ):
        raise ValueError(f"scores must be 1 to {MOST_SCORES:,} values, each with its score, not {shown(given)}")
    scores: dict[float, tuple[Any, float]] = {}  # by level, or by number
    are_labels = isinstance(axis, Categorical) and (not axis.ordered or len(pairs) == 1)
    for value, score in pairs:
        if isinstance(axis, Categorical) and are_labels:
            place, known = float(axis.index(value)), axis.check(value, outside=False)
        else:
            place = known = _on_scale(axis, value)
        if place in scores:
            raise ValueError(f"{shown(known)} is scored twice")
        scores[place] = known, between(f"the score of {shown(known)}", score, -1, 1)
    if are_labels:
        return list(scores.values())
    if len(scores) < 2:
        raise ValueError("a trend compares two values at least. To name one good value, make it a guess")
    return [scores[number] for number in sorted(scores)]


def _part(axis: Axis, given: Any) -> list[Any]:
    """The labels or the ends of a region on one axis."""
    if isinstance(axis, Categorical):
        return _labels(axis, given)
    ends = given.tolist() if isinstance(given, np.ndarray) else given
    if isinstance(ends, Real) and axis.levels:
        ends = ends, ends
    low, high = _ends(ends)
    if high < axis.parameter.low or low > axis.parameter.high:
        raise ValueError(f"{low} to {high} is outside its bounds, {axis.parameter.low} to {axis.parameter.high}")
    if isinstance(axis, Continuous) and low == high:
        raise ValueError(f"{low} to {high} is a single value: give a range around it")
    if isinstance(axis, Stepped):
        nearest = axis.encode([max(low, axis.parameter.low)])
        if not any(low <= axis.values(axis.shifted(nearest, step))[0] <= high for step in (0, 1)):
            raise ValueError(f"none of its steps lies from {low} to {high}")
    return [low, high]


def _labels(axis: Categorical, given: Any) -> list[Any]:
    if axis.ordered and isinstance(given, tuple):
        low, high = _ends(given)
        labels = [label for label in axis.parameter.choices if low <= label <= high]
        if not labels:
            raise ValueError(f"none of its choices lies from {low} to {high}")
    else:
        several = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
        labels = list(given) if several and axis.find(given) is None else [given]
    if not (levels := sorted(set(map(axis.index, labels)))):
        raise ValueError("no label is given")
    return [axis.parameter.choices[level] for level in levels]


def _ends(given: Any) -> tuple[float, float]:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise ValueError(f"give a range as its two ends, low and high, not {shown(given)}")
    low, high = map(_number, given)
    if low > high:
        raise ValueError(f"low {low} is above high {high}")
    return low, high


def _holds(axis: Axis, part: list[Any], value: Any) -> bool:
    if isinstance(axis, Categorical):
        return axis.find(value) in map(axis.find, part)
    return bool(part[0] <= value <= part[1])


def _on_scale(axis: Axis, value: Any) -> float:
    """A number that has a place on the axis. It may lie beyond the bounds, as knowledge does not end there."""
    number = _number(value)
    if not isinstance(axis, Categorical) and axis.parameter.log and number <= 0:
        raise ValueError(f"a log scale has no place for {number}")
    return number


def _number(value: Any) -> float:
    """In one spelling, so that a region is the same whether its end is given as 100 or as 100.0."""
    number = finite_number(value)
    return int(number) if number == int(number) and abs(number) < 2**53 else number
