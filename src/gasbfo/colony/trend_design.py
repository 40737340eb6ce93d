"""What trends do to the points that no model chooses: they shorten and steer the design, and are checked later."""

import numpy as np

from gasbfo.acquisition.swarm import untried
from gasbfo.arrays import Floats
from gasbfo.colony.context import Context, Stream
from gasbfo.colony.design import FEW, farthest
from gasbfo.space.box import Box
from gasbfo.store.trial import CHECK
from gasbfo.surrogate.archive import Archive

SAMPLES = 256  # random points, whose grades stand for those of the space
SAVED, SHORTEST = 2, 2  # design points that full trends replace; and the fewest results that a model can start from

# The share of the space, best first by the trends, that blind points come from.
WIDENING, MOST_UNTESTED = 0.08, 0.5  # it grows by so much with each trial, up to so much: a first batch needs room
LAPSE = 0.06  # and by so much more with each result, or wrong trends would hold a search on a plateau

# Wrong trends can bear themselves out, on a low hill where the search began. Only a result from elsewhere shows that.
FIRST_CHECK, CHECK_GROWTH = 10, 3  # trials before the first check, and times as many before each further one
PATIENCE = 4  # results without a new best: while there are gains, nothing needs checking
DISFAVOURED = 0.2  # the share of the space, worst first, that a check comes from


def saved_points(known: Archive) -> int:
    """Of the design: trends that tell of much do its work."""
    return round(SAVED * max((outlook.fullness for outlook in known.outlooks), default=0.0))


def design_size(usual: int, known: Archive) -> int:
    return max(usual - saved_points(known), SHORTEST)


def favoured(box: Box, x: Floats, tried: Floats, known: Archive, rng: np.random.Generator) -> Floats:
    """The point x (1, d) or, if it lies outside the share of the space that the `known` trends favour, one inside."""
    share = min(WIDENING * (1 + len(tried)), MOST_UNTESTED) + LAPSE * len(known.x)
    if not (known.outlooks and len(x)) or share >= 1:
        return x
    points = np.vstack([x, _sample(box, tried, rng)])
    grades = _grades(known, points)
    inside = grades <= np.quantile(grades, share)
    if inside[0]:
        return x
    some = np.flatnonzero(inside)[:FEW]
    best_first = some[np.argsort(grades[some], kind="stable")]
    return farthest(box, points[best_first], tried)


def check(context: Context) -> Floats | None:
    """If it is due, a point (d,) where the trends expect bad results. It lies in no region to avoid."""
    archive, tried = context.observations.archive, context.tried
    if not (saved_points(archive) and len(archive.x)) or context.closing:
        return None
    checks = (archive.source + archive.pending_source).count(CHECK)
    since_best = len(archive.x) - 1 - context.observations.ranked[0]
    if len(tried) < FIRST_CHECK * CHECK_GROWTH**checks or since_best < PATIENCE or CHECK in archive.pending_source:
        return None
    points = _sample(context.box, tried, context.rng(Stream.SPREAD))
    for outlook in archive.outlooks:
        points = points[outlook.avoidance(points) == 0]
    if not len(points):
        return None
    grades = _grades(archive, points)
    disfavoured = points[grades >= np.quantile(grades, 1 - DISFAVOURED)]
    return farthest(context.box, disfavoured[:FEW], tried)[0]


def _sample(box: Box, tried: Floats, rng: np.random.Generator) -> Floats:
    points = box.sample(SAMPLES, rng)
    return points[untried(points, tried)]


def _grades(known: Archive, points: Floats) -> Floats:
    return np.sum([outlook.grades(points) for outlook in known.outlooks], axis=0)
