"""Leads: good ground that advice has found away from the best point. A stalled search follows them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gasbfo.arrays import Floats, Ints
from gasbfo.colony.loop import Colony, Proposal
from gasbfo.colony.magnitudes import moderated
from gasbfo.colony.values import modelled
from gasbfo.space.box import Box
from gasbfo.surrogate.archive import Archive

NEAR = 0.15  # points within this distance count as one neighbourhood
WINDOW = 8  # a window is the latest d + WINDOW results
FLAT = 0.01  # a plateau: two windows gained at most this share of the best point's margin over other neighbourhoods
HEADWAY = 0.2  # a lead is dropped once a window of its own gains less than this share of what it is behind
MOST = 0.3  # the share of a study's trials beyond which a source's leads are not followed


def distances(box: Box, x: Floats, centre: Floats) -> Floats:
    """(n,) root-mean-square distances from x (n, d) to `centre`, on the axes where neither is NaN."""
    gaps = np.abs(x - centre)
    gaps[:, box.categorical] = np.sign(gaps[:, box.categorical])
    return np.sqrt(np.nanmean(gaps * gaps, 1))


def part(archive: Archive, rows: Ints) -> Archive:
    """The archive with only these of its finished trials."""
    columns = {name: getattr(archive, name)[rows] for name in ("x", "y", "g", "error", "number")}
    return replace(archive, **columns, source=tuple(archive.source[row] for row in rows))


class Terrain:
    """What the archive says of the search's progress, and of the ground that advice has found."""

    def __init__(self, colony: Colony, archive: Archive) -> None:
        self._colony, self._archive = colony, archive
        self._window = colony.box.d + WINDOW

    @cached_property
    def ranked(self) -> Ints:
        """The archive's rows, best first."""
        return np.argsort(self._y, kind="stable")

    @cached_property
    def stalled(self) -> bool:
        """Whether the search is on a plateau. So is one in which every trial fails or gives the same value."""
        y, design, recent = self._y, self._colony.settings.design, 2 * self._window
        if len(y) < design + recent:
            return len(y) >= design and not y.any()
        return bool(y[:-recent].min() <= FLAT * y[self._from(self.ranked[0]) > NEAR].min(initial=1))

    def pursue(self, source: str, number: int) -> Floats | None:
        """On a plateau, a step down from the source's best lead: a result that beat the design and its neighbours.

        Such a point seldom beats a converged best at once, even in a deeper basin, so it is judged by its headway.
        """
        archive, waiting = self._archive, self._archive.pending_source.count(source)
        if archive.y.shape[1] > 1 or waiting > self._window // 2:
            return None
        if not 0 < archive.source.count(source) + waiting < MOST * len(archive.x) or not self.stalled:
            return None
        y, own, design = self._y, np.array(archive.source) == source, self._colony.settings.design
        promising = own & (y > 0) & (y < y[:design][~own[:design]].min(initial=np.inf))
        for row in self.ranked[promising[self.ranked]].tolist():
            distance = self._from(row)
            before = y[own & (distance < 2 * NEAR)][: -self._window].min(initial=np.inf)
            if y[distance < NEAR].min() == y[row] and before - y[row] > HEADWAY * y[row]:
                side = (y >= y[row]) & (distance <= self._from(self.ranked[0]))
                return self._descend(np.flatnonzero(side), number)
        return None

    @cached_property
    def _y(self) -> Floats:
        values = modelled(moderated(self._archive)[0], [self._colony.seed])
        return np.zeros(len(self._archive.x)) if values is None else values.y

    def _from(self, row: int) -> Floats:
        return distances(self._colony.box, self._archive.x, self._archive.x[row])

    def _descend(self, rows: Ints, number: int) -> Floats | None:
        """A step of a new colony that knows only these rows, and so takes the lead for the best point."""
        colony = self._colony
        settings = replace(colony.settings, strains=("local",), condenser="none", design=2)
        found = Colony(colony.box, settings, colony.seed).step(part(self._archive, rows), number, None)
        return found.x if isinstance(found, Proposal) else None
