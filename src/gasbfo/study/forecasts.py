"""A study's forecasts: which metric is meant, the models that are kept, and what a sheet shows."""

import logging
import math
from collections.abc import Iterator, Sequence
from typing import Any

from gasbfo.space.messages import listed, shown, suggestion
from gasbfo.space.space import Space
from gasbfo.store.history import History
from gasbfo.store.trial import Point, Trial
from gasbfo.study.search import Search
from gasbfo.threads import one_thread
lazy from gasbfo.space.batch import encode_batch
lazy from gasbfo.store.table_out import Expected
lazy from gasbfo.surrogate.forecast import Forecast, Forecaster

DIGITS = 2  # of an interval's width, on a sheet: more would claim a precision that it does not have


class Forecasts:
    """Keeps a model of each metric that was asked about, until the results change. It changes nothing in the study."""

    def __init__(self, history: History, search: Search) -> None:
        self._history, self._search = history, search
        self._made_for = (-1, 0)  # the history's epoch, and the number of its finished trials
        self._forecasters: dict[str, Forecaster] = {}

    def predict(self, points: Any, metric: str | None) -> Forecast:
        with self._history.reading() as history:
            space, forecaster = history.definition.space, self._forecaster(self._meant(metric))
        if isinstance(points, Trial):
            points = [points]
        if isinstance(points, list | tuple | Iterator):
            points = [_point_of(each, space) if isinstance(each, Trial) else each for each in points]
        x = encode_batch(space, points)
        with one_thread():
            return forecaster.predict(x)

    def expected(self, trials: Sequence[Trial]) -> Expected:
        """Nothing unless all the trials are pending. A fault gives nothing too, as the trials must be handed over."""
        if not trials or any(trial.state != "pending" for trial in trials):
            return {}
        try:
            with self._history.reading() as history:
                space = history.definition.space
                forecasters = {metric: self._forecaster(metric) for metric in history.definition.goals.predicted}
            placed = [trial for trial in trials if space.encodable(trial.point)]
            x, numbers = (
                encode_batch(space, [_point_of(trial, space) for trial in placed]),
                [trial.number for trial in placed],
            )
            with one_thread():
                forecasts = {metric: each.predict(x) for metric, each in forecasters.items() if each.varies}
            return {metric: dict(zip(numbers, rounded(each), strict=True)) for metric, each in forecasts.items()}
        except Exception as error:
            logging.getLogger("gasbfo").warning("The trials come without predictions, which failed: %r", error)
            return {}

    def _meant(self, metric: str | None) -> str:
        definition = self._history.definition
        if metric is None and len(definition.goals.names) > 1:
            raise ValueError(f"The study has several objectives, so name the metric: {listed(definition.goals.names)}.")
        further = (name for trial in self._history.finished for name in trial.metrics)
        if metric is None or metric in definition.goals.predicted:
            return metric or definition.goals.names[0]
        if metric not in (
            known := list(dict.fromkeys([*definition.goals.predicted, *definition.goals.formulas, *further]))
        ):
            raise ValueError(f"{shown(metric)} is not among the metrics, {listed(known)}.{suggestion(metric, known)}")
        return metric

    def _forecaster(self, metric: str) -> Forecaster:
        """Inside a reading. Its model is fitted on first use, which should come after, so that nobody waits."""
        history = self._history
        if self._made_for != (now := (history.epoch, len(history.finished))):
            self._forecasters, self._made_for = {}, now
        if metric not in self._forecasters:
            related = self._search.knowledge.models
            self._forecasters[metric] = Forecaster(history.definition, history.finished, metric, related)
        return self._forecasters[metric]


def _point_of(trial: Trial, space: Space) -> Point:
    """Without the parameters that have left the space since."""
    return {name: value for name, value in trial.point.items() if name in space.axes}


def rounded(forecast: Forecast) -> list[list[float]]:
    """Each point's mean, low and high, to as many decimals as its interval warrants."""
    rows = []
    for mean, low, high in zip(*(each.tolist() for each in forecast), strict=True):
        row, width = [mean, low, high], high - low
        if 0 < width < math.inf:
            row = [round(each, DIGITS - 1 - math.floor(math.log10(width))) + 0.0 for each in row]
        rows.append(row)
    return rows
