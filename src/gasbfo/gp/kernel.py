"""Kernels: each computes its own covariance, and they add up."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.domain import Domain


@dataclass(frozen=True)
class Kernel:
    """A covariance function. As it stands, it is the inner product of its features: override what differs."""

    log_variance: float = 0.0  # the prior's mean, relative to the first term of a sum

    def features(self, x: Floats, whitened: Floats) -> Floats:
        """(n, f) what it sees of the points x (n, d). In `whitened` (n, D) coordinates, every lengthscale is 1."""
        return whitened

    def covariance(self, a: Floats, b: Floats) -> Floats:
        """(n, m) between points with the features a (n, f) and b (m, f). It must be a new array."""
        return a @ b.T

    def variance(self, a: Floats) -> Floats | float:
        """(n,) the diagonal of `covariance(a, a)`."""
        return np.vecdot(a, a)

    def slopes(self, a: Floats, b: Floats) -> tuple[Floats | float, Floats | float] | None:
        """The covariance's derivatives (n, m) by a·b and by a·a in whitened coordinates; None if it ignores those."""
        return None

    def on(self, domain: Domain) -> Kernel | None:
        """The kernel for these axes, or None if it has nothing to say there that is worth its time."""
        return self

    def __iter__(self) -> Iterator[Kernel]:
        yield self

    def __add__(self, other: Kernel | Sum) -> Sum:
        return Sum((self, *other))


@dataclass(frozen=True)
class Sum:
    """Kernels that are added, each times its variance. The features of a sum are a list of its terms' features."""

    terms: tuple[Kernel, ...]
    variances: tuple[float, ...] = ()  # once they are fitted. The first is 1, as it is the unit of the others

    def features(self, x: Floats, whitened: Floats) -> list[Floats]:
        return [term.features(x, whitened) for term in self.terms]

    def parts(self, a: list[Floats], b: list[Floats]) -> list[Floats]:
        """Each term's share (n, m) of the covariance."""
        parts = [term.covariance(left, right) for term, left, right in zip(self.terms, a, b, strict=True)]
        for part, variance in zip(parts[1:], self.variances[1:], strict=True):
            part *= variance
        return parts

    def covariance(self, a: list[Floats], b: list[Floats]) -> Floats:
        first, *others = self.parts(a, b)
        return sum(others, first)

    def variance(self, a: list[Floats]) -> Floats | float:
        terms = zip(self.terms, self.variances, a, strict=True)
        return sum(variance * term.variance(features) for term, variance, features in terms)

    def slopes(self, a: list[Floats], b: list[Floats]) -> tuple[Floats, Floats]:
        by_product, by_norm = np.zeros((2, len(a[0]), len(b[0])))
        for term, variance, left, right in zip(self.terms, self.variances, a, b, strict=True):
            if slopes := term.slopes(left, right):
                by_product += variance * slopes[0]
                by_norm += variance * slopes[1]
        return by_product, by_norm

    def __iter__(self) -> Iterator[Kernel]:
        return iter(self.terms)

    def __add__(self, other: Kernel | Sum) -> Sum:
        return Sum((*self, *other))
