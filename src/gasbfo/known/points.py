"""Many points in natural units, kept by column, so that a million of them take little time and memory."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from gasbfo.arrays import Floats, Ints
from gasbfo.space.axes import Categorical
from gasbfo.space.parameters import Int
from gasbfo.space.plain import from_plain
from gasbfo.space.space import Space
from gasbfo.store.definition import as_stored

EMPTY = -1  # the code of a cell without a value

type Plain = dict[str, tuple[memoryview, memoryview, bool]]  # by name: values, codes, and whether it is a Choice


class Column(NamedTuple):
    """A parameter's distinct `values`, and for each of n rows the index of its own, or `EMPTY`."""

    values: Floats | list[Any]  # numbers in rising order; for a Choice, the labels in their plain form
    codes: NDArray[np.int32]  # (n,)


@dataclass(frozen=True, eq=False)
class Points:
    """n points, with a column for one parameter at least."""

    columns: dict[str, Column]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).codes)

    def fits(self, name: str, space: Space) -> bool:
        """Whether it has a column for this parameter, which may have changed its kind since."""
        is_choice = isinstance(space.axes[name], Categorical)
        return name in self.columns and isinstance(self.columns[name].values, list) == is_choice

    def values(self, name: str, space: Space, rows: Ints | slice) -> NDArray[Any]:
        """A parameter's values in these rows, as the objective would get them. An empty cell has one of its own."""
        axis, (values, codes) = space.axes[name], self.columns[name]
        used, places = np.unique_inverse(codes[rows])
        found = np.repeat(axis.values(np.zeros(1)), len(used)).astype(object if isinstance(values, list) else float)
        if isinstance(values, list):
            for place in np.flatnonzero(used != EMPTY).tolist():
                found[place] = space.params_from_plain({name: values[used[place]]})[name]
            return found[places]
        found[used != EMPTY] = values[used[used != EMPTY]]
        is_whole = isinstance(axis.parameter, Int) and not (found % 1).any() and (abs(found) < 2.0**63).all()
        return (found.astype(np.int64) if is_whole else found)[places]

    def positions(self, name: str, space: Space) -> Floats:
        """A parameter's places in the unit box by code, and last, for `EMPTY`, where it rests.

        A value that has no place there is NaN, but a label that a category lacks is -1.
        """
        axis, values = space.axes[name], self.columns[name].values
        resting = space.resting[space.names.index(name)]
        if not isinstance(axis, Categorical):
            with np.errstate(all="ignore"):  # a log scale may have come since
                return np.append(axis.encode(values), resting)  # type: ignore[arg-type]
        labels = map(from_plain, values)
        return np.array([*(_label_position(axis, label) for label in labels), resting])

    def dump(self) -> bytes:
        return msgspec.msgpack.encode(self.to_plain())

    @classmethod
    def load(cls, content: bytes) -> Self:
        return cls.from_plain(msgspec.msgpack.decode(content, type=Plain))

    def to_plain(self) -> Plain:
        """Data for MessagePack, without copies. Labels are JSON, which holds integers of any size."""
        plain = {}
        for name, (values, codes) in self.columns.items():
            distinct = memoryview(as_stored(values)) if isinstance(values, list) else _bytes(values, "<f8")
            plain[name] = distinct, _bytes(codes, "<i4"), isinstance(values, list)
        return plain

    @classmethod
    def from_plain(cls, plain: Plain) -> Self:
        columns = {}
        for name, (values, codes, is_choice) in plain.items():
            distinct = msgspec.json.decode(values) if is_choice else np.frombuffer(values, "<f8")
            columns[name] = Column(distinct, np.frombuffer(codes, "<i4"))
        return cls(columns)


def full_level_column(space: Space, length: int) -> dict[str, Column]:
    """By its name, the column of a fidelity that is at the full level in every row. Empty if the space has none."""
    if not (levels := space.fidelity):
        return {}
    plain = space.params_to_plain({levels.name: levels.full})[levels.name]
    return {levels.name: Column(np.array([plain], float) if levels.is_range else [plain], np.zeros(length, np.int32))}


def _bytes(array: NDArray[Any], kind: str) -> memoryview:
    return np.ascontiguousarray(array, dtype=kind).view(np.uint8).data


def _label_position(axis: Categorical, label: Any) -> float:
    """A number that an ordered Choice lacks lies between its neighbours."""
    if axis.find(label) is not None:
        return float(axis.encode([label])[0])
    if not axis.ordered:
        return -1.0
    rising = sorted(axis.plains)
    return float(np.interp(label, rising, axis.encode(rising))) if type(label) in (int, float) else np.nan
