"""The one loop (Algorithm 1), cut at each evaluation so that it can be asked and told."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from gasbfo.arrays import Floats
from gasbfo.colony import channel
from gasbfo.colony.additive import Additive
from gasbfo.colony.averager import Averager
from gasbfo.colony.coarse import Coarse
from gasbfo.colony.design import latin_hypercube, spread, untried
from gasbfo.colony.forager import Forager
from gasbfo.colony.front import Front
from gasbfo.colony.gate import Admission, admit
from gasbfo.colony.health import ranking
from gasbfo.colony.information import information
from gasbfo.colony.local import Local
from gasbfo.colony.magnitudes import moderated
from gasbfo.colony.probe import Probe
from gasbfo.colony.scout import Scout
from gasbfo.colony.settings import Settings
from gasbfo.colony.state import Bet, ChannelState, ColonyState, Event
from gasbfo.colony.strain import Offer, Scene, Strain
from gasbfo.colony.values import modelled
from gasbfo.colony.wide import Wide
from gasbfo.pheromone import memory
from gasbfo.pheromone.digest import Digest
from gasbfo.pheromone.emission import Emission
from gasbfo.pheromone.numeric import numeric_draws, random_draw
from gasbfo.space.box import Box
from gasbfo.store.trial import GUESS, MODEL
from gasbfo.surrogate.archive import Archive

STRAINS: dict[str, type[Strain]] = {
    "forager": Forager,
    "local": Local,
    "coarse": Coarse,
    "additive": Additive,
    "scout": Scout,
    "wide": Wide,
    "probe": Probe,
    "averager": Averager,
    "front": Front,
}
FIRST_HORIZON = 100


class Stage(IntEnum):
    """The random streams of one ask."""

    DESIGN, SPREAD, VALUES, LINK, CONDENSE, STRAIN = range(6)


@dataclass(frozen=True)
class Proposal:
    """A snapped, feasible and untried point (d,), and who proposed it."""

    x: Floats
    source: str


def horizon(spent: int, budget: int | None) -> int:
    """The budget that schedules follow. Without one: the first of 100, 200, 400, ... that is not yet spent."""
    return FIRST_HORIZON << (spent // FIRST_HORIZON).bit_length() if budget is None else max(budget, spent + 1)


@cache
def _threads() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class Colony:
    """Proposes points from an archive. With `adviser`, the caller condenses; otherwise the numeric condenser does."""

    def __init__(
        self, box: Box, settings: Settings, seed: int, state: ColonyState | None = None, *, adviser: bool = False
    ) -> None:
        self.box, self.settings, self.seed, self.adviser = box, settings, seed, adviser
        self.state = state or ColonyState(ChannelState(memory.empty(box.d)))
        self._events: list[Event] = []
        self._guards: Counter[str] = Counter()
        self._pulls = 0

    def step(self, archive: Archive, number: int, budget: int | None) -> Proposal | Digest | None:
        """The point for trial `number`, or None if the space is exhausted.

        A Digest asks the adviser for a condensation: `absorb` its draws at any time, or never, and step again.
        """
        with _threads().limit(limits=1), np.errstate(all="ignore"):
            tried = np.concatenate([archive.x, archive.pending])
            if len(tried) < self.settings.design:
                return self._design(archive, tried, number)
            archive, _ = moderated(archive)
            values = modelled(archive, [self.seed, number, Stage.VALUES])
            if values is None:
                return self._spread(tried, number)
            remaining = horizon(len(tried), budget) - len(tried)
            scene = Scene(self.box, self.settings, self.state, archive, values, tried, remaining)
            try:
                found = self._search(scene, number)
            except np.linalg.LinAlgError, ArithmeticError:
                self._guards["numerical fault"] += 1
                self.state.fits.clear()
                found = None
            return found or self._spread(tried, number)

    def absorb(self, index: int, draws: Sequence[Emission], source: str = "model") -> None:
        """Take the valid replies to digest `index`. A region needs a majority of the draws that were asked for."""
        missing = [Emission(())] * (self.settings.draws - len(draws))
        self._events += channel.absorb(self.state.channel, index, [*draws, *missing], self.box.d, source)

    def drain(self) -> list[Event]:
        """The audit events since the last call."""
        for guard, count in self._guards.items():
            checks = {"checks": self._pulls} if guard == "hallucination" else {}
            self._events.append(Event("guard", {"guard": guard, "count": count, **checks}))
        events, self._events, self._guards, self._pulls = self._events, [], Counter(), 0
        return events

    @property
    def information(self) -> float:
        """Eq. 11 so far, in bits."""
        return information(self.state.outcomes)

    def _rng(self, number: int, stage: Stage, iteration: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, number, stage, iteration])

    def _design(self, archive: Archive, tried: Floats, number: int) -> Proposal | None:
        """The design's next point. Trials that advice buys take the place of its last ones."""
        row = sum(not source.startswith((MODEL, GUESS)) for source in archive.source + archive.pending_source)
        design = latin_hypercube(self.settings.design, self.box.d, self._rng(0, Stage.DESIGN))
        point = self.box.repair(design[[row]])
        return Proposal(point[0], "design") if untried(point, tried).any() else self._spread(tried, number)

    def _spread(self, tried: Floats, number: int) -> Proposal | None:
        point = spread(self.box, tried, self._rng(number, Stage.SPREAD))
        return None if point is None else Proposal(point, "design")

    def _search(self, scene: Scene, number: int) -> Proposal | Digest | None:
        """Iterate until the gate admits a point. None: even the stall guard found no untried candidate."""
        state, settings = self.state, self.settings
        strains = {name: STRAINS[name](scene) for name in settings.strains}
        self._settle(scene, strains)
        appetites = {name: strain.appetite() for name, strain in strains.items()}
        order = [name for name in strains if appetites[name] == np.inf]
        if shared := {name: appetite for name, appetite in appetites.items() if name not in order}:
            order += ranking(scene, strains, shared)
        while True:
            if channel.is_due(scene) and (digest := self._condense(scene, number)):
                return digest
            name = order[state.idle % len(order)]
            offer = strains[name].offer(self._rng(number, Stage.STRAIN, state.iteration))
            if appetites[name] == np.inf:
                state.channel.order = None
            admitted = admit(scene, offer, state.idle)
            state.iteration += 1
            if settings.dropout:
                channel.tick(scene, self._rng(number, Stage.LINK, state.iteration))
            self._report(scene, offer, admitted)
            if admitted or state.idle >= settings.patience:
                state.idle = 0
                return self._bet(scene, number, name, offer, admitted) if admitted else None
            state.idle += 1

    def _condense(self, scene: Scene, number: int) -> Digest | None:
        """Renew the field here, or return the digest that the adviser needs for it."""
        digest = channel.request(scene, self._events)
        summary = {"index": digest.index, "iteration": self.state.iteration + 1}
        self._events.append(Event("information", {**summary, "bits": self.information}))
        if swarm := self.state.swarm:
            self._events.append(Event("agents", {**summary, "positions": swarm.position.round(3).tolist()}))
        rng = self._rng(number, Stage.CONDENSE, self.state.iteration)
        if self.settings.condenser == "random":
            self.absorb(digest.index, [random_draw(digest, rng)] * digest.draws, "random")
        elif self.adviser:
            return digest
        else:
            self.absorb(digest.index, numeric_draws(digest, rng), "numeric")
        return None

    def _report(self, scene: Scene, offer: Offer, admitted: Admission | None) -> None:
        """Post the agents' estimates, except the one that an evaluation will replace, and count the guards."""
        if offer.posts is not None:
            channel.write(scene, offer.posts[np.arange(len(offer.posts)) != (admitted and admitted.candidate)])
        if offer.pulled is not None and (pulls := int(offer.pulled.sum())):
            self._pulls += pulls
            self._guards["hallucination"] += offer.guarded
        if admitted and admitted.reason == "stall":
            self._guards["stall"] += 1

    def _bet(self, scene: Scene, number: int, name: str, offer: Offer, admitted: Admission) -> Proposal:
        i = admitted.candidate
        if i is None:
            return Proposal(admitted.x, self.state.channel.source)
        mean = float(scene.values.natural(offer.mean[i]))
        if offer.posts is None or i >= len(offer.posts):
            self.state.bets[number] = Bet(name, mean)
        else:
            pulled = offer.pulled is not None and offer.pulled[i]
            aligned = bool(offer.aligned[i]) if pulled and offer.aligned is not None else None
            self.state.bets[number] = Bet(name, mean, i, aligned, offer.posts[i].copy())
        return Proposal(admitted.x, name)

    def _settle(self, scene: Scene, strains: dict[str, Strain]) -> None:
        """Post the results that have come in since the last ask, and tell each strain how its bets went."""
        state, archive, values = self.state, scene.archive, scene.values
        n = len(archive.x)
        for row in range(max(state.seen, n - self.settings.memory - len(state.bets)), n):
            value = values.natural(values.y[row : row + 1])
            bet = state.bets.pop(int(archive.number[row]), None)
            if bet and bet.strain in strains:
                strains[bet.strain].learn(bet, row)
            if bet and bet.aligned is not None:
                state.outcomes[2 * bet.aligned + bool(value[0] < bet.mean)] += 1
            channel.write(scene, memory.results(archive.x[row : row + 1], value, bet.post if bet else None))
        state.seen = n
