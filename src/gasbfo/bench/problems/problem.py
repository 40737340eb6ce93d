"""What a benchmark problem is, and the wrappers that make one problem from another."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.space.fidelity import Fidelity
from gasbfo.space.parameters import Float

Params = dict[str, Any]
Metrics = dict[str, float]
ValueOrMetrics = float | Mapping[str, float]
LEVEL = "level"  # the name under which a problem's function gets its fidelity's level


@dataclass(frozen=True)
class Problem:
    """A function to minimise. It takes a dict of parameters and returns a number, a mapping, or NaN for a failure."""

    space: Mapping[str, Any]
    function: Callable[[Params], ValueOrMetrics]
    optimum: float | None = 0.0
    """The least value; None takes the best that any stored run found. With several objectives, the best hypervolume."""
    objectives: tuple[str, ...] = ("value",)
    constraints: tuple[str, ...] = ()
    """Metrics that must be at most 0."""
    reference: tuple[float, ...] | None = None
    """The hypervolume's reference point, for several objectives."""
    noise: float = 0.0
    """Standard deviation of the Gaussian noise on what a method sees. Scores use the true values."""
    start_at_centre: bool = True
    shared_design: bool = True
    """If false, the methods that have an initial design of their own use it: gasbfo, Optuna and random search."""
    seed_offset: int = 0
    """Added to a run's seed, so that problems with equally many parameters do not share their random draws."""
    description: str | None = None
    """What a user would tell a language model about the problem."""
    argmin: Floats | None = None
    """Where the optimum lies in the unit box. Only simulated advisers are told."""
    fidelity: Fidelity | None = None
    """Cheaper levels, for methods that can use them. Only results at the full level are scored."""


def on_unit_box(function: Callable[[Floats], ValueOrMetrics], d: int, **fields: Any) -> Problem:
    """A problem whose function takes an array in [0, 1]^d."""
    names = [f"x{i}" for i in range(d)]
    space = {name: Float(0.0, 1.0) for name in names}
    return Problem(space, lambda params: function(np.array([params[name] for name in names])), **fields)


def on_box(
    function: Callable[[Floats], ValueOrMetrics], low: Any, high: Any, d: int, seed: int, **fields: Any
) -> Problem:
    """A function on [low, high]^d, seen through a unit box whose axes the seed permutes and mirrors."""
    rng = np.random.default_rng([seed, d, 1])
    axes, flipped = rng.permutation(d), rng.integers(2, size=d)
    low, high = np.asarray(low, float), np.asarray(high, float)
    return on_unit_box(lambda u: function(low + (high - low) * np.abs(flipped - u[axes])), d, **fields)


def shifted(function: Callable[[Floats], float], reach: float, d: int, seed: int) -> Callable[[Floats], float]:
    """Move the optimum by up to `reach` along each axis."""
    offset = np.random.default_rng([seed, d, 2]).uniform(-reach, reach, d)
    return lambda x: function(x - offset)


def rotated(function: Callable[[Floats], float], d: int, seed: int) -> Callable[[Floats], float]:
    """Turn the function about the origin."""
    turn, _ = np.linalg.qr(np.random.default_rng([seed, d, 3]).normal(size=(d, d)))
    return lambda x: function(turn @ x)


def padded(problem: Problem, d: int, seed: int) -> Problem:
    """Hide a unit-box problem among `d` parameters, of which the others do nothing."""
    active = np.random.default_rng([seed, d, 4]).choice(d, len(problem.space), replace=False)
    return on_unit_box(lambda u: _at(problem, u[active]), d, optimum=problem.optimum)


def noisy(problem: Problem, level: float, seed: int) -> Problem:
    """Add noise of `level` times the function's standard deviation over its unit box."""
    sample = np.random.default_rng([seed, 5]).random((500, len(problem.space)))
    return replace(problem, noise=level * float(np.std([_at(problem, u) for u in sample])))


def failing(problem: Problem, argmin: Floats, seed: int) -> Problem:
    """Make a ball fail that covers a third of the unit box and comes within 0.02 of `argmin`."""
    rng = np.random.default_rng([seed, 6])
    inwards = 0.5 - argmin
    normal = inwards / np.linalg.norm(inwards) + 0.3 * rng.normal(size=len(argmin)) / np.sqrt(len(argmin))
    normal /= np.linalg.norm(normal)
    edge = argmin + 0.02 * normal

    def curvature(u: Floats) -> Floats:
        """Of the ball through `u` that touches the edge. A point lies inside all flatter ones."""
        return 2 * (u - edge) @ normal / np.sum((u - edge) ** 2, axis=-1)

    limit = np.quantile(curvature(rng.random((20_000, len(argmin)))), 2 / 3)
    return on_unit_box(
        lambda u: np.nan if curvature(u) > limit else _at(problem, u), len(argmin), optimum=problem.optimum
    )


def _at(problem: Problem, u: Floats) -> Any:
    return problem.function(dict(zip(problem.space, u, strict=True)))
