"""Many points, in the forms that users have them in, checked and encoded a column at a time."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.space.axes import Axis, Categorical, Continuous
from gasbfo.space.messages import listed, naming, shown
from gasbfo.space.space import Space

Columns = Mapping[str, Any]  # lists, arrays or series of one length
_ABSENT = object()


def encode_batch(space: Space, points: Any) -> Floats:
    """(m, d) the positions of one point, a list or an array of them, a data frame, or a dict of columns.

    As in `Space.check(outside=True)`, numbers may lie beyond their bounds, and inactive parameters are ignored.
    A fidelity is at its full level, whatever the points say.
    """
    columns, count = _columns(space, points)
    if space.fidelity:
        columns = {**columns, space.fidelity.name: [space.fidelity.full] * count}
    u = np.tile(space.resting, (count, 1))
    active = np.ones(u.shape, dtype=bool)
    for j in space._conditions.order:
        space._conditions.update(j, u, active)
        name, rows = space.names[j], np.flatnonzero(active[:, j]).tolist()
        column = _as_list(columns.get(name, [_ABSENT] * count))
        with naming(name):
            u[rows, j] = _encoded(space.axes[name], [column[row] for row in rows], rows if count > 1 else None)
    return u


def _columns(space: Space, points: Any) -> tuple[Columns, int]:
    """The parameters' values by name, and how many points there are."""
    if hasattr(points, "columns"):
        return _frame_columns(space, points)
    if hasattr(points, "keys"):
        return _dict_columns(space, points)
    if isinstance(points, str | bytes) or not isinstance(points, Iterable):
        raise TypeError(f"Points are a dict, a list of dicts, a data frame or an array, not {shown(points)}")
    if isinstance(points, np.ndarray) and points.shape[1:] == (len(space.names),):
        return dict(zip(space.names, points.T, strict=True)), len(points)
    rows = _as_list(points)
    if rows and not _is_column(rows[0]) and not hasattr(rows[0], "keys") and len(space.names) > 1:
        rows = [rows]  # the values of one point
    named = [space._by_name(row) for row in rows]
    return {name: [row.get(name, _ABSENT) for row in named] for name in space.names}, len(rows)


def _frame_columns(space: Space, frame: Any) -> tuple[Columns, int]:
    headings, columns = list(frame.columns), {}
    for j, (name, parameter) in enumerate(space.parameters.items()):
        # As an asked sheet spells it, and as pandas labels the columns of an array.
        spellings = [name, f"{name} [{parameter.unit}]", *[j] * (space.is_array and len(headings) == len(space.names))]
        for heading in [each for each in spellings if each in headings][:1]:
            if headings.count(heading) > 1:
                raise ValueError(f"There are two columns {shown(heading)}")
            columns[name] = frame[heading]
    return columns, len(frame)


def _dict_columns(space: Space, given: Any) -> tuple[Columns, int]:
    """Beside columns, a single value stands for every row, and further names are ignored, as in a frame's row."""
    known = {name: given[name] for name in space.names if name in given}
    columns = {name: each for name, each in known.items() if _is_column(each, space.axes[name])}
    if not columns and isinstance(given, Mapping):
        space._by_name(given)  # refuses a misspelt name
    count = max(map(len, columns.values()), default=1)
    if any(len(column) != count for column in columns.values()):
        lengths = [len(column) for column in columns.values()]
        raise ValueError(f"The columns {listed(columns)} must have one length, but have {listed(lengths)}")
    return {name: columns.get(name, [each] * count) for name, each in known.items()}, count


def _is_column(given: Any, axis: Axis | None = None) -> bool:
    is_sequence = isinstance(given, list | tuple | range) or getattr(given, "ndim", 0) > 0
    return is_sequence and not (isinstance(axis, Categorical) and axis.find(given) is not None)


def _as_list(values: Any) -> list[Any]:
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _encoded(axis: Axis, values: list[Any], rows: list[int] | None) -> Floats:
    """Each different value is checked once. An error names its place among the `rows`."""
    if isinstance(axis, Continuous) and set(map(type, values)) == {float}:
        numbers = np.array(values)
        if ((axis.parameter.low <= numbers) & (numbers <= axis.parameter.high)).all():
            return axis.encode(values)
    codes: dict[Any, int] = {}
    distinct, coded = list[Any](), np.empty(len(values), dtype=np.intp)
    for i, value in enumerate(values):
        key = (type(value), value) if isinstance(value, str | int | float) else id(value)  # True is not 1
        if key not in codes:
            codes[key] = len(distinct)
            try:
                distinct.append(_checked(axis, value))
            except (ValueError, TypeError) as error:
                raise type(error)(f"at index {rows[i]}, {error}" if rows else str(error)) from None
        coded[i] = codes[key]
    return axis.encode(distinct)[coded]


def _checked(axis: Axis, value: Any) -> Any:
    is_empty = value is None or (isinstance(value, float) and value != value)
    if is_empty and isinstance(axis, Categorical) and axis.find(None) is not None:
        return None  # which pandas turns into NaN
    if is_empty or value is _ABSENT:
        raise ValueError("it has no value")
    return axis.check(value, outside=True)
