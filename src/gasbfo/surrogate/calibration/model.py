"""Gaussian processes of vectors. All entries of a vector share one kernel, and so one factorisation.

Each is a matrix-normal process (Conti and O'Hagan, 2010): its covariance is the kernel times a matrix that is estimated
in closed form. Several are fitted side by side, one for each of g parts, as that costs little more than one.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.arrays import Floats, Ints
from gasbfo.domain import Domain
from gasbfo.gp.metric import Metric
from gasbfo.surrogate.training import TrainingSet

MOST_AXES = 100  # a model needs more results than axes, and its time grows with their cube
ROWS, ROWS_PER_AXIS = 20, 2  # in a model: enough for slopes and their changes along a descent
SPACING, POOL = 1e-3, 300  # for slopes, results must lie this share of a range apart; so many are looked at
WILD = 1e3  # times the median length; such a vector is a blow-up, which would drown the others
ZOOM = 3.0  # lengths count in so many times the results' spread, once that is less than the box
# The priors of the hyperparameters, which are logarithms.
LENGTHSCALE, LINEAR = np.log(1.5), -2.0  # simulators are nearly linear over a good part of a range
PRECISION, LINEAR_PRECISION = 1.0, 0.3
NUGGETS = np.array([1e-10, 1e-7, 1e-5, 1e-3, 1e-1])  # the first is for round-off, the others for noise and kinks
NUGGET_ODDS = 12.0  # log odds against each next one
OUTPUTS = 12.0  # a vector tells as much about the kernel as so many independent numbers, as its entries move together
SHORTENINGS = (1.5, 3.0)  # of all log lengthscales at once, as other starts for the fit: oscillations need them
STEPS, REACH = 6, 1.4  # of Fisher scoring, and about the most that one changes a hyperparameter
EFFORT = 2e8  # multiplications for all those steps: a few milliseconds
TINY = 1e-300


class Expected(NamedTuple):
    """At m points, along each part's k principal directions of error, in which the entries are independent."""

    mean: Floats  # (g, m, k)
    doubt: Floats  # (g, m) an entry's variance, over its entry in `VectorModel.variances`


class _Solved(NamedTuple):
    theta: Floats  # (g, d + 1) the log lengthscales, and the linear term's log variance
    nugget: Ints  # (g,) which of `NUGGETS`
    loss: Floats  # (g,) the negative log posterior of the hyperparameters
    smooth: Floats  # (g, n, n) the squared-exponential term of the covariance K
    root: Floats  # (g, n, n) `root.mT @ root` is K⁻¹
    contrasts: Floats  # (g, n, n) the same, once the constant mean is integrated out


