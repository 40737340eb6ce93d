"""A simulated curve, from a table or JSON that a program wrote, at the points where it was measured."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.evaluate.external.json_results import parse_arrays
from gasbfo.evaluate.external.reading import last_line, last_line_start, pieces
from gasbfo.known.read_columns import ColumnName, read_columns
from gasbfo.space.matches import Measurement, as_numbers
from gasbfo.space.messages import listed
from gasbfo.store.sheets import MAX_BYTES
lazy from gasbfo.evaluate.external.cuts import ends_abruptly

# A measured point may lie past the grid's end by what rounding in print explains: a sliver of the last interval, or
# the seventh digit.
_SHARE_OF_INTERVAL, _SHARE_OF_VALUE = 1e-3, 1e-6


@dataclass(frozen=True, eq=False)
class Curve:
    """Where the simulation of a `measurement` is: in `column` of `file`, on the grid in the column `at`."""

    name: str
    measurement: Measurement
    file: str | None = None  # None: among the results
    column: ColumnName | None = None  # None: the one of its name
    at: ColumnName | None = None  # None: it has the measured points, in their order

    def __post_init__(self) -> None:
        if self.at is None:
            return
        measured_at = self.measurement.at
        if measured_at is None or len(self.measurement.shape) != 1:
            raise ValueError(f"to interpolate {self.name}, its match needs one row of values, and their places in at")
        if not np.isfinite(measured_at[self.measurement.used]).all():
            raise ValueError(f"to interpolate {self.name}, each measured value needs a number in at")

    @property
    def keys(self) -> list[ColumnName]:
        """The column of its values, and that of its grid if it has one."""
        return [self.name if self.column is None else self.column, *([] if self.at is None else [self.at])]

    @property
    def parts(self) -> dict[str, str]:
        """What decides which numbers are read, each under a name fit for a message."""
        parts = {f"curve {self.name}": repr([self.file, *self.keys])}
        if self.at is not None and self.measurement.at is not None:
            parts[f"at of {self.name}"] = hashlib.sha256(self.measurement.at.tobytes()).hexdigest()
        return parts

    def read(self, path: Path) -> Floats:
        return self.read_from(path, _json_in(path))

    def read_from(self, path: Path, data: Any) -> Floats:
        """`data` is the file's JSON, or None for a table."""
        values, *grid = read_columns(path, self.keys) if data is None else self._arrays(data, path.name)
        return self._interpolated(values, grid[0], path.name) if grid else values

    def _arrays(self, data: Any, file: str) -> list[Floats]:
        if isinstance(data, list) and self.column is None and self.at is None:
            data = {self.name: data}
        names = list(data) if isinstance(data, dict) else []
        for key in (key for key in self.keys if key not in names):
            raise ValueError(f"{file} has no array {key!r}; it has {listed(names) or 'no names'}")
        try:
            return [as_numbers(data[key], f"{key} in {file}") for key in self.keys]
        except TypeError as error:
            raise ValueError(str(error)) from None

    def _interpolated(self, values: Floats, grid: Floats, file: str) -> Floats:
        what, wanted = f"the grid of {self.name} in {file}", self.measurement.at
        assert wanted is not None
        if grid.ndim != 1 or grid.shape != values.shape or len(grid) < 2:
            raise ValueError(f"{what} has {grid.size:,} points for {values.size:,} values; it needs one each, from two")
        if grid[0] > grid[-1]:
            grid, values = grid[::-1], values[::-1]
        if not np.isfinite(grid).all() or (np.diff(grid) < 0).any():
            raise ValueError(f"{what} must be numbers that only rise or only fall")
        ends, intervals = grid[[0, -1]], np.diff(grid)[[0, -1]]
        slack = np.maximum(_SHARE_OF_INTERVAL * intervals, _SHARE_OF_VALUE * np.minimum(np.abs(ends), np.ptp(ends)))
        is_covered = (ends[0] - slack[0] <= wanted) & (wanted <= ends[1] + slack[1])
        if len(beyond := wanted[self.measurement.used & ~is_covered]):
            raise ValueError(
                f"{what} runs from {ends[0]:.9g} to {ends[1]:.9g}, but there is a measurement at {beyond[0]:.9g}, "
                "and nothing is extrapolated"
            )
        return np.where(is_covered, np.interp(wanted, grid, values), np.nan)


def read_curves(curves: Sequence[Curve], directory: Path, results: str) -> dict[str, Any]:
    """The curves of an evaluation, by name."""
    found, json_in = {}, cache(_json_in)
    for curve in curves:
        path = directory / (file := curve.file or results)
        if not path.is_file():
            raise ValueError(f"the command wrote no {file}")
        try:
            if cut := ends_abruptly(path, is_disk_full=False):
                raise ValueError(f"the command {cut}")
            found[curve.name] = curve.read_from(path, json_in(path))
        except ValueError as error:
            raise ValueError(str(error).replace(str(path), file).removesuffix(".")) from None
    return found


def _json_in(path: Path) -> Any:
    """What a .json file holds, or the last line of another file if that is JSON; or else None."""
    suffix = path.suffix.lower()
    if suffix != ".json" and (suffix in (".xlsx", ".xlsm") or not last_line(path).startswith(("{", "["))):
        return None
    start = 0 if suffix == ".json" else last_line_start(path)
    if (size := path.stat().st_size - start) > MAX_BYTES:
        raise ValueError(f"{path} holds {size:,} bytes of JSON, and the limit is {MAX_BYTES:,}")
    try:
        return parse_arrays("".join(pieces(path, start))) or {}
    except ValueError as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
