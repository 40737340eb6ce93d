"""Factors for a sum of squares whose residuals are modelled, and the Gauss-Newton steps that maximise the first."""

from dataclasses import dataclass

import numpy as np

from gasbfo.acquisition.improvement import log_expected_improvement
from gasbfo.arrays import Floats
from gasbfo.surrogate.calibration.model import TINY, Expected, VectorModel

CAUTION = 1.3  # the weight of the likelihood's log determinant; above 1, it keeps nearer to the results
DAMPINGS = np.array([2e-3, 0.06, 1.0, 10.0, 100.0])  # Levenberg-Marquardt's, over the gradient's length in the box
ITERATIONS = 5  # each tries all dampings, so few are needed


@dataclass(frozen=True)
class Misfit:
    """How unlikely it is that a point reproduces the measurements (Kennedy and O'Hagan, 2001), as -2 log likelihood.

    The model's own error adds to the `noise`, a variance. So the residuals count least where they are hard to predict.
    """

    model: VectorModel
    noise: Floats  # (g,) for each of the model's parts
    weights: Floats  # (g,)

    def __call__(self, x: Floats) -> Floats:
        return self._of(self.model.predict(x))

    def _variances(self, expected: Expected) -> Floats:
        return self.noise[:, None, None] + expected.doubt[..., None] * self.model.variances[:, None]

    def _of(self, expected: Expected) -> Floats:
        variances = self._variances(expected)
        terms = expected.mean**2 / variances + CAUTION * np.log(variances / self.noise[:, None, None])
        return self.weights @ terms.sum(2)

    def descended(self, x: Floats, low: Floats, high: Floats) -> Floats:
        """Each of the points (m, d), moved downhill between bounds (m, d) of its own."""
        rows = np.arange(len(x))
        for _ in range(ITERATIONS):
            expected, slopes, doubt_slopes = self.model.linearised(x)
            precisions = 1 / self._variances(expected)
            pulls = expected.mean * precisions
            by_doubt = np.matvec(CAUTION * precisions - pulls**2, self.model.variances)
            gradient = np.tensordot(
                self.weights, np.matvec(slopes, pulls) + 0.5 * doubt_slopes * by_doubt[..., None], 1
            )
            hessian = np.tensordot(self.weights, (slopes * precisions[:, :, None]) @ slopes.mT, 1)
            free = ~((x <= low) & (gradient >= 0)) & ~((x >= high) & (gradient <= 0))
            gradient *= free
            curvatures, axes = np.linalg.eigh(hessian * free[:, None] * free[..., None])
            dampings = DAMPINGS[:, None] * np.linalg.norm(gradient, axis=1)[:, None, None] + TINY
            steps = (gradient[:, None] @ axes / (curvatures.clip(0)[:, None] + dampings)) @ axes.mT
            tries = (x[:, None] - steps).clip(low[:, None], high[:, None])  # (m, dampings, d)
            values = self(tries.reshape(-1, x.shape[1])).reshape(len(x), -1)
            x = np.where((values.min(1) < self._of(expected))[:, None], tries[rows, values.argmin(1)], x)
        return x


def sum_of_squares(model: VectorModel, x: Floats) -> tuple[Floats, Floats, Floats]:
    """Of the model's first part at x (m, d): the sum for the mean, what errors add on average, and its deviation."""
    expected, variances = model.predict(x), model.variances[0]
    squares, doubt = expected.mean[0] ** 2, expected.doubt[0]
    spread = 4 * doubt * (squares @ variances) + 2 * doubt**2 * (variances @ variances)
    return squares.sum(1) + model.rest[0], doubt * variances.sum(), np.sqrt(spread + TINY)


def log_improvement(model: VectorModel, x: Floats, incumbent: float) -> Floats:
    """(m,) the expected improvement of that sum, taken as Gaussian."""
    mean, added, sd = sum_of_squares(model, x)
    return log_expected_improvement(mean + added, sd, incumbent)
