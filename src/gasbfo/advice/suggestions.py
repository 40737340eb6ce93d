"""Advice as a study keeps it: people's guesses and a model's suggestions, as events in natural units."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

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
            which = f"Guess {i}" if len(guesses) > 1 else "The guess"
            raise type(error)(f"{which}: {error}") from None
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
    if not (values := _with_parents(space, space.without_fidelity(values))):
        raise ValueError("it names only the Fidelity, which the search chooses")
    in_full = space.at_full_level(values)
    if len(in_full) == len(space.names) and (broken := space.broken(in_full)):
        raise ValueError(f"{shown(values)} breaks the constraint {broken[0]!r}")
    name = one_line(guess.by, LONGEST_NAME)
    radius = WIDEST * (NARROWEST / WIDEST) ** float(confidence)
    source = f"{GUESS}:{name}" if name else GUESS
    return Suggestion(source, values, float(confidence), radius, one_line(guess.note, LONGEST_NOTE))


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
    """A model's regions. Those made for a space that has since gained a parameter are left out."""
    for region in (region for draw in draws for region in draw.regions if len(region.centre) == len(space.names)):
        radius = min(max(region.lengthscale, NARROWEST), WIDEST)
        values = space.without_fidelity(space.decode(np.array(region.centre)))
        yield Suggestion(source, values, region.weight, radius, region.rationale)


def stored(history: History) -> list[Suggestion]:
    """All of a study's advice, oldest first. A suggestion's place in this list is its id."""
    revive = history.definition.space.params_from_plain
    read = (msgspec.convert(event.data, Suggestion) for event in history.events("advice"))
    return [msgspec.structs.replace(each, values=revive(each.values)) for each in read]


def followed(history: History) -> dict[int, int]:
    """By id, the number of the trial that first tried each suggestion."""
    first_tries: dict[int, int] = {}
    for event in history.events("followed"):
        if event.trial is not None and not is_written_off(history.trials[event.trial]):
            for suggestion in event.data["advice"]:
                first_tries.setdefault(suggestion, event.trial)
    return first_tries


def add_guesses(change: Change, history: History, guesses: Sequence[Suggestion]) -> None:
    """Record the guesses that are news, so that the same call again changes nothing."""
    if not guesses:
        return
    earlier = stored(history) if history.defined else []
    known = {each.key: each.confidence for each in earlier if not each.source.startswith(MODEL)}
    given = {each.key: each for each in guesses}
    _check_count(len(known.keys() | given.keys()))
    record(change, history, [each for each in given.values() if known.get(each.key) != each.confidence])


def record(change: Change, history: History, suggestions: Iterable[Suggestion]) -> None:
    """Add advice to the audit log, from where it applies to the next trial."""
    for each in suggestions:
        # Storing the definition again starts a new epoch, so every process that has the study open sees the advice.
        change.definition = change.definition or history.definition
        data = msgspec.structs.asdict(each) | {"values": change.definition.space.params_to_plain(each.values)}
        del data["trial"]
        change.record("advice", data | {"since": change.next_number}, change.next_number)
