"""The strain for matches. It models the residuals, which are far simpler than the sum of their squares."""

from functools import cached_property

import numpy as np

from gasbfo.acquisition.spacing import Spacing
from gasbfo.acquisition.swarm import Candidates
from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.colony.context import Stream
from gasbfo.colony.least_squares import Neighbourhood
from gasbfo.colony.settings import DEFAULT
from gasbfo.colony.strain import Strain
from gasbfo.gp.prior import Prior
from gasbfo.surrogate.calibration.model import MOST_AXES, distinct
from gasbfo.surrogate.calibration.views import PIECES, correlation
from gasbfo.surrogate.residuals import Residuals

# The design.
PROBE, STRIDE = 0.15, 0.08  # shares of a range: along a new direction, and downhill along the known ones
SEEN = 0.1  # share of such a probe by which the points must differ along a direction, to show its slope

# A descent.
RADIUS, SHRINK, LEAST_RADIUS = 0.5, 0.7, 0.03  # of the trust region, which shrinks with each miss
WORTH = 0.03  # share of the sum that a step must promise; the rest is left to the polish
PATIENCE, SLOW = 4, 0.8  # it ends once d and so many trials have not brought the sum down to this share
DOUBT = 5  # every so many misses, it goes by the plain residuals, in case the other views mislead

# After the first descent.
ROUND = 4  # of so many trials, one goes to the other strains, one to the polish, and the rest to other basins
SETTLED = 0.02  # in variances of a residual: a smaller gain moves no parameter by a sixth of its standard error
EXACT = 1e-9  # share of a poor fit's sum, below which no measurement has noise
APART = 0.1  # share of the diagonal around the end of a descent, within which another would only repeat it
REMEMBERED = 100  # ends, to bound the time and the state


