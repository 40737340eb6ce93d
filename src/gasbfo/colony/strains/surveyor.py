"""The strain that opens a search, and keeps it where there is little to refine: one model of the whole space."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gasbfo.acquisition.spacing import Spacing
from gasbfo.acquisition.swarm import Candidates, Swarm, log_uniform
from gasbfo.arrays import Bools, Floats
from gasbfo.colony.strain import Strain
from gasbfo.gp.warp import graded
from gasbfo.surrogate import survey

# Its share of the trials.
OPENING = 10  # it takes all of the first so many, as a local model of fewer results is no better
CHEAP_OPENING = 4  # of those may be spent on cheap trials, which a local model does not see
EARLY = 18  # and up to so many it may, without the limits below
FINE_LEVELS = 20  # an axis with more can be refined like a continuous one
RIM = 0.02  # a value within this share of a bound is most likely best on the bound
EAGERNESS = 2.0  # its share over that of the best point's axes which cannot be refined
MOST, MOST_WHEN_CLOSING = 0.72, 0.35  # while there is a fine axis; the last trials are best spent on refining
STAMINA = 80  # results, after which its share falls, as the best point becomes hard to beat from afar
NOISINESS = 0.5  # so much halves its share, to leave room for repeats
RECENT, DECAY = 12, 0.7  # the share counts over the last few trials, so that its turns are evenly spaced

# Its search.
RESOLUTION = 0.04  # share of a range; it leaves shorter steps to the strains that refine
BOLDNESS = 1.7  # a model of so few results is surer than it should be
ADVISED_BOLDNESS = 0.7  # where trends that are believed have mapped the whole space, less is left to explore
AGENTS, GENERATIONS, PARENTS = 64, 6, 4  # a point with many axes in the right place takes several generations
ELITISM = 0.5  # half of the first agents start from the best result, a quarter from the next, and so on
STEPS = (0.045, 0.55)  # as shares of each range: a model of the whole space resolves nothing shorter


class Surveyor(Strain):
    """Searches the whole space, on one model in which parameters act mostly one by one."""

    prior = survey.PRIOR
    opens = True

    @property
    def payoff(self) -> int:
        return 3  # what it discovers is a result at once, and needs no descent

    def takes_over(self) -> bool:
        outside = self.observations.outside
        spent = len(self.context.tried) - outside.sum() + min(self.context.spent_cheaply, CHEAP_OPENING)
        if outside[self.observations.ranked[0]] or spent < OPENING:
            return True
        if self.archive.y.shape[1] > 1:
            return False
        return self.recent_share < self._quota()

    @property
    def recent_share(self) -> float:
        """Its share of the last few trials, counting half of the one at hand."""
        own = np.array((self.archive.source + self.archive.pending_source)[-RECENT:]) == self.name
        recency = DECAY ** np.arange(len(own))[::-1]
        return float((own @ recency + 0.5) / (recency.sum() + 1))

    @cached_property
    def _fine(self) -> Bools:
        """(d,) the best point's axes along which it could be refined, unless it lies on their bounds."""
        box, best = self.box, self.archive.x[self.observations.ranked[0]]
        return box.free & box.active(best) & ~box.categorical & (box.resolution > FINE_LEVELS)

    def _quota(self) -> float:
        """Its share of the trials after the opening. The others refine, which labels and bounds give no room for."""
        box, observations = self.box, self.observations
        best, share = self.archive.x[observations.ranked[0]], 1.0
        if self._fine.any():
            refinable = self._fine & (np.abs(best - 0.5) < 0.5 - RIM)
            unrefinable = 1 - refinable.sum() / (box.free & box.active(best)).sum()
            most = MOST_WHEN_CLOSING if self.context.closing else MOST
            share = min(EAGERNESS * unrefinable, 1.0 if len(self.context.tried) < EARLY else most)
        freshness = min(1, STAMINA / len(self.context.tried))
        clarity = (NOISINESS / np.hypot(NOISINESS, observations.noisiness)) ** 2
        return float(share * freshness * clarity)

    def propose(self, rng: np.random.Generator) -> Candidates:
        return self.search(rng).candidates

    def search(self, rng: np.random.Generator) -> Swarm:
        box = self.box
        data = self.informed(self.thinned(survey.THINNING * box.d**0.5))
        data = replace(data, y=graded(data.y))
        in_use = (box.active(data.x) & box.free).mean()  # lengthscales grow with the axes that count, not with all
        surrogate = self.surrogate([data], np.full(box.d, 0.5), unit=in_use**0.5 or 1.0)
        incumbent = data.y[0]
        if self.observations.outside[data.rows[0]]:  # no result can be matched, so the best is what the model expects
            incumbent = surrogate.predict(box.snap(data.x)).objective.unwarped().min()
        novelty = Spacing(box, data.x, RESOLUTION * self._fine.any())
        swarm = self.improving(surrogate, data.rows[0], incumbent, self._boldness, novelty)
        self.roam(swarm, data.x, rng)
        return swarm

    @property
    def _boldness(self) -> float:
        if not self.archive.outlooks:
            return BOLDNESS
        mapped = self.beliefs * [outlook.fullness for outlook in self.archive.outlooks]
        return BOLDNESS + (ADVISED_BOLDNESS - BOLDNESS) * max(float(mapped.max()), 0.0)

    def roam(self, swarm: Swarm, ranked: Floats, rng: np.random.Generator, generations: int = GENERATIONS) -> None:
        """Send the swarm over the whole box, mostly from the first of the `ranked` points (n, d)."""
        box = self.box
        elite = ranked[np.minimum(rng.geometric(ELITISM, AGENTS * 3 // 2), len(ranked)) - 1]
        swarm.visit(np.vstack([self._varied(elite, rng), rng.random((AGENTS // 2, box.d))]))
        swarm.visit_rows()
        for _ in range(generations):
            swarm.visit(self._varied(np.resize(swarm.leaders(PARENTS), (AGENTS, box.d)), rng))

    def _varied(self, x: Floats, rng: np.random.Generator) -> Floats:
        """The points (m, d), each changed on one axis at least, and most of them on few."""
        box, m = self.box, len(x)
        changed = rng.random(x.shape) < rng.random((m, 1)) ** 2
        changed[np.arange(m), rng.integers(box.d, size=m)] = True
        half_level = np.where(box.levels > 0, 0.5 / np.maximum(box.levels, 1), 0)  # or rounding would undo the step
        stepped = x + (log_uniform(*STEPS, m, rng) + half_level) * rng.standard_normal(x.shape)
        return np.where(changed, np.where(box.categorical, rng.random(x.shape), stepped), x)
