"""The agents' life: private memory, health, reproduction and dispersal (Eqs. 7 to 9)."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony.chemotaxis import reflect
from gasbfo.colony.settings import Settings
from gasbfo.colony.state import Agents
from gasbfo.pheromone.field import Field

TRAIL = 10  # positions in a private memory, as in the paper
JITTER = 0.01  # standard deviation of a child's offset along each axis, so that it is no exact copy


def hatch(positions: Floats) -> Agents:
    """Agents with no health and no past."""
    n, d = positions.shape
    return Agents(positions, np.zeros(n), np.full((n, TRAIL, d + 1), np.nan))


def remember(agents: Agents, values: Floats) -> None:
    """Add each agent's position and value to its private memory, and forget the oldest."""
    agents.trail[:, :-1] = agents.trail[:, 1:]
    agents.trail[:, -1, :-1] = agents.position
    agents.trail[:, -1, -1] = values


def reward(agents: Agents, agent: int, surprise: float, decay: float) -> None:
    """Eq. 7. `surprise` is the surrogate's mean less the true value."""
    agents.health *= decay
    agents.health[agent] += max(0.0, surprise)


def parent_probability(health: Floats, selection: float) -> Floats:
    """Eq. 8."""
    odds = np.exp(selection * (health - health.max()))
    return odds / odds.sum()


def reproduce(agents: Agents, settings: Settings, rng: np.random.Generator) -> None:
    """Children of parents drawn by health replace the less healthy half."""
    n, d = agents.position.shape
    losers = np.lexsort((rng.permutation(n), agents.health))[: n // 2]
    parents = rng.choice(n, len(losers), p=parent_probability(agents.health, settings.selection))
    agents.position[losers] = reflect(agents.position[parents] + JITTER * rng.standard_normal((len(losers), d)))
    agents.trail[losers] = agents.trail[parents]
    agents.health[losers] = 0


def restarts(n: int, field: Field, rng: np.random.Generator) -> Floats:
    """Eq. 9: n points, each uniform or from the field, with equal chances."""
    points = rng.random((n, field.d))
    if len(field.weights):
        guided = rng.random(n) < 0.5
        points[guided] = field.sample(int(guided.sum()), rng)
    return points


def disperse(agents: Agents, field: Field, settings: Settings, rng: np.random.Generator) -> None:
    """Each agent, independently, may start afresh elsewhere."""
    moved = rng.random(len(agents.health)) < settings.dispersal
    agents.position[moved] = restarts(int(moved.sum()), field, rng)
    agents.trail[moved] = np.nan
    agents.health[moved] = 0
