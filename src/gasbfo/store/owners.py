"""Telling live runs from dead ones, and keeping their slots apart.

A run holds a lock beside the study. This needs no clock, no heartbeat and no process id, and holds across the hosts
that share a disk.
"""

import os
from collections.abc import Collection, Container, Iterator
from contextlib import contextmanager, suppress
from itertools import count
lazy import socket

from gasbfo.space.fingerprint import digest
from gasbfo.store.file import Database
from gasbfo.store.locks import Lock
from gasbfo.store.trial import Trial

RELEASED = "released"  # an owner that is never alive


class Owners:
    """The runs that work on one study."""

    def __init__(self, file: Database | None) -> None:
        self._file = file
        self.ours: set[str] = set()

    @contextmanager
    def hold(self) -> Iterator[str]:
        """A new owner's name, alive until the block or the process ends."""
        owner = os.urandom(6).hex()
        lock = self._file and self._file.lock(f"run-{owner}")
        if lock:
            lock.acquire()
        self.ours.add(owner)
        try:
            yield owner
        finally:
            self.ours.discard(owner)
            if lock:
                lock.release()

    def check(self, owner: str | None) -> None:
        if owner is not None and owner not in self.ours:
            raise ValueError(f"owner must come from an open `with study.owner() as owner:` block, not be {owner!r}.")

    def orphans(self, pending: Collection[Trial]) -> list[Trial]:
        """Those of the pending trials whose owners have ended."""
        dead = {owner for owner in {trial.owner for trial in pending} if owner and not self.alive(owner)}
        return [trial for trial in pending if trial.owner in dead]

    def alive(self, owner: str) -> bool:
        try:
            return owner in self.ours or bool(self._file and self._file.lock(f"run-{owner}").is_taken())
        except OSError:
            return True  # In doubt it lives: a trial that waits costs less than one paid for twice.

    def sweep(self) -> None:
        """Remove the lock files of killed runs. No owner may be starting meanwhile."""
        if self._file:
            prefixes = tuple(self._file.lock(kind).path.name for kind in ("run-", "slot-"))
            for path in self._file.path.parent.iterdir():
                with suppress(OSError):
                    is_ours = path.name.startswith(prefixes) and path.stat().st_size == 0
                    if is_ours and not (lock := Lock(path)).is_taken() and lock.acquire():
                        lock.release()


class Slots:
    """The slots of one run: numbers that no other run of the study holds on this machine, since one may name a GPU."""

    def __init__(self, file: Database | None) -> None:
        self._file = file
        self._claimed: dict[int, Lock | None] = {}

    def free(self, busy: Container[int], wanted: int | None = None) -> int:
        """A slot that is not busy: the wanted one, or else one that this run has used, or else the lowest."""
        known = [*([] if wanted is None else [wanted]), *sorted(self._claimed)]
        return next(slot for slots in (known, count()) for slot in slots if slot not in busy and self._claim(slot))

    def close(self) -> None:
        while self._claimed:
            if lock := self._claimed.popitem()[1]:
                lock.release()

    def _claim(self, slot: int) -> bool:
        if slot not in self._claimed:
            lock = self._file.lock(f"slot-{digest(socket.gethostname())}-{slot}") if self._file else None
            if lock and not lock.acquire():
                return False
            self._claimed[slot] = lock
        return True
