"""The one loop (Algorithm 1), cut at each evaluation so that it can be asked and told."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gasbfo.acquisition.swarm import untried
from gasbfo.arrays import Floats
from gasbfo.colony import channel, gate, trend_design, warm_start
from gasbfo.colony.context import Audit, Context, Stream
from gasbfo.colony.design import initial_design, spread
from gasbfo.colony.plate import Plate, first_of_plate
from gasbfo.colony.screening import Screening
from gasbfo.colony.settings import Settings
from gasbfo.colony.sharing import turn_order
from gasbfo.colony.state import ChannelState, ColonyState
from gasbfo.colony.strain import Strain
from gasbfo.colony.strains import strain_named
from gasbfo.pheromone import memory
from gasbfo.pheromone.digest import Digest
from gasbfo.pheromone.emission import Emission
from gasbfo.space.box import Box
from gasbfo.store.steps import Cutoffs
from gasbfo.store.trial import CHECK, GUESS, MODEL, RELATED
from gasbfo.surrogate.archive import Archive
from gasbfo.surrogate.ladder import FULL, Ladder, Rung
from gasbfo.surrogate.observations import Observations
from gasbfo.threads import one_thread

FIRST_HORIZON = 100  # a usual budget


@dataclass(frozen=True)
class Proposal:
    """A snapped, feasible and untried point (d,), and who proposed it."""

    x: Floats
    source: str
    rung: Rung = FULL
    cutoffs: Cutoffs = frozendict()  # as losses


def horizon(spent: int, budget: int | None) -> int:
    """The budget that schedules follow. Without one: the first of 100, 200, 400, ... that is not yet spent."""
    return FIRST_HORIZON << (spent // FIRST_HORIZON).bit_length() if budget is None else max(budget, spent + 1)


class Colony:
    """Proposes points from an archive. With `adviser`, the caller condenses; otherwise the numeric condenser does."""

    def __init__(
        self, box: Box, settings: Settings, seed: int, state: ColonyState | None = None, *, adviser: bool = False
    ) -> None:
        self.box, self.settings, self.seed, self.adviser = box, settings, seed, adviser
        self.state, self.audit = state or ColonyState(ChannelState(memory.empty(box.d))), Audit()
        self._strains = [strain_named(name) for name in dict.fromkeys(settings.strains)]

    def step(
        self,
        archive: Archive,
        number: int,
        budget: int | None,
        plate: Plate | None = None,
        ladder: Ladder | None = None,
    ) -> Proposal | Digest | None:
        """The point for trial `number`, which may be the first of a `plate`; or None if the space is exhausted.

        A Digest asks the adviser for a condensation: `absorb` its draws at any time, or never, and step again.
        """
        with one_thread(), np.errstate(all="ignore"):
            tried = np.concatenate([archive.x, archive.pending])
            observations = Observations(archive, [self.seed, number, Stream.WEIGHTS], self.box.excludes(archive.x))
            remaining = horizon(len(tried), budget) - len(tried)
            context = Context(
                self.box, self.settings, self.state, self.audit, observations, tried, remaining, self.seed, number
            )
            if ladder:
                context = replace(context, spent_cheaply=ladder.spent_cheaply)
            try:
                if ladder and (screened := Screening(context, ladder).propose()):
                    return Proposal(*screened)
                if ladder and FULL not in ladder.rungs:
                    return None
                if warm_start.is_start_due(context) and (start := warm_start.next_start(context)) is not None:
                    return Proposal(start, RELATED)
                if planned := self._own_design(context):
                    return planned
                is_designing = len(tried) < trend_design.design_size(self.settings.design, archive)
                if is_designing or (archive.related and warm_start.is_design_due(context)):
                    return self._design(context) or self._fill(context)
                if not plate and (check := trend_design.check(context)) is not None:
                    return Proposal(check, CHECK)
                if observations.sd and (found := self._search(context, plate)):
                    return found
            except np.linalg.LinAlgError, ArithmeticError:
                self.audit.guard("numerical fault")
                self.state.fits.clear()
            return self._fill(context)

    def absorb(self, index: int, draws: Sequence[Emission]) -> None:
        """Take the valid replies to digest `index`. A region needs a majority of the draws that were asked for."""
        missing = [Emission(())] * (self.settings.draws - len(draws))
        unheeded = not any(strain.follows_field for strain in self._strains)
        channel.absorb(self.state.channel, self.audit, index, [*draws, *missing], self.box.d, "model", tried=unheeded)

    def _own_design(self, context: Context) -> Proposal | None:
        """The next point of a strain's own design, if it is new."""
        for strain in self._strains:
            if (x := strain(context).design_point()) is not None:
                point = self.box.repair(x[None])
                if untried(point, context.tried).any():
                    return Proposal(point[0], "design")
        return None

    def _design(self, context: Context) -> Proposal | None:
        """The design's next point, if it is new. Trials that advice buys take the place of its last ones."""
        archive = context.observations.archive
        row = sum(not source.startswith((MODEL, GUESS, RELATED)) for source in archive.source + archive.pending_source)
        rng = np.random.default_rng([self.seed, 0, Stream.DESIGN, 0])
        centred = any(strain.opens for strain in self._strains)
        point = self.box.repair(initial_design(self.box, self.settings.design, rng, centred=centred)[[row]])
        return self._blind(context, point) if untried(point, context.tried).any() else None

    def _fill(self, context: Context) -> Proposal | None:
        """A space-filling point, for when there is nothing to go by."""
        point = spread(self.box, context.tried, np.random.default_rng([self.seed, context.number, Stream.SPREAD, 0]))
        return self._blind(context, point) if len(point) else None

    def _blind(self, context: Context, point: Floats) -> Proposal:
        """The point (1, d), which no model has chosen, or one that the trends put in its place."""
        archive, rng = context.observations.archive, context.rng(Stream.DESIGN)
        return Proposal(trend_design.favoured(self.box, point, context.tried, archive, rng)[0], "design")

    def _search(self, context: Context, plate: Plate | None) -> Proposal | Digest | None:
        """The strains take turns until the gate admits a point. None: even the stall guard found no new candidate."""
        state, strains = self.state, [strain(context) for strain in self._strains]
        self._observe(context, strains)
        if plate and (first := first_of_plate(context, plate)):
            return Proposal(*first)
        order = turn_order(context, strains)
        while True:
            strain = order[state.idle % len(order)]
            would_be_unheard = self.adviser and strain.takes_over()
            if not would_be_unheard and (digest := channel.condense(context, by_adviser=self.adviser)):
                return digest
            found = _iterate(context, strain)
            if found or state.idle >= self.settings.patience:
                state.idle = 0
                return found
            state.idle += 1

    def _observe(self, context: Context, strains: Sequence[Strain]) -> None:
        """Tell the strains and the collective memory of the results since the last ask, as far as that holds them."""
        state, n = self.state, len(context.observations.archive.x)
        for row in range(max(state.seen, n - self.settings.memory - len(state.pending_moves)), n):
            for strain in strains:
                strain.observe(row)
            channel.write_result(context, row)
        state.seen = n


def _iterate(context: Context, strain: Strain) -> Proposal | None:
    """One iteration, which spends at most one evaluation."""
    waits = context.state.channel.source == "model" and strain.takes_over()  # a point that was paid for is kept
    rng, confident = context.rng(Stream.STRAIN), None if waits else gate.confident_point(context)
    channel.advance(context)
    if confident is not None and not strain.takes_over():
        strain.pass_turn(rng)
        return Proposal(confident, context.state.channel.source)
    candidates = strain.propose(rng)
    chosen = gate.admit(context, candidates)
    strain.conclude(chosen)
    return None if chosen is None else Proposal(candidates.x[chosen], strain.name)
