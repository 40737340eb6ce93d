"""One parameter's map to and from the unit interval.

A discrete axis is cut into one cell a level, and a level's position lies inside its cell. Errors raised here do not
name the parameter: the space adds that.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gasbfo.arrays import Floats
from gasbfo.domain import Domain
from gasbfo.space.messages import listed, shown, suggestion
from gasbfo.space.parameters import Choice, Float, Int, Parameter
from gasbfo.space.plain import from_plain, is_data, to_plain

MOST_CHOICES = 100_000
FEWEST_ORDERED = 3  # numbers in a Choice, as two have no order that a model could use
LARGEST_BOUND = 1e300
ROUNDING = 1e-9  # how far off a step or a bound, as a share of the step or the range, still counts as on it


class Continuous:
    """A Float without a step. `ends` confines the axis to a part of its range."""

    levels = 0

    def __init__(self, parameter: Float, ends: tuple[float, float] | None = None) -> None:
        self.parameter = parameter
        self._ends = low, high = ends or (parameter.low, parameter.high)
        self._scale = np.log if parameter.log else np.asarray
        self._start = float(self._scale(low))
        self._span = float(self._scale(high)) - self._start

    def encode(self, values: Sequence[Any]) -> Floats:
        scaled = self._scale(np.array(values, dtype=float))
        return (scaled - self._start) / self._span

    def values(self, u: Floats) -> NDArray[Any]:
        low, high = self._ends
        x = self._start + u * self._span
        if self.parameter.log:
            x = np.where(u <= 0, low, np.exp(x))
        x = np.maximum(x, low)
        x = np.minimum(x, high)
        return np.where(u >= 1, high, x)

    def check(self, value: Any, outside: bool) -> float:
        return _bounded(float(finite_number(value)), self.parameter, outside)


class Stepped:
    """An Int, a Float with a step, or a Float whose bounds are equal."""

    def __init__(self, parameter: Float | Int) -> None:
        self.parameter = parameter
        self.step = parameter.step or abs(parameter.low) or 1.0
        steps = (Fraction(str(parameter.high)) - Fraction(str(parameter.low))) / Fraction(str(self.step))
        self.levels = math.floor(steps + Fraction(0 if isinstance(parameter, Int) else ROUNDING)) + 1
        if self.levels > LARGEST_BOUND:
            raise ValueError(f"step {self.step} is too small for its range")
        # Steps of 0.1 give 0.3, not 0.30000000000000004, where doubles have the digits for that.
        digits = max(-int(Decimal(str(number)).as_tuple().exponent) for number in (parameter.low, self.step))
        largest = max(abs(parameter.low), abs(parameter.high))
        self._digits = digits if 0 <= digits <= 22 and largest * 10**digits < 1e15 else None
        # How far, in steps, a value may lie from its level: more where doubles hardly resolve a step.
        self._blur = max(1e-6, 2 * math.ulp(largest) / self.step if isinstance(parameter, Float) else 0.0)
        if parameter.log:
            self._growth = self.step / parameter.low
            self._start = math.log1p(max(-0.5 * self._growth, -0.5))
            self._span = math.log1p((self.levels - 0.5) * self._growth) - self._start

    def level(self, u: Floats) -> Floats:
        if self.parameter.log:
            level = np.floor(np.expm1(self._start + u * self._span) / self._growth + 0.5)
        else:
            level = np.floor(u * float(self.levels))
        level = np.maximum(level, 0.0)
        return np.minimum(level, float(self.levels - 1))

    def position(self, level: Floats) -> Floats:
        if self.parameter.log:
            return (np.log1p(level * self._growth) - self._start) / self._span
        return (level + 0.5) / float(self.levels)

    def shifted(self, u: Floats, levels: Floats | float) -> Floats:
        """The positions so many levels from u, within the axis."""
        moved = self.level(u) + levels
        moved = np.maximum(moved, 0.0)
        moved = np.minimum(moved, float(self.levels - 1))
        return self.position(moved)

    def encode(self, values: Sequence[Any]) -> Floats:
        level = np.array([value - self.parameter.low for value in values], dtype=float) / float(self.step)
        whole = np.rint(level)
        return self.position(np.where(np.abs(level - whole) < self._blur, whole, level))

    def values(self, u: Floats) -> NDArray[Any]:
        return self.at(self.level(u))

    def at(self, level: NDArray[Any]) -> NDArray[Any]:
        """The values of these levels."""
        low, high = self.parameter.low, self.parameter.high
        if isinstance(self.parameter, Float):
            x = low + level.astype(float) * self.step
            return np.minimum(x if self._digits is None else np.round(x, self._digits) + 0.0, high)
        if max(abs(low), abs(high), self.step) < 2**52:
            return low + level.astype(np.int64) * self.step
        return np.array([low + min(int(each), self.levels - 1) * self.step for each in level], dtype=object)

    def check(self, value: Any, outside: bool) -> float:
        parameter, number = self.parameter, finite_number(value)
        if isinstance(parameter, Int):
            number = _bounded(_whole(number), parameter, outside)
            if outside or (number - parameter.low) % self.step == 0:
                return number
        else:
            number = _bounded(float(number), parameter, outside)
            level = float(np.rint((number - parameter.low) / self.step))
            if 0 <= level < self.levels:
                nearest = float(self.at(np.array([level]))[0])
                if abs(number - nearest) <= ROUNDING * self.step + 2 * math.ulp(number):
                    return nearest
            if outside:
                return number
        raise ValueError(f"{number} is not {parameter.low} plus a multiple of the step {self.step}")


class Even:
    """An axis whose levels have cells of one width."""

    levels: int
    _values: NDArray[Any]

    def level(self, u: Floats) -> Floats:
        level = np.floor(u * self.levels)
        level = np.maximum(level, 0.0)
        return np.minimum(level, self.levels - 1)

    def position(self, level: Floats) -> Floats:
        return (level + 0.5) / self.levels

    def shifted(self, u: Floats, levels: Floats | float) -> Floats:
        """The positions so many cells from u, within the axis."""
        return Even.position(self, np.clip(Even.level(self, u) + levels, 0, self.levels - 1))

    def values(self, u: Floats) -> NDArray[Any]:
        return self._values[self.level(u).astype(np.intp)]


class Listed(Even):
    """The few values, in rising order, that constraints leave of a number. Any other lies between two cells."""

    def __init__(self, whole: Continuous | Stepped, values: Sequence[Any]) -> None:
        self.parameter = whole.parameter
        self.check = whole.check
        self.levels = len(values)
        self._values = np.array(values, dtype=object)

    def encode(self, values: Sequence[Any]) -> Floats:
        edges = [bisect_left(self._values, value) + bisect_right(self._values, value) for value in values]
        return np.array(edges, dtype=float) / 2 / self.levels


class Categorical(Even):
    """A Choice. Values are told apart by their plain form, so True is not 1, and objects match by their label.

    A level is a place in the list of choices. If the choices are `ordered`, their cells lie in rising order.
    """

    def __init__(self, parameter: Choice) -> None:
        self.parameter = parameter
        self.levels = len(parameter.choices)
        self._values = np.fromiter(parameter.choices, dtype=object, count=self.levels)
        self._by_identity = {id(choice): level for level, choice in enumerate(parameter.choices)}
        self._by_key: dict[str, int] = {}
        self.plains: list[Any] = []
        for level, choice in enumerate(parameter.choices):
            plain = to_plain(choice)
            taken = repr(plain) in self._by_key
            if self._by_identity[id(choice)] != level or (taken and is_data(plain)):
                raise ValueError(f"the choice {shown(choice)} is listed twice")
            if taken:  # different objects with one label, such as two lambdas, are told apart by position
                plain = {"object": f"{from_plain(plain)!r} #{level + 1}"}
            self._by_key[repr(plain)] = level
            self.plains.append(plain)
        are_numbers = all(type(plain) in (int, float) for plain in self.plains)
        self.ordered = self.levels >= FEWEST_ORDERED and are_numbers and parameter.descriptors is None
        rising = np.argsort(np.array(self.plains, dtype=object), kind="stable") if self.ordered else range(self.levels)
        self._places = np.arange(self.levels, dtype=float)
        self._level_of_cell, self._cell_of_level = np.array([rising, np.argsort(rising)], dtype=float)

    def level(self, u: Floats) -> Floats:
        return np.interp(super().level(u), self._places, self._level_of_cell)

    def position(self, level: Floats) -> Floats:
        return super().position(np.interp(level, self._places, self._cell_of_level))

    def __reduce__(self) -> tuple[Any, ...]:
        return Categorical, (self.parameter,)  # a copy's objects have other identities

    def find(self, value: Any) -> int | None:
        """The level of a value, or None if it is not a choice."""
        if id(value) in self._by_identity:
            return self._by_identity[id(value)]
        plain = to_plain(value)
        forms = [plain]
        if type(plain) in (int, float) and abs(plain) < 2**53 and plain == int(plain):
            forms += [int(plain), float(plain)]
        elif type(plain) is list:
            forms.append({"tuple": plain})
        return next((self._by_key[key] for key in map(repr, forms) if key in self._by_key), None)

    def index(self, value: Any) -> int:
        level = self.find(value)
        if level is None:
            choices = self.parameter.choices
            raise ValueError(f"{shown(value)} is not among its choices: {listed(choices)}.{suggestion(value, choices)}")
        return level

    def encode(self, values: Sequence[Any]) -> Floats:
        return self.position(np.array([self.index(value) for value in values], dtype=float))

    def check(self, value: Any, outside: bool) -> Any:
        return self.parameter.choices[self.index(value)]


Axis = Continuous | Stepped | Listed | Categorical


def make_axis(parameter: Parameter) -> Axis:
    """Check a declaration. The axis holds it in canonical form, as `.parameter`."""
    if not isinstance(parameter.note, str) or not isinstance(parameter.unit, str):
        raise TypeError("its unit and note must be text")
    if isinstance(parameter, Choice):
        return Categorical(replace(parameter, choices=_choices(parameter.choices)))
    convert: Any = _whole if isinstance(parameter, Int) else float
    low, high = convert(finite_number(parameter.low, "low ")), convert(finite_number(parameter.high, "high "))
    step = None if parameter.step is None and convert is float else convert(finite_number(parameter.step, "step "))
    if low > high:
        raise ValueError(f"low {low} is above high {high}")
    if not isinstance(parameter.log, bool | np.bool_):
        raise TypeError(f"log must be True or False, not {shown(parameter.log)}")
    if parameter.log and low <= 0:
        raise ValueError(f"a log scale needs bounds above 0, but low is {low}")
    if step is not None and step <= 0:
        raise ValueError(f"step must be above 0, not {step}")
    if step is not None and 0 < high - low < step * (1 - ROUNDING):
        raise ValueError(f"step {step} is wider than the range from {low} to {high}")
    parameter = replace(parameter, low=low, high=high, step=step, log=bool(parameter.log))  # type: ignore[arg-type]
    if isinstance(parameter, Float) and step is None and low < high:
        return Continuous(parameter)
    return Stepped(parameter)


def _choices(choices: Any) -> tuple[Any, ...]:
    if isinstance(choices, str | bytes | set | frozenset | Mapping) or not isinstance(choices, Iterable):
        raise TypeError(f"choices must be a list, not {shown(choices)}")
    first = tuple(choice for choice, _ in zip(choices, range(MOST_CHOICES + 1), strict=False))
    if not 0 < len(first) <= MOST_CHOICES:
        raise ValueError(f"it needs from 1 to {MOST_CHOICES:,} choices")
    return tuple(choices.tolist()) if isinstance(choices, np.ndarray) and choices.ndim == 1 else first


def finite_number(value: Any, role: str = "") -> float:
    if type(value) not in (float, int):
        if isinstance(value, bool) or not isinstance(value, Real | Decimal):
            raise TypeError(f"{role}{shown(value)} is not a number")
        value = int(value) if isinstance(value, Integral) else float(value)
    if not abs(value) <= LARGEST_BOUND:
        raise ValueError(f"{role or 'it '}must be finite, and within ±{LARGEST_BOUND}")
    return value


def _whole(number: float) -> int:
    if number != int(number):
        raise ValueError(f"{number} is not a whole number")
    return int(number)


def _bounded(number: float, parameter: Float | Int, outside: bool) -> float:
    """The number, put on a bound that it misses only by rounding."""
    low, high = parameter.low, parameter.high
    if low <= number <= high:
        return number
    bound = low if number < low else high
    if isinstance(parameter, Float) and abs(number - bound) <= 1e-14 * (bound if parameter.log else max(-low, high)):
        return bound
    if not outside or (parameter.log and number <= 0):
        raise ValueError(f"{number} is outside its bounds, {low} to {high}")
    return number


def domain(axes: Mapping[str, Axis]) -> Domain:
    labels = tuple(axis.levels if isinstance(axis, Categorical) else 0 for axis in axes.values())
    ordered = tuple(not isinstance(axis, Categorical) or axis.ordered for axis in axes.values())
    tables = (axis.parameter.descriptors if isinstance(axis, Categorical) else None for axis in axes.values())
    return Domain(labels, ordered, tuple(table.coordinates.tobytes() if table else b"" for table in tables))
