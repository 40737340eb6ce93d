"""What holds throughout one ask."""

from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from gasbfo.acquisition.spacing import Spacing
from gasbfo.arrays import Floats
from gasbfo.colony.chemotaxis import step_length
from gasbfo.colony.settings import Settings
from gasbfo.colony.state import ColonyState, Event
from gasbfo.space.box import Box
from gasbfo.surrogate.observations import Observations

CLOSING = 0.88  # share of the budget after which a new basin could not be refined any more


class Stream(IntEnum):
    """The streams of random numbers in one ask."""

    DESIGN, SPREAD, WEIGHTS, LINK, CONDENSE, STRAIN, SHORTLIST = range(7)


@dataclass
class Audit:
    """The events since the last `drain`, and how often each guard has fired."""

    events: list[Event] = field(default_factory=list)
    guards: Counter[str] = field(default_factory=Counter)
    checks: Counter[str] = field(default_factory=Counter)  # how often it could have, for those that count that

    def record(self, kind: str, **data: Any) -> None:
        self.events.append(Event(kind, data))

    def guard(self, name: str, count: int = 1, checks: int = 0) -> None:
        if count or checks:
            self.guards[name] += count
            self.checks[name] += checks

    def drain(self) -> list[Event]:
        for name, count in self.guards.items():
            checks = {"checks": self.checks[name]} if self.checks[name] else {}
            self.record("guard", guard=name, count=count, **checks)
        events, self.events, self.guards, self.checks = self.events, [], Counter(), Counter()
        return events


@dataclass(frozen=True)
class Context:
    """The ask for trial `number`. Whatever must outlast it goes into `state`."""

    box: Box
    settings: Settings
    state: ColonyState
    audit: Audit
    observations: Observations
    tried: Floats  # (n + p, d) finished and pending points
    remaining: int  # evaluations left, this one included
    seed: int
    number: int
    spent_cheaply: float = 0.0  # on low rungs, in full evaluations

    def rng(self, stream: Stream) -> np.random.Generator:
        """A generator for this iteration. None is kept, so a resumed run draws the same numbers."""
        return np.random.default_rng([self.seed, self.number, stream, self.state.iteration])

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        return len(self.tried) / (len(self.tried) + self.remaining)

    @property
    def closing(self) -> bool:
        return self.progress > CLOSING

    def length(self, first: float, last: float) -> float:
        """A length that decays geometrically as the budget is spent, between two shares of the box's diagonal."""
        return step_length(self.progress, self.box.d, first, last)

    @property
    def step(self) -> float:
        """The length of an agent's step."""
        return self.length(self.settings.first_step, self.settings.last_step)

    @property
    def spacing(self) -> Spacing:
        """Half a step from pending points, for a point that no neighbourhood gives a scale to."""
        return Spacing(self.box, self.observations.archive.pending, self.step / 2)
