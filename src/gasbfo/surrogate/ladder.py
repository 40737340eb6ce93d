"""A study whose evaluations may be cheap: the rungs on offer, and the results from all of them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.surrogate.archive import Archive

LEAST_COUNTED = 0.03  # of a cheap trial's cost in planning, or a nearly free level would get more than a model holds
BROKEN = 3  # failures on a level where nothing has worked, after which the level is blamed, and not the settings


class Rung(NamedTuple):
    """One way to evaluate a setting: at a `level` of the fidelity, or up to a `step`, or else in full."""

    cost: float  # in full evaluations
    depths: tuple[float, float] = (0.0, 0.0)  # of its level and its step: 0 in full, and 1 for the cheapest on offer
    level: Any = None
    step: int | None = None

    def place(self, x: Floats) -> Floats:
        """(m, d + 2) the settings x (m, d) on this rung."""
        return np.hstack([x, np.tile(self.depths, (len(x), 1))])


FULL = Rung(1.0)


@dataclass(frozen=True)
class Ladder:
    """`results` has a row for each result, and for some of the steps. Its points are placed on their rungs."""

    results: Archive
    rungs: tuple[Rung, ...]  # that this ask may choose from, cheapest first
    spent: float  # in full evaluations, with pending trials as they are planned
    spent_cheaply: float  # the part of that which went to trials on low rungs
    budget: int | None

    def without_broken_rungs(self) -> Ladder:
        """A level may be too coarse to work at all. Its failures then say nothing of their settings."""
        ladder = self
        for rung in self.rungs[:-1]:
            results = ladder.results
            on_it = (results.x[:, -2:] == rung.depths).all(1)
            if on_it.sum() >= BROKEN and results.failed[on_it].all():
                rungs = tuple(each for each in ladder.rungs if each is not rung)
                ladder = replace(ladder, results=results.subset(np.flatnonzero(~on_it)), rungs=rungs)
        return ladder
