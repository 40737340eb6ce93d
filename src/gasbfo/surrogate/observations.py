"""What an archive says before any model is fitted: which trials are best, and what there is to learn from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.surrogate.archive import Archive
from gasbfo.surrogate.magnitudes import BEHIND, moderated, reports_failure, without_penalties
from gasbfo.surrogate.noise import Noise
from gasbfo.surrogate.training import TrainingSet

AUGMENTATION = 0.05  # of the Chebyshev scalarisation, as in ParEGO, so that a dominated trial never leads
FEWEST = 3  # with fewer successes than this, a model needs the failures' stand-in values too
POOLS = 3  # a point's repeats are averaged into at most so many measurements, whose scatter still shows the noise
BLURRED = 30.0  # noise matters once the best results lie within so many of its standard deviations
LEADERS = 4  # the best results are d and so many: enough to show a slope
CONFIRMED = 3  # results at one point, before they may overrule the model: two outliers in a row do happen
JUST_BEHIND = 1e-6  # share of the results' span that changes a rank, and no model
SLIGHT = 0.25  # below this `noisiness`, a repeat would change no choice among the better results


class Observations:
    """The archive's n trials. `seed` draws the weights that scalarise several objectives.

    `regret` (n,) ranks them: 0 for the best, in standard deviations. Infeasible trials rank behind feasible ones, by
    violation, and failures behind all. Those `outside` (n,) today's box cannot be matched, so they rank behind the best
    one inside. `values` (n,) is the same, except that every trial with a result keeps its own. Where a trial
    is partly measured, `archive` has its nearest neighbour's results: good enough to rank it, but no model sees them.
    """

    def __init__(self, archive: Archive, seed: Sequence[int] = (0,), outside: Bools | None = None) -> None:
        self.outside = np.zeros(len(archive.x), dtype=bool) if outside is None else outside
        archive, self.units = moderated(archive)
        self.failed = archive.failed
        self.has_y, self.has_g = ~np.isnan(archive.y), ~np.isnan(archive.g)  # (n, m), (n, k)
        for y, known in zip(archive.y.T, self.has_y.T, strict=True):
            if known.any():
                self.failed[known] |= reports_failure(y[known])
        self.has_y[self.failed] = self.has_g[self.failed] = False
        self.archive = archive = self._with_stand_ins(archive)
        self.infeasible = self.failed | (archive.g > 0).any(1)
        self._low, self.sd = 0.0, 0.0  # sd is 0 while no trial is better than another
        self.regret, self.values = np.zeros((2, len(archive.x)))
        if not self.failed.all():
            self._rank(_scalarised(archive.y[~self.failed], seed))
        self.ranked = np.argsort(self.regret, kind="stable")  # the rows, best first

    def _with_stand_ins(self, archive: Archive) -> Archive:
        known = np.hstack([self.has_y, self.has_g])
        lacking = ~known & ~self.failed[:, None]
        if not lacking.any():
            return archive
        results, m = np.hstack([archive.y, archive.g]), archive.y.shape[1]
        for j in np.flatnonzero(lacking.any(0)).tolist():
            donors, rows = np.flatnonzero(known[:, j]), lacking[:, j]
            results[rows, j] = (
                results[donors[KDTree(archive.x[donors]).query(archive.x[rows])[1]], j] if len(donors) else 0
            )
        return replace(archive, y=results[:, :m], g=results[:, m:])

    def _rank(self, y: Floats) -> None:
        measured, penalised = ~self.failed, y
        if (broken := self.infeasible[measured]).any():
            violation = sum(_normalised(without_penalties(np.maximum(g, 0))) for g in self.archive.g[measured].T)
            worst_feasible = y.min() if broken.all() else y[~broken].max()
            penalised = np.where(broken, worst_feasible + _span(y) * (BEHIND / 2 + violation), y)
        if (outside := (self.outside | ~self.has_y.all(1))[measured]).any() and not outside.all():
            runner_up = penalised[~outside].min() + JUST_BEHIND * _span(penalised)
            penalised = np.where(outside, np.maximum(penalised, runner_up), penalised)
        regret, values = np.empty((2, len(measured)))
        for whole, part in ((regret, penalised), (values, y)):
            whole[measured] = part
            if len(part) < len(whole):
                whole[self.failed] = part.max() + BEHIND * _span(part)
        self._low = float(regret.min())
        span = float(regret.max()) - self._low or 1.0
        self.sd = span * float(((regret - self._low) / span).std())  # so that no huge value is squared
        self.regret, self.values = ((each - self._low) / (self.sd or 1) for each in (regret, values))

    def best_first(self, among: Bools) -> Ints:
        return self.ranked[among[self.ranked]]

    def loss(self, regret: Floats | np.float64) -> Floats:
        """Regrets in the objective's own units."""
        return self._low + self.sd * np.asarray(regret)

    @cached_property
    def noise(self) -> Noise:
        return Noise(self.archive, self.has_y)

    @cached_property
    def noisiness(self) -> float:
        """The noise over the span of a quarter of the results near the best, on the noisiest objective."""
        if not self.noise.noisy:
            return 0.0
        best, quartile = np.quantile(self.archive.y[~self.failed], [0.05, 0.3], axis=0)  # the best may be a fluke
        return float((self.noise.level / np.maximum(quartile - best, np.finfo(float).tiny ** 0.25)).max())

    @property
    def worth_repeating(self) -> bool:
        """Whether a second result at a point could tell more than a first one next to it."""
        return self.noise.varies and self.noisiness > SLIGHT

    @cached_property
    def feasible_on_average(self) -> Bools:
        """(n,) the successes in the box whose point meets the constraints on metrics, on average over its repeats."""
        feasible, point = self.has_y.any(1) & ~self.outside, self.noise.point
        for g in self.archive.g.T:
            feasible &= np.bincount(point, np.where(self.failed, 0, g))[point] <= 0
        return feasible

    @cached_property
    def blurred(self) -> bool:
        """Whether there is one objective, and noise blurs the order of its best results. The first may be a fluke."""
        y, d = self.archive.y, self.archive.x.shape[1]
        if not self.noise.noisy or y.shape[1] > 1:
            return False
        rows = np.flatnonzero(self.feasible_on_average)
        rows = rows[np.argsort(y[rows, 0], kind="stable")]
        tries = int((self.noise.point[rows] == self.noise.point[rows[:1]]).sum())
        flukes = tries if tries < CONFIRMED else 1
        leaders = y[rows[flukes : flukes + d + LEADERS], 0]
        return bool(len(leaders) and np.ptp(leaders) < BLURRED * self.noise.level[0])

    @cached_property
    def scalarised(self) -> TrainingSet:
        """`values`, best first. Where a flag such as "converged >= 1" is broken, they may mean nothing."""
        meaningful = self.has_y.any(1)
        for g in self.archive.g.T:
            if is_flag(g[~self.failed]):
                meaningful &= g <= 0
        rows = self.best_first(meaningful) if meaningful.sum() >= FEWEST else self.ranked
        return TrainingSet.of(self.archive.x, self.values)[rows]

    def objective(self, j: int, among: Bools | None = None) -> TrainingSet:
        """One objective in its own units, with its told errors and with repeats pooled: by default, where measured."""
        archive, rows = self.archive, np.flatnonzero(self.has_y[:, j] if among is None else among)
        rows = rows[np.argsort(self.noise.point[rows], kind="stable")]
        point = self.noise.point[rows]
        repeat = np.arange(len(rows)) - np.searchsorted(point, point)  # 0 for a point's first result
        _, first, pool, count = np.unique_all(point * POOLS + repeat % POOLS)
        y = np.bincount(pool, without_penalties(archive.y[rows, j])) / count
        error = np.bincount(pool, archive.error[rows, j]) / count if self.noise.level[j] else None
        return TrainingSet(rows[first], archive.x[rows[first]], y, 1 / count, error)


def is_flag(g: Floats) -> bool:
    """Whether a constraint's values say only yes or no, or at least say nothing more where it is met."""
    met, unmet = g[g <= 0], g[g > 0]
    return bool(len(met) and len(unmet) and np.ptp(met) == 0 and (len(met) > 2 or np.ptp(unmet) == 0))


def _scalarised(y: Floats, seed: Sequence[int]) -> Floats:
    """(n, m) -> (n,)"""
    columns = [without_penalties(column) for column in y.T]
    if len(columns) == 1:
        return columns[0]
    weights = np.random.default_rng(seed).dirichlet(np.ones(len(columns)))
    weighted = np.transpose([_normalised(column) for column in columns]) * weights
    return weighted.max(1) + AUGMENTATION * weighted.sum(1)


def _span(y: Floats) -> float:
    return float(np.ptp(y) or abs(y[0]) or 1)


def _normalised(y: Floats) -> Floats:
    return (y - y.min()) / _span(y)
