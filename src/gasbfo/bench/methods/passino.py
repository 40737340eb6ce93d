"""Passino's bacterial foraging optimisation, with the design as its cells and its loops scaled to the budget."""

import math

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.bench.run import Run

DISPERSALS, REPRODUCTIONS, SWIMS = 2, 4, 4
DISPERSAL_CHANCE = 0.25
SIDE = 30  # of the domain for which the swarming term's widths are stated
EVALUATIONS_A_MOVE = 2  # a tumble, and on average about one swim


def forage(run: Run, step: float = 0.05) -> None:
    """`step` is a share of the unit box's diagonal."""
    cells, values = run.start()
    n, length = len(cells), step * math.sqrt(run.d)
    moves = math.ceil(run.left / (DISPERSALS * REPRODUCTIONS * n * EVALUATIONS_A_MOVE))
    while run.left:
        for _ in range(REPRODUCTIONS):
            health = np.zeros(n)
            for i in list(range(n)) * moves:
                health[i] += _chemotaxis(run, cells, values, i, length)
            parents = np.resize(np.argsort(health)[: n // 2], n)
            cells, values = cells[parents], values[parents]
        for i in np.flatnonzero(run.rng.random(n) < DISPERSAL_CHANCE).tolist():
            cells[i] = run.rng.random(run.d)
            values[i] = run.value(cells[i])


def _chemotaxis(run: Run, cells: Floats, values: Floats, i: int, length: float) -> float:
    """Tumble cell `i` in place, and swim on while its cost falls. Returns its last cost."""
    direction = run.rng.normal(size=run.d)
    cost = values[i] + _swarming(cells, i)
    for _ in range(1 + SWIMS):
        cells[i] = np.clip(cells[i] + length * direction / np.linalg.norm(direction), 0, 1)
        values[i] = run.value(cells[i])
        cost, last = values[i] + _swarming(cells, i), cost
        if cost >= last:
            break
    return cost


def _swarming(cells: Floats, i: int) -> float:
    squared = np.sum((SIDE * (cells - cells[i])) ** 2, axis=1)
    return 0.1 * np.sum(np.exp(-10 * squared) - np.exp(-0.2 * squared))
