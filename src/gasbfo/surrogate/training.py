"""The results that one Gaussian process learns from, and the ways to choose among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.gp.mean import Mean


@dataclass(frozen=True)
class TrainingSet:
    """k measurements of one outcome."""

    rows: Ints  # (k,) of the archive; for an average, the first
    x: Floats  # (k, d)
    y: Floats  # (k,)
    noise_shares: Floats  # (k,) their noise variances, relative to that of an ordinary result
    error: Floats | None = None  # (k,) told standard errors or NaN, if the outcome is known to be noisy
    mean: Mean = Mean()  # noqa: RUF009 (it is immutable). What else is known of the outcome

    @classmethod
    def of(cls, x: Floats, y: Floats) -> TrainingSet:
        return cls(np.arange(len(y)), x, y, np.ones(len(y)))

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, kept: Ints | Bools) -> TrainingSet:
        error = None if self.error is None else self.error[kept]
        return TrainingSet(self.rows[kept], self.x[kept], self.y[kept], self.noise_shares[kept], error, self.mean)

    def with_features(
        self, features: Callable[[Floats], Floats], precisions: Sequence[float], centres: Sequence[float]
    ) -> TrainingSet:
        """With further features in its mean. Their values at the results are kept for the steps of fitting."""
        at_results = features(self.x)
        mean = self.mean.plus(lambda x: at_results if x is self.x else features(x), precisions, centres)
        return replace(self, mean=mean)

    def abridged(self, most: int) -> TrainingSet:
        """At most so many: half are the first ones, and half an even sample of the others."""
        if len(self) <= most:
            return self
        first = most // 2
        return self[np.append(np.arange(first), np.linspace(first, len(self) - 1, most - first).astype(int))]

    def around(self, centre: Floats, most: int) -> TrainingSet:
        """`abridged`, with those nearest to `centre` (d,) first."""
        return self[np.argsort(cdist(centre[None], self.x)[0], kind="stable")].abridged(most)

    def thinned(self, spacing: float, most: int, stretch: Ints) -> TrainingSet:
        """`abridged`, without any that lies within `spacing` of an earlier one that is kept, by `Box.stretch`."""
        pool = self.abridged(3 * most)  # bounds the time, and still leaves enough
        x = pool.x * stretch
        near = np.triu(cdist(x, x, "sqeuclidean") < spacing**2, 1)
        kept = np.ones(len(pool), dtype=bool)
        for i in np.flatnonzero(near.any(1)).tolist():
            if kept[i]:
                kept[near[i]] = False
        return pool[kept].abridged(most)
