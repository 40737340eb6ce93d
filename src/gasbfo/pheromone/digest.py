"""What a condenser reads. Positions are in the unit box, and lower values are better."""

from typing import Literal

from msgspec import Struct

PostTrend = Literal["improving", "flat", "worsening"]


class Post(Struct, frozen=True):
    """One entry of the collective memory."""

    position: tuple[float, ...]
    value: float
    evaluated: bool  # False: the value is the surrogate's estimate
    agent: int = 0
    iteration: int = 0
    trend: PostTrend = "flat"
    confidence: float = 1.0
    note: str = ""


class Digest(Struct, frozen=True):
    """The colony's request for a condensation."""

    index: int  # counts the study's condensations from 0
    dimension: int
    spent: int
    remaining: int
    draws: int  # how many independent replies to vote on
    recent: tuple[Post, ...]
    salient: tuple[Post, ...]
    best: tuple[Post, ...]  # the best true evaluations, best first
