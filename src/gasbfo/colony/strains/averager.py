"""The strain for noisy objectives. It evaluates where a result would most improve the final recommendation."""

import numpy as np

from gasbfo.acquisition.feasibility import Feasibility
from gasbfo.acquisition.selection import LowMean, Rivalry, ValueOfInformation
from gasbfo.acquisition.swarm import Candidates, log_uniform
from gasbfo.arrays import Floats
from gasbfo.colony.design import askable, nearest_feasible
from gasbfo.colony.strain import Strain
from gasbfo.gp.regression import GP
from gasbfo.surrogate import estimate
from gasbfo.surrogate.fitter import OUTLYING
from gasbfo.surrogate.observations import CONFIRMED

MOST_ROWS = 500  # more than other strains have, as every result helps to average the noise out
GREEDY = 8  # every so many turns, and in the last, the model's minimum is evaluated, so that it can be recommended
CALLS, GREEDY_CALLS = 4, 20  # to polish that minimum: roughly, unless it is to be evaluated
ELITE, RIVALS = 10, 50  # results that the search for the minimum starts from; and points that might beat it
BEYOND = 15.0  # a result may be taken so many times further out than a rival, where the slope shows above the noise


class Averager(Strain):
    """Under noise, locates the optimum from a model of all results, so that no lucky draw leads the search."""

    prior = estimate.NOISY
    staleness = 0.03  # a model of all results hardly changes with one more

    def takes_over(self) -> bool:
        """Until the noise blurs the order of the best results, the other strains are quicker."""
        return self.observations.blurred

    def propose(self, rng: np.random.Generator) -> Candidates:
        observations, box, repeats = self.observations, self.box, self.observations.worth_repeating
        if not self.takes_over():
            return Candidates.of(self.archive.x[:0])
        feasible = observations.feasible_on_average
        luckiest = self.archive.x[observations.best_first(feasible)[0]]
        data = self.informed(observations.objective(0).around(luckiest, MOST_ROWS))
        surrogate = self.surrogate([data], luckiest)
        gp = surrogate.objective
        if observations.noise.varies and self._unconfirmed(gp, luckiest):
            return Candidates.of(luckiest[None], repeats=True)

        elite = data.x[np.lexsort((gp.smoothed, ~feasible[data.rows]))[:ELITE]]
        start, surrogate = nearest_feasible(box, elite[0], rng), surrogate.condition_on(self.archive.pending)
        minimum = self.swarm(surrogate, start, LowMean(surrogate.predict(start[None]).objective.sd[0]), repeats=True)
        minimum.explore(np.vstack([start, elite]), rng)
        period = GREEDY // 2 if surrogate.constraints else GREEDY  # as the minimum may turn out infeasible
        greedy = self.context.remaining <= 1 or (self.turns + 1) % period == 0
        minimum.polish(GREEDY_CALLS if greedy else CALLS)
        best = minimum.leaders(1)
        if greedy:
            distinct = np.isfinite(minimum.candidates.log_acquisition).any()  # from pending points
            return Candidates.of(best[: int(distinct)], repeats=repeats)

        leader = surrogate.predict(best).objective
        contest = self.swarm(surrogate, start, Rivalry(leader), repeats=True)
        contest.visit(minimum.candidates.x)
        rivals = surrogate.predict(contest.leaders(RIVALS))

        information = ValueOfInformation(leader, rivals.objective, Feasibility(surrogate.constraints)(rivals))
        swarm, twice = self.swarm(surrogate, start, information, repeats=repeats), np.tile(rivals.x, (2, 1))
        beyond = best + (twice - best) * log_uniform(1, BEYOND, len(twice), rng)
        swarm.visit(np.vstack([best, rivals.x, np.where(box.categorical, twice, beyond)]))
        return swarm.candidates

    def _unconfirmed(self, gp: GP, x: Floats) -> bool:
        """Whether the results at x lie far below the model, and are too few to tell a fluke from a narrow dip."""
        outlying = (gp.smoothed - gp.warped)[(gp.x == x).all(1)] > OUTLYING * gp.noise
        tries = (self.context.tried == x).all(1).sum()
        waiting = (self.archive.pending == x).all(1).any()
        return bool(outlying.all() and not waiting and tries < CONFIRMED and askable(self.box, x[None])[0])
