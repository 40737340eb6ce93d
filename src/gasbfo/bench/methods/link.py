"""The paper's channel stress, for methods whose channel is their observations."""

import numpy as np

from gasbfo.arrays import Floats, Ints
from gasbfo.bench.run import Run
from gasbfo.pheromone.link import next_lossy


class Link:
    """Evaluates the design, then points whose results it delays, or loses in bursts. A tick is an evaluation."""

    def __init__(self, run: Run, dropout: float = 0.0, latency: int = 0) -> None:
        self._run, self._dropout, self._latency = run, dropout, latency
        self._rng = np.random.default_rng([run.seed, 103])
        self._lossy: bool | None = None
        self._points, self._values = map(list, run.start())
        self._arrivals = [0.0] * len(self._values)

    def evaluate(self, u: Floats) -> None:
        self._values.append(self._run.value(u))
        self._points.append(u)
        self._lossy = next_lossy(self._lossy, self._dropout, self._rng)
        self._arrivals.append(np.inf if self._lossy else len(self._values) + self._latency)

    def numbers(self) -> Ints:
        """The evaluations whose results have arrived."""
        return np.flatnonzero(np.array(self._arrivals) <= len(self._values))

    def known(self) -> tuple[Floats, Floats]:
        """Their points and values."""
        arrived = self.numbers()
        return np.array(self._points)[arrived], np.array(self._values)[arrived]
