"""One run of one method on one problem, and the folder that keeps such runs."""

import os
from bisect import bisect_left
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from gasbfo.files import whole_file


class Key(NamedTuple):
    problem: str
    method: str
    budget: int
    seed: int


class Cell(msgspec.Struct, frozen=True):
    problem: str
    method: str
    budget: int
    seed: int
    optimum: float | None = None
    reference: tuple[float, ...] | None = None
    values: list[list[float] | None] = []
    """The true objectives of each evaluation, without noise. None where it failed."""
    feasible: list[bool] = []
    cpu: list[float] = []
    """The method's own CPU seconds up to each evaluation, without the objective's."""
    wall: float = 0.0
    """The method's own wall seconds, waiting for a model included."""
    recommended: float | None = None
    """Under noise, the true value of the point that the method ended by recommending."""
    notes: dict[str, float] = {}
    """What else the method counted: tokens, dollars, unusable replies, the field's information."""
    transcript: list[dict[str, Any]] = []
    """Every prompt and reply, if a model took part."""
    error: str | None = None
    slots: list[int] = []
    """If some evaluations were cheap, and so are not listed: the budget that each listed one needed, less 1."""

    @property
    def key(self) -> Key:
        return Key(self.problem, self.method, self.budget, self.seed)

    def first(self, budget: int) -> Cell:
        """The run as it stood after `budget` evaluations."""
        cut = {name: getattr(self, name)[:budget] for name in ("values", "feasible", "cpu")}
        if self.slots:
            count = bisect_left(self.slots, budget)
            cut = {name: getattr(self, name)[:count] for name in (*cut, "slots")}
        share = cut["cpu"][-1] / self.cpu[-1] if cut["cpu"] and self.cpu[-1] else 1.0
        error = None if budget < self.budget and budget <= len(self.values) else self.error
        return msgspec.structs.replace(self, budget=budget, wall=self.wall * share, error=error, **cut)


class Results:
    """A folder with one JSON file a cell, so that a killed benchmark loses only the cells in progress."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)

    def save(self, cell: Cell) -> None:
        path = self._path(cell.key)
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path, replace=self.load(cell.key) is not None) as draft:
            draft.write_bytes(msgspec.json.encode(cell))

    def load(self, key: Key, *, anytime: bool = False) -> Cell | None:
        """The stored cell. For an `anytime` method, the start of the newest run that is long enough."""
        path = self._path(key)
        if anytime:
            for other in sorted(path.parent.glob(f"budget*-seed{key.seed}.json"), key=os.path.getmtime, reverse=True):
                cell = _read(other)
                if cell.budget >= key.budget and cell.recommended is None:
                    return cell.first(key.budget)
        return _read(path) if path.exists() else None

    def on_problem(self, problem: str) -> list[Cell]:
        return [_read(path) for path in sorted((self.folder / "cells" / _safe(problem)).glob("*/*.json"))]

    def _path(self, key: Key) -> Path:
        return (
            self.folder / "cells" / _safe(key.problem) / _safe(key.method) / f"budget{key.budget}-seed{key.seed}.json"
        )


def _safe(name: str) -> str:
    return quote(name, safe="+=@")


def _read(path: Path) -> Cell:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Cell)
    except msgspec.DecodeError as error:
        raise ValueError(f"{path} is not a benchmark cell ({error}). Delete it to run that cell again.") from error
