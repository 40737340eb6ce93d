"""The strain for several objectives: a model of each, and the expected gain in hypervolume."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony import estimate, models
from gasbfo.colony.climb import mutated
from gasbfo.colony.limits import Limits
from gasbfo.colony.polish import polished
from gasbfo.colony.response import learned, readings
from gasbfo.colony.revisit import nearest_feasible
from gasbfo.colony.strain import Offer, Scene, Strain
from gasbfo.space.goals import pareto_mask
from gasbfo.surrogate.hypervolume import Frontier
from gasbfo.surrogate.kernel import Prior

NAME = "front"
PRIOR = Prior(length=0.5, nugget=-9.0, trend=-4.0, additive=-6.0, warp=2.0, evenness=0.7, firmness=0.05)
MOST_ROWS = 400  # in a model
MOST_POINTS = 200  # of the front that count in one ask
NEAR, FAR = 0.15, 0.5  # how far the reference point lies beyond the front's ends, as shares of its span
TRADE = 0.02  # a point is no end of the front if it gains less than this for each unit that it gives up
EARLY = 0.3  # the share of the budget during which the front's ends are not trusted
VENTURE = 7  # every so many turns, the search looks for parts of the front that it has missed
DARING, LAST_DARING = 2.0, 0.4  # factors on the models' doubt: in a venture; and otherwise, falling to this from 1
BROOD = 40  # candidates of each kind
CALLS = 12  # to polish the best candidate


class Front(Strain):
    """With several objectives, fills the largest gap in the Pareto front, pushes it forward and extends its ends."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self.venture = scene.turns(NAME) % VENTURE == 0

    def appetite(self) -> float:
        return np.inf if self.scene.archive.y.shape[1] > 1 and self.scene.noise.usable.any() else 0.0

    def offer(self, rng: np.random.Generator) -> Offer:
        scene, box = self.scene, self.scene.box
        if not self.appetite():
            return Offer(scene.tried[:0], np.empty(0), np.empty(0))
        outlook = Outlook(scene, rng)
        anchor = nearest_feasible(box, outlook.focus, rng)
        limits = Limits(scene, anchor)
        low, reference = outlook.values.min(0), self._reference(outlook)
        values = (outlook.values - low) / (reference - low)
        frontier = Frontier(values, np.ones(len(low)))

        daring = DARING if self.venture else 1 + (LAST_DARING - 1) * scene.progress

        def price(x: Floats) -> Floats:
            mean, sd = outlook.predict(x)
            gain = frontier.expected_gain((mean - low) / (reference - low), daring * sd / (reference - low) + 1e-12)
            return np.log(gain + 1e-300) + limits.log_chance(x)

        inside = np.flatnonzero((values < 1).all(1))[: max(outlook.known, 1)]
        x = box.repair(np.vstack([anchor, self._offspring(outlook.x[inside], values[inside], rng)]), anchor)
        prices = price(x)
        leaders = x[np.argsort(-prices)[:8]]
        more = box.repair(np.vstack([anchor, self._jitter(np.resize(leaders, (BROOD, box.d)), 0.15, rng)]), anchor)
        x, prices = np.vstack([x, more]), np.append(prices, price(more))
        best = polished(box, price, x[prices.argmax()], CALLS)
        x, prices = np.vstack([best, x]), np.append(prices.max(), prices)
        return Offer(x, prices, np.zeros(len(x)), repeats=scene.noise.worth_repeating)

    def _reference(self, outlook: Outlook) -> Floats:
        """(m,) just beyond the front's ends; or, early and now and then, far beyond, which rewards extending them."""
        scene, values = self.scene, outlook.values
        low, typical = values.min(0), [response.typical for response in outlook.responses]
        high = values.max(0)
        for _ in range(2):
            shares = (values - low) / np.where(high > low, high - low, typical)
            high = values[pareto_mask(shares + TRADE * shares.sum(1, keepdims=True))].max(0)
        span = np.where(high > low, high - low, typical)
        reference = high + NEAR * span
        if self.venture:
            reference = np.maximum(high + FAR * span, outlook.seen.max(0))
        elif scene.progress < EARLY:
            reference = np.maximum(high + FAR * span, np.median(outlook.seen, 0))
        if len(values) > MOST_POINTS:  # nearer to the focus, so that fewer points lie below it
            centre = values[(values < reference).all(1).argmax()]
            reach = np.sort(((values - centre) / (reference - centre)).max(1))[MOST_POINTS]
            reference = centre + max(reach, 1e-6) * (reference - centre)
        return reference

    def _offspring(self, parents: Floats, values: Floats, rng: np.random.Generator) -> Floats:
        """Points between and beyond neighbours on the front, moves along one axis, and points anywhere."""
        box, k = self.scene.box, BROOD
        a = rng.permutation(np.arange(max(4 * k, len(parents))) % len(parents))[: 4 * k]
        nearest = ((values[a, None] - values) ** 2).sum(2).argsort(1)
        b = nearest[np.arange(len(a)), np.minimum(rng.integers(1, 2 * values.shape[1] + 1, len(a)), len(parents) - 1)]
        along = np.where(rng.random(len(a)) < 0.75, rng.uniform(0.3, 0.7, len(a)), -rng.exponential(1, len(a)))
        mixed = parents[a] + along[:, None] * (parents[b] - parents[a]) * ~box.categorical
        single = parents[a[:k]]
        single[np.arange(k), rng.integers(box.d, size=k)] = rng.uniform(-0.15, 1.15, k)
        return np.vstack([mixed[k:], self._jitter(mixed[:k], 0.3, rng), single, rng.uniform(-0.1, 1.1, (k, box.d))])

    def _jitter(self, x: Floats, reach: float, rng: np.random.Generator) -> Floats:
        size = reach * np.exp(rng.uniform(-3, 0, (len(x), 1))) * ~self.scene.box.categorical
        return mutated(self.scene, x + size * rng.standard_normal(x.shape), rng)


