"""Covariance functions: Matérn 5/2 in a learned metric, plus optional polynomial and additive parts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from gasbfo.arrays import Floats, Ints

BANDS = (1, 4, 9, 17, 29, 49)  # the additive part's cosines, in bands of frequencies that share an amplitude
SPECTRUM = 1.3  # the expected fall in log variance from one band to the next
WARP_PRECISION, SCALE_PRECISION = 0.6, 3.0  # of log c, and of the mean log lengthscale
TAIL = 0.7  # the log stretch along a slanted direction beyond which its prior is heavy-tailed
LABEL_COLUMNS = 256  # shared by the categorical axes, as a model's matrices grow with the square of its columns
FEWEST_COLUMNS = 4  # for one axis, however many there are
LARGEST_ROTATION = 24  # coordinates; a rotation has as many hyperparameters as they have pairs


@dataclass(frozen=True)
class Prior:
    """Which parts a kernel has, and the means of their hyperparameters. Variances are logs, over the Matérn part's."""

    length: float = 0.35  # over the square root of the dimension
    nugget: float = -9.2
    trend: float | None = None  # a linear, a bowl-shaped and a quadratic part
    additive: float | None = None  # a sum of functions of one coordinate
    warp: float | None = None  # log c, where log(y + c) is modelled
    rotation: float | None = None  # the precision, for each dimension, of the metric's off-diagonal terms
    evenness: float = 1.0  # the precision of the log lengthscales about their common mean
    firmness: float = 0.1  # the precision of the variances


PLAIN = Prior()


class Kernel:
    """`categories` gives the number of labels on each axis, or 0 where the axis is ordered.

    The hyperparameters `theta` are the logs of the d lengthscales; the log variances of the nugget, of the trend's
    three parts and of the additive bands; the warp's log c; and the off-diagonal terms of the log lengthscale matrix.
    """

    def __init__(self, categories: Ints, prior: Prior = PLAIN) -> None:
        self.d, self.prior = len(categories), prior
        columns = _columns(categories)
        self.axis = np.repeat(np.arange(self.d), columns)
        self.count = categories[self.axis]
        self.label = np.arange(len(self.axis)) - np.searchsorted(self.axis, self.axis)
        self._coded = np.flatnonzero(self.count > columns[self.axis])
        self._amplitude = np.sqrt(0.5 / columns[self.axis[self._coded]])  # a code is as long as a label's own column
        self._frequency = np.random.default_rng(0).uniform(0, np.pi, len(self._coded))
        self.ordered = np.flatnonzero(self.count == 0)
        rotated = (
            self.ordered if prior.rotation is not None and len(self.axis) <= LARGEST_ROTATION else self.ordered[:0]
        )
        self.pairs = tuple(rotated[side] for side in np.triu_indices(len(rotated), 1))
        self.bands = [] if prior.additive is None else [band for band in pairwise(BANDS) if band[0] * self.d <= 600]
        self.variances = slice(self.d, self.d + 1 + 3 * (prior.trend is not None) + len(self.bands))
        self.turns = slice(self.variances.stop + (prior.warp is not None), None)

    def embed(self, x: Floats) -> Floats:
        """(n, d) -> (n, D): a categorical axis becomes one column a label, so that all labels lie equally far apart.

        With fewer columns than labels, each label gets a code of cosines at random frequencies, which nearly does.
        """
        if len(self.ordered) == self.d:
            return x
        wide = x[:, self.axis]
        level = np.floor(wide * self.count)
        embedded = np.where(self.count > 0, 0.5 * (level == self.label), wide)
        embedded[:, self._coded] = self._amplitude * np.cos((level[:, self._coded] + 1) * self._frequency)
        return embedded

    @cached_property
    def centre(self) -> Floats:
        """The prior's mean."""
        prior = self.prior
        theta = [np.log(prior.length * self.d**0.5)] * self.d + [prior.nugget]
        theta += [] if prior.trend is None else [prior.trend] * 3
        theta += [(prior.additive or 0) - SPECTRUM * band for band in range(len(self.bands))]
        theta += [] if prior.warp is None else [prior.warp]
        return np.array(theta + [0.0] * len(self.pairs[0]))

    @cached_property
    def precision(self) -> Floats:
        """The prior's precision matrix."""
        prior, d = self.prior, self.d
        diagonal = np.full(len(self.centre), prior.firmness)
        diagonal[:d], diagonal[self.turns] = prior.evenness, (prior.rotation or 0) * d
        diagonal[self.variances.stop : self.turns.start] = WARP_PRECISION
        precision = np.diag(diagonal)
        precision[:d, :d] -= (prior.evenness - SCALE_PRECISION / d) / d
        return precision

    def penalty(self, theta: Floats) -> tuple[float, Floats]:
        """The negative log prior, and its gradient. Its tails are heavy for a turn along a few directions."""
        away = theta - self.centre
        gradient = self.precision @ away
        if not len(self.pairs[0]):
            return float(0.5 * away @ gradient), gradient
        matrix = np.zeros((len(self.axis),) * 2)
        matrix[self.pairs] = away[self.turns]
        sizes, directions = np.linalg.eigh(matrix, UPLO="U")
        rest, precision, squares = slice(self.turns.start), self.precision[-1, -1], (sizes / TAIL) ** 2
        value = 0.5 * away[rest] @ gradient[rest] + 0.25 * precision * TAIL**2 * np.log1p(squares).sum()
        gradient[self.turns] = precision * ((directions * (sizes / (1 + squares))) @ directions.T)[self.pairs]
        return value, gradient

    def metric(self, theta: Floats) -> tuple[Floats, Floats]:
        """The log lengthscales (D,) along the metric's principal directions, and those directions as columns."""
        logs = theta[self.axis]
        if not len(self.pairs[0]):
            return logs, np.eye(len(logs))
        matrix = np.diag(logs)
        matrix[self.pairs] = theta[self.turns]
        return np.linalg.eigh(matrix, UPLO="U")

    def waves(self, x: Floats) -> list[Floats]:
        """The additive part's features of x (n, d): one block (n, frequencies x d) a band, with a variance near 1."""
        angle = (np.pi * (0.1 + 0.8 * x[:, None])).astype(np.float32)
        blocks = (
            np.cos(angle * np.arange(*band, dtype=np.float32)[:, None]).reshape(len(x), -1) for band in self.bands
        )
        return [np.multiply(block, (2 / block.shape[1]) ** 0.5, dtype=float) for block in blocks]


def _columns(categories: Ints) -> Ints:
    """How many columns each axis gets: one a label, unless that makes too many."""
    if categories.sum() > LABEL_COLUMNS:
        share = LABEL_COLUMNS // int(np.count_nonzero(categories))
        categories = np.minimum(categories, max(share, FEWEST_COLUMNS))
    return np.maximum(categories, 1)


def matern(squares: Floats) -> tuple[Floats, Floats, Floats]:
    """k(r), -k'(r) / r and exp(-r √5), from squared distances."""
    r = np.sqrt(5 * squares)
    decay = np.exp(-r)
    slope = (1 + r) * decay
    return slope + squares * decay * (5 / 3), slope * (5 / 3), decay
