"""The strain for several objectives: a model of each, and the expected gain in hypervolume."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony import models
from gasbfo.colony.climb import mutated
from gasbfo.colony.noise import usable
from gasbfo.colony.polish import polished
from gasbfo.colony.response import learned, readings
from gasbfo.colony.state import Bet
from gasbfo.colony.strain import Offer, Scene
from gasbfo.space.goals import pareto_mask
from gasbfo.surrogate.hypervolume import Frontier
from gasbfo.surrogate.kernel import Prior

NAME = "front"
PRIOR = Prior(nugget=-9.0, trend=-4.0, warp=2.0, evenness=0.7, length=0.5)
MOST_ROWS = 200
MARGIN, EVERY, EARLY, BOLD, POOL, CALLS, ROUNDS = 0.15, 6, 0.3, 1.0, 120, 8, 1


class Front:
    """With several objectives, fills the largest gap in the Pareto front, pushes it forward and extends its ends."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    @staticmethod
    def appetite(scene: Scene) -> float:
        archive = scene.archive
        return np.inf if archive.y.shape[1] > 1 and usable(archive, scene.noise.point).any() else 0.0

    def learn(self, bet: Bet, row: int) -> None:
        pass

    def offer(self, rng: np.random.Generator) -> Offer:
        scene, box, archive = self.scene, self.scene.box, self.scene.archive
        m, kernel = archive.y.shape[1], models.kernel_of(scene, PRIOR)
        data = [readings(archive, scene.noise.point, j) for j in range(m)]
        allowed = usable(archive, scene.noise.point)[data[0].rows]
        x, y = data[0].x[allowed], np.column_stack([each.y for each in data])[allowed]
        on = pareto_mask(y)
        origin = x[on].mean(0)
        responses = [learned(scene, f"{NAME} {j}", kernel, each, origin) for j, each in enumerate(data)]
        gps = [r.model for r in responses]

        def predict(x: Floats) -> tuple[Floats, Floats]:
            mean, sd = np.empty((2, len(x), m))
            for j, (response, model) in enumerate(zip(responses, gps, strict=True)):
                w, s = model.predict(x)
                mean[:, j], sd[:, j] = response.natural(w), s * response.slope(model, w)
            return mean, sd

        low, high = y[on].min(0), y[on].max(0)
        seen = np.maximum(np.ptp(y, axis=0), 1e-300)
        span = np.where(high > low, high - low, seen)
        turn = (archive.source + archive.pending_source).count(NAME)
        wide = scene.progress < EARLY or turn % EVERY == 0
        reference = np.maximum(high + span * 0.5, np.median(y, 0)) if wide else high + MARGIN * span
        span = reference - low
        frontier = Frontier((y[on] - low) / span, np.ones(m))

        def price(x: Floats) -> Floats:
            mean, sd = predict(x)
            return np.log(frontier.expected_gain((mean - low) / span, BOLD * sd / span + 1e-12) + 1e-300)

        parents, values = x[on], (y[on] - low) / span
        anchor = box.repair(parents[:1])[0]
        k = POOL // 6
        a = rng.permutation(np.arange(max(4 * k, len(parents))) % len(parents))[: 4 * k]
        nearest = ((values[a, None] - values) ** 2).sum(2).argsort(1)
        b = nearest[np.arange(len(a)), np.minimum(rng.integers(1, 2 * m + 1, len(a)), len(parents) - 1)]
        along = np.where(
            rng.random((len(a), 1)) < 0.75, rng.uniform(0.3, 0.7, (len(a), 1)), -rng.exponential(1, (len(a), 1))
        )
        mixed = parents[a] + along * (parents[b] - parents[a]) * ~box.categorical

        def jitter(x: Floats, reach: float) -> Floats:
            size = reach * np.exp(rng.uniform(-3, 0, (len(x), 1))) * ~box.categorical
            return mutated(scene, x + size * rng.standard_normal(x.shape), rng)

        single = parents[a[:k]]
        single[np.arange(k), rng.integers(box.d, size=k)] = rng.uniform(-0.15, 1.15, k)
        x = box.repair(
            np.vstack([mixed[k:], jitter(mixed[:k], 0.3), single, rng.uniform(-0.1, 1.1, (k, box.d))]), anchor
        )
        prices = price(x)
        for i in range(ROUNDS):
            more = box.repair(jitter(np.repeat(x[np.argsort(-prices)[:8]], 5, 0), 0.15), anchor)
            x, prices = np.vstack([x, more]), np.append(prices, price(more))
        best = polished(box, price, x[prices.argmax()], CALLS)
        x, prices = np.vstack([best, x]), np.append(prices.max(), prices)
        return Offer(x, prices, np.zeros(len(x)))
