"""An earlier study, as far as it bears on this one."""

from dataclasses import dataclass

from gasbfo.arrays import Bools, Floats
from gasbfo.known.points import Points


@dataclass(frozen=True, eq=False)
class RelatedStudy:
    """Its n results. Numbers may lie beyond this study's bounds, and labels may be others."""

    name: str
    points: Points  # of the parameters that it shares, under this study's names
    losses: dict[str, Floats]  # (n,) by this study's objective: lower is better, on any scale; NaN where unknown
    feasible: Bools  # (n,) False where a result is known to break a constraint
    notes: tuple[str, ...]  # what was left out, or does not match
