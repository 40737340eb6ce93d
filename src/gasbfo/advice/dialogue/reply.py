"""A described reply: its points, trends, regions to avoid and descriptors, each checked on its own."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct

from gasbfo.advice.dialogue import form
from gasbfo.advice.dialogue.named import NamedPoints, number
from gasbfo.advice.dialogue.reply_text import lists_in
from gasbfo.advice.suggestions import Advice, Guess, Suggestion, checked
from gasbfo.advice.trends import Avoid, Opinion, Trend
from gasbfo.pheromone.emission import MAX_REGIONS
from gasbfo.pheromone.reply import Form, InvalidReply, Reading
from gasbfo.space.descriptors import MOST_DETAILS, Descriptors
from gasbfo.space.messages import shown
from gasbfo.space.parameters import Choice
from gasbfo.space.space import MOST_PARAMETERS, Space
from gasbfo.store.trial import MODEL
from gasbfo.wording import count, one_line

COMPLAINTS = 3  # in the message on a useless reply: the rest are mostly the same
LONGEST_PROPERTY = 60  # characters of a descriptor's name, which is a column's heading

# For each list of a reply: what a message calls an entry, and how many are read.
_LISTS = {
    "regions": ("point", MAX_REGIONS),
    "trends": ("trend", MOST_PARAMETERS),
    "label_trends": ("label trend", MOST_PARAMETERS),
    "avoid": ("region to avoid", form.MOST_AVOIDED),
    "descriptors": ("table of descriptors", MOST_PARAMETERS),
}


@dataclass
class Heard:
    """What was taken from a model's reply, and what was not."""

    source: str
    advice: list[Advice] = field(default_factory=list)  # points as given, then trends in the parameters' order
    descriptors: dict[str, Descriptors] = field(default_factory=dict)  # by parameter
    left_out: list[str] = field(default_factory=list)  # each entry that could not be used, with the cause
    repeated: int = 0  # entries that the study had from this source already

    @property
    def suggestions(self) -> list[Suggestion]:
        return [each for each in self.advice if isinstance(each, Suggestion)]

    @property
    def trends(self) -> list[Opinion]:
        """With the regions to avoid, as in an account."""
        return [each for each in self.advice if isinstance(each, Opinion)]

    def __str__(self) -> str:
        avoided = sum(not each.parameter for each in self.trends)
        counts = [(len(self.suggestions), "point", ""), (len(self.trends) - avoided, "trend", "")]
        taken = [count(*each) for each in [*counts, (avoided, "region to avoid", "regions to avoid")] if each[0]]
        taken += [f"model-labelled descriptors of {name}" for name in self.descriptors]
        news = f"Taken from {self.source}: {', '.join(taken) or 'nothing new'}."
        known = f" The study had {count(self.repeated, 'entry', 'entries')} already." * bool(self.repeated)
        return "\n".join([news + known, *(f"Left out {each}." for each in self.left_out)])


class _Point(Struct):
    centre: Any
    rationale: str | None = None


class _Trend(Struct):
    parameter: str
    scores: list[Any] | dict[str, Any] = []
    importance: float = Trend.importance


class _Condition(Struct):
    parameter: str
    range: list[Any] | None = None
    labels: list[Any] | None = None


class _Row(Struct):
    label: Any
    values: list[Any]


class _Table(Struct):
    parameter: str
    properties: list[str]
    rows: list[_Row]


def described_form(space: Space) -> Form:
    """A draw is the reply's text, which is read again when it is stored, since the space may change meanwhile."""
    points = NamedPoints(space)

    def accept(text: str) -> Reading:
        heard = read_reply(points, text, MODEL)
        lost_every_point = not heard.suggestions and bool(lists_in(text).get("regions"))
        return Reading(text, len(heard.left_out), _complaint(heard) if lost_every_point else "")

    return Form(form.schema(points), form.schema(points, pinned=True), accept, anonymous=False)


def read_reply(points: NamedPoints, text: str, source: str) -> Heard:
    """Raises InvalidReply if there is no JSON, or if it says something and none of that can be used."""
    heard = Heard(source)
    for place, key, entry in _entries(lists_in(text), heard.left_out):
        try:
            if key == "descriptors":
                heard.descriptors |= _descriptors(points, msgspec.convert(entry, _Table), source)
            else:
                heard.advice.append(checked(points.space, _said(points, key, entry), source))
        except (ValueError, TypeError, OverflowError) as error:
            heard.left_out.append(one_line(f"{place}: {error}").rstrip("."))
    if heard.left_out and not (heard.advice or heard.descriptors):
        raise InvalidReply(_complaint(heard))
    place_of = {name: j for j, name in enumerate(points.names)}
    heard.advice = [
        *heard.suggestions,
        *sorted(heard.trends, key=lambda each: place_of.get(each.parameter, len(place_of))),
    ]
    return heard


