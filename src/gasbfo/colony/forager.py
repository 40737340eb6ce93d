"""The paper's strain: agents that run and tumble on one Gaussian process and the pheromone field."""

from functools import cached_property

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony import swarm as life
from gasbfo.colony.chemotaxis import directions, reflect
from gasbfo.colony.models import abridged
from gasbfo.colony.state import Bet, Fit, Swarm
from gasbfo.colony.strain import Offer, Strain, categories
from gasbfo.pheromone.field import Field
from gasbfo.pheromone.memory import author
from gasbfo.surrogate.acquisition import log_expected_improvement
from gasbfo.surrogate.fitting import fit
from gasbfo.surrogate.gp import GP
from gasbfo.surrogate.kernel import Kernel

GROWTH = 1.15  # hyperparameters are refitted when the archive has grown by this factor
LARGEST_MODEL = 1000


class Forager(Strain):
    """The paper's agents, which run and tumble on one model, drawn by the pheromone field."""

    @cached_property
    def model(self) -> GP:
        """The GP on the results, with each pending point believed to be no better than predicted or than the best."""
        scene = self.scene
        x, y, n = scene.archive.x, scene.values.y, len(scene.values.y)
        if n > LARGEST_MODEL:
            kept = abridged(scene.ranked, LARGEST_MODEL // 2, LARGEST_MODEL)
            x, y = x[kept], y[kept]
        kernel, last = Kernel(categories(scene.box)), scene.state.fits.get("forager")
        if last is None or n >= GROWTH * last.size:
            model = fit(kernel, x, y, None if last is None else last.theta, 20 if last is None else 6)
            scene.state.fits["forager"] = Fit(model.theta, n)
        else:
            model = GP(kernel, last.theta, x, y)
        pending = scene.archive.pending[-LARGEST_MODEL // 2 :]
        return model.believing(pending, 0.0) if len(pending) else model

    def offer(self, rng: np.random.Generator) -> Offer:
        """Move every agent one step, and price the new positions and the condenser's focus point."""
        scene, settings, box = self.scene, self.scene.settings, self.scene.box
        advice = scene.state.channel.field
        field = Field(advice.regions, box.d)
        swarm = scene.state.swarm = scene.state.swarm or life.hatch(rng.random((settings.agents, box.d)))
        if swarm.moves and swarm.moves % settings.cadence == 0:
            life.reproduce(swarm, settings, rng)
            life.disperse(swarm, field, settings, rng)

        pull = field.pull(swarm.position)
        heading, guarded = directions(pull, self.model.gradient(box.snap(swarm.position)), settings, rng)
        moved = reflect(swarm.position + scene.step * heading)
        aligned = ((moved - swarm.position) * pull).sum(1) > 0
        swarm.position = moved
        swarm.moves += 1

        x = self._candidates(swarm, rng)
        if advice.focus is not None:
            x = np.vstack([x, box.repair(np.array([advice.focus]))])
        mean, sd = self.model.predict(x)
        gain = np.where(scene.crowded(x), -np.inf, log_expected_improvement(mean, sd, 0.0))
        n = len(moved)
        estimates = scene.values.natural(mean[:n])
        posts = author(x[:n], estimates, 1 - np.minimum(sd[:n], 1), swarm.trail, scene.values.scale)
        life.remember(swarm, estimates)
        pulled = np.asarray(pull.any(1))
        return Offer(x, gain, mean, posts, pulled, aligned, int(guarded.sum()))

    def learn(self, bet: Bet, row: int) -> None:
        """Pay the evaluated agent for its surprise, and let it remember the true value."""
        scene, swarm = self.scene, self.scene.state.swarm
        if swarm is None:
            return
        value = float(scene.values.natural(scene.values.y[row]))
        life.reward(swarm, bet.agent, (bet.mean - value) / scene.values.scale, scene.settings.health_decay)
        remembered = swarm.trail[..., -1]
        remembered[remembered == bet.mean] = value

    def _candidates(self, swarm: Swarm, rng: np.random.Generator) -> Floats:
        """The agents' positions, rounded. An agent that breaks a constraint moves to a point that does not."""
        box = self.scene.box
        x, repaired = box.repair_rows(swarm.position)
        if box.constrained:
            x[~repaired] = box.sample(int((~repaired).sum()), rng)
            broken = ~box.feasible(box.snap(swarm.position))
            swarm.position[broken] = x[broken]
        return x
