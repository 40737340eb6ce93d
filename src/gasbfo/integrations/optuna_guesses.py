"""A user's guesses for an Optuna study, whose parameters show themselves only as its objective runs."""

import logging
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from gasbfo.advice.curves import outlooks
from gasbfo.advice.suggestions import MOST_GUESSES, Advice, Guess, Suggestion, checked
from gasbfo.advice.trends import Avoid, Opinion, Trend, between
from gasbfo.integrations.optuna_space import parameter, parent_levels
from gasbfo.space.fingerprint import digest
from gasbfo.space.messages import listed, shown, suggestion
from gasbfo.space.space import Space

DRAWS = 8  # of a value on which there are opinions: the best of these is near their peak, and still varies
PATIENCE = 10  # trials in which a conditional parameter may yet appear, before its absence is reported

type Said = Guess | Trend | Avoid

logger = logging.getLogger("gasbfo")


def agree(some: Mapping[str, Any], others: Mapping[str, Any]) -> bool:
    """On the parameters that both have. A number's way through the unit box may change its last bits."""
    pairs = [(value, others[name]) for name, value in some.items() if name in others]
    return all(a == b or (isinstance(a, float | int) and isinstance(b, float) and math.isclose(a, b)) for a, b in pairs)


class Guesses:
    """What needs no space is checked at once. A fault that shows only later is logged, so that it ends no run."""

    def __init__(self, given: Any) -> None:
        several = isinstance(given, Iterable) and not isinstance(given, Mapping | str)
        self.given = [_well_formed(each) for each in (given if several else [] if given is None else [given])]
        if len(self.given) > MOST_GUESSES:
            raise ValueError(
                f"A study takes at most {MOST_GUESSES:,} guesses. Use enqueue_trial for points to evaluate."
            )
        self._by_key = {digest(repr(each)): each for each in self.given}
        self.keys = set(self._by_key)
        points = [(key, each) for key, each in self._by_key.items() if isinstance(each, Guess)]
        self._surest_first = sorted(points, key=lambda pair: -pair[1].confidence)
        self.unseen = {name for each in self.given for name in _names(each)}  # in no trial yet, and not reported
        self._refused: set[str] = set()

    def placed(self, space: Space) -> Iterator[tuple[str, Advice]]:
        """By key, what can be said in this space. A guess goes without the parameters that it does not know."""
        for key, said in self._by_key.items():
            if isinstance(said, Guess):
                said = replace(said, values={name: said.values[name] for name in _known(space, said.values)})
            if _names(said) and _names(said) <= space.axes.keys() and (advice := self._checked(space, key, said)):
                yield key, advice

    def gives_value_for(self, name: str) -> bool:
        return any(name in guess.values for _, guess in self._surest_first)

    def first_try(
        self,
        name: str,
        distribution: BaseDistribution,
        chosen: Mapping[str, Any],
        own: Collection[str],
        elsewhere: Sequence[tuple[Mapping[str, Any], Collection[str]]],
    ) -> tuple[str, Suggestion] | None:
        """The key and the value of an untried guess that fits the values `chosen` so far in a trial.

        `own` are the keys of the guesses that the trial has begun on. `elsewhere` has other trials' values and keys.
        """
        space, settled = Space({name: parameter(distribution)}), {n: v for n, v in chosen.items() if n != name}
        for key, guess in sorted(self._surest_first, key=lambda pair: pair[0] not in own):
            if name not in guess.values or not agree(guess.values, settled):
                continue
            if key not in own and any(key in keys or _holds(params, guess) for params, keys in elsewhere):
                continue
            value = self._checked(space, key, replace(guess, values={name: guess.values[name]}))
            if isinstance(value, Suggestion):
                return key, value
        return None

    def draw(self, name: str, distribution: BaseDistribution, trial: FrozenTrial, rng: np.random.Generator) -> Any:
        """At random; or the best of a few draws, by the trends and regions that the trial's values so far let apply."""
        alone = Space({name: parameter(distribution)})
        bearing = {
            key: said
            for key, said in self._by_key.items()
            if not isinstance(said, Guess) and name in _names(said) and _names(said) <= {name, *trial.params}
        }
        values = [alone.decode(rng.random(1))[name] for _ in range(DRAWS if bearing else 1)]
        losses = np.zeros(len(values))
        for key, said in bearing.items():
            others = {other: trial.params[other] for other in _names(said) - {name}}
            space = Space({other: parameter(trial.distributions[other]) for other in others} | dict(alone.parameters))
            if isinstance(opinion := self._checked(space, key, said), Opinion):
                x = space.encode([others | {name: value} for value in values])
                losses += sum(outlook.parts(x).sum(axis=1) for outlook in outlooks(space, [opinion]))
        return values[int(losses.argmin())]

    def report_absent(self, trials: Sequence[FrozenTrial], *, is_last: bool) -> None:
        """Name each parameter that advice waits for: at once if it cannot be conditional, or looks misspelt."""
        seen = {name: each for trial in trials for name, each in trial.distributions.items()}
        self.unseen -= seen.keys()
        if not seen:
            return
        may_appear = len(trials) < PATIENCE and not is_last and any(len(parent_levels(d)) > 1 for d in seen.values())
        unnamed = seen.keys() - {name for each in self.given for name in _names(each)}
        for name in sorted(self.unseen):
            if (hint := suggestion(name, unnamed)) or not may_appear:
                self.unseen.remove(name)
                message = "A guess names %r, which no trial has had. They have %s.%s It applies if it ever appears."
                logger.warning(message, name, listed(list(seen)), hint)

    def _checked(self, space: Space, key: str, said: Said) -> Advice | None:
        try:
            return checked(space, said)
        except (TypeError, ValueError) as error:
            if key not in self._refused:
                self._refused.add(key)
                logger.warning("Guess %d is left out: %s", self.given.index(self._by_key[key]) + 1, error)
            return None


def _known(space: Space, values: Mapping[str, Any]) -> list[str]:
    """Conditions are learnt from the trials so far, so a guess may rightly name a parameter where none has had it."""

    def may_exist(name: str) -> bool:
        parents = (space.parameters[name].when or {}).items()
        return all(values.get(parent, allowed[0]) in allowed and may_exist(parent) for parent, allowed in parents)

    return [name for name in values if name in space.axes and may_exist(name)]


def _holds(params: Mapping[str, Any], guess: Guess) -> bool:
    return guess.values.keys() <= params.keys() and agree(guess.values, params)


def _names(said: Said) -> set[str]:
    return {said.parameter} if isinstance(said, Trend) else set(said.values if isinstance(said, Guess) else said.region)


def _well_formed(given: Any) -> Said:
    said = given if isinstance(given, Guess | Trend | Avoid) else Guess(given)
    content = said.values if isinstance(said, Guess) else said.scores if isinstance(said, Trend) else said.region
    if not (isinstance(content, Mapping) and content):
        raise TypeError(f"A guess, a trend's scores or a region must be a dict with entries, not {shown(content)}")
    names = [said.parameter] if isinstance(said, Trend) else content
    if not all(isinstance(text, str) for text in (*names, said.by, said.note)):
        raise TypeError(f"A parameter's name, by and note must be text: {shown(said)}")
    if isinstance(said, Guess):
        between("confidence", said.confidence, 0, 1)
    else:
        between("importance", said.importance, 0, 1)
    for value, score in content.items() if isinstance(said, Trend) else ():
        between(f"the score of {shown(value)}", score, -1, 1)
    return said
