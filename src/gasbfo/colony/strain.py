"""What the loop and its strains say to each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.colony.chemotaxis import step_length
from gasbfo.colony.noise import Noise, noise_in
from gasbfo.colony.settings import Settings
from gasbfo.colony.state import Bet, ColonyState
from gasbfo.colony.values import Values
from gasbfo.space.box import Box
from gasbfo.surrogate.archive import Archive


@dataclass(frozen=True)
class Scene:
    """What holds throughout one ask. Strains keep whatever must outlast it in `state`."""

    box: Box
    settings: Settings
    state: ColonyState
    archive: Archive
    values: Values
    tried: Floats  # (n + p, d) finished and pending points
    remaining: int  # evaluations left, this one included

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        return len(self.tried) / (len(self.tried) + self.remaining)

    @property
    def closing(self) -> bool:
        """Whether what is left of the budget is for refining the best."""
        return self.progress > 0.88

    @cached_property
    def ranked(self) -> Ints:
        """The archive's rows, best first."""
        return np.argsort(self.values.y, kind="stable")

    @cached_property
    def noise(self) -> Noise:
        return noise_in(self.archive, self.values.failed)

    def turns(self, source: str) -> int:
        """How many trials this source has proposed, pending ones included."""
        return self.archive.source.count(source) + self.archive.pending_source.count(source)

    def length(self, first: float, last: float) -> float:
        """A length that decays geometrically as the budget is spent, between two shares of the box's diagonal."""
        return step_length(self.progress, self.box.d, first, last)

    @property
    def step(self) -> float:
        """The length of an agent's step."""
        return self.length(self.settings.first_step, self.settings.last_step)

    def crowded(self, x: Floats) -> Bools:
        """Which points (m, d) lie within half a step of a pending one. A sure model would put a batch on one spot."""
        return cdist(x, self.archive.pending).min(1, initial=np.inf) < self.step / 2


@dataclass(frozen=True)
class Offer:
    """A strain's m candidates, snapped and feasible; m may be 0. The first k <= m are agents' positions."""

    x: Floats  # (m, d)
    log_improvement: Floats  # (m,) log EI, in the units of Values.y
    mean: Floats  # (m,) in the units of Values.y
    posts: Floats | None = None  # (k, ...) the agents' posts
    pulled: Bools | None = None  # (k,) whether the field pulled at the agent
    aligned: Bools | None = None  # (k,) whether its step climbed the field
    guarded: int = 0  # how many pulls the hallucination guard rejected
    repeats: bool = False  # whether a point that was tried may be evaluated again


class Strain:
    """A way of proposing points. It is made from a Scene and lives for one ask, so it may cache a model."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    def appetite(self) -> float:
        """Its claim on the budget, before health counts: 1 is usual, and 0 says that it has nothing to do here.

        Infinity says that only this strain suits the study as it stands: it goes first, whatever its health.
        """
        return 1.0

    def relief(self) -> float:
        """Its claim on the evaluations that are freed when the best point has settled."""
        return 0.0

    def offer(self, rng: np.random.Generator) -> Offer:
        """Make one iteration's candidates."""
        raise NotImplementedError

    def learn(self, bet: Bet, row: int) -> None:
        """Hear that the archive's row is the result of one of its bets."""


def categories(box: Box) -> Ints:
    """The number of labels on each axis, or 0 on an ordered one, as kernels take it."""
    return np.where(box.categorical, box.levels, 0)
