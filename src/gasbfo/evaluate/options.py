"""Checks on a run's options, made before anything is created or evaluated."""

import inspect
import math
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

from gasbfo.counts import check_count
from gasbfo.space.messages import suggestion


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    names = list(known)
    return suggestion(word, names).replace(" Did", "did", 1) or f"known are {', '.join(names)}"


def check_arguments(name: str, function: Callable[..., Any], count: int, wanted: str) -> None:
    """Refuse a function that cannot be called with `count` arguments, before that costs evaluations."""
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except TypeError, ValueError:  # a compiled function need not have one
        return
    try:
        signature.bind(*[None] * count)
    except TypeError:
        raise TypeError(f"{name} must take {wanted}, but it takes ({', '.join(signature.parameters)})") from None


def check_number(name: str, value: Any) -> None:
    if value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")


def check_seconds(name: str, value: Any) -> None:
    check_number(name, value)
    if value is not None and value <= 0:
        raise ValueError(f"{name} must be a positive number of seconds, not {value}")


def check_workers(workers: Any, timeout: Any) -> None:
    check_count("workers", workers, most=10_000)
    check_seconds("timeout", timeout)
