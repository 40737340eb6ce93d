"""The properties of a Choice's labels, and where those put each label."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gasbfo.arrays import Floats

FROM_MODEL = "model"  # in place of a table: a language model is asked for one
MODEL_LABELS = 100  # of such a Choice at most, as a prompt lists no more
MODEL_LABELS_IN_ALL = 200  # in a space: at some 30 tokens a row, more would not fit in a reply
DECIMALS = 9  # of a standardised value, so that a column in other units is the very same column
COPY = 0.97  # the correlation from which two columns say the same
LEADING, LEADING_SHARE = 2, 0.85  # principal components, and their share of the variance, if the columns go together
MOST_DETAILS = 12  # columns that have the rest, each with its own lengthscale; a campaign could weigh no more
CHUNK = 500  # columns whose correlations are worked out at once, to bound the memory


@dataclass(frozen=True)
class Descriptors:
    """A checked table, with a row for each choice in their order. None is an empty cell."""

    names: tuple[str, ...]
    rows: tuple[tuple[float | None, ...], ...]
    labelled_by: str = ""  # the source, "model:NAME", if a model gave the numbers
    wanted: bool = False  # from a model, whose prompt asks for a table: there is none yet, or none of the new labels

    @property
    def from_model(self) -> bool:
        return bool(self.labelled_by or self.wanted)

    @property
    def origin(self) -> str:
        """Where the numbers come from, in words."""
        if not self.labelled_by:
            return "waiting for a model's reply" if self.wanted else "your table"
        return f"model-labelled ({self.labelled_by})" + ", but for new labels" * self.wanted

    def to_plain(self) -> dict[str, Any]:
        origin = {"labelled_by": self.labelled_by, "wanted": self.wanted} if self.from_model else {}
        return {"names": self.names, "rows": self.rows} | origin

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Descriptors:
        table: dict[str, Any] = {"names": tuple(plain["names"]), "rows": tuple(map(tuple, plain["rows"]))}
        return cls(**plain | table)

    @cached_property
    def coordinates(self) -> Floats:
        """(labels, k) centred, with variances that add up to 1. There are none if no column tells labels apart."""
        scores = _distinct_scores(np.array(self.rows, dtype=float))
        if not scores.size:
            return scores
        scores = _without_copies(scores)
        n, k = scores.shape
        directions, strengths, _ = np.linalg.svd(scores, full_matrices=False)
        components = (directions * strengths)[:, : n - 1]
        details = scores if k <= MOST_DETAILS else components[:, :MOST_DETAILS]
        by_chance = n**0.5 + k**0.5  # about the largest singular value of unrelated columns
        if strengths[0] <= by_chance or k <= LEADING:
            return _with_variance(details, 1.0)
        leading = _with_variance(components[:, :LEADING], LEADING_SHARE)
        return np.hstack([leading, _with_variance(details, 1 - LEADING_SHARE)])


def _distinct_scores(table: Floats) -> Floats:
    """The columns that vary, standardised and each once, in an order of their own. An empty cell is average."""
    table = table[:, np.fmax.reduce(table) > np.fmin.reduce(table)]
    table = table / np.nanmax(np.abs(table), axis=0, initial=0)  # so that no square overflows
    means = np.nanmean(table, axis=0)
    deviations = np.nan_to_num(table - means)
    scores = (deviations / deviations.std(0)).round(DECIMALS)
    first_signs = np.sign(scores[(scores != 0).argmax(0), np.arange(scores.shape[1])])
    return np.unique(scores * first_signs + 0.0, axis=1)


def _without_copies(scores: Floats) -> Floats:
    """The standardised columns, with each set of copies averaged into one. They are compared where both are filled."""
    squares, filled = scores**2, (scores != 0).astype(float)
    left, merged = np.ones(scores.shape[1], dtype=bool), []
    fullest_first = np.argsort(-filled.sum(0), kind="stable")
    for some in np.array_split(fullest_first, len(left) // CHUNK + 1):
        norms = np.sqrt((squares[:, some].T @ filled) * (filled[:, some].T @ squares))
        correlations = scores[:, some].T @ scores / np.maximum(norms, np.finfo(float).tiny)
        for column, with_others in zip(some, correlations, strict=True):
            if left[column]:
                copies = left & (np.abs(with_others) >= COPY)
                merged.append(scores[:, copies] @ np.sign(with_others[copies]))
                left &= ~copies
    return np.transpose(merged) / np.std(merged, axis=1)


def _with_variance(columns: Floats, total: float) -> Floats:
    return columns * np.sqrt(total / columns.var(0).sum())
