"""All that one model or person has suggested, as arrays in the unit box."""

from collections.abc import Iterable, Mapping

import numpy as np

from gasbfo.advice.progress import NEAR, distances
from gasbfo.advice.suggestions import Suggestion
from gasbfo.arrays import Floats
from gasbfo.space.box import Box
from gasbfo.space.space import Space


class Source:
    """A row for each of k `suggestions`, which come by id, the newest first. `name` also marks the trials it buys."""

    def __init__(self, name: str, suggestions: Mapping[int, Suggestion], space: Space) -> None:
        self.name, self.ids = name, list(suggestions)
        self.since = [each.since for each in suggestions.values()]
        self.radii = np.array([each.radius for each in suggestions.values()])
        points = [each.values for each in suggestions.values()]
        named = [[name in point for name in space.names] for point in points]
        self.centres = np.where(named, space.encode(points), np.nan)  # (k, d), NaN on the axes that are left open

    def waiting(self, done: set[int]) -> list[int]:
        """The rows that are still to be tried."""
        return [row for row, each in enumerate(self.ids) if each not in done]

    def nearest(self, box: Box, x: Floats) -> int:
        return int(distances(box, self.centres, x).argmin())

    def joined(self, row: int, among: Iterable[int] | None = None) -> tuple[Floats, list[int]]:
        """A row's centre, filled in from the rows that were given with it on other axes; and the ids of all these."""
        centre, ids = self.centres[row], [self.ids[row]]
        for other in range(len(self.ids)) if among is None else among:
            if self.since[other] == self.since[row] and (np.isnan(centre) | np.isnan(self.centres[other])).all():
                centre = np.fmin(centre, self.centres[other])
                ids.append(self.ids[other])
        return centre, ids

    def consensus(self, box: Box, centre: Floats) -> Floats:
        """The mean of the suggestions in the neighbourhood of `centre`, which evens out their scatter."""
        centres = np.where(np.isnan(self.centres), centre, self.centres)
        precisions = (distances(box, centres, centre) < NEAR) / self.radii**2
        return np.where(box.categorical, centre, precisions @ centres / precisions.sum())
