"""What a constraint's text can come to while each name ranges over an interval. In doubt, anything can."""

import ast
from collections.abc import Mapping
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gasbfo.space.expressions.arithmetic import IF_ACTIVE, MANY_ARGUMENTS, ONE_ARGUMENT, OPERATORS, function_name
from gasbfo.space.expressions.grammar import names_in

SLACK = 2e-15  # each result is widened by this share, which covers rounding and the sums that count as on paper


class Span(NamedTuple):
    """m intervals, both ends included."""

    low: Any
    high: Any


class Verdict(NamedTuple):
    """For m cells, whether a statement may hold somewhere in them, and whether it may fail."""

    may_hold: Any
    may_fail: Any


Spans = Mapping[str, Span]  # a name that is left out may have any value, or none

_OPEN = Verdict(np.True_, np.True_)


def widened(low: Any, high: Any) -> Span:
    """A little more than from low to high, and without an end where that is undefined."""
    low, high = np.asarray(low, dtype=float), np.asarray(high, dtype=float)
    return Span(np.fmax(low - SLACK * np.abs(low), -np.inf), np.fmin(high + SLACK * np.abs(high), np.inf))


def may_hold(statements: list[ast.expr], spans: Spans) -> Any:
    """False for the cells in which some statement holds nowhere."""
    with np.errstate(all="ignore"):
        return _all([_OPEN, *(_verdict(statement, spans) for statement in statements)]).may_hold


def _verdict(node: ast.expr, spans: Spans) -> Verdict:
    match node:
        case ast.BoolOp(op=op, values=values):
            return (_all if isinstance(op, ast.And) else _any)([_verdict(value, spans) for value in values])
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _not(_verdict(operand, spans))
        case ast.Compare(left=first, ops=signs, comparators=rest):
            pairs = zip(signs, pairwise([first, *rest]), strict=True)
            return _all([_compared(left, sign, right, spans) for sign, (left, right) in pairs])
    return _OPEN


def _compared(left: ast.expr, sign: ast.cmpop, right: ast.expr, spans: Spans) -> Verdict:
    if isinstance(right, ast.List | ast.Tuple | ast.Set):
        among = _any([_compared(left, ast.Eq(), item, spans) for item in right.elts])
        return among if isinstance(sign, ast.In) else _not(among)
    if not spans.keys() >= set(names_in(left, right)):
        return _OPEN
    a, b = _span(left, spans), _span(right, spans)
    at_most = Verdict(a.low <= b.high, a.high >= b.low)
    match sign:
        case ast.Lt() | ast.LtE():
            return at_most
        case ast.Gt() | ast.GtE():
            return _not(at_most)
    equal = Verdict(at_most.may_hold & at_most.may_fail, np.True_)
    return equal if isinstance(sign, ast.Eq) else _not(equal)


def _not(verdict: Verdict) -> Verdict:
    return Verdict(verdict.may_fail, verdict.may_hold)


def _all(verdicts: list[Verdict]) -> Verdict:
    return reduce(lambda a, b: Verdict(a.may_hold & b.may_hold, a.may_fail | b.may_fail), verdicts)


def _any(verdicts: list[Verdict]) -> Verdict:
    return _not(_all([_not(verdict) for verdict in verdicts]))


def _span(node: ast.expr, spans: Spans) -> Span:
    links = []
    while isinstance(node, ast.BinOp):  # in a loop, since a long sum is a deep tree
        links.append((OPERATORS[type(node.op)], _span(node.right, spans)))
        node = node.left
    span = _operand(node, spans)
    for operator, other in reversed(links):
        span = _combined(operator, span, other)
    return span


def _operand(node: ast.expr, spans: Spans) -> Span:
    match node:
        case ast.Name(id=name):
            return spans[name]
        case ast.Constant(value=int() | float() as value):
            return Span(np.float64(value), np.float64(value))
        case ast.UnaryOp(op=op, operand=operand):
            inner = _span(operand, spans)
            return Span(-inner.high, -inner.low) if isinstance(op, ast.USub) else inner
        case ast.Call(args=arguments):
            return _called(function_name(node), [_span(argument, spans) for argument in arguments])
        case ast.Compare():
            verdict = _verdict(node, spans)
            return Span(np.where(verdict.may_fail, 0.0, 1.0), np.where(verdict.may_hold, 1.0, 0.0))
    return Span(-np.inf, np.inf)


def _called(name: str, arguments: list[Span]) -> Span:
    if name in MANY_ARGUMENTS:
        return Span(*(reduce(MANY_ARGUMENTS[name], ends) for ends in zip(*arguments, strict=True)))
    ((low, high),) = arguments
    if name == IF_ACTIVE:
        return Span(np.minimum(low, 0.0), np.maximum(high, 0.0))
    if name == "abs":
        nearest, furthest = np.maximum(low, -high), np.maximum(-low, high)
        return Span(np.maximum(nearest, 0.0), furthest)
    if name in ("sin", "cos", "tan"):
        return Span(-np.inf, np.inf)
    return widened(ONE_ARGUMENT[name](low), ONE_ARGUMENT[name](high))  # the others only rise


def _combined(operator: np.ufunc, a: Span, b: Span) -> Span:
    """The extremes lie at the corners, unless there is a pole or a jump between them."""
    corners = [operator(first, second) for first in a for second in b]
    smooth = np.True_
    if operator in (np.divide, np.floor_divide):
        smooth = (b.low > 0) | (b.high < 0)
    elif operator is np.mod:
        smooth = (b.low > 0) & (a.low // b.high == a.high // b.low) & (a.low // b.low == a.high // b.high)
    elif operator is np.power:
        whole_power = (b.low == b.high) & (b.low % 1 == 0)
        smooth = (a.low > 0) | (whole_power & ((b.low >= 0) | (a.high < 0)))
        corners.append(operator(np.clip(0.0, a.low, a.high), b.low))  # where an even power turns
    low, high = reduce(np.minimum, corners), reduce(np.maximum, corners)
    return widened(np.where(smooth, low, -np.inf), np.where(smooth, high, np.inf))
