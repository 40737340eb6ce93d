"""The swarm that maximises an acquisition function. Strains say where it starts, and how it moves."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import fmin_l_bfgs_b
from scipy.spatial.distance import cdist

from gasbfo.acquisition.acquisition import Acquisition
from gasbfo.acquisition.feasibility import moved_inside
from gasbfo.arrays import Bools, Floats
from gasbfo.space.box import SAME, Box
from gasbfo.surrogate.surrogate import Posterior

PARENTS = 4  # few, as a swarm has few generations
AGENTS, CROSSINGS = 40, 120  # of each kind of move in `explore`; more between seeds, where most optima lie
OVERHANG = 0.05  # random moves reach this far past the bounds, so that some land on them
NUDGES = (0.01, 0.2)  # steps, as shares of each range: from a model's precision to the gaps between results
DIFFERENCE = 1e-4  # the step of finite differences: well above the round-off in a prediction
FIRST_STRIDE = 0.03  # of the polish, which starts near its goal
ROWS_AT_ONCE = 1024  # to bound the memory
LINE_SEARCH = 5  # tries for each of its steps; more are wasted on a kink


@dataclass(frozen=True)
class Candidates:
    """m points, snapped and within the constraints on parameters. There may be none."""

    x: Floats  # (m, d)
    log_acquisition: Floats  # (m,)
    repeats: bool = False  # whether a point that was tried may be evaluated again

    @classmethod
    def of(cls, x: Floats, *, repeats: bool = False) -> Candidates:
        """Points that were chosen without an acquisition."""
        return cls(x, np.zeros(len(x)), repeats)


class Swarm:
    """Keeps every point that it has visited. `anchor` (d,) is a good one, towards which the others are repaired."""

    def __init__(self, box: Box, acquisition: Acquisition, anchor: Floats, *, repeats: bool = False) -> None:
        self.box, self.acquisition, self.anchor = box, acquisition, anchor
        self.candidates = Candidates.of(np.empty((0, box.d)), repeats=repeats)
        self.means = np.empty(0)  # of the first objective, at the candidates

    def visit(self, x: Floats) -> None:
        """Round and repair the points (m, d), and score them. Those that may break a limit are also tried inside it."""
        posterior, constraints = self._score(x), self.acquisition.surrogate.constraints
        if posterior and constraints:
            self._score(moved_inside(self.box, constraints, posterior))

    def visit_rows(self) -> None:
        """If the box is a table's, score every row."""
        for start in range(0, len(self.box.rows), ROWS_AT_ONCE):
            self._keep(self.box.rows[start : start + ROWS_AT_ONCE])

    def _score(self, x: Floats) -> Posterior | None:
        return self._keep(self.box.repair(x, self.anchor))

    def _keep(self, x: Floats) -> Posterior | None:
        seen = self.candidates
        if self.box.levels.any() and not seen.repeats:  # or the swarm would settle on a point that the gate refuses
            x = x[untried(x, self.acquisition.surrogate.objective.x)]
        if not len(x):
            return None
        values, posterior = self.acquisition(x)
        self.candidates = Candidates(np.concat([seen.x, x]), np.concat([seen.log_acquisition, values]), seen.repeats)
        self.means = np.concat([self.means, posterior.objective.mean])
        return posterior

    def leaders(self, count: int) -> Floats:
        """The best points so far, or the anchor if there is none."""
        best = np.argsort(-self.candidates.log_acquisition)[:count]
        return self.candidates.x[best] if len(best) else self.anchor[None]

    def parents(self, count: int) -> Floats:
        """`count` copies of the leaders and of their centroid, for the next generation to move on from."""
        leaders = self.leaders(PARENTS)
        centroid = np.where(self.box.categorical, leaders[0], leaders.sum(0) / len(leaders))
        return np.concat([[leaders[0], centroid], leaders]).take(np.arange(count), axis=0, mode="wrap")

    def explore(self, seeds: Floats, rng: np.random.Generator) -> None:
        """Search the whole box: between and around the good points `seeds` (k, d), along single axes, and anywhere."""
        box, count = self.box, CROSSINGS
        first = rng.permutation(np.resize(seeds, (max(count, len(seeds)), box.d)))[:count]
        nearest = cdist(first, seeds).argsort(1)[:, : 1 + PARENTS]
        second = seeds[nearest[np.arange(count), rng.integers(nearest.shape[1], size=count)]]
        crossed = first + rng.uniform(-1, 1, (count, 1)) * (second - first) * ~box.categorical
        anywhere = rng.uniform(-OVERHANG, 1 + OVERHANG, (AGENTS, box.d))
        one_axis = np.arange(box.d) == rng.integers(box.d, size=(AGENTS, 1))
        single = np.where(one_axis, anywhere, first[:AGENTS])
        self.visit(np.vstack([crossed[AGENTS:], self._nudged(crossed[:AGENTS], rng), single, anywhere]))
        self.visit_rows()
        self.visit(self._nudged(self.parents(AGENTS), rng))

    def _nudged(self, x: Floats, rng: np.random.Generator) -> Floats:
        lengths = log_uniform(*NUDGES, len(x), rng) * ~self.box.categorical
        return mutated(self.box, x + lengths * rng.standard_normal(x.shape), rng)

    def polish(self, calls: int) -> None:
        """Find the leader's last digits by a quasi-Newton climb along its continuous axes, of about so many calls."""
        start = self.leaders(1)[0]
        moving = self.box.continuous(start)
        k = int(moving.sum())

        def at(u: Floats) -> Floats:
            x = np.tile(start, (len(u), 1))
            x[:, moving] = u
            return x

        def loss(strides: Floats) -> tuple[float, Floats]:
            u = strides * FIRST_STRIDE
            up, down = np.minimum(u + DIFFERENCE, 1), np.maximum(u - DIFFERENCE, 0)
            stencil = at(np.vstack([u, u + np.diag(up - u), u + np.diag(down - u)]))
            values, _ = self.acquisition(self.box.repair_rows(stencil, start)[0])
            if not np.isfinite(values).all():
                return np.inf, np.zeros(k)
            return -values[0], FIRST_STRIDE * (values[k + 1 :] - values[1 : k + 1]) / (up - down)

        if k:
            options = {"bounds": [(0, 1 / FIRST_STRIDE)] * k, "maxfun": calls, "maxls": LINE_SEARCH, "pgtol": 0}
            strides, _, _ = fmin_l_bfgs_b(loss, start[moving] / FIRST_STRIDE, **options)
            self._score(at(strides[None] * FIRST_STRIDE))


def untried(points: Floats, tried: Floats, same: float = SAME) -> Bools:
    """Which of the points (m, d) are not among the tried ones (n, d)."""
    return cdist(points, tried, "chebyshev").min(1, initial=np.inf) > same


def mutated(box: Box, x: Floats, rng: np.random.Generator) -> Floats:
    """Half of the points (m, d) move a level along one discrete axis, which a short step would never do."""
    axes = np.flatnonzero((box.levels > 1) & box.free)
    if not len(axes):
        return x
    x, chosen = x.copy(), rng.choice(axes, len(x) // 2)
    rows = rng.permutation(len(x))[: len(chosen)]
    for j in np.unique(chosen).tolist():
        some = rows[chosen == j]
        if box.categorical[j]:
            x[some, j] = rng.random(len(some))
        else:
            x[some, j] = box.shifted(x[some, j].clip(0, 1), j, rng.choice([-1.0, 1.0], len(some)))
    return x


def log_uniform(shortest: float, longest: float, m: int, rng: np.random.Generator) -> Floats:
    """(m, 1) lengths of steps, as the right scale is unknown."""
    return shortest * (longest / shortest) ** rng.random((m, 1))
