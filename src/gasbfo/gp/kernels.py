"""The kernels that models are made of."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.arrays import Floats
from gasbfo.domain import Domain
from gasbfo.gp.kernel import Kernel, Sum

BANDS = (1, 4, 9, 17, 29, 49)  # edges of the bands of frequencies; the last resolves dips of a 25th of a range
BAND_DECAY = 1.3  # the expected fall in log variance from one band to the next, as finer detail matters less
MOST_COSINES = 600  # below a band that is still used, over all axes: no budget could pin down more
MARGIN = 0.1  # of a half period, at each end of an axis, or every function would be flat at the bounds


class Matern(Kernel):
    """Matérn 5/2."""

    def covariance(self, a: Floats, b: Floats) -> Floats:
        r = np.sqrt(5 * cdist(a, b, "sqeuclidean"))
        return (1 + r * (1 + r / 3)) * np.exp(-r)

    def variance(self, a: Floats) -> float:
        return 1.0

    def slopes(self, a: Floats, b: Floats) -> tuple[Floats, Floats]:
        r = np.sqrt(5 * cdist(a, b, "sqeuclidean"))
        by_product = 5 / 3 * (1 + r) * np.exp(-r)
        return by_product, -0.5 * by_product


class Linear(Kernel):
    def slopes(self, a: Floats, b: Floats) -> tuple[float, float]:
        return 1.0, 0.0


class Bowl(Kernel):
    """A multiple of the squared distance from the origin, which takes far fewer results than a whole quadratic."""

    def features(self, x: Floats, whitened: Floats) -> Floats:
        return np.vecdot(whitened, whitened)[:, None]

    def slopes(self, a: Floats, b: Floats) -> tuple[float, Floats]:
        return 0.0, b.T


class Quadratic(Kernel):
    def covariance(self, a: Floats, b: Floats) -> Floats:
        return (a @ b.T) ** 2

    def variance(self, a: Floats) -> Floats:
        return np.vecdot(a, a) ** 2

    def slopes(self, a: Floats, b: Floats) -> tuple[Floats, float]:
        return 2 * a @ b.T, 0.0


@dataclass(frozen=True)
class Cosines(Kernel):
    """A sum of one function for each ordered axis, made of the frequencies from `first` up to `last`."""

    first: int = 1
    last: int = 2
    axes: tuple[int, ...] = ()

    def on(self, domain: Domain) -> Kernel | None:
        axes = np.flatnonzero(domain.ordered).tolist()
        return replace(self, axes=tuple(axes)) if 0 < self.first * len(axes) <= MOST_COSINES else None

    def features(self, x: Floats, whitened: Floats) -> Floats:
        ordered = x[:, None, self.axes].astype(np.float32)  # single precision is far quicker
        angle = np.pi * (MARGIN + (1 - 2 * MARGIN) * ordered)
        frequencies = np.arange(self.first, self.last, dtype=np.float32)[:, None]
        cosines = np.cos(angle * frequencies).reshape(len(x), len(frequencies) * len(self.axes))
        return np.multiply(cosines, (2 / cosines.shape[1]) ** 0.5, dtype=float)  # for a variance near 1


@dataclass(frozen=True)
class Labels(Kernel):
    """A sum of one effect for each label of each Choice. Points covary by the share of labels that they have alike."""

    axes: tuple[int, ...] = ()
    counts: tuple[int, ...] = ()

    def on(self, domain: Domain) -> Kernel | None:
        axes = np.flatnonzero(domain.labels).tolist()
        return replace(self, axes=tuple(axes), counts=tuple(filter(None, domain.labels))) if axes else None

    def features(self, x: Floats, whitened: Floats) -> Floats:
        return np.floor(x[:, self.axes] * self.counts)

    def covariance(self, a: Floats, b: Floats) -> Floats:
        return 1 - cdist(a, b, "hamming")

    def variance(self, a: Floats) -> float:
        return 1.0


def trend(log_variance: float) -> Sum:
    """A polynomial of the second degree."""
    return Linear(log_variance) + Quadratic(log_variance)


def additive(log_variance: float, *, bands: int = len(BANDS)) -> Sum:
    """A sum of one function for each axis, with a variance for each band of frequencies, and one for labels."""
    edges = pairwise(BANDS[: bands + 1])
    cosines = tuple(Cosines(log_variance - BAND_DECAY * i, *band) for i, band in enumerate(edges))
    return Sum(cosines) + Labels(log_variance)
