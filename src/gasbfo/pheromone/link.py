"""Bursty message loss: a two-state Gilbert-Elliott chain."""

import numpy as np

BURST = 3  # the paper's mean length of a lossy stay, in ticks


def next_lossy(lossy: bool | None, rate: float, rng: np.random.Generator) -> bool:
    """Whether the next tick loses its messages, given the last (None at the start). `rate` is the long-run loss."""
    if lossy is None:
        return rng.random() < rate
    return rng.random() < (1 - 1 / BURST if lossy else rate / (BURST * (1 - rate)))