class Outlook:
    """The m objectives' models, and the front as they see it: its points `x` (k, d) and their `values` (k, m).

    Noisy results count as the model's estimates, and pending points as its predictions. Large archives are modelled
    closely only around a random `focus`. The front's points come nearest to it first, and the first `known` are close.
    """

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        archive, noise = scene.archive, scene.noise
        data = [readings(archive, noise, j) for j in range(archive.y.shape[1])]
        usable = noise.usable[data[0].rows]
        x, y = data[0].x[usable], np.column_stack([each.y for each in data])[usable]
        on = pareto_mask(y)
        self.focus, self.seen, origin = rng.choice(x[on]), y, x[on].mean(0)
        self.responses = []
        for j, each in enumerate(data):
            prior = estimate.PRIOR if each.noisy else PRIOR
            self.responses.append(learned(scene, f"{NAME} {j}", prior, each.around(self.focus, MOST_ROWS), origin))
        self._models = [models.expecting(scene, response.model, 0.0) for response in self.responses]
        if noise.noisy or len(archive.pending):
            if noise.noisy:
                y = np.where(noise.level > 0, self.predict(x)[0], y)
            if len(archive.pending):
                x, y = np.vstack([x, archive.pending]), np.vstack([y, self.predict(archive.pending)[0]])
            on = pareto_mask(y)
        distance = np.linalg.norm(x - self.focus, axis=1)
        rows = np.flatnonzero(on)[np.argsort(distance[on], kind="stable")]
        self.x, self.values = x[rows], y[rows]
        reach = np.sort(np.linalg.norm(data[0].x - self.focus, axis=1))[MOST_ROWS // 2 :]
        self.known = int((distance[rows] <= reach[0]).sum()) if len(data[0].x) > MOST_ROWS else len(rows)

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """Means and standard deviations (k, m), in the objectives' units."""
        mean, sd = np.empty((2, len(x), len(self._models)))
        for j, (response, model) in enumerate(zip(self.responses, self._models, strict=True)):
            w, doubt = model.predict(x)
            mean[:, j], sd[:, j] = response.natural(w), doubt * response.slope(w)
        return mean, sd
