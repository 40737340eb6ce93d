"""Points that need no model: the initial design, space-filling points, and tried ones to go back to."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.acquisition.swarm import untried
from gasbfo.arrays import Bools, Floats
from gasbfo.gp.metric import Metric
from gasbfo.space.box import SAME, Box

FEW, MANY = 32, 1024  # random points to choose from: the farthest of many would always lie in a corner
LATEST = 200  # tried points whose neighbours are the last resort


def latin_hypercube(n: int, d: int, rng: np.random.Generator) -> Floats:
    """n points of the unit box, one in each n-th of every axis."""
    return (rng.random((n, d)).argsort(0) + rng.random((n, d))) / n


def initial_design(box: Box, n: int, rng: np.random.Generator, *, centred: bool) -> Floats:
    """A Latin hypercube of n points; or, `centred`, the centre and one of n - 1, with labels taken in turn."""
    if not centred:
        return latin_hypercube(n, box.d, rng)
    points = np.vstack([np.full(box.d, 0.5), latin_hypercube(n - 1, box.d, rng)])
    for j in np.flatnonzero(box.categorical):
        labels = np.resize(rng.permutation(box.levels[j]), n)
        points[:, j] = (rng.permutation(labels) + 0.5) / box.levels[j]
    return points


def spread(box: Box, tried: Floats, rng: np.random.Generator) -> Floats:
    """(1, d) a feasible point far from the tried ones, or (0, d). Then none is left, if `box.listed.complete`."""
    for points in _untried_pools(box, tried, rng):
        if len(points):
            return farthest(box, points, tried)
    return tried[:0]


def farthest(box: Box, points: Floats, tried: Floats) -> Floats:
    """(1, d) of the points (m, d), from the tried ones. With none tried, it is the first."""
    embed = Metric(box.domain).embed  # in which all labels lie equally far apart
    distances = cdist(embed(points), embed(tried)).min(1, initial=np.inf)
    return points[[distances.argmax()]]


def _untried_pools(box: Box, tried: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    for size in (FEW, MANY):
        points = box.sample(size, rng)
        yield points[untried(points, tried)]
    snapped = box.snap(tried)
    exact = np.where(np.abs(snapped - tried) <= SAME, snapped, tried)  # levels may lie closer together than SAME
    listed = rng.permutation(box.listed.found)
    for points in np.split(listed, range(MANY, len(listed), MANY)):
        yield points[untried(points, exact, same=0.0)]
    for points in map(box.neighbours, [] if box.listed.complete else tried[-LATEST:]):
        yield points[untried(points, tried)]


def askable(box: Box, x: Floats) -> Bools:
    """Which tried points (m, d) could be asked for again, under today's bounds, constraints and held values."""
    return (np.abs(box.snap(x) - x).max(1) < SAME) & box.feasible(x)


def nearest_feasible(box: Box, x: Floats, rng: np.random.Generator) -> Floats:
    """The point (d,) once repaired or, if it cannot be, any feasible one."""
    repaired = box.repair(x)
    return repaired[0] if len(repaired) else box.sample(1, rng)[0]
