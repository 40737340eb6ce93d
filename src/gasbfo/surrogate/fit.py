"""What is kept of a fitted model between asks."""

import numpy as np
from msgspec import Struct


class Fit(Struct, frozen=True):
    """A model's hyperparameters, and the size of the archive when they were fitted."""

    theta: np.ndarray
    size: int
