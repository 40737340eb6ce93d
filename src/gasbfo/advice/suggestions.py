"""Advice as a study keeps it: people's and models' suggestions and opinions, as events in natural units."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from gasbfo.advice import trends
from gasbfo.advice.trends import Avoid, Opinion, Trend
from gasbfo.pheromone.emission import Emission
from gasbfo.space.messages import shown
from gasbfo.space.space import Space
from gasbfo.store.history import Change, History
from gasbfo.store.trial import GUESS, MODEL, Point, is_written_off, point_key
from gasbfo.wording import one_line

MOST_GUESSES = 1000  # every ask looks through them, and an allowance buys only a few
NARROWEST, WIDEST = 0.02, 0.25  # a radius, as a share of each range: more than one point, and at most half the range
LONGEST_NAME, LONGEST_NOTE = 40, 1000  # characters: a name is a cell in tables of trials, and a note a paragraph


@dataclass(frozen=True)
class Guess:
    """Where someone expects good results. It is tried, and followed for as long as that pays.

    Args:
        values: A dict with values for one, some or all of the parameters; or a whole point of an array space.
        confidence: From 0 to 1. A surer guess is tried earlier and searched more narrowly, but buys no more trials.
        by: Whose guess it is. Each name earns its own trust.
        note: The reason, for the record.
    """

    values: Any
    confidence: float = 0.5
    _: KW_ONLY
    by: str = ""
    note: str = ""


class Suggestion(Struct, frozen=True):
    """One piece of advice: the "advice" event."""

    source: str  # "guess", "guess:NAME" or "model:NAME"
    values: Point
    confidence: float
    radius: float  # as a share of each range
    note: str = ""
    since: int = 0  # the number of the first trial that could use it
    trial: int | None = None  # in an account: the trial that tried it

    @property
    def key(self) -> tuple[str, str]:
        return self.source, point_key(self.values)


type Advice = Suggestion | Opinion


def from_guesses(space: Space, guesses: Any) -> list[Advice]:
    """One `Guess`, `Trend` or `Avoid`, or several, checked. A bare dict or point counts as a `Guess` of it."""
    if guesses is None:
        return []
    if isinstance(guesses, Mapping | str) or not isinstance(guesses, Iterable):
        guesses = [guesses]
    guesses = list(guesses)
    if len(guesses) == len(space.names) and all(isinstance(each, Real) for each in guesses):
        guesses = [guesses]
    _check_count(len(guesses))
    advice, seen = [], Counter[str]()
    for given in guesses:
        said = given if isinstance(given, Guess | Trend | Avoid) else Guess(given)
        kind = {Trend: "trend", Avoid: "region to avoid"}.get(type(said), "guess")
        seen[kind] += 1
        try:
            advice.append(checked(space, said))
        except (TypeError, ValueError) as error:
            which = f"{kind.capitalize()} {seen[kind]}" if len(guesses) > 1 else f"The {kind}"
            raise type(error)(f"{which}: {error}") from None
    return advice


def checked(space: Space, said: Guess | Trend | Avoid, source: str = "") -> Advice:
    """What is to be stored of it. By default its source is the person that it names."""
    if not isinstance(said.by, str) or not isinstance(said.note, str):
        raise TypeError("by and note must be text")
    name, note = one_line(said.by, LONGEST_NAME), one_line(said.note, LONGEST_NOTE)
    source = source or (f"{GUESS}:{name}" if name else GUESS)
    if not isinstance(said, Guess):
        return trends.checked(space, said, source, note)
    confidence, given = trends.between("confidence", said.confidence, 0, 1), said.values
    values = space.check_fixed(dict(given)) if hasattr(given, "keys") else space.check(given)
    if not values:
        raise ValueError("it names no parameter")
    if not (values := _with_parents(space, space.without_fidelity(values))):
        raise ValueError("it names only the Fidelity, which the search chooses")
    in_full = space.at_full_level(values)
    if len(in_full) == len(space.names) and (broken := space.broken(in_full)):
        raise ValueError(f"{shown(values)} breaks the constraint {broken[0]!r}")
    return Suggestion(source, values, confidence, WIDEST * (NARROWEST / WIDEST) ** confidence, note)


def _with_parents(space: Space, values: Point) -> Point:
    """The values, and the first of those that a conditional parameter among them needs in order to exist."""
    values, waiting = dict(values), list(values)
    while waiting:
        name = waiting.pop()
        for parent, allowed in (space.parameters[name].when or {}).items():
            if parent not in values:
                values[parent] = allowed[0]
                waiting.append(parent)
            elif values[parent] not in allowed:
                raise ValueError(f"{name!r} does not exist when {parent!r} is {shown(values[parent])}")
    return {name: values[name] for name in space.names if name in values}


def _check_count(count: int) -> None:
    if count > MOST_GUESSES:
        raise ValueError(f"A study takes at most {MOST_GUESSES:,} guesses. Pass points that must be evaluated as x0.")


def from_draws(space: Space, source: str, draws: Iterable[Emission]) -> Iterator[Suggestion]:
    """A function's regions. Those made for a space that has since gained a parameter are left out."""
    for region in (region for draw in draws for region in draw.regions if len(region.centre) == len(space.names)):
        radius = min(max(region.lengthscale, NARROWEST), WIDEST)
        values = space.without_fidelity(space.decode(np.array(region.centre)))
        yield Suggestion(source, values, region.weight, radius, region.rationale)