class Calibrator(Strain):
    """Fits the measurements by Gauss-Newton steps on a model of the residuals, in one basin after another."""

    prior = Prior()  # of the sum, which only carries the constraints

    @cached_property
    def _usable(self) -> Bools:
        """(n,) the rows with residuals."""
        return np.isfinite(self._residuals.coordinates[:, 0]) & ~self.observations.failed

    @cached_property
    def _ranked(self) -> Ints:
        return self.observations.best_first(self._usable)

    @property
    def _residuals(self) -> Residuals:
        assert self.archive.residuals
        return self.archive.residuals

    @property
    def _applies(self) -> bool:
        return self.archive.residuals is not None and self.archive.y.shape[1] == 1 and self.box.d <= MOST_AXES

    def _around(self, row: int, among: Ints | None = None) -> Neighbourhood:
        """The views treble a model's time, which is wasted once the fit is as good as can be."""
        among, views = self._ranked if among is None else among, self._is_descending or not self._is_unbeatable
        return Neighbourhood(self, self._residuals, row, among, views=views)

    def design_point(self) -> Floats | None:
        """The centre, then short steps in new directions until all slopes show, each from the best point so far."""
        box, tried, pending = self.box, self.context.tried, self.archive.pending
        if not self._applies or len(tried) > 2 * box.d + DEFAULT.design:
            return None
        wants_spread = (box.categorical & box.free).any() or self.context.settings.design > DEFAULT.design
        if wants_spread and len(tried) < self.context.settings.design:
            return None
        if not len(tried):
            return np.full(box.d, 0.5)
        known = np.vstack([self.archive.x[self._ranked], pending])
        if not len(known):
            return None
        start = box.snap(known[0])
        axes = box.free & box.active(start) & ~box.categorical
        reach = np.maximum(PROBE, axes.sum() ** 0.5 / box.resolution[axes])  # or rounding would undo the step
        _, lengths, directions = np.linalg.svd((known - known[0])[:, axes] / reach)
        can_step = len(self._ranked) > 1 and not len(pending)
        if not len(unseen := directions[(lengths > SEEN).sum() :]):  # with few axes, steps replace the colony's design
            is_early = can_step and len(tried) < self.context.settings.design
            return self._around(self._ranked[0]).downhill(RADIUS) if is_early else None
        if can_step:
            stride = (self._around(self._ranked[0]).downhill(STRIDE) - start)[axes]
            stride -= unseen @ stride @ unseen
            start[axes] += stride / max(1, np.linalg.norm(stride) / STRIDE)
        step = np.zeros(box.d)
        direction = self.context.rng(Stream.DESIGN).standard_normal(len(unseen)) @ unseen
        step[axes] = reach * direction / np.linalg.norm(direction)
        ends = start + step, start - step
        overhangs = [end - end.clip(0, 1) for end in ends]
        forth, back = (np.abs(each).sum() for each in overhangs)
        return ends[int(back < forth)]

    def takes_over(self) -> bool:
        if not self._applies or len(self._ranked) < 2 or self.observations.infeasible[self._ranked[0]]:
            return False
        return self._is_descending or self.context.number % ROUND > 0

    @property
    def _ends(self) -> Ints:
        """The rows at which descents have ended."""
        return np.flatnonzero(np.isin(self.archive.number, self.context.state.calibration.left))

    @property
    def _is_descending(self) -> bool:
        """Whether the best fit is clearly better than the end of any descent."""
        sums = self.archive.y[:, 0]
        ends = self._ends[~self.observations.outside[self._ends]]
        return self._ranked[0] not in self._ends and sums[self._ranked[0]] < SLOW * sums[ends].min(initial=np.inf)

    def propose(self, rng: np.random.Generator) -> Candidates:
        if not self.takes_over():
            return Candidates.of(self.archive.x[:0])
        best = self._ranked[0]
        if self._is_descending:
            if not self._is_exact and (found := self._descend(best, self._ranked, rng)):
                return found
            self._leave(best)
        is_due = self._is_unbeatable or self.context.closing or self.context.number % ROUND == 1
        return (is_due and self._polish(rng)) or self._elsewhere(rng) or Candidates.of(self.archive.x[:0])

    @property
    def _is_exact(self) -> bool:
        sums = self.archive.y[self._ranked, 0]
        return bool(sums[0] < EXACT * np.quantile(sums, 0.9))

    @property
    def _is_unbeatable(self) -> bool:
        """Whether the best fit leaves only noise or round-off, so that no other basin could fit much better."""
        return self._is_exact or not correlation(self._residuals.views[self._ranked[0], :PIECES].ravel())

    @cached_property
    def _own(self) -> Ints:
        """The rows that it proposed."""
        return np.flatnonzero(np.array(self.archive.source) == self.name)

    def _radius(self, row: int) -> float:
        """Of the trust region around a row, after the steps that have missed since."""
        return max(RADIUS * SHRINK ** int((self._own > row).sum()), LEAST_RADIUS)

    def _descend(self, row: int, path: Ints, rng: np.random.Generator) -> Candidates | None:
        """The next step from the best row of a descent's `path`, or None if it is over."""
        sums, own = self.archive.y[:, 0], self._own
        patience = self.box.d + PATIENCE + len(self.archive.pending)
        if len(own) > patience:
            is_early = path <= own[-patience - 1]
            early = path[is_early]
            best_then = sums[early].min(initial=np.inf)
            if sums[row] > SLOW * best_then:
                return None
        around, radius = self._around(row), self._radius(row)
        by_views = (own > row).sum() % DOUBT < DOUBT - 1 and around.by_views(radius, rng)
        return by_views or around.by_residuals(radius, WORTH, rng)

    def _leave(self, row: int) -> None:
        descent = self.context.state.calibration
        descent.start, descent.left = -1, [*descent.left[-REMEMBERED:], int(self.archive.number[row])]

    def _polish(self, rng: np.random.Generator) -> Candidates | None:
        """Settle the best fit, and the slopes that its intervals rest on. Each goes first in turn."""
        best, worth = self._ranked[0], SETTLED / self._residuals.points
        if self.context.state.polished == self.archive.number[best]:
            return None
        moves = [
            lambda: self._around(best).by_residuals(self._radius(best), worth, rng),
            lambda: self._around(best, distinct(self.box.domain, self.archive.x, self._ranked)).for_slopes(rng),
        ]
        found = moves[self.turns % 2]() or moves[1 - self.turns % 2]()
        if not found and not len(self.archive.pending):
            self.context.state.polished = int(self.archive.number[best])
        return found

    def _elsewhere(self, rng: np.random.Generator) -> Candidates | None:
        """A step of the descent into another basin, or the start of one."""
        descent, archive, ranked = self.context.state.calibration, self.archive, self._ranked
        radius = APART * self.box.free.sum() ** 0.5
        known = Spacing(self.box, archive.x[np.append(self._ends, ranked[0])], radius)
        if descent.start >= 0:
            is_own = np.isin(ranked, self._own)
            path = ranked[is_own & (archive.number[ranked] >= descent.start) & ~known.crowded(archive.x[ranked])]
            if len(path) and not self.observations.infeasible[path[0]]:
                found = self._descend(path[0], path, rng)
                if found and not known.crowded(found.x)[0]:
                    return found
                self._leave(path[0])
        descent.start = self.context.number
        spread = self.thinned(radius / 2).rows
        among = np.union1d(spread[self._usable[spread]], ranked[:2])
        return self._around(ranked[0], among).far_from(Spacing(self.box, self.context.tried, radius), rng)
