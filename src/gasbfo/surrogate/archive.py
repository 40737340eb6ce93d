"""What is known of a study's trials, and what was fitted to them, as plain arrays."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from gasbfo.arrays import Floats, Ints


@dataclass(frozen=True)
class Archive:
    """The n finished trials, in the order in which they finished, and the p pending ones.

    Points are in the unit box's coordinates. Those told under wider bounds may lie outside it.
    """

    x: Floats  # (n, d)
    y: Floats  # (n, m) objectives, all to be minimised; a failed trial's row is NaN
    g: Floats  # (n, k) constraints on metrics, met at <= 0; a failed trial's row is NaN
    error: Floats  # (n, m) standard errors that were told; NaN where none was
    number: Ints  # (n,) trial numbers
    source: tuple[str, ...]  # (n,) who proposed each: a strain, "design", "user", ...
    pending: Floats  # (p, d)
    pending_source: tuple[str, ...]  # (p,)


class Fit(Struct, frozen=True):
    """A model's hyperparameters, and the size of the archive when they were fitted."""

    theta: np.ndarray
    size: int
