"""Constraints on parameters, in the forms that users give them, as one vector of residuals."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.space.axes import Axis, Categorical
from gasbfo.space.expressions.expression import Expression, Parsed
from gasbfo.space.expressions.grammar import spelled
from gasbfo.space.messages import listed, naming, shown, suggestion

MOST_CONSTRAINTS = 1_000

Columns = Mapping[str, Any]  # name -> that parameter's values at m points


def as_list(constraints: Any) -> list[Any]:
    """One constraint, several, or None."""
    if constraints is None:
        return []
    several = isinstance(constraints, Iterable) and not isinstance(constraints, str | Mapping)
    given = list(constraints) if several else [constraints]
    if len(given) > MOST_CONSTRAINTS:
        raise ValueError(f"There are {len(given):,} constraints; the limit is {MOST_CONSTRAINTS:,}")
    return given


def parse(text: str, axes: Mapping[str, Axis]) -> Expression:
    """Parse a constraint, and check its use of each parameter. Other names are left to the caller."""
    expression = Expression(text, axes)
    with naming(text, "Constraint"):
        check_use(expression, axes)
    return expression


def check_use(parsed: Parsed, axes: Mapping[str, Axis]) -> None:
    """Refuse a label that its parameter lacks, and arithmetic on labels."""
    for name, value in parsed.literals:
        if name in axes:
            with naming(name, "for"):
                axes[name].check(value, outside=False)
    for name in parsed.names:
        axis = axes.get(name)
        if not isinstance(axis, Categorical) or name not in parsed.arithmetic:
            continue
        if not all(plain is None or isinstance(plain, int | float) for plain in axis.plains):
            raise ValueError(
                f"the choices of {name!r} are not all numbers, so it can only be compared with quoted text, "
                f"as in {name} == {shown(next((p for p in axis.plains if isinstance(p, str)), 'text'))}"
            )


class Text:
    """A constraint given as text. Its comparisons lapse where they read an inactive parameter."""

    def __init__(self, text: str, axes: Mapping[str, Axis]) -> None:
        self.label = text
        self.expression = parse(text, axes)
        self.names = list(self.expression.names)
        for name in self.names:
            if name not in axes:
                raise ValueError(
                    f"Constraint {shown(text)}: {name!r} is not among the parameters, {listed(axes)}."
                    + suggestion(name, axes)
                )
        read = ((j, name) for j, name in enumerate(axes) if name in self.expression.names)
        self._conditional = {name: j for j, name in read if axes[name].parameter.when}

    def residuals(self, columns: Columns, active: Bools) -> Floats:
        return self.expression.residuals(columns, {name: ~active[:, j] for name, j in self._conditional.items()})

    def rows(self) -> tuple[Sequence[bool], Sequence[float]]:
        """For each residual: whether it is an equality, and the size of its constant side."""
        return self.expression.equality, self.expression.targets


class Function:
    """lower <= function(point) <= upper, where the point is what the objective would receive.

    A bare function has no bounds: it returns True where the point is allowed, or numbers that are <= 0 there.
    """

    def __init__(
        self, function: Callable[..., Any], axes: Mapping[str, Axis], is_array: bool, bounds: Any = None, args: Any = ()
    ) -> None:
        self.label = getattr(function, "__name__", type(function).__name__)
        self.names = list(axes)
        self._conditional = [name for name, axis in axes.items() if axis.parameter.when]
        self.function, self.bounds, self.args = function, bounds, tuple(args)
        self._is_array, self._bare = is_array, bounds is None
        self._lower, self._upper = np.broadcast_arrays(*np.atleast_1d(*(bounds or (-np.inf, 0.0))))
        if not np.all(self._lower <= self._upper):
            raise ValueError(f"Constraint {self.label!r}: its lower bound is above its upper bound")
        self._width: int | None = None  # how many numbers it returns; known after the first call

    def residuals(self, columns: Columns, active: Bools) -> Floats:
        results = [self._call(point) for point in self._points(columns, active)]
        applies = np.array([result is not None for result in results], dtype=bool)
        values = self._table([result for result in results if result is not None])
        lower, upper = self._bounds()
        above, below = np.isfinite(upper), np.isfinite(lower) & (lower < upper)
        residuals = np.zeros((len(results), above.sum() + below.sum()))
        residuals[applies] = np.hstack([values[:, above] - upper[above], lower[below] - values[:, below]])
        return residuals

    def rows(self) -> tuple[Sequence[bool], Sequence[float]]:
        lower, upper = self._bounds()
        above, below = np.isfinite(upper), np.isfinite(lower) & (lower < upper)
        return [*(lower == upper)[above], *[False] * below.sum()], [*np.abs(upper[above]), *np.abs(lower[below])]

    def _bounds(self) -> tuple[Floats, Floats]:
        width = self._width or len(self._lower)
        return np.broadcast_to(self._lower, width), np.broadcast_to(self._upper, width)

    def _points(self, columns: Columns, active: Bools) -> Iterable[Any]:
        if self._is_array:
            return np.column_stack([columns[name] for name in self.names]).astype(float)
        rows = zip(*(columns[name].tolist() for name in self.names), strict=True)
        if active.all():
            return (dict(zip(self.names, row, strict=True)) for row in rows)
        return (
            {name: value for name, value, on in zip(self.names, row, flags, strict=True) if on}
            for row, flags in zip(rows, active.tolist(), strict=True)
        )

    def _call(self, point: Any) -> Any:
        """The function's result, or None where it reads an inactive parameter."""
        try:
            result = self.function(point, *self.args)
        except ZeroDivisionError, OverflowError:
            return np.nan
        except Exception as error:
            if isinstance(error, KeyError) and error.args and error.args[0] in self._conditional:
                return None
            if isinstance(error, ValueError) and str(error).startswith(("math domain", "expected a ")):
                return np.nan  # math.sqrt(-1): as in text, an undefined constraint is a broken one
            raise ValueError(f"Constraint {self.label!r} raised {shown(error)} at {shown(point)}") from error
        if result is None or isinstance(result, str):
            raise TypeError(f"Constraint {self.label!r} returned {shown(result)}, not True, False or numbers")
        return (-1.0 if result else 1.0) if self._bare and isinstance(result, bool | np.bool_) else result

    def _table(self, results: list[Any]) -> Floats:
        """(len(results), width) from what the function returned."""
        if self._width is None:
            self._width = next((np.size(result) for result in results if result is not np.nan), len(self._lower))
            if len(self._lower) not in (1, self._width):
                raise ValueError(f"Constraint {self.label!r} has {len(self._lower)} bounds for {self._width} values")
        table = np.empty((len(results), self._width))
        try:
            for i, result in enumerate(results):
                if not isinstance(result, float):
                    result = np.ravel(result)
                    result = np.where(result, -1.0, 1.0) if self._bare and result.dtype == bool else result
                table[i] = result
        except ValueError, TypeError:
            raise ValueError(
                f"Constraint {self.label!r} returned {shown(result)}, where {table.shape[1]} number(s) were expected"
            ) from None
        return table


