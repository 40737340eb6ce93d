"""The first trials of a study that has related ones: their best settings, for as long as those beat the design."""

import numpy as np

from gasbfo.acquisition.spacing import Spacing
from gasbfo.acquisition.swarm import mutated
from gasbfo.arrays import Floats
from gasbfo.colony.context import Context, Stream
from gasbfo.store.trial import RELATED

MOST = 4  # starts, if they lead the design's first point; more would cost too much where that is luck
MOST_BLIND = 8  # starts in a first batch, whose rest is spread out in case they mislead
LATEST = 12  # trials, after which the surrogate knows better what a related study is worth
APART = 0.05  # share of the diagonal within which a start would repeat a trial
VARIANTS, VARIATION = 64, 0.12  # of the best settings, once those are tried: how many, and how far on each axis
CONSENSUS = 0.1  # the weight of a start's mean grade, which decides where no study expects a gain


def is_start_due(context: Context) -> bool:
    archive = context.observations.archive
    if not archive.related or len(context.tried) >= LATEST:
        return False
    starts = _starts(context)
    if not len(archive.x):
        return starts < MOST_BLIND
    has_rival = starts < len(context.tried)
    return not starts or (starts < MOST and has_rival and _start_leads(context))


def is_design_due(context: Context) -> bool:
    """Whether the starts need a point of the design to be compared with; or all of it, as they do not lead."""
    others = len(context.tried) - _starts(context)
    return others < (1 if _start_leads(context) else context.settings.design)


def _starts(context: Context) -> int:
    archive = context.observations.archive
    return (archive.source + archive.pending_source).count(RELATED)


def _start_leads(context: Context) -> bool:
    observations = context.observations
    return observations.sd > 0 and observations.archive.source[observations.ranked[0]] == RELATED


def next_start(context: Context) -> Floats | None:
    """The new point (d,) that the related studies expect to add most to those tried: each counts its best one."""
    box, models, rng = context.box, context.observations.archive.related, context.rng(Stream.DESIGN)
    near_tried = Spacing(box, context.tried, APART * box.d**0.5)
    bests = np.array([model.best for model in models])
    anywhere = np.where(box.categorical | (len(context.tried) > 0), rng.random(bests.shape), 0.5)
    bests = np.where(np.isnan(bests), anywhere, bests)

    steps = VARIATION * rng.standard_normal((VARIANTS, box.d)) * ~box.categorical
    variants = mutated(box, np.resize(bests, steps.shape) + steps, rng)
    for points in map(box.repair, (bests, variants)):
        if len(points := points[~near_tried.crowded(points)]):
            grades = np.column_stack([model.grades(points) for model in models])
            reached = [model.grades(context.tried).min(initial=np.inf) for model in models]
            return points[(np.minimum(grades, reached) + CONSENSUS * grades).mean(1).argmin()]
    return None
