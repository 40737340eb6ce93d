"""Constraints and formulas as text. They are parsed into NumPy operations from a fixed list, and never executed."""

import ast
import sys
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.space.axes import Axis
from gasbfo.space.expressions import grammar
from gasbfo.space.expressions.arithmetic import (
    IF_ACTIVE,
    MANY_ARGUMENTS,
    ONE_ARGUMENT,
    OPERATORS,
    exactly,
    function_name,
)
from gasbfo.space.messages import naming, shown, suggestion
from gasbfo.space.parameters import Int

DEEPEST_NESTING = 100
TINY = 1e-300  # by how much equal sides break a strict inequality
ON_PAPER = 1e-15  # sides that differ by less than this share are equal, if all names are discrete
HUGE = 10**14  # from here on, that share nears 1, so whole numbers are worked out exactly
MET, BROKEN = -np.inf, np.inf  # residuals that leave the verdict to the other parts of an `and`, and of an `or`


class Points(NamedTuple):
    """m points."""

    columns: Mapping[str, Any]  # each name's values
    inactive: Mapping[str, Bools]  # where, for the names that may be


Term = Callable[[Points], Any]


class Parsed:
    """A text's tree, from whose nodes a subclass builds its terms. Building them records the names that they read."""

    def __init__(self, text: str, axes: Mapping[str, Axis]) -> None:
        self.text = text
        self.names: dict[str, None] = {}  # in order of appearance
        self.arithmetic: set[str] = set()  # the names used as numbers
        self.literals: list[tuple[str, Any]] = []  # (name, the text, None or boolean that it is compared with)
        self._tree = grammar.read(text, axes)
        named = list(grammar.names_in(self._tree))
        self._axes = {name: axes[name] for name in named if name in axes}
        self._exact = any(map(_is_huge, self._axes.values()))
        self._rounded = all(name in axes and axes[name].levels for name in named)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.text, self._axes)

    def _truth(self, node: ast.expr, depth: int, lapsed: float) -> Term:
        """A term that is <= 0 where the statement holds. A comparison in it that lapses gives `lapsed`."""
        depth = _deeper(depth)
        match node:
            case ast.BoolOp(op=op, values=values):
                parts = [self._truth(value, depth, lapsed) for value in values]
                return _fold(np.maximum if isinstance(op, ast.And) else np.fmin, parts)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return _negated(self._truth(operand, depth, -lapsed))
            case ast.Compare(left=first, ops=signs, comparators=rest):
                pairs = zip(signs, pairwise([first, *rest]), strict=True)
                return _fold(np.maximum, [self._comparison(a, sign, b, depth, lapsed) for sign, (a, b) in pairs])
            case ast.Name() if depth > 1:
                flag = self._number(node, depth)
                return _lapsing(lambda points: np.where(flag(points) != 0, -1.0, 1.0), lapsed, node)
        self._number(node, depth)
        raise ValueError("it compares nothing. Write it like a + b <= 1")

    def _comparison(self, left: ast.expr, sign: ast.cmpop, right: ast.expr, depth: int, lapsed: float) -> Term:
        opposites = {ast.NotEq: ast.Eq, ast.NotIn: ast.In, ast.Lt: ast.GtE, ast.Gt: ast.LtE}
        match sign:
            case ast.NotEq() | ast.NotIn() | ast.Lt() | ast.Gt():
                return _negated(self._comparison(left, opposites[type(sign)](), right, depth, -lapsed))
            case ast.In() if isinstance(right, ast.List | ast.Tuple | ast.Set) and right.elts:
                return _fold(np.fmin, [self._comparison(left, ast.Eq(), item, depth, lapsed) for item in right.elts])
            case ast.Eq() if _is_label(left) or _is_label(right):
                term = self._label_match(*((right, left) if _is_label(left) else (left, right)))
            case ast.Eq():
                term = _applied(np.abs, self._difference(left, right, depth))
            case ast.GtE():
                term = self._difference(right, left, depth)
            case ast.LtE():
                term = self._difference(left, right, depth)
            case _:
                raise ValueError("compare with <, <=, ==, !=, >=, >, or `in` and a list")
        return _lapsing(term, lapsed, left, right)

    def _difference(self, left: ast.expr, right: ast.expr, depth: int) -> Term:
        first, second = self._number(left, depth), self._number(right, depth)
        subtract = self._operation(np.subtract)

        def difference(points: Points) -> Floats:
            a, b = first(points), second(points)
            gap = np.asarray(subtract(a, b), dtype=float)
            if not self._rounded:
                return gap
            rounding = ON_PAPER * np.abs(np.asarray(b, dtype=float))
            tolerance = np.minimum(rounding, 0.5) if self._exact else rounding
            is_rounding = np.abs(gap) < tolerance
            return np.where(is_rounding, 0.0, gap)

        return difference

    def _label_match(self, variable: ast.expr, label: ast.expr) -> Term:
        if not isinstance(variable, ast.Name):
            raise ValueError("only a name can be compared with text, True, False or None")
        name, value = variable.id, ast.literal_eval(label)
        self.names[name] = None
        self.literals.append((name, value))
        return lambda points: np.where(np.asarray(points.columns[name], dtype=object) == value, -1.0, 1.0)

    def _number(self, node: ast.expr, depth: int) -> Term:
        depth = _deeper(depth)
        kind = object if self._exact else float
        match node:
            case ast.Constant(value=int() | float() as value) if abs(value) <= sys.float_info.max:
                constant = np.array(value, dtype=kind)
                return lambda points: constant
            case ast.Name(id=name):
                self.names[name] = None
                self.arithmetic.add(name)
                return lambda points: np.asarray(points.columns[name], dtype=kind)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=operand):
                inner = self._number(operand, depth)
                return _applied(self._operation(np.negative), inner) if isinstance(op, ast.USub) else inner
            case ast.BinOp():
                return self._chain(node, depth)
            case ast.Call(func=ast.Name(id=called), args=[ast.Name(id=name)], keywords=[]) if called == IF_ACTIVE:
                number = self._number(ast.Name(name), depth)
                return lambda points: np.where(points.inactive.get(name, False), 0, number(points))
            case ast.Call(func=ast.Name(), args=arguments, keywords=[]):
                return self._call(function_name(node), [self._number(argument, depth) for argument in arguments])
            case ast.Compare():  # counts as 0 or 1, as in (a > 0) + (b > 0) <= 1
                truth = self._truth(node, depth, BROKEN)
                return lambda points: (truth(points) <= 0).astype(float)
        raise ValueError("it may hold only names, numbers, arithmetic, comparisons, and, or, not, and a few functions")

    def _chain(self, node: ast.expr, depth: int) -> Term:
        """a + b + c + ... in a loop, since a long sum is a deep tree."""
        links = []
        while isinstance(node, ast.BinOp):
            if type(node.op) not in OPERATORS:
                raise ValueError("the operators are + - * / // % and, for a power, **")
            links.append((self._operation(OPERATORS[type(node.op)]), self._number(node.right, depth)))
            node = node.left
        first = self._number(node, depth)
        links.reverse()

        def chain(points: Points) -> Any:
            value = first(points)
            for operator, term in links:
                value = operator(value, term(points))
            return value

        return chain

    def _call(self, name: str, arguments: list[Term]) -> Term:
        if name in ONE_ARGUMENT and len(arguments) == 1:
            return _applied(self._operation(ONE_ARGUMENT[name]), arguments[0])
        if name in MANY_ARGUMENTS and len(arguments) > 1:
            return _fold(self._operation(MANY_ARGUMENTS[name]), arguments)
        known = [*ONE_ARGUMENT, *MANY_ARGUMENTS]
        if name in known:
            raise ValueError(f"{name} takes {'one argument' if name in ONE_ARGUMENT else 'two or more arguments'}")
        raise ValueError(f"{shown(name)} is not among the functions {', '.join(known)}.{suggestion(name, known)}")

    def _operation(self, function: np.ufunc) -> Any:
        return exactly(function) if self._exact else function


