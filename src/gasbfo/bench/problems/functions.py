"""Closed-form test functions, on their usual domains."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.bench.problems.problem import Problem, on_box, rotated, shifted

_HARTMANN_WIDTHS = {
    3: np.array([[3, 10, 30], [0.1, 10, 35]] * 2),
    6: np.array(
        [
            [10, 3, 17, 3.5, 1.7, 8],
            [0.05, 10, 17, 0.1, 8, 14],
            [3, 3.5, 1.7, 10, 17, 8],
            [17, 8, 0.05, 10, 0.1, 14],
        ]
    ),
}
_HARTMANN_WELLS = {
    3: np.array([[0.3689, 0.117, 0.2673], [0.4699, 0.4387, 0.747], [0.1091, 0.8732, 0.5547], [0.0381, 0.5743, 0.8828]]),
    6: np.array(
        [
            [0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886],
            [0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991],
            [0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.665],
            [0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381],
        ]
    ),
}
_SHEKEL_WELLS = np.tile([[4, 4], [1, 1], [8, 8], [6, 6], [3, 7]], 2)


def _ranks(x: Floats) -> Floats:
    return np.arange(1.0, x.size + 1)


def hartmann(x: Floats) -> float:
    distances = np.sum(_HARTMANN_WIDTHS[x.size] * np.square(x - _HARTMANN_WELLS[x.size]), axis=1)
    return -np.dot([1, 1.2, 3, 3.2], np.exp(-distances))


def michalewicz(x: Floats) -> float:
    return -np.dot(np.sin(x), np.sin(_ranks(x) * x * x / np.pi) ** 20)


def rastrigin(x: Floats) -> float:
    return 10 * x.size + x @ x - 10 * np.cos(2 * np.pi * x).sum()


def ackley(x: Floats) -> float:
    funnel, ripple = np.sqrt(x @ x / x.size), np.cos(2 * np.pi * x).mean()
    return 20 * (1 - np.exp(-funnel / 5)) + np.e - np.exp(ripple)


def rosenbrock(x: Floats) -> float:
    across, along = x[1:] - np.square(x[:-1]), x[:-1] - 1
    return float(100 * across @ across + along @ along)


def levy(x: Floats) -> float:
    z = (x - 1) / 4
    ripples = np.append(10 * np.sin(np.pi * z[:-1] + 1) ** 2, np.sin(2 * np.pi * z[-1]) ** 2)
    return np.sin(np.pi * z[0]) ** 2 + np.square(z) @ (1 + ripples)


def zakharov(x: Floats) -> float:
    ridge = np.square(_ranks(x) @ x / 2)
    return x @ x + ridge * (1 + ridge)


def dixon_price(x: Floats) -> float:
    residuals = np.append(x[0] - 1, 2 * np.square(x[1:]) - x[:-1])
    return _ranks(x) @ np.square(residuals)


def branin(x: Floats) -> float:
    a, b = x
    return (b - 5.1 * (a / (2 * np.pi)) ** 2 + 5 * a / np.pi - 6) ** 2 + (10 - 1.25 / np.pi) * np.cos(a) + 10


def goldstein_price(x: Floats) -> float:
    s, t = x[0] + x[1], 2 * x[0] - 3 * x[1]
    return (1 + (s + 1) ** 2 * (19 - 14 * s + 3 * s * s)) * (30 + t * t * (18 - 16 * t + 3 * t * t))


def shekel(x: Floats) -> float:
    return -np.sum(1 / (np.square(x - _SHEKEL_WELLS).sum(axis=1) + np.array([0.1, 0.2, 0.2, 0.4, 0.4])))


def styblinski_tang(x: Floats) -> float:
    return np.sum(x**4 - 16 * x**2 + 5 * x) / 2


def griewank(x: Floats) -> float:
    return float(1 + x @ x / 4000 - np.prod(np.cos(x / np.sqrt(_ranks(x)))))


def powell(x: Floats) -> float:
    a, b, c, d = x.reshape(-1, 4).T
    return np.sum((a + 10 * b) ** 2 + 5 * (c - d) ** 2 + (b - 2 * c) ** 4 + 10 * (a - d) ** 4)


def salomon(x: Floats) -> float:
    radius = np.sqrt(x @ x)
    return 1 - np.cos(2 * np.pi * radius) + radius / 10


def chain(x: Floats) -> float:
    """Beads tied to their neighbours and, softly, to the origin."""
    return np.sum(np.square(np.diff(x))) + np.sum(np.log(np.cosh(x)))


@dataclass(frozen=True)
class Classic:
    """A function with its domain. Calling it with a seed gives a problem."""

    function: Callable[[Floats], float]
    d: int
    low: float | tuple[float, ...]
    high: float | tuple[float, ...]
    optimum: float = 0.0
    shift: float = 0.0
    """How far a seed may move an optimum that would otherwise lie at the centre or on the diagonal."""
    rotate: bool = False

    def __call__(self, seed: int) -> Problem:
        function = rotated(self.function, self.d, seed) if self.rotate else self.function
        function = shifted(function, self.shift, self.d, seed)
        return on_box(function, self.low, self.high, self.d, seed, optimum=self.optimum)


PAPER_FUNCTIONS = {
    "hartmann3": Classic(hartmann, 3, 0, 1, -3.862779787332663),
    "hartmann6": Classic(hartmann, 6, 0, 1, -3.322368011415514),
    "michalewicz10": Classic(michalewicz, 10, 0, np.pi, -9.66015171564),
    "rastrigin10": Classic(rastrigin, 10, -5.12, 5.12, shift=2.56, rotate=True),
    "ackley10": Classic(ackley, 10, -32.768, 32.768, shift=16.384),
    "ackley20": Classic(ackley, 20, -32.768, 32.768, shift=16.384),
    "rosenbrock10": Classic(rosenbrock, 10, -5, 10, shift=3.75),
    "levy10": Classic(levy, 10, -10, 10, shift=5),
    "zakharov20": Classic(zakharov, 20, -5, 10, shift=3.75),
    "dixonprice20": Classic(dixon_price, 20, -10, 10, shift=5),
}
OTHER_FUNCTIONS = {
    "branin2": Classic(branin, 2, (-5, 0), (10, 15), 1.25 / np.pi),
    "goldstein2": Classic(goldstein_price, 2, -2, 2, 3.0, shift=0.5),
    "shekel4": Classic(shekel, 4, 0, 10, -10.1531996790582, shift=1),
    "styblinski4": Classic(styblinski_tang, 4, -5, 5, -39.16616570377142 * 4, shift=0.5),
    "styblinski7": Classic(styblinski_tang, 7, -5, 5, -39.16616570377142 * 7, shift=0.5),
    "salomon6": Classic(salomon, 6, -20, 20, shift=10),
    "griewank12": Classic(griewank, 12, -600, 600, shift=300),
    "powell16": Classic(powell, 16, -4, 5, shift=2),
    "chain50": Classic(chain, 50, -2, 2, shift=1),
}
