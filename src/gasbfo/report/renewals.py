"""The pheromone field's history, read from the audit log."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from gasbfo.arrays import Floats
from gasbfo.pheromone.emission import Region
from gasbfo.report.facts import Facts
from gasbfo.space.space import Space


@dataclass(frozen=True)
class Renewal:
    """One field, which held while trials `start` to `end - 1` were asked."""

    start: int
    end: int
    source: str
    hypothesis: str
    regions: list[Region]
    agents: Floats  # (N, d) where the agents were when it was requested
    space: Space  # whose unit box these positions are in


def renewals(facts: Facts) -> list[Renewal]:
    """Oldest first. A field that was replaced before any trial was asked is left out."""
    found: list[Renewal] = []
    space, end = facts.space, len(facts.trials)
    for event in reversed(facts.events):  # a redefinition records the space before it
        data = event.data
        if event.kind == "redefined" and "space" in data:
            space = Space.from_plain(data["space"])
        elif event.kind == "field" and event.trial is not None and event.trial < end:
            regions, nobody = msgspec.convert(data["regions"], list[Region]), np.empty((0, len(space.names)))
            found.append(Renewal(event.trial, end, data["source"], data["hypothesis"], regions, nobody, space))
            end = event.trial
        elif event.kind == "agents" and found and found[-1].space is space and not len(found[-1].agents):
            found[-1] = replace(found[-1], agents=np.array(data["positions"]))
    return found[::-1]
