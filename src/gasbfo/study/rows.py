"""The colony's archive, kept up to date with the history at a cost that depends only on what is new."""

from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.store.history import History
from gasbfo.store.trial import Trial
from gasbfo.surrogate.archive import Archive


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
        self._seen = 0

    def archive(self) -> Archive:
        finished = self._history.finished
        if new := [trial for trial in finished[self._seen :] if self._definition.informs(trial)]:
            self._append(new)
        self._seen = len(finished)
        pending = [trial for trial in self._history.pending.values() if self._definition.informs(trial)]
        self._pending = {trial.number: self._position(trial) for trial in pending}
        x, y, g, error, number = views = [column[: len(self._sources)] for column in self._columns]
        for view in views:
            view.flags.writeable = False
        waiting = np.array(list(self._pending.values())).reshape(len(pending), x.shape[1])
        return Archive(x, y, g, error, number, tuple(self._sources), waiting, tuple(t.source for t in pending))

    def _position(self, trial: Trial) -> Floats:
        known = self._pending.get(trial.number)
        return self._definition.space.encode([trial.point])[0] if known is None else known

    def _append(self, trials: list[Trial]) -> None:
        start, end = len(self._sources), len(self._sources) + len(trials)
        if end > len(self._columns[0]):
            self._columns = [np.resize(column, (2 * end, *column.shape[1:])) for column in self._columns]
        x, y, g, error, number = self._columns
        goals = self._definition.goals
        x[start:end] = self._definition.space.encode([trial.point for trial in trials])
        for row, trial in enumerate(trials, start):
            complete = trial.state == "complete"
            y[row] = goals.losses(trial.metrics) if complete else np.nan
            if g.shape[1]:
                g[row] = goals.violations(trial.point, trial.metrics) if complete else np.nan
            error[row] = [trial.errors.get(name, np.nan) for name in goals.names]
            number[row] = trial.number
        self._sources += [trial.source for trial in trials]
