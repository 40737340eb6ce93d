"""What a model needs to know of a space's axes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Domain:
    """For each of d axes: its number of `labels`, which only a Choice has, and whether its values are `ordered`.

    A category has labels and no order. A Choice of numbers has both.
    """

    labels: tuple[int, ...]
    ordered: tuple[bool, ...]

    @classmethod
    def of(cls, *categories: int) -> Domain:
        """Axes with these numbers of unordered labels, or 0 for a number."""
        return cls(categories, tuple(not count for count in categories))

    @property
    def d(self) -> int:
        return len(self.labels)

    @property
    def categories(self) -> tuple[int, ...]:
        """The number of labels on each axis, or 0 on an ordered one."""
        return tuple(0 if ordered else count for count, ordered in zip(self.labels, self.ordered, strict=True))
