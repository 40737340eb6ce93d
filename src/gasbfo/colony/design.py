"""Points that need no model: the initial Latin hypercube, and space-filling ones."""

from itertools import chain

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.arrays import Bools, Floats
from gasbfo.space.box import Box

SAME = 1e-11  # points this near on every axis of the unit box differ by round-off alone


def latin_hypercube(n: int, d: int, rng: np.random.Generator) -> Floats:
    """n points of the unit box, one in each n-th of every axis."""
    return (rng.random((n, d)).argsort(0) + rng.random((n, d))) / n


def untried(points: Floats, tried: Floats, same: float = SAME) -> Bools:
    """Which of the points (m, d) are not among the tried ones (n, d)."""
    return cdist(points, tried, "chebyshev").min(1, initial=np.inf) > same


def spread(box: Box, tried: Floats, rng: np.random.Generator) -> Floats | None:
    """A feasible point far from the tried ones, or None if none is found. None is left if `box.listed.complete`."""
    for size in (32, 1024):
        points = box.sample(size, rng)
        if (point := _farthest(points, tried)) is not None:
            return point
    snapped = box.snap(tried)
    exact = np.where(np.abs(snapped - tried) <= SAME, snapped, tried)  # levels may lie closer together than SAME
    rest = rng.permutation(box.listed.found)
    found = (_farthest(rest[i : i + 1024], exact, same=0.0) for i in range(0, len(rest), 1024))
    nearby = (_farthest(box.neighbours(u), tried) for u in ([] if box.listed.complete else tried[-200:]))
    return next((point for point in chain(found, nearby) if point is not None), None)


def _farthest(points: Floats, tried: Floats, same: float = SAME) -> Floats | None:
    points = points[untried(points, tried, same)]
    return points[cdist(points, tried).min(1, initial=np.inf).argmax()] if len(points) else None
