"""Checking the whole numbers that users give: budgets, seeds, workers."""

import math
from numbers import Integral
from typing import Any

from gasbfo.space.messages import shown


def check_count(name: str, value: Any, least: int = 1, most: float = math.inf) -> None:
    """Refuse anything but None and a whole number in the range."""
    if value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {shown(value)}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be at {f'least {least}' if int(value) < least else f'most {most}'}, not {value}")


def whole(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """The value as a Python integer. It may be written as a float, such as 1e3."""
    value = int(value) if isinstance(value, float) and value % 1 == 0 else value
    if value is None:
        raise TypeError(f"{name} must be a whole number, not None")
    check_count(name, value, least, most)
    return int(value)
