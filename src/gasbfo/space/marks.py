"""Knowing choices again whose stored labels cannot tell them apart, such as two lambdas."""

import inspect
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from gasbfo.space.axes import Axis, Categorical
from gasbfo.space.fingerprint import digest, fingerprint, name_of
from gasbfo.space.plain import LONGEST_LABEL, Opaque, description, is_data

DEEPEST, MOST_PARTS = 6, 5_000  # of an object that are looked at: enough for a pipeline, and quick for a large model

_VAGUE = re.compile(r"<lambda>| object>|partial\(|\.\.\.")  # in a description that does not say which object it is
_SCALARS = bool | int | float | complex | str | bytes | np.generic | None


class Mark(NamedTuple):
    """Two digests of a choice. An empty one says nothing."""

    making: str  # of how it was made, if its label does not say. If this differs, it is another choice
    state: str  # of all that it holds, which use may change. If another choice had this, they were swapped


Marks = Mapping[str, Sequence[Mark]]  # by parameter and level, where some choice is an object


def marks_of(axes: Mapping[str, Axis]) -> Marks:
    return {
        name: [_mark(choice) for choice in axis.parameter.choices]
        for name, axis in axes.items()
        if isinstance(axis, Categorical) and not is_data(axis.plains)
    }


def first_changed(old: Sequence[Mark], new: Sequence[Mark]) -> int | None:
    """The first level that holds another object than it did, under the same label."""
    states = {mark.state for mark in old} - {""}
    for level, (before, after) in enumerate(zip(old, new, strict=False)):
        remade = before.making and after.making and before.making != after.making
        if remade or (after.state != before.state and after.state in states):
            return level
    return None


def recognised(old: Sequence[Mark], new: Sequence[Mark]) -> dict[int, int]:
    """The new level of each old one whose mark, or else half of it, is found exactly once on both sides."""
    levels: dict[int, int] = {}
    for key_of in ("".join, attrgetter("making"), attrgetter("state")):
        before, after = (_unique([key_of(mark) for mark in marks]) for marks in (old, new))
        taken = set(levels.values())
        levels = {before[key]: after[key] for key in before if key in after and after[key] not in taken} | levels
    return levels


def _unique(keys: list[str]) -> dict[str, int]:
    counts = Counter(keys)
    return {key: level for level, key in enumerate(keys) if key and counts[key] == 1}


def _mark(choice: Any) -> Mark:
    text = description(choice)
    making, state = (list(islice(_parts(choice, DEEPEST, lasting), MOST_PARTS)) for lasting in (True, False))
    if any(isinstance(part, Opaque) for part in state):
        return Mark("", "")
    closure = "<locals>" in text and getattr(choice, "__closure__", None)
    vague = closure or len(text) > LONGEST_LABEL or _VAGUE.search(text)
    return Mark(digest(repr([text, making])) if vague else "", digest(repr([text, state])))


def _parts(value: Any, depth: int, lasting: bool) -> Iterator[Any]:
    """What a value is made of. If `lasting`, only what using it is not expected to change."""
    if isinstance(value, _SCALARS | Opaque):
        yield value
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield "" if lasting and depth < DEEPEST else digest(value.tobytes().hex())
    elif inspect.isclass(value) or inspect.ismodule(value):
        yield name_of(value)
    elif isinstance(value, set | frozenset):
        yield "" if lasting else description(value)
    else:
        yield fingerprint(value) if inspect.isroutine(value) or isinstance(value, partial) else type(value).__qualname__
        grows = isinstance(value, list | dict) and depth < DEEPEST  # as a log or a cache does
        if depth and not (lasting and grows):
            for held in _held(value, lasting):
                yield from _parts(held, depth - 1, lasting)


def _held(value: Any, lasting: bool) -> Iterator[Any]:
    if isinstance(value, list | tuple | dict):
        yield from value.items() if isinstance(value, dict) else value
    elif isinstance(value, partial):
        yield from (value.func, *value.args, *sorted(value.keywords.items()))
    elif inspect.ismethod(value):
        yield value.__self__
    elif inspect.isfunction(value):
        yield from (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # a variable that is not set yet
                yield cell.cell_contents
    else:
        slots = {name: getattr(value, name, None) for name in getattr(type(value), "__slots__", ())}
        code = getattr(type(value).__init__, "__code__", None)
        arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if code else ()
        attributes = slots | dict(getattr(value, "__dict__", {}))
        yield from (item for item in attributes.items() if not lasting or item[0].lstrip("_") in arguments)
