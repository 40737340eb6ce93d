"""A parameter that trades accuracy for cost, such as a mesh's size or a share of the data."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np

from gasbfo.space.axes import Categorical, make_axis
from gasbfo.space.messages import shown
from gasbfo.space.parameters import Choice, Float, Int, Parameter

MOST_LEVELS = 20
LEAST_COST = 0.01  # what the end of a range from 0 is charged, as no evaluation is free


@dataclass(frozen=True)
class Fidelity:
    """How thoroughly a setting is evaluated. The search chooses it, and only a result at the full level can be best.

    `Fidelity(0.1, 1.0)` is a range from the cheapest level to the full one, which may be the smaller number.
    `Fidelity({"coarse": 1, "fine": 20})` names the levels, with their costs. `costs` are those of a range's two ends,
    or of a list of levels. Without them, a level costs in proportion to its value.
    """

    cheapest: float | Sequence[Any] | Mapping[Any, float]
    full: float | None = None
    _: KW_ONLY
    costs: Sequence[float] | None = None
    unit: str = ""
    note: str = ""


class Levels:
    """A checked `Fidelity`, under its name. To the rest of a space it is an ordinary `parameter`."""

    def __init__(self, name: str, fidelity: Fidelity) -> None:
        self.name, self.is_range = name, fidelity.full is not None
        values, costs = _values_and_costs(fidelity)
        self.parameter: Parameter = _range(*values) if self.is_range else Choice(values)
        self._axis = make_axis(replace(self.parameter, unit=fidelity.unit, note=fidelity.note))
        self.parameter = self._axis.parameter
        self.values = [self._axis.check(value, outside=False) for value in values]  # cheapest first
        self.full = self.values[-1]
        self.costs = [cost / costs[-1] for cost in costs]  # in full evaluations

    def declared(self, parameter: Parameter) -> Fidelity:
        """The declaration that gives these levels again."""
        levels = self.values if self.is_range else [self.values]
        return Fidelity(*levels, costs=self.costs, unit=parameter.unit, note=parameter.note)

    def cost(self, value: Any) -> float:
        """In full evaluations. A level that the study does not know costs a full one."""
        if isinstance(self._axis, Categorical):
            level = self._axis.find(value)
            return 1.0 if level is None else self.costs[level]
        if value == self.full or not isinstance(value, int | float):
            return 1.0
        (cheapest, full), least = self.values, self.costs[0]
        if self._is_power_law and value > 0:
            return float(least ** (math.log(value / full) / math.log(cheapest / full)))
        return max(1 - (1 - least) * (full - value) / (full - cheapest), least or LEAST_COST)

    def cheaper(self, wanted_costs: Sequence[float]) -> list[Any]:
        """The levels below the full one, cheapest first. A range gives those nearest to the wanted costs."""
        if not self.is_range:
            return self.values[:-1]
        (cheapest, full), least = self.values, self.costs[0]
        costs = np.maximum(wanted_costs, least)
        if self._is_power_law:
            values = full * (cheapest / full) ** (np.log(costs) / np.log(least))
        else:
            values = full + (cheapest - full) * (1 - costs) / (1 - least)
        rounded = (round(v) if isinstance(self.parameter, Int) else float(f"{v:.3g}") for v in values.tolist())
        inside = (min(max(value, min(self.values)), max(self.values)) for value in rounded)
        return [value for value in dict.fromkeys(inside) if value != full and (value or least)]

    @property
    def _is_power_law(self) -> bool:
        """Whether cost goes with a power of the value, as it does for a mesh. Through 0 it can only be linear."""
        return min(self.values) > 0 and self.costs[0] > 0


def _values_and_costs(fidelity: Fidelity) -> tuple[list[Any], list[float]]:
    first, costs = fidelity.cheapest, fidelity.costs
    if fidelity.full is not None:
        values: list[Any] = [first, fidelity.full]
        if not all(map(_is_number, values)):
            raise TypeError(f'a range takes two numbers, not {shown(values)}. Name levels as in {{"coarse": 1, ...}}')
    elif isinstance(first, Mapping) and costs is None:
        values, costs = list(first), list(first.values())
    elif isinstance(first, Iterable) and not isinstance(first, str | Mapping):
        values = first.tolist() if isinstance(first, np.ndarray) else list(first)
    else:
        raise TypeError('write a range as Fidelity(0.1, 1.0), or levels as Fidelity({"coarse": 1, "fine": 20})')
    if not 2 <= len(values) <= MOST_LEVELS:
        raise ValueError(f"it needs from 2 to {MOST_LEVELS} levels, not {len(values)}")
    if costs is None and not all(map(_is_number, values)):
        raise ValueError('give each level its cost, as in Fidelity({"coarse": 1, "fine": 20})')
    if costs is None and values[0] > values[-1] and fidelity.full is not None:
        raise ValueError("its full level is the smaller number, so give the costs of both ends, as in costs=(1, 20)")
    costs = values if costs is None else list(costs) if isinstance(costs, Iterable) else [costs]
    if len(costs) != len(values) or not all(map(_is_number, costs)):
        raise ValueError(f"costs must be {len(values)} finite numbers, not {shown(costs)}")
    if min(costs) < 0 or (min(costs) == 0 and fidelity.full is None):
        raise ValueError(f"each level must cost more than 0, but the costs are {shown(costs)}")
    order = range(2) if fidelity.full is not None else sorted(range(len(costs)), key=costs.__getitem__)
    if any(costs[cheaper] >= costs[dearer] for cheaper, dearer in pairwise(order)):
        raise ValueError(f"each level must cost more than the one below it, but the costs are {shown(costs)}")
    return [values[i] for i in order], [float(costs[i]) for i in order]


def _range(cheapest: Any, full: Any) -> Float | Int:
    """Whole ends make whole levels, as for a count of cells, unless there is none between them."""
    low, high = sorted([cheapest, full])
    is_whole = isinstance(cheapest, Integral) and isinstance(full, Integral) and high - low > 1
    return Int(low, high) if is_whole else Float(low, high)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
