"""An always-fitted Gaussian process (Eqs. 2 and 3), with the mean of Rasmussen and Williams, section 2.7."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from gasbfo.arrays import Floats
from gasbfo.gp.kernel import Sum
from gasbfo.gp.mean import Mean
from gasbfo.gp.prior import Hyperprior
from gasbfo.gp.warp import Warp

JITTERS = np.geomspace(1e-13, 1e1, 8)  # shares of the diagonal that are added in turn, until a matrix factorises
LEAST_VARIANCE = 1e-14  # as a share of the kernel's: round-off hides anything smaller
DIFFERENCE = 1e-4  # lengthscales; the step of the Hessian's finite differences
TINY = 1e-300


@dataclass(eq=False)
class GP:
    """The posterior given n results, at the hyperparameters `theta`. Vary it with `dataclasses.replace`.

    It models `warp(y)`. The mean's weights and the overall variance are estimated in closed form.
    """

    prior: Hyperprior
    theta: Floats
    x: Floats  # (n, d)
    y: Floats  # (n,)
    warp: Warp  # its offset is taken from `theta`
    noise_shares: Floats  # (n,) each result's noise variance, over the one in `theta`
    origin: Floats  # (d,) of the whitened coordinates, and so of a trend
    unit: float = 1.0  # the length that lengthscales count in
    mean: Mean = Mean()  # noqa: RUF009 (it is immutable)

    def __post_init__(self) -> None:
        prior, theta = self.prior, self.theta
        self.log_lengthscales, self.directions = prior.principal(theta)
        self._whitening = self.directions * (np.exp(-self.log_lengthscales) / self.unit)
        self._embedded_origin = prior.metric.embed(self.origin[None])
        self.nugget, *variances = np.exp(theta[prior.variances]).tolist()
        self.kernel = Sum(prior.terms, (1.0, *variances))
        self.warp = Warp(self.warp.low, self.warp.typical, *np.exp(theta[prior.offset]).tolist())

        self.whitened, self.warped = self.whiten(self.x), self.warp(self.y)
        self.features = self.kernel.features(self.x, self.whitened)
        self.parts = self.kernel.parts(self.features, self.features)
        self._infer(sum(self.parts[1:], self.parts[0]))

    def _infer(self, covariance: Floats) -> None:
        self._regress(covariance, self.warped, self.nugget * self.noise_shares)
        self.variance = max(self._misfit / max(self.freedom, 1), TINY)

    def _regress(self, covariance: Floats, values: Floats, noise: Floats) -> None:
        """With K the covariance (n, n) plus the noise, H the mean's basis (n, p), and A the precision of its weights:

        `root.T @ root` is K⁻¹; `basis_root.T @ basis_root` is A⁻¹; and `basis_gain` (n, p) is K⁻¹ H `basis_root.T`.
        """
        precisions, centres = self.mean.precisions, np.multiply(self.mean.centres, self.warp.unit)
        self.root = _inverse_root(covariance, noise)
        basis = self.mean.basis(self.x)
        white_basis, white_values = self.root @ basis, self.root @ (values - (basis * centres).sum(1))
        self.basis_root = _inverse_root(white_basis.T @ white_basis, precisions)
        orthonormal = white_basis @ self.basis_root.T
        shifts = white_values @ orthonormal @ self.basis_root  # of the weights, from their priors' centres
        self.weights, white_residuals = shifts + centres, white_values - white_basis @ shifts
        self.alpha, self.basis_gain = white_residuals @ self.root, self.root.T @ orthonormal
        self._misfit = white_residuals @ white_residuals + shifts**2 @ precisions
        self.freedom = len(values) - precisions.count(0)

    def whiten(self, x: Floats) -> Floats:
        """(m, d) -> (m, D): coordinates in which every lengthscale is 1."""
        return (self.prior.metric.embed(x) - self._embedded_origin) @ self._whitening

    @cached_property
    def penalty(self) -> tuple[float, Floats]:
        return self.prior.penalty(self.theta)

    @property
    def noise(self) -> float:
        """The standard deviation of what the model takes for noise."""
        return float(np.sqrt(self.nugget * self.variance))

    @property
    def smoothed(self) -> Floats:
        """(n,) the mean at the model's own points."""
        return self.warped - self.nugget * self.noise_shares * self.alpha

    def leave_one_out(self) -> tuple[Floats, Floats]:
        """Each result's residual (n,) when it is left out, and that residual's standard deviation."""
        precision = np.einsum("ij,ij->j", self.root, self.root) - np.vecdot(self.basis_gain, self.basis_gain)
        precision = np.maximum(precision, TINY)
        return self.alpha / precision, np.sqrt(self.variance / precision)

    def condition_on(self, x: Floats, y: Floats) -> GP:
        """The posterior given made-up results y (p,) at x (p, d) too. They say nothing of variance and noise."""
        shares = np.append(self.noise_shares, np.ones(len(y)))
        fantasy = replace(self, x=np.vstack([self.x, x]), y=np.append(self.y, y), noise_shares=shares)
        fantasy.variance = self.variance
        return fantasy

    def mean_at(self, x: Floats) -> Floats:
        """(m,) as `Prediction.mean`, in about half the time."""
        cross = self.kernel.covariance(self.kernel.features(x, self.whiten(x)), self.features)
        return self.mean.basis(x) @ self.weights + cross @ self.alpha

    def gradient(self, x: Floats) -> Floats:
        """(m, d) the slope of the mean at x (m, d), from the terms that use the metric. It is 0 along categories."""
        return self._whitened_gradient(x, self.whiten(x)) @ self._jacobian.T

    def hessian(self, x: Floats) -> Floats:
        """(d, d) the derivative of `gradient` at one point x (d,)."""
        steps = DIFFERENCE * np.eye(self.whitened.shape[1])
        whitened = self.whiten(x[None]) + np.vstack([steps, -steps])
        ahead, behind = self._whitened_gradient(x[None].repeat(len(whitened), 0), whitened).reshape(2, len(steps), -1)
        curvature = (ahead - behind) / (2 * DIFFERENCE)
        return self._jacobian @ (curvature + curvature.T) @ self._jacobian.T / 2

    def _whitened_gradient(self, x: Floats, whitened: Floats) -> Floats:
        by_product, by_norm = self.kernel.slopes(self.kernel.features(x, whitened), self.features)
        return (by_product * self.alpha) @ self.whitened + 2 * (by_norm @ self.alpha)[:, None] * whitened

    @cached_property
    def _jacobian(self) -> Floats:
        """(d, D) how the whitened coordinates move with each ordered axis."""
        metric = self.prior.metric
        return (self._whitening * (metric.labels == 0)[:, None])[metric.first]


