"""The strain for parameters that act one by one. Its model is mostly a sum of one function for each axis."""

import numpy as np

from gasbfo.acquisition.swarm import OVERHANG, Candidates
from gasbfo.colony.strain import Strain
from gasbfo.gp.kernels import Bowl, Matern, additive, trend
from gasbfo.gp.prior import Prior

THINNING = 0.0015  # share of the diagonal: a converged cluster would fill the model, and show nothing of the axes
BOLDNESS = 1.5  # a move along one axis risks little
MOVES = 120  # along single axes: a dozen for each of ten
NEARBY, NUDGE = 0.2, 0.025  # this share of them, and all later ones, move about so far: the finest cosine's width
GENERATIONS, PARENTS, AGENTS = 2, 8, 24  # few, since single moves land near their goal
MERGED = 12  # moves with the lowest means are combined; uncertain ones would spoil the sum
SHARE_ONCE_CONVERGED = 0.3  # small, but a better dip may be left on one axis


class Additive(Strain):
    """Changes a few parameters of the best point at a time, each over its whole range."""

    # The additive terms lead, and tell the axes apart. A warp would spoil the sum, so it starts out mild.
    prior = Prior(Matern() + trend(-4.0) + Bowl(-4.0) + additive(1.0), evenness=20.0, log_offset=1.5)
    share = 1.3  # it suits fewer landscapes than a trust region, but there nothing comes near it

    def share_once_converged(self) -> float:
        return SHARE_ONCE_CONVERGED

    def propose(self, rng: np.random.Generator) -> Candidates:
        box = self.box
        data = self.thinned(THINNING * box.d**0.5)
        swarm = self.improving(self.surrogate([data], data.x[0]), data.rows[0], data.y[0], BOLDNESS)
        best, moves = swarm.anchor, np.arange(MOVES)

        axis = np.resize(rng.permutation(np.flatnonzero(box.free & box.active(best))), MOVES)
        anywhere = (moves + rng.random(MOVES)) / MOVES * (1 + 2 * OVERHANG) - OVERHANG
        nearby = best[axis] + NUDGE * rng.standard_normal(MOVES)
        moved = np.tile(best, (MOVES, 1))
        moved[moves, axis] = np.where(rng.random(MOVES) < NEARBY, nearby, anywhere)
        swarm.visit(moved)

        for _ in range(GENERATIONS):
            parents = np.resize(swarm.leaders(PARENTS), (AGENTS, box.d))
            nudges = NUDGE * rng.standard_normal(parents.shape) * rng.random((AGENTS, 1))
            merged = [parents[0]]
            for point in swarm.candidates.x[np.argsort(swarm.means)[:MERGED]]:  # gains on different axes add up
                merged.append(np.where(merged[-1] != best, merged[-1], point))
            swarm.visit(np.vstack([parents + nudges * (parents != best), *merged[1:]]))
        return swarm.candidates
