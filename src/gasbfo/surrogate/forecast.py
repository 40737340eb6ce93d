"""What users are told to expect of a metric. `Study.predict`, asked sheets and the report all take it from here."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gasbfo.arrays import Floats, Ints
from gasbfo.store.definition import Definition
from gasbfo.store.trial import Trial
from gasbfo.surrogate.archive import Archive
from gasbfo.surrogate.ensemble import Ensemble
from gasbfo.surrogate.estimate import estimate_rows
from gasbfo.surrogate.magnitudes import reports_failure
from gasbfo.surrogate.observations import Observations
from gasbfo.surrogate.training import TrainingSet
from gasbfo.surrogate.transfer import RelatedModel

FEWEST = 2  # different settings; one shows nothing of how a metric varies
MOST = 300  # results in the model, which keeps a fit to a second, and 50,000 predictions to a few
SPACING, UNTHINNED = 0.01, 40  # beyond so many settings, one this near to another adds too little
FOLDS, FEWER_FOLDS, PLENTY = 5, 3, 200  # with plenty of results, a third can be spared, which halves the time
CHUNK = 2_000  # points at a time, whose covariances then take a few megabytes
FARTHEST = 100.0  # ranges beyond a bound: a point further out is as unknown, and its square could overflow
PILE = 3  # settings that give exactly 0, with no result beyond, show a limit, as of a yield or a count
OWN_WEIGHT = 0.5  # of a point's own result, while it is an even bet whether the model's misfit there is noise


class Forecast(NamedTuple):
    """For each of m points, the expected true value of a metric and its 95% interval, in the user's units and sign."""

    mean: Floats
    low: Floats
    high: Floats


class Forecaster:
    """The model of one metric, from the complete trials that have it. It is fitted when it is first needed."""

    def __init__(
        self, definition: Definition, trials: Iterable[Trial], metric: str, related: Sequence[RelatedModel]
    ) -> None:
        space, direction = definition.space, definition.goals.objectives.get(metric)
        complete = (
            trial for trial in trials if trial.state == "complete" and not trial.is_cheap and metric in trial.metrics
        )
        measured = sorted((trial for trial in complete if space.encodable(trial.point)), key=lambda t: t.order or 0)
        if measured and not direction:  # a penalty may then have either sign
            is_penalty = reports_failure(-np.array([trial.metrics[metric] for trial in measured]))
            measured = [trial for trial, penalty in zip(measured, is_penalty, strict=True) if not penalty]
        sign = -1.0 if direction == "max" else 1.0
        self._metric, self._domain = metric, space.domain
        self._definition, objectives = definition, definition.goals.names
        self._related = [model for model in related if objectives[model.objective] == metric]
        self._observations = Observations(_archive(space.encode([t.point for t in measured]), measured, metric, sign))
        self._unit = sign * self._observations.units[0]  # from here on, values are losses that count in this
        self._feasible = np.array([trial.feasible for trial in measured], dtype=bool)
        archive, usable = self._observations.archive, np.flatnonzero(~self._observations.failed)
        self._row_at = {_key(archive.x[row]): row for row in usable.tolist()}
        self.settings = len(self._row_at)  # how many different ones have a result

    @property
    def varies(self) -> bool:
        """Whether there are settings whose results differ. Without, there is no `ensemble`."""
        return self.settings >= FEWEST and bool(np.ptp(self._data.y) > 0)

    def predict(self, x: Floats, *, own_results: bool = True) -> Forecast:
        """At the points x (m, d) of the unit box. A point's `own_results` correct it, which puts spikes in a curve."""
        if own_results and (worked_out := self._worked_out(x)) is not None:
            return Forecast(worked_out, worked_out.copy(), worked_out.copy())
        if self.settings < FEWEST:
            raise ValueError(
                f"Predicting {self._metric!r} takes results at {FEWEST} different settings at least, "
                f"and the study has {self.settings}."
            )
        figures = _in_chunks(self.ensemble.predict, x) if self.varies and len(x) else self._constant(x)
        rows = np.array([self._row_at.get(_key(point), -1) for point in x], dtype=np.intp)
        if own_results and (measured := rows >= 0).any():
            figures[:, measured] = self._given_own_results(rows[measured], figures[:, measured])
        return self._forecast(figures)

    def mean(self, x: Floats) -> Floats:
        """(m,) the mean alone, without own results, which is quicker."""
        return self._in_users_units(_in_chunks(self.ensemble.mean, x))

    def scatter(self, value: float) -> float:
        """The standard deviation of what the model cannot explain, around this value."""
        return float(abs(self._unit) * self.ensemble.members[0].scatter(np.array(value / self._unit)))

    @property
    def modelled(self) -> Floats:
        """(k,) the results in the model: well-spread ones, with repeats pooled and penalties brought near."""
        return self._in_users_units(self._data.y)

    def cross_validate(self) -> Forecast:
        """A new measurement of each of `modelled`, by a model that never saw its setting. Intervals include noise.

        Each fold is fitted anew, or noise would seem predictable.
        """
        data, recipes = self._data, [member.recipe for member in self.ensemble.members]
        folds = FOLDS if len(data) < PLENTY else FEWER_FOLDS
        fold = np.unique_inverse(self._observations.noise.point[data.rows]).inverse_indices % folds
        figures = np.empty((3, len(data)))
        for out in (fold == k for k in np.unique(fold)):
            rest = data[~out]
            if np.ptp(rest.y) > 0:
                figures[:, out] = Ensemble.fit(self._domain, rest, 0.0, self._related, recipes).predict(data.x[out])
            else:
                figures[:, out] = rest.y[0]
        return self._forecast(figures)

    @cached_property
    def ensemble(self) -> Ensemble:
        noise = self._observations.noise
        level = noise.level[0] if noise.noisy or noise.repeats else None
        return Ensemble.fit(self._domain, self._data, level, self._related)

    @cached_property
    def _data(self) -> TrainingSet:
        data, noise = self._observations.objective(0), self._observations.noise
        data = data[_spread_out(data, noise.point[data.rows], 0.0 if noise.noisy else SPACING)]
        # Without told errors, a fit under noise would only discount outliers, which here are a metric's cliffs.
        error = data.error if noise.told[0] else None
        return TrainingSet(data.rows, data.x.clip(-FARTHEST, FARTHEST), data.y, data.noise_shares, error)

    def _worked_out(self, x: Floats) -> Floats | None:
        """(m,) the values of a formula of parameters alone, if the points lie in the space, where x tells them."""
        space, goals = self._definition.space, self._definition.goals
        if goals.inputs([self._metric]) or not space.holds(x):
            return None
        active = space.active(x)
        columns = {
            name: np.where(active[:, j], axis.values(x[:, j]), np.array(None))
            for j, (name, axis) in enumerate(space.axes.items())
        }
        return goals.formula_values(self._metric, columns)

    def _constant(self, x: Floats) -> Floats:
        """Equal results give no scale but their own size. Each further one makes a change less likely."""
        value = self._data.y[0]
        reach = (abs(value) or 1.0) * FEWEST / self.settings + 2 * self._observations.noise.level[0]
        return np.outer([value, value - reach, value + reach], np.ones(len(x)))

    def _given_own_results(self, rows: Ints, figures: Floats) -> Floats:
        """The figures (3, k) for the points of these rows, corrected by what was measured there."""
        noise, own = self._observations.noise, self._observations.archive.y[rows, 0]
        if noise.noisy:
            return self._estimates[:, rows]
        if noise.repeats or not self.varies:  # repeats that agree show that results are exact
            return np.array([own, own, own])
        mean, low, high = figures
        low, high = np.minimum(low, own), np.maximum(high, own)
        return np.array([mean + OWN_WEIGHT * (own - mean), low, high])

    @cached_property
    def _estimates(self) -> Floats:
        """(3, n) under noise, the true values at the rows. They are those from which a trial is recommended."""
        observations = self._observations
        rows = np.flatnonzero(~observations.failed)
        mean, sd, multiple = estimate_rows(self._domain, observations, rows, self._feasible[rows])
        figures = np.full((3, len(observations.failed)), np.nan)
        figures[:, rows] = mean, mean - multiple * sd, mean + multiple * sd
        return figures

    def _forecast(self, figures: Floats) -> Forecast:
        y = self._data.y
        if self.varies and (y == 0).sum() >= PILE:
            figures = figures.clip(0 if y.min() == 0 else -np.inf, 0 if y.max() == 0 else np.inf)
        mean, *ends = self._in_users_units(figures)
        return Forecast(mean, np.minimum(*ends), np.maximum(*ends))

    @np.errstate(over="ignore")
    def _in_users_units(self, losses: Floats) -> Floats:
        return (losses * self._unit).clip(-sys.float_info.max, sys.float_info.max) + 0.0


