"""The agents' life: private memory, health, reproduction and dispersal (Eqs. 7 to 9)."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony.chemotaxis import reflect
from gasbfo.colony.settings import Settings
from gasbfo.colony.state import Swarm
from gasbfo.pheromone.field import Field

TRAIL = 10
JITTER = 0.01  # standard deviation of a child's offset along each axis


def hatch(positions: Floats) -> Swarm:
    """Agents with no health and no past."""
    n, d = positions.shape
    return Swarm(positions, np.zeros(n), np.full((n, TRAIL, d + 1), np.nan))


def remember(swarm: Swarm, values: Floats) -> None:
    """Add each agent's position and value to its private memory, and forget the oldest."""
    swarm.trail[:, :-1] = swarm.trail[:, 1:]
    swarm.trail[:, -1, :-1] = swarm.position
    swarm.trail[:, -1, -1] = values


def reward(swarm: Swarm, agent: int, surprise: float, decay: float) -> None:
    """Eq. 7. `surprise` is the surrogate's mean less the true value; agent -1 is nobody."""
    swarm.health *= decay
    if agent >= 0:
        swarm.health[agent] += max(0.0, surprise)


def parent_probability(health: Floats, selection: float) -> Floats:
    """Eq. 8."""
    odds = np.exp(selection * (health - health.max()))
    return odds / odds.sum()


def reproduce(swarm: Swarm, settings: Settings, rng: np.random.Generator) -> None:
    """Children of parents drawn by health replace the less healthy half."""
    n, d = swarm.position.shape
    losers = np.lexsort((rng.permutation(n), swarm.health))[: n // 2]
    parents = rng.choice(n, len(losers), p=parent_probability(swarm.health, settings.selection))
    swarm.position[losers] = reflect(swarm.position[parents] + JITTER * rng.standard_normal((len(losers), d)))
    swarm.trail[losers] = swarm.trail[parents]
    swarm.health[losers] = 0


def restarts(n: int, field: Field, rng: np.random.Generator) -> Floats:
    """Eq. 9: n points, each uniform or from the field, with equal chances."""
    points = rng.random((n, field.d))
    if len(field.weights):
        guided = rng.random(n) < 0.5
        points[guided] = field.sample(int(guided.sum()), rng)
    return points


def disperse(swarm: Swarm, field: Field, settings: Settings, rng: np.random.Generator) -> None:
    """Each agent, independently, may start afresh elsewhere."""
    moved = rng.random(len(swarm.health)) < settings.dispersal
    swarm.position[moved] = restarts(int(moved.sum()), field, rng)
    swarm.trail[moved] = np.nan
    swarm.health[moved] = 0
