"""A study's definition, trials and events: in memory, and kept level with its file if it has one."""

import hashlib
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from gasbfo.arrays import Floats
from gasbfo.redaction import Secrets
from gasbfo.store.definition import Attachment, Definition, Unstorable
from gasbfo.store.file import DAMAGED, Database, keep_attachments, read_attachment, read_curves
from gasbfo.store.trial import Event, Trial

MAX_MESSAGE = 20_000  # characters; a longer message loses its middle
COST_DIGITS = 9  # of a sum of costs, so that thirty thirtieths make one evaluation
CURVE_TYPE = "<f8"
_SETTINGS = ("point", "values")  # An event's entries that hold the space's own labels, and are read back as such.


class Change:
    """What one transaction adds. Nobody sees it until it is committed. Outside text enters here, without secrets."""

    def __init__(self, history: History) -> None:
        self._history = history
        self.trials: dict[int, Trial] = {}
        self.events: list[Event] = []
        self.definition: Definition | None = None
        self.attachments: dict[str, bytes] = {}  # by digest: the contents that its definition names anew
        self.curves: dict[int, dict[str, Floats]] = {}  # simulated ones, by trial and name
        self.search: bytes | None = None  # the colony's new state; b"" discards the stored one
        self.next_number = len(history.trials)
        self.next_order = history.last_order + 1

    @cached_property
    def _secrets(self) -> Secrets:
        return Secrets()

    def get(self, number: int) -> Trial:
        trial = self.trials.get(number) or self._history.trials.get(number)
        if trial is None:
            raise ValueError(f"This study has no trial {number}.")
        return trial

    def pending(self) -> list[Trial]:
        return [trial for trial in (self._history.pending | self.trials).values() if trial.state == "pending"]

    def put(self, trial: Trial) -> Trial:
        if trial.message:
            trial = replace(trial, message=_storable(self._secrets.blank(trial.message)))
        if texts := {name: note for name, note in trial.notes.items() if isinstance(note, str)}:
            blanked = {name: _storable(text) for name, text in self._secrets.blank_within(texts).items()}
            trial = replace(trial, notes=trial.notes | blanked)
        self.trials[trial.number] = trial
        self.next_number = max(self.next_number, trial.number + 1)
        self.next_order = max(self.next_order, (trial.order or 0) + 1)
        return trial

    def record(self, kind: str, data: dict[str, Any], trial: int | None = None) -> None:
        settings = {name: data[name] for name in _SETTINGS if name in data}
        self.events.append(Event(kind, self._secrets.blank_within(data) | settings, trial, time.time()))

    def precedent(self) -> Trial | None:
        """The first result that was asked for and told, which shows what the objective's results look like."""
        told = (trial for trial in self._history.finished if trial.asked_at is not None and not trial.origin)
        return next((trial for trial in told if trial.state == "complete"), None)


def _storable(message: str) -> str:
    message = message.encode(errors="backslashreplace").decode()
    if len(message) <= MAX_MESSAGE:
        return message
    half = (MAX_MESSAGE - len(" [...] ")) // 2
    return f"{message[:half]} [...] {message[-half:]}"


def _tidy(cost: float) -> float:
    """Without round-off, and an integer if it is whole."""
    cost = round(cost, COST_DIGITS)
    return int(cost) if cost % 1 == 0 else cost


