"""Leads: good results that advice has found away from the best point. A stalled search follows them."""

import numpy as np

from gasbfo.advice.progress import NEAR, Progress, distances
from gasbfo.arrays import Floats
from gasbfo.colony.settings import STRAINS
from gasbfo.colony.strains import strain_named

HEADWAY = 0.2  # the share of its gap to the best that a lead must close in a window; any slower, it takes too many
MOST = 0.3  # the share of a study's trials at which a source's leads end, so that most of the budget is the colony's


def follow_lead(progress: Progress, source: str) -> Floats | None:
    """On a plateau, a step down from the source's best lead: a result that beat the design and its neighbours.

    Such a point seldom beats a converged best at once, even in a deeper basin, so it is judged by its headway.
    """
    archive, box, design = progress.archive, progress.box, progress.design
    if archive.y.shape[1] > 1 or archive.pending_source.count(source) > progress.window // 2:
        return None
    if not 0 < progress.proposers.count(source) < MOST * len(archive.x) or not progress.stalled:
        return None
    y, own = progress.observations.regret, np.array(archive.source) == source
    best_of_design = y[:design][~own[:design]].min(initial=np.inf)
    promising = own & (y > 0) & (y < best_of_design)
    for row in progress.observations.best_first(promising).tolist():
        distance = distances(box, archive.x, archive.x[row])
        a_window_ago = y[own & (distance < 2 * NEAR)][: -progress.window].min(initial=np.inf)
        if y[distance < NEAR].min() == y[row] and a_window_ago - y[row] > HEADWAY * y[row]:
            # A colony that knows only the lead's side of the space takes the lead for the best point.
            side = (y >= y[row]) & (distance <= distances(box, archive.x, progress.incumbent))
            known = progress.archive.subset(np.flatnonzero(side))
            refining = [name for name in STRAINS if strain_named(name).refines]
            found = progress.inner(known, box, strains=refining, condenser="none", design=2).propose(None)
            return found.x if found else None
    return None
