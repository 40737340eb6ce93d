"""The metric: how far apart two points lie, given the lengthscales and their rotation."""

import numpy as np

from gasbfo.arrays import Floats, Ints
from gasbfo.domain import Domain

LABEL_COLUMNS = 256  # shared by the categorical axes, as a model's matrices grow with the square of its columns
FEWEST_COLUMNS = 4  # for one axis, however many there are: with fewer, labels would coincide
LABEL_HEIGHT = 0.5  # of a label's column, so that two labels lie about as far apart as two random points of an axis
DESCRIBED_HEIGHT = 0.26  # the same, where descriptors also tell labels apart
DESCRIPTOR_SD = 0.27  # of all of an axis's descriptors together; more does harm where they are irrelevant
LARGEST_ROTATION = 24  # columns; a rotation has as many hyperparameters as they have pairs
CLOSEST = 1e-8  # two log lengthscales count as at least this far apart, so that nothing is divided by 0


class Metric:
    """For a domain's d axes, which become D columns.

    Its hyperparameters are a symmetric matrix, the logarithm of the lengthscales' matrix: one log lengthscale for each
    `group` of columns on the diagonal, and if it is `rotated`, one entry off it for each of the `pairs` of ordered
    columns. An axis is one group, and each of its descriptors another.
    """

    def __init__(self, domain: Domain, *, rotated: bool = False) -> None:
        categories = np.array(domain.categories)
        self.d, own = domain.d, _columns(categories)
        descriptors = {j: domain.descriptors(j) for j in range(self.d) if domain.described[j]}
        columns = own + [descriptors[j].shape[1] if j in descriptors else 0 for j in range(self.d)]
        self.axis = np.repeat(np.arange(self.d), columns)  # (D,) of each column
        self.first = np.cumsum(columns) - columns  # (d,) each axis's first column
        self.labels = categories[self.axis]
        self._label = np.arange(len(self.axis)) - self.first[self.axis]
        is_descriptor = self._label >= own[self.axis]
        starts = (self._label == 0) | is_descriptor
        self.group, self._starts = np.cumsum(starts) - 1, np.flatnonzero(starts)
        self.group_axis = self.axis[self._starts]

        described = np.isin(self.axis, list(descriptors))
        self._height = np.where(described, DESCRIBED_HEIGHT, LABEL_HEIGHT)
        self._descriptors = [
            (np.flatnonzero(is_descriptor & (self.axis == j)), DESCRIPTOR_SD * table)
            for j, table in descriptors.items()
        ]
        self._coded = np.flatnonzero((self.labels > own[self.axis]) & ~is_descriptor)
        self._amplitude = self._height[self._coded] * np.sqrt(2 / own[self.axis[self._coded]])
        self._frequency = np.random.default_rng(0).uniform(0, np.pi, len(self._coded))
        turning = np.flatnonzero((self.labels == 0) & (rotated and len(self.axis) <= LARGEST_ROTATION))
        self.pairs = tuple(turning[side] for side in np.triu_indices(len(turning), 1))
        self.rotated, self._ordered = len(turning) > 1, not categories.any()

    def embed(self, x: Floats) -> Floats:
        """(n, d) -> (n, D): a categorical axis becomes one column a label, so that all labels lie equally far apart.

        With fewer columns than labels, each label gets a code of cosines at random frequencies, which nearly does.
        Descriptors follow those columns. A position below 0 is a label that the axis lacks, and has average ones.
        """
        if self._ordered:
            return x[:, : self.d]
        wide = x[:, self.axis]
        level = np.floor(wide * self.labels)
        embedded = np.where(self.labels > 0, self._height * (level == self._label), wide)
        embedded[:, self._coded] = self._amplitude * np.cos((level[:, self._coded] + 1) * self._frequency)
        for columns, table in self._descriptors:
            row = level[:, columns[0]].astype(np.intp)
            embedded[:, columns] = table.take(row, axis=0, mode="clip") * (row >= 0)[:, None]
        return embedded

    def products(self, a: Floats, b: Floats) -> Floats:
        """(n, D * D) the products of columns of a and b (n, D); without a rotation, (n, D) those of like columns."""
        return (a[:, :, None] * b[:, None]).reshape(len(a), -1) if self.rotated else a * b

    def chain(self, by_products: Floats, log_lengthscales: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """Derivatives by the weights of whitened points' `products` -> those by the diagonal, and by the pairs."""
        by_diagonal, by_pairs = -2 * by_products, by_products[:, :0]
        if self.rotated:  # the derivative of the matrix exponential (Daleckii and Krein)
            apart = np.abs(log_lengthscales[:, None] - log_lengthscales)
            gaps = np.maximum(apart, CLOSEST)
            in_principal = by_diagonal.reshape(-1, *gaps.shape) * (np.sinh(gaps) / gaps)
            by_matrix = directions @ in_principal @ directions.T
            row, column = self.pairs
            by_diagonal = np.einsum("ijj->ij", by_matrix)
            by_pairs = by_matrix[:, row, column] + by_matrix[:, column, row]
        return np.add.reduceat(by_diagonal, self._starts, axis=1), by_pairs


def _columns(categories: Ints) -> Ints:
    """How many columns each axis gets: one a label, unless that makes too many."""
    if categories.sum() > LABEL_COLUMNS:
        share = LABEL_COLUMNS // int(np.count_nonzero(categories))
        categories = np.minimum(categories, max(share, FEWEST_COLUMNS))
    return np.maximum(categories, 1)
