"""Many points in natural units, kept by column, so that a million of them take little time and memory."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gasbfo.arrays import Floats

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

    def to_plain(self) -> dict[str, Any]:
        """Data for MessagePack, with arrays as their bytes."""
        return {
            name: [
                values if isinstance(values, list) else values.astype("<f8").tobytes(),
                codes.astype("<i4").tobytes(),
            ]
            for name, (values, codes) in self.columns.items()
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        columns = {}
        for name, (values, codes) in plain.items():
            distinct = values if isinstance(values, list) else np.frombuffer(values, "<f8")
            columns[name] = Column(distinct, np.frombuffer(codes, "<i4"))
        return cls(columns)
