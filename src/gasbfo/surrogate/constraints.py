"""Models of what only an evaluation tells: whether a limit on a metric is met, and whether the evaluation fails."""

from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.gp.kernels import Matern, trend
from gasbfo.gp.prior import Prior
from gasbfo.gp.regression import GP, Prediction
from gasbfo.surrogate.fitter import Fitter
from gasbfo.surrogate.magnitudes import BEHIND, without_penalties
from gasbfo.surrogate.observations import Observations, is_flag
from gasbfo.surrogate.training import TrainingSet

# Metrics such as a stress or a mass are smooth, exact and nearly polynomial; so are the edges of failing regions.
METRIC = Prior(Matern() + trend(-1.0), lengthscale=0.5, log_noise=-12.0, log_offset=1.0)
REGION = Prior(Matern() + trend(-1.0), log_noise=-6.0)
MOST_CONSTRAINTS = 30  # that are modelled in one ask, to bound its time: those broken nearest to the centre
ROWS, ROWS_PER_AXIS, MOST_ROWS = 30, 6, 150  # in a model: enough to place an edge, and quick enough for many
RISK_AVERSION = 2.0  # the least weight: a lost evaluation costs more than the gain that it misses
FORGETTING = 0.8  # a broken limit raises its weight for about the next five trials
WARINESS = 0.1  # how fast: a few broken in a row double it, so a search along an edge keeps mostly inside
STRAY_DISCOUNT = 20.0  # a region weighs half once 5% of evaluations fail anywhere, as its edge is then in doubt


@dataclass(frozen=True)
class Constraint:
    """It is met where its violation, `sign * (gp - warped 0)`, is at most 0."""

    gp: GP
    sign: float
    weight: float  # the power to which its probability of feasibility is raised. It grows as trials are lost

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation (m,) of the violation that a measurement at x (m, d) would show."""
        prediction = Prediction(self.gp, x)
        return self.sign * (prediction.mean - self.gp.warp(0.0)), np.hypot(prediction.sd, self.gp.noise)

    def gradient(self, x: Floats) -> Floats:
        return self.sign * self.gp.gradient(x)


def fit_constraints(fitter: Fitter, observations: Observations, centre: Floats) -> tuple[Constraint, ...]:
    """A model of each limit that some trial has broken, and of failure. They are closest around `centre` (d,)."""
    if not observations.infeasible.any():
        return ()
    archive, constraints = observations.archive, []
    most = min(ROWS + ROWS_PER_AXIS * len(centre), MOST_ROWS)
    searched = np.array(archive.source) != "design"

    def region(name: str, good: Bools, bad: Bools) -> Constraint:
        labels = TrainingSet.of(archive.x, np.where(bad, 1.0, -1.0))
        rows = np.concatenate([labels[side].around(centre, most).rows for side in (good, bad)])
        gp = fitter.classify(name, REGION, labels[rows])
        lost = (bad & searched).sum() * gp.explained[bad[rows]].mean()
        return Constraint(gp, 1.0, RISK_AVERSION * (1 + lost) / (1 + STRAY_DISCOUNT * gp.stray))

    broken = (archive.g > 0) & observations.has_g  # (n, k)
    distance = np.linalg.norm(archive.x - centre, axis=1)
    nearest_broken = np.where(broken, distance[:, None], np.inf).min(0)
    streak = broken.any(1) @ FORGETTING ** np.arange(len(broken))[::-1]
    for j in np.argsort(nearest_broken, kind="stable")[: min(broken.any(0).sum(), MOST_CONSTRAINTS)].tolist():
        measured = observations.has_g[:, j]
        data = TrainingSet.of(archive.x, archive.g[:, j])[measured].around(centre, most)
        if is_flag(archive.g[measured, j]):
            constraints.append(region(f"flag {j}", measured & ~broken[:, j], broken[:, j]))
        elif np.ptp(data.y) > 0:
            g = _smoothed(data.y)
            sign = 1.0 if g.max() + g.min() >= 2 * np.median(g) else -1.0  # so that the warp shortens the longer tail
            gp = fitter.fit(f"constraint {j}", METRIC, TrainingSet.of(data.x, sign * g), centre, 1.0, low=0.0)
            constraints.append(Constraint(gp, sign, RISK_AVERSION * (1 + WARINESS * streak**2)))
    if observations.failed.any():
        constraints.append(region("failure", ~observations.failed, observations.failed))
    return tuple(constraints)


def _smoothed(g: Floats) -> Floats:
    """Values that a model can follow, each on its own side of 0."""
    if (g == 0).sum() > 2:  # a count that is just allowed, or a constraint that does not apply
        g = np.where(g == 0, -np.median(np.abs(g[g != 0])) / 2, g)
    near = -without_penalties(-without_penalties(g))
    return np.where((g > 0) == (near > 0), near, np.copysign(BEHIND * np.ptp(near), g))
