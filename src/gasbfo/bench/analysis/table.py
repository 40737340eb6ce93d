"""A table of results, as text and as Markdown."""

import re
from dataclasses import dataclass
from numbers import Real

import pandas as pd

from gasbfo.evaluate.jobs import printable


@dataclass(frozen=True)
class Table:
    title: str
    frame: pd.DataFrame
    note: str = ""

    def text(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows]
        return printable("\n".join(filter(None, [self.title, *lines, self.note])))

    def markdown(self) -> str:
        head, *body = [[escaped(cell) for cell in row] for row in self._rows()]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *body])
        return f"## {escaped(self.title)}\n\n{lines}\n\n{escaped(self.note)}".rstrip()

    def _rows(self) -> list[list[str]]:
        flat = self.frame.reset_index()
        return [[_shown(value) for value in row] for row in [flat.columns, *flat.itertuples(index=False)]]


def escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", printable(text))


def _shown(value: object) -> str:
    if pd.isna(value):
        return "-"
    if isinstance(value, Real):
        return f"{value:.0f}" if 1000 <= abs(float(value)) < 1e7 else f"{value:.3g}"
    return " ".join(str(value).split())
