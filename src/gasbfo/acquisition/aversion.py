"""Regions to avoid, for models too local to have them in their mean."""

from dataclasses import dataclass

from gasbfo.arrays import Floats
from gasbfo.surrogate.effects import Outlook
from gasbfo.surrogate.surrogate import Posterior

STRENGTH = 4.0  # at full belief, a point there must promise e^4, some fifty times, as much as one outside


@dataclass(frozen=True)
class Aversion:
    outlook: Outlook
    belief: float

    def __call__(self, posterior: Posterior) -> Floats:
        return -STRENGTH * self.belief * self.outlook.avoidance(posterior.x)