def stored(history: History) -> list[Suggestion]:
    """All of a study's advice, oldest first. A suggestion's place in this list is its id."""
    revive = history.definition.space.params_from_plain
    read = (msgspec.convert(event.data, Suggestion) for event in history.events("advice"))
    return [replace(each, values=revive(each.values)) for each in read]


def opinions(history: History) -> list[Opinion]:
    """The opinions that stand, oldest first."""
    space = history.definition.space
    return [each.from_plain(space) for each in _latest(_plain_opinions(history)).values() if each.importance]


def _plain_opinions(history: History) -> list[Opinion]:
    """All that were ever given, as they are stored. Only in that form can any two labels be compared."""
    return [msgspec.convert(event.data, Opinion) for event in history.events("opinion")]


def _latest(said: Iterable[Opinion]) -> dict[tuple[str, str, str], Opinion]:
    return {each.key: each for each in said}


def followed(history: History) -> dict[int, int]:
    """By id, the number of the trial that first tried each suggestion."""
    first_tries: dict[int, int] = {}
    for event in history.events("followed"):
        if event.trial is not None and not is_written_off(history.trials[event.trial]):
            for suggestion in event.data["advice"]:
                first_tries.setdefault(suggestion, event.trial)
    return first_tries


def add_guesses(change: Change, history: History, guesses: Sequence[Advice], *, declared: bool = False) -> None:
    """Record what is news, so that the same call again changes nothing.

    An opinion that is `declared` with the study is news only if the declaration has changed, so that opening the study
    does not undo what was said since. One that is no longer declared is taken back.
    """
    earlier = stored(history) if history.defined else []
    known = {each.key: each.confidence for each in earlier if not each.source.startswith(MODEL)}
    points = {each.key: each for each in guesses if isinstance(each, Suggestion)}
    space = (change.definition or history.definition).space
    held = _plain_opinions(history) if history.defined else []
    given = [replace(each.to_plain(space), declared=declared) for each in guesses if isinstance(each, Opinion)]
    news = _new_opinions(held, _latest(given), declared)
    standing = [each for each in _latest(held + news).values() if each.importance and not each.source.startswith(MODEL)]
    _check_count(len(known.keys() | points.keys()) + len(standing))
    record(change, history, [each for each in points.values() if known.get(each.key) != each.confidence])
    record(change, history, [each.from_plain(space) for each in news])


def _new_opinions(held: list[Opinion], given: dict[tuple[str, str, str], Opinion], declared: bool) -> list[Opinion]:
    said = _latest(replace(each, since=0, declared=declared) for each in held if each.declared or not declared)
    news = [each for key, each in given.items() if said.get(key) != each]
    if declared:
        left_out = (each for key, each in _latest(held).items() if each.declared and key not in given)
        news += [replace(each, scores=[], importance=0.0) for each in left_out if each.importance]
    return news


def record(change: Change, history: History, advice: Iterable[Advice]) -> None:
    """Add advice to the audit log, from where it applies to the next trial."""
    for each in advice:
        # Storing the definition again starts a new epoch, so every process that has the study open sees the advice.
        change.definition = change.definition or history.definition
        space = change.definition.space
        if isinstance(each, Opinion):
            kind, data = "opinion", asdict(each.to_plain(space))
            del data["observed"], data["verdict"]
        else:
            kind, data = "advice", asdict(each) | {"values": space.params_to_plain(each.values)}
            del data["trial"]
        change.record(kind, data | {"since": change.next_number}, change.next_number)