class Prediction:
    """A GP's `mean` and `sd` (m,) at the points x (m, d): on the warped scale, and without the noise."""

    def __init__(self, gp: GP, x: Floats) -> None:
        self.gp, self._features = gp, gp.kernel.features(x, gp.whiten(x))
        cross, basis = gp.kernel.covariance(self._features, gp.features), gp.mean.basis(x)  # (m, n), (m, p)
        self.mean = basis @ gp.weights + cross @ gp.alpha
        self._by_results = blas.dtrmm(1.0, gp.root, cross.T, lower=1).T  # (m, n) the root of what they explain
        self._by_weights = basis @ gp.basis_root.T - cross @ gp.basis_gain  # (m, p) that of what the weights add
        explained, added = np.vecdot(self._by_results, self._by_results), np.vecdot(self._by_weights, self._by_weights)
        variance = gp.kernel.variance(self._features) - explained + added
        self.sd = np.sqrt(gp.variance * np.maximum(variance, LEAST_VARIANCE))

    def covariance(self, other: Prediction) -> Floats:
        """(m, k) with the same GP's prediction at k other points."""
        prior = self.gp.kernel.covariance(self._features, other._features)
        explained, added = self._by_results @ other._by_results.T, self._by_weights @ other._by_weights.T
        return self.gp.variance * (prior - explained + added)

    def unwarped(self, sds: float = 0.0) -> Floats:
        """(m,) in the results' own units: the median, or the value so many standard deviations above it."""
        return self.gp.warp.inverse(self.mean + sds * self.sd)


def _inverse_root(matrix: Floats, diagonal: Floats | tuple[float, ...]) -> Floats:
    """The inverse of the Cholesky factor of `matrix` plus `diagonal`."""
    for jitter in JITTERS:
        noisy = matrix.copy()
        noisy.ravel()[:: len(matrix) + 1] += jitter * matrix.diagonal() + diagonal
        factor, failed = lapack.dpotrf(noisy.T, lower=1, overwrite_a=1)
        if not failed:
            return lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
    raise np.linalg.LinAlgError("The covariance matrix is not finite.")
