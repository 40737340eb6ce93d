"""A ledger's log that keeps what it is given: unlike a study's, it blanks no secrets."""

from collections import defaultdict

from gasbfo.store.trial import Event


class MemoryLog:
    def __init__(self):
        self._events = defaultdict(list)

    def record(self, kind, data):
        self._events[kind].append(Event(kind, data, None, 0.0))

    def events(self, kind):
        return list(self._events[kind])
