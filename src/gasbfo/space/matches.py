"""Measurements that a simulation should reproduce. All the matches of a study form one sum of squares."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.space.messages import naming, shown

SUM_OF_SQUARES = "sum_of_squares"  # the objective that the matches make
MOST_POINTS = 1_000_000  # of all curves together: 8 MB for each trial
MOST_MATCHES = 200


@dataclass(frozen=True, eq=False)
class Match:
    """An objective: bring a metric close to `measured`, which is a number or an array. NaN is a missing point.

    A squared residual counts by its weight, or by one over its squared standard error. Give `errors` or `weights` as
    one number, or as one for each point. `at` says where each point was measured, such as its time.
    """

    measured: Any = field(repr=False)
    _: KW_ONLY
    errors: Any = field(default=None, repr=False)
    weights: Any = field(default=None, repr=False)
    at: Any = field(default=None, repr=False)


class Measurement:
    """A checked `Match`. Its arrays are flat, and `shape` is the measured one, without axes of length 1."""

    def __init__(self, match: Match) -> None:
        measured = as_numbers(match.measured, "measured").squeeze()
        self.shape, self.values = measured.shape, measured.ravel()
        if match.errors is not None and match.weights is not None:
            raise ValueError("give errors or weights, not both")
        if np.isinf(self.values).any():
            raise ValueError("a measured value is infinite. Mark a missing point with NaN")
        self.errors, self.weights = self._each(match.errors, "errors"), self._each(match.weights, "weights")
        self.at = self._each(match.at, "at")
        with np.errstate(all="ignore"):
            scale = (
                1 / self.errors if self.errors is not None else np.sqrt(1.0 if self.weights is None else self.weights)
            )
        scale, is_measured = np.broadcast_to(scale, self.values.shape), ~np.isnan(self.values)
        if not (np.isfinite(scale) & (scale >= 0))[is_measured].all():
            fault = "errors must be finite and above 0" if self.errors is not None else "weights must be finite, from 0"
            raise ValueError(f"{fault}, wherever there is a measured value")
        self.used = is_measured & (scale > 0)  # the points that count
        self.scale: Floats = scale[self.used]  # what their residuals are multiplied by
        if not self.used.any():
            raise ValueError("it has no measured value that counts")

    def _each(self, given: Any, name: str) -> Floats | None:
        """One number for all points, or one for each."""
        if given is None:
            return None
        numbers = as_numbers(given, name).squeeze()
        if numbers.shape != self.shape and (numbers.ndim or name == "at"):
            raise ValueError(f"{name} has {described(numbers.shape)}, but measured has {described(self.shape)}")
        return numbers.ravel()

    @property
    def is_curve(self) -> bool:
        return bool(self.shape)

    @property
    def weighted(self) -> Floats:
        """The values that count, weighted as their residuals are."""
        return self.values[self.used] * self.scale

    def is_like(self, other: Measurement) -> bool:
        """Whether both give every curve the same residuals."""
        pairs = (self.used, other.used), (self.values[self.used], other.values[other.used]), (self.scale, other.scale)
        return self.shape == other.shape and all(np.array_equal(*pair) for pair in pairs)

    def is_elsewhere_than(self, other: Measurement) -> bool:
        """Whether both say where they were measured, and disagree, so that a curve for one is none for the other."""
        return self.at is not None and other.at is not None and not np.array_equal(self.at, other.at, equal_nan=True)

    def residuals(self, simulated: Floats | float) -> Floats:
        """Simulated less measured, weighted, at the points that count."""
        return (np.ravel(simulated)[self.used] - self.values[self.used]) * self.scale

    def sum_of_squares(self, simulated: Floats) -> float:
        with np.errstate(over="ignore"):
            return float(np.square(self.residuals(simulated)).sum())

    def fault(self, simulated: Floats) -> str:
        """Why a simulated curve cannot be compared with this one, or ""."""
        if (shape := simulated.squeeze().shape) != self.shape:
            return f"has {described(shape)}, but {described(self.shape)} were measured"
        flat = simulated.ravel()
        if len(broken := np.flatnonzero(self.used & ~np.isfinite(flat))):
            return f"is {flat[broken[0]]} at {len(broken):,} of its {len(flat):,} points, first at index {broken[0]}"
        return ""

    def to_plain(self) -> dict[str, Any]:
        """JSON has no NaN, so a missing number is None."""
        arrays = {"measured": self.values, "errors": self.errors, "weights": self.weights, "at": self.at}
        shaped = {k: a.reshape(self.shape if a.size > 1 else ()) for k, a in arrays.items() if a is not None}
        return {key: np.where(np.isfinite(array), array, np.array(None)).tolist() for key, array in shaped.items()}


class Matches(dict[str, Measurement]):
    """A study's measurements, by the name of the metric that simulates each."""

    def __init__(self, given: Mapping[str, Match]) -> None:
        if len(given) > MOST_MATCHES:
            raise ValueError(f"There are {len(given):,} matches; the limit is {MOST_MATCHES}. Join them in one array")
        for name, match in given.items():
            with naming(name, "Match"):
                if "`" in name or name == SUM_OF_SQUARES:
                    raise ValueError("give it another name")
                self[name] = Measurement(match)
        if (points := sum(each.values.size for each in self.values())) > MOST_POINTS:
            raise ValueError(f"The measurements have {points:,} points; the limit is {MOST_POINTS:,}")
        self.curves = tuple(name for name, each in self.items() if each.is_curve)

    def __reduce__(self) -> tuple[Any, ...]:
        return Matches, (self.declared(),)

    def declared(self) -> dict[str, Match]:
        return {name: Match(**each.to_plain()) for name, each in self.items()}

    @property
    def formula(self) -> str:
        """The sum of squares in terms of metrics: a number is one itself, and a curve gives its own sum."""
        return " + ".join(
            f"`{sum_of(name)}`"
            if each.is_curve
            else f"((`{name}` - {each.values.item()!r}) * {each.scale.item()!r})**2"
            for name, each in self.items()
        )

    @property
    def weighted(self) -> Floats:
        """Match after match."""
        return np.concatenate([each.weighted for each in self.values()])

    def residuals(self, metrics: Mapping[str, float], curves: Mapping[str, Floats]) -> Floats | None:
        """A trial's weighted residuals, match after match; None unless it has them all."""
        parts = []
        for name, each in self.items():
            simulated = curves.get(name) if each.is_curve else metrics.get(name)
            if simulated is None or np.size(simulated) != each.values.size:
                return None
            if each.is_curve and not math.isclose(each.sum_of_squares(curves[name]), metrics.get(sum_of(name), -1)):
                return None  # its sum was corrected by hand
            parts.append(each.residuals(simulated))
        return np.concatenate(parts)


def sum_of(curve: str) -> str:
    """The name of the metric that holds a curve's own sum of squares."""
    return f"{curve}_{SUM_OF_SQUARES}"


def as_numbers(given: Any, name: str) -> Floats:
    """A new array of floats, from numbers in any container. None and masked entries are NaN."""
    given = given.detach().cpu() if hasattr(given, "detach") else given  # a tensor
    if hasattr(given, "isna") and hasattr(given, "to_numpy"):  # pandas, with its own None
        given = np.where(given.isna(), np.array(None), given.to_numpy(object))
    try:
        array = np.asanyarray(given)
        if array.dtype.kind in "iufO" and given is not None:
            return np.ma.filled(array.astype(float), np.nan)
    except TypeError, ValueError, OverflowError:
        pass
    else:
        if array.dtype.kind == "c":
            raise TypeError(f"{name} is complex. Match its real and imaginary parts as two curves")
    raise TypeError(f"{name} must be a number or an array of numbers, not {shown(given)}")


def described(shape: tuple[int, ...]) -> str:
    """As in "40 points" and "3 by 40 points"."""
    return f"{' by '.join(f'{length:,}' for length in shape)} points" if shape else "1 point"
