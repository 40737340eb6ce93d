"""Strains that search a trust region around one result, with a model of its neighbours in a metric that they learn."""

from dataclasses import replace

import numpy as np

from gasbfo.acquisition.newton import newton_step
from gasbfo.acquisition.swarm import Candidates, Swarm, log_uniform, mutated
from gasbfo.arrays import Floats
from gasbfo.colony.strain import MOST_ROWS, Strain
from gasbfo.gp.prior import Prior
from gasbfo.surrogate.training import TrainingSet

BOLDNESS = 2.0  # the region bounds the risk, and a bold step teaches the metric more
ROWS, ROWS_PER_AXIS = 10, 14  # neighbours in the model; or, if that is more,
ROWS_PER_TERM = 1.5  # for each term of a quadratic
FADING, NEAREST_SHARE = 4, 1e-3  # what a local model misses counts as noise, which grows with this power of distance
HELD, HELD_PER_AXIS = 3, 1.5  # neighbours inside the region: a few more than fix a slope
AMPLE = (10, 0.5, 8)  # it holds more by the root of the evaluations left over so many an axis, within these bounds
WIDEST, NARROWEST = 0.15, 1e-10  # radii, as shares of the diagonal: a basin's width, and round-off
SHRINK, CYCLE = 0.78, 8  # the radius shrinks with each miss too many, and after so many starts again
AGENTS = 70  # in a generation: more cost time, and find no better point
NEWTON_SHARES = np.array([[1.0], [0.7], [0.4], [0.15]])  # of the Newton step, where the first generation starts
REACHES = (1.0, 0.65, 0.4, 0.2)  # of each generation's longest steps, in radii; a fifth generation gains nothing
SHORTEST = 0.135  # of its steps, over its longest


class TrustRegionStrain(Strain):
    # Seen from close by, a function is smooth and exact, but may span decades and lie along any valley.
    prior = Prior(lengthscale=1.1, evenness=3.5, rotated=True, log_offset=0.3)

    def propose(self, rng: np.random.Generator) -> Candidates:
        return self.descend(int(self.observations.ranked[0]), rng)

    def training_set(self, row: int) -> tuple[TrainingSet, int]:
        """The results to choose from around this row, and how many of the nearest to model."""
        d = self.box.d
        quadratic_terms = (d + 1) * (d + 2) // 2
        return self.observations.scalarised, max(ROWS + ROWS_PER_AXIS * d, int(ROWS_PER_TERM * quadratic_terms))

    def misses(self, row: int) -> int:
        """Its results since that row which were worse."""
        later = zip(self.archive.source[row + 1 :], self.observations.regret[row + 1 :].tolist(), strict=True)
        return sum(source == self.name and regret > 0 for source, regret in later)

    def radius(self, row: int, distances: Floats) -> float:
        """It follows the neighbours in as they crowd. `distances` are theirs, in order."""
        d, (per_axis, least, most) = self.box.d, AMPLE
        ampleness = np.clip(self.context.remaining / (per_axis * d), least, most) ** 0.5
        held = distances[: HELD + int(HELD_PER_AXIS * d * ampleness)]
        surplus_misses = max(self.misses(row) - d / 2 - 2, 0)  # the first ones are needed to learn the slope
        return max(min(held[-1], WIDEST * d**0.5) * SHRINK ** (surplus_misses % CYCLE), NARROWEST)

    def descend(self, row: int, rng: np.random.Generator) -> Candidates:
        """Candidates around this row of the archive."""
        centre, prior = self.archive.x[row], self.prior.on(self.box.domain)
        log_lengthscales, directions = prior.principal(self.fitter.last(self.name, prior).theta)
        stretch = np.exp(log_lengthscales - log_lengthscales.mean())  # (D,) the metric's shape, without its size

        data, most = self.training_set(row)
        offsets = prior.metric.embed(data.x) - prior.metric.embed(centre[None])
        distances = np.linalg.norm(offsets @ (directions / stretch), axis=1)
        nearest = np.argsort(distances, kind="stable")[: min(most, MOST_ROWS)]
        distances = distances[nearest]
        typical = max(float(distances[len(nearest) // 2]), NARROWEST)
        data = replace(data[nearest], noise_shares=(distances / typical) ** FADING + NEAREST_SHARE)
        surrogate = self.surrogate([data], centre, unit=2 * typical / self.box.d**0.5)

        swarm = self.improving(surrogate, row, self.observations.values[row], BOLDNESS)
        _search(swarm, directions[prior.metric.first], stretch, self.radius(row, distances), rng)
        return swarm.candidates


def _search(swarm: Swarm, directions: Floats, stretch: Floats, radius: float, rng: np.random.Generator) -> None:
    """Search the region in which |step @ directions / stretch| <= radius, starting along the Newton step."""
    box, centre, gp = swarm.box, swarm.anchor, swarm.acquisition.surrogate.objective
    moving = box.free & ~box.categorical & box.active(centre)
    to_ball = directions / stretch  # (d, D)
    from_ball = (directions * stretch).T * moving / max(moving.sum(), 1) ** 0.5  # for steps of about length 1

    def scattered(x: Floats, reach: float) -> Floats:
        lengths = radius * log_uniform(SHORTEST * reach, reach, len(x), rng)
        steps = x - centre + lengths * rng.standard_normal((len(x), len(stretch))) @ from_ball
        in_ball = (steps * moving) @ to_ball
        overshoot = np.sqrt(np.vecdot(in_ball, in_ball))[:, None] / radius
        return mutated(box, centre + steps / np.where(moving, np.maximum(overshoot, 1), 1), rng)

    step = newton_step(gp.gradient(centre[None])[0], gp.hessian(centre), to_ball @ to_ball.T, centre, moving, radius)
    line = centre + NEWTON_SHARES * step
    swarm.visit(np.vstack([line, scattered(line[np.arange(AGENTS) % len(line)], REACHES[0])]))
    for reach in REACHES[1:]:
        swarm.visit(scattered(swarm.parents(AGENTS), reach))
