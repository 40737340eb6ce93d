"""The colony's archive, kept up to date with the history at a cost that depends only on what is new."""

from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.store.history import History
from gasbfo.store.trial import Trial
from gasbfo.surrogate.archive import Archive
lazy from gasbfo.surrogate.transfer import RelatedModel


class Rows:
    """Arrays for one epoch of a history. Archives are read-only views of them, which later rows leave alone."""

    def __init__(self, history: History) -> None:
        self.epoch = history.epoch
        self._history = history
        self._definition = history.definition
        goals = self._definition.goals
        d, m, k = len(self._definition.space.names), len(goals.names), len(goals.constraint_labels)
        self._columns: list[Any] = [*(np.empty((0, width)) for width in (d, m, k, m)), np.empty(0, np.intp)]
        self._sources: list[str] = []
        self._pending: dict[int, Floats] = {}
        self._unjudged: list[Trial] = []  # partly measured, with no objective or limited metric yet
        self._seen = 0

    def archive(self, related: tuple[RelatedModel, ...]) -> Archive:
        finished = self._history.finished
        self._append([trial for trial in finished[self._seen :] if self._definition.informs(trial)])
        self._seen = len(finished)
        pending = self._unjudged + list(filter(self._definition.informs, self._history.pending.values()))
        self._pending = {trial.number: self._position(trial) for trial in pending}
        x, y, g, error, number = views = [column[: len(self._sources)] for column in self._columns]
        for view in views:
            view.flags.writeable = False
        waiting = np.array(list(self._pending.values())).reshape(len(pending), x.shape[1])
        return Archive(x, y, g, error, number, tuple(self._sources), waiting, tuple(t.source for t in pending), related)

    def _position(self, trial: Trial) -> Floats:
        known = self._pending.get(trial.number)
        return self._definition.space.encode([trial.point])[0] if known is None else known

    def _append(self, trials: list[Trial]) -> None:
        goals = self._definition.goals
        results = {}
        for trial in trials:
            losses, violations = goals.losses(trial.metrics), goals.violations(trial.point, trial.metrics)
            if trial.state == "failed" or goals.undefined(trial.metrics):
                results[trial.number] = np.nan * losses, np.nan * violations
            elif np.isnan(losses).all() and np.isnan(violations).all():
                self._unjudged.append(trial)
            else:
                results[trial.number] = losses, violations
        if not (trials := [trial for trial in trials if trial.number in results]):
            return
        start, end = len(self._sources), len(self._sources) + len(trials)
        if end > len(self._columns[0]):
            self._columns = [np.resize(column, (2 * end, *column.shape[1:])) for column in self._columns]
        x, y, g, error, number = self._columns
        x[start:end] = self._definition.space.encode([trial.point for trial in trials])
        for row, trial in enumerate(trials, start):
            y[row], g[row] = results[trial.number]
            error[row] = goals.standard_errors(trial.point, trial.metrics, trial.errors)
            number[row] = trial.number
        self._sources += [trial.source for trial in trials]
