"""What a run needs of a study besides ask and tell."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
lazy import logging
lazy import tempfile

import msgspec
from msgspec.structs import replace

from gasbfo.store import lifecycle
from gasbfo.store.definition import Definition
from gasbfo.store.file import Database
from gasbfo.store.history import Change, History
from gasbfo.store.owners import Owners, Slots
from gasbfo.store.trial import CONTROL, Note, Trial
lazy from gasbfo.files import whole_file
lazy from gasbfo.store.table_out import write_table
lazy from gasbfo.study.identity import Identity


class Runs:
    def __init__(self, history: History, owners: Owners) -> None:
        self._history, self._owners = history, owners

    @property
    def definition(self) -> Definition:
        """As of the latest ask. The file is not touched."""
        return self._history.definition

    def slots(self) -> Slots:
        return Slots(self._history.file)

    def declare(self, change: Change, objective: Identity, step: str) -> None:
        """Record what is about to be evaluated. Another problem is refused, naming the `step` that accepts it."""
        earlier = self._declared()
        if earlier == objective:
            return
        if earlier and self._has_results():
            if difference := objective.difference(earlier):
                assert self._history.file
                raise ValueError(
                    f"{self._history.file.path} holds the results of another objective: {difference}. Use another "
                    f"file for a new study. If old and new results can be compared, accept the change with {step}"
                )
            edited = "The objective was edited before trial %d. The earlier results are kept."
            logging.getLogger("gasbfo").warning(edited, change.next_number)
        change.record("objective", msgspec.to_builtins(objective), change.next_number)

    def accept(self, objective: Identity) -> bool:
        """Take this for the objective from now on, and say whether it is news."""
        with self._history.writing() as change:
            if is_news := self._declared() != objective:
                change.record("objective", msgspec.to_builtins(objective), change.next_number)
        return is_news

    def begin_control(self, model: Trial, owner: str) -> Trial:
        """A pending trial at the setting of an earlier one."""
        with self._history.writing() as change:
            definition = self._history.definition
            return lifecycle.begin(change, definition, model.point, CONTROL, owner=owner, asked_at=time.time())

    def hear(self, trial: Trial, reports: Mapping[int, float], notes: Mapping[str, Note]) -> None:
        """Store what a running evaluation has reported and noted so far, unless its trial has ended meanwhile."""
        with self._history.writing() as change:
            if (before := change.get(trial.number)).state == "pending":
                after = lifecycle.reported(self._history.definition, before, reports)
                if (after := replace(after, notes=after.notes | dict(notes))) != before:
                    change.put(after)

    def judge(self, value: Any, error: Any) -> lifecycle.TrialResult:
        """What `tell` would make of a result. The file is not touched."""
        with self._history.lock:
            precedent = Change(self._history).precedent
            return lifecycle.read_result(self._history.definition, value, error, precedent=precedent)

    def write_off(self, trials: Sequence[Trial], error: str) -> list[Trial]:
        """Take trials that failed through no fault of their settings out of the search and the budget."""
        with self._history.writing() as change:
            current = [change.get(trial.number) for trial in trials]
            lost = [
                replace(trial, message=trial.message or error)
                for trial in current
                if trial.state not in ("complete", "pruned")
            ]
            change.record("outage", {"trials": [trial.number for trial in lost], "error": error})
            return [lifecycle.drop(change, self._history.definition, trial) for trial in lost]

    def rescue_study(self) -> Path:
        """Write a study that lives in memory to a new file."""

        def write(path: Path) -> None:
            with whole_file(path) as draft:
                self._history.copy_to(Database(draft, create=True))

        return _somewhere(f"gasbfo-rescued-{self._history.definition.id}.db", write)

    def rescue_result(self, trial: Trial, value: Any, error: Any) -> Path:
        """Write a result that the study's file refused to a table, which can be imported later."""
        definition = self._history.definition
        finished = lifecycle.finish(Change(self._history), definition, trial, self.judge(value, error), trial.point)
        name = f"gasbfo-rescued-{definition.id}-{trial.number}-{time.time():.0f}.csv"
        return _somewhere(name, lambda path: write_table(path, definition, [finished]))

    def _declared(self) -> Identity | None:
        events = self._history.events("objective")
        return msgspec.convert(events[-1].data, Identity) if events else None

    def _has_results(self) -> bool:
        """Whether an objective has given results, or is about to in another run."""
        held = (trial.owner for trial in self._history.pending.values() if trial.owner)
        asked = (trial for trial in self._history.finished if trial.asked_at is not None)
        return any(trial.state != "failed" for trial in asked) or any(map(self._owners.alive, held))


def _somewhere(name: str, write: Callable[[Path], None]) -> Path:
    """Write a file in the working folder, or else on a disk that takes it."""
    for folder in (Path.cwd, Path.home):
        with suppress(OSError, RuntimeError):
            write(path := folder() / name)
            return path
    write(path := Path(tempfile.gettempdir(), name))
    return path
