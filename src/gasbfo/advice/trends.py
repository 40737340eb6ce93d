"""Trends and bad regions as people and models state them, and their checks."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from gasbfo.space.axes import Axis, Categorical, finite_number
from gasbfo.space.messages import naming, shown
from gasbfo.space.space import Space

MOST_SCORES = 10_000  # in one trend: every label of a long list, and still quick to check

type Verdict = Literal["borne out", "refuted", "untested"]


@dataclass(frozen=True)
class Trend:
    """How one parameter's values compare. It shapes the search for as long as the results bear it out.

    Args:
        parameter: Its name.
        scores: {value: score}, from -1 (bad) to 1 (good), whatever the objective's sign. Between numbers, scores are
            interpolated on the parameter's own scale. A label that is left out scores 0.
        importance: From 0 to 1: how much the parameter matters. 0 takes an earlier trend back.
        by: Whose trend it is. Each name earns its own trust.
        note: The reason, for the record.
    """

    parameter: str
    scores: Mapping[Any, float]
    importance: float = 0.5
    _: KW_ONLY
    by: str = ""
    note: str = ""


@dataclass(frozen=True)
class Avoid:
    """A region where you expect bad results. Unlike a constraint, it is believed only while the results allow.

    Args:
        region: For one or more parameters, a number's (low, high), or a label or a list of them. All hold at once.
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
    # In an account: what the results say of each scored value, or of the region, from -1 to 1. None is no result.
    observed: list[float | None] = []
    verdict: Verdict = "untested"

    @property
    def key(self) -> tuple[str, str, str]:
        return self.source, self.parameter, repr(self.region)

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
            return Opinion(source, said.parameter, _scores(axis, said.scores), {}, importance, note)
    if not isinstance(said.region, Mapping) or not said.region:
        raise TypeError(f'a region is like {{"solvent": "THF", "temperature": (100, 150)}}, not {shown(said.region)}')
    axes, region = {name: _axis(space, name) for name in said.region}, {}
    for name in (name for name in space.names if name in axes):
        with naming(name):
            region[name] = _part(axes[name], said.region[name])
    return Opinion(source, "", [], region, importance, note)


def between(what: str, number: Any, low: float, high: float) -> float:
    if isinstance(number, bool) or not isinstance(number, Real) or not low <= float(number) <= high:
        raise ValueError(f"{what} must be a number from {low} to {high}, not {shown(number)}")
    return float(number)


def _axis(space: Space, name: str) -> Axis:
    if not space.without_fidelity(dict.fromkeys(space.check_names([name]))):
        raise ValueError(f"{name!r} is the Fidelity, which the search chooses")
    return space.axes[name]


def _scores(axis: Axis, given: Any) -> list[tuple[Any, float]]:
    if not hasattr(given, "items") or not 0 < len(given) <= MOST_SCORES:
        raise ValueError(f"scores must be a dict of 1 to {MOST_SCORES:,} values and their scores, not {shown(given)}")
    scores = [(value, between(f"the score of {shown(value)}", score, -1, 1)) for value, score in given.items()]
    if isinstance(axis, Categorical) and not axis.ordered:
        return [(axis.check(value, outside=False), score) for value, score in scores]
    if len(scores) < 2 and not isinstance(axis, Categorical):
        raise ValueError("a trend compares two values at least. To name one good value, make it a guess")
    if len(scores) < 2:
        return [(axis.check(value, outside=False), score) for value, score in scores]
    return sorted((_on_scale(axis, value), score) for value, score in scores)


def _part(axis: Axis, given: Any) -> list[Any]:
    """The labels or the ends of a region on one axis."""
    several = isinstance(given, list | tuple | set | frozenset)
    if isinstance(axis, Categorical):
        labels = given if several and axis.find(given) is None else [given]
        if not (levels := sorted(set(map(axis.index, labels)))):
            raise ValueError("no label is given")
        return [axis.parameter.choices[level] for level in levels]
    if not several and axis.levels:
        given = given, given
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise ValueError(f"give a range as (low, high), not {shown(given)}")
    low, high = (finite_number(end) for end in given)
    if low > high:
        raise ValueError(f"low {low} is above high {high}")
    if high < axis.parameter.low or low > axis.parameter.high:
        raise ValueError(f"{low} to {high} is outside its bounds, {axis.parameter.low} to {axis.parameter.high}")
    return [low, high]


def _on_scale(axis: Axis, value: Any) -> float:
    """A number that has a place on the axis. It may lie beyond the bounds, as knowledge does not end there."""
    number = finite_number(value)
    if not isinstance(axis, Categorical) and axis.parameter.log and number <= 0:
        raise ValueError(f"a log scale has no place for {number}")
    return number
