"""Advice as the colony reads it, whether a model or a person gave it."""

from dataclasses import dataclass

from gasbfo.arrays import Floats

NARROWEST, WIDEST = 0.02, 0.25  # a tip's radius, as a share of each range


@dataclass(frozen=True)
class Tip:
    """A place worth trying, in the unit box."""

    id: int
    source: str  # also the source of the trials that it buys
    centre: Floats  # (d,) NaN on the axes that it says nothing of
    radius: float
    since: int  # the number of the first trial that could use it
