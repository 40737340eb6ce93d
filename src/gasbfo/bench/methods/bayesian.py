"""Plain Bayesian optimisation on gasbfo's GP: the paper's BO-EI, BO-PI and BO-UCB."""

from collections.abc import Callable

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.bench.methods.link import Link
from gasbfo.bench.run import Run
from gasbfo.surrogate.acquisition import log_expected_improvement
from gasbfo.surrogate.fitting import fit
from gasbfo.surrogate.gp import GP
from gasbfo.surrogate.kernel import Kernel

Acquisition = Callable[[Floats, Floats, float], Floats]
ACQUISITIONS: dict[str, Acquisition] = {
    "ei": log_expected_improvement,
    "pi": lambda mean, sd, best: (best - mean) / sd,
    "ucb": lambda mean, sd, best: 2 * sd - mean,
}
REFIT_GROWTH = 1.05


def optimise(run: Run, acquisition: str, dropout: float = 0.0, latency: int = 0) -> None:
    link, kernel = Link(run, dropout, latency), Kernel(np.zeros(run.d, dtype=np.intp))
    theta, fitted = None, 0
    while run.left:
        x, y = link.known()
        y = (y - y.mean()) / (y.std() or 1.0)
        if theta is None or len(y) >= REFIT_GROWTH * fitted:
            theta, fitted = fit(kernel, x, y, theta).theta, len(y)
        link.evaluate(_maximise(ACQUISITIONS[acquisition], GP(kernel, theta, x, y), x, y, run.rng))


def _maximise(acquisition: Acquisition, gp: GP, x: Floats, y: Floats, rng: np.random.Generator) -> Floats:
    """Sample the box and the best points' surroundings, then ever closer around the leading candidates."""
    d = x.shape[1]
    near = x[rng.choice(np.argsort(y)[:5], 100)] + 10 ** rng.uniform(-3, -0.5, (100, 1)) * rng.normal(size=(100, d))
    candidates = np.vstack([rng.random((300, d)), near.clip(0, 1)])
    for spread in 0.2 * 0.4 ** np.arange(6):
        leaders = candidates[np.argsort(-acquisition(*gp.predict(candidates), y.min()))[:4]]
        children = np.repeat(leaders, 20, axis=0) + spread * rng.normal(size=(80, d))
        candidates = np.vstack([leaders, children.clip(0, 1)])
    return candidates[np.argmax(acquisition(*gp.predict(candidates), y.min()))]
