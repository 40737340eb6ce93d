"""Numbers near the ends of a float's range, whose squares and differences would overflow or vanish."""

import math

import numpy as np

from gasbfo.arrays import Floats

ORDINARY = 1e100  # up to this size, and down to its inverse, a product of three is still a float


def unit_of(values: Floats) -> float:
    """1 for ordinary values, and else the power of ten of the largest."""
    largest = float(np.abs(values).max(initial=0))
    if largest == 0 or 1 / ORDINARY < largest < ORDINARY:
        return 1.0
    return float(f"1e{max(math.floor(math.log10(largest)), -307)}")  # smaller powers are inexact
