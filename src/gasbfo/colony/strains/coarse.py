"""The strain that sees past ripples: the paper's run and tumble, on a model that takes fine detail for noise."""

import numpy as np

from gasbfo.acquisition.swarm import Candidates, mutated
from gasbfo.colony.chemotaxis import directions
from gasbfo.colony.strain import MOST_ROWS, Strain
from gasbfo.gp.kernels import Bowl, Matern, trend
from gasbfo.gp.prior import Prior
from gasbfo.pheromone.field import Field

FIRST, LAST = 0.1, 0.012  # an agent's longest step, as shares of the diagonal: about the paper's
THINNING = 0.3  # results closer than this share of it would show the ripples
ROWS, ROWS_PER_AXIS = 40, 8  # a broad shape needs no more
ELITE = 5  # results that agents start from; their centroid averages the ripples out
GREED, GREEDY = 0.7, 0.05  # in this share of its turns it has only this boldness, as ripples pass for uncertainty
REACHES = (1.0, 0.6, 0.3, 0.15)  # of each generation's steps


class Coarse(Strain):
    """Agents that run and tumble on the landscape's broad shape, drawn by the pheromone field."""

    # A round, noisy funnel.
    prior = Prior(Matern() + trend(-4.0) + Bowl(-4.0), evenness=25.0, log_noise=-4.0, log_offset=1.0)
    share = 0.8  # the least, as it never gets precise

    def propose(self, rng: np.random.Generator) -> Candidates:
        context, box = self.context, self.box
        step, agents = context.length(FIRST, LAST), context.settings.agents
        data = self.thinned(THINNING * step, min(ROWS + ROWS_PER_AXIS * box.d, MOST_ROWS))
        surrogate = self.surrogate([data], data.x[0])
        gp = surrogate.objective
        unfit = self.observations.infeasible | self.observations.outside
        elite = np.lexsort((gp.smoothed, unfit[data.rows]))[:ELITE]
        incumbent = float(gp.warp.inverse(gp.smoothed[elite[0]]))
        swarm = self.improving(surrogate, data.rows[elite[0]], incumbent, GREEDY if rng.random() < GREED else 1.0)

        field = Field(context.state.channel.field.regions, box.d)
        centroid = np.where(box.categorical, swarm.anchor, data.x[elite].mean(0))
        swarm.visit(np.vstack([centroid, field.centres]))
        x = np.resize(box.snap(np.vstack([centroid, data.x[elite], field.centres])), (agents, box.d))
        for reach in REACHES:
            pull = field.pull(x)
            heading, guarded = directions(pull, gp.gradient(x), context.settings, rng)
            context.audit.guard("hallucination", int(guarded.sum()), checks=int(pull.any(1).sum()))
            steps = step * reach * rng.random((agents, 1)) * heading * (box.free & ~box.categorical)
            swarm.visit(mutated(box, x + steps, rng))
            x = swarm.parents(agents)
        return swarm.candidates