Constraint = Text | Function


def read_constraints(given: Any, axes: Mapping[str, Axis], is_array: bool) -> list[Constraint]:
    """SciPy's objects are recognised by their attributes, so that SciPy need not be imported."""
    constraints: list[Constraint] = []
    for each in as_list(given):
        if isinstance(each, str):
            constraints.append(Text(each, axes))
        elif isinstance(each, Text):  # from another space, whose axes may differ
            constraints.append(Text(each.label, axes))
        elif isinstance(each, Function):
            constraints.append(Function(each.function, axes, is_array, each.bounds, each.args))
        elif isinstance(each, Mapping):
            kind = str(each.get("type")).lower()
            if kind not in ("eq", "ineq") or not callable(each.get("fun")):
                raise ValueError(f"Constraint {shown(each)} needs a 'type' of 'eq' or 'ineq', and a function as 'fun'")
            bounds = (0.0, 0.0 if kind == "eq" else np.inf)
            constraints.append(Function(each["fun"], axes, is_array, bounds, each.get("args", ())))
        elif hasattr(each, "A") and hasattr(each, "lb"):
            constraints += [Text(text, axes) for text in _linear_texts(each, list(axes))]
        elif hasattr(each, "fun") and hasattr(each, "lb"):
            constraints.append(Function(each.fun, axes, is_array, (each.lb, each.ub)))
        elif callable(each):
            constraints.append(Function(each, axes, is_array))
        else:
            raise TypeError(f"A constraint is text, a function or one of SciPy's constraints, not {shown(each)}")
    return constraints


def _linear_texts(linear: Any, names: list[str]) -> list[str]:
    """A LinearConstraint as text, which is quick to evaluate and can be stored."""
    matrix = np.asarray(linear.A.toarray() if hasattr(linear.A, "toarray") else linear.A, dtype=float)
    if matrix.shape[1] != len(names) or not np.isfinite(matrix).all():
        raise ValueError(
            f"A LinearConstraint needs a finite matrix with one column for each of {len(names)} parameters"
        )
    written = [spelled(name) for name in names]
    texts = []
    for row, lower, upper in zip(matrix.tolist(), linear.lb.tolist(), linear.ub.tolist(), strict=True):
        terms = [name if a == 1 else f"{a!r} * {name}" for a, name in zip(row, written, strict=True) if a]
        total = " + ".join(terms) or f"0 * {written[0]}"
        if lower == upper:
            texts.append(f"{total} == {upper!r}")
        elif lower != -np.inf or upper != np.inf:
            texts.append((f"{lower!r} <= " * (lower != -np.inf)) + total + (f" <= {upper!r}" * (upper != np.inf)))
    return texts
