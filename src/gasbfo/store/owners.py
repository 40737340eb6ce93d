"""Telling live runs from dead ones.

A run holds a lock on an empty file beside the study. The operating system lets go of it when the process ends, however
it ends, so this needs no clock, no heartbeat and no process id, and holds across the hosts that share a disk. SQLite
takes the lock, so it works wherever the study's own does.
"""

import secrets
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from gasbfo.store.file import error_code
from gasbfo.store.trial import Trial

RELEASED = "released"  # an owner that is never alive


class Owners:
    """The runs that work on one study."""

    def __init__(self, study: Path | None) -> None:
        self._study = study
        self.ours: set[str] = set()

    @contextmanager
    def hold(self) -> Iterator[str]:
        """A new owner's name, alive until the block or the process ends."""
        owner = secrets.token_hex(6)
        with ExitStack() as stack:
            if self._study:
                stack.callback(self.forget, owner)
                lock = stack.enter_context(closing(self._connect(owner, "rwc")))
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            self.ours.add(owner)
            stack.callback(self.ours.discard, owner)
            yield owner

    def check(self, owner: str | None) -> None:
        if owner is not None and owner not in self.ours:
            raise ValueError(f"owner must come from an open `with study.owner() as owner:` block, not be {owner!r}.")

    def orphans(self, pending: Collection[Trial]) -> list[Trial]:
        """Those of the pending trials whose owners have ended."""
        dead = {owner for owner in {trial.owner for trial in pending} if owner and not self.alive(owner)}
        return [trial for trial in pending if trial.owner in dead]

    def alive(self, owner: str) -> bool:
        if owner in self.ours:
            return True
        if self._study is None or not self._lock(owner).exists():
            return False
        try:
            with closing(self._connect(owner, "ro")) as probe:
                probe.execute("PRAGMA schema_version")
        except sqlite3.OperationalError as error:
            # In doubt it lives: a trial that waits costs less than one paid for twice.
            return error_code(error) == sqlite3.SQLITE_BUSY or self._lock(owner).exists()
        return False

    def forget(self, owner: str) -> None:
        """Remove the lock file of an owner that has ended."""
        if self._study:
            self._lock(owner).unlink(missing_ok=True)

    def sweep(self) -> None:
        """Remove the lock files of killed runs. No owner may be starting meanwhile."""
        if self._study:
            prefix = self._lock("").name
            for path in self._study.parent.iterdir():
                owner = path.name.removeprefix(prefix)
                if owner != path.name and len(owner) == 12 and not self.alive(owner):
                    self.forget(owner)

    def _lock(self, owner: str) -> Path:
        assert self._study
        return self._study.with_name(f".{self._study.name}-run-{owner}")

    def _connect(self, owner: str, mode: str) -> sqlite3.Connection:
        uri = f"{self._lock(owner).as_uri()}?mode={mode}"
        return sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False)
