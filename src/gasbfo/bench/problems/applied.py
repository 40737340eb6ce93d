"""Continuous problems from practice: controller gains, curve fits, bounded least squares, engineering designs."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import solve_discrete_are
from scipy.optimize import lsq_linear

from gasbfo.arrays import Floats
from gasbfo.bench.problems.problem import Metrics, Problem, on_box


def pid(seed: int) -> Problem:
    """Log gains of a PID loop around three lags and a dead time, scored by the step response's time-weighted error."""

    def weighted_error(log_gains: Floats) -> float:
        kp, ki, kd = (10.0**log_gains).tolist()
        dt, controls = 0.05, [0.0] * 10
        first = second = output = integral = total = 0.0
        for step in range(600):
            error, slope = 1 - output, (second - output) / 0.5
            integral += dt * error
            controls.append(min(max(kp * error + ki * integral - kd * slope, -4.0), 4.0))
            output += dt * slope
            second += dt * (first - second)
            first += dt * (controls[step] - first) / 2
            total += step * dt * abs(error) * dt
        return total

    return on_box(weighted_error, -2, 1.5, 3, seed, optimum=3.19272208)


def feedback(seed: int) -> Problem:
    """The eight gains of a state feedback, by the log of its quadratic cost over that of the Riccati solution."""
    rng = np.random.default_rng([seed, 11])
    plant, inputs = np.eye(4) + 0.1 * rng.normal(size=(4, 4)), 0.1 * rng.normal(size=(4, 2))
    least = solve_discrete_are(plant, inputs, np.eye(4), np.eye(2))
    best = np.linalg.solve(np.eye(2) + inputs.T @ least @ inputs, inputs.T @ least @ plant)

    def log_cost(x: Floats) -> float:
        gains, cost = x.reshape(2, 4), least
        closed = plant - inputs @ gains
        for _ in range(30):
            cost = np.eye(4) + gains.T @ gains + closed.T @ cost @ closed
        return float(np.log(np.trace(cost) / np.trace(least)))

    reach = 1.5 * np.abs(best).max()
    return on_box(log_cost, -reach, reach, 8, seed)


def _fit(model: Callable[[Floats], Floats], low: Sequence[float], high: Sequence[float], seed: int) -> Problem:
    """Recover a model's parameters from its output: the squared error, in percent of the output's variance."""
    shares = np.random.default_rng([seed, 12]).uniform(0.15, 0.85, len(low))
    offsets = np.subtract(high, low) * shares
    truth = np.add(low, offsets)
    data = model(truth)
    return on_box(lambda x: 100 * np.mean((model(x) - data) ** 2) / np.var(data), low, high, len(low), seed)


def decay_fit(seed: int) -> Problem:
    """Two exponential decays and a background."""
    t = np.geomspace(0.01, 30, 60)
    return _fit(
        lambda x: x[0] * np.exp(-t / 10 ** x[1]) + x[2] * np.exp(-t / 10 ** x[3]) + x[4],
        [0, -2, 0, -0.5, -1],
        [5, 0.5, 5, 1.5, 1],
        seed,
    )


def peaks_fit(seed: int) -> Problem:
    """Height, place and width of three overlapping spectral lines."""
    t = np.linspace(0, 10, 120)[:, None]
    low, high = np.repeat([0, 0, 0.2], 3).tolist(), np.repeat([3, 10, 1.5], 3).tolist()
    return _fit(lambda x: np.exp(-0.5 * ((t - x[3:6]) / x[6:]) ** 2) @ x[:3], low, high, seed)


def predator_fit(seed: int) -> Problem:
    """The four rates of the Lotka-Volterra equations, from both log populations."""

    def populations(rates: Floats) -> Floats:
        birth, predation, growth, death = rates
        prey, predators, path = 1.0, -0.5, []
        for _ in range(200):
            prey += 0.05 * (birth - predation * np.exp(predators))
            predators += 0.05 * (growth * np.exp(prey) - death)
            path.append((prey, predators))
        return np.array(path)

    return _fit(populations, [0.3] * 4, [2.0] * 4, seed)


def bounded_fit(seed: int) -> Problem:
    """Least squares with correlated columns, where about half of the 14 coefficients end on a bound."""
    rng = np.random.default_rng([seed, 13])
    columns = rng.normal(size=(40, 14)) + rng.normal(size=(40, 1))
    data = columns @ rng.uniform(-0.5, 1.5, 14)
    least = 2 * lsq_linear(columns, data, bounds=(0, 1), method="bvls").cost
    return on_box(lambda x: np.sum((columns @ x - data) ** 2), 0, 1, 14, seed, optimum=least)


def _design(
    model: Callable[..., Sequence[float]], low: Sequence[float], high: Sequence[float], least: float, seed: int
) -> Problem:
    """A model that returns a cost and then its constraints. The cost is given in units of the least known."""
    names = tuple(f"g{i}" for i in range(len(model(*high)) - 1))

    def metrics(x: Floats) -> Metrics:
        cost, *limits = model(*x)
        return {"value": cost / least, **dict(zip(names, limits, strict=True))}

    return on_box(metrics, low, high, len(low), seed, optimum=1.0, constraints=names)


def welded_beam(seed: int) -> Problem:
    def model(weld: float, length: float, height: float, width: float) -> Sequence[float]:
        load, span, young, shear = 6000, 14, 30e6, 12e6
        direct = load / (np.sqrt(2) * weld * length)
        radius = np.hypot(length, weld + height) / 2
        inertia = 2 * np.sqrt(2) * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
        torsion = load * (span + length / 2) * radius / inertia
        buckling = 4.013 * young * height * width**3 / (6 * span**2)
        buckling *= 1 - height / (2 * span) * np.sqrt(young / (4 * shear))
        return (
            1.10471 * weld**2 * length + 0.04811 * height * width * (span + length),
            np.sqrt(direct**2 + direct * torsion * length / radius + torsion**2) / 13_600 - 1,
            6 * load * span / (width * height**2) / 30_000 - 1,
            4 * load * span**3 / (young * height**3 * width) / 0.25 - 1,
            1 - buckling / load,
            weld - width,
        )

    return _design(model, [0.125, 0.1, 0.1, 0.1], [2, 10, 10, 2], 1.724852, seed)


def pressure_vessel(seed: int) -> Problem:
    def model(shell: float, head: float, radius: float, length: float) -> Sequence[float]:
        material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
        return (
            material + shell**2 * (3.1661 * length + 19.84 * radius),
            0.0193 * radius - shell,
            0.00954 * radius - head,
            1 - np.pi * radius**2 * (length + 4 * radius / 3) / 1_296_000,
        )

    return _design(model, [0.0625, 0.0625, 10, 10], [6.1875, 6.1875, 200, 200], 5885.3328, seed)


def spring(seed: int) -> Problem:
    def model(wire: float, coil: float, turns: float) -> Sequence[float]:
        return (
            (turns + 2) * coil * wire**2,
            1 - coil**3 * turns / (71_785 * wire**4),
            coil * (4 * coil - wire) / (12_566 * wire**3 * (coil - wire)) + 1 / (5108 * wire**2) - 1,
            1 - 140.45 * wire / (coil**2 * turns),
            (wire + coil) / 1.5 - 1,
        )

    return _design(model, [0.05, 0.25, 2], [0.2, 1.3, 15], 0.01266523, seed)
