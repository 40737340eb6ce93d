"""A study whose evaluations may be cheap: the rungs on offer, and the results from all of them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from gasbfo.surrogate.archive import Archive


class Rung(NamedTuple):
    """One way to evaluate a setting: at a `level` of the fidelity, or up to a `step`, or else in full."""

    cost: float  # in full evaluations
    depths: tuple[float, float] = (0.0, 0.0)  # of its level and its step: 0 in full, 1 for the cheapest on offer
    level: Any = None
    step: int | None = None


FULL = Rung(1.0)


@dataclass(frozen=True)
class Ladder:
    """`results` has a row for each result and for some of the steps. Its points have their two depths appended."""

    results: Archive
    rungs: tuple[Rung, ...]  # that this ask may choose from, cheapest first
    spent: float  # in full evaluations, pending trials included
    spent_cheaply: float  # the part that went to trials on lower rungs
    budget: int | None
