"""The one place that says whether a study is noisy. Only told errors and repeated points count as evidence."""

from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.surrogate.archive import Archive

ROUND_OFF = 1e-12  # results that agree to this share of their size are the same


@dataclass(frozen=True)
class Noise:
    """What the n results prove about the noise in their m objectives."""

    point: Ints  # (n,) equal for results at the same point
    failed: Bools  # (n,) these prove nothing
    usable: Bools  # (n,) the others, if their point meets the constraints on metrics, on average over its repeats
    repeats: int  # results at a point that already had one
    scatter: Floats  # (m,) the standard deviation among repeats; 0 if they agree, or there are none
    told: Floats  # (m,) the typical standard error that was told, or 0

    @property
    def level(self) -> Floats:
        """(m,) the noise's standard deviation, roughly."""
        return np.maximum(self.scatter, self.told)

    @property
    def noisy(self) -> bool:
        return bool(self.level.any())

    @property
    def worth_repeating(self) -> bool:
        """An error may be told for a result that never changes, such as the spread over fixed folds."""
        return self.noisy and (bool(self.scatter.any()) or not self.repeats)


def noise_in(archive: Archive, failed: Bools) -> Noise:
    x, ok = np.ascontiguousarray(archive.x), ~failed
    point = np.unique(x.view(f"V{x.itemsize * x.shape[1]}").ravel(), return_inverse=True)[1]
    usable = ok.copy()
    for g in archive.g.T:
        usable &= np.bincount(point, np.where(ok, g, 0))[point] <= 0
    counts = np.bincount(point[ok])
    repeats = int(np.maximum(counts - 1, 0).sum())
    scatter, told = np.zeros((2, archive.y.shape[1]))
    for j, (y, error) in enumerate(zip(archive.y[ok].T, archive.error[ok].T, strict=True)):
        if repeats:
            away = y - np.bincount(point[ok], y / counts[point[ok]])[point[ok]]
            scatter[j] = np.hypot.reduce(away * (np.abs(away) > ROUND_OFF * np.abs(y))) / repeats**0.5
        if (error > 0).any():
            told[j] = np.median(error[error > 0])
    return Noise(point, failed, usable, repeats, scatter, told)
