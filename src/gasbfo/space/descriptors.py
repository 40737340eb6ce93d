"""The properties of a Choice's labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gasbfo.arrays import Floats


@dataclass(frozen=True)
class Descriptors:
    """A checked table, with a row for each choice in their order. None is an empty cell."""

    names: tuple[str, ...]
    rows: tuple[tuple[float | None, ...], ...]

    @cached_property
    def coordinates(self) -> Floats:
        """(labels, k) centred, with variances that add up to 1. There are none if no column tells labels apart."""
        table = np.array(self.rows, dtype=float)
        scores = np.column_stack([_scores(column) for column in table.T])
        scores = scores[:, scores.any(0)]
        if not scores.size:
            return scores
        scores *= np.sign(scores[(scores != 0).argmax(0), np.arange(scores.shape[1])])
        scores = np.unique(scores + 0.0, axis=1)
        scores /= scores.std(0)
        likeness = np.abs(scores.T @ scores / len(scores)) ** K["like"]
        scores /= np.sqrt(likeness.sum(0))
        if scores.shape[1] > K["most"]:
            left, strengths, _ = np.linalg.svd(scores, full_matrices=False)
            scores = (left * strengths)[:, : min(K["most"], len(scores) - 1)]
        return scores / np.sqrt(scores.var(0).sum())


K = dict(like=8, most=12, rank=1.0)


def _scores(column):
    known = column[~np.isnan(column)]
    if len(np.unique(known)) < 2:
        return np.zeros(len(column))
    r = np.sort(known)
    rank = (r.searchsorted(column, "left") + r.searchsorted(column, "right") - len(r)).astype(float)
    rank[np.isnan(column)] = 0
    z = np.nan_to_num((column - known.mean()) / known.std())
    return K["rank"] * rank / rank.std() + (1 - K["rank"]) * z
