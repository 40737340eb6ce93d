"""Constraints written as text. They are parsed into NumPy operations from a fixed list, and never executed."""

import ast
import math
import re
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.space.messages import naming, shown, suggestion

LONGEST_TEXT = 50_000
DEEPEST_NESTING = 100
TINY = 1e-300  # by how much equal sides break a strict inequality

Term = Callable[[Mapping[str, Any]], Any]

_ONE_ARGUMENT = {
    name: getattr(np, name)
    for name in ("abs", "sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "tanh", "floor", "ceil")
}
_MANY_ARGUMENTS = {"min": np.minimum, "max": np.maximum}
_OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
}
_WORDS = {"and": "and", "or": "or", "not": "not", "in": "in", "None": "None", "True": "True", "False": "False"}
_WORDS |= {"true": "True", "false": "False"}
_TOKEN = re.compile(
    r"""(?P<literal>"[^"]*"|'[^']*'|\d[\w.]*)|`(?P<quoted>[^`]+)`|\bx\[(?P<index>\d+)\]|(?P<name>[^\W\d][\w.]*)"""
)
_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "\N{MINUS SIGN}": "-", "\n": " ", "\r": " ", "\xa0": " "})


class Expression:
    """One constraint, as k residuals: each is met at <= 0, or at 0 where `equality` is set.

    `levels` gives each parameter's number of levels, 0 if continuous. Where all names are discrete, sides that differ
    only by rounding are equal, so 0.1 + 0.2 <= 0.3 holds.
    """

    def __init__(self, text: str, levels: Mapping[str, int]) -> None:
        self.text = text
        self.names: dict[str, None] = {}  # in order of appearance
        self.arithmetic: set[str] = set()  # the names used as numbers
        self.literals: list[tuple[str, Any]] = []  # (name, the text, None or boolean that it is compared with)
        self.equality: list[bool] = []
        self.targets: list[float] = []  # the size of a side that is a constant, or 0
        self._levels = levels
        self._spellings: list[str] = []
        self._rows: list[Term] = []
        with naming(text, "Constraint"):
            self._add_rows(self._parse(text))
            if not self.names:
                raise ValueError("it names no parameter or metric")
        self._rounded = all(levels.get(name) for name in self.names)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.text, self._levels)

    def residuals(self, columns: Mapping[str, Any]) -> Floats:
        """(m, k) from m values of each name. A residual is NaN where it is undefined, as in sqrt(-1)."""
        out = np.empty((len(self._rows), len(columns[next(iter(self.names))])))
        with np.errstate(all="ignore"):
            for i, row in enumerate(self._rows):
                out[i] = row(columns)
        return out.T

    def _parse(self, text: str) -> ast.expr:
        if len(text) > LONGEST_TEXT:
            raise ValueError(f"it is longer than the limit of {LONGEST_TEXT:,} characters")
        source = _TOKEN.sub(self._placeholder, text.translate(_SIGNS)).strip()
        try:
            return ast.parse(source, mode="eval").body
        except RecursionError, MemoryError:
            raise ValueError("it is nested too deeply") from None
        except SyntaxError:
            if re.search(r"(?<![<>=!])=(?![=<>])", source):
                raise ValueError("write == for an equality") from None
            raise ValueError(
                "it cannot be read. Write it like 2 * a + b <= 1, and put a name with spaces or signs in `backticks`"
            ) from None

    def _placeholder(self, match: re.Match[str]) -> str:
        """Names become _0, _1, ..., so that Python's rules for identifiers do not apply to them: `lambda` is fine."""
        if match["literal"] or match["name"] in _WORDS:
            return match["literal"] or _WORDS[match["name"]]
        self._spellings.append(match["quoted"] or match["name"] or f"x{match['index']}")
        return f" _{len(self._spellings) - 1} "

    def _spelling(self, node: ast.Name) -> str:
        if not re.fullmatch(r"_\d+", node.id):
            raise ValueError(f"put the name {node.id!r} in `backticks`")
        return self._spellings[int(node.id[1:])]

    def _add_rows(self, node: ast.expr) -> None:
        if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
            for part in node.values:
                self._add_rows(part)
        elif isinstance(node, ast.Compare):
            for sign, (left, right) in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
                equality = isinstance(sign, ast.Eq) and not (_is_label(left) or _is_label(right))
                self._rows.append(self._comparison(left, ast.LtE() if equality else sign, right, 0))
                self.equality.append(equality)
                self.targets.append(max(_size(left), _size(right)))
        else:
            self._rows.append(self._truth(node, 0))
            self.equality.append(False)
            self.targets.append(0.0)

    def _truth(self, node: ast.expr, depth: int) -> Term:
        """A term that is <= 0 where the statement holds."""
        depth = _deeper(depth)
        match node:
            case ast.BoolOp(op=op, values=values):
                return _fold(
                    np.maximum if isinstance(op, ast.And) else np.fmin, [self._truth(v, depth) for v in values]
                )
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return _negated(self._truth(operand, depth))
            case ast.Compare(left=first, ops=signs, comparators=rest):
                pairs = zip(signs, pairwise([first, *rest]), strict=True)
                return _fold(np.maximum, [self._comparison(a, sign, b, depth) for sign, (a, b) in pairs])
            case ast.Name() if depth > 1:
                flag = self._number(node, depth)
                return lambda columns: np.where(flag(columns) != 0, -1.0, 1.0)
        self._number(node, depth)
        raise ValueError("it compares nothing. Write it like a + b <= 1")

    def _comparison(self, left: ast.expr, sign: ast.cmpop, right: ast.expr, depth: int) -> Term:
        match sign:
            case ast.NotEq() | ast.NotIn():
                return _negated(
                    self._comparison(left, ast.Eq() if isinstance(sign, ast.NotEq) else ast.In(), right, depth)
                )
            case ast.In() if isinstance(right, ast.List | ast.Tuple | ast.Set) and right.elts:
                return _fold(np.fmin, [self._comparison(left, ast.Eq(), item, depth) for item in right.elts])
            case ast.Eq() if _is_label(left) or _is_label(right):
                return self._label_match(*((right, left) if _is_label(left) else (left, right)))
            case ast.Eq():
                difference = self._comparison(left, ast.LtE(), right, depth)
                return lambda columns: np.abs(difference(columns))
            case ast.Lt() | ast.Gt():
                return _negated(
                    self._comparison(left, ast.GtE() if isinstance(sign, ast.Lt) else ast.LtE(), right, depth)
                )
            case ast.GtE():
                return self._comparison(right, ast.LtE(), left, depth)
            case ast.LtE():
                a, b = self._number(left, depth), self._number(right, depth)
                return lambda columns: self._difference(a(columns), b(columns))
        raise ValueError("compare with <, <=, ==, !=, >=, >, or `in` and a list")

    def _difference(self, a: Floats, b: Floats) -> Floats:
        difference = a - b
        return np.where(np.abs(difference) < 1e-15 * np.abs(b), 0.0, difference) if self._rounded else difference

    def _label_match(self, variable: ast.expr, label: ast.expr) -> Term:
        if not isinstance(variable, ast.Name):
            raise ValueError("only a name can be compared with text, True, False or None")
        name, value = self._spelling(variable), ast.literal_eval(label)
        self.names[name] = None
        self.literals.append((name, value))
        return lambda columns: np.where(np.asarray(columns[name], dtype=object) == value, -1.0, 1.0)

    def _number(self, node: ast.expr, depth: int) -> Term:
        depth = _deeper(depth)
        match node:
            case ast.Constant(value=int() | float() as value) if abs(value) < 1e308:
                constant = np.float64(value)
                return lambda columns: constant
            case ast.Name():
                name = self._spelling(node)
                if name == "pi" and name not in self._levels:
                    return lambda columns: math.pi
                self.names[name] = None
                self.arithmetic.add(name)
                return lambda columns: np.asarray(columns[name], dtype=float)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=operand):
                inner = self._number(operand, depth)
                return (lambda columns: -inner(columns)) if isinstance(op, ast.USub) else inner
            case ast.BinOp():
                return self._chain(node, depth)
            case ast.Call(func=ast.Name() as function, args=arguments, keywords=[]):
                return _call(self._spelling(function), [self._number(argument, depth) for argument in arguments])
            case ast.Compare():  # counts as 0 or 1, as in (a > 0) + (b > 0) <= 1
                truth = self._truth(node, depth)
                return lambda columns: (truth(columns) <= 0).astype(float)
        raise ValueError("it may hold only names, numbers, arithmetic, comparisons, and, or, not, and a few functions")

    def _chain(self, node: ast.expr, depth: int) -> Term:
        """a + b + c + ... in a loop, since a long sum is a deep tree."""
        links = []
        while isinstance(node, ast.BinOp):
            if type(node.op) not in _OPERATORS:
                raise ValueError("the operators are + - * / // % and, for a power, **")
            links.append((_OPERATORS[type(node.op)], self._number(node.right, depth)))
            node = node.left
        first = self._number(node, depth)
        links.reverse()

        def chain(columns: Mapping[str, Any]) -> Any:
            value = first(columns)
            for operator, term in links:
                value = operator(value, term(columns))
            return value

        return chain


