"""Values as text. A format may round only so little that the recorded point is still the one that was run."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from gasbfo.evaluate.external.numerals import parse_number
from gasbfo.space.parameters import Choice, Parameter

# The largest error, as a share of a range, a step or a choice. It lets .3f pass on [0, 1], and is finer than a
# study of some hundred evaluations can tell.
_TOLERANCE = 1e-3
# Where in a range a format is tried: its ends, and multiples of an irrational number, which no rounding favours.
_SHARES = (1.0, *(index * math.sqrt(2) % 1 for index in range(200)))


def as_text(value: Any, spec: str = "") -> str:
    """With no `spec`, floats are at full precision."""
    if spec.endswith("d") and not isinstance(value, str):
        return format(round(value), spec)
    return format(str(value).lower() if isinstance(value, bool) else value, spec)


def check_format(parameter: Parameter, spec: str) -> None:
    for value, scale in _samples(parameter):
        try:
            text = as_text(value, spec)
        except ValueError as error:
            raise ValueError(f"cannot format {value!r} ({error})") from None
        if isinstance(value, str | bool):
            if spec.endswith("d") or as_text(value) in text:
                continue
            raise ValueError(f"would cut {value!r} to {text!r}")
        number = parse_number(text)
        if number is None or abs(number - value) > _TOLERANCE * scale:
            raise ValueError(
                f"would write {value!r} as {text!r}, so that the program would not run the recorded point: "
                f"use a decimal format with more digits, or give the parameter a step that this one can show"
            )


def _samples(parameter: Parameter) -> Iterator[tuple[Any, float]]:
    """Values of a parameter, each with the scale against which its rounding is judged."""
    if isinstance(parameter, Choice):
        numbers = sorted({0, *(choice for choice in parameter.choices if not isinstance(choice, str))})
        spacing = min((above - below for below, above in pairwise(numbers)), default=0)
        yield from ((choice, spacing) for choice in parameter.choices)
        return
    low, high, step = parameter.low, parameter.high, parameter.step
    for share in _SHARES:
        if step:
            yield low + step * round(share * ((high - low) // step)), step
        elif parameter.log and 0 < low < high:
            value = low * (high / low) ** share
            yield value, value * math.log(high / low)
        else:
            yield float(low + share * (high - low)), high - low
