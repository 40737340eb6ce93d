"""An immutable, always-fitted Gaussian process (Eqs. 2 and 3)."""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from gasbfo.arrays import Floats
from gasbfo.surrogate.kernel import Kernel, matern


class GP:
    """The posterior given x (n, d) and finite y (n,), at fixed hyperparameters. Results are in y's units."""

    def __init__(self, kernel: Kernel, theta: Floats, x: Floats, y: Floats) -> None:
        self.kernel, self.theta = kernel, theta
        self.scale = np.exp(-theta[: kernel.d])[kernel.axis]
        self.z = kernel.embed(x) * self.scale
        k, self.slope = matern(self.z, self.z)
        self.nugget = np.exp(theta[-1])
        while True:
            factor, failed = lapack.dpotrf(k + self.nugget * np.eye(len(y)), lower=1)
            if not failed:
                break
            self.nugget *= 100
        self.root = lapack.dtrtri(factor, lower=1)[0]
        self.offset = y.mean()
        white = self.root @ (y - self.offset)
        self.variance = max(white @ white / len(y), 1e-300)
        self.alpha = self.root.T @ white

    def predict(self, q: Floats) -> tuple[Floats, Floats]:
        """Mean and standard deviation at q (m, d)."""
        k = matern(self.kernel.embed(q) * self.scale, self.z)[0]
        v = k @ self.root.T
        return self.offset + k @ self.alpha, np.sqrt(self.variance * np.maximum(1 - (v * v).sum(1), 1e-14))

    def gradient(self, q: Floats) -> Floats:
        """The mean's gradient at q (m, d); zero along categorical axes."""
        z = self.kernel.embed(q) * self.scale
        pull = matern(z, self.z)[1] * self.alpha
        wide = (pull @ self.z - pull.sum(1)[:, None] * z) * self.scale * (self.kernel.count == 0)
        return wide[:, self.kernel.label == 0]

    def loss(self) -> tuple[float, Floats]:
        """The negative log posterior of theta, and its gradient."""
        w = self.root.T @ self.root - np.outer(self.alpha, self.alpha) / self.variance
        value = 0.5 * len(w) * np.log(self.variance) - np.log(self.root.diagonal()).sum()
        pull = w * self.slope
        by_column = pull.sum(1) @ self.z**2 - (self.z * (pull @ self.z)).sum(0)
        gradient = np.append(np.bincount(self.kernel.axis, by_column), 0.5 * self.nugget * np.trace(w))
        precision = np.append(np.ones(self.kernel.d), 0.05)
        away = self.theta - self.kernel.initial()
        return value + 0.5 * precision @ away**2, gradient + precision * away


def fit(kernel: Kernel, x: Floats, y: Floats, start: Floats | None = None, steps: int = 10) -> GP:
    """The GP after `steps` quasi-Newton steps on the hyperparameters, from `start` or the prior's centre."""
    centre = kernel.initial()
    reach = np.append(np.full(kernel.d, 5.0), 10.0)
    found = minimize(
        lambda theta: GP(kernel, theta, x, y).loss(),
        centre if start is None else start,
        jac=True,
        method="L-BFGS-B",
        bounds=np.column_stack([centre - reach, centre + reach]),
        options={"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-4},
    )
    return GP(kernel, found.x, x, y)
