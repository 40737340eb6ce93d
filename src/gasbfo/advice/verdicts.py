"""What the results say of each opinion. It needs no SciPy, so that `gasbfo status` stays quick.

An additive model of the results' ranks gives each parameter's own effect. It is fitted without the opinions, so they
cannot bear themselves out. An opinion is judged by the slope of that effect on its scores, over the values tried.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from gasbfo.advice.curves import effect, positions
from gasbfo.advice.main_effects import MainEffects, merits
from gasbfo.advice.trends import Opinion
from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.space.space import Space
from gasbfo.surrogate.archive import Archive

FEWEST = 6  # results where an opinion's parameters exist: fewer fall into any order by chance
FEWEST_APART = 2  # results whose score differs from the commonest: one may be an accident
MOST_RESULTS = 400  # in the model, whose time grows with their cube
MOST_ENTRIES = 10_000_000  # in its terms, 80 MB: beyond 62 parameters, that leaves room for fewer results
CELLS = 8  # parts of a number's range, each of which counts the same however often it was tried
REACH = 0.15  # the share of a range over which a result bears on a value: half the model's lengthscale
CLEAR = 2.0  # standard deviations of the posterior, for a verdict: chance then gives a wrong one about once in 25
SLIGHT = 0.2  # a slope below this, times the importance, is too little for what was said to matter


def judged(space: Space, opinions: Sequence[Opinion], archive: Archive) -> list[Opinion]:
    """The opinions, each with what was observed and a verdict."""
    blank = [replace(each, observed=[None] * max(len(each.scores), 1), verdict="untested") for each in opinions]
    named = {name for opinion in opinions for name in opinion.names}
    axes = [j for j, name in enumerate(space.names) if name in named]
    if not axes or not (model := _model(space, archive, axes)):
        return blank
    # Where objectives pull against each other, a parameter can matter much and still leave their mean rank level.
    slight = SLIGHT if archive.y.shape[1] == 1 else 0.0
    return [_judged(space, opinion, model, slight) for opinion in blank]


def _model(space: Space, archive: Archive, axes: Sequence[int]) -> MainEffects | None:
    """None while the results are too few, or all alike."""
    merit = merits(archive)
    rows = np.flatnonzero(~np.isnan(merit))
    most = min(MOST_RESULTS, math.isqrt(MOST_ENTRIES // len(space.names)))
    if len(rows) > most:
        rows = rows[_least_repeated(space, archive.x[rows], axes)[:most]]
    if len(rows) < FEWEST or not np.ptp(merit[rows]):
        return None
    x = archive.x[rows]
    return MainEffects(space.domain, x, space.active(x), merit[rows])


def _least_repeated(space: Space, x: Floats, axes: Sequence[int]) -> Ints:
    """The rows, in an order that takes the tried cells of each axis in turn, so that a rare one is not lost."""
    shuffled = np.random.default_rng(0).permutation(len(x))  # so that each cell's sample is from all of the run
    turn = np.full(len(x), len(x))
    for j in axes:
        cells = _cells(space, j, x[shuffled, j])
        by_cell = np.argsort(cells, kind="stable")
        earlier_in_cell = np.arange(len(x)) - np.searchsorted(cells[by_cell], cells[by_cell])
        turn[by_cell] = np.minimum(turn[by_cell], earlier_in_cell)
    return shuffled[np.argsort(turn, kind="stable")]


def _cells(space: Space, j: int, u: Floats) -> Floats:
    cells = space.domain.labels[j] or CELLS
    return np.minimum(np.floor(u * cells), cells - 1)


def _judged(space: Space, opinion: Opinion, model: MainEffects, slight: float) -> Opinion:
    if not all(name in space.axes for name in opinion.names):
        return opinion
    axes = [space.names.index(name) for name in opinion.names]
    bearing = ((model.x[:, axes] >= 0) & (model.x[:, axes] <= 1)).all(1)  # opinions speak of today's bounds
    if opinion.parameter:  # whereas a point that lacks a region's parameter is one of those outside it
        bearing &= model.active[:, axes[0]]
    if bearing.sum() < FEWEST:
        return opinion
    if opinion.parameter:
        opinion = replace(opinion, observed=_observed(space, opinion, model, bearing))
    if not (said := effect(space, opinion)):
        return opinion
    scores = said.scores(model.x, model.active)
    apart = bearing.sum() - np.unique_counts(scores[bearing].round(6)).counts.max()
    if not apart:
        return opinion
    slope, deviation = model.slope(axes, scores, _weights(space, axes, model.x, bearing))
    if opinion.region:
        opinion = replace(opinion, observed=[_on_scale(-slope)])
    if apart < FEWEST_APART:
        return opinion
    if slope - CLEAR * deviation > 0:
        return replace(opinion, verdict="borne out")
    if slope + CLEAR * deviation < slight * opinion.importance:
        return replace(opinion, verdict="refuted")
    return opinion


def _weights(space: Space, axes: Sequence[int], x: Floats, bearing: Bools) -> Floats:
    """(n,) adding up to 1, of which each cell that has results gets the same."""
    cells = list(zip(*(_cells(space, j, x[bearing, j]).tolist() for j in axes), strict=True))
    sizes, weights = Counter(cells), np.zeros(len(x))
    weights[bearing] = [1 / sizes[cell] / len(sizes) for cell in cells]
    return weights


def _observed(space: Space, trend: Opinion, model: MainEffects, bearing: Bools) -> list[float | None]:
    """The effect at each scored value that has a result nearby, less the average over all that was tried."""
    j = space.names.index(trend.parameter)
    tried, at = model.x[bearing, j], positions(space.axes[trend.parameter], [value for value, _ in trend.scores])
    observed: list[float | None] = [None] * len(at)
    if not np.ptp(tried):
        return observed
    reach = REACH if space.domain.ordered[j] else 0.25 / space.domain.labels[j]
    near = np.flatnonzero((np.abs(at[:, None] - tried) <= reach).any(1))
    where_tried, where_scored = model.effect(j, at[near])
    average = _weights(space, [j], model.x, bearing) @ where_tried
    for place, height in zip(near.tolist(), where_scored - average, strict=True):
        observed[place] = _on_scale(height)
    return observed


def _on_scale(height: float) -> float:
    return round(float(min(max(height, -1), 1)), 2) + 0.0
