"""Long vectors of residuals as short ones, with the same lengths and angles."""

import numpy as np

from gasbfo.arrays import Floats

NEGLIGIBLE = 1e-12  # share of a vector that is round-off, and so no new direction


class Residuals:
    """n vectors of N residuals, as coordinates in an orthonormal basis that has a direction for each at most."""

    def __init__(self) -> None:
        self._basis: list[Floats] = []
        self._rows: list[Floats | None] = []

    def __len__(self) -> int:
        return len(self._rows)

    def append(self, residuals: Floats | None) -> None:
        """By modified Gram-Schmidt, twice over. None stands for a trial without residuals."""
        if residuals is None:
            return self._rows.append(None)
        rest, coordinates = residuals.copy(), np.zeros(len(self._basis))
        for _ in range(2 * bool(self._basis)):
            for i, direction in enumerate(self._basis):
                along = direction @ rest
                coordinates[i] += along
                rest -= along * direction
        if (length := np.linalg.norm(rest)) > NEGLIGIBLE * np.linalg.norm(residuals):
            self._basis.append(rest / length)
            coordinates = np.append(coordinates, length)
        self._rows.append(coordinates)

    @property
    def coordinates(self) -> Floats:
        """(n, r) with r at most n and N, and at least 1. A trial without residuals has NaN."""
        coordinates = np.zeros((len(self._rows), max(len(self._basis), 1)))
        for target, row in zip(coordinates, self._rows, strict=True):
            target[: None if row is None else len(row)] = np.nan if row is None else row
        return coordinates
