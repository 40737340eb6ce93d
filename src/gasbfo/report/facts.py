"""One consistent reading of a study, and the arrays that several sections need."""

from functools import cached_property

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.report.magnitude import unit_of
from gasbfo.report.model import Model, learn
from gasbfo.report.rounding import Rounding
from gasbfo.result import Readable
from gasbfo.space.box import Box
from gasbfo.space.constraints.forms import Text
from gasbfo.space.space import Space
from gasbfo.store.history import COST_DIGITS
from gasbfo.store.trial import Trial
from gasbfo.surrogate.forecast import Forecaster
from gasbfo.surrogate.magnitudes import without_penalties


class Facts:
    """Arrays have a row for each of `done`: the finished trials that have a place in today's space, in order.

    Pruned trials and those at a cheaper level are not among them, but only among `tried`.
    """

    def __init__(self, study: Readable) -> None:
        self.definition, self.result, self.events, archive, self.progress, self.running, self.path = study.snapshot()
        self.space, self.goals, self.trials = self.definition.space, self.definition.goals, self.result.trials
        self.done = [self.trials[number] for number in archive.number]
        self.number, self.x, self.loss = archive.number, archive.x, archive.y
        self.values = self.loss * self.goals.signs  # (n, m) in the user's sign; NaN for a failure
        self.complete = np.isfinite(self.loss).all(1)  # every objective is known
        self.failed = np.array([trial.state == "failed" for trial in self.done], dtype=bool)
        self.feasible = np.array([trial.feasible for trial in self.done], dtype=bool)
        self.several = len(self.goals.names) > 1
        self.full = "full " * self.definition.has_cheap_trials  # before "results", where there are others too
        self._on_parameters = [each.label for each in self.space.constraints if isinstance(each, Text)]
        self.constraints = [*self.goals.constraints, *self._on_parameters]  # those that are text
        self.rounding = Rounding(self.space, self.constraints)
        self._related = archive.related
        self._forecasters: dict[str, Forecaster] = {}
        self._models: dict[str, Model | None] = {}

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {trial.number: row for row, trial in enumerate(self.done)}

    def row(self, trial: Trial) -> int:
        return self._rows[trial.number]

    @cached_property
    def tried(self) -> list[Trial]:
        """`done`, and the trials that ended on a lower rung, in order."""
        finished = (trial for trial in self.trials if trial.state in ("complete", "pruned", "failed"))
        cheap = [t for t in finished if (t.cost < 1 or t.state == "pruned") and t.number not in self._rows]
        placed = [trial for trial in cheap if self.space.encodable(trial.point)]
        return sorted(self.done + placed, key=lambda trial: trial.order or 0) if placed else self.done

    @cached_property
    def tried_x(self) -> Floats:
        return self.space.encode([trial.point for trial in self.tried])

    @cached_property
    def tried_spent(self) -> Floats:
        """The cost so far after each of `tried`, in full evaluations."""
        return np.cumsum([trial.cost for trial in self.tried], dtype=float).round(COST_DIGITS)

    @cached_property
    def spent(self) -> Floats:
        """(n,) the same for the rows."""
        by_number = dict(zip((trial.number for trial in self.tried), self.tried_spent.tolist(), strict=True))
        return np.array([by_number[trial.number] for trial in self.done])

    @property
    def cost(self) -> float:
        return float(self.tried_spent[-1]) if self.tried else 0.0

    def leader(self, objective: int = 0) -> int:
        """The row of the recommended trial, or of the best in this objective, feasible if any is."""
        if self.result.recommended:
            return self.row(self.result.recommended)
        among = self.feasible if self.feasible.any() else self.complete
        return int(np.where(among, self.loss[:, objective], np.inf).argmin())

    @cached_property
    def outages(self) -> dict[int, str]:
        """The trials that were lost to an outage and are still dropped, each with its outage's error."""
        events = (event.data for event in self.events if event.kind == "outage")
        lost = {number: outage["error"] for outage in events for number in outage["trials"]}
        return {
            trial.number: lost[trial.number]
            for trial in self.trials
            if trial.number in lost and trial.state == "dropped"
        }

    @cached_property
    def capped(self) -> Floats:
        """`loss`, with penalties such as 1e50 brought down to just behind the other values."""
        capped = self.loss.copy()
        if self.complete.any():
            capped[self.complete] = np.transpose([_capped(column) for column in self.loss[self.complete].T])
        return capped

    @cached_property
    def units(self) -> Floats:
        """(m,) the power of ten in which each objective is modelled and drawn. It is 1 but for extreme values."""
        return np.array([unit_of(column[self.complete]) for column in self.capped.T])

    @cached_property
    def tamed(self) -> Floats:
        """`capped` in `units`, where no sum or square overflows."""
        return self.capped / self.units

    @cached_property
    def record(self) -> Floats:
        """(n,) the lowest feasible loss so far in the first objective; inf until there is one."""
        counted = np.where(self.feasible, self.loss[:, 0], np.inf)
        return np.minimum.accumulate(counted)

    @cached_property
    def gains(self) -> Bools:
        """(n,) the trials that set a record, or with several objectives, those on the front.

        As in the accounts of advice, a record must also beat the whole design: coming before it is no merit.
        """
        if self.several:
            return np.isin(self.number, [trial.number for trial in self.result.pareto])
        design = np.array([trial.source == "design" for trial in self.done], dtype=bool)
        bar = self.loss[design & self.feasible, 0].min(initial=np.inf)
        return (self.record < np.append(np.inf, self.record[:-1])) & (design | (self.record < bar))

    @cached_property
    def box(self) -> Box:
        """At the full level, under the constraints that a file can hold, so that none of the user's functions runs."""
        return Space(self.space.parameters, self._on_parameters).box(self.space.at_full_level({}))

    def forecaster(self, metric: str) -> Forecaster:
        if metric not in self._forecasters:
            self._forecasters[metric] = Forecaster(self.definition, self.trials, metric, self._related)
        return self._forecasters[metric]

    def model(self, metric: str) -> Model | None:
        """None while there is too little to learn from."""
        if metric not in self._models:
            forecaster, names = self.forecaster(metric), self.goals.names
            if metric in names:
                sign, unit = self.goals.signs[names.index(metric)], self.units[names.index(metric)]
            else:
                sign, unit = 1.0, unit_of(forecaster.modelled) if forecaster.settings else 1.0
            self._models[metric] = learn(forecaster, self.box, sign, unit)
        return self._models[metric]

    @property
    def models(self) -> list[Model | None]:
        """One for each objective."""
        return [self.model(name) for name in self.goals.names]

    @cached_property
    def plane(self) -> list[int]:
        """The one or two parameters to draw maps on: ordered ones first, and of those the most important."""
        weight = sum((model.importance for model in self.models if model), np.zeros(self.box.d))
        ranked = np.lexsort((-weight, self.box.categorical, ~self.box.free))
        return sorted(int(j) for j in ranked[:2] if self.box.free[j])


def _capped(loss: Floats) -> Floats:
    headroom = 2.0**64 if np.abs(loss).max() > 1e280 else 1.0  # so that differences are finite; a power of 2 is exact
    return without_penalties(loss / headroom) * headroom
