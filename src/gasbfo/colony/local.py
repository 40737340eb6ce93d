"""The strain of precision: a warped model of the nearest results, in a metric that it learns."""

import numpy as np

from gasbfo.arrays import Floats, Ints
from gasbfo.colony import models
from gasbfo.colony.climb import Climb, mutated
from gasbfo.colony.newton import newton_step
from gasbfo.colony.strain import Offer, Strain
from gasbfo.surrogate.kernel import Prior

PRIOR = Prior(length=1.1, nugget=-9.0, warp=0.3, rotation=2.5, evenness=3.5, firmness=0.15)
APPETITE = 2.2
BOLDNESS = 2.0
NEIGHBOURS = 1.5  # for each dimension: how many results the trust region holds
WIDEST = 0.15  # its largest radius, as a share of the box's diagonal
SHRINK = 0.78  # its shrinking with each miss, once there have been many
AGENTS = 70
REACHES = (0.75, 0.5, 0.35, 0.2)  # of each further generation's steps, in radii


class Local(Strain):
    """Closes in on the best point with a model of its neighbours, along the valley that they lie in."""

    name = "local"
    prior = PRIOR

    def appetite(self) -> float:
        return APPETITE

    def offer(self, rng: np.random.Generator) -> Offer:
        return self.descend(int(self.scene.ranked[0]), rng)[0].offer()

    def neighbours(self, distance: Floats) -> Ints:
        """The rows to model, nearest first: enough for a quadratic, within a cap."""
        d = self.scene.box.d
        return models.nearest(self.scene, distance)[: min(max(14 * d + 10, 3 * (d + 1) * (d + 2) // 4), models.LARGEST)]

    def misses(self, row: int) -> int:
        """Its results since that row which were worse."""
        later = zip(self.scene.archive.source[row + 1 :], self.scene.values.y[row + 1 :], strict=True)
        return sum(source == self.name and y > 0 for source, y in later)

    def radius(self, row: int, distances: Floats) -> float:
        """It follows the neighbours in as they crowd, and holds more of them while evaluations are ample."""
        d = self.scene.box.d
        held = int(NEIGHBOURS * d * np.clip(self.scene.remaining / (10 * d), 0.5, 8) ** 0.5) + 2
        radius = min(distances[min(held, len(distances) - 1)], WIDEST * d**0.5)
        return max(radius * SHRINK ** (max(self.misses(row) - d / 2 - 2, 0) % 8), 1e-10)

    def descend(self, row: int, rng: np.random.Generator) -> tuple[Climb, float]:
        """Candidates around a row of the archive, and the worth of one unit of their price, in Values.y."""
        scene, archive = self.scene, self.scene.archive
        kernel = models.kernel_of(scene, self.prior)
        logs, directions = kernel.metric(models.hyperparameters(scene, self.name, kernel))
        stretch = np.exp(logs - logs.mean())
        embedded = kernel.embed(archive.x)
        distance = np.linalg.norm((embedded - embedded[row]) @ (directions / stretch), axis=1)
        rows = self.neighbours(distance)
        middle = max(float(distance[rows[len(rows) // 2]]), 1e-12)
        y, typical = models.relative(scene.values.objective[rows])
        own = (scene.values.objective[row] - scene.values.objective[rows].min()) / typical
        fading = (distance[rows] / middle) ** 4 + 1e-3  # what a local model cannot explain grows with distance
        unit = 2 * middle / scene.box.d**0.5
        model = models.learn(scene, self.name, kernel, archive.x[rows], y, archive.x[row], unit, fading)
        model = models.expecting(scene, model, own)

        axes = directions[kernel.label == 0]
        climb = Climb(scene, model, float(model.warp(own)), scene.box.snap(archive.x[row]), BOLDNESS)
        _swarm(climb, axes / stretch, axes * stretch, self.radius(row, distance[rows]), rng)
        return climb, ((model.offset or 0) + own) * typical


def _swarm(climb: Climb, shape: Floats, inverse: Floats, radius: float, rng: np.random.Generator) -> None:
    """Search the trust region, in which |step @ shape| <= radius, starting along the Newton step."""
    scene, box, model, centre = climb.scene, climb.scene.box, climb.model, climb.anchor
    moving = box.free & ~box.categorical & box.active(centre)
    metric, spread = shape @ shape.T, inverse.T * moving / max(moving.sum(), 1) ** 0.5

    def scatter(x: Floats, reach: float) -> Floats:
        lengths = radius * reach * np.exp(rng.uniform(-2, 0, (len(x), 1)))
        away = x - centre + lengths * rng.standard_normal((len(x), len(spread))) @ spread
        size = np.linalg.norm((away * moving) @ shape, axis=1, keepdims=True)
        return mutated(scene, centre + away / np.where(moving, np.maximum(size / radius, 1), 1), rng)

    step = newton_step(model.gradient(centre[None])[0], model.hessian(centre), metric, centre, moving, radius)
    line = centre + np.array([[1.0], [0.7], [0.4], [0.15]]) * step
    climb.add(np.vstack([line, scatter(line[np.arange(AGENTS) % len(line)], 1.0)]))
    climb.follow_limits(metric, moving, radius)
    for reach in REACHES:
        climb.add(scatter(climb.parents(AGENTS), reach))
