"""What a model needs to know of a space's axes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Floats, Ints


@dataclass(frozen=True)
class Domain:
    """For each of d axes: its number of `labels`, which only a Choice has, and whether its values are `ordered`.

    A category has labels and no order. A Choice of numbers has both.
    """

    labels: tuple[int, ...]
    ordered: tuple[bool, ...]
    described: tuple[bytes, ...]  # each axis's `descriptors`, in a form that can be hashed

    @classmethod
    def of(cls, *categories: int) -> Domain:
        """Axes with these numbers of unordered labels, or 0 for a number."""
        return cls(categories, tuple(not count for count in categories), (b"",) * len(categories))

    @property
    def d(self) -> int:
        return len(self.labels)

    @property
    def categories(self) -> tuple[int, ...]:
        """The number of labels on each axis, or 0 on an ordered one."""
        return tuple(0 if ordered else count for count, ordered in zip(self.labels, self.ordered, strict=True))

    @property
    def stretch(self) -> Ints:
        """(d,) times this, no two labels of a category lie nearer than 1."""
        return np.maximum(self.categories, 1)

    def descriptors(self, j: int) -> Floats:
        """(labels, k) where the labels of a described axis lie: centred, and with variances that add up to 1."""
        return np.frombuffer(self.described[j]).reshape(self.labels[j], -1)

    def part(self, axes: Sequence[int]) -> Domain:
        """The domain of only these axes."""
        labels, ordered, described = zip(
            *((self.labels[j], self.ordered[j], self.described[j]) for j in axes), strict=True
        )
        return Domain(labels, ordered, described)
