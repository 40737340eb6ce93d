"""Many points in natural units, kept by column, so that a million of them take little time and memory."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from gasbfo.arrays import Floats
from gasbfo.space.axes import Categorical
from gasbfo.space.parameters import Int
from gasbfo.space.plain import from_plain
from gasbfo.space.space import Space
from gasbfo.store.definition import as_stored

EMPTY = -1  # the code of a cell without a value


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

    def values(self, name: str, space: Space) -> NDArray[Any]:
        """A parameter's values by code, as the objective would get them. The last stands in for `EMPTY`."""
        axis, values = space.axes[name], self.columns[name].values
        stand_in = axis.values(np.zeros(1))
        if isinstance(values, list):
            labels = (space.params_from_plain({name: plain})[name] for plain in values)
            return np.append(np.fromiter(labels, object, len(values)), stand_in)
        is_whole = isinstance(axis.parameter, Int) and np.abs(values).max(initial=0) < np.iinfo(np.int64).max
        numbers = np.append(values, stand_in.astype(float))
        return numbers.astype(np.int64) if is_whole and not (values % 1).any() else numbers

    def positions(self, name: str, space: Space) -> Floats:
        """Those values on the unit box's axis. One that has no place there is NaN, but a label of a category is -1."""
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
        return cls.from_plain(msgspec.msgpack.decode(content))

    def to_plain(self) -> dict[str, Any]:
        """Data for MessagePack. Arrays become their bytes, and labels JSON, which holds integers of any size."""
        return {
            name: [
                as_stored(values).decode() if isinstance(values, list) else _bytes(values, "<f8"),
                _bytes(codes, "<i4"),
            ]
            for name, (values, codes) in self.columns.items()
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        columns = {}
        for name, (values, codes) in plain.items():
            distinct = msgspec.json.decode(values) if isinstance(values, str) else np.frombuffer(values, "<f8")
            columns[name] = Column(distinct, np.frombuffer(codes, "<i4"))
        return cls(columns)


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
