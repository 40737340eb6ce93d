"""Problems with two and three objectives, whose best hypervolume is known."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.bench.problems.problem import Problem, on_box
from gasbfo.extras import needs_extra

with needs_extra("bench"):
    from moocore import hypervolume


def _problem(
    losses: Callable[[Floats], Any], d: int, reference: Sequence[float], best: float, seed: int, box: Any = (0, 1)
) -> Problem:
    names = tuple(f"f{i}" for i in range(len(reference)))
    return on_box(
        lambda x: dict(zip(names, losses(x), strict=True)),
        box[0],
        box[1],
        d,
        seed,
        optimum=best,
        objectives=names,
        reference=tuple(reference),
    )


def zdt(power: float, d: int, seed: int) -> Problem:
    """ZDT1 (power 0.5, convex) and ZDT2 (power 2, concave), with the Pareto set moved off the bounds."""
    target = np.random.default_rng([seed, 21]).uniform(0.15, 0.85, d - 1)

    def losses(x: Floats) -> Any:
        distance = 1 + 9 * np.mean((x[1:] - target) ** 2)
        return x[0], distance * (1 - (x[0] / distance) ** power)

    return _problem(losses, d, (1.1, 1.1), 0.21 + 1 / (1 + power), seed)


def dtlz2(seed: int) -> Problem:
    """Three objectives in six dimensions. The front is an eighth of a sphere."""
    target = np.random.default_rng([seed, 22]).uniform(0.15, 0.85, 4)

    def losses(x: Floats) -> Any:
        (cos_a, cos_b), (sin_a, sin_b) = np.cos(x[:2] * np.pi / 2), np.sin(x[:2] * np.pi / 2)
        return (1 + np.sum((x[2:] - target) ** 2)) * np.array([cos_a * cos_b, cos_a * sin_b, sin_a])

    return _problem(losses, 6, (1.1,) * 3, 1.1**3 - np.pi / 6, seed)


def truss(seed: int) -> Problem:
    """Volume against displacement of a four-bar truss, by the bars' cross-sections."""
    root = np.sqrt(2)
    low, lengths, loads = np.array([1, root, root, 1]), np.array([2, root, root, 1]), 2 * np.array([1, root, -root, 1])

    def losses(x: Floats) -> Any:
        return 200 * x @ lengths, 0.01 * (1 / x) @ loads

    # Each weighted sum of the two is least at these sections.
    sections = np.sqrt(np.geomspace(0.3, 12, 5000)[:, None] * np.maximum(loads, 0) / lengths).clip(low, 3)
    front = np.column_stack(losses(sections))
    reference = _beyond(front)
    return _problem(losses, 4, reference, hypervolume(front, ref=reference), seed, (low, 3))


def bowls(seed: int) -> Problem:
    """Three quadratic bowls in five dimensions, each with its own centre and scales."""
    rng = np.random.default_rng([seed, 23])
    centres, scales = rng.uniform(0.1, 0.9, (3, 5)), 10 ** rng.uniform(-0.5, 0.5, (3, 5))

    def losses(x: Floats) -> Any:
        return np.sum(scales * (x[..., None, :] - centres) ** 2, axis=-1)

    weights = rng.dirichlet([0.7] * 3, 50_000)
    front = losses(weights @ (scales * centres) / (weights @ scales))
    reference = _beyond(front)
    return _problem(losses, 5, reference, hypervolume(front, ref=reference), seed)


def _beyond(front: Floats) -> list[float]:
    return (front.max(axis=0) + 0.1 * np.ptp(front, axis=0)).tolist()
