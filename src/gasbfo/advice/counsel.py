"""Advice in the search: when a model is asked, and which trials a source's allowance buys."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gasbfo.advice import focus
from gasbfo.advice.leads import NEAR, Terrain, distances
from gasbfo.advice.tip import Tip
from gasbfo.advice.trust import Trust, trust
from gasbfo.arrays import Bools, Floats
from gasbfo.colony.design import untried
from gasbfo.colony.loop import Colony, Proposal, horizon
from gasbfo.colony.state import Focus
from gasbfo.pheromone.digest import Digest, Post
from gasbfo.store.trial import MODEL
from gasbfo.surrogate.archive import Archive

PAUSE = 10  # results between two consultations, at least
GROWTH = 0.4  # and as a share of the trials before the earlier one, so that their number grows with log n
LAST_CALL = 5  # with fewer evaluations left, a model is not asked again
BEST = 5  # results in a digest
STREAM = 100  # of random numbers, apart from the loop's


@dataclass(frozen=True)
class Purchase:
    """A snapped, feasible and untried point (d,) that a source pays for, and the tips that it is the first try of."""

    x: Floats
    source: str
    tips: tuple[int, ...] = ()


class Counsel:
    """The advice at the ask for trial `number`. `tips` come newest first."""

    def __init__(self, colony: Colony, archive: Archive, tips: Sequence[Tip], number: int) -> None:
        self._colony, self._archive, self._number = colony, archive, number
        self._box, self._state = colony.box, colony.state.advice
        self._tried = np.concatenate([archive.x, archive.pending])
        self._sources = archive.source + archive.pending_source
        self._designing = len(self._tried) < colony.settings.design
        self._terrain = Terrain(colony, archive)
        self._tips: dict[str, list[Tip]] = {}
        for tip in tips:
            self._tips.setdefault(tip.source, []).append(tip)

    def request(self, model: str, budget: int | None) -> Digest | None:
        """The digest to send, if this is a time to ask: at once; then if the last advice won, or on a plateau."""
        archive, spent = self._archive, len(self._tried)
        remaining = horizon(spent, budget) - spent
        last = max([self._state.asked.get(model, -1), *(tip.since for tip in self._tips.get(model, [])[:1])])
        if last >= 0:
            if (archive.number >= last).sum() < max(PAUSE, GROWTH * last) or (budget and remaining < LAST_CALL):
                return None
            earned = self._trust(model)
            if earned.evaluations and earned.last_win < last and not self._terrain.stalled:
                return None
        self._state.asked[model] = self._number
        rows = [row for row in self._terrain.ranked[:BEST].tolist() if np.isfinite(archive.y[row, 0])]
        best = tuple(Post(tuple(archive.x[row].tolist()), float(archive.y[row, 0]), True) for row in rows)
        return Digest(self._number, self._box.d, spent, remaining, 1, (), (), best)

    def buy(self) -> Purchase | None:
        """The trial that advice buys now, if any. The source that has bought least goes first."""
        for source in sorted(self._tips, key=self._sources.count):
            waiting = self._waiting(source)
            if not (waiting or self._designing):
                continue
            earned = self._trust(source)
            if earned.allowance and (found := self._first_try(waiting, earned) or self._seed(source, earned)):
                return found
        for source in self._tips:
            x = self._terrain.pursue(source, self._number)
            if x is not None and untried(x[None], self._tried)[0]:
                return Purchase(x, source)
        return None

    def focused(self, scalable: Bools, narrow: focus.Narrow, budget: int | None) -> Proposal | None:
        """A point from the region that advice has proved, if any. Only the `scalable` axes (d,) can be narrowed."""
        archive, state = self._archive, self._state
        if not len(archive.x) or archive.y.shape[1] > 1:
            return None
        if not (state.focus and focus.holds(state.focus, archive.x[self._terrain.ranked[0]])):
            found = next(filter(None, (self._proven(source, scalable) for source in self._tips)), None)
            if found is None:
                return None
            state.focus = found
        box = narrow(state.focus.low, state.focus.high)
        return focus.step(self._colony, state.focus, box, archive, self._number, budget) if box else None

    def _proven(self, source: str, scalable: Bools) -> Focus | None:
        tips, tip = self._tips[source], self._nearest(source)
        centre = focus.consensus(self._box, tips, replace(tip, centre=_joined(tip, tips)[0]))
        return focus.proven(self._archive, self._terrain, source, np.where(scalable, centre, np.nan), tip.radius)

    def _nearest(self, source: str) -> Tip:
        """The source's tip that lies nearest to the best point."""
        tips, best = self._tips[source], self._archive.x[self._terrain.ranked[0]]
        return tips[distances(self._box, np.array([tip.centre for tip in tips]), best).argmin()]

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self._colony.seed, self._number, STREAM])

    def _trust(self, source: str) -> Trust:
        return trust(self._archive, source, (tip.since for tip in self._tips.get(source, [])))

    def _waiting(self, source: str) -> list[Tip]:
        """A person's tips wait until they are tried; a model's, until it gives others."""
        tips, done = self._tips[source], set(self._state.done)
        current = [tip for tip in tips if tip.since == tips[0].since] if source.startswith(MODEL) else tips
        return [tip for tip in current if tip.id not in done]

    def _first_try(self, waiting: list[Tip], earned: Trust) -> Purchase | None:
        for tip in waiting:
            if tip.source.startswith(MODEL) and self._redundant(tip, earned):
                if not self._designing:  # until then, the source may yet prove itself
                    self._state.done.append(tip.id)
                continue
            centre, ids = _joined(tip, waiting)
            self._state.done += ids
            if earned.wins and tip.source.startswith(MODEL) and not self._designing:
                centre = focus.consensus(self._box, self._tips[tip.source], tip)
            if found := self._purchase(centre, tip.source, ids):
                return found
        return None

    def _redundant(self, tip: Tip, earned: Trust) -> bool:
        """Whether a tip points to known ground. A source that is new or has won may, until it loses there."""
        if not earned.evaluations:
            return False
        near = distances(self._box, self._tried, tip.centre) < NEAR
        repeated = any(self._sources[row] == tip.source for row in np.flatnonzero(near))
        stalled = self._terrain.stalled
        if earned.wins and (
            self._designing or earned.last_loss < (tip.since if stalled else self._colony.settings.design)
        ):
            return False
        return repeated or (int(near.sum()) > self._box.d and not stalled)

    def _seed(self, source: str, earned: Trust) -> Purchase | None:
        """A point of the initial design from around a tip that has paid, or that one trial cannot judge."""
        tips = self._tips[source]
        tip = self._nearest(source) if earned.wins else tips[earned.evaluations % len(tips)]
        centre, _ = _joined(tip, tips)
        partial = np.isnan(centre).any() and not source.startswith(MODEL)
        if not (self._designing and (earned.wins or partial)):
            return None
        shift = tip.radius * self._rng.standard_normal(len(centre)) * ~self._box.categorical
        return self._purchase(centre + shift, source)

    def _purchase(self, centre: Floats, source: str, ids: tuple[int, ...] = ()) -> Purchase | None:
        """The axes that `centre` leaves open are drawn during the design, and later taken from the best point."""
        blind = self._designing or not len(self._archive.x)
        rest = self._rng.random(len(centre)) if blind else self._archive.x[self._terrain.ranked[0]]
        x = self._box.repair(np.where(np.isnan(centre), rest, centre))
        return Purchase(x[0], source, ids) if untried(x, self._tried).any() else None


def _joined(tip: Tip, others: Sequence[Tip]) -> tuple[Floats, tuple[int, ...]]:
    """The tip's centre, filled in from those that were given with it on other axes; and the ids of all these."""
    centre, ids = tip.centre, [tip.id]
    for other in others:
        if other.since == tip.since and (np.isnan(centre) | np.isnan(other.centre)).all():
            centre = np.fmin(centre, other.centre)
            ids.append(other.id)
    return centre, tuple(ids)
