"""The properties of a Choice's labels, and where those put each label."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gasbfo.arrays import Floats

DECIMALS = 9  # of a standardised value, so that a column in other units is the very same column
LIKENESS = 30  # the power of a correlation by which columns count as copies: 0.99 mostly does, and 0.9 hardly
LEADING, LEADING_SHARE = 2, 0.85  # principal components, and their share of the variance: real properties go together
MOST_DETAILS = 12  # columns that have the rest, each with its own lengthscale; a campaign could weigh no more
CHUNK = 500  # columns whose correlations are worked out at once, to bound the memory


@dataclass(frozen=True)
class Descriptors:
    """A checked table, with a row for each choice in their order. None is an empty cell."""

    names: tuple[str, ...]
    rows: tuple[tuple[float | None, ...], ...]

    @cached_property
    def coordinates(self) -> Floats:
        """(labels, k) centred, with variances that add up to 1. There are none if no column tells labels apart."""
        scores = _distinct_scores(np.array(self.rows, dtype=float))
        if not scores.size:
            return scores
        scores /= np.sqrt(_copies(scores))
        if scores.shape[1] <= LEADING:
            return _with_variance(scores, 1.0)
        directions, strengths, _ = np.linalg.svd(scores, full_matrices=False)
        components = (directions * strengths)[:, : len(scores) - 1]
        details = scores if scores.shape[1] <= MOST_DETAILS else components[:, :MOST_DETAILS]
        leading = _with_variance(components[:, :LEADING], LEADING_SHARE)
        return np.hstack([leading, _with_variance(details, 1 - LEADING_SHARE)])


def _distinct_scores(table: Floats) -> Floats:
    """The columns that vary, standardised and each once, in an order of their own. An empty cell is average."""
    table = table[:, np.fmax.reduce(table) > np.fmin.reduce(table)]
    table = table / np.nanmax(np.abs(table), axis=0, initial=0)  # so that no square overflows
    deviations = np.nan_to_num(table - np.nanmean(table, axis=0))
    scores = (deviations / deviations.std(0)).round(DECIMALS)
    first_signs = np.sign(scores[(scores != 0).argmax(0), np.arange(scores.shape[1])])
    return np.unique(scores * first_signs + 0.0, axis=1)


def _copies(scores: Floats) -> Floats:
    """(k,) how many of the standardised columns are much like each, itself included."""
    chunks = np.array_split(scores, scores.shape[1] // CHUNK + 1, axis=1)
    return np.concatenate([(np.abs(chunk.T @ scores / len(scores)) ** LIKENESS).sum(1) for chunk in chunks])


def _with_variance(columns: Floats, total: float) -> Floats:
    return columns * np.sqrt(total / columns.var(0).sum())
