"""Plain Bayesian optimisation on gasbfo's GP: the paper's BO-EI, BO-PI and BO-UCB."""

from collections.abc import Callable

import numpy as np

from gasbfo.acquisition.improvement import log_expected_improvement
from gasbfo.arrays import Floats
from gasbfo.bench.methods.link import Link
from gasbfo.bench.run import Run
from gasbfo.domain import Domain
from gasbfo.gp.fitting import fitted
from gasbfo.gp.prior import Prior
from gasbfo.gp.regression import GP, Prediction
from gasbfo.gp.warp import Warp

Acquisition = Callable[[Floats, Floats, float], Floats]
ACQUISITIONS: dict[str, Acquisition] = {
    "ei": log_expected_improvement,
    "pi": lambda mean, sd, best: (best - mean) / sd,
    "ucb": lambda mean, sd, best: 2 * sd - mean,
}
REFIT_GROWTH, STEPS = 1.05, 10


def optimise(run: Run, acquisition: str, dropout: float = 0.0, latency: int = 0) -> None:
    link, prior = Link(run, dropout, latency), Prior().on(Domain.of(*[0] * run.d))
    theta, size = prior.centre, 0
    while run.left:
        x, y = link.known()
        gp = GP(prior, theta, x, y, Warp.of(y), np.ones(len(y)), x[0])
        if len(y) >= REFIT_GROWTH * size:
            gp, size = fitted(gp, STEPS), len(y)
        theta = gp.theta
        link.evaluate(_maximise(ACQUISITIONS[acquisition], gp, x, y, run.rng))


def _maximise(acquisition: Acquisition, gp: GP, x: Floats, y: Floats, rng: np.random.Generator) -> Floats:
    """Sample the box and the best points' surroundings, then ever closer around the leading candidates."""

    def value(points: Floats) -> Floats:
        prediction = Prediction(gp, points)
        return acquisition(prediction.mean, prediction.sd, gp.warped.min())

    d = x.shape[1]
    near = x[rng.choice(np.argsort(y)[:5], 100)] + 10 ** rng.uniform(-3, -0.5, (100, 1)) * rng.normal(size=(100, d))
    candidates = np.vstack([rng.random((300, d)), near.clip(0, 1)])
    for spread in 0.2 * 0.4 ** np.arange(6):
        leaders = candidates[np.argsort(-value(candidates))[:4]]
        children = np.repeat(leaders, 20, axis=0) + spread * rng.normal(size=(80, d))
        candidates = np.vstack([leaders, children.clip(0, 1)])
    return candidates[np.argmax(value(candidates))]
