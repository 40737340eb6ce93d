"""What an Optuna study keeps of its advice, so that no rebuild, restart or other process pays for it again."""

import time
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import uuid4

import msgspec
import optuna

from gasbfo.advice import suggestions
from gasbfo.advice.suggestions import Advice
from gasbfo.integrations.optuna_guesses import agree
from gasbfo.redaction import Secrets
from gasbfo.store import lifecycle
from gasbfo.store.history import Change, History
from gasbfo.store.trial import GUESS, MODEL, Event, Trial
from gasbfo.study.runs import Runs
from gasbfo.study.study import Study
from gasbfo.study.view import StudyView

PREFIX = "gasbfo:event:"  # of a study's system attributes. Each event has its own, so processes overwrite nothing
ADVICE_KINDS = ("advice", "opinion")


class Journal:
    """A model's log in Optuna's storage. An event's `trial` is the number of the Optuna trial that was being chosen."""

    def __init__(self, study: optuna.Study) -> None:
        self.asking = 0
        self.replica: Replica | None = None  # which also gets each new event
        self._storage, self._study_id = study._storage, study._study_id

    def record(self, kind: str, data: dict[str, Any]) -> None:
        key, event = self.write(kind, data)
        if replica := self.replica:
            replica.absorb({key: event})

    def write(self, kind: str, data: dict[str, Any]) -> tuple[str, Event]:
        key, event = PREFIX + uuid4().hex, Event(kind, Secrets().blank_within(data), self.asking, time.time())
        self._storage.set_study_system_attr(self._study_id, key, msgspec.json.decode(msgspec.json.encode(event)))
        return key, event

    def read(self) -> dict[str, Event]:
        """All events by their keys, oldest first."""
        attributes = dict(self._storage.get_study_system_attrs(self._study_id))
        events = {key: msgspec.convert(plain, Event) for key, plain in attributes.items() if key.startswith(PREFIX)}
        return dict(sorted(events.items(), key=lambda pair: pair[1].time))

    def events(self, kind: str) -> list[Event]:
        return [event for event in self.read().values() if event.kind == kind]


class Replica(Study):
    """A study in memory that can be given an earlier one's past. Its `llm` is a consultant, which outlives it."""

    def _start(self, history: History, llm: Any) -> None:
        StudyView.__init__(self, history, llm)
        self.runs = Runs(history, self._owners)
        self._absorbed: set[str] = set()  # keys of the journal

    @property
    def size(self) -> int:
        return len(self._history.trials)

    def absorb(self, events: Mapping[str, Event]) -> None:
        """Take in the journal's events that are new. Advice applies from the next trial, if it fits this space."""
        with self._history.lock:
            for key, event in events.items():
                if key not in self._absorbed:
                    with self._history.writing() as change:
                        self._absorb(change, event)
                    self._absorbed.add(key)

    def _absorb(self, change: Change, event: Event) -> None:
        definition = self._history.definition
        if event.kind not in ADVICE_KINDS:
            change.record(event.kind, event.data)
        elif _names(event.data) <= definition.space.axes.keys():
            change.definition = definition  # a new epoch, in which the search reads its advice again
            change.record(event.kind, event.data | {"since": change.next_number}, change.next_number)
        is_own = self._consultant and event.kind == "consultation" and event.data["model"] == self._consultant.name
        if self._consultant and is_own and not self.settings.anonymous:
            # A new colony has asked nobody yet, and would do so at once if that consultation gave no setting.
            asked = self._search._current_colony({}).state.advice.asked
            asked[self._consultant.source] = min(event.data["index"], change.next_number)

    def ask_and_share(self, journal: Journal, fixed: Mapping[str, Any], *, full: bool) -> Trial:
        """`ask`, and put into the journal what the model has said meanwhile."""
        if not self._consultant:
            return self.ask(fixed, full=full)
        known = len(self.events())
        try:
            return self.ask(fixed, wait=True, full=full)  # so that no worker, and no end of the run, misses the advice
        finally:
            for event in self.events()[known:]:
                if event.kind in (*ADVICE_KINDS, "heard"):
                    self._absorbed.add(journal.write(event.kind, event.data)[0])

    def declare(self, advice: Sequence[Advice]) -> None:
        with self._history.writing() as change:
            suggestions.add_guesses(change, self._history, advice)

    def replay(self, params: Mapping[str, Any], source: str) -> Trial:
        """Begin a trial that `source` proposed to an earlier replica, or in another process."""
        with self._history.writing() as change:
            history = self._history
            trial = lifecycle.begin(change, history.definition, history.definition.told(params), source)
            if source.startswith((GUESS, MODEL)):
                given = enumerate(suggestions.stored(history))
                tried = [i for i, each in given if each.source == source and agree(each.values, trial.point)]
                change.definition = history.definition
                change.record("followed", {"advice": tried}, trial.number)
            return trial


def _names(advice: Mapping[str, Any]) -> set[str]:
    """The parameters that a stored suggestion or opinion speaks of."""
    return {*advice.get("values", ()), *advice.get("region", ()), advice.get("parameter", "")} - {""}
