"""The acquisition function: a product of factors, kept as a sum of their logarithms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.surrogate.surrogate import Posterior, Surrogate

type Factor = Callable[[Posterior], Floats]  # the factor's logarithm (m,) at the posterior's points


@dataclass(frozen=True)
class Acquisition:
    surrogate: Surrogate
    factors: Sequence[Factor]

    def __call__(self, x: Floats) -> tuple[Floats, Posterior]:
        """Its logarithm (m,) at x (m, d), which is minus infinity where a factor rules x out; and the posterior."""
        posterior = self.surrogate.predict(x)
        return sum((factor(posterior) for factor in self.factors), np.zeros(len(x))), posterior
