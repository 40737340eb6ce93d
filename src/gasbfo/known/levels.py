"""What is known beforehand speaks of settings. The level at which each is run is the search's to choose."""

from collections.abc import Mapping

from gasbfo.space.space import Space


def without_fidelity[T](space: Space, by_name: Mapping[str, T]) -> dict[str, T]:
    return {name: each for name, each in by_name.items() if not (space.fidelity and name == space.fidelity.name)}
