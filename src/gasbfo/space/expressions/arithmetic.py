"""The operators and functions that a constraint or a formula may use."""

import ast
import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

ONE_ARGUMENT = {
    name: getattr(np, name)
    for name in ("abs", "sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "tanh", "floor", "ceil")
}
MANY_ARGUMENTS = {"min": np.minimum, "max": np.maximum}
IF_ACTIVE = "if_active"  # if_active(b) is the parameter b, or 0 where that is inactive
OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
}
MOST_BITS = 1023  # of a whole number that a float can still stand for

_ON_INTEGERS: dict[Any, Callable[..., int]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.floor_divide: operator.floordiv,
    np.mod: operator.mod,
    np.power: operator.pow,
    np.negative: operator.neg,
    np.abs: abs,
    np.floor: int,
    np.ceil: int,
    np.minimum: min,
    np.maximum: max,
}


def function_name(call: ast.Call) -> str:
    """As in the tables here: np.sqrt is sqrt."""
    assert isinstance(call.func, ast.Name)
    return re.sub(r"^(np|numpy|math)\.", "", call.func.id)


def exactly(function: np.ufunc) -> Any:
    """The function for arrays of Python numbers. It keeps every digit of whole ones, and is far slower."""
    return np.frompyfunc(partial(_exact, function), function.nin, 1)


def _exact(function: np.ufunc, *numbers: Any) -> Any:
    rounded = float(function(*np.array(numbers, dtype=float)))
    whole = function in _ON_INTEGERS and all(type(number) is int for number in numbers)
    return _ON_INTEGERS[function](*numbers) if whole and abs(rounded) < 2.0**MOST_BITS else rounded