class VectorModel:
    """Of the vectors y (g, n, w) at the points x (n, d), around the first of those."""

    def __init__(self, domain: Domain, x: Floats, y: Floats) -> None:
        self._metric, (parts, n, _), d = Metric(domain), y.shape, domain.d
        embedded = self._metric.embed(x)
        self._origin, self._unit = embedded[0], min(1.0, ZOOM * np.abs(embedded - embedded[0]).max()) or 1.0
        self._z = self._placed(x)
        changes = y - y[:, :1]
        self._gram = changes @ changes.mT
        self._gram /= np.trace(self._gram, axis1=1, axis2=2)[:, None, None] + TINY
        self._centre = np.append(np.full(d, LENGTHSCALE), LINEAR)
        self._precision = np.append(np.full(d, PRECISION), LINEAR_PRECISION)
        solved = self._fitted(min(STEPS, int(EFFORT / (parts * d * n**3))))
        self._theta = solved.theta

        _, spread, self.directions = np.linalg.svd(solved.contrasts @ changes, full_matrices=False)  # (g, k, w)
        self.variances = spread**2 / max(n - 1, 1)  # (g, k)
        self._first = np.matvec(self.directions, y[:, 0])
        self.rest = np.square(y[:, 0] - np.vecmat(self._first, self.directions)).sum(1)  # (g,) which no result changes
        self._changes, self._root = changes @ self.directions.mT, solved.root
        self._projection = solved.contrasts.mT @ solved.contrasts
        self._alpha = self._projection @ self._changes
        inverse_sums = np.vecmat(solved.root.sum(2), solved.root)
        self._mass = inverse_sums.sum(1, keepdims=True)  # the precision of the constant mean
        self._shares = inverse_sums / self._mass  # (g, n) of each result in it
        self._constant = self._first + np.vecmat(self._shares, self._changes)

    def _placed(self, x: Floats) -> Floats:
        return (self._metric.embed(x) - self._origin) / self._unit

    def _covariances(self, theta: Floats, z: Floats) -> tuple[Floats, Floats]:
        """The smooth and the linear term (g, m, n), between placed points and the results."""
        stretch = np.exp(-theta[:, None, self._metric.axis])
        a, b = z * stretch, self._z * stretch
        exponent = a @ b.mT - 0.5 * (np.vecdot(a, a)[:, :, None] + np.vecdot(b, b)[:, None])
        return np.exp(exponent), np.exp(theta[:, -1, None, None]) * (z @ self._z.T)

    def _solved(self, theta: Floats, nugget: Ints) -> _Solved:
        n, (smooth, linear) = len(self._z), self._covariances(theta, self._z)
        covariance = (smooth + linear) * (1 + NUGGETS[nugget, None, None] * np.eye(n))
        factor = np.linalg.cholesky(covariance)
        root = np.linalg.inv(factor)
        ones = root.sum(2, keepdims=True)
        mass = ones.mT @ ones
        contrasts = root - ones @ (ones.mT @ root) / mass
        misfit = (contrasts @ self._gram * contrasts).sum((1, 2))
        log_determinant = 2 * np.log(factor.diagonal(0, 1, 2)).sum(1) + np.log(mass[:, 0, 0])
        evidence = OUTPUTS * (log_determinant + (n - 1) * np.log(np.maximum(misfit, TINY)))
        loss = 0.5 * (evidence + (theta - self._centre) ** 2 @ self._precision) + NUGGET_ODDS * nugget
        return _Solved(theta, nugget, loss, smooth, root, contrasts)

    def _fitted(self, steps: int) -> _Solved:
        """The hyperparameters (g, d + 1). The nugget is chosen late, or it would stand in for short lengthscales."""
        parts, size = len(self._gram), len(self._centre)
        best = self._solved(np.tile(self._centre, (parts, 1)), np.zeros(parts, dtype=np.intp))
        for shortening in SHORTENINGS:
            shorter = np.tile(self._centre - shortening * (np.arange(size) < size - 1), (parts, 1))
            best = _better(best, self._solved(shorter, best.nugget))
        reach = np.ones((parts, 1))
        for step in range(steps, -1, -1):
            if step == steps // 4:
                for nugget in range(1, len(NUGGETS)):
                    best = _better(best, self._solved(best.theta, np.full(parts, nugget)))
            if step:
                moved = self._solved(best.theta - reach * self._scoring_step(best), best.nugget)
                reach[moved.loss >= best.loss] /= 3
                best = _better(best, moved)
        return best

    def _scoring_step(self, solved: _Solved) -> Floats:
        theta, (parts, size), z, n = solved.theta, solved.theta.shape, self._z, len(self._z)
        squares = np.add.reduceat((z.T[:, :, None] - z.T[:, None]) ** 2, self._metric.first)  # (d, n, n)
        by_lengthscales = solved.smooth[:, None] * squares * np.exp(-2 * theta[:, :-1, None, None])
        slopes = np.concatenate([by_lengthscales, np.exp(theta[:, -1:, None, None]) * (z @ z.T)], axis=1)
        white = solved.contrasts[:, None] @ slopes @ solved.contrasts.mT[:, None]
        traces, white = np.trace(white, axis1=2, axis2=3), white.reshape(parts, size, -1)
        scatter = solved.contrasts @ self._gram @ solved.contrasts.mT
        scatter *= (n - 1) / (np.trace(scatter, axis1=1, axis2=2)[:, None, None] + TINY)
        gradient = OUTPUTS / 2 * (traces - np.matvec(white, scatter.reshape(parts, -1)))
        gradient += (theta - self._centre) * self._precision
        information = OUTPUTS / 2 * (white @ white.mT - traces[:, :, None] * traces[:, None] / max(n - 1, 1))
        damping = (self._precision + np.abs(gradient) / REACH)[:, None] * np.eye(size)
        return np.linalg.solve(information + damping, gradient[..., None])[..., 0]

    @property
    def left_out(self) -> Floats:
        """(g, n) the squared error in each result, as predicted from the others."""
        return np.vecdot(self._alpha, self._alpha) / (self._projection.diagonal(0, 1, 2) ** 2 + TINY)

    def predict(self, x: Floats) -> Expected:
        z = self._placed(x)
        return self._expected(z, np.add(*self._covariances(self._theta, z)))

    def _expected(self, z: Floats, cross: Floats) -> Expected:
        explained = cross @ self._root.mT
        unshared = 1 - np.matvec(cross, self._shares) * self._mass
        prior = 1 + np.exp(self._theta[:, -1:]) * np.vecdot(z, z)
        doubt = prior - np.vecdot(explained, explained) + unshared**2 / self._mass
        return Expected(self._constant[:, None] + cross @ self._alpha, np.maximum(doubt, 0))

    def linearised(self, x: Floats) -> tuple[Expected, Floats, Floats]:
        """The prediction at x (m, d), with the slopes of its mean (g, m, d, k) and its doubt (g, m, d).

        They mean nothing along axes that have no order.
        """
        z = self._placed(x)
        cross, slopes = self._cross_with_slopes(z)
        weights = cross @ self._projection + self._shares[:, None]
        of_prior = np.exp(self._theta[:, -1, None, None]) * z[:, self._metric.first] / self._unit
        return self._expected(z, cross), slopes @ self._alpha[:, None], 2 * (of_prior - np.matvec(slopes, weights))

    def _cross_with_slopes(self, z: Floats) -> tuple[Floats, Floats]:
        """The covariance (g, m, n) with the results, and its slopes (g, m, d, n)."""
        (smooth, linear), own = self._covariances(self._theta, z), self._z[:, self._metric.first].T
        apart = z[:, self._metric.first, None] - own
        of_smooth = -smooth[:, :, None] * apart * np.exp(-2 * self._theta[:, None, :-1, None])
        return smooth + linear, (of_smooth + np.exp(self._theta[:, -1, None, None, None]) * own) / self._unit

    def slopes_at(self, x: Floats) -> tuple[Floats, Floats]:
        """For the first part at a point (d,): the weights (d, n) that turn results into slopes, and the errors'
        covariance (d, d), summed over the vector's entries."""
        theta, slopes = self._theta[0], self._cross_with_slopes(self._placed(x[None]))[1][0, 0]
        prior = np.diag(np.exp(-2 * theta[:-1]) + np.exp(theta[-1])) / self._unit**2
        explained, shared = slopes @ self._root[0].T, slopes @ self._shares[0]
        doubt = prior - explained @ explained.T + np.outer(shared, shared) * self._mass[0]
        return slopes @ self._projection[0], doubt * self.variances[0].sum()


def _better(first: _Solved, second: _Solved) -> _Solved:
    """Part by part."""
    wins = second.loss < first.loss
    return _Solved._make(np.where(wins, b.T, a.T).T for a, b in zip(first, second, strict=True))


def distinct(domain: Domain, x: Floats, ranked: Ints) -> Ints:
    """The `ranked` rows without those next to a better one, which would show rounding rather than slopes."""
    return ranked[TrainingSet.of(x[ranked], x[ranked, 0]).thinned(SPACING, POOL, domain.stretch).rows]


def neighbours(domain: Domain, x: Floats, residuals: Floats, centre: int, among: Ints) -> Ints:
    """The rows that a model around the row `centre` learns from, nearest first."""
    distance = cdist(x[among] * domain.stretch, x[[centre]] * domain.stretch)[:, 0]
    rows = among[np.lexsort((among != centre, distance))][: ROWS + ROWS_PER_AXIS * domain.d]
    lengths = np.linalg.norm(residuals[rows], axis=1)
    moves = np.linalg.norm(residuals[rows] - residuals[centre], axis=1)
    return rows[moves <= WILD * max(np.sort(lengths)[(len(rows) - 1) // 2], lengths[0])]
