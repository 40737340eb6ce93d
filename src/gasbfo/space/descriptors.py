"""The properties of a Choice's labels."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Descriptors:
    """A checked table, with a row for each choice in their order. None is an empty cell."""

    names: tuple[str, ...]
    rows: tuple[tuple[float | None, ...], ...]
