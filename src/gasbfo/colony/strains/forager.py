"""The paper's strain: agents that run and tumble on one Gaussian process and the pheromone field."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gasbfo.acquisition.acquisition import Acquisition
from gasbfo.acquisition.improvement import ExpectedImprovement
from gasbfo.acquisition.swarm import Candidates
from gasbfo.arrays import Floats
from gasbfo.colony import channel
from gasbfo.colony.chemotaxis import directions, reflect
from gasbfo.colony.paper import agents as life
from gasbfo.colony.state import Agents, Move
from gasbfo.colony.strain import Strain
from gasbfo.gp.prior import Prior
from gasbfo.pheromone import memory
from gasbfo.pheromone.field import Field
from gasbfo.surrogate.belief import advised
from gasbfo.surrogate.surrogate import Surrogate
from gasbfo.surrogate.training import TrainingSet

MOST_ROWS = 1000  # the paper models every result, and its budgets end below this
FIRST_STEPS = 12  # of fitting, since the paper maximises the likelihood


class Forager(Strain):
    """The paper's agents, which run and tumble on one model, drawn by the pheromone field."""

    prior = Prior()
    share = 1.0
    follows_field = True
    staleness = 0.05  # a model of all results hardly changes with one more

    @cached_property
    def acquisition(self) -> Acquisition:
        """The paper has no model of constraints, so the model is of the regret, which ranks broken ones last."""
        data = TrainingSet.of(self.archive.x, self.observations.regret)[self.observations.ranked].abridged(MOST_ROWS)
        data = advised(data, self.archive.outlooks, self.box.domain)
        surrogate = Surrogate.fit(replace(self.fitter, steps=FIRST_STEPS), self.name, self.prior, [data], data.x[0])
        factors = ExpectedImprovement(surrogate, 0.0), self.context.spacing
        return Acquisition(surrogate.condition_on(self.archive.pending), factors)

    def propose(self, rng: np.random.Generator) -> Candidates:
        """Move every agent one step. The candidates are their positions, and then the condenser's focus point."""
        context, settings, state, box = self.context, self.context.settings, self.context.state, self.box
        field, focus = Field(state.channel.field.regions, box.d), state.channel.field.focus
        agents = state.agents = state.agents or life.hatch(rng.random((settings.agents, box.d)))
        if agents.moves and agents.moves % settings.cadence == 0:
            life.reproduce(agents, settings, rng)
            life.disperse(agents, field, settings, rng)

        pull = field.pull(agents.position)
        gradient = self.acquisition.surrogate.objective.gradient(box.snap(agents.position))
        heading, guarded = directions(pull, gradient, settings, rng)
        context.audit.guard("hallucination", int(guarded.sum()), checks=int(pull.any(1).sum()))
        moved = reflect(agents.position + context.step * heading)
        self._pulled, self._aligned = pull.any(1), np.vecdot(moved - agents.position, pull) > 0
        agents.position, agents.moves = moved, agents.moves + 1

        x = self._rounded(agents, rng)
        if focus is not None:
            x = np.vstack([x, box.repair(np.array([focus]))])
        log_improvement, posterior = self.acquisition(x)
        regret, n = posterior.objective, len(moved)
        estimates = self.observations.loss(regret.unwarped()[:n])
        confidence = 1 - np.minimum(regret.unwarped(1) - regret.unwarped(), 1)[:n]
        self._posts = memory.author(x[:n], estimates, confidence, agents.trail, self.observations.sd)
        life.remember(agents, estimates)
        return Candidates(x, log_improvement)

    def conclude(self, chosen: int | None) -> None:
        """Post the agents' estimates. The chosen one's post waits for its true value."""
        channel.write(self.context, self._posts[np.arange(len(self._posts)) != chosen])
        if chosen is not None and chosen < len(self._posts):
            aligned = bool(self._aligned[chosen]) if self._pulled[chosen] else None
            self.context.state.pending_moves[self.context.number] = Move(self._posts[chosen].copy(), aligned)

    def pass_turn(self, rng: np.random.Generator) -> None:
        self.propose(rng)
        self.conclude(None)

    def observe(self, row: int) -> None:
        """Reward the evaluated agent, let it remember the true value, and count what the field foretold."""
        state, observations = self.context.state, self.observations
        if state.agents and (move := state.pending_moves.get(int(self.archive.number[row]))):
            estimate, value = move.post[memory.VALUE], observations.loss(observations.regret[row])
            surprise = (estimate - value) / observations.sd
            life.reward(state.agents, int(move.post[memory.AGENT]), surprise, self.context.settings.health_decay)
            remembered = state.agents.trail[..., -1]
            remembered[remembered == estimate] = value
            if move.aligned is not None:
                state.contingency[2 * move.aligned + bool(surprise > 0)] += 1

    def _rounded(self, agents: Agents, rng: np.random.Generator) -> Floats:
        """The agents' positions, rounded. An agent that breaks a constraint moves to a point that does not."""
        box = self.box
        x, repaired = box.repair_rows(agents.position)
        if box.constrained:
            x[~repaired] = box.sample(int((~repaired).sum()), rng)
            broken = ~box.feasible(box.snap(agents.position))
            agents.position[broken] = x[broken]
        return x
