"""An earlier study, as far as it bears on this one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.known.points import EMPTY, Points
from gasbfo.space.space import Space
from gasbfo.wording import count


@dataclass(frozen=True, eq=False)
class RelatedStudy:
    """Its n results. Numbers may lie beyond this study's bounds, and labels may be others."""

    name: str
    points: Points  # of the parameters that it shares, under this study's names
    losses: dict[str, Floats]  # (n,) by this study's objective: lower is better, on any scale; NaN where unknown
    feasible: Bools  # (n,) False where a result is known to break a constraint
    notes: tuple[str, ...]  # what was left out, or does not match

    def best(self, space: Space, objectives: Sequence[str]) -> dict[str, Any]:
        """Its best setting, a feasible one if it has any, by the first of the objectives that it speaks for."""
        losses = next(self.losses[name] for name in objectives if name in self.losses)
        row = np.lexsort((losses, ~self.feasible, np.isnan(losses)))[:1]
        shared = [name for name in space.names if self.points.fits(name, space)]
        filled = [name for name in shared if self.points.columns[name].codes[row[0]] != EMPTY]
        return {name: self.points.values(name, space, row).item(0) for name in filled}

    def dump(self) -> bytes:
        """All but its name, as MessagePack."""
        losses = {objective: values.astype("<f8").tobytes() for objective, values in self.losses.items()}
        return msgspec.msgpack.encode([self.points.to_plain(), losses, self.feasible.tobytes(), self.notes])

    @classmethod
    def load(cls, name: str, content: bytes) -> Self:
        points, losses, feasible, notes = msgspec.msgpack.decode(content)
        losses = {objective: np.frombuffer(values, "<f8") for objective, values in losses.items()}
        return cls(name, Points.from_plain(points), losses, np.frombuffer(feasible, bool), tuple(notes))


@dataclass(frozen=True)
class RelatedAccount:
    """How far a related study is trusted."""

    name: str
    results: int  # those that are used
    trust: float | None  # from 0 to 1, by how well it ranks this study's results; None if its results say nothing
    verdict: str  # "borne out", "refuted", "undecided" or "unused"
    notes: tuple[str, ...]

    def __str__(self) -> str:
        trust = "" if self.trust is None else f", trust {self.trust:.0%}"
        return " ".join([f"{self.name}: {count(self.results, 'result')}, {self.verdict}{trust}.", *self.notes])