class Formula(Parsed):
    """One number."""

    def __init__(self, text: str, axes: Mapping[str, Axis]) -> None:
        super().__init__(text, axes)
        self._term = self._number(self._tree, 0)
        from_the_left = reversed(list(grammar.names_in(self._tree)))  # the order of a sheet's columns
        self.names = dict.fromkeys(from_the_left)

    def values(self, columns: Mapping[str, Any], inactive: Mapping[str, Bools]) -> Floats:
        """(m,) from m values of each name; or one number, if it reads none."""
        with np.errstate(all="ignore"):
            return np.asarray(self._term(Points(columns, inactive)), dtype=float)


class Expression(Parsed):
    """One constraint, as k residuals: each is met at <= 0, or at 0 where `equality` is set.

    A comparison that reads an inactive parameter lapses: it takes whichever side helps the constraint to hold, or 0
    if it is counted. Where all names are discrete, sides that differ only by rounding are equal: 0.1 + 0.2 <= 0.3.
    """

    def __init__(self, text: str, axes: Mapping[str, Axis]) -> None:
        self.parts: list[ast.expr] = []  # what each residual stands for
        self.equality: list[bool] = []
        self.targets: list[float] = []  # the size of a side that is a constant, or 0
        self._rows: list[Term] = []
        with naming(text, "Constraint"):
            super().__init__(text, axes)
            self._add_rows(self._tree)
            if not self.names:
                raise ValueError("it names no parameter or metric")

    def residuals(self, columns: Mapping[str, Any], inactive: Mapping[str, Bools]) -> Floats:
        """(m, k) from m values of each name. A residual is NaN if undefined, as in sqrt(-1), and 0 if it lapses."""
        points = Points(columns, inactive)
        out = np.empty((len(self._rows), len(columns[next(iter(self.names))])))
        with np.errstate(all="ignore"):
            for i, row in enumerate(self._rows):
                out[i] = row(points)
        if inactive:
            out[out <= -sys.float_info.max] = 0.0
        return out.T

    def at(self, point: Mapping[str, Any]) -> Floats:
        """(k,) the residuals at one point. A name that it lacks is inactive."""
        columns = {name: np.fromiter([point.get(name, np.nan)], object) for name in self.names}
        return self.residuals(columns, dict.fromkeys(self.names.keys() - point.keys(), np.ones(1, dtype=bool)))[0]

    def holds(self, part: int, columns: Mapping[str, Any]) -> Bools:
        """(m,) where one of the `parts` holds exactly, from m values of the names in it."""
        with np.errstate(all="ignore"):
            residuals = self._rows[part](Points(columns, {}))
        return np.asarray(residuals == 0 if self.equality[part] else residuals <= 0)

    def _add_rows(self, node: ast.expr) -> None:
        if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
            for part in node.values:
                self._add_rows(part)
        elif isinstance(node, ast.Compare):
            for sign, (left, right) in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
                equality = isinstance(sign, ast.Eq) and not (_is_label(left) or _is_label(right))
                self._rows.append(self._comparison(left, ast.LtE() if equality else sign, right, 0, MET))
                self.parts.append(ast.Compare(left, [sign], [right]))
                self.equality.append(equality)
                self.targets.append(max(_size(left), _size(right)))
        else:
            self._rows.append(self._truth(node, 0, MET))
            self.parts.append(node)
            self.equality.append(False)
            self.targets.append(0.0)


