"""A search space: named parameters, their conditions and their constraints."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from numbers import Real
from typing import Any

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.domain import Domain
from gasbfo.space.axes import Axis, Categorical, make_axis
from gasbfo.space.box import SAME, Box
from gasbfo.space.conditions import Conditions
from gasbfo.space.constraints.feasibility import Feasibility
from gasbfo.space.constraints.forms import Columns, Function, Text, read_constraints
from gasbfo.space.descriptors import Descriptors
from gasbfo.space.fidelity import Fidelity, Levels
from gasbfo.space.messages import listed, naming, shown, suggestion
from gasbfo.space.parameters import Choice, Float, Int, Parameter
from gasbfo.space.plain import from_plain, to_plain
from gasbfo.space.unconstrained import UnconstrainedBox
lazy from gasbfo.space.constraints.narrowing import narrowed

MOST_PARAMETERS = 1_000

Params = dict[str, Any]

_KINDS: dict[str, Any] = {"float": Float, "int": Int, "choice": Choice}


class Space:
    """`spec` is a dict of parameters, or a sequence of (low, high) pairs, or SciPy's Bounds, or another Space.

    In a dict, a (low, high) tuple is a Float, a range is an Int and a list is a Choice. A sequence makes an array
    space, with the names x0, x1, ... `constraints` may name only parameters: see `goals.split_constraints`.
    """

    def __init__(self, spec: Any, constraints: Any = ()) -> None:
        self._declare(spec, constraints)
        if self.constraints and not self.missing_functions:
            self.box()  # refuses an empty feasible set

    def _declare(self, spec: Any, constraints: Any) -> None:
        self.is_array: bool = spec.is_array if isinstance(spec, Space) else not isinstance(spec, Mapping)
        self.axes: dict[str, Axis] = {}
        self.fidelity: Levels | None = None
        for name, given in _named(spec).items():
            if not isinstance(name, str) or not name.strip():
                raise TypeError(f"A parameter's name must be text, not {shown(name)}")
            with naming(name):
                if isinstance(given, Fidelity):
                    if self.fidelity:
                        raise ValueError(f"a space has one Fidelity at most, and {self.fidelity.name!r} is one")
                    self.fidelity = Levels(name, given)
                    given = self.fidelity.parameter
                self.axes[name] = make_axis(_parameter(given, self.is_array))
        self.names = tuple(self.axes)
        self._conditions = Conditions(self.axes)
        self.parameters: dict[str, Parameter] = {name: axis.parameter for name, axis in self.axes.items()}
        for name, parameter in self.parameters.items():
            if self.fidelity and self.fidelity.name in (parameter.when or ()):
                raise ValueError(f"Parameter {name!r} cannot depend on a Fidelity, as a setting must suit every level")
        self.constraints = read_constraints(constraints, self.axes, self.is_array)
        self.missing_functions = 0  # constraints that were functions, and so did not come back from storage
        if isinstance(spec, Space):
            known = {each.label for each in self.constraints if isinstance(each, Text)}
            kept = [each for each in spec.constraints if not (isinstance(each, Text) and each.label in known)]
            self.missing_functions = max(0, spec.missing_functions - self._functions())
            self.constraints = kept + self.constraints
        if expressions := [each.expression for each in self.constraints if isinstance(each, Text)]:
            self.axes = narrowed(self.axes, expressions)
            self._conditions = Conditions(self.axes)
        self._feasibility = Feasibility(self.axes, self._conditions, self.constraints)
        self._box: Box | None = None
        self._unconstrained = UnconstrainedBox(self.axes, self._conditions, None)
        self.resting = self._unconstrained.resting  # where an inactive parameter lies

    @property
    def declared(self) -> dict[str, Parameter | Fidelity]:
        """As `parameters`, but a fidelity is one, so that they make this space again."""
        levels = self.fidelity
        fidelity = {levels.name: levels.declared(self.parameters[levels.name])} if levels else {}
        return {**self.parameters, **fidelity}

    @property
    def tables(self) -> dict[str, Descriptors]:
        """The descriptors of each Choice that has any."""
        choices = {name: each for name, each in self.parameters.items() if isinstance(each, Choice)}
        return {name: each.descriptors for name, each in choices.items() if isinstance(each.descriptors, Descriptors)}

    @property
    def undescribed(self) -> list[str]:
        """The parameters whose descriptors a model is asked for."""
        return [name for name, table in self.tables.items() if table.wanted]

    def described(self, tables: Mapping[str, Descriptors]) -> Space:
        """This space, with these descriptors for those of its parameters that take theirs from a model."""
        spec: dict[str, Any] = self.declared
        own = {name: table for name, table in self.tables.items() if table.from_model and name in tables}
        if not (changed := [name for name, table in own.items() if tables[name] != table]):
            return self
        spec |= {name: replace(spec[name], descriptors=tables[name]) for name in changed}
        constraints = [each if isinstance(each, Function) else each.label for each in self.constraints]
        return self._feasible(spec, constraints, self.is_array, self.missing_functions)

    @property
    def domain(self) -> Domain:
        return self._unconstrained.domain

    def holds(self, u: Floats) -> bool:
        """Whether all the positions u (m, d) are within the bounds and on the steps."""
        return bool((np.abs(self._unconstrained.snap(u) - u) <= SAME).all())

    def active(self, u: Floats) -> Bools:
        """(m, d) which parameters exist at the positions u (m, d)."""
        return self._conditions.active(u)

    def __repr__(self) -> str:
        return f"Space({self.parameters!r}, constraints={[each.label for each in self.constraints]!r})"

    def check(self, point: Any, *, outside: bool = False) -> Params:
        """A dict or an array as canonical params: Python numbers and the choices themselves, without inactive ones.

        `outside` allows numbers beyond their bounds or off their step. Constraints are not checked: see `broken`.
        """
        given = self._by_name(point)
        params: Params = {}
        u, active = self.resting.copy(), np.ones(len(self.names), dtype=bool)
        for j in self._conditions.order:
            name = self.names[j]
            self._conditions.update(j, u, active)
            if not active[j]:
                continue
            if name not in given:
                raise ValueError(f"Parameter {name!r} has no value")
            with naming(name):
                params[name] = self.axes[name].check(given[name], outside)
            if self._conditions.rules:
                u[j] = self.axes[name].encode([params[name]])[0]
        return {name: params[name] for name in self.names if name in params}

    def at_full_level(self, point: Any) -> Any:
        """A dict of values that leaves out the fidelity, with its full level. Any other point stays as it is."""
        return {self.fidelity.name: self.fidelity.full, **point} if self.fidelity and hasattr(point, "keys") else point

    def without_fidelity[T](self, by_name: Mapping[str, T]) -> dict[str, T]:
        return {name: each for name, each in by_name.items() if not (self.fidelity and name == self.fidelity.name)}

    def _by_name(self, point: Any) -> Mapping[str, Any]:
        if hasattr(point, "keys"):
            point = dict(point)
            for name in point:
                if name not in self.axes:
                    known = f"{listed(self.names)}.{suggestion(name, self.names)}"
                    raise ValueError(f"{shown(name)} is not among the parameters, {known}")
            return point
        if isinstance(point, np.ndarray):
            point = point.tolist()
        values = list(point) if isinstance(point, Iterable) and not isinstance(point, str) else [point]
        if len(values) != len(self.names):
            raise ValueError(f"A point needs a value for each of {listed(self.names)}, but this is {shown(point)}")
        return dict(zip(self.names, values, strict=True))

    def broken(self, params: Mapping[str, Any], *, measured: bool = False) -> list[str]:
        """The constraints that checked params break. If `measured`, by more than the rounding of their decimals."""
        return self._feasibility.broken(params, measured) if self.constraints else []

    @property
    def constrained_names(self) -> set[str]:
        return {name for each in self.constraints for name in each.names}

    def meets_constraints(self, columns: Columns, active: Bools) -> Bools:
        """(m,) as `broken`, for m values of each of `constrained_names`, and (m, d) flags of what is active."""
        return self._feasibility.typed_hold(columns, active)

    def encodable(self, params: Mapping[str, Any]) -> bool:
        """False for params from an earlier space that have no place in this one, such as a choice since removed."""
        for name, value in params.items():
            axis = self.axes.get(name)
            if isinstance(axis, Categorical):
                if axis.find(value) is None:
                    return False
            elif axis and not (isinstance(value, Real) and (float(value) > 0 or not axis.parameter.log)):
                return False
        return True

    def encode(self, points: Sequence[Mapping[str, Any]]) -> Floats:
        """(n, d) in the unit box's coordinates, from checked params."""
        u = np.tile(self.resting, (len(points), 1))
        for j, (name, axis) in enumerate(self.axes.items()):
            values = [point[name] for point in points if name in point]
            rows = slice(None) if len(values) == len(points) else [name in point for point in points]
            u[rows, j] = axis.encode(values)
        return u

    def decode(self, u: Floats, fixed: Mapping[str, Any] | None = None) -> Params:
        """The params at a position. Those in `fixed` get exactly the values given there."""
        u = np.asarray(u, dtype=float)
        active = self._conditions.active(u)
        params = {
            name: axis.values(u[j : j + 1]).item(0) for j, (name, axis) in enumerate(self.axes.items()) if active[j]
        }
        return params | {name: value for name, value in self.check_fixed(fixed).items() if name in params}

    def box(self, fixed: Mapping[str, Any] | None = None) -> Box:
        """The space as the search sees it, with the parameters in `fixed` held at those values."""
        if self.missing_functions:
            raise ValueError(
                f"This study has {self.missing_functions} constraint(s) given as Python functions, which cannot be "
                "stored. To ask for points, open it from Python with the same space and constraints."
            )
        feasibility = self._feasibility if self.constraints else None
        if fixed:
            checked = self.check_fixed(fixed)
            u = self.encode([checked])[0]
            held = {j: u[j] for j in map(self.names.index, checked)}
            return Box(self.axes, self._conditions, feasibility and feasibility.holding(checked), held)
        if self._box is None:
            self._box = Box(self.axes, self._conditions, feasibility)
        return self._box

    def check_names(self, names: Iterable[str]) -> list[str]:
        return list(self._by_name(dict.fromkeys(names)))

    def check_fixed(self, fixed: Mapping[str, Any] | None) -> Params:
        """As `check`, for values of only some parameters."""
        if fixed is not None and not isinstance(fixed, Mapping):
            raise TypeError(f"fixed must be a dict of parameters and their values, not {shown(fixed)}")
        checked = {}
        for name, value in self._by_name(fixed or {}).items():
            with naming(name):
                checked[name] = self.axes[name].check(value, outside=False)
        return checked

    def params_to_plain(self, params: Mapping[str, Any]) -> Params:
        return {name: self._value_to_plain(name, value) for name, value in params.items()}

    def params_from_plain(self, plain: Mapping[str, Any]) -> Params:
        """Choices come back as this space's own objects. Values that it does not know are kept."""
        params = dict(plain)
        for name, value in plain.items():
            if type(value) in (list, dict):
                params[name] = from_plain(value)
            axis = self.axes.get(name)
            if isinstance(axis, Categorical) and (level := axis.find(params[name])) is not None:
                params[name] = axis.parameter.choices[level]
        return params

    def _value_to_plain(self, name: str, value: Any) -> Any:
        axis = self.axes.get(name)
        if isinstance(axis, Categorical) and (level := axis.find(value)) is not None:
            return axis.plains[level]
        return to_plain(value)

    def _functions(self) -> int:
        return sum(isinstance(each, Function) for each in self.constraints)

    def to_plain(self) -> dict[str, Any]:
        """Data for JSON. Constraints that are functions are only counted."""
        parameters = []
        for name, parameter in self.parameters.items():
            plain = {"name": name, "type": type(parameter).__name__.lower()}
            entry: Params = plain | {field.name: getattr(parameter, field.name) for field in fields(parameter)}
            if isinstance(parameter, Choice):
                entry["choices"] = [self._value_to_plain(name, choice) for choice in parameter.choices]
                if table := entry.pop("descriptors"):
                    entry["descriptors"] = table.to_plain()
            if parameter.when:
                when = parameter.when.items()
                entry["when"] = {parent: [self._value_to_plain(parent, v) for v in values] for parent, values in when}
            if (levels := self.fidelity) and levels.name == name:
                entry["fidelity"] = {"levels": [self._value_to_plain(name, value) for value in levels.values]}
                entry["fidelity"]["costs"] = levels.costs
            parameters.append(entry)
        return {
            "array": self.is_array,
            "parameters": parameters,
            "constraints": [each.label for each in self.constraints if isinstance(each, Text)],
            "functions": self._functions() + self.missing_functions,
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Space:
        spec: dict[str, Any] = {}
        for entry in plain["parameters"]:
            if fidelity := entry.get("fidelity"):
                levels = [from_plain(fidelity["levels"])] if "choices" in entry else fidelity["levels"]
                spec[entry["name"]] = Fidelity(*levels, costs=fidelity["costs"], unit=entry["unit"], note=entry["note"])
                continue
            options = {key: value for key, value in entry.items() if key not in ("name", "type")}
            if "choices" in options:
                options["choices"] = from_plain(options["choices"])
            if table := options.get("descriptors"):
                options["descriptors"] = Descriptors.from_plain(table)
            options["when"] = {parent: from_plain(values) for parent, values in (entry["when"] or {}).items()}
            spec[entry["name"]] = _KINDS[entry["type"]](**options)
        return cls._feasible(spec, plain["constraints"], plain["array"], plain["functions"])

    @classmethod
    def _feasible(cls, spec: dict[str, Any], constraints: Any, is_array: bool, missing_functions: int) -> Space:
        """A space that is known to be feasible, and so is not searched."""
        space = cls.__new__(cls)
        space._declare(list(spec.values()) if is_array else spec, constraints)
        space.missing_functions = missing_functions
        return space


def _named(spec: Any) -> Mapping[str, Any]:
    if isinstance(spec, Space):
        return spec.declared
    if hasattr(spec, "lb") and hasattr(spec, "ub"):
        spec = np.column_stack(np.broadcast_arrays(spec.lb, spec.ub))
    if isinstance(spec, str) or not isinstance(spec, Iterable):
        raise TypeError(f"A space is a dict of parameters or a list of (low, high) pairs, not {shown(spec)}")
    if not isinstance(spec, Mapping):
        spec = {f"x{j}": pair for j, pair in zip(range(MOST_PARAMETERS + 1), spec, strict=False)}
    if not 0 < len(spec) <= MOST_PARAMETERS:
        raise ValueError(f"A space needs from 1 to {MOST_PARAMETERS:,} parameters")
    return spec


def _parameter(given: Any, in_array: bool) -> Parameter:
    if isinstance(given, range) and given:
        given = Int(min(given[0], given[-1]), max(given[0], given[-1]), step=abs(given.step))
    if in_array:
        if isinstance(given, list | tuple | np.ndarray) and len(given) == 2:
            return Float(*given)
        if not isinstance(given, Parameter):
            raise TypeError(f"it must be a (low, high) pair in a list, as in [(0, 1)], not {shown(given)}")
        if given.when or not all(isinstance(choice, Real) for choice in getattr(given, "choices", ())):
            raise ValueError("an array holds only numbers, and no conditions. Give the space as a dict")
    if isinstance(given, Parameter):
        return replace(given)
    if isinstance(given, tuple) and len(given) == 2 and not all(isinstance(end, str | bool) for end in given):
        return Float(*given)
    if isinstance(given, list) and len(given) == 2 and {*map(type, given)} <= {int, float} and given[0] < given[1]:
        raise ValueError(f"{given} may be bounds or two choices. Write {tuple(given)} or Choice({given})")
    if isinstance(given, list | np.ndarray) or (
        isinstance(given, tuple) and all(type(c) in (str, bool) for c in given)
    ):
        return Choice(given)  # type: ignore[arg-type]
    raise TypeError(
        f"it must be a Float, an Int, a Choice, a (low, high) tuple or a list of choices, not {shown(given)}"
    )
