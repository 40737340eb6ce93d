"""The strain for several objectives: a model of each, and the expected improvement in hypervolume."""

import numpy as np

from gasbfo.acquisition.hypervolume import HypervolumeImprovement
from gasbfo.acquisition.swarm import Candidates
from gasbfo.arrays import Floats
from gasbfo.colony.design import nearest_feasible
from gasbfo.colony.strain import Strain
from gasbfo.gp.kernels import Matern, additive, trend
from gasbfo.gp.prior import Prior
from gasbfo.space.goals import pareto_mask
from gasbfo.surrogate import estimate
from gasbfo.surrogate.surrogate import Surrogate

MOST_ROWS = 400  # in a model, which must cover a whole front and not one point
MOST_POINTS = 200  # of the front that count in one ask, as the boxes between them multiply
NEAR, FAR = 0.15, 0.5  # how far the reference point lies beyond the front's ends, as shares of its span
TRADE = 0.02  # a point is no end of the front if it gains less than this for each unit that it gives up
VENTURE = 7  # every so many turns, the reference point lies far out, to find parts of the front that were missed
LAST_BOLDNESS = 0.4  # it falls to this from 1, since filling a known front pays at once
CALLS = 12  # to polish the best candidate, which puts it on the front and not near it


class Front(Strain):
    """With several objectives, fills the largest gap in the Pareto front, pushes it forward and extends its ends."""

    # Of the whole box, so with a mild warp; objectives often depend on different parameters, so with uneven ones.
    prior = Prior(Matern() + trend(-4.0) + additive(-6.0, bands=2), lengthscale=0.5, evenness=0.7, log_offset=3.0)
    staleness = 0.03  # a model of all results hardly changes with one more

    def takes_over(self) -> bool:
        observations = self.observations
        return bool(
            self.archive.y.shape[1] > 1 and observations.feasible_on_average.any() and observations.has_y.any(0).all()
        )

    def propose(self, rng: np.random.Generator) -> Candidates:
        observations, box = self.observations, self.box
        if not self.takes_over():
            return Candidates.of(self.archive.x[:0])
        objectives, usable = range(self.archive.y.shape[1]), observations.has_y.any(1)
        pooled = [observations.objective(j, among=usable) for j in objectives]
        feasible = observations.feasible_on_average[pooled[0].rows]
        x, y = pooled[0].x[feasible], np.column_stack([each.y for each in pooled])[feasible]
        is_sure = observations.has_y[pooled[0].rows[feasible]] & (observations.noise.level == 0)
        centre = rng.choice(x[pareto_mask(y)])  # a large archive is modelled closely only around this
        if observations.noise.noisy:
            self.prior = estimate.NOISY
        data = [self.informed(observations.objective(j).around(centre, MOST_ROWS), j) for j in objectives]
        surrogate = self.surrogate(data, centre).condition_on(self.archive.pending)

        front_x, front = self._expected_front(surrogate, x, np.where(is_sure, y, np.nan), centre)
        reference = self._reference(front, y, [gp.warp.typical for gp in surrogate.objectives])
        span, boldness = reference - front.min(0), 1 + (LAST_BOLDNESS - 1) * self.context.progress
        gain = HypervolumeImprovement(front, reference, span, boldness)
        anchor = nearest_feasible(box, centre, rng)
        swarm = self.swarm(surrogate, anchor, gain, repeats=observations.worth_repeating)
        swarm.explore(front_x[(front < reference).all(1)][: MOST_ROWS // 2], rng)
        swarm.polish(CALLS)
        return swarm.candidates

    def _expected_front(self, surrogate: Surrogate, x: Floats, y: Floats, centre: Floats) -> tuple[Floats, Floats]:
        """Its points (k, d) and values (k, m), nearest first. NaN values and pending points are predicted."""

        def predicted(points: Floats) -> Floats:
            return np.column_stack([each.unwarped() for each in surrogate.predict(points).objectives])

        if np.isnan(y).any():
            y = np.where(np.isnan(y), predicted(x), y)
        if len(pending := self.archive.pending):
            x, y = np.vstack([x, pending]), np.vstack([y, predicted(pending)])
        rows = np.flatnonzero(pareto_mask(y))
        rows = rows[np.argsort(np.linalg.norm(x[rows] - centre, axis=1), kind="stable")]
        return x[rows], y[rows]

    def _reference(self, front: Floats, seen: Floats, typical: list[float]) -> Floats:
        """(m,) beyond the front's ends. A `typical` (m,) difference stands in for a span of 0."""
        ideal, nadir = front.min(0), front.max(0)
        for _ in range(2):  # the first pass sets the scale for the second
            shares = (front - ideal) / np.where(nadir > ideal, nadir - ideal, typical)
            nadir = front[pareto_mask(shares + TRADE * shares.sum(1, keepdims=True))].max(0)
        span = np.where(nadir > ideal, nadir - ideal, typical)
        reference = nadir + NEAR * span if self.turns % VENTURE else np.maximum(nadir + FAR * span, seen.max(0))
        if len(front) > MOST_POINTS:  # draw it towards the nearest point, until no more than these lie below it
            nearest = front[(front < reference).all(1).argmax()]
            reaches = np.sort(((front - nearest) / (reference - nearest)).max(1))
            reference = nearest + max(reaches[MOST_POINTS], np.finfo(np.float32).eps) * (reference - nearest)
        return reference
