"""The cost ledger (Eq. 13): every request to a model, written down before it is sent."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol
from uuid import uuid4

import msgspec
from msgspec import Struct

from gasbfo.llm.exchange import Reply


class Log(Protocol):
    """Where the audit trail goes. Both methods may be called from any thread."""

    def record(self, kind: str, data: dict[str, Any]) -> object: ...

    def events(self, kind: str) -> Sequence[Any]:
        """The events of this kind, oldest first, each with its `data`."""


class Logged(NamedTuple):
    data: dict[str, Any]


class MemoryLog:
    """A `Log` for use without a study."""

    def __init__(self) -> None:
        self._events: dict[str, list[Logged]] = defaultdict(list)

    def record(self, kind: str, data: dict[str, Any]) -> None:
        self._events[kind].append(Logged(data))

    def events(self, kind: str) -> list[Logged]:
        return list(self._events[kind])


class Charge(Struct, frozen=True):
    """What the caps count."""

    tokens: int = 0
    cost: float = 0.0

    def __add__(self, other: Charge) -> Charge:
        return Charge(self.tokens + other.tokens, self.cost + other.cost)


class Entry(Struct, frozen=True):
    """One request: first without its reply and at the most that it can cost, then with it."""

    id: str
    model: str
    prompt: str  # the id of its "prompt" event
    key: str | None  # under which its reply can be replayed
    charge: Charge
    reply: Reply | None = None
    cost: float | None = None  # of the reported tokens; None if the price is unknown


class Ledger:
    """The requests of a whole study, whichever process made them.

    A request whose bill is unknown (in flight, timed out, or cut off by a kill) stays charged at its worst case.
    """

    def __init__(self, log: Log) -> None:
        self._log = log
        self._entries: dict[str, Entry] = {}
        self._answers: dict[str, Entry] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in what other processes have recorded."""
        for kind in ("request", "reply"):
            for event in self._log.events(kind):
                known = self._entries.get(event.data["id"])
                if known is None or (kind == "reply" and known.reply is None):
                    self._keep(msgspec.convert(event.data, Entry))

    @property
    def entries(self) -> list[Entry]:
        return list(self._entries.values())

    @property
    def charged(self) -> Charge:
        return sum((entry.charge for entry in self.entries), Charge())

    def answer(self, key: str | None) -> Entry | None:
        """The paid request with this key, if there is one."""
        return self._answers.get(key) if key else None

    def reserve(self, model: str, prompt: str, key: str | None, worst: Charge) -> Entry:
        return self._write("request", Entry(uuid4().hex, model, prompt, key, worst))

    def settle(self, entry: Entry, reply: Reply, charge: Charge, cost: float | None) -> Entry:
        return self._write("reply", msgspec.structs.replace(entry, reply=reply, charge=charge, cost=cost))

    def _write(self, kind: str, entry: Entry) -> Entry:
        self._log.record(kind, msgspec.to_builtins(entry))
        self._keep(entry)
        return entry

    def _keep(self, entry: Entry) -> None:
        self._entries[entry.id] = entry
        if entry.key and entry.reply and entry.reply.answered:
            self._answers.setdefault(entry.key, entry)
