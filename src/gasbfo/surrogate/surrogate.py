"""The one object that predicts everything about a point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.gp.prior import Prior
from gasbfo.gp.regression import GP, Prediction
from gasbfo.surrogate.constraints import Constraint, fit_constraints
from gasbfo.surrogate.fitter import Fitter
from gasbfo.surrogate.observations import Observations
from gasbfo.surrogate.training import TrainingSet

MOST_PENDING = 100  # the latest ones are conditioned on, so that a model stays small however large the batch


@dataclass(frozen=True)
class Posterior:
    """What is predicted of the points x (m, d)."""

    x: Floats
    objectives: list[Prediction]
    violation: Floats  # (m, k) the mean for each constraint, which is met at or below 0
    violation_sd: Floats  # (m, k)

    @property
    def objective(self) -> Prediction:
        return self.objectives[0]


@dataclass(frozen=True)
class Surrogate:
    """A model of each outcome: of the objectives with their noise, and of the limited metrics and failure."""

    objectives: tuple[GP, ...]
    constraints: tuple[Constraint, ...] = ()

    @classmethod
    def fit(
        cls,
        fitter: Fitter,
        name: str,
        prior: Prior,
        objectives: Sequence[TrainingSet],
        centre: Floats,
        *,
        unit: float = 1.0,
        limited_by: Observations | None = None,
    ) -> Surrogate:
        """The surrogate around `centre` (d,), whose lengthscales count in `unit`. The fitter knows it by `name`.

        It models the constraints and failures in `limited_by`, if that is given.
        """
        names = [name, *(f"{name} {j}" for j in range(1, len(objectives)))]
        models = (fitter.fit(key, prior, data, centre, unit) for key, data in zip(names, objectives, strict=True))
        return cls(tuple(models), fit_constraints(fitter, limited_by, centre) if limited_by else ())

    @property
    def objective(self) -> GP:
        return self.objectives[0]

    def predict(self, x: Floats) -> Posterior:
        violation, sd = np.empty((2, len(x), len(self.constraints)))
        for k, constraint in enumerate(self.constraints):
            violation[:, k], sd[:, k] = constraint.predict(x)
        return Posterior(x, [Prediction(gp, x) for gp in self.objectives], violation, sd)

    def condition_on(self, pending: Floats, incumbent: float = -np.inf) -> Surrogate:
        """The surrogate once the `pending` points (p, d) have turned out as predicted, so that a batch spreads out.

        No fantasy beats the `incumbent` or the best result, or the batch would gather around it.
        """
        if not len(pending := pending[-MOST_PENDING:]):
            return self
        models = []
        for gp in self.objectives:
            fantasies = np.maximum(Prediction(gp, pending).unwarped(), max(incumbent, gp.warp.low))
            models.append(gp.condition_on(pending, fantasies))
        return replace(self, objectives=tuple(models))
