"""Stored cells as a tidy table, one row a run."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
lazy from moocore import hypervolume

from gasbfo.arrays import Floats
from gasbfo.bench.cell import Cell, Key, Results
from gasbfo.bench.methods.catalogue import get_method

FLOOR = 1e-3  # a smaller gap counts as this in ratios and targets, so that spare digits win nothing
COLUMNS = (*Key._fields, "gap", "unsolved", "optimum", "best_known", "evaluations", "failures", "cpu", "wall", "error")


def scores(wanted: Iterable[Key], results: Results) -> pd.DataFrame:
    """The stored ones of these cells, with the `gaps` of all evaluations, the `curve` of the best, and its final `gap`.

    A run that found no feasible point is `unsolved`, and gets the largest gap that any run had on that problem.
    """

    @cache
    def best_known(problem: str) -> float:
        return min(_best_values(cell)[-1] for cell in results.on_problem(problem))

    rows = []
    for key in wanted:
        if cell := results.load(key, anytime=get_method(key.method).anytime):
            rows.append(_row(cell, best_known(key.problem) if cell.optimum is None else cell.optimum))
    runs = pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*COLUMNS, "curve", "gaps"])
    for _, on_problem in runs.groupby("problem"):
        gaps = np.concatenate([*on_problem.curve, on_problem.gap])
        runs.loc[on_problem.index[on_problem.unsolved], "gap"] = gaps[np.isfinite(gaps)].max(initial=FLOOR)
    return runs


def geometric_mean(values: Any) -> float:
    """Of the values that are not NaN; NaN if there are none."""
    return float(np.exp(pd.Series(np.log(np.asarray(values, float))).mean()))


def evaluations_to(gap: float, curve: Floats) -> float:
    """How many evaluations the curve takes to come down to this gap; inf if it never does."""
    reached = np.flatnonzero(curve <= gap)
    return int(reached[0]) + 1 if reached.size else np.inf


def _row(cell: Cell, optimum: float) -> dict[str, Any]:
    with np.errstate(invalid="ignore"):
        gaps = 1 - _hypervolumes(cell) / optimum if cell.reference else _feasible(cell)[:, 0] - optimum
    gaps = np.nan_to_num(gaps, nan=np.inf, posinf=np.inf).clip(min=0)
    curve = np.minimum.accumulate(gaps)
    gap = curve[-1] if cell.recommended is None else max(cell.recommended - optimum, 0.0)
    return cell.key._asdict() | {
        "gap": gap,
        "unsolved": np.isinf(gap),
        "optimum": optimum,
        "best_known": cell.optimum is None and bool(cell.values),
        "evaluations": len(cell.values),
        "failures": cell.values.count(None),
        "cpu": cell.cpu[-1] if cell.cpu else np.nan,
        "wall": cell.wall,
        "error": cell.error,
        "curve": curve,
        "gaps": gaps[: len(cell.values)],
        **cell.notes,
    }


def _feasible(cell: Cell) -> Floats:
    """(budget, objectives), infinite where an evaluation failed, broke a constraint or never took place."""
    values = np.full((cell.budget, len(cell.reference) if cell.reference else 1), np.inf)
    for i in np.flatnonzero(cell.feasible):
        values[cell.slots[i] if cell.slots else i] = cell.values[i]
    return values


def _best_values(cell: Cell) -> Floats:
    return np.minimum.accumulate(_feasible(cell)[:, 0])


def _hypervolumes(cell: Cell) -> Floats:
    values = np.minimum(_feasible(cell), cell.reference or ())
    return np.array([hypervolume(values[:n], ref=cell.reference) for n in range(1, cell.budget + 1)])
