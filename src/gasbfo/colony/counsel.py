"""Advice in the search: when a model is asked, and which trials a source's allowance buys."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony.archive import Archive
from gasbfo.colony.design import untried
from gasbfo.colony.loop import Colony, horizon
from gasbfo.colony.trust import Trust, standings, trust
from gasbfo.pheromone.digest import Digest, Post
from gasbfo.pheromone.tip import MODEL, Tip

PAUSE = 10  # results between two consultations, at least
GROWTH = 0.4  # and as a share of the trials before the last one
LAST_CALL = 5  # with fewer evaluations left, a model is not asked again
STREAM = 100  # of random numbers, apart from the loop's
SCREEN = 1.0
AROUND = True
FLAT = 0.01


@dataclass(frozen=True)
class Purchase:
    """A snapped, feasible and untried point (d,) that a source pays for, and the tips that it tries first."""

    x: Floats
    source: str
    tips: tuple[int, ...] = ()


class Counsel:
    """The advice at one ask, which is that of trial `number`. `tips` come newest first."""

    def __init__(self, colony: Colony, archive: Archive, tips: Sequence[Tip], number: int) -> None:
        self._colony, self._archive, self._number = colony, archive, number
        self._box, self._state = colony.box, colony.state.advice
        self._tried = np.concatenate([archive.x, archive.pending])
        self._opening = len(self._tried) < colony.settings.design
        self._tips: dict[str, list[Tip]] = {}
        for tip in tips:
            self._tips.setdefault(tip.source, []).append(tip)

    def request(self, model: str, budget: int | None) -> Digest | None:
        """The digest to send, if this is a time to ask: at the start; then on new evidence, or on a plateau."""
        archive, spent = self._archive, len(self._tried)
        remaining = horizon(spent, budget) - spent
        last = max([self._state.asked.get(model, -1), *(tip.since for tip in self._tips.get(model, [])[:1])])
        if last >= 0:
            if (archive.number >= last).sum() < max(PAUSE, GROWTH * last) or (budget and remaining < LAST_CALL):
                return None
            if not (self._trust(model).allowance or self._stalled):
                return None
        self._state.asked[model] = self._number
        rows = [row for row in standings(archive)[:5].tolist() if np.isfinite(archive.y[row, 0])]
        best = tuple(Post(tuple(archive.x[row].tolist()), float(archive.y[row, 0]), True) for row in rows)
        return Digest(self._number, self._box.d, spent, remaining, 1, (), (), best)

    def buy(self) -> Purchase | None:
        """The trial that advice buys now, if any. Sources take turns."""
        rng = np.random.default_rng([self._colony.seed, self._number, STREAM])
        bought = self._archive.source + self._archive.pending_source
        for source in sorted(self._tips, key=bought.count):
            waiting = self._waiting(source)
            if (waiting or self._opening) and (earned := self._trust(source)).allowance:
                found = self._try(waiting, rng) or self._surround(source, earned, rng)
                if found:
                    return found
        return None

    def _trust(self, source: str) -> Trust:
        return trust(self._archive, source, (tip.since for tip in self._tips.get(source, [])))

    def _waiting(self, source: str) -> list[Tip]:
        tips, done = self._tips[source], set(self._state.done)
        current = [tip for tip in tips if tip.since == tips[0].since] if source.startswith(MODEL) else tips
        return [tip for tip in current if tip.id not in done]

    def _try(self, waiting: list[Tip], rng: np.random.Generator) -> Purchase | None:
        for tip in waiting:
            self._state.done.append(tip.id)
            centre, ids = _joined(tip, waiting)
            if tip.source.startswith(MODEL) and self._searched(tip):
                continue
            if found := self._purchase(centre, tip.source, rng, ids):
                self._state.done += ids[1:]
                return found
        return None

    def _searched(self, tip: Tip) -> bool:
        if self._opening:
            return False
        near = ~(np.abs(self._tried - tip.centre) > SCREEN * max(tip.radius, 0.1)).any(1)
        return bool(near.any())

    def _surround(self, source: str, earned: Trust, rng: np.random.Generator) -> Purchase | None:
        tips = self._tips[source]
        tip = tips[earned.evaluations % len(tips)]
        centre, _ = _joined(tip, tips)
        if not (self._opening and ((AROUND and earned.wins) or np.isnan(centre).any())):
            return None
        shift = tip.radius * rng.standard_normal(len(centre)) * ~self._box.categorical
        return self._purchase(centre + shift, source, rng)

    def _purchase(
        self, centre: Floats, source: str, rng: np.random.Generator, ids: tuple[int, ...] = ()
    ) -> Purchase | None:
        archive = self._archive
        rest = rng.random(len(centre)) if self._opening or not len(archive.x) else archive.x[standings(archive)[0]]
        x = self._box.repair(np.where(np.isnan(centre), rest, centre))
        return Purchase(x[0], source, ids) if untried(x, self._tried).any() else None

    @cached_property
    def _stalled(self) -> bool:
        y = self._archive.y[:, 0]
        w = self._box.d * 2 + 10
        if len(y) <= w + 10:
            return False
        b = np.fmin.accumulate(y)
        return not b[-w - 1] - b[-1] > FLAT * (b[len(b) // 3] - b[-1])


def _joined(tip: Tip, others: Sequence[Tip]) -> tuple[Floats, tuple[int, ...]]:
    """The tip's centre, filled in from those that were given with it on other axes; and the ids of all these."""
    centre, ids = tip.centre, [tip.id]
    for other in others:
        if other.since == tip.since and (np.isnan(centre) | np.isnan(other.centre)).all():
            centre = np.fmin(centre, other.centre)
            ids.append(other.id)
    return centre, tuple(ids)
