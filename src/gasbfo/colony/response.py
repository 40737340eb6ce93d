"""A model of one objective as it was measured: with its repeats, its told errors and its own units."""

from dataclasses import dataclass, replace

import numpy as np

from gasbfo.arrays import Floats, Ints
from gasbfo.colony.models import abridged, kernel_of, relative
from gasbfo.colony.noise import Noise
from gasbfo.colony.state import Fit
from gasbfo.colony.strain import Scene
from gasbfo.colony.values import without_penalties
from gasbfo.surrogate.archive import Archive
from gasbfo.surrogate.fitting import converged
from gasbfo.surrogate.gp import GP
from gasbfo.surrogate.kernel import Kernel, Prior

POOLS = 3  # a point's repeats are averaged into at most so many rows, whose scatter still shows the noise
DOUBT = 0.1  # told errors are estimates too: no variance counts as less than this share of the typical one
FLOOR = 1e-6  # values this near to the least, as a share of the typical excess, lie on a floor
WILD = 3.0  # standard deviations
FEWEST = 12  # results, to tell which are wild
VARIANCES = (1e-200, 1e40)  # told ones, in the model's units, are kept within these, so that their ratios are finite
GROWTH = 1.03  # hyperparameters take a step when the archive has grown by this factor


@dataclass(frozen=True)
class Readings:
    """One objective's results, as k rows for a model."""

    rows: Ints  # (k,) for each, the first of the archive's rows that it averages
    x: Floats  # (k, d)
    y: Floats  # (k,)
    count: Floats  # (k,) how many results it averages
    error: Floats  # (k,) their typical told error, or NaN
    noisy: bool

    def suited(self, prior: Prior) -> Prior:
        """The prior, without its warp if several values lie on a floor: a fitted warp would blow that floor up."""
        excess = self.y - self.y.min()
        return replace(prior, warp=None) if (excess <= FLOOR * np.median(excess)).sum() > 2 else prior

    def around(self, centre: Floats, most: int) -> Readings:
        """At most so many: those nearest to `centre`, and a thin sample of the others."""
        if len(self.y) <= most:
            return self
        kept = abridged(np.argsort(((self.x - centre) ** 2).sum(1), kind="stable"), 3 * most // 4, most)
        return Readings(self.rows[kept], self.x[kept], self.y[kept], self.count[kept], self.error[kept], self.noisy)


def readings(archive: Archive, noise: Noise, objective: int) -> Readings:
    """Failures are left out."""
    rows, point = np.flatnonzero(~noise.failed), noise.point
    rows = rows[np.argsort(point[rows], kind="stable")]
    turn = np.arange(len(rows)) - np.searchsorted(point[rows], point[rows])
    _, first, pool, count = np.unique(point[rows] * POOLS + turn % POOLS, True, True, True)
    y, error = without_penalties(archive.y[rows, objective]), archive.error[rows, objective]
    y, error = np.bincount(pool, y) / count, np.bincount(pool, error) / count
    return Readings(rows[first], archive.x[rows[first]], y, count.astype(float), error, bool(noise.level[objective]))


class Response:
    """The model after up to `steps` steps from the hyperparameters `theta`. Its trend is centred on `origin`.

    Under noise, wild results count for less.
    """

    def __init__(self, kernel: Kernel, theta: Floats, data: Readings, origin: Floats, steps: int) -> None:
        self.data, self.low = data, float(data.y.min())
        self.typical = float(np.quantile(data.y - self.low, 0.9)) or relative(data.y)[1]
        y, shares, told = (data.y - self.low) / self.typical, 1 / data.count, 0.0
        self.model = GP(kernel, theta, data.x, y, origin, shares=shares)
        if (stated := data.error > 0).any():
            variances = (data.error / self.slope(self.model.warp(y))) ** 2
            variances[stated] = variances[stated].clip(*VARIANCES)
            told = float(np.median(variances[stated]))
            shares = shares * (np.nan_to_num(variances / told, nan=1.0) + DOUBT) / (1 + DOUBT)
            self._reweigh(shares)
        for done in range(0, max(steps, 1), 3):
            if data.noisy:
                self._reweigh(shares + _wildness(self.model, shares))
            self.model = converged(self.model, min(steps - done, 3))
        self.wild = self.model.shares > 2 * shares  # (k,)
        for _ in range(4):  # the noise is at least as told; any more is what the kernel cannot follow
            if self.model.noise**2 < 0.8 * told:
                theta = self.model.theta.copy()
                theta[kernel.variances.start] = np.log(told / self.model.variance)
                self.model = self.model.refitted(theta)

    def natural(self, w: Floats) -> Floats:
        """The model's values in the objective's units."""
        return self.low + self.typical * self.model.unwarp(w)

    def slope(self, w: Floats) -> Floats:
        """The objective's units to one of the model's, at its values w."""
        model = self.model
        return self.typical * (np.ones_like(w) if model.offset is None else model.offset + model.unwarp(w))

    def _reweigh(self, shares: Floats) -> None:
        model = self.model
        if (shares != model.shares).any():
            self.model = GP(model.kernel, model.theta, model.x, model.y, model.origin, shares=shares)


def _wildness(model: GP, shares: Floats) -> Floats:
    """(k,) what to add to these shares of the noise, so that no result lies more than `WILD` deviations off."""
    if len(shares) < FEWEST:
        return np.zeros(len(shares))
    residual, sd = model.surprises()
    usual = np.maximum(sd**2 / model.noise**2 - model.shares, 0) + shares
    scale = 1.48 * np.quantile(np.abs(residual) / usual**0.5, 0.5) + 1e-150
    return np.clip((residual / (WILD * scale)) ** 2 - usual, 0, 1e8)


def learned(scene: Scene, name: str, prior: Prior, data: Readings, origin: Floats) -> Response:
    """The response, with hyperparameters that are carried from ask to ask under this name."""
    kernel = kernel_of(scene, data.suited(prior))
    last, n = scene.state.fits.get(name), len(scene.archive.x)
    if last is None or len(last.theta) != len(kernel.centre):
        theta, steps = kernel.centre, 8
    else:
        theta, steps = last.theta, int(n >= GROWTH * last.size) + 3 * (n >= 1.2 * last.size)
    response = Response(kernel, theta, data, origin, steps)
    if steps:
        scene.state.fits[name] = Fit(response.model.theta, n)
    return response
