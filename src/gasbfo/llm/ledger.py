"""The cost ledger (Eq. 13): every request to a model, written down before it is sent."""

from collections.abc import Sequence
from typing import Any, Protocol

import msgspec
from msgspec import Struct

from gasbfo.llm.exchange import Reply


class Log(Protocol):
    """Where the audit trail goes. Both methods may be called from any thread."""

    def record(self, kind: str, data: dict[str, Any]) -> object: ...

    def events(self, kind: str) -> Sequence[Any]:
        """The events of this kind, oldest first, each with its `data`."""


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
        self.refresh()

    def refresh(self) -> None:
        """Take in what other processes have recorded."""
        for kind in ("request", "reply"):
            for event in self._log.events(kind):
                known = self._entries.get(event.data["id"])
                if known is None or (kind == "reply" and known.reply is None):
                    self._entries[event.data["id"]] = msgspec.convert(event.data, Entry)

    @property
    def entries(self) -> list[Entry]:
        return list(self._entries.values())

    @property
    def charged(self) -> Charge:
        return sum((entry.charge for entry in self.entries), Charge())

    def answer(self, key: str | None) -> Entry | None:
        """The paid request with this key, if there is one."""
        paid = (entry for entry in self.entries if entry.key == key and entry.reply and entry.reply.answered)
        return next(paid, None) if key else None

    def write(self, entry: Entry) -> Entry:
        """Record a request, or its reply."""
        self._log.record("reply" if entry.reply else "request", msgspec.to_builtins(entry))
        self._entries[entry.id] = entry
        return entry
