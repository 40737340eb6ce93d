"""An immutable, always-fitted Gaussian process (Eqs. 2 and 3)."""

import numpy as np
from scipy.linalg import blas, lapack
from scipy.spatial.distance import cdist

from gasbfo.arrays import Floats
from gasbfo.surrogate.kernel import Kernel, matern


class GP:
    """The posterior given x (n, d) and finite y (n,), at fixed hyperparameters.

    The constant mean and the overall variance are estimated in closed form. With a warp, y must be at least 0, and
    predictions are of `warp(y)`. Lengthscales count in units of `unit`, and the trend is centred on `origin`.
    A point's noise is the nugget times its entry in `shares` (n,), by default 1.
    """

    def __init__(
        self,
        kernel: Kernel,
        theta: Floats,
        x: Floats,
        y: Floats,
        origin: Floats | None = None,
        unit: float = 1.0,
        shares: Floats | None = None,
    ) -> None:
        self.shares = np.ones(len(y)) if shares is None else shares
        self.kernel, self.theta, self.x, self.y, self.unit = kernel, theta, x, y, unit
        self.origin = np.full(kernel.d, 0.5) if origin is None else origin
        self.logs, self.directions = kernel.metric(theta)
        self.whitening = self.directions * (np.exp(-self.logs) / unit)
        self._zero = kernel.embed(self.origin[None])
        self.nugget, *self.amplitudes = np.exp(theta[kernel.variances]).tolist()
        self.trend = self.amplitudes[:3] if kernel.prior.trend is not None else []
        self.offset = None if kernel.prior.warp is None else np.exp(theta[kernel.variances.stop])

        self.z = self.whiten(x)
        self.squares = (self.z * self.z).sum(1)
        k, self.slope, _ = matern(cdist(self.z, self.z, "sqeuclidean"))
        self.parts: list[Floats] = []  # the covariances that `amplitudes` multiply
        if self.trend:
            inner = self.z @ self.z.T
            self.parts += [inner, np.outer(self.squares, self.squares), inner * inner]
        if kernel.bands:
            waves = kernel.waves(x)
            self.parts += [block @ block.T for block in waves]
            self._band_weights = np.repeat(self.amplitudes[len(self.trend) :], [block.shape[1] for block in waves])
            self._waves = np.hstack(waves) * self._band_weights
        for amplitude, part in zip(self.amplitudes, self.parts, strict=True):
            k += amplitude * part
        self._solve(k, self.warp(y))

    def _solve(self, k: Floats, w: Floats) -> None:
        n, diagonal = len(w), k.diagonal().copy()
        jitter = 1e-13
        while True:
            k.flat[:: n + 1] = diagonal * (1 + jitter) + self.nugget * self.shares
            factor, failed = lapack.dpotrf(k.T, lower=1)
            if not failed:
                break
            if jitter > 1:
                raise np.linalg.LinAlgError("The covariance matrix is not finite.")
            jitter *= 100
        self.root = lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
        ones, white = self.root.sum(1), self.root @ (w - w[0])
        self.mass = ones @ ones
        shift = ones @ white / self.mass
        white -= shift * ones
        self.level = w[0] + shift
        self.variance = max(white @ white / max(n - 1, 1), 1e-300)
        self.alpha, self.ones = self.root.T @ white, self.root.T @ ones

    def warp(self, y: Floats) -> Floats:
        return y if self.offset is None else np.log1p(y / self.offset)

    def unwarp(self, w: Floats) -> Floats:
        return w if self.offset is None else self.offset * np.expm1(np.minimum(w, 300))

    def whiten(self, x: Floats) -> Floats:
        """(m, d) -> (m, D): coordinates in which every lengthscale is 1."""
        return (self.kernel.embed(x) - self._zero) @ self.whitening

    def predict(self, q: Floats) -> tuple[Floats, Floats]:
        """Mean and standard deviation at q (m, d), without the nugget."""
        k, own = self._prior(q)
        return self._posterior(k, own, blas.dtrmm(1.0, self.root, k.T, lower=1))

    def joint(self, q: Floats, count: int) -> tuple[Floats, Floats, Floats]:
        """As `predict`, and the covariances (m, count) of all the points with the first `count` of them."""
        k, own = self._prior(q)
        v, loose = blas.dtrmm(1.0, self.root, k.T, lower=1), 1 - k @ self.ones
        left = self._prior(q, q[:count])[0] - v.T @ v[:, :count] + np.outer(loose, loose[:count] / self.mass)
        return *self._posterior(k, own, v), self.variance * left

    def _prior(self, q: Floats, others: Floats | None = None) -> tuple[Floats, Floats]:
        """The covariances of q with other points, by default the model's, and its own variances."""
        z, to = self.whiten(q), self.z if others is None else self.whiten(others)
        k, own = matern(cdist(z, to, "sqeuclidean"))[0], np.ones(len(q))
        if self.trend:
            linear, bowl, quadratic = self.trend
            inner, squares = z @ to.T, (z * z).sum(1)
            k += inner * (linear + quadratic * inner) + np.outer(bowl * squares, (to * to).sum(1))
            own += squares * (linear + (bowl + quadratic) * squares)
        if self.kernel.bands:
            waves = np.hstack(self.kernel.waves(q))
            k += (
                waves @ (self._waves if others is None else np.hstack(self.kernel.waves(others)) * self._band_weights).T
            )
            own += (waves * waves) @ self._band_weights
        return k, own

    def _posterior(self, k: Floats, own: Floats, v: Floats) -> tuple[Floats, Floats]:
        left = own - np.einsum("ij,ij->j", v, v) + (1 - k @ self.ones) ** 2 / self.mass
        return self.level + k @ self.alpha, np.sqrt(self.variance * np.maximum(left, 1e-14))

    def gradient(self, q: Floats) -> Floats:
        """The mean's gradient at q (m, d); zero along categorical axes. It leaves out an additive part."""
        z = self.whiten(q)
        pull = matern(cdist(z, self.z, "sqeuclidean"))[1] * self.alpha
        white = pull @ self.z - pull.sum(1)[:, None] * z
        if self.trend:
            white += self.trend[0] * self.alpha @ self.z + z @ self._trend_hessian()
        return white @ self._by_axis().T

    def hessian(self, q: Floats) -> Floats:
        """The mean's second derivatives (d, d) at one point q (d,), on the same terms as `gradient`."""
        away = self.z - self.whiten(q[None])
        _, slope, decay = matern((away * away).sum(1))
        white = (away.T * (25 / 3 * decay * self.alpha)) @ away - (slope @ self.alpha) * np.eye(away.shape[1])
        by_axis = self._by_axis()
        return by_axis @ (white + self._trend_hessian() if self.trend else white) @ by_axis.T

    def _trend_hessian(self) -> Floats:
        _, bowl, quadratic = self.trend
        identity = np.eye(self.z.shape[1])
        return 2 * bowl * (self.squares @ self.alpha) * identity + 2 * quadratic * (self.z.T * self.alpha) @ self.z

    def _by_axis(self) -> Floats:
        """(d, D): how the whitened coordinates move with each ordered axis."""
        kernel = self.kernel
        return (self.whitening * (kernel.count == 0)[:, None])[kernel.label == 0]

    @property
    def noise(self) -> float:
        """The standard deviation of what the model takes for noise."""
        return float(np.sqrt(self.nugget * self.variance))

    @property
    def smoothed(self) -> Floats:
        """(n,) the mean at the model's own points."""
        return self.warp(self.y) - self.nugget * self.shares * self.alpha

    def surprises(self) -> tuple[Floats, Floats]:
        """Each point's residual when it is left out, and that residual's standard deviation."""
        precision = np.maximum(np.einsum("ij,ij->j", self.root, self.root) - self.ones**2 / self.mass, 1e-300)
        return self.alpha / precision, np.sqrt(self.variance / precision)

    def refitted(self, theta: Floats) -> GP:
        return GP(self.kernel, theta, self.x, self.y, self.origin, self.unit, self.shares)

    def believing(self, pending: Floats, best: float) -> GP:
        """The model once each pending point has turned out as predicted, but no better than `best`."""
        believed = np.maximum(self.unwarp(self.predict(pending)[0]), best)
        x, y = np.vstack([self.x, pending]), np.append(self.y, believed)
        return GP(self.kernel, self.theta, x, y, self.origin, self.unit, np.append(self.shares, np.ones(len(pending))))
