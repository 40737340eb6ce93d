"""Telling functions apart by what they do, where their names do not."""

import hashlib
import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from numbers import Number
from types import CodeType, FunctionType
from typing import Any


def digest(text: str) -> str:
    """A short stand-in for a text that is too long or too secret to store."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def name_of(function: Any) -> str:
    """A function's name, or its class's for an object that can be called. That of every lambda is "<lambda>"."""
    function = innermost(function)
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", type(function).__qualname__)
    return "<lambda>" if name.endswith("<lambda>") else name


def innermost(function: Any) -> Any:
    """The function inside any decorators and `functools.partial`."""
    function = inspect.unwrap(function)
    return innermost(function.func) if isinstance(function, partial) else function


def fingerprint(function: Any) -> str:
    """A digest of a callable's code and of the numbers and texts bound to it.

    It is the same in every process of one Python release, wherever the function stands in its file. What can change
    while a program runs, such as a list or a global, is no part of it.
    """
    inner = innermost(function)
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    held = [*(getattr(inner, "__defaults__", None) or ()), *(getattr(inner, "__kwdefaults__", None) or {}).values()]
    for cell in getattr(inner, "__closure__", None) or ():
        with suppress(ValueError):  # a variable that is not set yet
            held.append(cell.cell_contents)
    return digest(repr([name_of(inner), _constant(code), *map(_constant, held), *bound_arguments(function)]))


def bound_arguments(function: Any) -> Iterator[str]:
    """What `functools.partial` has bound, as in "3" and "k='rbf'"."""
    while isinstance(function := inspect.unwrap(function), partial):
        yield from map(_constant, function.args)
        yield from (f"{name}={_constant(value)}" for name, value in sorted(function.keywords.items()))
        function = function.func


def _constant(value: Any) -> str:
    """A value that cannot change, as text. Any other is "..."."""
    match value:
        case CodeType():
            return repr([value.co_code, value.co_names, *map(_constant, value.co_consts)])
        case tuple():
            return f"({', '.join(map(_constant, value))})"
        case frozenset():
            return f"{{{', '.join(sorted(map(_constant, value)))}}}"
        case Number() | str() | bytes() | slice() | None:
            return repr(value)
        case FunctionType(__name__="<lambda>"):
            return f"<lambda {digest(_constant(value.__code__))}>"
    return name_of(value) if inspect.isroutine(value) or inspect.isclass(value) else "..."
