"""The metric: how far apart two points lie, given the lengthscales and their rotation."""

import numpy as np

from gasbfo.arrays import Floats, Ints

LABEL_COLUMNS = 256  # shared by the categorical axes, as a model's matrices grow with the square of its columns
FEWEST_COLUMNS = 4  # for one axis, however many there are: with fewer, labels would coincide
LABEL_HEIGHT = 0.5  # of a label's column, so that two labels lie about as far apart as two random points of an axis
LARGEST_ROTATION = 24  # columns; a rotation has as many hyperparameters as they have pairs
CLOSEST = 1e-8  # two log lengthscales count as at least this far apart, so that nothing is divided by 0


class Metric:
    """For d axes, which become D columns. `categories` has the number of labels on each, or 0 on an ordered one.

    Its hyperparameters are a symmetric matrix, the logarithm of the lengthscales' matrix: one log lengthscale for each
    axis on the diagonal, and if it is `rotated`, one entry off it for each of the `pairs` of ordered columns.
    """

    def __init__(self, categories: Ints, *, rotated: bool = False) -> None:
        self.d, columns = len(categories), _columns(categories)
        self.axis = np.repeat(np.arange(self.d), columns)  # (D,) of each column
        self.first = np.cumsum(columns) - columns  # (d,) each axis's first column
        self.labels = categories[self.axis]
        self._label = np.arange(len(self.axis)) - self.first[self.axis]
        self._coded = np.flatnonzero(self.labels > columns[self.axis])
        self._amplitude = LABEL_HEIGHT * np.sqrt(2 / columns[self.axis[self._coded]])
        self._frequency = np.random.default_rng(0).uniform(0, np.pi, len(self._coded))
        turning = np.flatnonzero((self.labels == 0) & (rotated and len(self.axis) <= LARGEST_ROTATION))
        self.pairs = tuple(turning[side] for side in np.triu_indices(len(turning), 1))
        self.rotated, self._ordered = len(turning) > 1, not categories.any()

    def embed(self, x: Floats) -> Floats:
        """(n, d) -> (n, D): a categorical axis becomes one column a label, so that all labels lie equally far apart.

        With fewer columns than labels, each label gets a code of cosines at random frequencies, which nearly does.
        """
        if self._ordered:
            return x
        wide = x[:, self.axis]
        level = np.floor(wide * self.labels)
        embedded = np.where(self.labels > 0, LABEL_HEIGHT * (level == self._label), wide)
        embedded[:, self._coded] = self._amplitude * np.cos((level[:, self._coded] + 1) * self._frequency)
        return embedded

    def products(self, a: Floats, b: Floats) -> Floats:
        """(n, D * D) the products of columns of a and b (n, D); without a rotation, (n, D) those of like columns."""
        return (a[:, :, None] * b[:, None]).reshape(len(a), -1) if self.rotated else a * b

    def chain(self, by_products: Floats, log_lengthscales: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """Derivatives by the weights of whitened points' `products` -> those by the diagonal, and by the pairs."""
        by_diagonal, by_pairs = -2 * by_products, by_products[:, :0]
        if self.rotated:  # the derivative of the matrix exponential (Daleckii and Krein)
            gaps = np.maximum(np.abs(log_lengthscales[:, None] - log_lengthscales), CLOSEST)
            in_principal = by_diagonal.reshape(-1, *gaps.shape) * (np.sinh(gaps) / gaps)
            by_matrix = directions @ in_principal @ directions.T
            row, column = self.pairs
            by_diagonal = np.einsum("ijj->ij", by_matrix)
            by_pairs = by_matrix[:, row, column] + by_matrix[:, column, row]
        return np.add.reduceat(by_diagonal, self.first, axis=1), by_pairs


def _columns(categories: Ints) -> Ints:
    """How many columns each axis gets: one a label, unless that makes too many."""
    if categories.sum() > LABEL_COLUMNS:
        share = LABEL_COLUMNS // int(np.count_nonzero(categories))
        categories = np.minimum(categories, max(share, FEWEST_COLUMNS))
    return np.maximum(categories, 1)
