"""The candidates that one ask chooses from."""

import numpy as np

from gasbfo.arrays import Floats, Ints
from gasbfo.colony.context import Stream
from gasbfo.colony.plate import Plate
from gasbfo.known.catalogue import Catalogue
from gasbfo.space.box import Box
from gasbfo.space.row_box import RowBox
from gasbfo.store.history import History
from gasbfo.store.trial import Point
from gasbfo.surrogate.archive import Archive
from gasbfo.surrogate.observations import Observations

CENTRES = 4  # good points whose neighbours are on the list; they take half of it


def shortlist(
    catalogue: Catalogue, history: History, archive: Archive, box: Box, fixed: Point, plate: Plate | None
) -> tuple[Ints, RowBox | None]:
    """The rows, and the box that holds them; or None if no row is left. Only known noise is a reason to repeat one."""
    definition = history.definition
    replaced = [trial.asked for trial in history.finished if trial.asked and definition.space.encodable(trial.asked)]
    tried = np.vstack([archive.x, archive.pending, definition.space.encode(replaced)])
    offered = catalogue.holding(fixed)
    rows = np.flatnonzero(catalogue.unused(tried) & offered)
    if not (total := len(rows)):
        return rows, None
    if plate:
        rows = catalogue.with_room(rows, plate.axes, plate.size)
    seed, number = definition.seed, len(history.trials)
    observations = Observations(archive, [seed, number, Stream.WEIGHTS])
    rng = np.random.default_rng([seed, number, Stream.SHORTLIST])
    rows = catalogue.shortlist(rows, _centres(observations), rng)
    repeatable = (
        np.flatnonzero(catalogue.allowed & offered & ~catalogue.unused(archive.x))
        if observations.noise.noisy
        else rows[:0]
    )
    return rows, RowBox(box, catalogue.x(rows), catalogue.x(repeatable), total)


def _centres(observations: Observations) -> list[Floats]:
    """The best results or, until there are enough, the related studies' best points, which are NaN where open."""
    archive = observations.archive
    centres = [*archive.x[observations.ranked[:CENTRES]], *(model.best for model in archive.related)]
    return centres[:CENTRES]
