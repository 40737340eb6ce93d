"""The one place that says whether a study is noisy. Only told errors and repeated points count as evidence."""

import numpy as np

from gasbfo.arrays import Bools
from gasbfo.surrogate.archive import Archive

ROUND_OFF = 1e-12  # results that agree to this share of their size are the same


class Noise:
    """What n results prove about the noise in their m objectives, of which only the `known` ones (n, m) count."""

    def __init__(self, archive: Archive, known: Bools) -> None:
        x = np.ascontiguousarray(archive.x)
        as_bytes = x.view(f"V{x.itemsize * x.shape[1]}").ravel()
        self.point = np.unique(as_bytes, return_inverse=True)[1]  # (n,) equal for results at the same point
        self.repeats = 0  # results at a point that already had one
        self.scatter = np.zeros(archive.y.shape[1])  # (m,) the standard deviation among repeats
        self.told = np.zeros(archive.y.shape[1])  # (m,) the typical standard error that was told
        for j, rows in enumerate(known.T):
            point, y, error = self.point[rows], archive.y[rows, j], archive.error[rows, j]
            counts = np.bincount(point)
            if repeats := int(np.maximum(counts - 1, 0).sum()):
                deviation = y - np.bincount(point, y / counts[point])[point]
                deviation[np.abs(deviation) <= ROUND_OFF * np.abs(y)] = 0
                self.scatter[j] = np.hypot.reduce(deviation) / repeats**0.5
                self.repeats = max(self.repeats, repeats)
            if (error > 0).any():
                self.told[j] = np.median(error[error > 0])
        self.level = np.maximum(self.scatter, self.told)  # (m,) the noise's standard deviation, roughly
        self.noisy = bool(self.level.any())
        # An error may be told for a result that never changes, such as the spread over fixed folds.
        self.varies = self.noisy and (bool(self.scatter.any()) or not self.repeats)
