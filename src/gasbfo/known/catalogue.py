"""A study's candidates in the unit box: which rows are left, and which of those an ask looks at."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.known.points import EMPTY, Points, full_level_column
from gasbfo.space.space import Space
from gasbfo.store.trial import Point

SHORTLIST = 8192  # rows that one ask looks at: every one is scored, in a few hundredths of a second
NEARBY = 1024  # of them lie around each of the best points, and the rest anywhere
CHUNK = 50_000  # rows that are checked against the constraints at once, to bound the memory
TYPED = 1e-6  # share of a range by which a told value may miss a row's, as a sheet shows six digits


class Catalogue:
    """The n rows of a table, under today's space. Time and memory grow with the rows, never with their combinations."""

    def __init__(self, table: Points, space: Space) -> None:
        table = Points(table.columns | full_level_column(space, len(table)))  # which may have changed since
        self._table, self._space = table, space
        self._codes = [table.columns[name].codes for name in space.names]
        self._positions = [table.positions(name, space) for name in space.names]  # by code; EMPTY is the last
        self.allowed = self._allowed()
        self._found: dict[bytes, Ints] = {}

    def x(self, rows: Ints) -> Floats:
        """(m, d)"""
        return np.column_stack([at[codes[rows]] for at, codes in zip(self._positions, self._codes, strict=True)])

    def point(self, row: int) -> Point:
        """A row in natural units, with the table's own digits."""
        names = (name for name, codes in zip(self._space.names, self._codes, strict=True) if codes[row] != EMPTY)
        return self._space.check(
            {name: self._table.values(name, self._space, np.array([row])).item() for name in names}
        )

    def unused(self, tried: Iterable[Floats]) -> Bools:
        """(n,) the allowed rows that are none of these points."""
        unused = self.allowed.copy()
        for x in tried:
            unused[self._rows_at(x)] = False
        return unused

    def holding(self, fixed: Mapping[str, Any]) -> Bools:
        """(n,) the rows that have these values, or in which those parameters are inactive."""
        holds, x = np.ones(len(self._table), dtype=bool), self._space.encode([fixed])[0]
        for j in map(self._space.names.index, fixed):
            holds &= (self._positions[j] == x[j])[self._codes[j]] | (self._codes[j] == EMPTY)
        return holds

    def with_room(self, rows: Ints, shared: Ints, size: int) -> Ints:
        """Those of the rows that agree with enough others on the `shared` axes to fill a plate, or else with most."""
        group = np.zeros(len(rows), dtype=np.intp)
        for j in shared.tolist():
            group = np.unique_inverse(group * len(self._positions[j]) + self._codes[j][rows] - EMPTY).inverse_indices
        room = np.bincount(group)[group]
        return rows[room >= min(size, int(room.max()))]

    def shortlist(self, rows: Ints, centres: Sequence[Floats], rng: np.random.Generator) -> Ints:
        """All of these rows if they are few; otherwise those nearest to the `centres`, and a sample."""
        if len(rows) <= SHORTLIST:
            return rows
        categorical = np.logical_not(self._space.domain.ordered)
        chosen = [rng.choice(rows, SHORTLIST - NEARBY * len(centres), replace=False)]
        for centre in centres:
            squares = np.zeros(len(self._table), dtype=np.float32)
            for j in np.flatnonzero(~np.isnan(centre)).tolist():
                gaps = self._positions[j] - centre[j]
                squares += np.asarray(gaps != 0 if categorical[j] else gaps**2, dtype=np.float32).take(self._codes[j])
            chosen.append(rows[np.argpartition(squares[rows], NEARBY)[:NEARBY]])
        return np.unique(np.concatenate(chosen))

    def _allowed(self) -> Bools:
        """(n,) which rows lie in the space, which may have changed since they were read, and meet its constraints."""
        space, allowed = self._space, np.ones(len(self._table), dtype=bool)
        for at, codes in zip(self._positions, self._codes, strict=True):
            if not (inside := (at >= 0) & (at <= 1)).all():
                allowed &= inside[codes]
        has_gaps = any(codes.min() == EMPTY for codes in self._codes)
        if not (space.constraints or has_gaps or any(each.when for each in space.parameters.values())):
            return allowed
        for rows in np.array_split(np.flatnonzero(allowed), len(allowed) // CHUNK + 1):
            active = space.active(self.x(rows))
            allowed[rows] = (np.column_stack([codes[rows] != EMPTY for codes in self._codes]) == active).all(1)
            if space.constraints and len(rows):
                columns = {name: self._table.values(name, space, rows) for name in space.constrained_names}
                allowed[rows] &= space.meets_constraints(columns, active)
        return allowed

    def _rows_at(self, x: Floats) -> Ints:
        """The rows at a tried point (d,): the nearest, if any is no further than its digits were rounded."""
        if (key := x.tobytes()) not in self._found:
            j, order, rising = self._index
            rows = order[rising.searchsorted(x[j] - TYPED) : rising.searchsorted(x[j] + TYPED, "right")]
            for at, codes, position in zip(self._positions, self._codes, x, strict=True):
                rows = rows[np.abs(at[codes[rows]] - position) <= TYPED]
            gaps = np.abs(self.x(rows) - x).max(1)
            self._found[key] = rows[gaps == gaps.min(initial=np.inf)]
        return self._found[key]

    @cached_property
    def _index(self) -> tuple[int, Ints, Floats]:
        """The axis with most values, the rows in their order along it, and their positions there."""
        j = int(np.argmax([len(at) for at in self._positions]))
        along = self._positions[j][self._codes[j]]
        order = np.argsort(along)
        return j, order, along[order]
