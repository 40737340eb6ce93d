"""What advice reads of the search, and the smaller colonies that it starts."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony.context import Audit
from gasbfo.colony.loop import Colony, Proposal
from gasbfo.colony.state import ColonyState
from gasbfo.space.box import Box
from gasbfo.surrogate.archive import Archive
from gasbfo.surrogate.observations import Observations

NEAR = 0.15  # a neighbourhood's radius: of the order of a suggestion's, so two this close say the same thing
WINDOW = 8  # progress is judged over d + WINDOW results: a gradient's worth, and a few steps to use it
FLAT = 0.01  # a gain under this share of the best point's margin over other neighbourhoods is only polish
BLIND = 10  # trials in which advice may seed the search, however short the design


def distances(box: Box, x: Floats, centre: Floats) -> Floats:
    """(n,) root-mean-square distances from x (n, d) to `centre`, on the axes where neither is NaN."""
    gaps = np.abs(x - centre)
    gaps[:, box.categorical] = np.sign(gaps[:, box.categorical])
    return np.sqrt(np.nanmean(gaps * gaps, 1))


class Progress:
    """A colony and its archive, at the ask for trial `number`. An inner colony's guards count in `outer_audit`."""

    def __init__(self, colony: Colony, archive: Archive, number: int, outer_audit: Audit | None = None) -> None:
        self.colony, self.archive, self.number = colony, archive, number
        self._outer_audit = outer_audit
        self.box, self.design, self.state = colony.box, max(colony.settings.design, BLIND), colony.state.advice
        self.tried = np.concatenate([archive.x, archive.pending])
        self.proposers = archive.source + archive.pending_source  # of `tried`
        self.designing = len(self.tried) < self.design
        self.window = self.box.d + WINDOW

    @cached_property
    def observations(self) -> Observations:
        return Observations(self.archive, [self.colony.seed], self.box.excludes(self.archive.x))

    @property
    def incumbent(self) -> Floats:
        return self.archive.x[self.observations.ranked[0]]

    @cached_property
    def stalled(self) -> bool:
        """Whether two windows have gained next to nothing, or every trial fails or gives the same value."""
        y, recent = self.observations.regret, 2 * self.window
        if len(y) < self.design + recent:
            return len(y) >= self.design and not y.any()
        elsewhere = distances(self.box, self.archive.x, self.incumbent) > NEAR
        gain, margin = y[:-recent].min(), y[elsewhere].min(initial=1)
        return bool(gain <= FLAT * margin)

    def inner(self, archive: Archive, box: Box, state: ColonyState | None = None, **settings: Any) -> Progress:
        """Another colony at the same ask, which knows only `archive`, and differs by `settings`."""
        colony = Colony(box, replace(self.colony.settings, **settings), self.colony.seed, state)
        return Progress(colony, archive, self.number, self._outer_audit or self.colony.audit)

    def propose(self, budget: int | None) -> Proposal | None:
        found = self.colony.step(self.archive, self.number, budget)
        if self._outer_audit:
            # Its other events tell of a field and agents that are not the study's.
            for event in self.colony.audit.drain():
                if event.kind == "guard":
                    self._outer_audit.guard(event.data["guard"], event.data["count"], event.data.get("checks", 0))
        return found if isinstance(found, Proposal) else None
