"""The strains' surrogates: which results each one sees, and its hyperparameters from one ask to the next."""

from functools import lru_cache

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.arrays import Floats, Ints
from gasbfo.colony.state import Fit
from gasbfo.colony.strain import Scene, categories
from gasbfo.surrogate.fitting import converged
from gasbfo.surrogate.gp import GP
from gasbfo.surrogate.kernel import Kernel, Prior

MOST_PENDING = 100
LARGEST = 200  # results in one model


@lru_cache(maxsize=32)
def _kernel(labels: tuple[int, ...], prior: Prior) -> Kernel:
    return Kernel(np.array(labels), prior)


def kernel_of(scene: Scene, prior: Prior) -> Kernel:
    return _kernel(tuple(categories(scene.box).tolist()), prior)


def hyperparameters(scene: Scene, name: str, kernel: Kernel) -> Floats:
    """Those that the model of this name last had."""
    last = scene.state.fits.get(name)
    return last.theta if last and len(last.theta) == len(kernel.centre) else kernel.centre


def learn(
    scene: Scene,
    name: str,
    kernel: Kernel,
    x: Floats,
    y: Floats,
    origin: Floats,
    unit: float = 1.0,
    shares: Floats | None = None,
) -> GP:
    """The model of these results. Its hyperparameters take one step on from last time."""
    last, n = scene.state.fits.get(name), len(scene.archive.x)
    model = GP(kernel, hyperparameters(scene, name, kernel), x, y, origin, unit, shares)
    if last is None or n != last.size:
        model = converged(model, 1 if last else 4)
        scene.state.fits[name] = Fit(model.theta, n)
    return model


def whole(scene: Scene, name: str, prior: Prior, rows: Ints) -> GP:
    """The model of these rows, best first, on the scale of the whole box."""
    x = scene.archive.x[rows]
    return learn(scene, name, kernel_of(scene, prior), x, relative(scene.values.objective[rows])[0], x[0])


def expecting(scene: Scene, model: GP, best: float) -> GP:
    """The model with the pending points believed, so that a batch spreads out."""
    pending = scene.archive.pending[-MOST_PENDING:]
    return model.believing(pending, best) if len(pending) else model


def abridged(rows: Ints, first: int, most: int) -> Ints:
    """At most `most` of the rows: the `first` ones, and an even sample of the others."""
    if len(rows) <= most:
        return rows
    return np.append(rows[:first], rows[np.linspace(first, len(rows) - 1, most - first).astype(int)])


def nearest(scene: Scene, distance: Floats) -> Ints:
    """The rows that a model may see, nearest first."""
    rows = np.argsort(distance, kind="stable")
    return rows[scene.values.known[rows]]


def thinned(scene: Scene, spacing: float, most: int) -> Ints:
    """At most `most` rows, best first, that lie `spacing` or more from every better one that is kept."""
    rows = abridged(scene.ranked[scene.values.known[scene.ranked]], 2 * most, 3 * most)
    x = scene.archive.x[rows]
    near = np.triu(cdist(x, x, "sqeuclidean") < spacing**2, 1)
    kept = np.ones(len(rows), dtype=bool)
    for i in np.flatnonzero(near.any(1)).tolist():
        if kept[i]:
            kept[near[i]] = False
    return abridged(rows[kept], most // 2, most)


def relative(y: Floats) -> tuple[Floats, float]:
    """Values with the least at 0 and the typical one at 1, as a warp's prior expects; and that typical excess."""
    excess = y - y.min()
    above = np.sort(excess[excess > 0])
    typical = max(float(above[len(above) // 2]), 1e-12 * above[-1]) if len(above) else 1.0
    return excess / typical, typical
