"""A strain: a choice of results, prior, acquisition and moves, which proposes points."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from gasbfo.acquisition.acquisition import Acquisition, Factor
from gasbfo.acquisition.aversion import Aversion
from gasbfo.acquisition.feasibility import Feasibility
from gasbfo.acquisition.improvement import ExpectedImprovement
from gasbfo.acquisition.spacing import Spacing
from gasbfo.acquisition.swarm import Candidates, Swarm
from gasbfo.arrays import Floats
from gasbfo.colony.context import Context
from gasbfo.gp.prior import Prior
from gasbfo.surrogate import belief, transfer
from gasbfo.surrogate.fitter import Fitter
from gasbfo.surrogate.surrogate import Surrogate
from gasbfo.surrogate.training import TrainingSet

MOST_ROWS = 200  # in a model, so that an ask costs no more in a long study than in a short one
FIRST_STEPS = 4  # of fitting a new model; on the design's few results, more would overfit
APART = 0.15  # pending points are kept this share of the neighbourhood's radius away: distinct, yet still refining
DISTINCT = 0.012  # and at least this share of a range, as nobody would run two experiments that are closer
CAMPAIGN, REFINING = 80, 6  # past so many results, it is a simulation that wants digits: that falls by this power


class Strain:
    """It lives for one ask. The first line of a subclass's docstring is shown to users."""

    prior: Prior
    staleness: ClassVar[float] = 0.0  # see `Fitter`
    share: ClassVar[float] = 0.0  # of the budget, relative to the others, before results count
    opens: ClassVar[bool] = False  # whether it makes the first moves, for which the design starts at the centre
    refines: ClassVar[bool] = False  # whether it closes in on the best point, so that its results show convergence
    leaves: ClassVar[bool] = False  # whether it works in other basins, so that its poor results say nothing
    follows_field: ClassVar[bool] = False  # whether the pheromone field steers it at every iteration

    def __init__(self, context: Context) -> None:
        self.context, self.box, self.observations = context, context.box, context.observations
        self.archive, self.name = context.observations.archive, type(self).__name__.lower()

    def propose(self, rng: np.random.Generator) -> Candidates:
        """Make one iteration's candidates."""
        raise NotImplementedError

    def takes_over(self) -> bool:
        """Whether only this strain suits the study as it stands, so that it goes first."""
        return False

    def design_point(self) -> Floats | None:
        """The next point (d,) of a design of its own, if it wants one in place of the colony's."""
        return None

    def share_once_converged(self) -> float:
        """Its share of the evaluations that are freed when the best point has converged."""
        return 0.0

    def conclude(self, chosen: int | None) -> None:
        """Hear which of its candidates will be evaluated, if any."""

    def pass_turn(self, rng: np.random.Generator) -> None:
        """Spend an iteration whose evaluation goes to the condenser."""

    def observe(self, row: int) -> None:
        """Hear of a new row of the archive."""

    @property
    def turns(self) -> int:
        """How many trials it has proposed."""
        return (self.archive.source + self.archive.pending_source).count(self.name)

    @property
    def payoff(self) -> int:
        """The evaluations that it takes to use a discovery. With fewer left, it turns greedy."""
        return 2 * (self.box.d + 2)

    @property
    def fitter(self) -> Fitter:
        return Fitter(self.box.domain, FIRST_STEPS, len(self.archive.x), self.context.state.fits, self.staleness)

    def thinned(self, spacing: float, most: int = MOST_ROWS) -> TrainingSet:
        """The results, best first, without those that lie within `spacing` of a better one."""
        return self.observations.scalarised.thinned(spacing, most, self.box.stretch)

    def informed(self, data: TrainingSet, objective: int | None = None) -> TrainingSet:
        """These results with what related studies and trends say of them, for a model of the whole space."""
        archive, domain = self.archive, self.box.domain
        return belief.advised(transfer.informed(data, archive.related, domain, objective), archive.outlooks, domain)

    @cached_property
    def beliefs(self) -> Floats:
        """In each of the outlooks."""
        return belief.beliefs(self.archive.outlooks, self.observations.scalarised, self.box.domain)

    def surrogate(self, objectives: Sequence[TrainingSet], centre: Floats, unit: float = 1.0) -> Surrogate:
        """Its model of these results, with the study's constraints."""
        limits = self.observations
        return Surrogate.fit(self.fitter, self.name, self.prior, objectives, centre, unit=unit, limited_by=limits)

    def swarm(self, surrogate: Surrogate, anchor: Floats, *gain: Factor, repeats: bool = False) -> Swarm:
        """A swarm around `anchor` (d,) on the acquisition: the `gain`, times the factors that all strains share."""
        factors = [*gain]
        if surrogate.constraints:
            factors.append(Feasibility(surrogate.constraints))
        for i, outlook in enumerate(self.archive.outlooks):
            if outlook.regions and self.beliefs[i] > 0:
                factors.append(Aversion(outlook, float(self.beliefs[i])))
        if len(self.archive.pending):
            neighbours = np.sort(np.linalg.norm(self.archive.x - anchor, axis=1))[: self.box.d + 2]
            distinct = DISTINCT * min(1, CAMPAIGN / len(self.archive.x)) ** REFINING
            factors.append(Spacing(self.box, self.archive.pending, max(APART * neighbours[-1], distinct)))
        return Swarm(self.box, Acquisition(surrogate, factors), self.box.snap(anchor), repeats=repeats)

    def improving(self, surrogate: Surrogate, row: int, incumbent: float, boldness: float, *others: Factor) -> Swarm:
        """A swarm that seeks to improve on a row of the archive, whose value is the `incumbent`."""
        surrogate = surrogate.condition_on(self.archive.pending, incumbent)
        if surrogate.constraints and self.observations.infeasible[row]:
            # Any feasible point is a gain, unless it lies next to a pending one.
            return self.swarm(surrogate, self.archive.x[row], self.context.spacing, *others)
        boldness *= min(1, self.context.remaining / self.payoff)
        improvement = ExpectedImprovement(surrogate, incumbent, boldness)
        return self.swarm(surrogate, self.archive.x[row], improvement, *others)