class History:
    """Read the attributes inside `reading` or `writing`, which keep threads apart and fetch others' changes."""

    definition: Definition

    def __init__(self, file: Database | None, own: Unstorable) -> None:
        self.file = file
        self.own = own
        self.trials: dict[int, Trial] = {}  # by rising number, with no gaps
        self.pending: dict[int, Trial] = {}
        self.finished: list[Trial] = []  # complete, pruned or failed, in the order in which they finished
        self._finished_cost = 0.0
        self.best: Trial | None = None
        self.last_order = 0
        self.epoch = 0  # rises whenever `finished` or the definition changes other than by appending
        self._events: list[Event] = []  # only without a file
        self._attachments: dict[str, bytes] = {}  # only without a file
        self._curves: dict[int, dict[str, Floats]] = {}  # only without a file
        self._discarded = False  # only without a file: the search state is out of date
        self._reading = False
        self._revision = 0
        self._search_revision = 0
        self._torn = False  # Ctrl-C came while the lists above were being updated
        self.lock = threading.RLock()
        self._db: sqlite3.Connection | None = None

    @property
    def defined(self) -> bool:
        return hasattr(self, "definition")

    @property
    def spent(self) -> float:
        """The cost of the finished and the pending trials, in full evaluations."""
        return _tidy(self._finished_cost + sum(trial.cost for trial in self.pending.values()))

    @property
    def finished_cost(self) -> float:
        return _tidy(self._finished_cost)

    def can_afford(self, cost: float) -> bool:
        budget = self.definition.budget
        return budget is None or _tidy(self.spent + cost) <= budget

    @contextmanager
    def reading(self) -> Iterator[History]:
        with self.lock:
            if self._db or self._reading:  # a read within another, or within a write, sees the same trials
                yield self
                return
            if self.file or self._torn:
                with self._transaction(write=False):
                    fetched = self._fetch()
                self._load(*fetched)
            try:
                self._reading = True
                yield self
            finally:
                self._reading = False

    @contextmanager
    def writing(self) -> Iterator[Change]:
        """The sole right to change the study. The change is on disk when the block ends, or is not made at all."""
        with self.lock:
            with self._transaction(write=True):
                self._load(*self._fetch())
                change = Change(self)
                yield change
                self._save(change)
            self._apply(change.definition, list(change.trials.values()))
            if change.trials or change.definition:
                self._revision += 1
            if change.search:
                self._search_revision = self._revision
            if not self.file:
                self._events += change.events
                self._attachments |= change.attachments
                for number, curves in change.curves.items():
                    self._curves[number] = self._curves.get(number, {}) | curves
                self._discarded |= change.search == b""

    def newer_search(self, *, have: bool) -> bytes | None:
        """Inside `writing`: the stored search state, or None if the caller has it already."""
        if self._db is None:
            discarded, self._discarded = self._discarded, False
            return b"" if discarded else None
        query = "SELECT revision, state FROM search WHERE revision > ?"
        row = self._db.execute(query, (self._search_revision if have else 0,)).fetchone()
        if row is None:
            return None
        self._search_revision = row[0]
        return bytes(row[1])

    def record(self, kind: str, data: dict[str, Any], trial: int | None = None) -> None:
        """Add one event to the audit log, in a commit of its own."""
        with self.writing() as change:
            change.record(kind, data, trial)

    def events(self, kind: str | None = None) -> list[Event]:
        """The audit log, or its entries of one kind, oldest first."""
        with self.lock:
            if not self.file:
                return [event for event in self._events if kind in (None, event.kind)]
            where, arguments = ("", ()) if kind is None else ("WHERE kind = ?", (kind,))
            with nullcontext(self._db) if self._db else self.file.transaction(write=False) as db:
                rows = db.execute(f"SELECT record FROM events {where} ORDER BY id", arguments).fetchall()
        with self._decoding():
            return [msgspec.json.decode(record, type=Event) for (record,) in rows]

    def attachment(self, attachment: Attachment) -> bytes:
        with self.lock:
            if not self.file:
                return self._attachments[attachment.digest]
            with nullcontext(self._db) if self._db else self.file.transaction(write=False) as db:
                content = read_attachment(db, attachment.digest)
            if hashlib.sha256(content).hexdigest() != attachment.digest:
                raise self.file.fault(DAMAGED, f"its copy of {attachment.name} is not whole")
            return content

    def curves(self, number: int) -> dict[str, Floats]:
        """A trial's simulated curves, flat. They are read only on demand, as they may be long."""
        with self.lock:
            if not self.file:
                return dict(self._curves.get(number, {}))
            with nullcontext(self._db) if self._db else self.file.transaction(write=False) as db:
                contents = read_curves(db, number)
        with self._decoding():
            return {name: np.frombuffer(content, CURVE_TYPE) for name, content in contents.items()}

    def copy_to(self, file: Database) -> None:
        """Write the whole study to a new file."""
        with self.reading(), closing(History(file, self.own)) as copy, copy.writing() as change:
            change.definition, change.trials, change.events = self.definition, dict(self.trials), self.events()
            change.attachments = {each.digest: self.attachment(each) for each in self.definition.attachments}
            change.curves = {number: self.curves(number) for number in self.trials}

    def close(self) -> None:
        with self.lock:
            if self.file:
                self.file.close()

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[None]:
        if self._db:
            raise RuntimeError("A study cannot be changed from inside one of its own constraints.")
        try:
            with self.file.transaction(write=write) if self.file else nullcontext() as self._db:
                yield
        finally:
            self._db = None

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            assert self.file
            raise self.file.fault(DAMAGED, error) from error

    def _fetch(self) -> tuple[list[Any], list[Any]]:
        """The rows that changed since we last looked."""
        return self._fetch_from("definition"), self._fetch_from("trials")

    def _fetch_from(self, table: str) -> list[Any]:
        query = f"SELECT revision, record FROM {table} WHERE revision > ?"
        return self._db.execute(query, (self._revision,)).fetchall() if self._db else []

    def _load(self, definitions: list[Any], rows: list[Any]) -> None:
        if not (definitions or rows):
            if self._torn:
                self._apply(None, [])
            return
        with self._decoding():
            stored = Definition.load(definitions[0][1]) if definitions else None
        changed = stored and stored.revived(self.own)
        with self._decoding():
            trials = [(changed or self.definition).load_trial(record) for _, record in rows]
            new = [trial.number for trial in trials if trial.number not in self.trials]
            if new and max(new) != len(self.trials) + len(new) - 1:
                raise LookupError("a trial is missing")
        self._apply(changed, trials)
        self._revision = max(revision for revision, _ in definitions + rows)

    def _save(self, change: Change) -> None:
        if self._db is None:
            return
        db, revision = self._db, self._revision + 1
        definition = change.definition or self.definition
        if self.file and (change.definition or change.trials):
            self.file.migrate()
        if change.definition:
            db.execute("REPLACE INTO definition VALUES (0, ?, ?)", (revision, definition.dump()))
            keep_attachments(db, [each.digest for each in definition.attachments], change.attachments)
        if change.search is not None:
            db.execute("REPLACE INTO search VALUES (0, ?, ?)", (revision, change.search))
        trials = [(number, revision, definition.dump_trial(trial)) for number, trial in change.trials.items()]
        db.executemany("REPLACE INTO trials VALUES (?, ?, ?)", trials)
        for number, curves in change.curves.items():
            for name, curve in curves.items():
                db.execute("REPLACE INTO curves VALUES (?, ?, ?)", (number, name, curve.astype(CURVE_TYPE).tobytes()))
        events = [(event.kind, msgspec.json.encode(event).decode()) for event in change.events]
        db.executemany("INSERT INTO events (kind, record) VALUES (?, ?)", events)

    def _apply(self, definition: Definition | None, trials: list[Trial]) -> None:
        rewritten = self._torn or definition is not None
        rewritten |= any(trial.number in self.trials and trial.number not in self.pending for trial in trials)
        self._torn = True
        if definition:
            self.definition = definition
        trials.sort(key=lambda trial: trial.number)
        self.trials.update({trial.number: trial for trial in trials})
        if rewritten:
            self.epoch += 1
            self.pending, self.finished, self.best, self._finished_cost = {}, [], None, 0.0
            trials = list(self.trials.values())
        for trial in trials:
            if trial.state == "pending":
                self.pending[trial.number] = trial
            else:
                self.pending.pop(trial.number, None)
        for trial in sorted((trial for trial in trials if trial.order), key=lambda trial: trial.order or 0):
            self.last_order = max(self.last_order, trial.order or 0)
            if trial.state != "dropped":
                self.finished.append(trial)
                self._finished_cost += trial.cost
                self._rank(trial)
        self._torn = False

    def _rank(self, trial: Trial) -> None:
        if not trial.feasible or trial.value is None:
            return
        record = None if self.best is None else self.best.value
        if record is None or self.definition.goals.signs[0] * (trial.value - record) < 0:
            self.best = trial


def stored_definition(file: Database) -> Definition | None:
    """The definition in a file, without reading its trials. None if it has none yet."""
    if file.is_empty():
        return None
    history = History(file, Unstorable())
    with history._transaction(write=False):
        definitions = history._fetch_from("definition")
    history._load(definitions, [])
    return history.definition if history.defined else None
