"""Focus: once advice has proved itself in a region, a second colony searches that region as if it were the space."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gasbfo.advice.leads import NEAR, Terrain, distances, part
from gasbfo.advice.tip import Tip
from gasbfo.advice.trust import RIVALS
from gasbfo.arrays import Bools, Floats
from gasbfo.colony.loop import Colony, Proposal
from gasbfo.colony.state import ChannelState, ColonyState, Focus
from gasbfo.pheromone import memory
from gasbfo.space.box import Box
from gasbfo.surrogate.archive import Archive

PROOFS = 3  # trials of a source in the region that must beat every result outside it
REACH = 0.1  # the region reaches this far on each side, and half of a tip's radius more
RIM = 0.02  # a best point this near a face is leaving the region
DESIGN = 5  # points that the inner colony starts from; the trials that proved the region count

Narrow = Callable[[Floats, Floats], Box | None]  # the space between two corners, as a unit box of its own


def consensus(box: Box, tips: Sequence[Tip], tip: Tip) -> Floats:
    """The mean of what a source's `tips` say of one tip's neighbourhood, which evens out their scatter."""
    centres = np.array([np.where(np.isnan(each.centre), tip.centre, each.centre) for each in tips])
    weights = (distances(box, centres, tip.centre) < NEAR) / np.array([each.radius for each in tips]) ** 2
    return np.where(box.categorical, tip.centre, weights @ centres / weights.sum())


def proven(archive: Archive, terrain: Terrain, source: str, centre: Floats, radius: float) -> Focus | None:
    """The region around `centre`, on the axes where that is not NaN, if the source's trials have proved it."""
    reach = REACH + radius / 2
    low, high = np.fmax(centre - reach, 0), np.fmin(centre + reach, 1)
    inside = _inside(low, high, archive.x)[terrain.ranked]
    leaders = terrain.ranked[: inside.argmin()].tolist()
    if (~inside).sum() < RIVALS or sum(archive.source[row] == source for row in leaders) < PROOFS:
        return None
    focus = Focus(source, low, high, ColonyState(ChannelState(memory.empty(len(centre)))))
    return focus if holds(focus, archive.x[leaders[0]]) else None


def holds(focus: Focus, best: Floats) -> bool:
    """Whether the best point lies well inside. Once it does not, the search has outgrown the advice."""
    rim = RIM * (focus.high - focus.low)
    return bool((((best > focus.low + rim) | (focus.low == 0)) & ((best < focus.high - rim) | (focus.high == 1))).all())


def step(colony: Colony, focus: Focus, box: Box, archive: Archive, number: int, budget: int | None) -> Proposal | None:
    """The inner colony's next point. On a plateau it gives up every other trial, so advice never shuts a search in."""
    low, width = focus.low, focus.high - focus.low
    rows = np.flatnonzero(_inside(low, focus.high, archive.x))
    waiting = np.flatnonzero(_inside(low, focus.high, archive.pending))
    inner = replace(
        part(archive, rows),
        x=(archive.x[rows] - low) / width,
        pending=(archive.pending[waiting] - low) / width,
        pending_source=tuple(archive.pending_source[row] for row in waiting),
    )
    outside = len(archive.x) + len(archive.pending) - len(rows) - len(waiting)
    searcher = Colony(box, replace(colony.settings, design=DESIGN), colony.seed, focus.state)
    if number % 2 == 0 and Terrain(searcher, inner).stalled:
        return None
    found = searcher.step(inner, number, budget and budget - outside)
    if not isinstance(found, Proposal):
        return None
    repeated = archive.x[rows][(inner.x == found.x).all(1)]
    x = repeated[0] if len(repeated) else colony.box.snap(low + width * found.x)
    return Proposal(x, focus.source if found.source == "design" else found.source)


def _inside(low: Floats, high: Floats, x: Floats) -> Bools:
    return np.asarray(((x >= low - 1e-9) & (x <= high + 1e-9)).all(1))