def _complaint(heard: Heard) -> str:
    return "; ".join(heard.left_out[:COMPLAINTS])


def _entries(lists: dict[str, Any], left_out: list[str]) -> Iterator[tuple[str, str, Any]]:
    """Each entry, after its place in words and its list's key. What is no list, or too long, is `left_out`."""
    for key, (kind, most) in _LISTS.items():
        entries = lists.get(key) or []
        if not isinstance(entries, list):
            left_out.append(f'"{key}": it must be a list')
            continue
        for place, entry in enumerate(entries[:most], 1):
            yield f"{kind} {place}", key, entry
        if len(entries) > most:
            left_out.append(f'the rest of "{key}": it may have {most:,} entries, not {len(entries):,}')


def _said(points: NamedPoints, key: str, entry: Any) -> Guess | Trend | Avoid:
    """The entry, as a person would have given it."""
    if key == "regions":
        point = msgspec.convert(entry, _Point)
        return Guess(points.point(point.centre), note=one_line(point.rationale or ""))
    if key == "avoid":
        conditions = entry if isinstance(entry, list) else [entry]
        return _avoid(points, msgspec.convert(conditions, list[_Condition]))
    return _trend(points, msgspec.convert(entry, _Trend, strict=False))


def _trend(points: NamedPoints, trend: _Trend) -> Trend:
    name = points.name(trend.parameter)
    given = trend.scores.items() if isinstance(trend.scores, dict) else trend.scores
    scores: list[tuple[Any, float]] = []
    for pair in given:
        match pair:
            case [value, score] | {"label": value, "score": score}:
                scores.append(
                    (points.choice(name, value) if name in points.unordered else number(value), number(score))
                )
            case _:
                raise ValueError(f"{shown(pair)} is not a value and its score")
    return Trend(name, scores, trend.importance)


def _avoid(points: NamedPoints, conditions: list[_Condition]) -> Avoid:
    region: dict[str, Any] = {}
    for condition in conditions:
        name, parameter = points.name(condition.parameter), points.space.parameters[condition.parameter]
        if name in region:
            raise ValueError(f"it has two conditions on {name}")
        if condition.labels and isinstance(parameter, Choice):
            region[name] = [points.choice(name, label) for label in condition.labels]
        elif name in points.unordered or len(ends := condition.range or []) != 2:
            raise ValueError(f"{name} needs {'labels' if name in points.unordered else 'a range of two numbers'}")
        else:
            low, high = map(number, ends)
            if isinstance(parameter, Choice):
                region[name] = [each for each in parameter.choices if low <= each <= high]
            else:
                region[name] = low, high
    return Avoid(region)


def _descriptors(points: NamedPoints, table: _Table, source: str) -> dict[str, Descriptors]:
    """A label without a row counts as average, as an empty cell does."""
    name = points.name(table.parameter)
    parameter, width = points.space.parameters[name], len(table.properties)
    if not (isinstance(parameter, Choice) and parameter.descriptors and parameter.descriptors.from_model):
        raise ValueError(f'{name} is not a Choice with descriptors="model"')
    if not 0 < width <= MOST_DETAILS:
        raise ValueError(f"it needs 1 to {MOST_DETAILS} properties, not {width}")
    rows: dict[int | None, tuple[float | None, ...]] = {}
    for row in table.rows:
        points.choice(name, row.label)
        if len(row.values) != width:
            raise ValueError(f"{shown(row.label)} has {count(len(row.values), 'value')}, not {width}")
        rows[points.labels[name].level(row.label)] = tuple(None if v is None else float(number(v)) for v in row.values)
    if 2 * len(rows) < len(parameter.choices):
        raise ValueError(f"it describes only {len(rows)} of the {len(parameter.choices)} labels of {name}")
    names = tuple(one_line(each, LONGEST_PROPERTY) for each in table.properties)
    in_order = tuple(rows.get(level, (None,) * width) for level in range(len(parameter.choices)))
    found = Descriptors(names, in_order, labelled_by=source)
    if not found.coordinates.size:
        raise ValueError(f"no property tells the labels of {name} apart")
    return {name: found}
