"""Carrying the choices in earlier points over to a definition that may hold other objects, or in another order."""

from typing import Any

from gasbfo.space.axes import Categorical
from gasbfo.space.marks import recognised
from gasbfo.space.plain import Opaque, from_plain
from gasbfo.store.definition import Definition
from gasbfo.store.trial import Point


class Successors:
    """An object is followed by its mark, and failing that by its label, which accepts an edited function."""

    def __init__(self, old: Definition, new: Definition) -> None:
        self._tables: dict[str, tuple[Categorical, list[Any]]] = {}
        for name, before in old.space.axes.items():
            after = new.space.axes.get(name)
            if name in new.marks and isinstance(before, Categorical) and isinstance(after, Categorical):
                known = recognised(old.marks.get(name, ()), new.marks[name])
                self._tables[name] = before, _successors(before, after, known)

    def of(self, point: Point) -> Point:
        found = {}
        for name, (axis, successors) in self._tables.items():
            if name in point and (level := axis.find(point[name])) is not None:
                found[name] = successors[level]
        return point | found


def _successors(before: Categorical, after: Categorical, known: dict[int, int]) -> list[Any]:
    """For each old level, its new choice, or a value that is none of them."""
    taken, successors = set(known.values()), []
    for level, plain in enumerate(before.plains):
        stored = from_plain(plain)
        namesake = after.find(stored)
        if level in known:
            successors.append(after.parameter.choices[known[level]])
        elif namesake in taken:
            successors.append(Opaque(f"{stored!r} (removed)"))
        else:
            successors.append(stored if namesake is None else after.parameter.choices[namesake])
    return successors
