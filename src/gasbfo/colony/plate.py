"""Plates: batches whose trials share the values of some parameters. Those are chosen for the batch as a whole."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gasbfo.acquisition.feasibility import Feasibility
from gasbfo.acquisition.swarm import Swarm, untried
from gasbfo.arrays import Floats, Ints
from gasbfo.colony.context import Context, Stream
from gasbfo.colony.strain import DISTINCT
from gasbfo.colony.strains.surveyor import Surveyor
from gasbfo.space.box import SAME

SETTINGS = 12  # of the shared parameters that are compared: the best few distinct ones are enough
CELL = 0.08  # share of a range within which two settings count as one, so that they do not all lie on one peak
VISITED = 300  # of the swarm's points that are tried at each setting: its best, and a spread of the rest
OPTIONS = 64  # the best of those, from which a plate is picked; a larger plate is judged as if it had so many
DRAWS = 256  # from the posterior; the same ones serve every setting, so few are needed to compare them
JITTER = 1e-8  # share of the largest variance, for the round-off in a covariance


@dataclass(frozen=True)
class Plate:
    axes: Ints  # the shared ones
    size: int


def first_of_plate(context: Context, plate: Plate) -> tuple[Floats, str] | None:
    """The best point (d,) at the shared setting where a whole plate is expected to improve most; and its source."""
    rng, box = context.rng(Stream.STRAIN), context.box
    surveyor = Surveyor(context)
    swarm = surveyor.search(rng)
    visited = swarm.leaders(len(swarm.candidates.x))
    cells = np.where(box.levels[plate.axes] > 0, visited[:, plate.axes], visited[:, plate.axes] // CELL)
    settings = visited[np.sort(np.unique(cells, axis=0, return_index=True)[1])[:SETTINGS]][:, plate.axes]
    varied = np.vstack([visited[: VISITED // 2], rng.permutation(visited)[: VISITED // 2]])
    draws = rng.standard_normal((DRAWS, OPTIONS))

    best, best_worth = None, (0, 0.0)
    for setting in settings:
        varied[:, plate.axes] = setting
        points = visited
        with suppress(ValueError):  # the constraints leave no other point at this setting
            points = np.vstack(
                [points, box.holding(dict(zip(plate.axes.tolist(), setting, strict=True))).repair(varied)]
            )
        points = np.unique(points[np.abs(points[:, plate.axes] - setting).max(1) <= SAME], axis=0)
        if not len(points := points[untried(points, context.tried)]):
            continue
        options = points[np.argsort(-swarm.acquisition(points)[0], kind="stable")[:OPTIONS]]
        room = len(np.unique(np.where(box.continuous(points), points // DISTINCT, points), axis=0))
        size = min(plate.size, room, OPTIONS)
        worth = size, _expected_improvement(swarm, options, size, draws)  # a full plate comes first
        if worth > best_worth:
            best, best_worth = (options[0], surveyor.name), worth
    return best


def _expected_improvement(swarm: Swarm, options: Floats, size: int, draws: Floats) -> float:
    """That of the best of `size` options, which are picked greedily on draws from their joint posterior."""
    surrogate = swarm.acquisition.surrogate
    posterior = surrogate.predict(options)
    covariance = posterior.objective.covariance(posterior.objective)
    variances, directions = np.linalg.eigh(covariance)
    root = (directions * np.sqrt(np.maximum(variances, JITTER * variances.max()))) @ directions.T
    values = posterior.objective.mean + draws[:, : len(options)] @ root  # (draws, options)
    incumbent = surrogate.objective.warped[0]
    gains = np.maximum(incumbent - values, 0) * np.exp(Feasibility(surrogate.constraints)(posterior))
    reached = np.zeros((len(draws), 1))
    for _ in range(size):
        with_each = np.maximum(reached, gains)
        reached = with_each[:, [with_each.mean(0).argmax()]]
    return float(reached.mean())
