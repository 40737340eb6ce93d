"""From an archive's objectives, constraints and failures to the one value a trial that strains model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.surrogate.archive import Archive

CLIFF = 1e4  # a jump by this factor in the sorted values marks penalties
FEWEST = 3  # with fewer successes than this, models need the failures' stand-in values too


@dataclass(frozen=True)
class Values:
    """Finite values, one a row of the archive. Lower is better."""

    y: Floats  # (n,) for ranking: the best is 0, and the standard deviation is 1
    low: float
    scale: float
    failed: Bools  # (n,) rows whose value stands in for a failure
    broken: Bools  # (n,) rows that failed or break a constraint
    objective: Floats  # (n,) for models: as y, but an infeasible row keeps its own value, which may be below 0
    known: Bools  # (n,) the rows of `objective` that models should see

    def natural(self, y: Floats) -> Floats:
        """Modelled values in the objective's own units."""
        return self.low + self.scale * y


def modelled(archive: Archive, seed: Sequence[int]) -> Values | None:
    """The values to model, or None while no trial is better than another.

    Several objectives are merged with weights drawn from `seed`. Infeasible trials rank behind feasible ones, by
    violation, and failures behind all.
    """
    ok = np.isfinite(archive.y[:, 0])
    if not ok.any():
        return None
    ok[ok] = ~np.any([_reports_failure(column[ok]) for column in archive.y.T], axis=0)
    if not ok.any():
        return None
    columns = [without_penalties(column[ok]) for column in archive.y.T]
    if len(columns) == 1:
        y = columns[0]
    else:
        weights = np.random.default_rng(seed).dirichlet(np.ones(len(columns)))
        weighted = np.array([_unit(c) for c in columns]).T * weights
        y = weighted.max(1) + 0.05 * weighted.sum(1)
    objective, broken = y, (archive.g[ok] > 0).any(1)
    if broken.any():
        violation = sum(_unit(without_penalties(np.maximum(c, 0))) for c in archive.g[ok].T)
        y = np.where(broken, (y.min() if broken.all() else y[~broken].max()) + _span(y) * (0.05 + violation), y)
    if len(y) < len(ok):
        y, objective = _with_stand_ins(y, ok), _with_stand_ins(objective, ok)
    low, high = float(y.min()), float(y.max())
    if low == high:
        return None
    shares = (y - low) / (high - low)
    sd = math.sqrt(shares @ shares / len(y) - (shares.sum() / len(y)) ** 2)
    objective = (objective - low) / (high - low) / sd
    unfit = ~ok | (archive.g > 0).any(1)
    known = ok.copy()
    for column in archive.g.T:
        if is_flag(column[ok]):  # such as "converged >= 1": the objective may mean nothing where it is broken
            known &= column <= 0
    return Values(shares / sd, low, (high - low) * sd, ~ok, unfit, objective, known | (known.sum() < FEWEST))


def is_flag(g: Floats) -> bool:
    """Whether a constraint's values say only yes or no, or at least say nothing more where it is met."""
    met, unmet = g[g <= 0], g[g > 0]
    return bool(len(met) and len(unmet) and np.ptp(met) == 0 and (len(met) > 2 or np.ptp(unmet) == 0))


def _with_stand_ins(y: Floats, ok: Bools) -> Floats:
    whole = np.full(len(ok), y.max() + 0.1 * _span(y))
    whole[ok] = y
    return whole


def _reports_failure(y: Floats) -> Bools:
    """Which values are a user's word for a failure: beyond a cliff, and either one constant or absurdly large."""
    beyond = y > without_penalties(y)
    if not beyond.any():
        return beyond
    size, constant = np.abs(y[~beyond]).max(), y == y.max()
    return beyond & ((y / CLIFF**4 > size) | (constant & (constant.sum() > 1) & (y / CLIFF > size)))


def _span(y: Floats) -> float:
    return float(np.ptp(y) or abs(y[0]) or 1)


def _unit(y: Floats) -> Floats:
    return (y - y.min()) / _span(y)


def without_penalties(y: Floats) -> Floats:
    """Bring values beyond a cliff, such as 1e50 for a failure, down to just behind the others."""
    y = np.minimum(np.maximum(y, -1e300), 1e300)
    ranked = np.sort(y)
    excess = ranked - ranked[0]
    for i in ((excess[:-1] > 0) & (excess[1:] / CLIFF > excess[:-1])).nonzero()[0]:
        # A few values that have converged on the best also end in a cliff, but one with a varied majority above it.
        if 2 * (i + 1) >= len(y) or excess[(i + len(y)) // 2] < 1.01 * excess[i + 1]:
            return np.minimum(y, ranked[i] + 0.1 * excess[i])
    return y
