"""How far a value that someone measured and wrote down may lie from the true one."""

from collections.abc import Callable, Mapping
from decimal import Decimal

import numpy as np

from gasbfo.arrays import Floats

WIDEST = 0.05  # as a share of the value: one digit, as in 0.3, is a chosen setting, and stands for 0.30
INSIDE = 0.999  # a value that lay just halfway might as well have been rounded the other way


def leeway(values: Mapping[str, float], residuals: Floats, moved: Callable[[str, float], Floats]) -> Floats:
    """How much of each residual (k,) the values' rounding accounts for. `moved` gives them with one value changed."""
    total = np.zeros(len(residuals))
    with np.errstate(all="ignore"):
        for name, margin in _margins(values).items():
            gains = [(residuals - moved(name, values[name] + step)) * np.sign(residuals) for step in (-margin, margin)]
            greater = np.fmax(*gains)
            gain = np.fmax(greater, 0.0)
            total += gain
    return total


def _margins(values: Mapping[str, float]) -> dict[str, float]:
    """Half a unit of each value's last decimal.

    A whole number shows none, so it takes the finest of the others: beside 33.3, 50 stands for 50.0. If all are
    whole, they are exact.
    """
    units = {name: _last_decimal(value) for name, value in values.items() if value % 1 > 0}
    finest = min(units.values(), default=0.0)
    return {name: INSIDE * min(units.get(name, finest) / 2, WIDEST * abs(value)) for name, value in values.items()}


def _last_decimal(value: float) -> float:
    return 10.0 ** int(Decimal(repr(value)).as_tuple().exponent)
