"""The colony's archive, kept up to date with the history at a cost that depends only on what is new."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.store.history import History
from gasbfo.store.trial import Trial
from gasbfo.study.ladders import Rungs
from gasbfo.surrogate.archive import Archive
from gasbfo.surrogate.ladder import LEAST_COUNTED, Ladder, Rung
from gasbfo.surrogate.residuals import ResidualTable


class Rows:
    """Arrays for one epoch of a history. Archives are read-only views of them, which later rows leave alone."""

    def __init__(self, history: History) -> None:
        self.epoch = history.epoch
        self._history = history
        self._definition = definition = history.definition
        d, m, k = len(definition.space.names), len(definition.goals.names), len(definition.goals.constraint_labels)
        self._full, self._all = _Table(d, m, k), _Table(d + 2, m, k)  # the second only if there are rungs
        self.rungs = Rungs(definition) if definition.has_cheap_trials else None
        self._residuals: ResidualTable | None = None
        self._positions: dict[int, Floats] = {}  # of the pending trials
        self._unjudged: list[Trial] = []  # partly measured, with no objective or limited metric yet
        self._seen, self._spent_cheaply = 0, 0.0

    def archive(self) -> Archive:
        """Of the trials at the full level that were not pruned, nor are planned to be."""
        pending = [trial for trial in self._catch_up() if not self.rungs or self.rungs.planned(trial)[0] == 1]
        return self._full.archive([self._positions[trial.number] for trial in pending], pending)

    def ladder(self, rungs: tuple[Rung, ...]) -> Ladder:
        assert self.rungs
        pending, history = self._catch_up(), self._history
        plans = [self.rungs.planned(trial) for trial in pending]
        waiting = [np.append(self._positions[t.number], depths) for t, (_, depths) in zip(pending, plans, strict=True)]
        spent_cheaply = self._spent_cheaply + _cheap_part(cost for cost, _ in plans)
        results = self._all.archive(waiting, pending)
        spent = history.spent - sum(t.cost - cost for t, (cost, _) in zip(pending, plans, strict=True))
        return Ladder(results, rungs, spent, spent_cheaply, self._definition.budget)

    def with_residuals(self, archive: Archive) -> Archive:
        """The latest archive, with the residuals of the study's matches. Only this reads the trials' curves."""
        history, matches = self._history, self._definition.goals.matches
        table = self._residuals = self._residuals or ResidualTable(matches.weighted)
        for number in archive.number[len(table) :].tolist():
            trial = history.trials[number]
            curves = history.curves(number) if matches.curves and trial.state == "complete" else {}
            table.append(matches.residuals(trial.metrics, curves) if trial.state == "complete" else None)
        return replace(archive, residuals=table.residuals)

    def _catch_up(self) -> list[Trial]:
        """Take in the trials that have finished since, and return those that count as pending."""
        finished, informs = self._history.finished, self._definition.informs
        new, self._seen = finished[self._seen :], len(finished)
        self._spent_cheaply += _cheap_part(trial.cost for trial in new)
        if new := list(filter(informs, new)):
            for trial, x in zip(new, self._encode(new), strict=True):
                self._append(trial, x)
        pending = self._unjudged + list(filter(informs, self._history.pending.values()))
        known = self._positions
        self._positions = {t.number: known[t.number] if t.number in known else self._encode([t])[0] for t in pending}
        return pending

    def _encode(self, trials: Sequence[Trial]) -> Floats:
        """Their settings, all placed at the full level."""
        space = self._definition.space
        full = {space.fidelity.name: space.fidelity.full} if space.fidelity else {}
        return space.encode([trial.point | full for trial in trials])

    def _append(self, trial: Trial, x: Floats) -> None:
        goals, level_cost = self._definition.goals, self._definition.level_cost(trial.point)
        losses, violations = goals.losses(trial.metrics), goals.violations(trial.point, trial.metrics)
        errors = goals.standard_errors(trial.point, trial.metrics, trial.errors)
        if trial.state == "failed" or goals.undefined(trial.metrics):
            losses, violations = np.nan * losses, np.nan * violations
        elif trial.state == "complete" and np.isnan(losses).all() and np.isnan(violations).all():
            return self._unjudged.append(trial)
        if self.rungs and trial.state != "failed":
            for depths, loss in self.rungs.steps_of(trial):
                self._all.append(trial, np.append(x, depths), loss, np.nan, np.nan)
        if self.rungs and trial.state != "pruned":
            self._all.append(trial, np.append(x, self.rungs.depths(level_cost, 1.0)), losses, violations, errors)
        if trial.state != "pruned" and level_cost == 1:
            self._full.append(trial, x, losses, violations, errors)


def _cheap_part(costs: Iterable[float]) -> float:
    return sum(max(cost, LEAST_COUNTED) for cost in costs if cost < 1)


class _Table:
    """The columns of an archive, with room to grow."""

    def __init__(self, d: int, m: int, k: int) -> None:
        self._columns: list[Any] = [*(np.empty((0, width)) for width in (d, m, k, m)), np.empty(0, np.intp)]
        self._sources: list[str] = []

    def append(self, trial: Trial, x: Floats, y: Floats, g: Floats | float, error: Floats | float) -> None:
        if (row := len(self._sources)) == len(self._columns[0]):
            self._columns = [np.resize(column, (2 * row + 1, *column.shape[1:])) for column in self._columns]
        for column, value in zip(self._columns, (x, y, g, error, trial.number), strict=True):
            column[row] = value
        self._sources.append(trial.source)

    def archive(self, waiting: list[Floats], pending: list[Trial]) -> Archive:
        x, y, g, error, number = views = [column[: len(self._sources)] for column in self._columns]
        for view in views:
            view.flags.writeable = False
        positions = np.array(waiting).reshape(len(pending), x.shape[1])
        return Archive(x, y, g, error, number, tuple(self._sources), positions, tuple(t.source for t in pending))
