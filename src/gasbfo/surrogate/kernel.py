"""The Matérn 5/2 kernel, and the coordinates that it measures distance in."""

import numpy as np

from gasbfo.arrays import Floats, Ints


class Kernel:
    """Matérn 5/2 with one lengthscale an axis, plus a nugget.

    Its hyperparameters `theta` are the logs of the d lengthscales, then the log of the nugget.
    `categories` gives the number of labels on each axis, or 0 where the axis is ordered.
    """

    def __init__(self, categories: Ints) -> None:
        self.d = len(categories)
        self.axis = np.repeat(np.arange(self.d), np.maximum(categories, 1))
        self.count = categories[self.axis]
        self.label = np.arange(len(self.axis)) - np.searchsorted(self.axis, self.axis)

    def embed(self, x: Floats) -> Floats:
        """(n, d) -> (n, D): a categorical axis becomes one column a label, so that all labels lie equally far apart."""
        wide = x[:, self.axis]
        return np.where(self.count > 0, 0.5 * (np.floor(wide * self.count) == self.label), wide)

    def initial(self) -> Floats:
        """The centre of the prior."""
        return np.append(np.full(self.d, np.log(0.35 * np.sqrt(self.d))), np.log(1e-4))


def matern(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """k(r) between the rows of a and b, and -k'(r) / r."""
    r = np.sqrt(5 * np.maximum((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T, 0))
    decay = np.exp(-r)
    slope = (1 + r) * decay
    return slope + r * r * decay / 3, slope * (5 / 3)
