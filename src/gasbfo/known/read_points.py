"""A file of points to ask about. Unlike candidates, they may repeat, and lie beyond the bounds."""

import math
from typing import Any

import numpy as np

from gasbfo.known.points import EMPTY
from gasbfo.known.table_values import UNKNOWN, TableValues
from gasbfo.known.tables import ExactFirst, existing_file, file_table, sentence
from gasbfo.space.axes import Axis, Categorical
from gasbfo.space.space import Space
from gasbfo.store.sheets import MAX_ROWS
from gasbfo.store.trial import Point


def read_points(path: str, space: Space) -> list[Point]:
    """The rows in their order, checked. Further columns are ignored."""
    table = file_table(existing_file(path), ExactFirst.of_points(space), MAX_ROWS)
    if not table.frame.length:
        raise ValueError(f"{table.header.name} has no rows.")
    values, rows = TableValues(table), [Point() for _ in range(table.frame.length)]
    for (_, name), index in table.header.columns.items():
        filled, codes = _column(values, index, space.axes[name])
        for row, code in zip(rows, codes, strict=True):
            if code in filled:
                row[name] = filled[code]
    points = []
    for place, row in enumerate(rows):
        try:
            points.append(space.check(space.at_full_level(row), outside=True))
        except (ValueError, TypeError) as error:
            raise ValueError(f"{table.header.name}, {table.frame.row_name(place)}: {sentence(error)}") from None
    return points


def _column(values: TableValues, index: int, axis: Axis) -> tuple[dict[int, Any], list[int]]:
    """The values of a column's different cells by their codes, without empty ones; and each row's code."""
    if not isinstance(axis, Categorical):
        numbers = values.numbers(index)
        values.refuse(index, numbers, np.ones(len(numbers.codes), dtype=bool))
        filled = {code: number for code, number in enumerate(numbers.values.tolist()) if not math.isnan(number)}
        return filled, numbers.codes.tolist()
    labels = values.labels(index, axis)
    values.refuse(index, labels, np.ones(len(labels.codes), dtype=bool))
    found: dict[int, Any] = {}
    for code, level in enumerate(labels.levels.tolist()):
        if level != EMPTY:  # an unknown label is left for the space to refuse
            found[code] = labels.cells[code] if level == UNKNOWN else axis.parameter.choices[level]
        elif axis.find(None) is not None:  # pandas writes None as an empty cell
            found[code] = None
    return found, labels.codes.tolist()
