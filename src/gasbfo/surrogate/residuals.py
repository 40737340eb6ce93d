"""Long vectors of residuals as short ones, with the same lengths and angles."""

from dataclasses import dataclass, replace

import numpy as np

from gasbfo.arrays import Floats, Ints
from gasbfo.surrogate.calibration.views import VIEW_OF_PART, WIDTH, Views

NEGLIGIBLE = 1e-10  # share of a vector that is round-off, and so no new direction
MOST_DIRECTIONS, MOST_ENTRIES = 200, 2**24  # of the basis, which bounds a trial's time, and the memory to 128 MB


@dataclass(frozen=True)
class Residuals:
    """The weighted residuals of n trials at so many measured `points`. A trial without any has NaN."""

    coordinates: Floats  # (n, r) with their lengths and angles
    views: Floats  # (n, parts, width) see `Views`
    points: int

    def __getitem__(self, rows: Ints) -> Residuals:
        return replace(self, coordinates=self.coordinates[rows], views=self.views[rows])


class ResidualTable:
    """Takes vectors of residuals from the weighted measurements (N,), and keeps them in an orthonormal basis.

    Once the basis is full, a last coordinate holds the length of what it cannot express.
    """

    def __init__(self, measured: Floats) -> None:
        points, self._view, self._count, self._rank = len(measured), Views(measured), 0, 0
        self._basis = np.empty((min(points, MOST_DIRECTIONS, MOST_ENTRIES // points), points))  # no memory until used
        self._coordinates, self._views = np.empty((0, len(self._basis) + 1)), np.empty((0, len(VIEW_OF_PART), WIDTH))

    def __len__(self) -> int:
        return self._count

    def append(self, residuals: Floats | None) -> None:
        """None stands for a trial without residuals."""
        if (row := self._count) == len(self._views):
            self._coordinates, self._views = (
                np.resize(each, (2 * row + 1, *each.shape[1:])) for each in (self._coordinates, self._views)
            )
        with np.errstate(all="ignore"):
            self._coordinates[row] = np.nan if residuals is None else self._expressed(residuals)
            self._views[row] = np.nan if residuals is None else self._view(residuals)
        self._count += 1

    def _expressed(self, residuals: Floats) -> Floats:
        """By Gram-Schmidt, twice over."""
        rest, basis, coordinates = residuals, self._basis[: self._rank], np.zeros(len(self._basis) + 1)
        for _ in range(2):
            along = basis @ rest
            coordinates[: self._rank] += along
            rest = rest - along @ basis
        if (length := np.linalg.norm(rest)) > NEGLIGIBLE * np.linalg.norm(residuals):
            coordinates[self._rank] = length
            if self._rank < len(self._basis):
                self._basis[self._rank] = rest / length
                self._rank += 1
        return coordinates

    @property
    def residuals(self) -> Residuals:
        """Later rows leave it as it is."""
        rows = slice(self._count)
        return Residuals(self._coordinates[rows, : self._rank + 1], self._views[rows], self._basis.shape[1])
