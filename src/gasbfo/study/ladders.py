"""From a study's fidelity and steps to the rungs that its search chooses from, and the rows that it learns from."""

import math
from collections.abc import Iterator

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.store.definition import Definition
from gasbfo.store.trial import Point, Trial
from gasbfo.surrogate.ladder import FULL, Rung

# The rungs on a range and among the steps, as shares of a full evaluation. Below the first, start-up dominates the
# cost, and a model has learnt too little to be ranked.
SHARES = (0.1, 0.3)


class Rungs:
    """Those of one definition."""

    def __init__(self, definition: Definition) -> None:
        self._definition, levels, steps = definition, definition.space.fidelity, definition.steps or 1
        self._stops = sorted({max(round(share * steps), 1) for share in SHARES} - {steps})
        cheaper = levels.cheaper(SHARES) if levels else []
        costs = [levels.cost(level) for level in cheaper] if levels else []
        self._least = min(costs, default=SHARES[0]), min(self._stops, default=SHARES[0]) / steps
        by_level = [Rung(cost, self.depths(cost, 1.0), level=level) for level, cost in zip(cheaper, costs, strict=True)]
        by_step = [Rung(step / steps, self.depths(1.0, step / steps), step=step) for step in self._stops]
        self.all = (*sorted(by_level + by_step, key=lambda rung: rung.cost), FULL)

    def offered(self, held: Point, *, full: bool) -> tuple[Rung, ...]:
        """What an ask may choose from. A level that it holds leaves no choice."""
        levels, cost = self._definition.space.fidelity, self._definition.level_cost(held)
        if levels and cost < 1:
            return (Rung(cost, self.depths(cost, 1.0), level=held[levels.name]),)
        if full:
            return (FULL,)
        return tuple(rung for rung in self.all if rung.level is None or not (levels and levels.name in held))

    def depths(self, level_cost: float, step_share: float) -> tuple[float, float]:
        return math.log(level_cost) / math.log(self._least[0]), math.log(step_share) / math.log(self._least[1])

    def planned(self, trial: Trial) -> tuple[float, tuple[float, float]]:
        """What a pending trial is expected to cost, and the depths at which it will end."""
        steps, level_cost = self._definition.steps or 1, self._definition.level_cost(trial.point)
        share = min((step for step, cutoff in trial.cutoffs.items() if cutoff is None), default=steps) / steps
        return level_cost * share, self.depths(level_cost, share)

    def steps_of(self, trial: Trial) -> Iterator[tuple[tuple[float, float], Floats]]:
        """The depths and the loss (1,) of a trial's first report on each rung, and of its last one if it was pruned."""
        if not (steps := self._definition.steps):
            return
        reached = [next((step for step in trial.reports if step >= stop), steps) for stop in self._stops]
        kept = {step for step in reached if step < steps}
        if trial.state == "pruned":
            kept.add(max(trial.reports))
        for step in sorted(kept):
            depths = self.depths(self._definition.level_cost(trial.point), min(max(step, 1) / steps, 1.0))
            yield depths, self._definition.goals.signs * np.array([trial.reports[step]])