def _call(name: str, arguments: list[Term]) -> Term:
    name = re.sub(r"^(np|numpy|math)\.", "", name)
    if name in _ONE_ARGUMENT and len(arguments) == 1:
        return lambda columns: _ONE_ARGUMENT[name](arguments[0](columns))
    if name in _MANY_ARGUMENTS and len(arguments) > 1:
        return _fold(_MANY_ARGUMENTS[name], arguments)
    known = [*_ONE_ARGUMENT, *_MANY_ARGUMENTS]
    if name in known:
        raise ValueError(f"{name} takes {'one argument' if name in _ONE_ARGUMENT else 'two or more arguments'}")
    raise ValueError(f"{shown(name)} is not among the functions {', '.join(known)}.{suggestion(name, known)}")


def _fold(operator: Any, terms: list[Term]) -> Term:
    return lambda columns: reduce(operator, (term(columns) for term in terms))


def _negated(term: Term) -> Term:
    """Never the exact negative, or a < b with a >= b would pass for the two halves of an equality."""
    return lambda columns: np.nextafter(TINY - term(columns), np.inf)


def _deeper(depth: int) -> int:
    if depth >= DEEPEST_NESTING:
        raise ValueError("it is nested too deeply")
    return depth + 1


def _is_label(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and (node.value is None or isinstance(node.value, str | bool))


def _size(node: ast.expr) -> float:
    node = node.operand if isinstance(node, ast.UnaryOp) else node
    return float(node.value) if isinstance(node, ast.Constant) and isinstance(node.value, int | float) else 0.0
