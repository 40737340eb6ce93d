"""Focus: once advice has proved itself in a region, a second colony searches that region as if it were the space."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from gasbfo.advice.progress import Progress
from gasbfo.advice.source import Source
from gasbfo.advice.trust import RIVALS
from gasbfo.arrays import Bools, Floats
from gasbfo.colony.loop import Proposal
from gasbfo.colony.state import ChannelState, ColonyState, Focus
from gasbfo.pheromone import memory
from gasbfo.space.box import Box
from gasbfo.space.space import Space
from gasbfo.store.history import Change

PROOFS = 3  # trials of a source in the region that must beat every result outside it; one or two may be luck
REACH = 0.1  # added to half a suggestion's radius on each side, since even good advice is somewhat off
RIM = 0.02  # a best point within this share of a face is leaving the region; it need not land on the face to show that
DESIGN = 5  # the inner colony's, of which the proofs are most
ROUNDING = 1e-9  # a point on a face may come back from natural units just outside it


class Focusing:
    """Finds proven regions in a space, and searches them."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._scalable = np.array([not (axis.levels or axis.parameter.when) for axis in space.axes.values()])
        self._boxes: dict[bytes, Box | None] = {}

    def step(
        self, change: Change, progress: Progress, sources: Iterable[Source], budget: int | None
    ) -> Proposal | None:
        """A point from the region that advice has proved, if any."""
        if not len(progress.archive.x) or progress.archive.y.shape[1] > 1:
            return None
        focus = progress.state.focus
        if not (focus and _holds(focus, progress.incumbent)):
            focus = next(filter(None, (self._proven(progress, source) for source in sources)), None)
            if focus is None:
                return None
            progress.state.focus = focus
            change.record("focus", {"source": focus.source, "ranges": self._ranges(focus)}, progress.number)
        box = self._box(focus)
        return _search(progress, focus, box, budget) if box else None

    def _proven(self, progress: Progress, source: Source) -> Focus | None:
        """The region around the suggestion nearest to the best point, if the source's trials have proved it."""
        row = source.nearest(progress.box, progress.incumbent)
        centre = np.where(self._scalable, source.consensus(progress.box, source.joined(row)[0]), np.nan)
        reach = REACH + source.radii[row] / 2
        low, high = np.fmax(centre - reach, 0), np.fmin(centre + reach, 1)  # the whole axis where the centre is NaN
        focus = Focus(source.name, low, high, ColonyState(ChannelState(memory.empty(len(centre)))))
        inside = _inside(focus, progress.archive.x[progress.observations.ranked])
        leaders = progress.observations.ranked[: inside.argmin()]
        proofs = sum(progress.proposers[leader] == source.name for leader in leaders)
        return focus if (~inside).sum() >= RIVALS and proofs >= PROOFS and _holds(focus, progress.incumbent) else None

    def _ranges(self, focus: Focus) -> dict[str, list[float]]:
        """The bounds, in natural units, of the parameters that the region narrows."""
        ends = zip(self._space.axes.items(), focus.low, focus.high, strict=True)
        return {name: axis.values(np.array([low, high])).tolist() for (name, axis), low, high in ends if high - low < 1}

    def _box(self, focus: Focus) -> Box | None:
        """The region as a unit box of its own, or None if the constraints leave nothing there."""
        key, space = focus.low.tobytes() + focus.high.tobytes(), self._space
        if key not in self._boxes:
            parameters: dict[str, Any] = dict(space.parameters)
            for name, (low, high) in self._ranges(focus).items():
                parameters[name] = replace(parameters[name], low=low, high=high)
            declared = list(parameters.values()) if space.is_array else parameters
            try:
                self._boxes[key] = Space(declared, space.constraints).box()
            except ValueError:
                self._boxes[key] = None
        return self._boxes[key]


def _search(progress: Progress, focus: Focus, box: Box, budget: int | None) -> Proposal | None:
    """The inner colony's next point. On a plateau it gives up every other trial, so advice never shuts a search in."""
    archive, low, width = progress.archive, focus.low, focus.high - focus.low
    rows, waiting = np.flatnonzero(_inside(focus, archive.x)), np.flatnonzero(_inside(focus, archive.pending))
    rescaled = replace(
        archive.subset(rows),
        related=(),  # these two are of the whole box
        outlooks=(),
        x=(archive.x[rows] - low) / width,
        pending=(archive.pending[waiting] - low) / width,
        pending_source=tuple(archive.pending_source[row] for row in waiting),
    )
    inner = progress.inner(rescaled, box, focus.state, design=DESIGN)
    if progress.number % 2 == 0 and inner.stalled:
        return None
    spent_outside = len(progress.tried) - len(inner.tried)
    if not (found := inner.propose(budget and budget - spent_outside)):
        return None
    repeated = archive.x[rows][(rescaled.x == found.x).all(1)]
    x = repeated[0] if len(repeated) else progress.box.snap(low + width * found.x)
    return Proposal(x, focus.source if found.source == "design" else found.source)


def _holds(focus: Focus, best: Floats) -> bool:
    """Whether the best point lies well inside. Once it does not, the search has outgrown the advice."""
    rim = RIM * (focus.high - focus.low)
    clear_of_low = (best > focus.low + rim) | (focus.low == 0)
    clear_of_high = (best < focus.high - rim) | (focus.high == 1)
    return bool((clear_of_low & clear_of_high).all())


def _inside(focus: Focus, x: Floats) -> Bools:
    return np.asarray(((x >= focus.low - ROUNDING) & (x <= focus.high + ROUNDING)).all(1))
