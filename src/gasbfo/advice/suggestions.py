"""Advice as a study keeps it: people's guesses and a model's suggestions, as events in natural units."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from gasbfo.advice.tip import NARROWEST, WIDEST, Tip
from gasbfo.llm.exchange import one_line
from gasbfo.pheromone.emission import Emission
from gasbfo.space.messages import shown
from gasbfo.space.space import Space
from gasbfo.store.history import Change, History
from gasbfo.store.trial import GUESS, MODEL, Point, point_key

MOST_GUESSES = 1000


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


def from_guesses(space: Space, guesses: Any) -> list[Suggestion]:
    """One guess or several, checked. A bare dict or point counts as a `Guess` of it."""
    if guesses is None:
        return []
    if isinstance(guesses, Guess | Mapping | str) or not isinstance(guesses, Iterable):
        guesses = [guesses]
    guesses = list(guesses)
    if len(guesses) == len(space.names) and all(isinstance(each, Real) for each in guesses):
        guesses = [guesses]
    _check_count(len(guesses))
    suggestions = []
    for i, guess in enumerate(guesses, 1):
        try:
            suggestions.append(_checked(space, guess if isinstance(guess, Guess) else Guess(guess)))
        except (TypeError, ValueError) as error:
            raise type(error)(f"{f'Guess {i}' if len(guesses) > 1 else 'The guess'}: {error}") from None
    return suggestions


def _checked(space: Space, guess: Guess) -> Suggestion:
    confidence, given = guess.confidence, guess.values
    if isinstance(confidence, bool) or not isinstance(confidence, Real) or not 0 <= float(confidence) <= 1:
        raise ValueError(f"confidence must be a number from 0 to 1, not {shown(confidence)}")
    if not isinstance(guess.by, str) or not isinstance(guess.note, str):
        raise TypeError("by and note must be text")
    values = space.check_fixed(dict(given)) if hasattr(given, "keys") else space.check(given)
    if not values:
        raise ValueError("it names no parameter")
    values = _with_parents(space, values)
    if len(values) == len(space.names) and (broken := space.broken(values)):
        raise ValueError(f"{shown(values)} breaks the constraint {broken[0]!r}")
    name = one_line(guess.by, 40)
    radius = WIDEST * (NARROWEST / WIDEST) ** float(confidence)
    return Suggestion(
        f"{GUESS}:{name}" if name else GUESS, values, float(confidence), radius, one_line(guess.note, 1000)
    )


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


def from_draws(space: Space, source: str, draws: Sequence[Emission]) -> list[Suggestion]:
    """A model's regions. Those made for a space that has since gained a parameter are left out."""
    return [
        Suggestion(
            source, space.decode(np.array(r.centre)), r.weight, min(max(r.lengthscale, NARROWEST), WIDEST), r.rationale
        )
        for draw in draws
        for r in draw.regions
        if len(r.centre) == len(space.names)
    ]


def stored(history: History) -> list[Suggestion]:
    """All of a study's advice, oldest first. A suggestion's place in this list is its id."""
    revive = history.definition.space.params_from_plain
    read = (msgspec.convert(event.data, Suggestion) for event in history.events("advice"))
    return [msgspec.structs.replace(each, values=revive(each.values)) for each in read]


def add_guesses(change: Change, history: History, guesses: Sequence[Suggestion]) -> None:
    """Record the guesses that are news, so that the same call again changes nothing."""
    if not guesses:
        return
    earlier = stored(history) if history.defined else []
    known = {each.key: each.confidence for each in earlier if not each.source.startswith(MODEL)}
    new = [each for key, each in {each.key: each for each in guesses}.items() if known.get(key) != each.confidence]
    _check_count(len(known.keys() | {each.key for each in new}))
    record(change, history, new)


def record(change: Change, history: History, suggestions: Sequence[Suggestion]) -> None:
    """Add advice to the audit log, from where it applies to the next trial."""
    if not suggestions:
        return
    # Storing the definition again starts a new epoch, so every process that has the study open reads its advice anew.
    change.definition = change.definition or history.definition
    for each in suggestions:
        data = msgspec.structs.asdict(each) | {"values": change.definition.space.params_to_plain(each.values)}
        del data["trial"]
        change.record("advice", data | {"since": change.next_number}, change.next_number)


def tips(history: History) -> list[Tip]:
    """The advice that has a place in today's space: the newest first, and the surest first among equally new."""
    definition, found = history.definition, []
    space = definition.space
    for number, each in sorted(enumerate(stored(history)), key=lambda pair: (-pair[1].since, -pair[1].confidence)):
        if each.values.keys() <= space.axes.keys() and definition.inside(each.values):
            named = [name in each.values for name in space.names]
            centre = np.where(named, space.encode([each.values])[0], np.nan)
            found.append(Tip(number, each.source, centre, each.radius, each.since))
    return found