def _lapsing(term: Term, lapsed: float, *sides: ast.expr) -> Term:
    """A comparison's term, but `lapsed` where it lacks a value that it needs, or has nothing left to count."""
    needed, named = set(grammar.names_in(*sides, counted=False)), set(grammar.names_in(*sides))
    has_default = any(getattr(node, "id", "") == IF_ACTIVE for side in sides for node in ast.walk(side))

    def residual(points: Points) -> Any:
        doubtful = named & points.inactive.keys()
        if not doubtful:
            return term(points)
        lacking = np.any([points.inactive[name] for name in needed & doubtful], axis=0)
        empty = doubtful == named and not has_default and np.all([points.inactive[name] for name in named], axis=0)
        return np.where(lacking | empty, lapsed, term(points))

    return residual


def _applied(function: Any, term: Term) -> Term:
    return lambda points: function(term(points))


def _fold(operator: Any, terms: list[Term]) -> Term:
    return lambda points: reduce(operator, (term(points) for term in terms))


def _negated(term: Term) -> Term:
    """Never the exact negative, or a < b with a >= b would pass for the two halves of an equality."""
    return lambda points: np.nextafter(TINY - term(points), np.inf)


def _deeper(depth: int) -> int:
    if depth >= DEEPEST_NESTING:
        raise ValueError("it is nested too deeply")
    return depth + 1


def _is_huge(axis: Axis) -> bool:
    return isinstance(axis.parameter, Int) and max(-axis.parameter.low, axis.parameter.high) >= HUGE


def _is_label(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and (node.value is None or isinstance(node.value, str | bool))


def _size(node: ast.expr) -> float:
    node = node.operand if isinstance(node, ast.UnaryOp) else node
    return float(node.value) if isinstance(node, ast.Constant) and isinstance(node.value, int | float) else 0.0
