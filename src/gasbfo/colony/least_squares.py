"""The moves of a calibration: each is one point, chosen on a model of the residuals around a result."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gasbfo.acquisition.least_squares import Misfit, log_improvement, sum_of_squares
from gasbfo.acquisition.spacing import Spacing
from gasbfo.acquisition.swarm import Candidates, log_uniform, mutated, untried
from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.colony.strain import Strain
from gasbfo.surrogate.calibration.model import TINY, VectorModel, neighbours
from gasbfo.surrogate.calibration.views import FEWEST, VIEW_OF_PART
from gasbfo.surrogate.residuals import Residuals
from gasbfo.surrogate.surrogate import Posterior, Surrogate

TOLERANCE = 0.01  # share of the best sum that counts as a residual's noise, so that the model's errors matter far off
LEADERS, SHARPNESS = 5, 1.2  # a view counts by its errors in so many best results, to minus this power
PROMISE = 0.15  # share of their misfit that the views must promise, as their optimum is not quite that of the sum
AGENTS, STARTS = 64, 2  # random points; and how many of the best are descended from, beside the centre
FINEST = 1e-3  # the shortest random step, as a share of the trust region
ERRORS = 2.0  # slopes are measured so many standard errors from the fit
NEAREST, WIDEST = 0.005, 0.1  # but between these shares of a range
STIFFNESS = 1e3  # where the noise is slight, they need be no surer than this says of the steepest
SURE = 0.02  # the model's error there, in variances of a residual, that changes no interval


class Neighbourhood:
    """Around a row of the strain's archive, with models of the nearest `among` the rows."""

    def __init__(self, strain: Strain, residuals: Residuals, row: int, among: Ints, *, views: bool) -> None:
        self._has_views = views and residuals.points >= FEWEST
        self._strain, self._box, x = strain, strain.box, strain.archive.x
        self._rows = neighbours(self._box.domain, x, residuals.coordinates, row, among)
        self._x, self._residuals, self._centre = x[self._rows], residuals[self._rows], self._box.snap(x[row])
        coordinates = self._residuals.coordinates
        size = np.hypot.reduce(coordinates[0])
        self._plain = coordinates / (size or 1.0)  # so that the row's own sum is 1

    @cached_property
    def _exact(self) -> Misfit:
        return Misfit(VectorModel(self._box.domain, self._x, self._plain[None]), np.array([TOLERANCE]), np.ones(1))

    @cached_property
    def _viewed(self) -> Misfit:
        """Of all views, each trusted as far as it predicts the best results from the others."""
        parts = self._residuals.views.transpose(1, 0, 2)
        if not self._has_views or not np.isfinite(np.square(parts).sum()):
            return self._exact
        model, same_view = VectorModel(self._box.domain, self._x, parts), VIEW_OF_PART[:, None] == VIEW_OF_PART
        sums = same_view @ np.vecdot(parts, parts) + TINY**0.5  # (parts, n) of each part's whole view
        best = np.argsort(np.vecdot(self._plain, self._plain))[:LEADERS]
        errors = (same_view @ model.left_out[:, best]) / (sums[:, best] + sums[:, best].mean(1, keepdims=True))
        log_errors = np.log(np.where(errors > 0, errors, 1 / TINY)).mean(1)  # a view that is all zeros says nothing
        return Misfit(model, TOLERANCE * sums[:, 0], np.exp(SHARPNESS * (log_errors.min() - log_errors)))

    @cached_property
    def _surrogate(self) -> Surrogate:
        data = self._strain.observations.scalarised
        return self._strain.surrogate([data.around(self._centre, 2)], self._centre)

    def downhill(self, radius: float) -> Floats:
        """(d,) the least misfit within `radius` of the centre on every axis."""
        return self._descended(self._viewed, self._centre[None], radius)[0]

    def by_views(self, radius: float, rng: np.random.Generator) -> Candidates | None:
        misfit = self._viewed
        found = self._step(misfit, radius, rng)
        return found if found and misfit(found.x)[0] < (1 - PROMISE) * misfit(self._centre[None])[0] else None

    def by_residuals(self, radius: float, worth: float, rng: np.random.Generator) -> Candidates | None:
        """A step that promises this share of the sum, or else one where the model's error may hide as much."""
        model = self._exact.model
        incumbent = sum_of_squares(model, self._centre[None])[0][0]
        found = self._step(self._exact, radius, rng)
        if found and sum_of_squares(model, found.x)[0][0] < incumbent - worth:
            return found
        found = self._best(self._cloud(radius, rng), lambda x: log_improvement(model, x, incumbent))
        return found if found and found.log_acquisition[0] > np.log(worth) else None

    def for_slopes(self, rng: np.random.Generator) -> Candidates | None:
        """Where the model is least sure among the points that fit nearly as well, unless it is sure of all."""
        model, variance = self._exact.model, 1 / self._residuals.points
        slopes = model.linearised(self._centre[None])[1][0, 0]
        curvatures, axes = np.linalg.eigh(slopes @ slopes.T / variance)
        directions = rng.standard_normal((AGENTS, self._box.d))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        reach = (ERRORS / np.sqrt(curvatures.clip(TINY))).clip(NEAREST, WIDEST)
        variance *= max(1.0, curvatures[-1] * (NEAREST / ERRORS) ** 2 / STIFFNESS)
        points = self._centre + directions * reach @ axes.T * ~self._box.categorical
        found = self._best(points, lambda x: np.log(sum_of_squares(model, x)[1] / variance + TINY))
        return found if found and found.log_acquisition[0] > np.log(SURE) else None

    def far_from(self, tried: Spacing, rng: np.random.Generator) -> Candidates | None:
        """The likeliest fit among random points of the whole box."""
        misfit, points = self._viewed, self._box.sample(4 * AGENTS, rng)
        return self._best(points, lambda x: np.where(tried.crowded(x), -np.inf, -np.log(misfit(x) + TINY)))

    def _step(self, misfit: Misfit, radius: float, rng: np.random.Generator) -> Candidates | None:
        cloud, before = self._cloud(radius, rng), misfit(self._centre[None])[0]
        starts = np.vstack([self._centre, cloud[np.argsort(misfit(cloud))[:STARTS]]])
        ends = self._descended(misfit, starts, radius)
        if (self._box.levels * self._box.free).any():  # the continuous axes make up for the others' rounding
            rounded = self._box.snap(ends)
            ends = np.vstack([ends, self._descended(misfit, rounded, radius, self._box.levels == 0)])
        around_end = ends[0] + (cloud - self._centre) / 2  # for when that is pending, or breaks a constraint
        points = np.vstack([ends, cloud, around_end] if self._is_hemmed else [ends, cloud[:STARTS]])
        return self._best(points, lambda x: np.log((before - misfit(x)).clip(0)))

    @property
    def _is_hemmed(self) -> bool:
        """Whether the end of a descent may not be open to a trial as it is."""
        strain, box = self._strain, self._box
        return bool(len(strain.archive.pending) or box.constrained or box.levels.any() or self._surrogate.constraints)

    def _descended(self, misfit: Misfit, x: Floats, radius: float, axes: Bools | bool = True) -> Floats:
        box = self._box
        moving = axes & box.free & box.active(x) & ~box.categorical
        low, high = (self._centre - radius).clip(0), (self._centre + radius).clip(max=1)
        return misfit.descended(x, np.where(moving, low, x), np.where(moving, high, x))

    def _cloud(self, radius: float, rng: np.random.Generator) -> Floats:
        """Random points of the trust region at all scales, and at other levels."""
        box = self._box
        steps = log_uniform(FINEST, 2.0, AGENTS, rng) * rng.standard_normal((AGENTS, box.d))
        return box.snap(mutated(box, self._centre + radius * steps.clip(-1, 1) * ~box.categorical, rng))

    def _best(self, points: Floats, log_gain: Callable[[Floats], Floats]) -> Candidates | None:
        """The best untried one of the points, once they are repaired, and weighed by their chance of feasibility."""

        def gain(posterior: Posterior) -> Floats:
            return log_gain(posterior.x)

        swarm = self._strain.swarm(self._surrogate, self._centre, gain)
        swarm.visit(points)
        x, values = swarm.candidates.x, swarm.candidates.log_acquisition
        for i in np.argsort(-values, kind="stable")[: np.isfinite(values).sum()]:
            if untried(x[[i]], self._strain.context.tried)[0]:
                return Candidates(x[[i]], values[[i]])
        return None
