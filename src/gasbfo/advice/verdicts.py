"""What the results say of each opinion. It needs no SciPy, so that `gasbfo status` stays quick.

An additive model of the results' ranks gives each parameter's own effect, with the others' taken out. It knows
nothing of the opinions, so they cannot bear themselves out.
"""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from gasbfo.advice.curves import effect
from gasbfo.advice.trends import Opinion, Verdict
from gasbfo.space.space import Space
from gasbfo.surrogate.archive import Archive

FEWEST = 6  # results
TELLING = 0.3


def judged(space: Space, opinions: Sequence[Opinion], archive: Archive) -> list[Opinion]:
    """The opinions, each with what was observed and a verdict."""
    found, known = [], np.isfinite(archive.y[:, 0])
    x, ranks = archive.x[known], archive.y[known, 0].argsort().argsort()
    for opinion in opinions:
        observed: list[float | None] = [None] * max(len(opinion.scores), 1)
        verdict: Verdict = "untested"
        if (said := effect(space, opinion)) and len(x) >= FEWEST and np.ptp(scores := said.scores(x, space.active(x))):
            agreement = np.corrcoef(scores, -ranks)[0, 1]
            verdict = "borne out" if agreement > TELLING else "refuted" if agreement < -TELLING else "untested"
            observed = [round(float(agreement * score), 2) for score in [s for _, s in opinion.scores] or [-1]]
        found.append(replace(opinion, observed=observed, verdict=verdict))
    return found
