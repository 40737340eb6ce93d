"""Points as a model reads and writes them: by parameter name, in natural units."""

import json
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from gasbfo.pheromone.prompt import digits_for
from gasbfo.pheromone.reply import Form, object_schema
from gasbfo.space.axes import Categorical
from gasbfo.space.messages import listed, shown
from gasbfo.space.parameters import Choice, Float, Int
from gasbfo.space.plain import from_plain
from gasbfo.space.space import Space
from gasbfo.wording import one_line

GRID = 41  # values of a number in a pinned schema: steps of 2.5% of its range, near the narrowest radius
MOST_LISTED = 100  # choices of one parameter that a prompt lists: more would cost more than all the rest of it
LONGEST_VALUE = 60  # characters of a value that is no longer among the choices: enough to know it by


class NamedPoints:
    """Every choice goes by a text label, since a portable schema allows no mix of types. A fidelity is left out."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self.names = list(space.without_fidelity(space.axes))
        self._choices = {name: axis for name, axis in space.axes.items() if isinstance(axis, Categorical)}
        self._labels = {name: _labels(axis) for name, axis in self._choices.items()}

    def form(self) -> Form:
        free = {name: self._schema(name) for name in self.names}
        pinned = {name: free[name] | self._grid(name) for name in free}
        return Form(object_schema(free), object_schema(pinned), self._locate, focus=False)

    def describe(self) -> str:
        """One line for each parameter."""
        lines = []
        for name in self.names:
            parameter = self._space.parameters[name]
            facts = [self._choice_list(name)] if isinstance(parameter, Choice) else _range(parameter)
            for parent, values in (parameter.when or {}).items():
                facts.append(f"matters only if {parent} is {' or '.join(self._text(parent, v) for v in values)}")
            note = f". {' '.join(parameter.note.split())}" if parameter.note else ""
            lines.append(f"{name}: {', '.join(facts)}{note}")
        return "\n".join(lines)

    def show(self, point: Mapping[str, Any]) -> str:
        """The values in the parameters' order, with a dash for an inactive one."""
        return ", ".join(self._text(name, point[name]) if name in point else "-" for name in self.names)

    def _text(self, name: str, value: Any) -> str:
        parameter = self._space.parameters[name]
        if name in self._choices and (level := self._choices[name].find(value)) is not None:
            return _quoted(self._labels[name][level])
        if isinstance(parameter, Float) and isinstance(value, Real):
            return f"{value:.{digits_for(parameter.low, parameter.high)}g}"
        return one_line(str(value), LONGEST_VALUE)

    def _choice_list(self, name: str) -> str:
        labels = self._labels[name]
        more = f" ({len(labels) - MOST_LISTED} more are not shown)" if len(labels) > MOST_LISTED else ""
        unit = self._space.parameters[name].unit
        return f"one of {', '.join(map(_quoted, labels[:MOST_LISTED]))} {unit}".rstrip() + more

    def _schema(self, name: str) -> dict[str, Any]:
        if name in self._labels:
            labels = self._labels[name]
            return {"type": "string"} | ({"enum": labels} if len(labels) <= MOST_LISTED else {})
        return {"type": "integer" if isinstance(self._space.parameters[name], Int) else "number"}

    def _grid(self, name: str) -> dict[str, Any]:
        parameter = self._space.parameters[name]
        if isinstance(parameter, Choice):
            return {}
        values = self._space.axes[name].values(np.linspace(0, 1, GRID)).tolist()
        if isinstance(parameter, Float):
            values = [min(max(float(self._text(name, value)), parameter.low), parameter.high) for value in values]
        return {"enum": sorted(set(values))}

    def _locate(self, given: Any) -> tuple[float, ...]:
        space = self._space
        if not isinstance(given, dict):
            raise ValueError(f"the centre must be an object with the keys {listed(self.names)}")
        if unknown := [name for name in given if name not in space.axes]:
            raise ValueError(f"{shown(unknown[0])} is not among the parameters, {listed(self.names)}")
        values, faults = space.at_full_level({}), {}
        for name in self.names:
            try:
                values[name] = self._read(name, given)
            except ValueError as error:
                faults[name] = error
        point = space.decode(space.encode([values])[0])  # on its steps, and without inactive parameters
        for name in point:
            if name in faults:
                raise faults[name]
        return tuple(space.encode([point])[0].tolist())

    def _read(self, name: str, given: dict[str, Any]) -> Any:
        if name not in given:
            raise ValueError(f"{name} has no value")
        value, parameter = given[name], self._space.parameters[name]
        if isinstance(parameter, Choice):
            labels = self._labels[name]
            level = labels.index(value) if value in labels else self._choices[name].find(value)
            if level is None:
                raise ValueError(f"{name} must be one of {listed(labels)}, not {shown(value)}")
            return parameter.choices[level]
        if type(value) not in (int, float) or not parameter.low <= value <= parameter.high:
            raise ValueError(f"{name} must be a number from {parameter.low} to {parameter.high}, not {shown(value)}")
        return value


def _labels(axis: Categorical) -> list[str]:
    values = [from_plain(plain) for plain in axis.plains]
    labels = [value if isinstance(value, str) else repr(value) for value in values]
    return labels if len(set(labels)) == len(labels) else [repr(value) for value in values]  # such as 1 and "1"


def _quoted(label: str) -> str:
    return json.dumps(label, ensure_ascii=False)


def _range(parameter: Float | Int) -> list[str]:
    whole = isinstance(parameter, Int)
    low, high = (str(bound).removesuffix(".0") for bound in (parameter.low, parameter.high))
    facts = [f"{'whole number' if whole else 'number'} from {low} to {high} {parameter.unit}".rstrip()]
    if parameter.step and not (whole and parameter.step == 1):
        facts.append(f"in steps of {parameter.step}")
    return facts + ["log scale"] * parameter.log