def _archive(x: Floats, trials: list[Trial], metric: str, sign: float) -> Archive:
    """The trials, as if this metric were the sole objective."""
    y = sign * np.array([trial.metrics[metric] for trial in trials], dtype=float)
    error = np.array([trial.errors.get(metric, np.nan) for trial in trials], dtype=float)
    numbers, sources = np.array([trial.number for trial in trials], dtype=np.intp), tuple(t.source for t in trials)
    return Archive(x, y[:, None], np.empty((len(x), 0)), error[:, None], numbers, sources, x[:0], ())


def _key(point: Floats) -> bytes:
    return (point + 0.0).tobytes()


def _spread_out(data: TrainingSet, point: Ints, spacing: float) -> Ints:
    """Places in the data: the best, then each as far as can be from those before it, with the others of its `point`.

    A search's cluster at its best would flatter any model.
    """
    x, kept = data.x.clip(-FARTHEST, FARTHEST), list[int]()
    farthest, distance = data.y.argmin(), np.full(len(data), np.inf)
    while len(kept) < min(MOST, len(data)):
        kept += np.flatnonzero(point == point[farthest]).tolist()
        distance = np.minimum(distance, np.linalg.norm(x - x[farthest], axis=1))
        distance[kept] = -np.inf
        farthest = distance.argmax()
        if len(kept) >= UNTHINNED and distance[farthest] < spacing:
            break
    return np.array(kept)


@np.errstate(all="ignore")
def _in_chunks(predict: Callable[[Floats], Floats], x: Floats) -> Floats:
    chunks = np.array_split(x.clip(-FARTHEST, FARTHEST), len(x) // CHUNK + 1)
    return np.concatenate([predict(chunk) for chunk in chunks], axis=-1)
